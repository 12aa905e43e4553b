//! The resumable matcher, for raw streams and for bodies alike.
//!
//! A candidate keeps the places where its [anchor](crate::compile::Reach) ended. Those that lie within one default
//! reach of the first are checked together, on the bytes that the rule can reach from them, so the work is linear.
//! That view follows from the places alone, never from how the bytes were cut.
//!
//! A candidate is tried as soon as it appears, with the bytes to come taken as unknown, so it matches only if they
//! can't undo that. If it fails, it notes which checks ran out of bytes. It is tried again when new bytes give those
//! a chance, and one last time, if need be, when its reach has arrived or the stream has ended.

use std::ops::Range;

use crate::RuleId;
use crate::check::{Needle, Program, Unfinished, find, find_last};
use crate::compile::{LONGEST_COUNTED_CONTENT, Reach, RuleIdMap};

/// The work that a candidate's early tries may always take, in the checker's units. Beyond it they may take about
/// as much as one regex does on half of the view. A try that has to wait is made up for at the end.
const FREE_WORK: u32 = 1024;
const VIEW_BYTES_A_UNIT: u64 = 16;

/// The bytes of a stream that are at hand. All places are offsets in the stream.
#[derive(Clone, Copy)]
pub(super) struct Text<'a> {
    pub bytes: &'a [u8],
    pub base: u64,
    /// The default reach.
    pub reach: usize,
}

impl<'a> Text<'a> {
    #[inline]
    pub fn end(&self) -> u64 {
        self.base + self.bytes.len() as u64
    }

    #[inline]
    pub fn get(&self, range: Range<u64>) -> &'a [u8] {
        &self.bytes[(range.start - self.base) as usize..(range.end - self.base) as usize]
    }

    /// How far from its first anchor a candidate takes in later ones.
    #[inline]
    fn span(&self) -> u64 {
        (self.reach - LONGEST_COUNTED_CONTENT) as u64
    }

    /// The bytes in which the needle ends after `after` and by `until`, with their start.
    fn around(&self, needle: Needle<'_>, after: u64, until: u64) -> (u64, &'a [u8]) {
        let start = (after + 1).saturating_sub(needle.bytes.len() as u64).max(self.base).min(until);
        (start, self.get(start..until))
    }

    /// The first end of the needle after `after` and by `until`. With no needle, every place is one.
    fn first_end(&self, needle: Option<Needle<'_>>, after: u64, until: u64) -> Option<u64> {
        let Some(needle) = needle else { return (after < until).then_some(after + 1) };
        let (start, bytes) = self.around(needle, after, until);
        find(needle, bytes, 0).map(|at| start + (at + needle.bytes.len()) as u64)
    }

    /// The last end by `until`, given that there is one at `known`.
    fn last_end(&self, needle: Option<Needle<'_>>, known: u64, until: u64) -> u64 {
        let Some(needle) = needle else { return until };
        let Some(next) = self.first_end(Some(needle), known, until) else { return known };
        let (start, bytes) = self.around(needle, next, until);
        find_last(needle, bytes).map_or(next, |at| start + (at + needle.bytes.len()) as u64)
    }
}

/// A rule as the matcher sees it.
#[derive(Clone, Copy)]
pub(super) struct Pattern<'a> {
    pub id: RuleId,
    pub reach: &'a Reach,
    pub program: &'a Program,
}

impl<'a> Pattern<'a> {
    #[inline]
    fn anchor(&self) -> Option<Needle<'a>> {
        self.reach.anchor(self.program)
    }
}

/// How far the stream has got.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    Open,
    /// It may go on, but its candidates must be decided on the bytes so far.
    Paused,
    /// The same, for only the rules that a verdict may depend on.
    Urgent,
    /// Candidates whose anchors are after this place stay, for a stream that resumes.
    Ended {
        keep_after: u64,
    },
}

/// What follows the bytes that a rule is shown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Beyond {
    /// Bytes that have yet to come.
    Unknown,
    /// Bytes that are out of its reach.
    OutOfReach,
    /// Whatever follows the stream's last bytes.
    End,
}

pub(super) enum Attempt {
    /// The rule needs no anchor up to this place any more.
    Matched {
        quiet_until: u64,
    },
    Failed {
        section: usize,
        unfinished: Unfinished,
        work: usize,
    },
    /// Something other than these bytes stands in its way, such as a flow bit.
    Blocked,
}

/// The side of the matcher that knows what the stream belongs to.
pub(super) trait Host<'a> {
    /// `None` leaves the candidate as it is.
    fn pattern(&self, rule: RuleId) -> Option<Pattern<'a>>;
    /// Changes whenever a rule that was blocked may no longer be.
    fn version(&self) -> u16;
    /// Checks the rule on these bytes, and acts on a match.
    fn attempt(&mut self, rule: RuleId, view: Range<u64>, beyond: Beyond) -> Attempt;
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Wait {
    /// It is due for a try.
    Nothing,
    /// For the host's version to change.
    Host(u16),
    /// For any bytes.
    Bytes,
    /// For any bytes, or for the end.
    End,
    /// For an anchor.
    Anchor,
    /// For the content at this place of the program, and with `after_anchor` for an anchor first.
    Content { section: u8, checks_after: u8, after_anchor: bool },
    /// Nothing that is to come can change its result.
    Never,
}

#[derive(Clone, Copy)]
struct Pending {
    rule: RuleId,
    /// The work of its early tries.
    work: u32,
    /// Its first and last anchors, and the first that may still match.
    first: u64,
    last: u64,
    open: u64,
    /// The end of the bytes that its last try, or its last search for what it waits on, saw.
    seen_to: u64,
    wait: Wait,
    /// The least `checks_after` that it has waited on. A try that gets further than that is free.
    stage: u8,
    /// Its last try was a last one, which only new bytes can outdate.
    was_decided: bool,
}

impl Pending {
    fn new(rule: RuleId, first: u64) -> Self {
        Self {
            rule,
            work: 0,
            first,
            last: first,
            open: first,
            seen_to: 0,
            wait: Wait::Nothing,
            stage: u8::MAX,
            was_decided: false,
        }
    }

    /// Whether a try could come out otherwise than the last.
    #[inline]
    fn is_due<'a>(
        &mut self,
        pattern: Pattern<'_>,
        text: &Text<'_>,
        view_end: u64,
        is_last_try: bool,
        host: &impl Host<'a>,
    ) -> bool {
        let has_new_bytes = view_end > self.seen_to;
        let is_due = match self.wait {
            Wait::Nothing => true,
            Wait::Host(version) => {
                version != host.version() || (is_last_try && (has_new_bytes || !self.was_decided))
            }
            Wait::Bytes => has_new_bytes,
            Wait::End => has_new_bytes || (is_last_try && !self.was_decided),
            Wait::Anchor => self.last > self.seen_to,
            Wait::Content { after_anchor, .. }
                if !has_new_bytes || (after_anchor && self.last <= self.seen_to) =>
            {
                false
            }
            Wait::Content { section, checks_after, .. } => {
                let content = pattern.program.content(section.into(), checks_after.into());
                let is_there = text.first_end(content, self.seen_to, view_end).is_some();
                self.seen_to = view_end;
                if is_there && checks_after < self.stage {
                    (self.stage, self.work) = (checks_after, 0);
                }
                is_there
            }
            Wait::Never => false,
        };
        if is_due {
            self.wait = Wait::Nothing;
        }
        is_due
    }

    fn wait_for(&mut self, pattern: Pattern<'_>, section: usize, unfinished: Unfinished) {
        let Pattern { reach, program, .. } = pattern;
        let after_anchor = reach.needs_new_anchor(program, section, unfinished, self.seen_to - self.last);
        let content = unfinished
            .only_content()
            .filter(|&after| !(after_anchor && reach.is_anchors_content(section, after)));
        self.wait = match (content, u8::try_from(section)) {
            _ if unfinished.has(Unfinished::END) => Wait::End,
            _ if unfinished == Unfinished::default() && !after_anchor => Wait::Never,
            (Some(after), Ok(section)) => Wait::Content { section, checks_after: after as u8, after_anchor },
            _ if after_anchor => Wait::Anchor,
            _ => Wait::Bytes,
        };
    }
}

/// The candidates of one stream.
#[derive(Default)]
pub(super) struct StreamMatcher {
    /// Sorted by rule, and then by place.
    pending: Vec<Pending>,
}

impl StreamMatcher {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.pending.is_empty()
    }

    /// Takes the rule's anchors in the latest bytes, which start at `from`. `places` are a candidate's, and without
    /// them it searches those bytes itself. Anchors up to `quiet_until` don't count.
    #[inline]
    pub fn add(
        &mut self,
        pattern: Pattern<'_>,
        text: &Text<'_>,
        from: u64,
        places: Option<[u32; 2]>,
        quiet_until: u64,
    ) {
        let (anchor, end) = (|| pattern.anchor(), text.end());
        let (mut first, last) = match places.map(|places| places.map(|after| end - u64::from(after))) {
            Some([_, last]) if last <= quiet_until => return,
            Some([first, last]) if first > quiet_until => (first, last),
            _ => match text.first_end(anchor(), from.max(quiet_until).min(end), end) {
                Some(first) => (first, text.last_end(anchor(), first, end)),
                None => return,
            },
        };
        let mut at = self.pending.partition_point(|pending| pending.rule <= pattern.id);
        loop {
            let latest = self.pending[..at]
                .last()
                .filter(|it| it.rule == pattern.id && first <= it.first + text.span());
            if latest.is_none() {
                self.pending.insert(at, Pending::new(pattern.id, first));
                at += 1;
            }
            let pending = &mut self.pending[at - 1];
            if pending.wait == Wait::Anchor
                && pending.last <= pending.seen_to
                && pattern.reach.is_bounded_behind
            {
                pending.open = first;
            }
            let span_end = pending.first + text.span();
            let own_last = if last <= span_end { last } else { text.last_end(anchor(), first, span_end) };
            pending.last = pending.last.max(own_last);
            match (last > span_end).then(|| text.first_end(anchor(), span_end, last)).flatten() {
                Some(next) => first = next,
                None => return,
            }
        }
    }

    /// Tries the candidates that are due, in the order in which rules are checked, and drops those that are over.
    #[inline]
    pub fn run<'a>(&mut self, text: &Text<'_>, phase: Phase, host: &mut impl Host<'a>) {
        self.pending.retain_mut(|pending| match host.pattern(pending.rule) {
            Some(pattern) => advance(pending, pattern, text, phase, host),
            None => true,
        });
    }

    /// The first place that a candidate may still look at.
    pub fn oldest_needed<'a>(&self, reach_of: impl Fn(RuleId) -> &'a Reach) -> u64 {
        let starts = self.pending.iter().map(|it| it.open.saturating_sub(reach_of(it.rule).behind.into()));
        starts.min().unwrap_or(u64::MAX)
    }

    pub fn renumber(&mut self, id_map: &RuleIdMap) {
        // A changed set may order a rule's sections otherwise, so each is simply due again.
        self.pending.retain_mut(|pending| id_map.renumber(&mut pending.rule));
        self.pending.iter_mut().for_each(|pending| pending.wait = Wait::Nothing);
        self.pending.sort_by_key(|pending| pending.rule);
    }

    #[inline]
    pub fn prefetch(&self) {
        nidsd_types::prefetch(self.pending.as_ptr(), self.pending.len().min(1));
    }

    #[inline]
    pub fn memory(&self) -> usize {
        self.pending.capacity() * size_of::<Pending>()
    }
}

/// Returns whether the candidate stays.
#[inline]
fn advance<'a>(
    pending: &mut Pending,
    pattern: Pattern<'_>,
    text: &Text<'_>,
    phase: Phase,
    host: &mut impl Host<'a>,
) -> bool {
    let end = text.end();
    loop {
        let reach_end = pending.last + u64::from(pattern.reach.ahead);
        let is_over = end > reach_end.max(pending.first + text.span());
        let is_last_try = is_over || phase != Phase::Open;
        let view =
            pending.open.saturating_sub(pattern.reach.behind.into()).max(text.base)..end.min(reach_end);
        let may_try = |pending: &Pending| {
            u64::from(pending.work.saturating_sub(FREE_WORK)) <= (view.end - view.start) / VIEW_BYTES_A_UNIT
        };
        if (is_last_try || pattern.reach.settles_early)
            && pending.is_due(pattern, text, view.end, is_last_try, host)
            && (is_last_try || may_try(pending))
        {
            let beyond = match phase {
                _ if end > reach_end => Beyond::OutOfReach,
                Phase::Open => Beyond::Unknown,
                _ => Beyond::End,
            };
            (pending.seen_to, pending.was_decided) = (view.end, is_last_try);
            match host.attempt(pending.rule, view, beyond) {
                Attempt::Matched { quiet_until } if pending.last <= quiet_until => return false,
                Attempt::Matched { quiet_until } => {
                    let Some(first) =
                        text.first_end(pattern.anchor(), quiet_until.max(pending.first), pending.last)
                    else {
                        return false;
                    };
                    *pending = Pending { last: pending.last, ..Pending::new(pending.rule, first) };
                    continue;
                }
                Attempt::Failed { section, unfinished, work } => {
                    pending.work = pending.work.saturating_add(work.try_into().unwrap_or(u32::MAX));
                    pending.wait_for(pattern, section, unfinished);
                }
                Attempt::Blocked => pending.wait = Wait::Host(host.version()),
            }
        }
        return match phase {
            Phase::Ended { keep_after } => pending.last > keep_after && reach_end > end,
            _ => !is_over,
        };
    }
}

#[cfg(test)]
mod tests {
    use nidsd_protocols::ValueInfo;

    use super::*;
    use crate::Ruleset;
    use crate::check::{Bounds, Checker};
    use crate::compile::STREAM_REACH;
    use crate::test_rules::compiled;

    /// Notes each try: the end of its view, and whether it matched.
    struct Recorder<'a> {
        rules: &'a Ruleset,
        stream: &'a [u8],
        tries: Vec<(u64, bool)>,
    }

    impl<'a> Host<'a> for Recorder<'a> {
        fn pattern(&self, id: RuleId) -> Option<Pattern<'a>> {
            let rule = &self.rules.rules[id as usize];
            Some(Pattern { id, reach: rule.reach_in_stream(), program: &rule.program })
        }

        fn version(&self) -> u16 {
            0
        }

        fn attempt(&mut self, _: RuleId, view: Range<u64>, beyond: Beyond) -> Attempt {
            let bounds = Bounds::from(ValueInfo::cut_if(beyond == Beyond::Unknown)).skipping(view.start);
            let bounds = if beyond == Beyond::OutOfReach { bounds.to_reach() } else { bounds };
            let (mut checker, section) =
                (Checker::new(crate::test_rules::LIMITS), self.rules.rules[0].program.routines().next());
            let reach = checker.section(
                section.unwrap(),
                &self.stream[view.start as usize..view.end as usize],
                bounds,
            );
            self.tries.push((view.end, reach.is_some()));
            let failure =
                Attempt::Failed { section: 0, unfinished: checker.unfinished, work: checker.work() };
            reach.map_or(failure, |reach| Attempt::Matched { quiet_until: view.start + reach as u64 })
        }
    }

    /// The tries when the stream comes a byte at a time.
    fn tries(options: &str, stream: &str) -> Vec<(u64, bool)> {
        let (rules, stream, mut matcher) = (compiled(options), stream.as_bytes(), StreamMatcher::default());
        let mut host = Recorder { rules: &rules, stream, tries: Vec::new() };
        for end in 1..=stream.len() {
            let text = Text { bytes: &stream[..end], base: 0, reach: STREAM_REACH };
            matcher.add(host.pattern(0).unwrap(), &text, end as u64 - 1, None, 0);
            let phase = if end < stream.len() { Phase::Open } else { Phase::Ended { keep_after: u64::MAX } };
            matcher.run(&text, phase, &mut host);
        }
        assert!(matcher.is_empty());
        host.tries
    }

    #[test]
    fn a_candidate_is_tried_again_only_when_what_it_waits_for_arrives() {
        let (rule, filler) = (r#"content:"qzjxkv"; content:"e"; distance:0;"#, "-".repeat(1000));
        assert_eq!(tries(rule, &format!("qzjxkv{filler}e{filler}")), [(6, false), (1007, true)]);
        assert_eq!(tries(rule, &format!("qzjxkv{}e", filler.repeat(9))), [(6, false)]);
    }

    #[test]
    fn a_negation_waits_for_its_window_its_reach_or_the_end() {
        let stream = format!("qzjxkv{}", "-".repeat(9000));
        assert_eq!(tries(r#"content:"qzjxkv"; content:!"e"; within:2;"#, &stream).last(), Some(&(8, true)));
        let open = r#"content:"qzjxkv"; content:!"e"; distance:0;"#;
        assert_eq!(tries(open, &stream), [(STREAM_REACH as u64, true)]);
        assert_eq!(tries(open, &stream[..50]), [(50, true)]);
    }
}
