//! How a rule is checked on bytes that keep coming: a TCP stream, a body or a file.
//!
//! Its *anchor* is a stretch of one of its contents, as a rule the fast pattern. Its *reach* is how far behind and
//! ahead of an anchor's end its other parts can lie: what its own options say, or else a default.

use nidsd_protocols::{BODY_REACH, OVERLAP};
use nidsd_rules::{ByteRead, Check, Content, Encoding, Input, Section, Transform, Value};

use crate::check::{Needle, Program, Unfinished, needs_only_offset};

/// The default reach in a raw stream. A flow keeps this many bytes of its turn, so none reaches further behind.
pub(crate) const STREAM_REACH: usize = 8 << 10;
/// The furthest ahead that a raw rule's own options can take it.
const LONGEST_STATED_REACH: usize = 64 << 10;
/// Of a longer content, only this much counts toward the default reach.
pub(crate) const LONGEST_COUNTED_CONTENT: usize = 512;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Reach {
    pub behind: u32,
    pub ahead: u32,
    anchor: Option<Anchor>,
    /// All that lies before the anchor is in windows of stated sizes.
    pub is_bounded_behind: bool,
    /// It can match before its reach has arrived.
    pub settles_early: bool,
}

/// A place in a [`Program`].
#[derive(Clone, Copy, Debug)]
struct Anchor {
    section: u8,
    checks_after: u8,
    /// How many checks before its own lead up to it, so that a new match of any needs a new anchor too.
    leading: u8,
    length: std::num::NonZeroU8,
    /// Its start in its content.
    start: u16,
}

/// A distance that is at least `stated`, or with `is_open` any.
#[derive(Clone, Copy, Default)]
struct Distance {
    stated: i64,
    is_open: bool,
}

impl Distance {
    const OPEN: Self = Self { stated: 0, is_open: true };

    fn of(bytes: i64) -> Self {
        Self { stated: bytes.clamp(0, u32::MAX.into()), is_open: false }
    }

    fn add(&mut self, other: Self) {
        *self = Self { stated: self.stated + other.stated, is_open: self.is_open | other.is_open };
    }
}

/// How far behind and ahead of the cursor a check reads.
fn extent(check: &Check) -> [Distance; 2] {
    let window = |start: Option<i64>, length: Option<i64>| match start.zip(length) {
        Some((start, length)) => {
            [Distance::of(start.saturating_neg()), Distance::of(start.saturating_add(length))]
        }
        None => [Distance::OPEN; 2],
    };
    let number = |read: &ByteRead| {
        let length =
            read.length.constant().filter(|&it| it > 0 || !matches!(read.encoding, Encoding::Text(_)));
        window(read.offset.constant(), length)
    };
    match check {
        Check::Content(Content { start, length: Some(length), at_end: false, .. }) => {
            window(start.constant(), length.constant())
        }
        Check::Content(Content { start, bytes, length: None | Some(Value::Constant(_)), .. }) => {
            let [behind, ahead] = window(start.constant(), Some(bytes.len() as i64));
            [behind, Distance { is_open: true, ..ahead }]
        }
        Check::Regex { .. } => [Distance::default(), Distance::OPEN],
        Check::ByteTest { read, .. } | Check::ByteExtract { read, .. } | Check::ByteMath { read, .. } => {
            number(read)
        }
        Check::Digest(test) => window(test.offset.constant(), Some(test.length.into())),
        Check::BytesLeft { count, extra, .. } => {
            window(Some(0), count.constant().map(|it| it.saturating_add(i64::from(*extra) + 1)))
        }
        _ => [Distance::OPEN; 2],
    }
}

/// Whether the options before the check place it further from the section's earlier contents than a flow keeps bytes.
pub(super) fn is_too_far_from_earlier_contents(checks: &[Check], at: usize) -> bool {
    let stated =
        checks[..=at].iter().skip(1).filter(|check| check.is_relative()).map(|check| extent(check)[1].stated);
    stated.sum::<i64>() > (STREAM_REACH - LONGEST_COUNTED_CONTENT) as i64
}

/// Whether only bytes that have yet to come can show that the check passes.
fn waits_for_end(check: &Check) -> bool {
    match check {
        Check::Content(content) => content.at_end || (content.negated && content.length.is_none()),
        Check::BytesLeft { negated, .. } => *negated,
        _ => false,
    }
}

/// The content that holds `pattern`, or with none the longest: its section, its place there, and the anchor in it.
fn find_anchor(
    sections: &[Section],
    input: Input,
    pattern: Option<&[u8]>,
) -> Option<(usize, usize, usize, usize)> {
    let keeps_places = |it: &Transform| matches!(it, Transform::Lowercase | Transform::Uppercase);
    let sections = sections.iter().enumerate().filter(|(_, it)| it.input == input && !it.passes_if_absent);
    let mut contents = sections
        .filter(|(_, it)| pattern.is_some() || it.transforms.iter().all(keeps_places))
        .flat_map(|(number, section)| {
            section.checks.iter().enumerate().filter_map(move |(at, check)| match check {
                Check::Content(Content { bytes, negated: false, .. }) => {
                    Some((number, at, &**bytes, section))
                }
                _ => None,
            })
        });
    match pattern {
        Some(pattern) => contents.find_map(|(section, at, bytes, _)| {
            let start = bytes.windows(pattern.len()).position(|it| it.eq_ignore_ascii_case(pattern))?;
            Some((section, at, start, pattern.len().min(OVERLAP + 1)))
        }),
        None => contents
            .filter(|&(_, at, _, section)| {
                input != Input::Payload || !is_too_far_from_earlier_contents(&section.checks, at)
            })
            .max_by_key(|content| content.2.len())
            .map(|(section, at, bytes, _)| (section, at, 0, bytes.len().min(OVERLAP + 1))),
    }
}

impl Reach {
    /// For the rule's sections on `input`. `pattern` is its fast pattern, if that is in this input.
    pub(super) fn new(
        sections: &[Section],
        program: &Program,
        input: Input,
        pattern: Option<&[u8]>,
        is_anchored: bool,
    ) -> Self {
        let default = if input == Input::Payload { STREAM_REACH } else { BODY_REACH } as i64;
        let own = || sections.iter().enumerate().filter(|(_, section)| section.input == input);
        let checks = || own().flat_map(|(_, section)| &section.checks);
        let settles_early = !checks().any(waits_for_end);
        let anchor = find_anchor(sections, input, pattern).filter(|_| is_anchored).and_then(
            |(section, at, start, length)| {
                let checks = &sections[section].checks;
                let moves_on = |check: &Check| {
                    check.is_relative() && extent(check)[0].stated == 0 && !extent(check)[0].is_open
                };
                let anchor = Anchor {
                    section: section.try_into().ok()?,
                    checks_after: (checks.len() - 1 - at).try_into().ok()?,
                    leading: checks[1..=at].iter().rev().take_while(|check| moves_on(check)).count().min(62)
                        as u8,
                    length: u8::try_from(length).ok()?.try_into().ok()?,
                    start: start.try_into().ok()?,
                };
                Some((anchor, at, program.content(section, anchor.checks_after.into())?.bytes.len() as i64))
            },
        );
        let Some((anchor, anchor_at, content_length)) = anchor else {
            // Every place is then an anchor, so a match is found from its first byte. Only a negation looks back.
            let negates = checks().any(|check| {
                matches!(
                    check,
                    Check::Content(Content { negated: true, .. }) | Check::Regex { negated: true, .. }
                )
            });
            let behind = if negates || pattern.is_some() || checks().nth(1).is_some() { default } else { 1 };
            return Self {
                behind: behind as u32,
                ahead: default as u32,
                anchor: None,
                is_bounded_behind: false,
                settles_early,
            };
        };
        let anchor_end = i64::from(anchor.start) + i64::from(anchor.length.get());
        let (mut behind, mut ahead) = (Distance::default(), Distance::of(content_length - anchor_end));
        for (number, section) in own() {
            let is_chain = number == usize::from(anchor.section) && section.transforms.is_empty();
            for (at, check) in section.checks.iter().enumerate() {
                let [back, forward] = extent(check);
                match check {
                    // Such a content is found by its offset, and only its own length lies before the next check.
                    Check::Content(content)
                        if is_chain
                            && at == 0
                            && !content.negated
                            && (needs_only_offset(check)
                                || !crate::check::is_tied_to_start(&section.checks[..1])) =>
                    {
                        behind.add(Distance::of(if anchor_at == 0 {
                            anchor_end
                        } else {
                            content.bytes.len() as i64
                        }));
                        ahead.is_open |= content.at_end;
                    }
                    _ if !is_chain || at == 0 || !check.is_relative() => {
                        (behind.is_open, ahead.is_open) = (true, true);
                        ahead.add(forward);
                    }
                    _ if at > anchor_at => [(&mut behind, back), (&mut ahead, forward)]
                        .into_iter()
                        .for_each(|(it, more)| it.add(more)),
                    _ => {
                        behind.add(forward);
                        behind.add(back);
                        ahead.add(back);
                        if !check.moves_cursor() || waits_for_end(check) {
                            ahead.add(forward);
                        }
                    }
                }
            }
        }
        // By default two contents can span the same distance, whichever of them is the anchor.
        let settle = |distance: Distance, own: i64, longest: i64| {
            let open = if distance.is_open { default - own.min(LONGEST_COUNTED_CONTENT as i64) } else { 0 };
            distance.stated.max(open).min(longest) as u32
        };
        Self {
            behind: settle(behind, content_length - anchor_end, default),
            ahead: settle(ahead, anchor_end, default.max(LONGEST_STATED_REACH as i64)),
            anchor: Some(anchor),
            is_bounded_behind: !behind.is_open,
            settles_early,
        }
    }

    pub(super) fn early_only_if(self, is_allowed: bool) -> Self {
        Self { settles_early: self.settles_early && is_allowed, ..self }
    }

    /// `None` if the rule has no content to anchor it, and so is checked everywhere.
    #[inline]
    pub fn anchor<'a>(&self, program: &'a Program) -> Option<Needle<'a>> {
        let Anchor { section, checks_after, length, start, .. } = self.anchor?;
        let content = program.content(section.into(), checks_after.into())?.bytes;
        Some(Needle { bytes: &content[start.into()..][..length.get().into()], nocase: true })
    }

    /// For checks of this section that are unfinished: whether they all need another anchor to come out otherwise,
    /// given that `after_anchor` bytes follow the latest.
    #[inline]
    pub fn needs_new_anchor(
        &self,
        program: &Program,
        section: usize,
        unfinished: Unfinished,
        after_anchor: u64,
    ) -> bool {
        let Some(anchor) = self.anchor.filter(|anchor| section == usize::from(anchor.section)) else {
            return false;
        };
        let (first, count) = (u32::from(anchor.checks_after), u32::from(anchor.leading) + 1);
        let leading = ((1_u64 << count) - 1).unbounded_shl(first) & (Unfinished::BYTES.0 - 1);
        let is_content_whole = || {
            let content = program.content(section, anchor.checks_after.into()).map_or(0, |it| it.bytes.len());
            (content - usize::from(anchor.start) - usize::from(anchor.length.get())) as u64 <= after_anchor
        };
        unfinished.0 & !leading == 0 && is_content_whole()
    }

    #[inline]
    pub fn is_anchors_content(&self, section: usize, checks_after: usize) -> bool {
        self.anchor.is_some_and(|it| (section, checks_after) == (it.section.into(), it.checks_after.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_rules::load;

    fn reach(options: &str) -> (usize, usize, bool) {
        let sections = &load(&format!("alert tcp any any -> any any ({options} sid:1;)"))[0].sections;
        let reach =
            Reach::new(sections, &Program::new(sections, None), Input::Payload, Some(b"anchor"), true);
        (reach.behind as usize, reach.ahead as usize, reach.settles_early)
    }

    #[test]
    fn it_is_what_the_options_state_and_otherwise_the_default() {
        for (options, expected) in [
            (r#"content:"anchor";"#, (6, 0, true)),
            (r#"content:"anchor"; content:"b"; distance:10; within:5;"#, (6, 15, true)),
            (r#"content:"ab"; content:"anchor"; within:20;"#, (22, 0, true)),
            (r#"content:"anchor"; byte_test:4,>,0,8,relative;"#, (6, 12, true)),
            (r#"content:"anchor"; content:"b"; within:30000;"#, (6, 30_000, true)),
            (r#"content:"anchor"; content:"b"; within:90000;"#, (6, LONGEST_STATED_REACH, true)),
            (r#"content:"anchor"; content:"b"; distance:0;"#, (6, STREAM_REACH - 6, true)),
            (r#"content:"anchor"; content:!"b";"#, (STREAM_REACH, STREAM_REACH - 6, false)),
        ] {
            assert_eq!(reach(options), expected, "{options}");
        }
    }
}
