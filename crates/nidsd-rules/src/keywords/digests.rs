//! Snort 3's tests for bytes that the rule doesn't spell out: by their hash, or as a kind of sensitive data.

use nidsd_types::grammar::{Settings, negation, split_string};

use super::keyword::{Keyword, Role};
use super::regex;
use crate::builder::{Builder, Lowered};
use crate::check::{Check, CountTest, DigestTest, RegexSource, Value};
use crate::dialect::Dialects;

/// Each with whether its digits must pass Luhn's check.
const SENSITIVE: [(&str, &str, bool); 5] = [
    ("credit_card", r"\b[3-6]\d{3}[ .-]?(?:\d{4}[ .-]?\d{4}[ .-]?\d{1,4}|\d{6}[ .-]?\d{4,5})\b", true),
    ("us_social", r"\b(?!000|666|9)\d{3}-(?!00)\d\d-(?!0000)\d{4}\b", false),
    ("us_social_nodashes", r"\b(?!000|666|9)\d{3}(?!00)\d\d(?!0000)\d{4}\b", false),
    ("email", r"\b[\w.%+-]{1,64}@(?:[A-Za-z0-9-]{1,63}\.)+[A-Za-z]{2,63}\b", false),
    ("us_phone", r"(?:\+?\b1[ .-]?[2-9]\d\d|\([2-9]\d\d\)|\b[2-9]\d\d)[ .-]?[2-9]\d\d[ .-]?\d{4}\b", false),
];

pub(super) fn keywords() -> Vec<Keyword> {
    let hash = |names, title: &str, size| {
        let help = format!(
            "The `length` bytes at `offset`, perhaps `relative`, have this {title}, or with `!` don't."
        );
        Keyword::new(names, help, move |rule, value| digest(rule, value, size))
    };
    let keywords = [
        hash(&["md5"], "MD5", 16),
        hash(&["sha256"], "SHA-256", 32),
        hash(&["sha512"], "SHA-512", 64),
        Keyword::new(
            &["sd_pattern"],
            "A regex, `credit_card`, `us_social`, `us_social_nodashes`, `email` or `us_phone` occurs `threshold` times.",
            sensitive_data,
        ),
    ];
    keywords.into_iter().map(|keyword| keyword.only(Dialects::SNORT3).role(Role::OtherTest)).collect()
}

fn digest(rule: &mut Builder<'_>, value: &str, size: usize) -> Lowered {
    let (negated, value) = negation(value);
    let (text, options) = split_string(value).ok_or("expected a string in double quotes")?;
    let digest = hex::decode(text.replace(['|', ' '], "")).ok().filter(|it| it.len() == size);
    let digest = digest.ok_or_else(|| format!("expected a hash of {} hex digits", 2 * size))?.into();
    let mut settings = Settings::parse(options);
    let length =
        settings.number("length")?.filter(|&it| it > 0).ok_or("expected a `length` from 1 to 65535")?;
    let offset = settings.take("offset").map_or(Ok(Value::ZERO), |it| rule.value(it))?;
    let relative = settings.flag("relative");
    settings.finish()?;
    rule.push(Check::Digest(Box::new(DigestTest { digest, length, offset, relative, negated })))
}

fn sensitive_data(rule: &mut Builder<'_>, value: &str) -> Lowered {
    let (text, options) = split_string(value).ok_or("expected a string in double quotes")?;
    let mut settings = Settings::parse(options);
    let least = settings.number("threshold")?.unwrap_or(1);
    settings.finish()?;
    let (_, pattern, is_card) =
        SENSITIVE.into_iter().find(|row| row.0 == text).unwrap_or((text, text, false));
    let source = regex::validated(rule, pattern, RegexSource::default())?;
    rule.push(Check::Count(CountTest { source, least, is_card }))
}
