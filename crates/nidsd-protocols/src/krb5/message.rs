//! The clear parts of one message (RFC 4120, sections 5.4 and 5.9), and the buffers that they fill.

use nidsd_types::Direction;

use super::{buffers, encryption};
use crate::ber::Element;
use crate::output::Sink;

pub(super) const AS_REQ: u8 = 10;
pub(super) const AS_REP: u8 = 11;
pub(super) const TGS_REQ: u8 = 12;
pub(super) const TGS_REP: u8 = 13;
pub(super) const ERROR: u8 = 30;

/// The bits of a constructed APPLICATION tag. The others are the message's type.
const APPLICATION: u8 = 0x60;

/// The type of the message that starts with this byte.
pub(super) fn type_of(tag: u8) -> Option<u8> {
    Some(tag ^ APPLICATION).filter(|&kind| matches!(kind, 10..=15 | 20..=22 | ERROR))
}

#[derive(Default)]
pub(super) struct Message<'a> {
    pub kind: u8,
    /// It is whole, and has each of the fields here that its type requires.
    pub is_sound: bool,
    /// The client's, except in a request for a service ticket.
    realm: Option<&'a [u8]>,
    /// Each is a SEQUENCE of a name's components.
    client: Option<Element<'a>>,
    server: Option<Element<'a>>,
    encryption: Option<i32>,
    ticket_encryption: Option<i32>,
    error_code: Option<i32>,
}

impl<'a> Message<'a> {
    /// Reads what it can. `None` means that the bytes don't even start as a message does.
    pub fn parse(mut bytes: &'a [u8]) -> Option<Self> {
        let kind = type_of(*bytes.first()?)?;
        let outer = Element::take(&mut bytes)?;
        let fields = outer.inner().filter(Element::is_sequence)?;
        let message = match kind {
            AS_REQ | TGS_REQ => fields.field(4).map(Self::request).unwrap_or_default(),
            AS_REP | TGS_REP => Self::reply(fields),
            ERROR => Self::error(fields),
            _ => Self { is_sound: true, ..Self::default() },
        };
        Some(Self { kind, is_sound: message.is_sound && outer.is_whole && fields.is_whole, ..message })
    }

    /// From a KDC-REQ-BODY.
    fn request(body: Element<'a>) -> Self {
        let realm = body.field(2).and_then(Element::string);
        let is_sound = body.is_whole && realm.is_some();
        Self { is_sound, realm, client: name(body, 1), server: name(body, 3), ..Self::default() }
    }

    /// From a KDC-REP.
    fn reply(fields: Element<'a>) -> Self {
        let ticket = fields.field(5).and_then(Element::inner);
        let (realm, client) = (fields.field(3).and_then(Element::string), name(fields, 4));
        let server = ticket.and_then(|ticket| name(ticket, 2));
        let encryption = encryption_of(fields, 6);
        let ticket_encryption = ticket.and_then(|ticket| encryption_of(ticket, 3));
        let is_sound = realm.and(client).and(server).and(encryption).and(ticket_encryption).is_some();
        Self { is_sound, realm, client, server, encryption, ticket_encryption, ..Self::default() }
    }

    /// From a KRB-ERROR.
    fn error(fields: Element<'a>) -> Self {
        let (error_code, server) = (fields.field(6).and_then(Element::integer), name(fields, 10));
        let (realm, client) = (fields.field(7).and_then(Element::string), name(fields, 8));
        Self {
            is_sound: error_code.and(server).is_some(),
            realm,
            client,
            server,
            error_code,
            ..Self::default()
        }
    }

    /// `request` is the type of the request that it may answer.
    pub fn emit(&self, direction: Direction, request: Option<u8>, sink: &mut Sink<'_>) {
        sink.number(buffers::MESSAGE_TYPE, self.kind);
        request.filter(|_| self.kind == ERROR).inspect(|&kind| sink.number(buffers::FAILED_REQUEST, kind));
        self.realm.inspect(|realm| sink.put(buffers::REALM, realm));
        for (buffer, number) in [
            (buffers::ERROR_CODE, self.error_code),
            (buffers::ENCRYPTION, self.encryption),
            (buffers::TICKET_ENCRYPTION, self.ticket_encryption),
        ] {
            number.inspect(|number| sink.number(buffer, number.cast_unsigned()));
        }
        for (name, for_rules, for_event) in [
            (self.client, buffers::CLIENT_NAME, buffers::CLIENT_PRINCIPAL),
            (self.server, buffers::SERVER_NAME, buffers::SERVER_PRINCIPAL),
        ] {
            let Some(name) = name else { continue };
            let components = || name.children().filter_map(Element::string);
            if direction == Direction::ToClient && sink.wants(for_rules) {
                components().for_each(|component| sink.put(for_rules, component));
            }
            sink.build(for_event, |text| {
                for (at, component) in components().enumerate() {
                    text.extend((at > 0).then_some(b'/'));
                    text.extend_from_slice(component);
                }
            });
        }
        if self.encryption.is_some_and(|kind| encryption::is_weak(kind.cast_unsigned().into())) {
            sink.event(buffers::WEAK_ENCRYPTION);
        }
    }
}

/// The components of the PrincipalName in a field.
fn name(fields: Element<'_>, number: u32) -> Option<Element<'_>> {
    fields.field(number)?.field(1)
}

/// The encryption type of the EncryptedData in a field.
fn encryption_of(fields: Element<'_>, number: u32) -> Option<i32> {
    fields.field(number)?.field(0)?.integer()
}
