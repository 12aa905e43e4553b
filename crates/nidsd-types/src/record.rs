//! A protocol's transaction, as logs and alerts show it.

use std::fmt::{self, Debug, Display, Formatter};
use std::net::IpAddr;

use crate::{AppProtocol, Direction, RecordOptions};

/// Takes the members of a record. Inside a list, keys are ignored.
pub trait RecordWriter {
    /// Adds a number.
    fn number(&mut self, key: &'static str, value: u64);
    /// Adds `true` or `false`.
    fn flag(&mut self, key: &'static str, value: bool);
    /// Adds text, which may be any bytes from the wire.
    fn bytes(&mut self, key: &'static str, value: &[u8]);
    /// Starts an object, which takes the members up to the matching [`Self::close`].
    fn open_object(&mut self, key: &'static str);
    /// Starts a list, in the same way.
    fn open_list(&mut self, key: &'static str);
    /// Ends the innermost object or list.
    fn close(&mut self);
    /// The version of the record's layout that the user chose, if any.
    fn version(&self) -> Option<u8>;

    /// Adds a number that may be negative.
    fn signed(&mut self, key: &'static str, value: i64) {
        self.display(key, &value);
    }
    /// Adds a number with a fraction.
    fn real(&mut self, key: &'static str, value: f64) {
        self.display(key, &value);
    }
    /// Adds an IP address.
    fn address(&mut self, key: &'static str, value: IpAddr) {
        self.display(key, &value);
    }
    /// Adds a value as its text.
    fn display(&mut self, key: &'static str, value: &dyn Display) {
        self.bytes(key, value.to_string().as_bytes());
    }
    /// Gives the next member a key from the wire, in place of its own.
    fn name_next(&mut self, _key: &[u8]) {}
    /// Starts an object that follows the record's own, as `email` follows `smtp`. Only another such may come after it.
    fn open_beside(&mut self, key: &'static str) {
        self.open_object(key);
    }

    /// What the user chose for this kind of record.
    fn options(&self) -> RecordOptions {
        RecordOptions::default()
    }
    /// What the user chose for another kind.
    fn options_of(&self, _kind: &str) -> RecordOptions {
        RecordOptions::default()
    }
    /// The type of the event that the record is in: `alert`, `fileinfo`, or its own name.
    fn event_type(&self) -> &'static str {
        "alert"
    }
    /// The transaction's place in its flow.
    fn transaction(&self) -> Option<u64> {
        None
    }
    /// The protocol that the flow had before a change such as STARTTLS.
    fn original_protocol(&self) -> Option<AppProtocol> {
        None
    }

    /// In the record's own log, has this event left out.
    fn skip(&mut self) {}
    /// In the record's own log, asks to be written again as a further event, with [`Self::index`] one higher.
    fn repeat(&mut self) {}
    /// Which of the record's events this is, from 0.
    fn index(&self) -> usize {
        0
    }
    /// In the record's own log, has `src_ip` be the sender in this direction, whoever sent the message.
    fn set_direction(&mut self, _direction: Direction) {}
}

impl dyn RecordWriter + '_ {
    /// Adds a value as its text.
    pub fn text(&mut self, key: &'static str, value: impl Display) {
        self.display(key, &value);
    }

    /// Adds an object after the record's own, with the members that `fill` adds. Call it last.
    pub fn beside(&mut self, key: &'static str, fill: impl FnOnce(&mut Self)) {
        self.open_beside(key);
        fill(self);
        self.close();
    }

    /// Adds an object with the members that `fill` adds.
    pub fn object(&mut self, key: &'static str, fill: impl FnOnce(&mut Self)) {
        self.open_object(key);
        fill(self);
        self.close();
    }

    /// Adds a list with what `add` adds for each item, unless there are none.
    pub fn list<T>(
        &mut self,
        key: &'static str,
        items: impl IntoIterator<Item = T>,
        mut add: impl FnMut(&mut Self, T),
    ) {
        let mut items = items.into_iter().peekable();
        if items.peek().is_some() {
            self.open_list(key);
            items.for_each(|item| add(self, item));
            self.close();
        }
    }
}

/// How a protocol describes its transactions.
#[derive(Debug)]
pub struct RecordKind {
    /// The event's type, and the key of its object.
    pub name: &'static str,
    /// The id of the buffer that a rule keyword names.
    pub find_buffer: fn(&str) -> Option<u8>,
    /// Writes the members.
    pub write: fn(&RecordValues, &mut dyn RecordWriter),
}

/// One transaction. It is turned into members only when it is written.
#[derive(Clone)]
pub struct Record {
    kind: &'static RecordKind,
    values: RecordValues,
}

impl Record {
    /// The record that `kind` makes of `values`.
    pub fn new(kind: &'static RecordKind, values: RecordValues) -> Self {
        Self { kind, values }
    }

    /// Its event type in EVE, such as `dns`.
    pub fn name(&self) -> &'static str {
        self.kind.name
    }

    /// Gives `writer` its members, as EVE has them.
    pub fn write(&self, writer: &mut dyn RecordWriter) {
        (self.kind.write)(&self.values, writer);
    }

    pub(crate) fn memory(&self) -> usize {
        self.values.memory()
    }

    /// One of the buffers that it is made of, by its rule keyword.
    pub fn buffer(&self, keyword: &str) -> Option<&[u8]> {
        self.values.get((self.kind.find_buffer)(keyword)?)
    }

    /// Every value of such a buffer.
    pub fn buffers(&self, keyword: &str) -> impl Iterator<Item = &[u8]> {
        (self.kind.find_buffer)(keyword).into_iter().flat_map(|id| self.values.all(id))
    }
}

impl PartialEq for Record {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name() && self.values == other.values
    }
}

impl Eq for Record {}

impl Debug for Record {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let values = self.values.iter().map(|(_, value)| value.escape_ascii().to_string());
        f.debug_tuple("Record").field(&self.name()).field(&Vec::from_iter(values)).finish()
    }
}

/// The values of a few buffers, in one allocation: each is its buffer's id, a three-byte length, and its bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RecordValues(Vec<u8>);

impl RecordValues {
    const HEADER: usize = 4;
    const LONGEST: usize = (1 << 24) - 1;

    /// Makes room for values of these lengths. If that takes memory, it takes `spare` bytes more.
    #[inline]
    pub fn reserve(&mut self, lengths: impl Iterator<Item = usize>, spare: usize) {
        let needed = lengths.map(|length| Self::HEADER + length).sum();
        if self.0.capacity() - self.0.len() < needed {
            self.0.reserve_exact(needed + spare);
        }
    }

    /// Keeps up to 16 MiB of the value.
    #[inline]
    pub fn push(&mut self, id: u8, value: &[u8]) {
        let length = value.len().min(Self::LONGEST);
        self.0.extend_from_slice(&((length as u32) << 8 | u32::from(id)).to_le_bytes());
        self.0.extend_from_slice(&value[..length]);
    }

    /// Each value, with its buffer's id.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = (u8, &[u8])> {
        let mut rest = &self.0[..];
        std::iter::from_fn(move || {
            let (&header, tail) = rest.split_first_chunk()?;
            let value;
            (value, rest) = tail.split_at((u32::from_le_bytes(header) >> 8) as usize);
            Some((header[0], value))
        })
    }

    /// The buffer's values, in order.
    #[inline]
    pub fn all(&self, wanted: impl Into<u8>) -> impl Iterator<Item = &[u8]> {
        let wanted = wanted.into();
        self.iter().filter(move |&(id, _)| id == wanted).map(|(_, value)| value)
    }

    /// The buffer's first value.
    #[inline]
    pub fn first(&self, wanted: impl Into<u8>) -> Option<&[u8]> {
        self.all(wanted).next()
    }

    /// The buffer's latest value.
    #[inline]
    pub fn get(&self, wanted: impl Into<u8>) -> Option<&[u8]> {
        self.all(wanted).last()
    }

    /// The latest values of several buffers, in one pass.
    #[inline(always)]
    pub fn get_all<const N: usize>(&self, wanted: [impl Into<u8>; N]) -> [Option<&[u8]>; N] {
        let (wanted, mut values) = (wanted.map(Into::into), [None; N]);
        for (id, value) in self.iter() {
            wanted.iter().position(|&other| other == id).inspect(|&at| values[at] = Some(value));
        }
        values
    }

    /// The latest value of a buffer that holds a number.
    pub fn number(&self, wanted: impl Into<u8>) -> Option<u64> {
        Some(u64::from_be_bytes(self.get(wanted)?.try_into().ok()?))
    }

    /// Heap bytes held.
    #[inline]
    pub fn memory(&self) -> usize {
        self.0.capacity()
    }
}
