//! The `dns` event. Version 3 is Suricata 8's, with a list of `queries`. Version 2 has a flat `rrname`.

use std::net::IpAddr;

use nidsd_types::{RecordKind, RecordValues, RecordWriter};

use super::buffers::{ALL, MESSAGE, RCODES, RECORD_TYPES};
use super::message::{Header, Record};
use super::name;
use crate::buffer::{self, BufferSet};
use crate::reader::Reader;
use crate::spec::{RecordSpan, RecordSpec};

pub(super) const SPEC: RecordSpec = RecordSpec {
    kind: RecordKind { name: "dns", find_buffer: |keyword| buffer::find(ALL, keyword), write },
    help: "A DNS request or response",
    span: RecordSpan::Message,
    buffers: [BufferSet::of(&[MESSAGE]); 2],
    only_for_log: BufferSet::NONE,
    additions: BufferSet::NONE,
};

const A: u16 = 1;
const NULL: u16 = 10;
const TXT: u16 = 16;
const AAAA: u16 = 28;
/// Compression lets a small message spell out megabytes of names.
const MOST_RECORDS: usize = 100;
const FLAGS: [(&str, u16); 5] =
    [("qr", 0x8000), ("aa", 0x0400), ("tc", 0x0200), ("rd", 0x0100), ("ra", 0x0080)];

fn write(values: &RecordValues, event: &mut dyn RecordWriter) {
    let message = values.get(MESSAGE).unwrap_or_default();
    let Some(Header { id, flags, counts }) = Header::parse(message) else { return };
    let version = event.version().unwrap_or(3);
    let kinds = if version == 2 { ["query", "answer"] } else { ["request", "response"] };
    event.number("version", version.into());
    event.bytes("type", kinds[usize::from(flags >> 15)].as_bytes());
    event.number("id", id.into());
    event.text("flags", format_args!("{flags:x}"));
    FLAGS.into_iter().filter(|(_, bit)| flags & bit != 0).for_each(|(key, _)| event.flag(key, true));
    event.number("opcode", (flags >> 11 & 0xf).into());
    add_named(event, "rcode", RCODES, flags & 0xf);

    let reader = &mut Reader(&message[Header::SIZE..]);
    let sections = (0..counts[0]).map(|_| true).chain((0..counts[1]).map(|_| false));
    let records = Vec::from_iter(
        sections.take(MOST_RECORDS).map_while(|is_question| Record::parse(reader, is_question)),
    );
    let (questions, answers) = records.split_at(records.len().min(counts[0].into()));
    match version {
        2 => questions.iter().take(1).for_each(|question| add_question(event, message, question)),
        _ => event.list("queries", questions, |list, question| {
            list.object("", |object| add_question(object, message, question))
        }),
    }
    event.list("answers", answers, |list, answer| {
        list.object("", |object| {
            add_question(object, message, answer);
            object.number("ttl", answer.time_to_live.into());
            data_of(message, answer).inspect(|data| object.bytes("rdata", data));
        })
    });
}

fn add_question(object: &mut dyn RecordWriter, message: &[u8], record: &Record<'_>) {
    object.bytes("rrname", &spell(message, record.name));
    add_named(object, "rrtype", RECORD_TYPES, record.kind);
}

fn add_named(object: &mut dyn RecordWriter, key: &'static str, names: &[(&str, u64)], number: u16) {
    match names.iter().find(|(_, known)| *known == u64::from(number)) {
        Some((name, _)) => object.bytes(key, name.as_bytes()),
        None => object.text(key, number),
    }
}

fn spell(message: &[u8], name: &[u8]) -> Vec<u8> {
    let mut text = Vec::with_capacity(64);
    name::write(message, name, &mut text);
    text
}

/// The address, name or text that a record holds, for the types that hold one.
fn data_of(message: &[u8], record: &Record<'_>) -> Option<Vec<u8>> {
    let address = |address: IpAddr| address.to_string().into_bytes();
    match record.kind {
        _ if record.value.is_empty() => None,
        A => <[u8; 4]>::try_from(record.value).ok().map(|octets| address(octets.into())),
        AAAA => <[u8; 16]>::try_from(record.value).ok().map(|octets| address(octets.into())),
        NULL => Some(record.value.to_vec()),
        TXT => {
            let mut reader = Reader(record.value);
            Some(std::iter::from_fn(|| reader.prefixed::<1>()).flatten().copied().collect())
        }
        _ => record.target().map(|target| spell(message, target)),
    }
}
