//! The keywords of EtherNet/IP and CIP that have a syntax of their own.

use nidsd_types::RangeSet;
use nidsd_types::grammar::{Parsed, comparison, list, negation, unsigned};

use super::buffers::{IS_CIP_RESPONSE, IS_RESPONSE, SERVICE};
use crate::keyword::{FieldKeyword, FieldTest, Syntax};

const REQUEST: Syntax = Syntax::Tests(|value| side(value, false));
const RESPONSE: Syntax = Syntax::Tests(|value| side(value, true));

pub(super) const ALL: &[FieldKeyword] = &[
    FieldKeyword::new(
        &["cip_service"],
        "A CIP message has this service, and perhaps this class and attribute. In Snort it must be a request.",
        SERVICE,
        Syntax::Tests(service),
    )
    .in_snort(),
    FieldKeyword::new(&["cip_req"], "The message holds a CIP request.", IS_CIP_RESPONSE, REQUEST).in_snort(),
    FieldKeyword::new(&["cip_rsp"], "The message holds a CIP response.", IS_CIP_RESPONSE, RESPONSE).in_snort(),
    FieldKeyword::new(&["enip_req"], "The message is an EtherNet/IP request.", IS_RESPONSE, REQUEST).in_snort(),
    FieldKeyword::new(&["enip_rsp"], "The message is an EtherNet/IP response.", IS_RESPONSE, RESPONSE).in_snort(),
];

const LAST_SERVICE: u64 = 0x7f;

fn side(value: &str, is_response: bool) -> Parsed<Vec<FieldTest>> {
    match value {
        "" => Ok(vec![FieldTest::Number(RangeSet::one(is_response.into()))]),
        _ => Err("it takes no value".into()),
    }
}

fn service(value: &str) -> Parsed<Vec<FieldTest>> {
    let test =
        |offset, length, sign: &str, value| FieldTest::NumberAt { offset, length, sign: sign.into(), value };
    let mut parts = list(value);
    let passing = comparison(parts.next().unwrap_or_default(), false, unsigned)?;
    let passing = passing.intersection(&RangeSet::range(0, LAST_SERVICE));
    let (least, greatest) = passing.bounds().ok_or("a service is at most 127")?;
    let mut tests = vec![test(0, 1, ">=", least as u32), test(0, 1, "<=", greatest as u32)];
    tests.extend((least..greatest).filter(|&it| !passing.contains(it)).map(|it| test(0, 1, "!=", it as u32)));
    if let Some(class) = parts.next() {
        tests.push(test(1, 4, "=", unsigned(class)?));
    }
    if let Some((is_negated, attribute)) = parts.next().map(negation) {
        tests.push(test(5, 4, if is_negated { "!=" } else { "=" }, unsigned(attribute)?));
    }
    parts.next().map_or(Ok(tests), |_| Err("expected a service, a class and an attribute at most".into()))
}
