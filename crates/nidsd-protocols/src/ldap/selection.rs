//! The keywords that test one of a request's responses by its place, or any, or all.
//!
//! A rule tests one value at a time, so each code is given once for each way of selecting it. A value has two bytes
//! for that way, and then two codes of three bytes each.

use nidsd_types::RangeSet;
use nidsd_types::grammar::{Parsed, choice, comparison, unquoted, unsigned};

use super::buffers::{RESPONSE_OPERATION, RESULT_CODE};
use super::names::{OPERATIONS, RESULT_CODES};
use crate::buffer::BufferId;
use crate::keyword::{FieldKeyword, FieldTest, Syntax};
use crate::output::Sink;

pub(super) const KEYWORDS: &[FieldKeyword] = &[
    FieldKeyword::new(
        &["ldap.responses.operation"],
        "Compares the operation of `any` response, of `all`, or of the one at a place such as `0` or `-1`.",
        RESPONSE_OPERATION,
        Syntax::Tests(|text| parse(text, OPERATIONS)),
    ),
    FieldKeyword::new(
        &["ldap.responses.result_code"],
        "Compares the code of `any` result, of `all`, or of the one at a place such as `0` or `-1`.",
        RESULT_CODE,
        Syntax::Tests(|text| parse(text, RESULT_CODES)),
    ),
];

/// A transaction has no more responses than this.
pub(super) const MOST_PLACES: usize = 1 << 14;
const CODE_BITS: u32 = 24;
const LARGEST_CODE: u32 = (1 << CODE_BITS) - 1;

#[derive(Clone, Copy)]
pub(super) enum Selection {
    /// These three have only their second code.
    Any,
    FromFirst(usize),
    FromLast(usize),
    /// The lowest and the highest code.
    Extremes,
    /// Two codes with none between them.
    Neighbours,
}

impl Selection {
    fn number(self) -> u32 {
        (match self {
            Self::FromFirst(place) => place,
            Self::FromLast(place) => MOST_PLACES + place,
            Self::Any => 2 * MOST_PLACES,
            Self::Extremes => 2 * MOST_PLACES + 1,
            Self::Neighbours => 2 * MOST_PLACES + 2,
        }) as u32
    }

    pub fn value(self, first: u32, second: u32) -> u64 {
        (u64::from(self.number()) << CODE_BITS | u64::from(first)) << CODE_BITS | u64::from(second)
    }
}

fn parse(text: &str, names: &[(&str, u64)]) -> Parsed<Vec<FieldTest>> {
    let text = unquoted(text.trim());
    let (test, place) = text.split_once(',').map_or((text, "any"), |(test, place)| (test, place.trim()));
    let code = |word: &str| match word.starts_with(|first: char| first.is_ascii_digit()) {
        true => unsigned(word),
        false => choice(word, names),
    };
    let codes = comparison(test, false, code)?.intersection(&RangeSet::range(0, LARGEST_CODE.into()));
    let ranges = Vec::from_iter(codes.ranges().iter().map(|&(low, high)| (low as u32, high as u32)));
    let selection = match (place, place.parse::<isize>()) {
        ("any", _) => Selection::Any,
        ("all", _) => return all_within(&ranges),
        (_, Ok(place)) if place.unsigned_abs() >= MOST_PLACES => {
            return Err(format!("a place must be below {MOST_PLACES}"));
        }
        (_, Ok(place @ 0..)) => Selection::FromFirst(place.unsigned_abs()),
        (_, Ok(place)) => Selection::FromLast(place.unsigned_abs() - 1),
        _ => return Err(format!("expected `any`, `all` or a place, found `{place}`")),
    };
    let add = |set: RangeSet<u64>, &(low, high): &(u32, u32)| {
        set.union(&RangeSet::range(selection.value(0, low), selection.value(0, high)))
    };
    Ok(vec![FieldTest::Number(ranges.iter().fold(RangeSet::default(), add))])
}

/// A comparison passes one range of codes, or all but one range.
fn all_within(ranges: &[(u32, u32)]) -> Parsed<Vec<FieldTest>> {
    let (selection, (first_sign, first), (second_sign, second)) = match *ranges {
        [(low, high)] => (Selection::Extremes, (">=", low), ("<=", high)),
        [(_, below), (above, _)] => (Selection::Neighbours, ("<=", below), (">=", above)),
        _ => return Err("no code passes this comparison".into()),
    };
    let test =
        |offset, length, sign: &str, value| FieldTest::NumberAt { offset, length, sign: sign.into(), value };
    Ok(vec![
        test(0, 2, "=", selection.number()),
        test(2, 3, first_sign, first),
        test(5, 3, second_sign, second),
    ])
}

/// One buffer's codes in a transaction so far. They are kept only while it is wanted.
#[derive(Default)]
pub(super) struct Codes(Vec<u32>);

impl Codes {
    pub fn add(&mut self, buffer: BufferId, code: u32, sink: &mut Sink<'_>) {
        if sink.wants(buffer) {
            let code = code.min(LARGEST_CODE);
            sink.number(buffer, Selection::Any.value(0, code));
            sink.number(buffer, Selection::FromFirst(self.0.len()).value(0, code));
            self.0.push(code);
        }
    }

    /// Adds what is known only once the last response has come.
    pub fn finish(self, buffer: BufferId, sink: &mut Sink<'_>) {
        let Self(mut codes) = self;
        for (place, &code) in codes.iter().rev().enumerate() {
            sink.number(buffer, Selection::FromLast(place).value(0, code));
        }
        codes.sort_unstable();
        codes.dedup();
        let Some((&lowest, &highest)) = codes.first().zip(codes.last()) else { return };
        sink.number(buffer, Selection::Extremes.value(lowest, highest));
        let mut previous = 0;
        for code in codes.into_iter().chain([LARGEST_CODE]) {
            sink.number(buffer, Selection::Neighbours.value(std::mem::replace(&mut previous, code), code));
        }
    }

    pub fn memory(&self) -> usize {
        self.0.capacity() * size_of::<u32>()
    }
}
