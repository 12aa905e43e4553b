//! Buffers: the parts of a protocol's messages that rules and logs can read.

use nidsd_types::Directions;

/// A buffer's place in its protocol. A protocol that fills another's buffers numbers its own after them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BufferId(pub(crate) u8);

impl BufferId {
    /// How many buffers one protocol can have.
    pub const COUNT: usize = u64::BITS as usize;

    #[inline(always)]
    pub const fn index(self) -> usize {
        self.0 as usize % Self::COUNT
    }
}

impl From<BufferId> for u8 {
    #[inline]
    fn from(id: BufferId) -> Self {
        id.0
    }
}

/// A set of one protocol's buffers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BufferSet(u64);

impl BufferSet {
    pub const NONE: Self = Self(0);

    #[inline(always)]
    pub const fn of(mut ids: &[BufferId]) -> Self {
        let mut set = Self::NONE;
        while let [id, rest @ ..] = ids {
            set.insert(*id);
            ids = rest;
        }
        set
    }

    #[inline(always)]
    pub const fn insert(&mut self, id: BufferId) {
        self.0 |= 1 << id.index();
    }

    #[inline(always)]
    pub const fn contains(self, id: BufferId) -> bool {
        self.0 >> id.index() & 1 != 0
    }

    #[inline(always)]
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline(always)]
    pub const fn is_subset(self, other: Self) -> bool {
        self.without(other).is_empty()
    }

    #[inline(always)]
    pub const fn intersects(self, other: Self) -> bool {
        !self.intersection(other).is_empty()
    }

    #[inline(always)]
    #[must_use]
    pub const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    #[inline(always)]
    #[must_use]
    pub const fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    #[inline(always)]
    #[must_use]
    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    #[inline]
    pub fn iter(mut self) -> impl Iterator<Item = BufferId> {
        std::iter::from_fn(move || {
            let first = (self.0 != 0).then(|| BufferId(self.0.trailing_zeros() as u8))?;
            self.0 &= self.0 - 1;
            Some(first)
        })
    }
}

impl FromIterator<BufferId> for BufferSet {
    fn from_iter<I: IntoIterator<Item = BufferId>>(ids: I) -> Self {
        ids.into_iter().fold(Self::NONE, |set, id| set.union(Self::of(&[id])))
    }
}

/// How rules read a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BufferKind {
    /// Each name is a sticky keyword, and `content`, `pcre` and the like follow it.
    Bytes,
    /// Eight big-endian bytes. Each name is a keyword that takes a comparison, as in `dns.rcode:>0`.
    Number,
    /// A word. Each name is a keyword that takes a list of words, as in `ssl_state:client_hello`.
    Word,
    /// It is only for a log, or for a keyword with a syntax of its own.
    Internal,
}

/// The case of a buffer's hex digits. A rule's contents are folded to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HexCase {
    Lower,
    Upper,
}

/// All that is declared about a buffer. A message may hold several values of it.
#[derive(Clone, Copy, Debug)]
pub struct BufferSpec {
    pub id: BufferId,
    /// Its keyword, then the older spellings.
    pub names: &'static [&'static str],
    /// What it holds, as a phrase.
    pub help: &'static str,
    pub kind: BufferKind,
    /// The directions whose messages can hold it.
    pub directions: Directions,
    /// Every word that a [`BufferKind::Word`] buffer can hold.
    pub words: &'static [&'static str],
    /// The names, in any case, that a [`BufferKind::Number`] buffer's keyword also takes.
    pub named_values: &'static [(&'static str, u64)],
    /// A value may be of any length, and comes piece by piece.
    pub is_streamed: bool,
    /// Snort has the keyword too. The others mark a rule as Suricata's.
    pub is_in_snort: bool,
    /// The buffers that hold the same thing as Snort normalises it.
    pub snort_forms: &'static [BufferId],
    pub hex_case: Option<HexCase>,
    /// The logarithm of a value's usual length. It guides the choice of fast patterns.
    pub length_bits: u8,
    /// The most that a match can tell, in bits. It is low where nearly all traffic has one of a few values.
    pub most_bits: i8,
}

/// The first step of a buffer's declaration, by its kind.
pub(crate) mod declare {
    pub use super::HexCase::{Lower, Upper};
    use super::{BufferId, BufferKind, BufferSpec, Directions};

    pub const TO_SERVER: Directions = Directions::TO_SERVER;
    pub const TO_CLIENT: Directions = Directions::TO_CLIENT;
    pub const BOTH: Directions = Directions::BOTH;

    type Names = &'static [&'static str];

    pub const fn bytes(directions: Directions, names: Names, help: &'static str) -> BufferSpec {
        BufferSpec {
            id: BufferId(0),
            names,
            help,
            kind: BufferKind::Bytes,
            directions,
            words: &[],
            named_values: &[],
            is_streamed: false,
            is_in_snort: false,
            snort_forms: &[],
            hex_case: None,
            length_bits: 5,
            most_bits: 60,
        }
    }

    pub const fn number(directions: Directions, names: Names, help: &'static str) -> BufferSpec {
        BufferSpec { kind: BufferKind::Number, ..bytes(directions, names, help) }
    }

    pub const fn word(directions: Directions, names: Names, help: &'static str) -> BufferSpec {
        BufferSpec { kind: BufferKind::Word, ..bytes(directions, names, help) }
    }

    pub const fn internal(directions: Directions, names: Names, help: &'static str) -> BufferSpec {
        BufferSpec { kind: BufferKind::Internal, ..bytes(directions, names, help) }
    }
}

impl BufferSpec {
    pub(crate) const fn of(self, words: &'static [&'static str]) -> Self {
        Self { words, ..self }
    }

    pub(crate) const fn named(self, named_values: &'static [(&'static str, u64)]) -> Self {
        Self { named_values, ..self }
    }

    pub(crate) const fn streamed(self) -> Self {
        Self { is_streamed: true, ..self }
    }

    pub(crate) const fn in_snort(self) -> Self {
        Self { is_in_snort: true, ..self }
    }

    pub(crate) const fn snort_forms(self, snort_forms: &'static [BufferId]) -> Self {
        Self { snort_forms, ..self }
    }

    pub(crate) const fn hex(self, case: HexCase) -> Self {
        Self { hex_case: Some(case), ..self }
    }

    pub(crate) const fn telling(self, length_bits: u8, most_bits: i8) -> Self {
        Self { length_bits, most_bits, ..self }
    }
}

/// Declares a constant id for each buffer, from the given one on. `ALL` lists them, and `END` is the next id.
macro_rules! buffers {
    (from $first:expr; $($name:ident = $spec:expr;)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Place { $($name,)* }

        $(pub const $name: $crate::buffer::BufferId = $crate::buffer::BufferId($first + Place::$name as u8);)*

        pub const ALL: &[$crate::buffer::BufferSpec] = {
            use $crate::buffer::declare::*;
            &[$($crate::buffer::BufferSpec { id: $name, ..$spec }),*]
        };
        pub const SET: $crate::buffer::BufferSet = $crate::buffer::BufferSet::of(&[$($name),*]);
        pub const END: u8 = $first + ALL.len() as u8;
        const _: () = assert!(END as usize <= $crate::buffer::BufferId::COUNT);
    };
}
pub(crate) use buffers;

/// The name of a number among a buffer's named values.
pub(crate) fn name_of<'a>(names: &[(&'a str, u64)], number: impl Into<u64>) -> Option<&'a str> {
    let number = number.into();
    names.iter().find(|&&(_, known)| known == number).map(|&(name, _)| name)
}

/// The id of the buffer that has this keyword.
pub(crate) fn find(buffers: &[BufferSpec], keyword: &str) -> Option<u8> {
    buffers.iter().find(|buffer| buffer.names.contains(&keyword)).map(|buffer| buffer.id.0)
}

/// What is known of a buffer's value, besides its bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ValueInfo {
    /// The bytes are a later stretch of the value, so offsets from its start are unknown.
    pub lacks_start: bool,
    /// The value has further bytes that rules can't see. They are unknown, not absent.
    pub lacks_end: bool,
    /// It is from a DCE/RPC message whose numbers are big-endian.
    pub is_big_endian: bool,
}

impl ValueInfo {
    pub const WHOLE: Self = Self::cut_if(false);

    pub const fn cut_if(lacks_end: bool) -> Self {
        Self { lacks_start: false, lacks_end, is_big_endian: false }
    }
}
