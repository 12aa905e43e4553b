//! Cuts a rule into its header words and options. All three dialects share this much.

use crate::keywords::{self, Keyword};
use crate::report::Fault;

const ACTIONS: [&str; 17] = [
    "alert",
    "drop",
    "pass",
    "reject",
    "rejectsrc",
    "rejectdst",
    "rejectboth",
    "sdrop",
    "block",
    "log",
    "react",
    "rewrite",
    "activate",
    "dynamic",
    "file_id",
    "accept",
    "config",
];
/// Suricata reads the start of these options' values and ignores the rest, so feeds have lost the `;` after them.
const REPAIRABLE: [&str; 7] = ["sid", "rev", "gid", "priority", "classtype", "threshold", "detection_filter"];
const TYPOGRAPHIC_QUOTES: [char; 7] = ['“', '”', '„', '‘', '’', '\u{93}', '\u{94}'];

/// Whether the text begins as a rule does, with an action and then a protocol or an option list.
pub(crate) fn starts_rule(text: &str) -> bool {
    let mut words = text.split_whitespace();
    let Some(action) = words.next().and_then(|word| word.split(['(', ':']).next()) else { return false };
    // Snort's `config` directive shares its first word with Suricata's action.
    ACTIONS.iter().any(|known| known.eq_ignore_ascii_case(action))
        && (action != "config" || text.contains("->"))
        && !text.trim_start()[action.len()..].trim_start().starts_with(';')
}

pub(crate) struct RuleOption<'a> {
    pub name: &'a str,
    pub keyword: Option<&'static Keyword>,
    /// Trimmed; empty when there is no colon.
    pub value: &'a str,
}

pub(crate) struct RuleSyntax<'a> {
    pub text: &'a str,
    /// The action, the protocol, and so on. A bracketed list is one word, spaces and all.
    pub header: Vec<&'a str>,
    pub options: Vec<RuleOption<'a>>,
    /// Where a `;` was left out, and the option after it was read all the same.
    pub repairs: Vec<Fault>,
}

impl<'a> RuleSyntax<'a> {
    pub fn parse(text: &'a str) -> Result<Self, Fault> {
        let end = &text[text.trim_end().len()..];
        let (header, body) = text
            .split_once('(')
            .ok_or_else(|| Fault::at(text, end, "expected `(` and the rule's options"))?;
        let mut rest = body
            .trim_end()
            .strip_suffix(')')
            .ok_or_else(|| Fault::at(text, end, "expected `)` at the rule's end"))?;
        let (mut options, mut repairs) = (Vec::with_capacity(24), Vec::new());
        loop {
            rest = rest.trim_ascii_start();
            if !rest.starts_with(|c: char| c.is_ascii_alphabetic()) {
                rest = rest.trim_start_matches(|c: char| c.is_whitespace() || c == ';');
            }
            if rest.is_empty() {
                return Ok(Self { text, header: header_words(header), options, repairs });
            }
            let Some(length) = option_length(rest) else { return Err(unterminated(text, rest)) };
            let option = rest[..length].trim_end();
            // Names are short, so a plain loop beats a searcher.
            let colon = option.bytes().position(|byte| byte == b':').unwrap_or(option.len());
            let (name, value) = (&option[..colon], &option[option.len().min(colon + 1)..]);
            let name = name.trim_end();
            if REPAIRABLE.contains(&name)
                && value.bytes().any(|byte| byte == b':')
                && repairs.len() < REPAIRABLE.len()
                && let Some(fault) = missing_semicolon(text, value)
            {
                let end = fault.offset - Fault::at(text, rest, "").offset;
                let value = rest[..end].split_once(':').map_or("", |(_, value)| value.trim());
                options.push(RuleOption { name, keyword: keywords::find(name), value });
                repairs.push(fault);
                rest = &rest[end..];
                continue;
            }
            options.push(RuleOption { name, keyword: keywords::find(name), value: value.trim_start() });
            rest = &rest[length + 1..];
        }
    }

    /// The fault for an option that was refused. A likelier cause than `reason` takes its place.
    pub fn blame(&self, option: &RuleOption<'_>, reason: String) -> Fault {
        typographic_quote(self.text, option.value)
            .or_else(|| missing_semicolon(self.text, option.value))
            .or_else(|| {
                let (first, _) = option.name.split_once(char::is_whitespace)?;
                keywords::find(first).map(|_| {
                    Fault::at(self.text, &option.name[first.len()..], format!("expected `;` after `{first}`"))
                })
            })
            .unwrap_or_else(|| Fault::at(self.text, option.name, reason))
    }
}

/// The sid of a rule that may not parse.
pub(crate) fn find_sid(text: &str) -> Option<u32> {
    text.rmatch_indices("sid").find_map(|(at, _)| {
        let value = text[at + 3..].trim_start().strip_prefix(':')?.trim_start();
        let digits = value.split(|c: char| !c.is_ascii_digit()).next()?;
        text[..at].ends_with([' ', '\t', ';', '(']).then(|| digits.parse().ok())?
    })
}

fn header_words(header: &str) -> Vec<&str> {
    let mut depth = 0i32;
    let is_separator = |c: char| {
        depth += i32::from(c == '[') - i32::from(c == ']');
        depth <= 0 && c.is_whitespace()
    };
    header.split(is_separator).filter(|word| !word.is_empty()).collect()
}

/// Where the option's `;` is. Snort 3 allows a bare one inside a string, so the first string is skipped.
fn option_length(option: &str) -> Option<usize> {
    let (bytes, mut at, mut quotes) = (option.as_bytes(), 0, 0);
    loop {
        at += memchr::memchr3(b';', b'\\', b'"', bytes.get(at..)?)?;
        match bytes[at] {
            b'\\' => at += 1,
            b'"' if quotes > 0 || option[..at].trim_end().ends_with([':', '!']) => quotes += 1,
            b';' if quotes != 1 => return Some(at),
            _ => {}
        }
        at += 1;
    }
}

fn unterminated(text: &str, option: &str) -> Fault {
    typographic_quote(text, option).unwrap_or_else(|| match option.find('"') {
        Some(quote) if option.contains(';') => {
            Fault::at(text, &option[quote..], "this string has no closing `\"`")
        }
        _ => Fault::at(text, &option[option.trim_end().len()..], "expected `;` after the last option"),
    })
}

fn typographic_quote(text: &str, value: &str) -> Option<Fault> {
    let at = value.find(TYPOGRAPHIC_QUOTES)?;
    Some(Fault::at(
        text,
        &value[at..],
        "a typographic quote, as pasted from a web page: replace it with a plain \"",
    ))
}

/// Finds a `keyword:` inside a value, outside its string, which means that a `;` was left out.
fn missing_semicolon(text: &str, value: &str) -> Option<Fault> {
    let (before, name) = swallowed_options(value).next()?;
    Some(Fault::at(text, before, format!("expected `;` before `{name}`")))
}

/// For each `keyword:` inside a value, outside its string: the text from where its `;` belongs, and its name.
pub(crate) fn swallowed_options(value: &str) -> impl Iterator<Item = (&str, &str)> {
    let after_string = keywords::split_string(value.trim_start_matches('!')).map_or(value, |(_, rest)| rest);
    let follows_string = after_string.len() < value.len();
    after_string.match_indices(':').filter_map(move |(colon, _)| {
        let before = after_string[..colon]
            .trim_end_matches(|c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.'));
        let name = &after_string[before.len()..colon];
        let stands_alone = before.ends_with(char::is_whitespace) || (follows_string && before.is_empty());
        (stands_alone && keywords::find(name).is_some())
            .then(|| (&after_string[before.trim_end().len()..], name))
    })
}
