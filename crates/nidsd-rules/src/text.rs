//! Splitting and trimming for the loops that see every byte of a feed.

/// As [`str::trim`], but quick for the usual text, which has no space at either end.
#[inline]
pub(crate) fn trim(text: &str) -> &str {
    let is_trimmed = matches!(text.as_bytes(), [b'!'..=b'~', .., b'!'..=b'~'] | []);
    if is_trimmed { text } else { text.trim() }
}

/// Splits at the separators outside `[...]`, and leaves out empty parts. Also says whether there are as many
/// `]` as `[`.
pub(crate) fn split_outside_brackets(text: &str, is_separator: impl Fn(char) -> bool) -> (Vec<&str>, bool) {
    let (mut parts, mut start, mut depth) = (Vec::with_capacity(8), 0, 0_i32);
    let mut rest = text.chars();
    while let Some(character) = rest.next() {
        depth += i32::from(character == '[') - i32::from(character == ']');
        let after = rest.as_str();
        if depth > 0 {
            // A list of addresses can be kilobytes long.
            let bracket = memchr::memchr2(b'[', b']', after.as_bytes());
            rest = after[bracket.unwrap_or(after.len())..].chars();
        } else if is_separator(character) {
            let end = text.len() - after.len();
            parts.push(&text[start..end - character.len_utf8()]);
            start = end;
        }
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
