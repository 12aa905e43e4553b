//! The small grammars that keywords share.

use crate::builder::Lowered;
use crate::{Dialect, RangeSet};

/// Splits `"text" rest` at the first unescaped closing quote. Escapes are left as they are.
pub(crate) fn split_string(value: &str) -> Option<(&str, &str)> {
    let inside = value.strip_prefix('"')?;
    let mut at = 0;
    loop {
        at += memchr::memchr2(b'"', b'\\', inside.as_bytes().get(at..)?)?;
        if inside.as_bytes()[at] == b'"' {
            return Some((&inside[..at], &inside[at + 1..]));
        }
        at += 2;
    }
}

/// Takes a leading `!` off.
pub(super) fn negation(value: &str) -> (bool, &str) {
    value.strip_prefix('!').map_or((false, value), |rest| (true, rest.trim_start()))
}

pub(super) fn unquoted(value: &str) -> &str {
    value.strip_prefix('"').and_then(|inner| inner.strip_suffix('"')).unwrap_or(value)
}

/// The trimmed parts between commas.
pub(super) fn list(value: &str) -> impl Iterator<Item = &str> {
    value.split(',').map(str::trim).filter(|part| !part.is_empty())
}

/// A part's first word, and the rest.
pub(super) fn word_and_rest(part: &str) -> (&str, &str) {
    part.split_once(char::is_whitespace).map_or((part, ""), |(word, rest)| (word, rest.trim_start()))
}

/// A decimal or `0x` number.
pub(crate) fn unsigned<T: TryFrom<u64>>(text: &str) -> Lowered<T> {
    let text = unquoted(text.trim());
    let number = match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        Some(hex) => u64::from_str_radix(hex, 16),
        None => text.parse(),
    };
    let number = number.map_err(|_| format!("expected a number, found `{text}`"))?;
    number.try_into().map_err(|_| format!("{number} is too large"))
}

pub(crate) fn signed(text: &str) -> Lowered<i64> {
    match text.strip_prefix('-') {
        Some(magnitude) => unsigned::<i64>(magnitude).map(|n| -n),
        // Above i64::MAX only `byte_test` has a use for it, and reads the bits back as unsigned.
        None => unsigned::<u64>(text).map(u64::cast_signed),
    }
}

/// A number that may end in `kb`, `mb` or `gb`.
pub(super) fn size(text: &str) -> Lowered<u64> {
    let lower = text.trim().to_ascii_lowercase();
    for (unit, shift) in [("kb", 10), ("kib", 10), ("mb", 20), ("mib", 20), ("gb", 30), ("gib", 30)] {
        if let Some(number) = lower.strip_suffix(unit) {
            return Ok(unsigned::<u64>(number)?.saturating_mul(1 << shift));
        }
    }
    unsigned(text)
}

/// `5`, `!5`, `<5`, `>=5`, `1<>5`, `1-5` or `1<=>5`, with each number read by `number`.
pub(super) fn comparison(
    text: &str,
    ends_included: bool,
    number: impl Fn(&str) -> Lowered<u64>,
) -> Lowered<RangeSet<u64>> {
    let (negated, text) = negation(unquoted(text.trim()).trim());
    let number = |text: &str| number(text.trim());
    let at_least = |text| Ok::<_, String>(RangeSet::range(number(text)?, u64::MAX));
    let at_most = |text| Ok::<_, String>(RangeSet::range(0, number(text)?));
    // A date has hyphens of its own.
    let range = ["<=>", "<>", "-"].iter().find_map(|&sign| Some((sign, text.split_once(sign)?)));
    let set = match range.filter(|_| number(text.trim_start_matches(['<', '>', '='])).is_err()) {
        Some((sign, (low, high))) if sign == "<=>" || ends_included => {
            RangeSet::range(number(low)?, number(high)?)
        }
        Some((_, (low, high))) => at_most(low)?.union(&at_least(high)?).complement(),
        None => match text.split_at(text.find(|c| !matches!(c, '<' | '>' | '=')).unwrap_or(text.len())) {
            ("<", limit) => at_least(limit)?.complement(),
            ("<=", limit) => at_most(limit)?,
            (">", limit) => at_most(limit)?.complement(),
            (">=", limit) => at_least(limit)?,
            ("" | "=" | "==", value) => RangeSet::one(number(value)?),
            (sign, _) => return Err(format!("`{sign}` is no comparison")),
        },
    };
    Ok(if negated { set.complement() } else { set })
}

/// A comparison of lengths, whose `<>` includes its ends in Snort 2 alone.
pub(super) fn lengths(text: &str, dialect: Dialect) -> Lowered<RangeSet<u64>> {
    comparison(text, dialect == Dialect::Snort2, size)
}

/// The value that `word` has in `table`.
pub(super) fn choice<T: Copy>(word: &str, table: &[(&str, T)]) -> Lowered<T> {
    table.iter().find(|(name, _)| name.eq_ignore_ascii_case(word.trim())).map(|&(_, value)| value).ok_or_else(
        || {
            let names: Vec<_> = table.iter().map(|&(name, _)| name).collect();
            format!("expected one of {}, found `{word}`", names.join(", "))
        },
    )
}

/// Comma-separated `name` and `name value` parts, in any order. Each must be taken before [`Self::finish`].
pub(crate) struct Settings<'a>(Vec<(&'a str, &'a str)>);

impl<'a> Settings<'a> {
    pub fn new(parts: impl Iterator<Item = &'a str>) -> Self {
        Self(parts.map(word_and_rest).collect())
    }

    pub fn parse(value: &'a str) -> Self {
        Self::new(list(value))
    }

    pub fn take(&mut self, name: &str) -> Option<&'a str> {
        let at = self.0.iter().position(|(key, _)| key.eq_ignore_ascii_case(name))?;
        Some(self.0.remove(at).1)
    }

    pub fn flag(&mut self, name: &str) -> bool {
        let at = self.0.iter().position(|(key, value)| key.eq_ignore_ascii_case(name) && value.is_empty());
        at.map(|at| self.0.remove(at)).is_some()
    }

    pub fn required(&mut self, name: &str) -> Lowered<&'a str> {
        self.take(name).ok_or_else(|| format!("`{name}` is missing"))
    }

    pub fn number<T: TryFrom<u64>>(&mut self, name: &str) -> Lowered<Option<T>> {
        self.take(name).map(unsigned).transpose()
    }

    pub fn finish(self) -> Lowered {
        self.0.first().map_or(Ok(()), |(name, _)| Err(format!("`{name}` is not expected here")))
    }
}
