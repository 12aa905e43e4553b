//! Cuts a rule into its header words and options. All three dialects share this much.

use crate::embedded_options::embedded_options;
use crate::keywords::{self, Keyword};
use crate::report::ParseError;
use crate::text::{find_nearby, split_outside_brackets, trim};

/// Suricata ignores any text after these options' values, so a missing `;` after one goes unnoticed in feeds.
const REPAIRABLE: [&str; 7] = ["sid", "rev", "gid", "priority", "classtype", "threshold", "detection_filter"];
const TYPOGRAPHIC_QUOTES: [char; 7] = ['“', '”', '„', '‘', '’', '\u{93}', '\u{94}'];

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
    pub repairs: Vec<ParseError>,
}

impl<'a> RuleSyntax<'a> {
    pub fn parse(text: &'a str) -> Result<Self, ParseError> {
        let end = &text[text.trim_end().len()..];
        let (header, body) = text
            .split_once('(')
            .ok_or_else(|| ParseError::at(text, end, "expected `(` and the rule's options"))?;
        let mut rest = body
            .trim_end()
            .strip_suffix(')')
            .ok_or_else(|| ParseError::at(text, end, "expected `)` at the rule's end"))?;
        let (mut options, mut repairs) = (Vec::with_capacity(24), Vec::new());
        loop {
            rest = rest.trim_ascii_start();
            if !rest.as_bytes().first().is_some_and(u8::is_ascii_alphabetic) {
                rest = rest.trim_start_matches(|c: char| c.is_whitespace() || c == ';');
            }
            if rest.is_empty() {
                let (header, _) = split_outside_brackets(header, char::is_whitespace);
                return Ok(Self { text, header, options, repairs });
            }
            let Some(length) = option_length(rest) else { return Err(unterminated(text, rest)) };
            let option = trim(&rest[..length]);
            // Names are short, so a plain loop beats a searcher.
            let colon = option.bytes().position(|byte| byte == b':').unwrap_or(option.len());
            let (name, value) = (&option[..colon], &option[option.len().min(colon + 1)..]);
            let name = trim(name);
            if REPAIRABLE.contains(&name)
                && value.bytes().any(|byte| byte == b':')
                && repairs.len() < REPAIRABLE.len()
                && let Some(error) = missing_semicolon(text, value)
            {
                let end = error.offset - ParseError::at(text, rest, "").offset;
                let value = rest[..end].split_once(':').map_or("", |(_, value)| value.trim());
                options.push(RuleOption { name, keyword: keywords::find(name), value });
                repairs.push(error);
                rest = &rest[end..];
                continue;
            }
            options.push(RuleOption { name, keyword: keywords::find(name), value: trim(value) });
            rest = &rest[length + 1..];
        }
    }

    /// The error for an option that was refused. If a typo explains it, that is reported instead of `reason`.
    pub fn option_error(&self, option: &RuleOption<'_>, reason: String) -> ParseError {
        typographic_quote(self.text, option.value)
            .or_else(|| missing_semicolon(self.text, option.value))
            .or_else(|| {
                let (first, _) = option.name.split_once(char::is_whitespace)?;
                keywords::find(first).map(|_| {
                    ParseError::at(
                        self.text,
                        &option.name[first.len()..],
                        format!("expected `;` after `{first}`"),
                    )
                })
            })
            .unwrap_or_else(|| ParseError::at(self.text, option.name, reason))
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

/// Where the option's `;` is. Snort 3 allows a bare one inside a string, so the first string is skipped.
fn option_length(option: &str) -> Option<usize> {
    let (bytes, mut at, mut quotes) = (option.as_bytes(), 0, 0);
    loop {
        at += find_nearby(*b";\\\"", bytes.get(at..)?)?;
        match bytes[at] {
            b'\\' => at += 1,
            b'"' if quotes > 0 || option[..at].trim_end().ends_with([':', '!']) => quotes += 1,
            b';' if quotes != 1 => return Some(at),
            _ => {}
        }
        at += 1;
    }
}

fn unterminated(text: &str, option: &str) -> ParseError {
    typographic_quote(text, option).unwrap_or_else(|| match option.find('"') {
        Some(quote) if option.contains(';') => {
            ParseError::at(text, &option[quote..], "this string has no closing `\"`")
        }
        _ => ParseError::at(text, &option[option.trim_end().len()..], "expected `;` after the last option"),
    })
}

fn typographic_quote(text: &str, value: &str) -> Option<ParseError> {
    let at = value.find(TYPOGRAPHIC_QUOTES)?;
    Some(ParseError::at(
        text,
        &value[at..],
        "a typographic quote, as pasted from a web page: replace it with a plain \"",
    ))
}

/// Finds a `keyword:` inside a value, outside its string, which means that a `;` was left out.
fn missing_semicolon(text: &str, value: &str) -> Option<ParseError> {
    let (before, name) = embedded_options(value).find(|(_, name)| keywords::find(name).is_some())?;
    Some(ParseError::at(text, before, format!("expected `;` before `{name}`")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bracketed_list_is_one_word_of_the_header() {
        let rule =
            RuleSyntax::parse("alert  tcp [1.1.1.1, ![2.2.2.2 ]]\tany\u{a0}-> $A [1, 2](sid:1;)").unwrap();
        assert_eq!(rule.header, ["alert", "tcp", "[1.1.1.1, ![2.2.2.2 ]]", "any", "->", "$A", "[1, 2]"]);
    }

    #[test]
    fn options_end_at_a_semicolon_that_is_not_escaped_or_quoted() {
        for (options, expected) in [
            (" nocase ;; depth : 4 ; ", &[("nocase", ""), ("depth", "4")][..]),
            ("depth\u{a0}:\u{a0}4\u{a0};", &[("depth", "4")]),
            (r#"msg:"a\;b:(c)";"#, &[("msg", r#""a\;b:(c)""#)]),
            (r#"content:!"a;b", nocase;"#, &[("content", r#"!"a;b", nocase"#)]),
            (r#"reference:url,a"b; rev:1;"#, &[("reference", r#"url,a"b"#), ("rev", "1")]),
        ] {
            let text = format!("alert ip ({options})");
            let rule = RuleSyntax::parse(&text).unwrap();
            assert_eq!(
                Vec::from_iter(rule.options.iter().map(|option| (option.name, option.value))),
                expected
            );
        }
    }

    #[test]
    fn an_error_points_at_its_cause() {
        for (text, from, reason) in [
            ("alert ip", "", "expected `(` and the rule's options"),
            ("alert ip (sid:1;", "", "expected `)` at the rule's end"),
            ("alert ip (sid:1 )", " )", "expected `;` after the last option"),
            ("alert ip (msg:\"a; sid:1;)", "\"a; sid:1;)", "this string has no closing `\"`"),
        ] {
            let error = RuleSyntax::parse(text).err().unwrap();
            assert_eq!((&text[error.offset..], &*error.reason), (from, reason));
        }
    }

    #[test]
    fn a_semicolon_that_suricata_does_without_is_supplied() {
        let rule = RuleSyntax::parse("alert ip (sid:1 rev:2;)").unwrap();
        let options = Vec::from_iter(rule.options.iter().map(|option| (option.name, option.value)));
        assert_eq!(options, [("sid", "1"), ("rev", "2")]);
        let repairs = Vec::from_iter(rule.repairs.iter().map(|repair| (repair.offset, &*repair.reason)));
        assert_eq!(repairs, [(15, "expected `;` before `rev`")]);
    }

    #[test]
    fn a_broken_rules_sid_is_found() {
        let texts = ["alert (msg:\"a; sid : 12; rev", "alert (sid:3; ssid:4;)", "alert (sid:x;)"];
        assert_eq!(texts.map(find_sid), [Some(12), Some(3), None]);
    }
}
