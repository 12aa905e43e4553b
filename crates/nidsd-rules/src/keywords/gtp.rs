//! Snort's tests of GTP's control messages, each of which is one datagram.

use nidsd_types::RangeSet;
use nidsd_types::grammar::{unquoted, unsigned};

use super::keyword::Keyword;
use crate::builder::{Builder, Lowered};
use crate::check::Check;
use crate::dialect::Dialects;
use crate::rule::{Fact, Input, Section};
use crate::transform::Transform;

const PORTS: [u64; 3] = [2123, 2152, 3386];

pub(super) fn keywords() -> Vec<Keyword> {
    let keywords = [
        Keyword::new(&["gtp_version"], "The GTP message has this version, from 0 to 2.", |rule, value| {
            let version = Some(unsigned(value)?).filter(|&it: &u64| it <= 2).ok_or("expected 0, 1 or 2")?;
            test_byte(rule, 0, RangeSet::range(version << 5, version << 5 | 0x1f))
        }),
        Keyword::new(&["gtp_type"], "The GTP message has one of these types, by number.", |rule, value| {
            let types = unquoted(value).split([' ', ',']).filter(|it| !it.is_empty());
            let types =
                types.map(|it| number(it).map(|it| (it.into(), it.into()))).collect::<Lowered<_>>()?;
            test_byte(rule, 1, types)
        }),
        Keyword::new(
            &["gtp_info"],
            "Selects the GTP message's information element of this number.",
            |rule, value| {
                rule.select(Input::Payload).transforms.push(Transform::GtpElement(number(value)?));
                rule.push(Check::Length { lengths: RangeSet::all(), relative: false })?;
                require_gtp(rule)
            },
        ),
    ];
    keywords.into_iter().map(|keyword| keyword.only(Dialects::SNORT)).collect()
}

fn number(text: &str) -> Lowered<u8> {
    unsigned(text).map_err(|reason| format!("{reason}; names are not supported"))
}

fn require_gtp(rule: &mut Builder<'_>) -> Lowered {
    rule.require(Fact::UdpPort, PORTS.into_iter().map(|port| (port, port)).collect())
}

fn test_byte(rule: &mut Builder<'_>, offset: usize, values: RangeSet<u64>) -> Lowered {
    let (transforms, checks) = (vec![Transform::Byte(offset)], vec![Check::Number(values)]);
    rule.rule.sections.push(Section { transforms, checks, ..Section::new(Input::Payload) });
    require_gtp(rule)
}
