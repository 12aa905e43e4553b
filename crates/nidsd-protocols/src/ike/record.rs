//! The `ike` event.

use nidsd_types::{RecordKind, RecordValues, RecordWriter};

use super::Negotiated;
use super::buffers::{ALL, INITIATOR_SPI, MESSAGE, NEGOTIATED};
use super::message::{Message, payload};
use super::names::{self, ATTRIBUTES, Registry, UNKNOWN_ATTRIBUTE};
use super::proposal::{self, Attributes, offers, proposals};
use crate::buffer::{self, BufferSet};
use crate::reader::big_endian;
use crate::spec::{RecordSpan, RecordSpec};

pub(super) const SPEC: RecordSpec = RecordSpec {
    kind: RecordKind { name: "ike", find_buffer: |keyword| buffer::find(ALL, keyword), write },
    help: "An IKE message, with the algorithms chosen so far",
    span: RecordSpan::Message,
    // Only a client's message has that SPI's buffer, which tells the writer whose it is.
    buffers: [BufferSet::of(&[MESSAGE, NEGOTIATED, INITIATOR_SPI]), BufferSet::of(&[MESSAGE, NEGOTIATED])],
    only_for_log: BufferSet::NONE,
    additions: BufferSet::NONE,
};

/// Notifications below this report errors.
const FIRST_STATUS: u16 = 16384;
const NO_CIPHER: u16 = 11;

fn negotiated(values: &RecordValues, what: Negotiated) -> Option<&[u8]> {
    values.all(NEGOTIATED).find_map(|value| value.strip_prefix(&[what as u8]))
}

fn write(values: &RecordValues, event: &mut dyn RecordWriter) {
    let Some(message) = values.get(MESSAGE).and_then(Message::parse) else { return };
    event.number("version_major", message.major.into());
    event.number("version_minor", message.minor.into());
    event.text("init_spi", hex::encode(message.spis[0]));
    event.text("resp_spi", hex::encode(message.spis[1]));
    event.number("message_id", message.id.into());
    event.number("exchange_type", message.exchange.into());
    let chosen = negotiated(values, Negotiated::Association).and_then(|it| it.strip_prefix(&[message.major]));
    match message.major {
        1 => write_version_1(message, chosen.unwrap_or_default(), values, event),
        _ => write_version_2(message, chosen.unwrap_or_default(), event),
    }
}

fn write_version_1(message: Message<'_>, chosen: &[u8], values: &RecordValues, event: &mut dyn RecordWriter) {
    offers(chosen).take(1).for_each(|offer| write_attributes(offer, event));
    if offers(chosen).nth(1).is_some() {
        write_offers("server_proposals", chosen, event);
    }
    event.open_list("payload");
    let names = payload_types(message).into_iter().filter_map(|kind| names::PAYLOADS_V1.of(kind.into()));
    names.for_each(|name| event.bytes("", name.as_bytes()));
    event.close();
    event.object("ikev1", |event| {
        negotiated(values, Negotiated::Domain)
            .inspect(|domain| event.number("doi", big_endian(domain) as u64));
        event.flag("encrypted_payloads", message.is_encrypted());
        if message.is_encrypted() {
            return;
        }
        event.object("client", |event| {
            write_exchanged(values, [Negotiated::ClientKey, Negotiated::ClientNonce], event);
            let offered = message.associations().next().filter(|_| values.get(INITIATOR_SPI).is_some());
            write_offers("proposals", offered.unwrap_or_default(), event);
        });
        event.object("server", |event| {
            write_exchanged(values, [Negotiated::ServerKey, Negotiated::ServerNonce], event);
        });
        event.list("vendor_ids", message.vendors(), |event, vendor| event.text("", hex::encode(vendor)));
    });
}

/// Each type once, with those inside an SA.
fn payload_types(message: Message<'_>) -> Vec<u8> {
    let mut types = Vec::from_iter(message.is_encrypted().then_some(message.first_payload));
    for (kind, contents) in message.payloads() {
        let has_offers = kind == payload::SA_V1 && offers(contents).next().is_some();
        for &kind in &[kind, payload::PROPOSAL, payload::TRANSFORM][..if has_offers { 3 } else { 1 }] {
            if !types.contains(&kind) {
                types.push(kind);
            }
        }
    }
    types
}

fn write_exchanged(values: &RecordValues, [key, nonce]: [Negotiated; 2], event: &mut dyn RecordWriter) {
    for (what, key, length_key) in [
        (key, "key_exchange_payload", "key_exchange_payload_length"),
        (nonce, "nonce_payload", "nonce_payload_length"),
    ] {
        if let Some(value) = negotiated(values, what) {
            event.text(key, hex::encode(value));
            event.number(length_key, value.len() as u64);
        }
    }
}

fn write_offers(key: &'static str, association: &[u8], event: &mut dyn RecordWriter) {
    event.list(key, offers(association), |event, offer| {
        event.object("", |event| write_attributes(offer, event))
    });
}

/// An attribute may be repeated, but a key may not, so only the first is shown.
fn write_attributes(attributes: Attributes<'_>, event: &mut dyn RecordWriter) {
    let mut is_shown = [false; ATTRIBUTES.len() + 1];
    for (kind, value) in attributes {
        let place = usize::from(kind).wrapping_sub(1).min(ATTRIBUTES.len());
        if !std::mem::replace(&mut is_shown[place], true) {
            let attribute = ATTRIBUTES.get(place).unwrap_or(&UNKNOWN_ATTRIBUTE);
            let name = value.and_then(|value| attribute.values.of(value));
            event.bytes(attribute.key, name.unwrap_or("Unknown").as_bytes());
            value.inspect(|&value| event.number(attribute.raw_key, value.into()));
        }
    }
}

fn write_version_2(message: Message<'_>, chosen: &[u8], event: &mut dyn RecordWriter) {
    event.bytes("role", if message.is_from_initiator() { b"initiator" } else { b"responder" });
    if !message.is_from_initiator() {
        for (key, kind, registry, none) in [
            ("alg_enc", proposal::ENCRYPTION, &names::CIPHERS, NO_CIPHER),
            ("alg_auth", proposal::INTEGRITY, &names::INTEGRITY_ALGORITHMS, 0),
            ("alg_prf", proposal::PRF, &names::PRFS, 0),
            ("alg_dh", proposal::GROUP, &names::GROUPS, 0),
            ("alg_esn", proposal::SEQUENCE_NUMBERS, &names::NUMBERINGS, 0),
        ] {
            let mut algorithms = proposals(2, chosen).take(1).flat_map(|proposal| proposal.algorithms());
            write_name(key, algorithms.find(|it| it.0 == kind).map_or(none, |it| it.1), registry, event);
        }
    }
    let types = message.payloads().map(|(kind, _)| kind).chain([payload::NONE]);
    event.list("payload", types, |event, kind| write_name("", kind.into(), &names::PAYLOADS_V2, event));
    event.object("ikev2", |event| {
        event.number("errors", message.notifications().filter(|&kind| kind < FIRST_STATUS).count() as u64);
        event.list("notify", message.notifications(), |event, kind| {
            write_name("", kind, &names::NOTIFICATIONS, event);
        });
    });
}

fn write_name(key: &'static str, number: u16, registry: &Registry, event: &mut dyn RecordWriter) {
    match registry.names.of(number.into()) {
        Some(name) => event.bytes(key, name.as_bytes()),
        None => event.text(key, format_args!("{}({number} / {number:#x})", registry.label)),
    }
}
