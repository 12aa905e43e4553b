//! Tests of a buffer's bytes, in the neutral form. They run in order and share a cursor.

use std::sync::Arc;

use foldhash::HashSet;
use nidsd_types::RangeSet;

use crate::datasets::{AddressTest, Dataset};

/// A number written in the rule, or read from the traffic by an earlier check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    Constant(i64),
    Variable(u8),
}

impl Value {
    pub const ZERO: Self = Self::Constant(0);
    /// How many variables one rule can define.
    pub const MOST_VARIABLES: usize = 64;

    pub fn constant(self) -> Option<i64> {
        match self {
            Self::Constant(value) => Some(value),
            Self::Variable(_) => None,
        }
    }
}

/// Bytes to find. The window's length counts from its start.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Content {
    pub bytes: Box<[u8]>,
    pub nocase: bool,
    pub negated: bool,
    /// The window's start counts from the cursor (`distance`), not from the buffer's start (`offset`).
    pub relative: bool,
    pub start: Value,
    /// `depth` or `within`.
    pub length: Option<Value>,
    /// The match must end where the buffer does.
    pub at_end: bool,
    /// Marked as `fast_pattern`, which changes no match.
    pub is_hinted: bool,
}

/// A PCRE pattern with the flags that change its meaning.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct RegexSource {
    pub pattern: Box<[u8]>,
    pub caseless: bool,
    pub dot_all: bool,
    pub multi_line: bool,
    pub extended: bool,
    pub anchored: bool,
    pub dollar_end_only: bool,
    pub ungreedy: bool,
}

/// Whether the whole buffer is in a dataset.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DatasetTest {
    pub set: Arc<Dataset>,
    /// What it must be for the test to pass.
    pub is_member: bool,
    /// Afterwards it is the opposite.
    pub changes: bool,
    /// The least and the greatest reputation with which an entry counts.
    pub reputations: (u16, u16),
    /// The key under which an alert shows the entry's JSON object.
    pub context_key: Option<Arc<str>>,
}

impl DatasetTest {
    /// Whether the set has the buffer or, unless `is_member`, lacks it.
    pub(crate) fn contains(set: Arc<Dataset>, is_member: bool) -> Self {
        Self { set, is_member, changes: false, reputations: (0, u16::MAX), context_key: None }
    }
}

/// Whether the bytes at one place have a hash.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DigestTest {
    /// Its length tells MD5, SHA-256 and SHA-512 apart.
    pub digest: Box<[u8]>,
    pub length: u16,
    pub offset: Value,
    pub relative: bool,
    pub negated: bool,
}

/// Whether a regex matches so many times.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CountTest {
    pub source: Arc<RegexSource>,
    pub least: u32,
    /// A match counts only if its digits pass Luhn's check.
    pub is_card: bool,
}

/// Says why a regex doesn't compile. The caller supplies it, since this crate has no regex engine.
pub type RegexValidator = fn(&RegexSource) -> Result<(), String>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    BigEndian,
    LittleEndian,
    /// `dce`: the order that the DCE/RPC message states. Elsewhere it is little-endian, as Windows sends.
    OfMessage,
    /// Digits in this base; 0 lets a `0x` or `0` prefix choose.
    Text(u32),
}

/// How the `byte_*` keywords read a number.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ByteRead {
    pub length: Value,
    pub offset: Value,
    pub relative: bool,
    pub encoding: Encoding,
    /// Applied first; the result is shifted right past the mask's trailing zeros.
    pub mask: u64,
    pub multiplier: u64,
    /// The result is rounded up to a multiple of this.
    pub align: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Less,
    LessOrEqual,
    Equal,
    NotEqual,
    GreaterOrEqual,
    Greater,
    SharesBits,
}

impl Comparison {
    pub fn holds(self, left: u64, right: u64) -> bool {
        match self {
            Self::Less => left < right,
            Self::LessOrEqual => left <= right,
            Self::Equal => left == right,
            Self::NotEqual => left != right,
            Self::GreaterOrEqual => left >= right,
            Self::Greater => left > right,
            Self::SharesBits => left & right != 0,
        }
    }

    pub(crate) fn from_symbol(symbol: &str) -> Option<Self> {
        Some(match symbol {
            "<" => Self::Less,
            "<=" => Self::LessOrEqual,
            "=" | "==" => Self::Equal,
            "!=" | "^" => Self::NotEqual,
            ">=" => Self::GreaterOrEqual,
            ">" => Self::Greater,
            "&" => Self::SharesBits,
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JumpFrom {
    AfterNumber,
    Start,
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MathOperator {
    Add,
    Subtract,
    Multiply,
    Divide,
    ShiftLeft,
    ShiftRight,
}

/// The malformations that `asn1` looks for; any one is a match.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Asn1 {
    pub offset: i64,
    pub relative: bool,
    pub bitstring_overflow: bool,
    pub double_overflow: bool,
    pub oversize_length: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Check {
    Content(Content),
    Regex {
        source: Arc<RegexSource>,
        relative: bool,
        negated: bool,
    },
    /// At least `count + extra` bytes follow the cursor, or the buffer's start.
    BytesLeft {
        count: Value,
        extra: u8,
        relative: bool,
        negated: bool,
    },
    /// The buffer's length, or what is left of it after the cursor.
    Length {
        lengths: RangeSet<u64>,
        relative: bool,
    },
    ByteTest {
        read: Box<ByteRead>,
        comparison: Comparison,
        value: Value,
        negated: bool,
    },
    ByteJump {
        read: Box<ByteRead>,
        from: JumpFrom,
        then: Value,
    },
    ByteExtract {
        read: Box<ByteRead>,
        variable: u8,
    },
    ByteMath {
        read: Box<ByteRead>,
        operator: MathOperator,
        operand: Value,
        variable: u8,
    },
    /// Decodes `length` bytes (0: all that are left) and runs `then` on the result.
    Base64 {
        offset: usize,
        length: usize,
        relative: bool,
        then: Vec<Check>,
    },
    /// The buffer is a big-endian number in this set.
    Number(RangeSet<u64>),
    /// The buffer is a time, in big-endian seconds, that is or is not before the packet's.
    IsPast(bool),
    Dataset(DatasetTest),
    /// The whole buffer is a member of the set.
    Member {
        set: Arc<HashSet<Box<[u8]>>>,
        negated: bool,
    },
    /// Moves into (`enter`) or past the BER element at the cursor, which has this tag.
    Ber {
        tag: u8,
        enter: bool,
        optional: bool,
    },
    Asn1(Box<Asn1>),
    Digest(Box<DigestTest>),
    Count(CountTest),
    /// An FTP `PORT` command names an address other than the sender's.
    FtpBounce,
    /// The Shannon entropy of `length` bytes (0: all that are left), in millionths of a bit for each byte.
    Entropy {
        offset: usize,
        length: usize,
        values: RangeSet<u64>,
    },
    /// A test of the packet's addresses, whatever the buffer.
    Address(Arc<AddressTest>),
}

impl Check {
    /// Whether its result depends on the cursor.
    pub fn is_relative(&self) -> bool {
        match self {
            Self::Content(Content { relative, .. })
            | Self::Regex { relative, .. }
            | Self::BytesLeft { relative, .. }
            | Self::Length { relative, .. }
            | Self::Base64 { relative, .. } => *relative,
            Self::ByteTest { read, .. }
            | Self::ByteJump { read, .. }
            | Self::ByteExtract { read, .. }
            | Self::ByteMath { read, .. } => read.relative,
            Self::Asn1(asn1) => asn1.relative,
            Self::Digest(test) => test.relative,
            Self::Ber { .. } => true,
            Self::Number(_)
            | Self::Count(_)
            | Self::IsPast(_)
            | Self::Dataset(_)
            | Self::Member { .. }
            | Self::FtpBounce
            | Self::Entropy { .. }
            | Self::Address(_) => false,
        }
    }

    /// Adds the variables that it sets to `defined`. False if it reads one that isn't there yet.
    pub(crate) fn track_variables(&self, defined: &mut u64) -> bool {
        let (read, operand, sets) = match self {
            Self::Content(content) => {
                return all_defined(&[content.start, content.length.unwrap_or(Value::ZERO)], *defined);
            }
            Self::BytesLeft { count, .. } => return all_defined(&[*count], *defined),
            Self::Digest(test) => return all_defined(&[test.offset], *defined),
            Self::Base64 { then, .. } => return then.iter().all(|check| check.track_variables(defined)),
            Self::ByteTest { read, value, .. } | Self::ByteJump { read, then: value, .. } => {
                (read, *value, 0)
            }
            Self::ByteExtract { read, variable } => (read, Value::ZERO, 1 << variable),
            Self::ByteMath { read, operand, variable, .. } => (read, *operand, 1 << variable),
            _ => return true,
        };
        let before = std::mem::replace(defined, *defined | sets);
        all_defined(&[read.length, read.offset, operand], before)
    }

    /// Whether its result depends on what other flows have done to a dataset.
    pub fn spans_flows(&self) -> bool {
        match self {
            Self::Dataset(test) => test.set.is_changed(),
            Self::Base64 { then, .. } => then.iter().any(Self::spans_flows),
            _ => false,
        }
    }

    /// Whether it leaves something for the alert or the ordered stage.
    pub fn leaves_values(&self) -> bool {
        self.spans_flows() || matches!(self, Self::Dataset(DatasetTest { context_key: Some(_), .. }))
    }

    /// Whether it uses a variable that it doesn't set itself.
    pub fn reads_variables(&self) -> bool {
        !self.track_variables(&mut 0)
    }

    /// Whether it puts the cursor somewhere new when it passes.
    pub fn moves_cursor(&self) -> bool {
        match self {
            Self::Content(Content { negated, .. }) | Self::Regex { negated, .. } => !negated,
            Self::Digest(test) => !test.negated,
            Self::ByteJump { .. } | Self::ByteExtract { .. } | Self::ByteMath { .. } | Self::Ber { .. } => {
                true
            }
            _ => false,
        }
    }
}

fn all_defined(values: &[Value], defined: u64) -> bool {
    values.iter().all(|value| !matches!(value, Value::Variable(variable) if defined >> variable & 1 == 0))
}
