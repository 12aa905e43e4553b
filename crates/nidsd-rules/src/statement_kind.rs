//! The lines of a `snort.conf` that are no rules.

/// Lines of a `snort.conf` that configure Snort itself.
pub(crate) const SNORT_DIRECTIVES: [&str; 9] = [
    "config",
    "preprocessor",
    "output",
    "dynamicpreprocessor",
    "dynamicengine",
    "dynamicdetection",
    "dynamicoutput",
    "attribute_table",
    "rate_filter",
];

/// With the rest of the line.
pub(crate) fn first_word(text: &str) -> (&str, &str) {
    text.trim()
        .split_once(char::is_whitespace)
        .map_or((text.trim(), ""), |(word, rest)| (word, rest.trim_start()))
}
