//! Rule keywords that test a buffer in a syntax of their own.

use nidsd_types::RangeSet;
use nidsd_types::grammar::Parsed;

use crate::buffer::BufferId;

/// One such keyword. A buffer's plain keyword needs none: it follows from the buffer's kind.
#[derive(Clone, Copy, Debug)]
pub struct FieldKeyword {
    pub names: &'static [&'static str],
    /// What it tests, as a sentence.
    pub help: &'static str,
    pub buffer: BufferId,
    pub syntax: Syntax,
    /// Snort has it too.
    pub is_in_snort: bool,
}

impl FieldKeyword {
    pub(crate) const fn new(
        names: &'static [&'static str],
        help: &'static str,
        buffer: BufferId,
        syntax: Syntax,
    ) -> Self {
        Self { names, help, buffer, syntax, is_in_snort: false }
    }

    pub(crate) const fn in_snort(self) -> Self {
        Self { is_in_snort: true, ..self }
    }
}

/// How a keyword's value is read.
#[derive(Clone, Copy, Debug)]
pub enum Syntax {
    /// A quoted content, found anywhere in the buffer.
    Text { nocase: bool },
    /// A quoted content, found after a dot at the buffer's end, in either case.
    Extension,
    /// This function turns it into tests, which one value of the buffer must all pass.
    Tests(fn(&str) -> Parsed<Vec<FieldTest>>),
}

/// A test of a buffer's value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FieldTest {
    /// It is a number in this set.
    Number(RangeSet<u64>),
    /// In lower case it is one of these words, or with `negated` none.
    OneOf {
        words: Vec<String>,
        negated: bool,
    },
    StartsWith(Vec<u8>),
    /// The big-endian number at `offset` stands to `value` as `sign` says, such as `<=`.
    NumberAt {
        offset: u8,
        length: u8,
        sign: String,
        value: u32,
    },
}
