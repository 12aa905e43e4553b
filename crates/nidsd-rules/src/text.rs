//! Splitting and trimming for the loops that see every byte of a feed.

use wide::u8x16;

/// As [`str::trim`], but quick for the usual text, which has no space at either end.
#[inline]
pub(crate) fn trim(text: &str) -> &str {
    let is_trimmed = matches!(text.as_bytes(), [b'!'..=b'~', .., b'!'..=b'~'] | []);
    if is_trimmed { text } else { text.trim() }
}

/// The first place of any of the `wanted` bytes. Over an option's few bytes, `memchr3` spends longer on starting up.
#[inline]
pub(crate) fn find_nearby(wanted: [u8; 3], bytes: &[u8]) -> Option<usize> {
    let (blocks, rest) = bytes.as_chunks();
    for (nth, &block) in blocks.iter().enumerate() {
        let [a, b, c] = wanted.map(|byte| u8x16::from(block).simd_eq(u8x16::splat(byte)));
        let found = (a | b | c).to_bitmask();
        if found != 0 {
            return Some(nth * block.len() + found.trailing_zeros() as usize);
        }
    }
    Some(bytes.len() - rest.len() + rest.iter().position(|byte| wanted.contains(byte))?)
}

/// Splits at the separators outside `[...]`, and leaves out empty parts. Also says whether there are as many
/// `]` as `[`.
pub(crate) fn split_outside_brackets(text: &str, is_separator: impl Fn(char) -> bool) -> (Vec<&str>, bool) {
    let (mut parts, mut start, mut depth) = (Vec::with_capacity(8), 0, 0_i32);
    let is_plain = |byte: &u8| byte.is_ascii() && !b"[]".contains(byte) && !is_separator(char::from(*byte));
    let mut at = 0;
    loop {
        let rest = &text.as_bytes()[at..];
        // A list of addresses can be kilobytes long.
        let skipped = if depth > 0 {
            memchr::memchr2(b'[', b']', rest)
        } else {
            rest.iter().position(|it| !is_plain(it))
        };
        at += skipped.unwrap_or(rest.len());
        let Some(character) = text[at..].chars().next() else { break };
        depth += i32::from(character == '[') - i32::from(character == ']');
        if depth <= 0 && is_separator(character) {
            parts.push(&text[start..at]);
            start = at + character.len_utf8();
        }
        at += character.len_utf8();
    }
    parts.push(&text[start..]);
    parts.retain(|part| !part.is_empty());
    (parts, depth == 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trimming_is_the_standard_librarys() {
        for text in ["", " ", "a", "a b", " a", "a\u{b}", "\u{a0}é\u{2003}"] {
            assert_eq!(trim(text), text.trim());
        }
    }

    #[test]
    fn the_first_wanted_byte_is_found_at_any_place() {
        for (at, byte) in (0..40).zip(b"abc".iter().cycle()) {
            let text = [&vec![b'-'; at][..], &[*byte], &vec![b'a'; at % 19]].concat();
            assert_eq!([&text[..], &text[..at]].map(|text| find_nearby(*b"abc", text)), [Some(at), None]);
        }
    }

    #[test]
    fn a_separator_inside_brackets_does_not_split() {
        for (text, parts, is_paired) in [
            ("", &[][..], true),
            (" é\u{a0}[a [b] c]d  e", &["é", "[a [b] c]d", "e"], true),
            ("a [b c", &["a", "[b c"], false),
            ("a] b", &["a]", "b"], false),
        ] {
            assert_eq!(split_outside_brackets(text, char::is_whitespace), (parts.to_vec(), is_paired));
        }
    }
}
