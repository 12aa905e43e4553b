//! The regex translator: a pattern finds on the lazy DFA what it finds on PCRE2.

use std::sync::Arc;

use nidsd_detect::{Regexes, validate_regex};
use nidsd_rules::RegexSource;

use crate::{Target, pieces};

pub const REGEX: Target = Target { name: "regex", check, seeds };

/// The translator declines comments, so a pattern that starts with one runs on PCRE2.
const COMMENT: &[u8] = b"(?#)";

fn check(input: &[u8]) {
    let mut pieces = pieces::split(input);
    let Some((flags, pattern)) = pieces.next() else { return };
    let [caseless, dot_all, multi_line, anchored, dollar_end_only, ungreedy] =
        std::array::from_fn(|bit| flags >> bit & 1 == 1);
    let source = |pattern: &[u8]| {
        let pattern = pattern.into();
        let extended = false;
        Arc::new(RegexSource {
            pattern,
            caseless,
            dot_all,
            multi_line,
            extended,
            anchored,
            dollar_end_only,
            ungreedy,
        })
    };
    let (tested, reference) = (source(pattern), source(&[COMMENT, pattern].concat()));
    if validate_regex(&tested).is_err() {
        return;
    }
    let mut regexes = Regexes::new(10_000);
    for (from, subject) in pieces {
        let from = usize::from(from).min(subject.len());
        let [Ok(first), Ok(later)] = [0, from].map(|from| regexes.find(&reference, subject, from)) else {
            return;
        };
        let context =
            || format!("/{}/ {flags:06b} on {} from {from}", pattern.escape_ascii(), subject.escape_ascii());
        if let Ok(end) = regexes.any_end(&tested, subject) {
            assert_eq!(end.is_some(), first.is_some(), "{}", context());
        }
        if let Ok(found) = regexes.find(&tested, subject, from) {
            assert_eq!(found, later, "{}", context());
        }
    }
}

fn seeds() -> Vec<Vec<u8>> {
    let samples = [
        (r"^\d+x$", "12x\n"),
        (r"(?i)a(?-i:b|c)*?d", "xAbcd"),
        (r"[^\S\n][]a-f\b][\w-]{1,2}", " ]_-"),
        (r"\bab\B.\h\v\x41\0\e", "abc \nA\0\x1b"),
        (r"\A(?P<n>a|ab)(?s:.)+?\Z", "ab\n\n"),
        (r"(?m)^a{2,}$\n?\z", "b\naaa\n"),
        (r"[a&&b]\<{,2}|\W{2}", "&<{,2}"),
        ("a{\t,2}", "aa"),
        (r"\/[a-z0-9]{4}\.php\?id=[^&]*(?:&|$)", "/ab12.php?id=7&"),
    ];
    let encode = |(pattern, subject): (&str, &str)| {
        pieces::join([(0, pattern.into()), (0, subject.into()), (1, "aab\nAB 1".into())])
    };
    samples.map(encode).into()
}
