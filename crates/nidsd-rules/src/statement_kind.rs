//! Tells rules from directives, such as `var` and `include`, by a statement's first word.

use crate::text::trim;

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

/// Lines of a `snort.conf` that configure Snort itself.
pub(crate) const SNORT_DIRECTIVES: [&str; 8] = [
    "config",
    "preprocessor",
    "output",
    "dynamicpreprocessor",
    "dynamicengine",
    "dynamicdetection",
    "dynamicoutput",
    "attribute_table",
];

/// Whether the text begins as a rule does, with an action and then a protocol or an option list.
pub(crate) fn starts_rule(text: &str) -> bool {
    let text = trim(text);
    let length = text.bytes().take_while(|&byte| byte.is_ascii_alphabetic() || byte == b'_').count();
    let (action, rest) = text.split_at(length);
    // Snort's `config` directive shares its first word with Suricata's action.
    ACTIONS.iter().any(|known| known.eq_ignore_ascii_case(action))
        && rest.chars().next().is_none_or(|c| c.is_whitespace() || matches!(c, '(' | ':'))
        && (action != "config" || rest.contains("->"))
        && !rest.trim_start().starts_with(';')
}

/// The first word, and the rest of the line.
pub(crate) fn first_word(text: &str) -> (&str, &str) {
    text.trim()
        .split_once(char::is_whitespace)
        .map_or((text.trim(), ""), |(word, rest)| (word, rest.trim_start()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_starts_with_an_action() {
        for text in
            ["alert tcp", "  DROP\tip", "alert(sid:1;)", "accept:hook tcp", "alert", "config ip a b -> c d"]
        {
            assert!(starts_rule(text), "{text}");
        }
        for text in
            ["", "var A 1", "alerts tcp", "alert-x tcp", "alert ; sid:1;)", "alert;", "config detection: x"]
        {
            assert!(!starts_rule(text), "{text}");
        }
    }
}
