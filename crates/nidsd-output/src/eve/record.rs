//! A protocol's record as a JSON object.

use nidsd_types::{Record, RecordWriter};

use crate::escape::QuotedBytes;
use crate::text::put;

pub(super) fn write(record: &Record, version: Option<u8>, out: &mut Vec<u8>) {
    out.push(b'{');
    record.write(&mut JsonWriter { out, lists: 0, version });
    out.push(b'}');
}

struct JsonWriter<'a> {
    out: &'a mut Vec<u8>,
    /// A bit for each open level that is a list, the innermost lowest.
    lists: u64,
    version: Option<u8>,
}

impl JsonWriter<'_> {
    /// Starts a member. The caller writes its value.
    #[inline(always)]
    fn key(&mut self, key: &'static str) -> &mut Vec<u8> {
        if !matches!(self.out.last(), Some(b'{' | b'[')) {
            self.out.push(b',');
        }
        if self.lists & 1 == 0 {
            put!(self.out, "\"", key, "\":");
        }
        self.out
    }
}

impl RecordWriter for JsonWriter<'_> {
    fn number(&mut self, key: &'static str, value: u64) {
        put!(self.key(key), value);
    }

    fn flag(&mut self, key: &'static str, value: bool) {
        put!(self.key(key), if value { "true" } else { "false" });
    }

    fn bytes(&mut self, key: &'static str, value: &[u8]) {
        put!(self.key(key), QuotedBytes(value));
    }

    fn open_object(&mut self, key: &'static str) {
        self.key(key).push(b'{');
        self.lists <<= 1;
    }

    fn open_list(&mut self, key: &'static str) {
        self.key(key).push(b'[');
        self.lists = self.lists << 1 | 1;
    }

    fn close(&mut self) {
        self.out.push(if self.lists & 1 == 1 { b']' } else { b'}' });
        self.lists >>= 1;
    }

    fn version(&self) -> Option<u8> {
        self.version
    }
}

#[cfg(test)]
mod tests {
    use nidsd_types::{RecordKind, RecordValues};

    use super::*;

    #[test]
    fn lists_and_objects_nest_and_wire_text_stays_text() {
        static KIND: RecordKind = RecordKind {
            name: "test",
            find_buffer: |_| None,
            write: |_, event| {
                event.bytes("text", b"\"{\n");
                event.list("none", [0; 0], |list, item| list.number("", item));
                event.list("items", [1, 2], |list, item| list.object("", |object| object.number("n", item)));
                event.flag("old", event.version() == Some(2));
            },
        };
        let mut out = Vec::new();
        write(&Record::new(&KIND, RecordValues::default()), Some(2), &mut out);
        assert_eq!(out, br#"{"text":"\"{\n","items":[{"n":1},{"n":2}],"old":true}"#);
    }
}
