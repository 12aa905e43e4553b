use crate::escape::{Quoted, QuotedBytes};
use crate::text::{Text, put};

/// A JSON object being written. Keys are literals, which need no escaping.
pub struct Object<'a> {
    out: &'a mut Vec<u8>,
    is_empty: bool,
}

impl Object<'_> {
    /// Writes an object with the members that `fill` adds.
    #[inline(always)]
    pub fn write(out: &mut Vec<u8>, fill: impl FnOnce(&mut Object<'_>)) {
        out.push(b'{');
        fill(&mut Object { out, is_empty: true });
        out.push(b'}');
    }

    /// Begins the object with members that were written earlier.
    pub fn members(&mut self, members: &[u8]) {
        self.out.extend_from_slice(members);
        self.is_empty = false;
    }

    /// Starts a member. The caller writes its value.
    #[inline(always)]
    pub fn key(&mut self, key: &'static str) -> &mut Vec<u8> {
        if !std::mem::take(&mut self.is_empty) {
            self.out.push(b',');
        }
        put!(self.out, "\"", key, "\":");
        self.out
    }

    #[inline(always)]
    pub fn number(&mut self, key: &'static str, value: impl Into<u64>) {
        put!(self.key(key), value.into());
    }

    #[inline(always)]
    pub fn string(&mut self, key: &'static str, value: &str) {
        put!(self.key(key), Quoted(value));
    }

    /// A string of bytes from the wire.
    #[inline(always)]
    pub fn bytes(&mut self, key: &'static str, value: &[u8]) {
        put!(self.key(key), QuotedBytes(value));
    }

    /// An array with an object for each item, unless there are none.
    pub fn objects<T>(&mut self, key: &'static str, items: &[T], fill: impl Fn(&mut Object<'_>, &T)) {
        if !items.is_empty() {
            let out = self.key(key);
            for (at, item) in items.iter().enumerate() {
                out.push(if at == 0 { b'[' } else { b',' });
                Object::write(out, |object| fill(object, item));
            }
            out.push(b']');
        }
    }

    /// A string that nidsd composes, and that so needs no escaping.
    #[inline(always)]
    pub fn text(&mut self, key: &'static str, value: impl Text) {
        put!(self.key(key), "\"", value, "\"");
    }
}
