//! A rule's sections, laid out for checking.
//!
//! As loaded, a rule is a tree of small allocations, and with tens of thousands of rules each is a cache miss.
//! A program is three arrays, which mostly take a cache line or two each.

use std::ops::Range;
use std::sync::Arc;

use nidsd_protocols::BufferId;
use nidsd_rules::{Check, Content, Input, RegexSource, Section, Transform};
use nidsd_types::{Direction, prefetch};

use super::bounds::known;
use super::find::{Needle, find};
use crate::regex;

/// Room for the literals of nearly every rule.
const USUAL_TEXT: usize = 256;

pub(crate) struct Program {
    heads: Box<[Head]>,
    /// Those of all sections, end to end, and then the second pattern if there is one.
    ops: Box<[Op]>,
    /// The bytes of all literals.
    text: Box<[u8]>,
}

/// All of a section but its checks.
pub(crate) struct Head {
    pub input: Input,
    pub side: Option<Direction>,
    pub passes_if_absent: bool,
    /// It only notes values for the ordered stage, so one that passes doesn't spare the others.
    pub takes_every_value: bool,
    /// What it must know of a value to be checked on it, as [`known`] bits.
    pub(super) needs: u8,
    pub(super) transforms: Box<[Transform]>,
    ops: Range<u32>,
}

/// One section of a program.
#[derive(Clone, Copy)]
pub(crate) struct Routine<'a> {
    /// Its place among the rule's sections.
    pub number: usize,
    pub head: &'a Head,
    program: &'a Program,
}

/// A content that some value of a buffer must have. Looking for it costs far less than a whole check.
#[derive(Clone, Copy)]
pub(crate) struct SecondPattern<'a> {
    pub buffer: BufferId,
    literal: &'a Literal,
    text: &'a [u8],
}

impl SecondPattern<'_> {
    #[inline(always)]
    pub fn is_in(self, value: &[u8]) -> bool {
        let &Literal { start, length, manner, .. } = self.literal;
        let (needle, start) = (self.literal.needle(self.text), start as usize);
        let end = length.map_or(value.len(), |length| value.len().min(start + usize::from(length)));
        let from = if manner.at_end { value.len().saturating_sub(needle.bytes.len()) } else { start };
        find(needle, &value[..end], from).is_some()
    }
}

/// The checks that are still to run.
#[derive(Clone, Copy)]
pub(super) struct Code<'a> {
    pub ops: &'a [Op],
    pub text: &'a [u8],
}

/// A check. The common ones stand here themselves.
pub(super) enum Op {
    Literal(Literal),
    /// With whether a match on some bytes is still one when more follow.
    Regex {
        source: Arc<RegexSource>,
        relative: bool,
        negated: bool,
        survives_more_bytes: bool,
    },
    Length {
        least: u64,
        most: u64,
        relative: bool,
    },
    Base64(Box<Base64>),
    Other(Box<Check>),
    /// A [`SecondPattern`]. It is in no section.
    Second(BufferId, Literal),
}

/// A content whose window is given by constants.
pub(super) struct Literal {
    pub text: Range<u32>,
    pub start: i32,
    pub length: Option<u16>,
    pub manner: Manner,
}

/// The switches of a [`Content`].
#[derive(Clone, Copy)]
pub(super) struct Manner {
    pub nocase: bool,
    pub negated: bool,
    pub relative: bool,
    pub at_end: bool,
}

pub(super) struct Base64 {
    pub offset: usize,
    pub length: usize,
    pub then: Box<[Op]>,
    relative: bool,
    reads_variables: bool,
}

const _: () = assert!(size_of::<Op>() <= 24);

impl Program {
    pub fn new(sections: &[Section], second_pattern: Option<(BufferId, &Content)>) -> Self {
        let checks = sections.iter().map(|section| section.checks.len()).sum::<usize>();
        let mut ops = Vec::with_capacity(checks + usize::from(second_pattern.is_some()));
        let mut text = Vec::with_capacity(USUAL_TEXT);
        let head = |&Section { input, side, passes_if_absent, ref transforms, ref checks }| {
            let first = ops.len() as u32;
            ops.extend(checks.iter().map(|check| Op::new(check, &mut text)));
            Head {
                input,
                side,
                passes_if_absent,
                takes_every_value: checks.iter().any(Check::spans_flows),
                needs: needs(checks, transforms),
                transforms: transforms[..].into(),
                ops: first..ops.len() as u32,
            }
        };
        let heads = sections.iter().map(head).collect();
        ops.extend(
            second_pattern
                .map(|(buffer, content)| Op::Second(buffer, Literal::by_itself(content, &mut text))),
        );
        Self { heads, ops: ops.into(), text: text[..].into() }
    }

    #[inline(always)]
    pub fn second_pattern(&self) -> Option<SecondPattern<'_>> {
        let &Op::Second(buffer, ref literal) = self.ops.last()? else { return None };
        Some(SecondPattern { buffer, literal, text: &self.text })
    }

    #[inline]
    pub fn routines(&self) -> impl Iterator<Item = Routine<'_>> {
        self.heads.iter().enumerate().map(|(number, head)| Routine { number, head, program: self })
    }

    /// The check that has `checks_after` checks after it in a section, if it is a content.
    #[inline]
    pub fn content(&self, section: usize, checks_after: usize) -> Option<Needle<'_>> {
        match &self.ops[self.heads[section].ops.end as usize - 1 - checks_after] {
            Op::Literal(literal) => Some(literal.needle(&self.text)),
            Op::Other(check) if let Check::Content(Content { bytes, nocase, .. }) = &**check => {
                Some(Needle { bytes, nocase: *nocase })
            }
            _ => None,
        }
    }

    #[inline]
    pub fn prefetch(&self) {
        prefetch_slice(&self.heads);
        prefetch_slice(&self.ops);
        prefetch_slice(&self.text);
    }
}

/// Three lines hold most, and a loop over the rest would cost more than it saves.
#[inline(always)]
fn prefetch_slice<T>(slice: &[T]) {
    let size = size_of_val(slice);
    if size > 0 {
        [0, size / 2, size - 1].into_iter().for_each(|at| prefetch(slice.as_ptr().wrapping_byte_add(at), 1));
    }
}

impl<'a> Routine<'a> {
    #[inline]
    pub(super) fn code(self) -> Code<'a> {
        let Range { start, end } = self.head.ops;
        Code { ops: &self.program.ops[start as usize..end as usize], text: &self.program.text }
    }

    /// Whether bytes at any distance ahead could undo a match.
    pub fn negates_to_end(self) -> bool {
        self.code().ops.iter().any(Op::negates_to_end)
    }
}

impl Manner {
    pub fn of(&Content { nocase, negated, relative, at_end, .. }: &Content) -> Self {
        Self { nocase, negated, relative, at_end }
    }
}

impl Literal {
    #[inline]
    pub fn needle<'a>(&self, text: &'a [u8]) -> Needle<'a> {
        Needle { bytes: &text[self.text.start as usize..self.text.end as usize], nocase: self.manner.nocase }
    }

    /// The content, with as much of its window as doesn't depend on other checks.
    fn by_itself(content: &Content, text: &mut Vec<u8>) -> Self {
        let is_placed = !content.relative && content.start.constant().is_some_and(|start| start >= 0);
        is_placed.then(|| Self::new(content, text)).flatten().unwrap_or_else(|| {
            let first = text.len() as u32;
            text.extend_from_slice(&content.bytes);
            Self { text: first..text.len() as u32, start: 0, length: None, manner: Manner::of(content) }
        })
    }

    /// `None` if the content's window doesn't fit one.
    fn new(content: &Content, text: &mut Vec<u8>) -> Option<Self> {
        let start = content.start.constant()?.try_into().ok()?;
        let length = match content.length {
            Some(length) => Some(length.constant()?.try_into().ok()?),
            None => None,
        };
        let range = text.len().try_into().ok()?..(text.len() + content.bytes.len()).try_into().ok()?;
        text.extend_from_slice(&content.bytes);
        Some(Self { text: range, start, length, manner: Manner::of(content) })
    }
}

impl Op {
    fn new(check: &Check, text: &mut Vec<u8>) -> Self {
        match *check {
            Check::Content(ref content) if let Some(literal) = Literal::new(content, text) => {
                Self::Literal(literal)
            }
            Check::Regex { ref source, relative, negated } => {
                let survives_more_bytes = regex::survives_more_bytes(source);
                Self::Regex { source: source.clone(), relative, negated, survives_more_bytes }
            }
            Check::Length { ref lengths, relative } if let &[(least, most)] = lengths.ranges() => {
                Self::Length { least, most, relative }
            }
            Check::Base64 { offset, length, relative, ref then } => {
                let then = then.iter().map(|check| Self::new(check, text)).collect();
                let reads_variables = check.reads_variables();
                Self::Base64(Box::new(Base64 { offset, length, then, relative, reads_variables }))
            }
            _ => Self::Other(Box::new(check.clone())),
        }
    }

    #[inline]
    pub fn is_relative(&self) -> bool {
        match self {
            Self::Literal(literal) | Self::Second(_, literal) => literal.manner.relative,
            Self::Regex { relative, .. } | Self::Length { relative, .. } => *relative,
            Self::Base64(base64) => base64.relative,
            Self::Other(check) => check.is_relative(),
        }
    }

    #[inline]
    pub fn moves_cursor(&self) -> bool {
        match self {
            Self::Literal(literal) => !literal.manner.negated,
            Self::Regex { negated, .. } => !negated,
            Self::Length { .. } | Self::Base64(_) | Self::Second(..) => false,
            Self::Other(check) => check.moves_cursor(),
        }
    }

    pub fn negates_to_end(&self) -> bool {
        match self {
            Self::Literal(Literal { length, manner, .. }) => {
                manner.negated && length.is_none() && !manner.at_end
            }
            Self::Regex { source, negated, .. } => *negated && !is_anchored(source),
            _ => false,
        }
    }

    #[inline]
    pub fn reads_variables(&self) -> bool {
        match self {
            Self::Literal(_) | Self::Second(..) | Self::Regex { .. } | Self::Length { .. } => false,
            Self::Base64(base64) => base64.reads_variables,
            Self::Other(check) => check.reads_variables(),
        }
    }
}

impl Code<'_> {
    pub fn only_negates(self) -> bool {
        self.ops.iter().all(|op| matches!(op, Op::Literal(literal) if literal.manner.negated))
    }

    pub fn reads_variables(self) -> bool {
        self.ops.iter().any(Op::reads_variables)
    }
}

fn is_anchored(source: &RegexSource) -> bool {
    source.anchored || (source.pattern.starts_with(b"^") && !source.multi_line)
}

/// Whether any check measures from the buffer's start.
pub(crate) fn is_tied_to_start(checks: &[Check]) -> bool {
    tied_to_start(checks).next().is_some()
}

fn tied_to_start(checks: &[Check]) -> impl Iterator<Item = &Check> {
    let first_move = checks.iter().position(Check::moves_cursor).unwrap_or(checks.len());
    let is_tied = move |&(at, check): &(usize, &Check)| {
        let counts_from_start = !check.is_relative() || at <= first_move;
        match check {
            Check::Content(content) => {
                counts_from_start && (content.length.is_some() || content.start.constant() != Some(0))
            }
            Check::Regex { source, .. } => counts_from_start && is_anchored(source),
            Check::ByteJump { from: nidsd_rules::JumpFrom::Start, .. } => true,
            Check::Count(_) => false,
            Check::Length { lengths, .. } if lengths.is_all() => false,
            _ => counts_from_start,
        }
    };
    checks.iter().enumerate().filter(is_tied).map(|(_, check)| check)
}

/// Whether the check can work out its place from how far into the value its view starts.
pub(crate) fn needs_only_offset(check: &Check) -> bool {
    matches!(
        check,
        Check::Content(Content { negated: false, relative: false, .. })
            | Check::Length { relative: false, .. }
    )
}

fn needs(checks: &[Check], transforms: &[Transform]) -> u8 {
    let of_tie =
        |check| if needs_only_offset(check) && transforms.is_empty() { known::OFFSET } else { known::START };
    let ties = tied_to_start(checks).fold(0, |needs, check| needs | of_tie(check));
    let negation = if checks.iter().any(negates_from_start) { known::BEFORE } else { 0 };
    let whole = if transforms.iter().any(needs_whole_value) { known::START | known::END } else { 0 };
    let needs_start =
        transforms.iter().any(|it| matches!(it, Transform::Inflate { .. } | Transform::Slice { .. }));
    ties | negation | whole | if needs_start { known::START } else { 0 }
}

/// Whether a check that passes could be undone by bytes anywhere before the buffer.
fn negates_from_start(check: &Check) -> bool {
    matches!(check, Check::Content(Content { negated: true, .. }) | Check::Regex { negated: true, .. })
        && !check.is_relative()
}

/// Whether what it makes of a value's first bytes is no start of what it makes of the whole.
fn needs_whole_value(transform: &Transform) -> bool {
    matches!(
        transform,
        Transform::Md5
            | Transform::Sha1
            | Transform::Sha256
            | Transform::Domain
            | Transform::Tld
            | Transform::TrueClient
    )
}
