//! The DNP3 keywords that have a syntax of their own.

use nidsd_types::RangeSet;
use nidsd_types::grammar::{Parsed, Settings, choice, list, unquoted, unsigned};

use super::buffers::{INDICATION_BITS, INDICATIONS, OBJECT};
use crate::keyword::{FieldKeyword, FieldTest, Syntax};

pub(super) const ALL: &[FieldKeyword] = &[
    FieldKeyword::new(
        &["dnp3_ind"],
        "A DNP3 response has one of these internal indications.",
        INDICATIONS,
        Syntax::Tests(indications),
    )
    .in_snort(),
    FieldKeyword::new(
        &["dnp3_obj"],
        "A DNP3 message has an object of this group and variation.",
        OBJECT,
        Syntax::Tests(object),
    )
    .in_snort(),
];

/// Snort 3 separates them with spaces, and the others with commas.
fn indications(value: &str) -> Parsed<Vec<FieldTest>> {
    let mut names = unquoted(value).split([',', ' ']).filter(|name| !name.is_empty());
    let bits = |name| unsigned(name).or_else(|_| choice(name, INDICATION_BITS));
    match names.try_fold(0u16, |all, name| bits(name).map(|bits| all | bits))? {
        0 => Err("expected an indication".into()),
        bits => Ok(vec![FieldTest::NumberAt { offset: 6, length: 2, sign: "&".into(), value: bits.into() }]),
    }
}

/// `12,1`, or Snort 3's `group 12, var 1`.
fn object(value: &str) -> Parsed<Vec<FieldTest>> {
    let kind = match Vec::from_iter(list(value))[..] {
        _ if value.starts_with(|first: char| first.is_ascii_alphabetic()) => {
            let mut settings = Settings::parse(value);
            let kind = [settings.number("group")?.unwrap_or(0), settings.number("var")?.unwrap_or(0)];
            settings.finish().map(|()| kind)?
        }
        [group, variation] => [unsigned(group)?, unsigned(variation)?],
        _ => return Err("expected a group and a variation".into()),
    };
    Ok(vec![FieldTest::Number(RangeSet::one(u16::from_be_bytes(kind).into()))])
}
