//! Runs a section's checks over a buffer.
//!
//! Bytes that a value lacks are unknown: a check passes only if it would pass whatever they are.

mod ber;
mod bounds;
mod find;
mod http;
mod number;
mod program;
mod retries;
mod step;
mod transform;

use std::ops::Range;
use std::sync::Arc;

use nidsd_rules::{Check, DatasetTest, RegexSource, Transform, Value};
use nidsd_types::{Address, Timestamp};

use crate::regex::{LimitReached, Regexes};
pub(crate) use bounds::{Bounds, Unfinished};
pub(crate) use find::{Needle, find, find_last};
use program::{Code, Manner, Op};
pub(crate) use program::{Program, Routine, SecondPattern, is_tied_to_start, needs_only_offset};
use retries::Retries;

/// On more bytes than this, it pays to ask at once whether a regex need be tried again.
const LONG_SUBJECT: usize = 1024;

/// Why checks failed, as far as it matters to the match before them.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Failure {
    /// They might pass from a later cursor.
    Here,
    /// No later cursor can help.
    Anywhere,
}

/// On success, the furthest byte that a match reached.
type Outcome = Result<usize, Failure>;

/// The check that a failing section got furthest with, for `nidsd explain`.
#[derive(Clone, Copy, Default)]
pub(crate) struct Furthest {
    pub checks_left: usize,
    pub cursor: usize,
}

/// A content, with the present values of its variables.
struct Sought<'a> {
    bytes: &'a [u8],
    manner: Manner,
    start: i64,
    length: Option<i64>,
    is_variable: bool,
}

/// Bounds on the work that one rule can cause on one buffer, and on what checks keep.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub regex_match_limit: u32,
    pub retry_limit: u32,
    /// Bytes of compiled regexes and their caches.
    pub regex_memory: usize,
}

impl Limits {
    /// What all rules may do on a flow or a message of this size, beyond the work that is linear in its buffers.
    #[inline]
    pub(crate) fn spare_work(&self, bytes: usize) -> usize {
        const SEARCHES: usize = 10;
        const WORK_OF_A_RETRY: usize = 300;
        const WORK_A_BYTE: usize = 64;
        SEARCHES * self.regex_match_limit as usize
            + WORK_OF_A_RETRY * self.retry_limit as usize
            + WORK_A_BYTE * bytes
    }
}

/// A value whose test depends on other flows.
pub struct DatasetValue {
    pub test: DatasetTest,
    pub value: Box<[u8]>,
}

pub(crate) struct Checker {
    regexes: Regexes,
    variables: [u64; Value::MOST_VARIABLES],
    retries: Retries,
    /// Of the buffer being checked.
    bounds: Bounds,
    /// Why the last section failed, as far as more bytes could change it.
    pub unfinished: Unfinished,
    /// The address of a negated content's bytes, and where in the buffer they were last found.
    last_negated: (usize, usize),
    /// For `ftpbounce`, `iprep` and `geoip`.
    pub sender: Address,
    pub receiver: Address,
    /// The packet's time.
    pub now: Timestamp,
    /// How far past the match before it a content with no `within` is tried again, if only negations follow it.
    pub reach_past_negations: i64,
    pub furthest: Furthest,
    pub regex_limits_reached: u64,
    /// The tests of changing datasets that were passed over, for the ordered stage to make.
    pub dataset_values: Vec<DatasetValue>,
    /// By `context_key`, what JSON datasets say of the values that matched.
    pub dataset_contexts: Vec<(Arc<str>, Arc<str>)>,
    spare_buffers: Vec<Vec<u8>>,
    /// While [`Self::locate`] runs, what has matched.
    spans: Option<Vec<Range<usize>>>,
}

impl Checker {
    pub fn new(Limits { regex_match_limit, retry_limit, regex_memory }: Limits) -> Self {
        Self {
            regexes: Regexes::new(regex_match_limit).with_memory_limit(regex_memory),
            dataset_values: Vec::new(),
            dataset_contexts: Vec::new(),
            variables: [0; Value::MOST_VARIABLES],
            retries: Retries::new(retry_limit),
            bounds: Bounds::default(),
            unfinished: Unfinished::default(),
            last_negated: (0, 0),
            sender: Address::default(),
            receiver: Address::default(),
            now: Timestamp::default(),
            reach_past_negations: i64::MAX,
            furthest: Furthest::default(),
            regex_limits_reached: 0,
            spare_buffers: Vec::new(),
            spans: None,
        }
    }

    pub fn retry_limits_reached(&self) -> u64 {
        self.retries.limits_reached
    }

    /// What the flow may still spend on work that isn't linear in a buffer, in the units of [`Self::work`].
    #[inline]
    pub fn spare_work(&mut self) -> &mut usize {
        self.regexes.spare_work()
    }

    /// The work of the last section, in the units of the limit on retries.
    pub fn work(&self) -> usize {
        self.retries.total_work()
    }

    /// How many bytes of its value came before those that the last section saw.
    pub fn skipped(&self) -> u64 {
        self.bounds.skipped as u64
    }

    pub fn clear_counts(&mut self) {
        (self.regex_limits_reached, self.retries.limits_reached) = (0, 0);
    }

    /// If `bytes` pass the section, how far into them its matches reach.
    #[inline]
    pub fn section(&mut self, section: Routine<'_>, bytes: &[u8], bounds: Bounds) -> Option<usize> {
        self.retries.start(bytes.len());
        self.regexes.begin_section();
        (self.bounds, self.last_negated.0, self.unfinished) = (bounds, 0, Unfinished::default());
        if section.head.needs & bounds.unknown != 0 {
            self.unfinished = if section.head.needs & bounds.unknown == bounds::known::END {
                Unfinished::END
            } else {
                Unfinished::default()
            };
            self.furthest = Furthest { checks_left: section.code().ops.len(), cursor: 0 };
            return None;
        }
        self.furthest = Furthest { checks_left: usize::MAX, cursor: 0 };
        if section.head.transforms.is_empty() {
            return self.run(section.code(), bytes, 0).ok();
        }
        self.transformed_section(section, bytes)
    }

    #[inline(never)]
    fn transformed_section(&mut self, section: Routine<'_>, bytes: &[u8]) -> Option<usize> {
        let reach = match &*section.head.transforms {
            // These values may be long, and most lack the prefix, so they are not copied.
            [Transform::After { prefix, nocase }] => transform::after(bytes, prefix, *nocase)
                .and_then(|rest| self.run(section.code(), rest, 0).ok()),
            _ => {
                let mut buffer = self.spare_buffers.pop().unwrap_or_default();
                let reach = self
                    .transform(section, bytes, &mut buffer)
                    .and_then(|()| self.run(section.code(), &buffer, 0).ok());
                self.spare_buffers.push(buffer);
                reach
            }
        };
        self.unfinished.add(Unfinished::BYTES);
        reach.map(|_| bytes.len())
    }

    /// Whether a stretch from the midst of a value holds something that the section negates to the value's end.
    pub fn finds_negated_to_end(&mut self, section: Routine<'_>, bytes: &[u8], is_end: bool) -> bool {
        let (code, bytes) = (section.code(), self.transformed(section, bytes));
        // Regexes start at the second byte, which is not the value's start to them.
        let from = bytes.len().min(1);
        let is_there = code.ops.iter().filter(|op| op.negates_to_end()).any(|op| match op {
            Op::Literal(literal) => find(literal.needle(code.text), &bytes, 0).is_some(),
            Op::Regex { source, .. } => {
                let found = match is_end {
                    true => self.regexes.find(source, &bytes, from),
                    false => self.regexes.find_in_prefix(source, &bytes, from),
                };
                self.unless_stopped(found).is_none_or(|found| found.is_some())
            }
            _ => false,
        });
        self.spare_buffers.push(bytes);
        is_there
    }

    /// For bytes that have just passed the section, what they are after its transforms, and the parts that matched.
    pub fn locate(&mut self, section: Routine<'_>, bytes: &[u8]) -> (Vec<u8>, Vec<Range<usize>>) {
        let transformed = self.transformed(section, bytes);
        self.retries.start(bytes.len());
        self.spans = Some(Vec::new());
        let _ = self.run(section.code(), &transformed, 0);
        let mut spans = self.spans.take().unwrap_or_default();
        spans.reverse();
        (transformed, spans)
    }

    /// The bytes of a group in the regex's first match.
    pub fn group<'b>(
        &mut self,
        source: &Arc<RegexSource>,
        subject: &'b [u8],
        group: usize,
    ) -> Option<&'b [u8]> {
        Some(&subject[self.regexes.group(source, subject, group).ok()??])
    }

    /// Notes a match that all later checks have passed after, and returns how far they all reach.
    #[inline]
    fn accept(&mut self, span: Range<usize>, reach: usize) -> Outcome {
        self.spans.iter_mut().for_each(|spans| spans.push(span.clone()));
        Ok(reach.max(span.end))
    }

    /// Empty if the value lacks the part that the section picks.
    pub fn transformed(&mut self, section: Routine<'_>, bytes: &[u8]) -> Vec<u8> {
        let mut buffer = self.spare_buffers.pop().unwrap_or_default();
        if self.transform(section, bytes, &mut buffer).is_none() {
            buffer.clear();
        }
        buffer
    }

    fn transform(&mut self, section: Routine<'_>, bytes: &[u8], buffer: &mut Vec<u8>) -> Option<()> {
        bytes.clone_into(buffer);
        for step in &section.head.transforms {
            self.regex_limits_reached +=
                u64::from(transform::apply(step, buffer, &mut self.regexes)?.is_err());
        }
        Some(())
    }

    fn value(&self, value: Value) -> i64 {
        match value {
            Value::Constant(constant) => constant,
            Value::Variable(variable) => self.variables[usize::from(variable)].min(i64::MAX as u64) as i64,
        }
    }

    fn bits(&self, value: Value) -> u64 {
        match value {
            Value::Constant(constant) => constant.cast_unsigned(),
            Value::Variable(variable) => self.variables[usize::from(variable)],
        }
    }

    /// Most sections end after a check or two, so the end costs no call.
    #[inline(always)]
    fn run(&mut self, code: Code<'_>, bytes: &[u8], cursor: usize) -> Outcome {
        if code.ops.is_empty() { Ok(cursor) } else { self.run_first(code, bytes, cursor) }
    }

    fn run_first(&mut self, code: Code<'_>, bytes: &[u8], cursor: usize) -> Outcome {
        let (op, rest) = (&code.ops[0], Code { ops: &code.ops[1..], ..code });
        if code.ops.len() < self.furthest.checks_left {
            self.furthest = Furthest { checks_left: code.ops.len(), cursor };
        }
        let sought = match op {
            Op::Literal(literal) => Sought {
                bytes: &code.text[literal.text.start as usize..literal.text.end as usize],
                manner: literal.manner,
                start: literal.start.into(),
                length: literal.length.map(i64::from),
                is_variable: false,
            },
            Op::Other(check) if let Check::Content(content) = &**check => Sought {
                bytes: &content.bytes,
                manner: Manner::of(content),
                start: self.value(content.start),
                length: content.length.map(|length| self.value(length)),
                is_variable: check.reads_variables(),
            },
            &Op::Regex { ref source, relative, negated: false, survives_more_bytes } => {
                return self.regex(source, relative, survives_more_bytes, rest, bytes, cursor);
            }
            _ => {
                return match self.step(op, code.text, bytes, cursor) {
                    // A later cursor may give other variables or an earlier jump, so nothing is ruled out.
                    Some(next) if op.moves_cursor() => self.run(rest, bytes, next).map_err(|_| Failure::Here),
                    Some(next) => self.run(rest, bytes, next),
                    None if op.is_relative() || op.reads_variables() => Err(Failure::Here),
                    None => Err(Failure::Anywhere),
                };
            }
        };
        self.content(sought, rest, bytes, cursor)
    }

    #[inline(always)]
    fn content(&mut self, sought: Sought<'_>, rest: Code<'_>, bytes: &[u8], cursor: usize) -> Outcome {
        let Sought { manner: Manner { nocase, negated, relative, at_end }, length, is_variable, .. } = sought;
        let needle = Needle { bytes: sought.bytes, nocase };
        let start = sought.start.saturating_add(if relative { cursor as i64 } else { -self.bounds.skipped });
        let mut end = length.map_or(i64::MAX, |length| start.saturating_add(length));
        let clamp = |offset: i64| offset.clamp(0, bytes.len() as i64) as usize;
        let (mut from, mut window) = (clamp(start), &bytes[..clamp(end)]);
        if at_end {
            self.unfinished.add(Unfinished::END);
            if self.bounds.lacks_end() {
                return Err(Failure::Anywhere);
            }
            from = from.max(bytes.len().saturating_sub(needle.bytes.len()));
        }

        // An open-ended search from a later cursor only sees less.
        let window_moves = relative && (length.is_some() || negated);
        let mut failure = if window_moves || is_variable { Failure::Here } else { Failure::Anywhere };
        if negated {
            if self.finds_negated(needle, window, from) {
                return Err(failure);
            }
            if self.bounds.awaits_bytes() && end > bytes.len() as i64 {
                self.unfinished.add(Unfinished::END);
                return Err(failure);
            }
            return self.run(rest, bytes, cursor);
        }
        while let Some(at) = self.find(needle, window, from) {
            let found = at..at + needle.bytes.len();
            match self.run(rest, bytes, found.end) {
                Ok(reach) => return self.accept(found, reach),
                Err(Failure::Here) if self.retries.may_retry(self.regexes.spare_work()) => from = at + 1,
                Err(_) => return Err(if is_variable { Failure::Here } else { Failure::Anywhere }),
            }
            if failure == Failure::Anywhere && rest.reads_variables() {
                failure = Failure::Here;
            }
            if self.reach_past_negations < i64::MAX && relative && length.is_none() && rest.only_negates() {
                end = start.saturating_add(self.reach_past_negations);
                // A later cursor sees further.
                (window, failure) = (&bytes[..clamp(end)], Failure::Here);
            }
        }
        if end > bytes.len() as i64 {
            self.unfinished.add(Unfinished::content(rest.ops.len()));
        }
        Err(failure)
    }

    #[inline(always)]
    fn find(&mut self, needle: Needle<'_>, window: &[u8], from: usize) -> Option<usize> {
        let found = find(needle, window, from);
        self.retries.add_search(found.unwrap_or(window.len()).saturating_sub(from));
        found
    }

    /// Each retry would find the same occurrence again, so the last is remembered.
    #[inline]
    fn finds_negated(&mut self, needle: Needle<'_>, window: &[u8], from: usize) -> bool {
        let (address, (known, at)) = (needle.bytes.as_ptr().addr(), self.last_negated);
        if known == address && from <= at && at + needle.bytes.len() <= window.len() {
            return true;
        }
        self.find(needle, window, from).inspect(|&at| self.last_negated = (address, at)).is_some()
    }

    #[inline(never)]
    fn regex(
        &mut self,
        source: &Arc<RegexSource>,
        relative: bool,
        survives_more_bytes: bool,
        rest: Code<'_>,
        bytes: &[u8],
        cursor: usize,
    ) -> Outcome {
        // A relative regex sees the cursor as its subject's start.
        let base = if relative { cursor } else { 0 };
        let failure = if relative || rest.reads_variables() { Failure::Here } else { Failure::Anywhere };
        let subject = &bytes[base..];
        let next_user = rest.ops.iter().find(|op| op.is_relative() || op.moves_cursor());
        let is_retried = relative && (subject.len() > LONG_SUBJECT || self.retries.are_many());
        let no_match = match is_retried && self.regexes.ignores_start(source) && !rest.reads_variables() {
            true => Failure::Anywhere,
            false => failure,
        };
        let may_depend_on_end = self.bounds.lacks_end() && !survives_more_bytes;
        if self.spans.is_none() && !may_depend_on_end && !next_user.is_some_and(Op::is_relative) {
            let found = self.regexes.any_end(source, subject);
            if matches!(found, Ok(None)) && self.regexes.has_reached_end {
                self.unfinished.add(Unfinished::BYTES);
            }
            let end = base + self.unless_stopped(found).flatten().ok_or(no_match)?;
            return self.run(rest, bytes, end).map(|reach| reach.max(end)).map_err(|_| failure);
        }
        self.unfinished.add(if may_depend_on_end { Unfinished::END } else { Unfinished::BYTES });
        let mut from = 0;
        loop {
            let found = match may_depend_on_end {
                true => self.regexes.find_in_prefix(source, subject, from),
                false => self.regexes.find(source, subject, from),
            };
            let found =
                self.unless_stopped(found).flatten().ok_or(if from == 0 { no_match } else { failure })?;
            match self.run(rest, bytes, base + found.end) {
                Ok(reach) => return self.accept(base + found.start..base + found.end, reach),
                Err(Failure::Here)
                    if found.start < subject.len() && self.retries.may_retry(self.regexes.spare_work()) =>
                {
                    from = found.start + 1
                }
                Err(_) => return Err(failure),
            }
        }
    }

    fn unless_stopped<T>(&mut self, result: Result<T, LimitReached>) -> Option<T> {
        self.retries.add_regex(std::mem::take(&mut self.regexes.searched_bytes));
        self.regex_limits_reached += u64::from(result.is_err());
        result.ok()
    }
}

#[cfg(test)]
mod tests;
