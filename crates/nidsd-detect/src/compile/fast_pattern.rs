//! Chooses the bytes by which a rule is found.

use nidsd_protocols::{Buffer, OVERLAP};
use nidsd_rules::{Check, Content, Input, Rule, Scope, Section, Transform};

use super::gate::payload_sizes;
use super::rarity::Model;
use super::reach::is_too_far_from_earlier_contents;

/// Longer patterns are cut to their rarest part.
const LONGEST_IN_STREAM: usize = OVERLAP + 1;
const LONGEST_IN_BUFFER: usize = 64;
/// A pattern that can be in this many places or fewer is looked up at each.
const MOST_PLACES: usize = 4;
/// With this many bits a false hit is negligible, and the cheaper way to find the pattern wins.
const RARE_ENOUGH: f32 = 20.0;
/// With fewer, a narrow `dsize` is the better filter.
const TOO_COMMON: f32 = 6.0;
/// With fewer, nearly every buffer has the pattern many times over.
const USELESS: f32 = -15.0;
/// In bits. Searching for under four bytes takes a pass of its own, unless only a few patterns have three.
const SHORTNESS_PENALTY: f32 = 10.0;
/// On a stream or a body that pass is so dear that any other content is a better choice than one or two floating bytes.
const SECOND_PASS_PENALTY: f32 = 20.0;
/// What a string that everyday traffic holds tells at most.
const EVERYDAY_BITS: f32 = -8.0;
/// A rule's author has seen traffic, which the model has not.
const HINT_BONUS: f32 = 5.0;
/// A second pattern that tells less would mostly be searched for twice.
const LEAST_FOR_SECOND: f32 = 0.0;
/// Further in, an offset would be probed for one rule alone.
const LAST_SHARED_OFFSET: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Position {
    Anywhere,
    /// It starts at one of these offsets.
    At(std::ops::RangeInclusive<usize>),
    AtEnd,
}

/// Bytes that every match of a rule holds, in either case.
#[derive(Clone, Debug)]
pub(super) struct FastPattern {
    pub input: Input,
    pub bytes: Box<[u8]>,
    pub position: Position,
    /// Few buffers have it, so looking for it where its rule doesn't apply costs little.
    pub is_selective: bool,
    /// Most buffers that have it don't match its rule.
    pub is_weak: bool,
}

/// Whether the section's buffer must appear in the direction in which the rule is checked.
pub(super) fn is_own_and_required(rule: &Rule, section: &Section) -> bool {
    !section.passes_if_absent && section.side.is_none_or(|side| rule.directions.iter().eq([side]))
}

pub(super) fn choose(rule: &Rule, model: &Model) -> Option<FastPattern> {
    let in_payload = || best(rule, model, |section| section.input == Input::Payload);
    if rule.reads_transactions() {
        let is_searched = |section: &Section| {
            matches!(section.input, Input::Buffer(_)) && is_own_and_required(rule, section)
        };
        let in_buffers = best(rule, model, is_searched);
        let to_beat = in_buffers.as_ref().map_or(0.0, |(score, _)| *score);
        let is_worth_a_look = to_beat < RARE_ENOUGH && can_be_found_by_payload(rule);
        let better = is_worth_a_look.then(in_payload).flatten().filter(|(score, _)| *score > to_beat);
        return better.or(in_buffers).filter(|(score, _)| *score > USELESS).map(|(_, pattern)| pattern);
    }
    let (least, most) = payload_sizes(rule);
    let has_narrow_size = most.saturating_sub(least) < 256;
    let (score, pattern) = in_payload()?;
    (score >= TOO_COMMON || !has_narrow_size || pattern.position != Position::Anywhere).then_some(pattern)
}

/// Such a rule's buffers are kept until the turn ends, in case its raw bytes follow, so they must be small.
fn can_be_found_by_payload(rule: &Rule) -> bool {
    let is_small = |section: &Section| {
        is_own_and_required(rule, section)
            && (section.input == Input::Payload
                || (usual_length(section.input) < 1024 && !is_streamed(section.input)))
    };
    rule.scope != Scope::Packet
        && rule
            .sections
            .iter()
            .all(|section| is_small(section) && !section.checks.iter().any(Check::reads_variables))
}

/// The best of the wanted sections' contents, and how many bits a hit tells.
fn best(rule: &Rule, model: &Model, is_wanted: impl Fn(&Section) -> bool) -> Option<(f32, FastPattern)> {
    let (mut best, mut surprises) =
        (None::<(f32, Input, &[u8], Position)>, Vec::with_capacity(LONGEST_IN_BUFFER));
    let mut best_rank = f32::MIN;
    for section in rule.sections.iter().filter(|section| is_wanted(section)) {
        for (content, position) in placed_contents(rule, section) {
            let Some((bytes, position)) = before_transforms(section, &content.bytes, position) else {
                continue;
            };
            model.surprises(bytes, &mut surprises);
            let (mut score, bytes, position) = rate(section.input, bytes, position, &surprises);
            if model.is_everyday(bytes) {
                score = score.min(EVERYDAY_BITS + score / 100.0);
            } else if content.is_hinted {
                score += HINT_BONUS;
            }
            let is_long = section.input == Input::Payload || is_streamed(section.input);
            let needs_pass = is_long && bytes.len() < 3 && position == Position::Anywhere;
            let rank = if needs_pass { score - SECOND_PASS_PENALTY } else { score };
            if best.is_none() || rank > best_rank {
                (best, best_rank) = (Some((score, section.input, bytes, position)), rank);
            }
        }
    }
    best.map(|(score, input, bytes, position)| {
        let is_selective = score >= TOO_COMMON && (bytes.len() >= 4 || position != Position::Anywhere);
        let (bytes, is_weak) = (bytes.to_ascii_lowercase().into(), score < RARE_ENOUGH);
        (score, FastPattern { input, bytes, position, is_selective, is_weak })
    })
}

/// For a rule on buffers whose fast pattern is weak, the content that is likeliest to rule a candidate out.
pub(super) fn second_pattern<'a>(
    rule: &'a Rule,
    first: &FastPattern,
    model: &Model,
) -> Option<(Buffer, &'a Content)> {
    let (mut best, mut best_score, mut surprises) = (None, LEAST_FOR_SECOND, Vec::new());
    for section in rule.sections.iter().filter(|it| it.transforms.is_empty() && is_own_and_required(rule, it))
    {
        let Input::Buffer(buffer) = section.input else { continue };
        for check in &section.checks {
            let Check::Content(content @ Content { negated: false, .. }) = check else { continue };
            let is_first = section.input == first.input
                && content
                    .bytes
                    .windows(first.bytes.len())
                    .any(|part| part.eq_ignore_ascii_case(&first.bytes));
            if is_first || model.is_everyday(&content.bytes) {
                continue;
            }
            model.surprises(&content.bytes, &mut surprises);
            let (bits, (length_bits, most_bits)) = (surprises.iter().sum::<f32>(), character(section.input));
            let is_placed = content.at_end || (!content.relative && content.length.is_some());
            // Among those that are rare enough, the one with the fewest places to try wins.
            let cost = if is_placed { 0.0 } else { length_bits };
            let score = (bits - cost).min(most_bits).min(RARE_ENOUGH) - cost / 2.0;
            if score > best_score {
                (best, best_score) = (Some((buffer, content)), score);
            }
        }
    }
    best
}

/// How many bits a hit tells, and the part of the content to look for.
fn rate<'a>(
    input: Input,
    bytes: &'a [u8],
    position: Position,
    surprises: &[f32],
) -> (f32, &'a [u8], Position) {
    let (length_bits, most_bits) = character(input);
    let length = bytes.len().min(if input == Input::Payload || is_streamed(input) {
        LONGEST_IN_STREAM
    } else {
        LONGEST_IN_BUFFER
    });
    let sum = |bits: &[f32]| bits.iter().sum::<f32>();
    let (start, part) = surprises
        .windows(length)
        .map(sum)
        .enumerate()
        .fold((0, 0.0), |best, next| if next.1 > best.1 { next } else { best });
    let penalty = if length < 4 { SHORTNESS_PENALTY } else { 0.0 };
    let floating =
        ((part - length_bits).min(most_bits) - penalty, &bytes[start..start + length], Position::Anywhere);

    let key = super::anchors::key_length(bytes.len());
    let anchored = match &position {
        Position::Anywhere => return floating,
        Position::At(places) => sum(&surprises[..key]) - (places.clone().count() as f32).log2(),
        Position::AtEnd => sum(&surprises[bytes.len() - key..]),
    };
    // Each further offset is one more probe for every buffer, which a strong pattern need not cost.
    let is_inner = matches!(&position, Position::At(places) if *places != (0..=0));
    let is_far = matches!(&position, Position::At(places) if *places.end() > LAST_SHARED_OFFSET);
    if is_inner && floating.0 >= if is_far { TOO_COMMON } else { RARE_ENOUGH }.min(most_bits) {
        return floating;
    }
    (anchored.min(most_bits) + 1.0, bytes, position)
}

pub(super) fn is_streamed(input: Input) -> bool {
    input.buffer().is_some_and(|buffer| buffer.spec().is_streamed)
}

pub(super) fn usual_length(input: Input) -> u32 {
    1 << character(input).0 as u32
}

/// The logarithm of an input's usual length, and the most bits that a hit in it can tell.
fn character(input: Input) -> (f32, f32) {
    match input {
        Input::Buffer(buffer) => (buffer.spec().length_bits.into(), buffer.spec().most_bits.into()),
        Input::Payload => (10.0, 60.0),
        _ => (5.0, 60.0),
    }
}

/// The section's positive contents, each with where it must lie.
fn placed_contents<'a>(rule: &Rule, section: &'a Section) -> impl Iterator<Item = (&'a Content, Position)> {
    // Where a stream rule's bytes start and end depends on the window; only a packet's end is its own.
    let is_payload = section.input == Input::Payload;
    let (has_start, has_end) = (
        !is_payload || (rule.scope != Scope::Stream && !rule.reads_transactions()),
        if is_payload { rule.scope == Scope::Packet } else { !is_streamed(section.input) },
    );
    let longest = section.checks.iter().find_map(|check| match check {
        Check::Length { lengths, relative: false } => {
            lengths.bounds().map(|(_, most)| most.min(i32::MAX as u64) as i64)
        }
        _ => None,
    });
    let size_limit = Some(payload_sizes(rule).1)
        .filter(|&most| is_payload && most < u32::MAX && section.transforms.is_empty());
    let longest = longest.or(size_limit.map(i64::from));
    // The least and the greatest offset that the cursor can have.
    let mut cursor = Some((0, 0));
    let is_in_reach = move |&(at, _): &(usize, _)| {
        at == 0
            || !is_payload
            || rule.scope == Scope::Packet
            || !is_too_far_from_earlier_contents(&section.checks, at)
    };
    section.checks.iter().enumerate().take_while(is_in_reach).filter_map(move |(at, check)| {
        let Check::Content(content @ Content { negated: false, .. }) = check else {
            cursor = cursor.filter(|_| !check.moves_cursor());
            return None;
        };
        let size = content.bytes.len() as i64;
        let small = |value: nidsd_rules::Value| value.constant().filter(|value| value.unsigned_abs() < 1 << 32);
        let starts = (|| {
            let ((least, most), start) = (if content.relative { cursor? } else { (0, 0) }, small(content.start)?);
            let end = content.length.and_then(small).map(|length| most + start + length).into_iter().chain(longest).min()?;
            Some(((least + start).max(0), end - size)).filter(|(first, last)| first <= last)
        })();
        cursor = starts.map(|(first, last)| (first + size, last + size));
        let nothing_follows = matches!(
            section.checks.get(at + 1),
            Some(Check::BytesLeft { count, extra, relative: true, negated: true }) if count.constant() == Some(1 - i64::from(*extra))
        );
        let position = match starts {
            _ if has_end && (content.at_end || nothing_follows) => Position::AtEnd,
            Some((first, last)) if has_start && last - first < MOST_PLACES as i64 => Position::At(first as usize..=last as usize),
            _ => Position::Anywhere,
        };
        Some((content, position))
    })
}

/// What must be in the buffer itself for `bytes` to be in its transformed form.
fn before_transforms<'a>(
    section: &Section,
    bytes: &'a [u8],
    position: Position,
) -> Option<(&'a [u8], Position)> {
    section.transforms.iter().rev().try_fold(
        (bytes, position),
        |(bytes, position), transform| match transform {
            Transform::Lowercase | Transform::Uppercase | Transform::HeaderLowercase => {
                Some((bytes, position))
            }
            Transform::DotPrefix => {
                let position = if position == Position::AtEnd { position } else { Position::Anywhere };
                Some((bytes.strip_prefix(b".").unwrap_or(bytes), position))
                    .filter(|(bytes, _)| !bytes.is_empty())
            }
            Transform::Capture(_)
            | Transform::Domain
            | Transform::Tld
            | Transform::UriPart(_)
            | Transform::After { .. }
            | Transform::Slice { .. }
            | Transform::TrueClient
            | Transform::GtpElement(_) => Some((bytes, Position::Anywhere)),
            Transform::HeaderField(_) if !bytes.contains(&b',') => Some((bytes, Position::Anywhere)),
            _ => None,
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_rules::load;

    #[test]
    fn the_rarest_bytes_win_and_a_fixed_place_spares_the_search() {
        for (options, bytes, position) in [
            (r#"content:"User-Agent: Mozilla"; content:"Zq9Xv";"#, "zq9xv", Position::Anywhere),
            (r#"content:"Zq9Xv"; depth:6;"#, "zq9xv", Position::At(0..=1)),
            (
                r#"content:"|16 03|"; depth:2; content:"|00 19|"; distance:40; fast_pattern;"#,
                "\x16\x03",
                Position::At(0..=0),
            ),
            (r#"dns.query; dotprefix; content:".evil.example"; endswith;"#, "evil.example", Position::AtEnd),
        ] {
            let rules = load(&format!("alert tcp any any -> any any ({options} sid:1;)"));
            let pattern = choose(&rules[0], &Model::learn(&rules)).unwrap();
            assert_eq!((&*pattern.bytes, pattern.position), (bytes.as_bytes(), position), "{options}");
        }
    }
}
