//! `pcre`, and Snort 3's `regex`.

use std::sync::Arc;

use super::grammar::{negation, unquoted};
use super::{Keyword, Role, Settings, content, http};
use crate::builder::{Builder, Lowered};
use crate::dialect::Dialects;
use crate::{Check, Dialect, Input, RegexSource};

pub(super) fn keywords() -> Vec<Keyword> {
    vec![
        Keyword::new(&["pcre"], "A Perl-compatible regex to match, or with `!` not to match.", pcre)
            .role(Role::Regex),
        Keyword::new(&["regex"], "A regex with its flags written as words.", regex)
            .only(Dialects::SNORT3)
            .role(Role::OtherTest),
    ]
}

pub(super) fn validated(rule: &Builder<'_>, pattern: &str, flags: RegexSource) -> Lowered<Arc<RegexSource>> {
    let source = RegexSource { pattern: content::raw_bytes(rule, pattern).into(), ..flags };
    (rule.surroundings.validate_regex)(&source)?;
    Ok(Arc::new(source))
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
    if !captures.is_empty() {
        rule.remarks.not_applied.push("pcre captures");
    }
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
            // `O` lifts the peers' match limits, which are far below ours.
            'B' | 'O' => {}
            _ => {
                input = Some(Input::Buffer(
                    http::by_regex_flag(rule, letter).ok_or_else(|| format!("`{letter}` is no flag"))?,
                ))
            }
        }
    }
    let check = Check::Regex { source: validated(rule, pattern, flags)?, relative, negated };
    match input {
        Some(input) => rule.push_to(input, check),
        None => rule.push(check),
    }
}

fn regex(rule: &mut Builder<'_>, value: &str) -> Lowered {
    let (text, options) = super::split_string(value).ok_or("expected a string in double quotes")?;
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
