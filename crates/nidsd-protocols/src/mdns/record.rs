//! The `mdns` event. Each record has its data under the name of its type.

use nidsd_types::{Direction, RecordKind, RecordValues, RecordWriter};

use super::buffers::{ALL, MESSAGE};
use crate::buffer::{self, BufferSet, name_of};
use crate::dns::buffers::RECORD_TYPES;
use crate::dns::data::{Data, Names, OPT, TXT, texts};
use crate::dns::message::{Header, Record};
use crate::dns::record::sections;
use crate::spec::{RecordSpan, RecordSpec};

pub(super) const SPEC: RecordSpec = RecordSpec {
    kind: RecordKind { name: "mdns", find_buffer: |keyword| buffer::find(ALL, keyword), write },
    help: "An mDNS request or response",
    span: RecordSpan::Message,
    buffers: [BufferSet::of(&[MESSAGE]); 2],
    only_for_log: BufferSet::NONE,
    additions: BufferSet::NONE,
};

const FLAGS: [(&str, u16); 7] =
    [("aa", 0x400), ("tc", 0x200), ("rd", 0x100), ("ra", 0x80), ("z", 0x40), ("ad", 0x20), ("cd", 0x10)];

fn write(values: &RecordValues, event: &mut dyn RecordWriter) {
    let message = values.get(MESSAGE).unwrap_or_default();
    let Some(header) = Header::parse(message) else { return };
    event.text("type", if header.direction() == Direction::ToServer { "request" } else { "response" });
    event.number("id", header.id.into());
    let flags = FLAGS.into_iter().filter(|(_, bit)| header.flags & bit != 0);
    event.list("flags", flags, |list, (name, _)| list.text("", name));
    event.number("opcode", header.opcode().into());
    event.number("rcode", (header.flags & 0xf).into());
    let names = &mut Names::new(message);
    let keys = ["queries", "answers", "authorities", "additionals"];
    for (key, records) in keys.into_iter().zip(&sections(message, header.counts)) {
        event.list(key, records, |list, record| {
            list.object("", |object| {
                if names.add("rrname", record.name, object) {
                    object.flag("rrname_truncated", true);
                }
                match key {
                    "queries" => object.text("rrtype", type_name(record)),
                    _ => add_data(record, names, object),
                }
            })
        });
    }
}

fn type_name(record: &Record<'_>) -> String {
    name_of(RECORD_TYPES, record.kind).map_or_else(|| record.kind.to_string(), str::to_ascii_lowercase)
}

fn add_data(record: &Record<'_>, names: &mut Names<'_>, object: &mut dyn RecordWriter) {
    match (record.kind, Data::of(record)) {
        (TXT, _) => {
            object.open_list("txt");
            texts(record.value).for_each(|text| object.bytes("", text));
            object.close();
        }
        (OPT, data) => data.into_iter().for_each(|data| data.add(names, object)),
        (_, data) => {
            object.name_next(type_name(record).as_bytes());
            data.unwrap_or(Data::Text(record.value)).add(names, object);
        }
    }
}
