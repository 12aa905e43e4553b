//! `pcre`, Snort 3's `regex`, and `cvs`, which is one fixed regex.

use std::sync::Arc;

use nidsd_types::grammar::{Settings, choice, negation, split_string, unquoted};

use super::keyword::{Keyword, Role};
use super::{content, http};
use crate::builder::{Builder, Lowered};
use crate::check::{Check, RegexSource};
use crate::dialect::{Dialect, Dialects};
use crate::rule::{Capture, Input};

pub(super) fn keywords() -> Vec<Keyword> {
    vec![
        Keyword::new(&["pcre"], "A Perl-compatible regex to match, or with `!` not to match.", pcre)
            .role(Role::Regex),
        Keyword::new(&["regex"], "A regex with its flags written as words.", regex)
            .only(Dialects::SNORT3)
            .role(Role::OtherTest),
        Keyword::new(&["cvs"], "With `invalid-entry`: a CVS `Entry` command is malformed.", |rule, value| {
            choice(value, &[("invalid-entry", ())])?;
            // Its fields are a name, a version, a conflict that starts with `+`, options and a tag.
            let pattern = r"(?m)^Entry (?!(/[^/\n]*){2}/(\+[^/\n]*)?(/[^/\n]*){2}\n).*\n";
            let source = validated(rule, pattern, RegexSource::default())?;
            rule.add_payload_section(Check::Regex { source, relative: false, negated: false });
            Ok(())
        })
        .only(Dialects::SNORT),
    ]
}

pub(super) fn validated(rule: &Builder<'_>, pattern: &str, flags: RegexSource) -> Lowered<Arc<RegexSource>> {
    let mut source = RegexSource { pattern: content::raw_bytes(rule, pattern).into(), ..flags };
    if let Err(reason) = (rule.context.validate_regex)(&source) {
        source.pattern = from_pcre1(&source.pattern).into();
        match (rule.context.validate_regex)(&source) {
            Ok(()) if rule.dialect() == Dialect::Snort2 => {}
            Ok(()) => return Err(format!("{reason}; only Snort 2 (--dialect snort2) reads this pattern")),
            Err(_) => return Err(reason),
        }
    }
    Ok(Arc::new(source))
}

/// Snort 2 has PCRE 1, which takes two things as plain characters that PCRE2 refuses: a hyphen beside a class
/// such as `\w` in brackets, and an escaped letter that has no meaning.
fn from_pcre1(mut rest: &[u8]) -> Vec<u8> {
    let is_class = |letter: &u8| b"dDhHsSvVwW".contains(letter);
    let (mut pattern, mut in_brackets, mut follows_class) = (Vec::new(), false, false);
    while let Some(&first) = rest.first() {
        let (length, text): (_, &[u8]) = match rest {
            [b'\\', b'Q', ..] => {
                let length = memchr::memmem::find(rest, b"\\E").map_or(rest.len(), |end| end + 2);
                (length, &rest[..length])
            }
            [b'\\', letter, ..] if b"ijmqyFIJMOTY".contains(letter) => (2, &rest[1..2]),
            [b'\\', letter, ..] if in_brackets && b"ABCGKRXZkz".contains(letter) => (2, &rest[1..2]),
            [b'\\', _, ..] => (2, &rest[..2]),
            [b'-', ..] if in_brackets && follows_class => (1, b"\\-"),
            [b'-', b'\\', letter, ..] if in_brackets && is_class(letter) => (1, b"\\-"),
            [b'[', b':', ..]
                if in_brackets
                    && let Some(end) = memchr::memmem::find(&rest[..rest.len().min(12)], b":]") =>
            {
                (end + 2, &rest[..end + 2])
            }
            [b'[', b'^', b']', ..] if !in_brackets => (3, &rest[..3]),
            [b'[', b']', ..] if !in_brackets => (2, &rest[..2]),
            _ => (1, &rest[..1]),
        };
        follows_class = matches!(text, [b'\\', letter] if is_class(letter)) || text.starts_with(b"[:");
        in_brackets = if in_brackets { first != b']' } else { first == b'[' };
        pattern.extend_from_slice(text);
        rest = &rest[length..];
    }
    pattern
}

fn pcre(rule: &mut Builder<'_>, value: &str) -> Lowered {
    let (negated, value) = negation(value);
    let text = unquoted(value);
    // Snort also takes Perl's `m#pattern#flags`.
    let delimited = text.strip_prefix('m').unwrap_or(text);
    let mut characters = delimited.chars();
    let delimiter = characters.next().filter(|&c| c == '/' || delimited.len() < text.len());
    let parts = delimiter.and_then(|delimiter| characters.as_str().rsplit_once(delimiter));
    let (pattern, letters) = parts.ok_or("expected \"/pattern/flags\"")?;

    let (mut flags, mut relative, mut input) = (RegexSource::default(), false, None);
    // Suricata can name variables to keep the captures in, for its logs.
    let (letters, captures) = letters.split_once(',').unwrap_or((letters, ""));
    let names = capture_names(rule, captures)?;
    for letter in letters.trim_end().chars() {
        match letter {
            'i' => flags.caseless = true,
            's' => flags.dot_all = true,
            'm' => flags.multi_line = true,
            'x' => flags.extended = true,
            'A' => flags.anchored = true,
            'E' => flags.dollar_end_only = true,
            'G' => flags.ungreedy = true,
            'R' => relative = true,
            'B' if rule.dialect() == Dialect::Snort2 => input = Some(Input::Payload),
            // `O` lifts Snort's and Suricata's match limits, which are far below ours.
            'B' | 'O' => {}
            _ => {
                input = Some(Input::Buffer(
                    http::by_regex_flag(rule, letter).ok_or_else(|| format!("`{letter}` is no flag"))?,
                ))
            }
        }
    }
    let source = validated(rule, pattern, flags)?;
    let check = Check::Regex { source: source.clone(), relative, negated };
    match input {
        Some(input) => rule.push_to(input, check)?,
        None => rule.push(check)?,
    }
    if let Some(input) = rule.last_input().filter(|_| !names.is_empty() && !negated) {
        rule.rule.captures.push(Capture { source, input, is_relative: relative, names });
    }
    Ok(())
}

/// Reads `flow:a, b, pkt:c`, in which a bare name is of the same kind as the one before it.
fn capture_names(rule: &mut Builder<'_>, list: &str) -> Lowered<Vec<(Arc<str>, bool)>> {
    let (mut names, mut is_of_flow) = (Vec::new(), false);
    for entry in list.split(',').map(str::trim).filter(|entry| !entry.is_empty()) {
        let (kind, name) = entry.split_once(':').unwrap_or(("", entry));
        match kind {
            "" => {}
            "flow" | "pkt" => is_of_flow = kind == "flow",
            _ => {
                rule.warnings.not_applied.push("pcre captures other than `flow` and `pkt`");
                return Ok(Vec::new());
            }
        }
        names.push((name.trim().into(), is_of_flow));
    }
    match names.len() {
        ..=Capture::MOST_NAMES => Ok(names),
        _ => Err(format!("a regex can capture {} groups at most", Capture::MOST_NAMES)),
    }
}

fn regex(rule: &mut Builder<'_>, value: &str) -> Lowered {
    let (text, options) = split_string(value).ok_or("expected a string in double quotes")?;
    let (pattern, letters) =
        text.strip_prefix('/').and_then(|text| text.rsplit_once('/')).unwrap_or((text, ""));
    if let Some(letter) = letters.chars().find(|&letter| !"ismR".contains(letter)) {
        return Err(format!("`{letter}` is no flag"));
    }
    let mut settings = Settings::parse(options);
    let mut has = |word, letter| settings.flag(word) | letters.contains(letter);
    let flags = RegexSource {
        caseless: has("nocase", 'i'),
        dot_all: has("dotall", 's'),
        multi_line: has("multiline", 'm'),
        ..Default::default()
    };
    let relative = has("relative", 'R');
    settings.flag("fast_pattern");
    settings.finish()?;
    rule.push(Check::Regex { source: validated(rule, pattern, flags)?, relative, negated: false })
}
