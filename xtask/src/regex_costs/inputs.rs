//! Bytes that bring a rule to its regex, and then keep that regex as near a match as can be without one.

use nidsd_rules::{Check, Input, Rule, Section};
use regex_syntax::hir::{Class, Hir, HirKind};

pub const LENGTH: usize = 16 << 10;
/// A repetition that allows this many rounds is worth stretching.
const MANY_ROUNDS: u32 = 16;
const MOST_STRETCHED: usize = 6;

/// A value for each buffer that a rule reads.
pub type Message = Vec<(Input, Vec<u8>)>;

/// A short text that the pattern matches, and each long repetition in it: where it is, and what one round matches.
#[derive(Default)]
struct Sample {
    text: Vec<u8>,
    repetitions: Vec<(usize, Vec<u8>)>,
}

impl Sample {
    fn of(hir: &Hir) -> Self {
        let mut sample = Self::default();
        sample.add(hir);
        sample
    }

    fn add(&mut self, hir: &Hir) {
        match hir.kind() {
            HirKind::Empty | HirKind::Look(_) => {}
            HirKind::Literal(literal) => self.text.extend(&*literal.0),
            HirKind::Class(class) => self.text.extend(member(class)),
            HirKind::Capture(capture) => self.add(&capture.sub),
            HirKind::Concat(parts) => parts.iter().for_each(|part| self.add(part)),
            HirKind::Alternation(choices) => self.add(&choices[0]),
            HirKind::Repetition(repetition) => {
                let round = Self::of(&repetition.sub).text;
                if repetition.max.is_none_or(|most| most >= MANY_ROUNDS) && !round.is_empty() {
                    self.repetitions.push((self.text.len(), round.clone()));
                }
                self.text
                    .extend(round.iter().cycle().take((round.len() * repetition.min as usize).min(LENGTH)));
            }
        }
    }
}

/// A byte that many other classes have too, so that their repetitions compete for it.
fn member(class: &Class) -> Option<u8> {
    let class = match class {
        Class::Bytes(class) => class.clone(),
        Class::Unicode(class) => class.to_byte_class()?,
    };
    let has = |byte: &u8| class.iter().any(|range| (range.start()..=range.end()).contains(byte));
    b"aA0 ".iter().copied().find(has).or(class.ranges().first().map(|range| range.start()))
}

/// Each content at the first place that it allows.
fn lay_out(checks: &[Check]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for check in checks {
        let Check::Content(content) = check else { continue };
        let start = content.start.constant().unwrap_or(0).clamp(0, LENGTH as i64) as usize;
        if !content.negated {
            bytes.resize(if content.relative { bytes.len() + start } else { bytes.len().max(start) }, b'a');
            bytes.extend(&content.bytes);
        }
    }
    bytes
}

fn repeated(start: &[u8], unit: &[u8], end: &[u8]) -> Vec<u8> {
    let middle = unit.iter().cycle().take(LENGTH.saturating_sub(start.len() + end.len()));
    start.iter().chain(middle).chain(end).copied().collect()
}

/// The costly values for the regex at this place of a section.
fn values(section: &Section, at: usize, regular_part: Option<Hir>) -> Vec<Vec<u8>> {
    let (before, after) = (lay_out(&section.checks[..at]), lay_out(&section.checks[at..]));
    let Sample { text, repetitions } = regular_part.as_ref().map(Sample::of).unwrap_or_default();
    let near_match = [&before, &text[..text.len().saturating_sub(1)]].concat();
    // Many starts that each fail late; and many that fail only at a look-around, which a regular part can't see.
    let mut values =
        vec![repeated(&[], &near_match, &after), repeated(&[], &[&before[..], &text].concat(), &after)];
    for (place, round) in repetitions.iter().take(MOST_STRETCHED) {
        let start = [&before, &text[..*place]].concat();
        values.push(repeated(&start, round, &after));
        values.push(repeated(&start, round, &[b"\x01", &text[..], &after].concat()));
        values.push(repeated(&[], &[&start[..], round].concat(), &after));
    }
    values
}

/// Several candidates for each of the rule's regexes. Only timing them shows which is the worst.
pub fn messages(rule: &Rule) -> Vec<Message> {
    let plain =
        Message::from_iter(rule.sections.iter().map(|section| (section.input, lay_out(&section.checks))));
    let mut messages = Vec::new();
    for (number, section) in rule.sections.iter().enumerate() {
        for (at, check) in section.checks.iter().enumerate() {
            let Check::Regex { source, .. } = check else { continue };
            for value in values(section, at, nidsd_detect::regular_part(source))
                .into_iter()
                .filter(|it| it.len() >= LENGTH)
            {
                let mut message = plain.clone();
                message[number].1 = value;
                messages.push(message);
            }
        }
    }
    messages
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repetition_is_stretched_behind_the_contents_that_lead_to_it() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, r#"alert tcp any any -> any any (content:"key"; pcre:"/^=\s+end/R"; sid:1;)"#)
            .unwrap();
        let messages = messages(&crate::rules::load_rules(file.path()).unwrap()[0]);
        assert!(messages.iter().any(|message| message[0].1 == format!("{:LENGTH$}", "key=").as_bytes()));
        assert!(messages.iter().any(|message| message[0].1.starts_with(b"key= enkey= en")));
    }
}
