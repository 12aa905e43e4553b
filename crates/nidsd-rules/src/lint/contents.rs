//! Contents and dataset entries that their buffer can never hold, and characters that a reader can't see.

use std::sync::Arc;

use foldhash::HashSet;

use crate::check::{Check, Content};
use crate::code::Code;
use crate::datasets::Dataset;
use crate::keywords::Role;
use crate::report::ParseError;
use crate::rule::Section;
use crate::syntax::RuleSyntax;
use crate::transform::Transform;

/// The buffers that their parsers put in one case.
const CASES: [(&str, Case); 3] =
    [("http.host", Case::Lower), ("email.url", Case::Lower), ("ftp.command", Case::Upper)];
/// What web pages, mail and word processors put into pasted text.
const INVISIBLE: [(char, &str); 10] = [
    ('\u{a0}', "a no-break space"),
    ('\u{202f}', "a narrow no-break space"),
    ('\u{2009}', "a thin space"),
    ('\u{ad}', "a soft hyphen"),
    ('\u{200b}', "a zero-width space"),
    ('\u{200c}', "a zero-width non-joiner"),
    ('\u{200d}', "a zero-width joiner"),
    ('\u{200e}', "a left-to-right mark"),
    ('\u{2060}', "a word joiner"),
    ('\u{feff}', "a byte-order mark"),
];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Case {
    Lower,
    Upper,
}

impl Case {
    fn of(section: &Section) -> Option<Self> {
        let name = section.input.buffer().map_or("", |buffer| buffer.name());
        let own = CASES.iter().find(|(buffer, _)| *buffer == name).map(|&(_, case)| case);
        section.transforms.iter().fold(own, |case, transform| match transform {
            Transform::Lowercase => Some(Self::Lower),
            Transform::HeaderLowercase if name == "http.header_names" => Some(Self::Lower),
            Transform::Uppercase => Some(Self::Upper),
            _ => case.filter(|_| only_removes(transform)),
        })
    }

    fn rules_out(self, bytes: &[u8]) -> bool {
        bytes.iter().any(if self == Self::Lower { u8::is_ascii_uppercase } else { u8::is_ascii_lowercase })
    }

    fn name(self) -> &'static str {
        if self == Self::Lower { "lower case" } else { "upper case" }
    }
}

/// Whether it brings no new letter or white space into its buffer.
fn only_removes(transform: &Transform) -> bool {
    use Transform::*;
    matches!(
        transform,
        DotPrefix | StripWhitespace | CompressWhitespace | StripPseudoHeaders | Capture(_) | Domain | Tld
    )
}

/// `datasets` holds those that were looked at already, each with the case that it was looked at for.
pub(super) fn lint(
    section: &Section,
    datasets: &mut HashSet<(Arc<str>, Option<Case>)>,
) -> Vec<(Code, String)> {
    let (case, mut findings) = (Case::of(section), Vec::new());
    for check in &section.checks {
        match check {
            Check::Content(content) => findings.extend(of_content(content, section, case)),
            Check::Dataset(test) if test.set.holds_strings() => {
                let mut is_new = |case| datasets.insert((test.set.name.clone(), case));
                if is_new(None)
                    && let Some(entries) = entries(&test.set, |entry| entry.ends_with(b"\n"))
                {
                    let reason =
                        format!("{entries} ends in a newline; `echo -n` or `printf` encodes it without one");
                    findings.push((Code::DatasetNewline, reason));
                }
                if let Some(case) = case.filter(|&case| is_new(Some(case)))
                    && let Some(entries) = entries(&test.set, |entry| case.rules_out(entry))
                {
                    let reason =
                        format!("{entries} can't match: here {} is all {}", section.input, case.name());
                    findings.push((Code::WrongCase, reason));
                }
            }
            _ => {}
        }
    }
    findings
}

fn of_content(content: &Content, section: &Section, case: Option<Case>) -> Option<(Code, String)> {
    let outcome = if content.negated { "rules nothing out" } else { "can't match" };
    let finding = |code, why: &str| Some((code, format!("{:.100} {outcome}: {why}", content.to_string())));
    if let Some(case) = case.filter(|case| !content.nocase && case.rules_out(&content.bytes)) {
        return finding(
            Code::WrongCase,
            &format!("here {} is all {1}, so write it in {1}", section.input, case.name()),
        );
    }
    let digest_length = match section.transforms.last() {
        Some(Transform::StripWhitespace) if content.bytes.iter().any(u8::is_ascii_whitespace) => {
            return finding(Code::NotAfterTransform, "`strip_whitespace` leaves no white space");
        }
        Some(Transform::Md5) => 16,
        Some(Transform::Sha1) => 20,
        Some(Transform::Sha256) => 32,
        _ => return None,
    };
    let why = format!("the hash is {digest_length} bytes, not text, so put its digits between `|`");
    finding(Code::NotAfterTransform, &why).filter(|_| content.bytes.len() > digest_length)
}

/// Names one of the entries that pass the test, as its file has it and as text, and counts the others.
fn entries(set: &Dataset, test: impl Fn(&[u8]) -> bool) -> Option<String> {
    let values = set.values();
    let found = || values.iter().filter(|entry| test(entry));
    let (first, others) = (found().min()?, found().count() - 1);
    let others = if others > 0 { format!(", like {others} more,") } else { String::new() };
    let (line, text) = (set.line(first), first.escape_ascii().to_string());
    Some(format!("in the dataset `{}`, the entry {line:.100} (\"{text:.100}\"){others}", set.name))
}

/// One that is written in hex is meant.
pub(crate) fn invisible_character(rule: &RuleSyntax<'_>) -> Option<ParseError> {
    let is_pattern = |role| matches!(role, Role::Content | Role::Regex);
    let options =
        rule.options.iter().filter(|option| option.keyword.is_some_and(|keyword| is_pattern(keyword.role)));
    options.filter(|option| !option.value.is_ascii()).find_map(|option| {
        let found = INVISIBLE
            .iter()
            .filter_map(|&(character, name)| Some((option.value.find(character)?, character, name)));
        let (at, character, name) = found.min()?;
        let cure = if name.ends_with("space") && character.is_whitespace() {
            "type a plain space"
        } else {
            "delete it"
        };
        let reason = format!(
            "this {} holds {name} (U+{:04X}), as pasted text may; {cure}, or write it in hex if it is meant",
            option.name,
            u32::from(character)
        );
        Some(ParseError::at(rule.text, &option.value[at..], reason))
    })
}
