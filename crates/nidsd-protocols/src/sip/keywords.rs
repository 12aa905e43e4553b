//! Snort's SIP keywords.

use nidsd_types::grammar::{Parsed, list, negation, unquoted, unsigned};

use super::buffers::{METHOD, STATUS_CODE};
use crate::keyword::{FieldKeyword, FieldTest, Syntax};

pub(super) const ALL: &[FieldKeyword] = &[
    FieldKeyword::new(
        &["sip_method"],
        "The SIP request has one of these methods, or with `!` another.",
        METHOD,
        Syntax::Tests(methods),
    )
    .in_snort(),
    FieldKeyword::new(
        &["sip_stat_code"],
        "The SIP response has one of these codes; one digit means its hundred.",
        STATUS_CODE,
        Syntax::Tests(codes),
    )
    .in_snort(),
];

fn methods(value: &str) -> Parsed<Vec<FieldTest>> {
    let (negated, methods) = negation(unquoted(value));
    Ok(vec![FieldTest::OneOf { words: list(methods).map(str::to_ascii_lowercase).collect(), negated }])
}

fn codes(value: &str) -> Parsed<Vec<FieldTest>> {
    let mut words = Vec::new();
    for code in unquoted(value).split([',', ' ']).filter(|code| !code.is_empty()) {
        let code: u16 = unsigned(code)?;
        words.extend(
            if code < 10 { code * 100..=code * 100 + 99 } else { code..=code }.map(|code| code.to_string()),
        );
    }
    Ok(vec![FieldTest::OneOf { words, negated: false }])
}
