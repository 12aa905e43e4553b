//! The DCE/RPC keywords that have a syntax of their own.

use nidsd_types::RangeSet;
use nidsd_types::grammar::{Parsed, comparison, list, unquoted, unsigned};

use super::buffers::{INTERFACE, OPNUM};
use crate::keyword::{FieldKeyword, FieldTest, Syntax};

pub(super) const ALL: &[FieldKeyword] = &[
    FieldKeyword::new(
        &["dce_iface", "dcerpc.iface"],
        "The call is to this DCE/RPC interface, perhaps of a version.",
        INTERFACE,
        Syntax::Tests(interface),
    )
    .in_snort(),
    FieldKeyword::new(
        &["dce_opnum", "dcerpc.opnum"],
        "The call has one of these operation numbers.",
        OPNUM,
        Syntax::Tests(operations),
    )
    .in_snort(),
];

fn interface(value: &str) -> Parsed<Vec<FieldTest>> {
    let mut parts = list(value);
    let digits = parts.next().unwrap_or_default().trim_start_matches("uuid").trim().replace('-', "");
    let uuid = hex::decode(digits).ok().filter(|uuid| uuid.len() == 16).ok_or("expected a UUID")?;
    let (mut tests, mut any_fragment) = (vec![FieldTest::StartsWith(uuid)], false);
    for part in parts {
        if part == "any_frag" {
            any_fragment = true;
            continue;
        }
        let part = part.trim_start_matches("version").trim();
        let (sign, version) = part.split_at(part.find(|c: char| c.is_ascii_digit()).unwrap_or(0));
        let sign = match sign.trim() {
            "" => "=",
            "!" => "!=",
            sign => sign,
        };
        tests.push(FieldTest::NumberAt {
            offset: 16,
            length: 2,
            sign: sign.into(),
            value: unsigned(version)?,
        });
    }
    tests.extend((!any_fragment).then(|| FieldTest::NumberAt {
        offset: 18,
        length: 1,
        sign: "=".into(),
        value: 1,
    }));
    Ok(tests)
}

fn operations(value: &str) -> Parsed<Vec<FieldTest>> {
    let mut parts = unquoted(value).split([',', ' ']).filter(|part| !part.is_empty());
    let numbers = parts.try_fold(RangeSet::default(), |all, part| {
        comparison(part, true, unsigned).map(|some| some.union(&all))
    })?;
    Ok(vec![FieldTest::Number(numbers)])
}
