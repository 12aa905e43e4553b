//! `ike.chosen_sa_attribute`, and the values that it tests.

use nidsd_types::RangeSet;
use nidsd_types::grammar::{Parsed, choice, comparison, unquoted, unsigned};

use super::buffers::{CHOSEN_ATTRIBUTE, SEVERAL_CHOSEN};
use super::names::ATTRIBUTES;
use super::proposal::{ENCRYPTION, GROUP, INTEGRITY, PRF, offers, proposals};
use crate::keyword::{FieldKeyword, FieldTest, Syntax};
use crate::output::Sink;

pub(super) const KEYWORD: FieldKeyword = FieldKeyword::new(
    &["ike.chosen_sa_attribute"],
    "Compares an attribute of the SA that the server chose, as in `alg_hash=2` or `sa_key_length<256`.",
    CHOSEN_ATTRIBUTE,
    Syntax::Tests(parse),
);

/// The attribute of version 1 that each of version 2's transforms stands for.
const ATTRIBUTE_OF: [(u8, u16); 4] = [(ENCRYPTION, 1), (INTEGRITY, 3), (GROUP, 4), (PRF, 13)];

pub(super) fn value_of(attribute: u16, value: u32) -> u64 {
    u64::from(attribute) << 32 | u64::from(value)
}

fn parse(text: &str) -> Parsed<Vec<FieldTest>> {
    let text = unquoted(text.trim());
    let (name, test) =
        text.split_at(text.find(['=', '<', '>', '!']).ok_or("expected a name, `=` and a number")?);
    let attribute = choice(name, &Vec::from_iter(ATTRIBUTES.iter().map(|it| it.key).zip(1..)))?;
    let values = comparison(test, false, unsigned)?.intersection(&RangeSet::range(0, u32::MAX.into()));
    let of_attribute = |set: RangeSet<u64>, &(low, high): &(u64, u64)| {
        set.union(&RangeSet::range(value_of(attribute, low as u32), value_of(attribute, high as u32)))
    };
    Ok(vec![FieldTest::Number(values.ranges().iter().fold(RangeSet::default(), of_attribute))])
}

/// Takes the contents of the server's SA payload.
pub(super) fn emit(version: u8, association: &[u8], sink: &mut Sink<'_>) {
    let has_several = if version == 1 {
        for (attribute, value) in offers(association).take(1).flatten() {
            value.inspect(|&value| sink.number(CHOSEN_ATTRIBUTE, value_of(attribute, value)));
        }
        offers(association).nth(1).is_some()
    } else {
        for (kind, number) in proposals(2, association).take(1).flat_map(|proposal| proposal.algorithms()) {
            let row = ATTRIBUTE_OF.iter().find(|row| row.0 == kind);
            row.inspect(|row| sink.number(CHOSEN_ATTRIBUTE, value_of(row.1, number.into())));
        }
        proposals(2, association).nth(1).is_some()
    };
    if has_several {
        sink.event(SEVERAL_CHOSEN);
    }
}
