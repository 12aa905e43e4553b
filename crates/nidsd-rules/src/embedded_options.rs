//! Finds text inside an option's value that looks like another option, as when a `;` was left out.

use nidsd_types::grammar::split_string;

/// Each `name:` in `value` outside its quoted string. Gives the text from where a `;` would belong, and the
/// name, which need not be a keyword.
pub(crate) fn embedded_options(value: &str) -> impl Iterator<Item = (&str, &str)> {
    let after_string = split_string(value.trim_start_matches('!')).map_or(value, |(_, rest)| rest);
    let follows_string = after_string.len() < value.len();
    memchr::memchr_iter(b':', after_string.as_bytes()).filter_map(move |colon| {
        let before = after_string[..colon]
            .trim_end_matches(|c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.'));
        let name = &after_string[before.len()..colon];
        let stands_alone = before.ends_with(char::is_whitespace) || (follows_string && before.is_empty());
        stands_alone.then(|| (&after_string[before.trim_end().len()..], name))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_counts_only_outside_the_string_and_as_a_word_of_its_own() {
        for (value, found) in [
            ("1 rev:2", &[(" rev:2", "rev")][..]),
            (r#"!"a b:c"tls.sni:"#, &[("tls.sni:", "tls.sni")]),
            (r#""a b:c""#, &[]),
            ("url,http://host", &[]),
        ] {
            assert_eq!(Vec::from_iter(embedded_options(value)), found, "{value}");
        }
    }
}
