//! The `dns` object.

use nidsd_protocols::{DnsRecord, DnsSummary};
use nidsd_types::{Buffer, Context};

use crate::json::Object;
use crate::text::{Hex, put};

/// The shape of the `dns` object. Consumers differ in which they read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DnsShape {
    /// Suricata 7's: `query` or `answer`, with a flat `rrname`.
    Version2,
    /// Suricata 8's: `request` or `response`, with a list of `queries`.
    #[default]
    Version3,
}

const FLAGS: [(&str, u16); 5] =
    [("qr", 0x8000), ("aa", 0x0400), ("tc", 0x0200), ("rd", 0x0100), ("ra", 0x0080)];
const RESPONSE_CODES: [&str; 11] = [
    "NOERROR", "FORMERR", "SERVFAIL", "NXDOMAIN", "NOTIMP", "REFUSED", "YXDOMAIN", "YXRRSET", "NXRRSET",
    "NOTAUTH", "NOTZONE",
];
#[rustfmt::skip]
const RECORD_TYPES: &[(u16, &str)] = &[
    (1, "A"), (2, "NS"), (5, "CNAME"), (6, "SOA"), (10, "NULL"), (12, "PTR"), (13, "HINFO"), (15, "MX"), (16, "TXT"),
    (28, "AAAA"), (29, "LOC"), (33, "SRV"), (35, "NAPTR"), (39, "DNAME"), (41, "OPT"), (43, "DS"), (44, "SSHFP"),
    (46, "RRSIG"), (47, "NSEC"), (48, "DNSKEY"), (50, "NSEC3"), (52, "TLSA"), (64, "SVCB"), (65, "HTTPS"), (99, "SPF"),
    (249, "TKEY"), (250, "TSIG"), (251, "IXFR"), (252, "AXFR"), (255, "ANY"), (256, "URI"), (257, "CAA"),
];

pub fn add(object: &mut Object<'_>, context: &Context, shape: DnsShape) {
    let Some(message) = context.fields.get(Buffer::DnsMessage).and_then(DnsSummary::parse) else { return };
    let (version, kinds) = match shape {
        DnsShape::Version2 => (2_u8, ["query", "answer"]),
        DnsShape::Version3 => (3, ["request", "response"]),
    };
    object.number("version", version);
    object.text("type", kinds[usize::from(message.flags >> 15)]);
    object.number("id", message.id);
    object.text("flags", Hex(message.flags));
    for (key, _) in FLAGS.into_iter().filter(|(_, bit)| message.flags & bit != 0) {
        put!(object.key(key), "true");
    }
    object.number("opcode", message.flags >> 11 & 0xf);
    add_name(
        object,
        "rcode",
        RESPONSE_CODES.get(usize::from(message.flags & 0xf)).copied(),
        message.flags & 0xf,
    );
    match shape {
        DnsShape::Version2 => {
            message.questions.iter().take(1).for_each(|question| add_question(object, question))
        }
        DnsShape::Version3 => object.objects("queries", &message.questions, add_question),
    }
    object.objects("answers", &message.answers, |object, answer| {
        add_question(object, answer);
        object.number("ttl", answer.time_to_live);
        answer.data.iter().for_each(|data| object.bytes("rdata", data));
    });
}

fn add_question(object: &mut Object<'_>, record: &DnsRecord) {
    object.bytes("rrname", &record.name);
    let name = RECORD_TYPES.iter().find(|(kind, _)| *kind == record.kind).map(|&(_, name)| name);
    add_name(object, "rrtype", name, record.kind);
}

fn add_name(object: &mut Object<'_>, key: &'static str, name: Option<&'static str>, number: u16) {
    match name {
        Some(name) => object.text(key, name),
        None => object.text(key, number),
    }
}
