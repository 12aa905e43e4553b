//! Suricata's `modbus` keyword.

use nidsd_types::RangeSet;
use nidsd_types::grammar::{Parsed, Settings, choice, comparison, negation, unsigned, word_and_rest};

use super::buffers::OPERATION;
use super::message::category::{ASSIGNED, RESERVED, UNASSIGNED, USER};
use super::message::{EXCEPTION, access};
use super::operation::{self, GROUP_SIZE, Place};
use crate::keyword::{FieldKeyword, FieldTest, Syntax};

pub(super) const ALL: &[FieldKeyword] = &[FieldKeyword::new(
    &["modbus"],
    "A Modbus request is for this `unit`, has this `function`, or makes this `access` to an address or value.",
    OPERATION,
    Syntax::Tests(request),
)];

const ANY_CATEGORY: u8 = ASSIGNED | UNASSIGNED | USER | RESERVED;
#[rustfmt::skip]
const CATEGORIES: &[(&str, u8)] = &[
    ("assigned", ASSIGNED), ("unassigned", UNASSIGNED), ("public", ASSIGNED | UNASSIGNED), ("user", USER),
    ("reserved", RESERVED), ("all", ANY_CATEGORY),
];
#[rustfmt::skip]
const TABLES: &[(&str, u8)] = &[
    ("discretes", access::DISCRETES), ("coils", access::COILS), ("input", access::INPUT),
    ("holding", access::HOLDING),
];

fn test(Place(offset, length): Place, sign: &str, value: impl Into<u32>) -> FieldTest {
    FieldTest::NumberAt { offset, length, sign: sign.into(), value: value.into() }
}

/// The least and the greatest number that pass a comparison.
fn range(text: &str) -> Parsed<(u32, u32)> {
    let numbers = comparison(text, false, |text| unsigned::<u32>(text).map(u64::from))?;
    match numbers.intersection(&RangeSet::range(0, u32::MAX.into())).ranges() {
        &[(least, greatest)] => Ok((least as u32, greatest as u32)),
        _ => Err(format!("expected a number or one range of them, found `{text}`")),
    }
}

fn within(place: Place, text: &str) -> Parsed<[FieldTest; 2]> {
    range(text).map(|(least, greatest)| [test(place, ">=", least), test(place, "<=", greatest)])
}

fn request(value: &str) -> Parsed<Vec<FieldTest>> {
    let (mut settings, mut tests) = (Settings::parse(value), Vec::new());
    if let Some(unit) = settings.take("unit") {
        tests.extend(within(operation::UNIT, unit)?);
    }
    if let Some(function) = settings.take("function") {
        tests.push(function_test(function)?);
        tests.extend(settings.number::<u16>("subfunction")?.map(|it| test(operation::SUBFUNCTION, "=", it)));
    } else if let Some(kind) = settings.take("access") {
        tests.extend(access_tests(kind, &mut settings)?);
    }
    settings.finish()?;
    if tests.is_empty() { Err("expected `unit`, `function` or `access`".into()) } else { Ok(tests) }
}

fn function_test(text: &str) -> Parsed<FieldTest> {
    if text.starts_with(|first: char| first.is_ascii_digit()) {
        let code: u8 = unsigned(text)?;
        return Ok(test(
            if code & EXCEPTION == 0 { operation::FUNCTION } else { operation::CODE },
            "=",
            code,
        ));
    }
    let (is_negated, name) = negation(text);
    let categories = choice(name, CATEGORIES)?;
    Ok(test(operation::CATEGORY, "&", if is_negated { !categories } else { categories }))
}

fn access_tests(text: &str, settings: &mut Settings<'_>) -> Parsed<Vec<FieldTest>> {
    let (kind, table) = word_and_rest(text);
    let kind = choice(kind, &[("read", access::READ), ("write", access::WRITE)])?;
    let mut tests = vec![test(operation::ACCESS, "&", kind)];
    if !table.is_empty() {
        let bit = choice(table, TABLES)?;
        if kind == access::WRITE && matches!(bit, access::DISCRETES | access::INPUT) {
            return Err(format!("`{table}` can only be read"));
        }
        tests.push(test(operation::ACCESS, "&", bit));
    }
    let Some((least, greatest)) = settings.take("address").map(range).transpose()? else { return Ok(tests) };
    tests.extend([test(operation::LAST, ">=", least.max(1)), test(operation::FIRST, "<=", greatest)]);
    if let Some(value) = settings.take("value") {
        if least != greatest {
            return Err("a `value` needs a single address".into());
        }
        tests.push(test(operation::GROUP, "=", least / GROUP_SIZE));
        tests.push(test(operation::WRITTEN, "&", 1u32 << (least % GROUP_SIZE)));
        tests.extend(within(operation::VALUE, value)?);
    }
    Ok(tests)
}

#[cfg(test)]
mod tests {
    use super::request;

    #[test]
    fn a_form_with_no_meaning_is_refused() {
        for (value, reason) in [
            ("", "expected `unit`, `function` or `access`"),
            ("access write input", "`input` can only be read"),
            ("access write, value 1", "`value` is not expected here"),
            ("access write, address >1, value 1", "a `value` needs a single address"),
            ("function 3, access read", "`access` is not expected here"),
            ("function 256", "256 is too large"),
            ("unit 4<>5", "expected a number or one range of them, found `4<>5`"),
        ] {
            assert_eq!(request(value), Err(reason.into()));
        }
    }
}
