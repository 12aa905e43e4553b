//! Rule keywords that test a buffer in a syntax of their own.

use nidsd_types::RangeSet;
use nidsd_types::grammar::{Parsed, choice, comparison, list, negation, unquoted, unsigned};

use crate::buffer::BufferId;

/// One such keyword. A buffer's plain keyword needs none: it follows from the buffer's kind.
#[derive(Clone, Copy, Debug)]
pub struct FieldKeyword {
    pub names: &'static [&'static str],
    /// What it tests, as a sentence.
    pub help: &'static str,
    pub buffer: BufferId,
    pub syntax: Syntax,
    /// Snort has it too.
    pub is_in_snort: bool,
}

impl FieldKeyword {
    pub(crate) const fn new(
        names: &'static [&'static str],
        help: &'static str,
        buffer: BufferId,
        syntax: Syntax,
    ) -> Self {
        Self { names, help, buffer, syntax, is_in_snort: false }
    }

    pub(crate) const fn in_snort(self) -> Self {
        Self { is_in_snort: true, ..self }
    }
}

/// How a keyword's value is read.
#[derive(Clone, Copy, Debug)]
pub enum Syntax {
    /// A quoted content, found anywhere in the buffer.
    Text { nocase: bool },
    /// A quoted content, found after a dot at the buffer's end, in either case.
    Extension,
    /// This function turns it into tests, which one value of the buffer must all pass.
    Tests(fn(&str) -> Parsed<Vec<FieldTest>>),
}

/// A test of a buffer's value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FieldTest {
    /// It is a number in this set.
    Number(RangeSet<u64>),
    /// In lower case it is one of these words, or with `negated` none.
    OneOf {
        words: Vec<String>,
        negated: bool,
    },
    StartsWith(Vec<u8>),
    /// The big-endian number at `offset` stands to `value` as `sign` says, such as `<=`.
    NumberAt {
        offset: u8,
        length: u8,
        sign: String,
        value: u32,
    },
}

/// Tests a byte of flags, by their names as in `fin,!comp`, by a mask as in `&0x40=0x40`, or as a number.
pub(crate) fn flag_tests(text: &str, names: &[(&str, u8)]) -> Parsed<Vec<FieldTest>> {
    let text = unquoted(text.trim());
    let passing = |passes: &dyn Fn(u8) -> bool| {
        (0..=u8::MAX).filter(|&byte| passes(byte)).map(|byte| (u64::from(byte), u64::from(byte))).collect()
    };
    let bytes = if let Some(test) = text.strip_prefix('&') {
        let (mask, value) = test.split_once('=').ok_or("expected `&mask=value`")?;
        let (mask, is_negated) = mask.strip_suffix('!').map_or((mask, false), |mask| (mask, true));
        let (mask, value) = (unsigned::<u8>(mask)?, unsigned::<u8>(value)?);
        passing(&|byte| (byte & mask == value) != is_negated)
    } else if negation(text).1.starts_with(char::is_alphabetic) {
        let (mut mask, mut value) = (0, 0);
        for (is_negated, name) in list(text).map(negation) {
            let bit = choice(name, names)?;
            if mask & bit != 0 {
                return Err(format!("`{name}` is given twice"));
            }
            (mask, value) = (mask | bit, if is_negated { value } else { value | bit });
        }
        passing(&|byte| byte & mask == value)
    } else {
        comparison(text, false, |number| unsigned::<u8>(number).map(u64::from))?
    };
    Ok(vec![FieldTest::Number(bytes)])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_are_tested_by_name_by_mask_or_as_a_number() {
        let tests = |text| flag_tests(text, &[("a", 1), ("b", 2)]);
        let passing = |text| match &tests(text).unwrap()[..] {
            [FieldTest::Number(set)] => Vec::from_iter((0..6).filter(|&byte| set.contains(byte))),
            other => panic!("{other:?}"),
        };
        assert_eq!(passing("a, !b"), [1, 5]);
        assert_eq!(passing("&0x2=2"), [2, 3]);
        assert_eq!(passing("&3!=0"), [1, 2, 3, 5]);
        assert_eq!(passing(">3"), [4, 5]);
        assert!(["a,!a", "c", "&1", "256", ""].iter().all(|text| tests(text).is_err()));
    }
}
