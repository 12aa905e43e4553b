//! The small grammars that the values of rule keywords share.

use crate::RangeSet;

/// A value, or what is wrong with its text.
pub type Parsed<T = ()> = Result<T, String>;

/// Splits `"text" rest` at the first unescaped closing quote. Escapes are left as they are.
pub fn split_string(value: &str) -> Option<(&str, &str)> {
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
pub fn negation(value: &str) -> (bool, &str) {
    value.strip_prefix('!').map_or((false, value), |rest| (true, rest.trim_start()))
}

pub fn unquoted(value: &str) -> &str {
    value.strip_prefix('"').and_then(|inner| inner.strip_suffix('"')).unwrap_or(value)
}

/// The trimmed parts between commas.
pub fn list(value: &str) -> impl Iterator<Item = &str> {
    value.split(',').map(str::trim).filter(|part| !part.is_empty())
}

/// A part's first word, and the rest.
pub fn word_and_rest(part: &str) -> (&str, &str) {
    part.split_once(char::is_whitespace).map_or((part, ""), |(word, rest)| (word, rest.trim_start()))
}

/// A decimal or `0x` number.
pub fn unsigned<T: TryFrom<u64>>(text: &str) -> Parsed<T> {
    let text = unquoted(text.trim());
    let number = match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        Some(hex) => u64::from_str_radix(hex, 16),
        None => text.parse(),
    };
    let number = number.map_err(|_| format!("expected a number, found `{text}`"))?;
    number.try_into().map_err(|_| format!("{number} is too large"))
}

pub fn signed(text: &str) -> Parsed<i64> {
    match text.strip_prefix('-') {
        Some(magnitude) => unsigned::<i64>(magnitude).map(|n| -n),
        // Above i64::MAX only `byte_test` has a use for it, and reads the bits back as unsigned.
        None => unsigned::<u64>(text).map(u64::cast_signed),
    }
}

/// A number that may end in `kb`, `mb` or `gb`, which are powers of 1,024.
pub fn size(text: &str) -> Parsed<u64> {
    unsigned(text)
        .or_else(|error| parse_size::Config::new().with_binary().parse_size(text.trim()).map_err(|_| error))
}

/// `5`, `!5`, `<5`, `>=5`, `1<>5`, `1-5` or `1<=>5`, with each number read by `number`.
pub fn comparison(
    text: &str,
    ends_included: bool,
    number: impl Fn(&str) -> Parsed<u64>,
) -> Parsed<RangeSet<u64>> {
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

/// The value that `word` has in `table`.
pub fn choice<T: Copy>(word: &str, table: &[(&str, T)]) -> Parsed<T> {
    table.iter().find(|(name, _)| name.eq_ignore_ascii_case(word.trim())).map(|&(_, value)| value).ok_or_else(
        || {
            let names: Vec<_> = table.iter().map(|&(name, _)| name).collect();
            format!("expected one of {}, found `{word}`", names.join(", "))
        },
    )
}

/// Comma-separated `name` and `name value` parts, in any order. Each must be taken before [`Self::finish`].
pub struct Settings<'a>(Vec<(&'a str, &'a str)>);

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

    pub fn required(&mut self, name: &str) -> Parsed<&'a str> {
        self.take(name).ok_or_else(|| format!("`{name}` is missing"))
    }

    pub fn number<T: TryFrom<u64>>(&mut self, name: &str) -> Parsed<Option<T>> {
        self.take(name).map(unsigned).transpose()
    }

    pub fn finish(self) -> Parsed {
        self.0.first().map_or(Ok(()), |(name, _)| Err(format!("`{name}` is not expected here")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comparison_is_the_set_of_numbers_that_pass() {
        let passing =
            |text| Vec::from_iter((0..7).filter(|&n| comparison(text, false, size).unwrap().contains(n)));
        assert_eq!(passing("<2"), [0, 1]);
        assert_eq!(passing(">= 5"), [5, 6]);
        assert_eq!(passing("1<>4"), [2, 3]);
        assert_eq!(passing("1-4"), [2, 3]);
        assert_eq!(passing("!1<=>4"), [0, 5, 6]);
        assert!(comparison("=>3", false, size).is_err());
    }

    #[test]
    fn sizes_count_in_1024s() {
        assert_eq!(["0x10", "2kb", "1 MiB"].map(size), [16, 2048, 1 << 20].map(Ok));
        assert!(size("2 kilos").is_err());
    }
}
