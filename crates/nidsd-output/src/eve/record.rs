//! A protocol's record as a JSON object.

use std::fmt::{self, Display, Write};
use std::net::IpAddr;

use nidsd_types::{AppProtocol, Context, Direction, Record, RecordOptions, RecordWriter};

use super::endpoint::Address;
use crate::escape::{QuotedBytes, push_json};
use crate::style::Style;
use crate::text::put;

/// What a record can learn of the event that it is in.
#[derive(Clone, Copy)]
pub(super) struct Surroundings<'a> {
    pub style: &'a Style,
    pub shortens_ipv6: bool,
    pub event_type: &'static str,
    pub context: &'a Context,
    pub index: usize,
}

/// What a record has asked of its own log.
#[derive(Default)]
pub(super) struct Wishes {
    pub is_skipped: bool,
    pub is_repeated: bool,
    pub direction: Option<Direction>,
}

/// Writes the record's object, and as further members any that go beside it.
pub(super) fn write(record: &Record, around: Surroundings<'_>, out: &mut Vec<u8>) -> Wishes {
    out.push(b'{');
    let mut writer = JsonWriter {
        out,
        levels: 0b10,
        is_named: false,
        name: record.name(),
        around,
        wishes: Wishes::default(),
    };
    record.write(&mut writer);
    writer.close();
    writer.wishes
}

struct JsonWriter<'a> {
    out: &'a mut Vec<u8>,
    /// A 1, then a bit for each open level that is set for a list. The innermost is lowest.
    levels: u64,
    /// The next member's key has been written.
    is_named: bool,
    name: &'static str,
    around: Surroundings<'a>,
    wishes: Wishes,
}

impl JsonWriter<'_> {
    #[inline(always)]
    fn separate(&mut self) {
        if !matches!(self.out.last(), Some(b'{' | b'[')) {
            self.out.push(b',');
        }
    }

    /// Starts a member. The caller writes its value.
    #[inline(always)]
    fn key(&mut self, key: &'static str) -> &mut Vec<u8> {
        if !std::mem::take(&mut self.is_named) {
            self.separate();
            if self.levels & 1 == 0 {
                put!(self.out, "\"", key, "\":");
            }
        }
        self.out
    }
}

/// The inside of a JSON string.
struct Escaped<'a>(&'a mut Vec<u8>);

impl Write for Escaped<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        push_json(self.0, text);
        Ok(())
    }
}

impl RecordWriter for JsonWriter<'_> {
    fn number(&mut self, key: &'static str, value: u64) {
        put!(self.key(key), value);
    }

    fn signed(&mut self, key: &'static str, value: i64) {
        put!(self.key(key), value);
    }

    fn real(&mut self, key: &'static str, value: f64) {
        match value.is_finite() {
            true => self.key(key).extend(format!("{value:?}").bytes()),
            false => put!(self.key(key), "null"),
        }
    }

    fn flag(&mut self, key: &'static str, value: bool) {
        put!(self.key(key), if value { "true" } else { "false" });
    }

    fn bytes(&mut self, key: &'static str, value: &[u8]) {
        put!(self.key(key), QuotedBytes(value));
    }

    fn address(&mut self, key: &'static str, value: IpAddr) {
        let address = Address(value, self.around.shortens_ipv6);
        put!(self.key(key), "\"", address, "\"");
    }

    fn display(&mut self, key: &'static str, value: &dyn Display) {
        self.key(key).push(b'"');
        // A value that fails to format leaves what it had written.
        _ = write!(Escaped(self.out), "{value}");
        self.out.push(b'"');
    }

    fn name_next(&mut self, key: &[u8]) {
        if self.levels & 1 == 0 && !std::mem::replace(&mut self.is_named, true) {
            self.separate();
            put!(self.out, QuotedBytes(key), ":");
        }
    }

    fn open_object(&mut self, key: &'static str) {
        self.key(key).push(b'{');
        self.levels <<= 1;
    }

    fn open_list(&mut self, key: &'static str) {
        self.key(key).push(b'[');
        self.levels = self.levels << 1 | 1;
    }

    fn open_beside(&mut self, key: &'static str) {
        self.close();
        put!(self.out, ",\"", key, "\":{");
        self.levels <<= 1;
    }

    fn close(&mut self) {
        if self.levels > 1 {
            self.out.push(if self.levels & 1 == 1 { b']' } else { b'}' });
            self.levels >>= 1;
        }
    }

    fn version(&self) -> Option<u8> {
        self.around.style.versions.iter().find(|(name, _)| *name == self.name).map(|row| row.1)
    }

    fn options(&self) -> RecordOptions {
        self.options_of(self.name)
    }

    fn options_of(&self, kind: &str) -> RecordOptions {
        self.around.style.options.of(kind)
    }

    fn event_type(&self) -> &'static str {
        self.around.event_type
    }

    fn transaction(&self) -> Option<u64> {
        self.around.context.transaction
    }

    fn original_protocol(&self) -> Option<AppProtocol> {
        self.around.context.original_protocol
    }

    fn skip(&mut self) {
        self.wishes.is_skipped = true;
    }

    fn repeat(&mut self) {
        self.wishes.is_repeated = true;
    }

    fn index(&self) -> usize {
        self.around.index
    }

    fn set_direction(&mut self, direction: Direction) {
        self.wishes.direction = Some(direction);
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
                event.name_next(b"\"");
                event.text("", '\\');
                event.beside("next", |next| next.signed("n", -1));
            },
        };
        let style = &Style { versions: vec![("test", 2)], ..Style::default() };
        let end = ([10, 0, 0, 1], 0).into();
        let context = &Context::new(0, end, end);
        let around = Surroundings { style, shortens_ipv6: true, event_type: "test", context, index: 0 };
        let mut out = Vec::new();
        write(&Record::new(&KIND, RecordValues::default()), around, &mut out);
        assert_eq!(
            out,
            br#"{"text":"\"{\n","items":[{"n":1},{"n":2}],"old":true,"\"":"\\"},"next":{"n":-1}"#
        );
    }
}
