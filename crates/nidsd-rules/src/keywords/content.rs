//! `content` and its modifiers.

use nidsd_types::RangeSet;
use nidsd_types::grammar::{Settings, choice, comparison, list, negation, size, split_string, word_and_rest};

use super::keyword::{Keyword, Role};
use crate::builder::{Builder, Lowered};
use crate::check::{Check, Content, Value};
use crate::dialect::{Dialect, Dialects};
use crate::rule::Input;

pub(super) fn keywords() -> Vec<Keyword> {
    let modifier = |names: &'static [&'static str], help| {
        Keyword::new(names, help, move |rule, value| modify(rule, names[0], value)).only(Dialects::NOT_SNORT3)
    };
    vec![
        Keyword::new(
            &["content"],
            "Bytes to find, or with `!` not to find. Snort 3 puts the modifiers after commas, and with `width` 16 or 32 and `endian` writes each byte as a wide character.",
            |rule, value| {
                let (mut content, options) = parse(rule, value)?;
                let (of_width, others): (Vec<_>, _) =
                    list(options).partition(|it| matches!(word_and_rest(it).0, "width" | "endian"));
                widen(&mut content, Settings::new(of_width.into_iter()))?;
                rule.push(Check::Content(content))?;
                others.into_iter().map(word_and_rest).try_for_each(|(name, value)| modify(rule, name, value))
            },
        )
        .role(Role::Content),
        modifier(&["nocase"], "The content matches in either case."),
        modifier(&["offset"], "The search starts this far into the buffer."),
        modifier(&["depth"], "The search covers this many bytes from its offset."),
        modifier(&["distance"], "The search starts this far after the previous match."),
        modifier(&["within"], "The search covers this many bytes from its distance."),
        modifier(&["startswith"], "The content is at the buffer's start.").only(Dialects::SURICATA),
        modifier(&["endswith"], "The content is at the buffer's end.").only(Dialects::SURICATA),
        modifier(
            &["fast_pattern"],
            "A speed hint, which nidsd weighs but may overrule. Snort 2's `fast_pattern:only` implies `nocase`.",
        ),
        modifier(&["rawbytes"], "In Snort 2, the content is sought in the undecoded payload."),
        Keyword::new(&["isdataat"], "There is data at this place, or with `!` there isn't.", is_data_at)
            .role(Role::OtherTest),
        Keyword::new(&["bsize"], "Compares the buffer's length.", buffer_length)
            .only(Dialects::SURICATA)
            .role(Role::OtherTest),
        Keyword::new(
            &["bufferlen"],
            "Compares the buffer's length, or with `relative` what is left of it.",
            buffer_length,
        )
        .only(Dialects::SNORT3)
        .role(Role::OtherTest),
    ]
}

impl Content {
    pub(super) fn anywhere(bytes: impl Into<Box<[u8]>>) -> Self {
        Self {
            bytes: bytes.into(),
            nocase: false,
            is_hinted: false,
            negated: false,
            relative: false,
            start: Value::ZERO,
            length: None,
            at_end: false,
        }
    }
}

/// A quoted, perhaps negated string, and Snort 3's options after it.
pub(super) fn parse<'a>(rule: &Builder<'_>, value: &'a str) -> Lowered<(Content, &'a str)> {
    let (negated, value) = negation(value);
    let (text, rest) = split_string(value).ok_or("expected a string in double quotes")?;
    let rest = rest.trim_start();
    if !(rest.is_empty() || (rest.starts_with(',') && rule.dialect() == Dialect::Snort3)) {
        return Err(format!("`{rest}` follows the string; a quote inside one is written \\\" or |22|"));
    }
    let bytes = decode(&raw_bytes(rule, text), rule.dialect())?;
    if bytes.is_empty() {
        return Err("the string is empty".into());
    }
    Ok((Content { negated, ..Content::anywhere(bytes) }, rest))
}

/// The bytes that stood in the rule's file.
pub(super) fn raw_bytes<'a>(rule: &Builder<'_>, text: &'a str) -> std::borrow::Cow<'a, [u8]> {
    if rule.context.is_latin1 { text.chars().map(|c| c as u8).collect() } else { text.as_bytes().into() }
}

pub(crate) fn decode(mut text: &[u8], dialect: Dialect) -> Lowered<Vec<u8>> {
    let mut bytes = Vec::with_capacity(text.len());
    while let Some((&first, rest)) = text.split_first() {
        text = match first {
            b'|' => {
                let end = memchr::memchr(b'|', rest)
                    .ok_or("a `|` opens hex that is never closed; a plain one is written |7c|")?;
                decode_hex(&rest[..end], dialect, &mut bytes)?;
                &rest[end + 1..]
            }
            b'\\' => {
                let (byte, rest) = escape(rest, dialect)?;
                bytes.push(byte);
                rest
            }
            _ => {
                bytes.push(first);
                rest
            }
        };
    }
    Ok(bytes)
}

fn hex_digit(byte: u8) -> Lowered<u8> {
    char::from(byte)
        .to_digit(16)
        .map(|digit| digit as u8)
        .ok_or_else(|| format!("`{}` is no hex digit", byte.escape_ascii()))
}

fn decode_hex(text: &[u8], dialect: Dialect, bytes: &mut Vec<u8>) -> Lowered {
    let mut high = None;
    for &character in text.iter().chain(b" ") {
        match (character.is_ascii_whitespace() || (character == b',' && dialect == Dialect::Suricata), high) {
            (false, None) => high = Some(hex_digit(character)?),
            (false, Some(digit)) => {
                bytes.push(digit << 4 | hex_digit(character)?);
                high = None;
            }
            (true, Some(_)) if dialect == Dialect::Snort3 => bytes.extend(high.take()),
            (true, _) => {}
        }
    }
    high.map_or(Ok(()), |_| Err("the hex has an odd number of digits".into()))
}

fn escape(text: &[u8], dialect: Dialect) -> Lowered<(u8, &[u8])> {
    match (text, dialect) {
        ([byte @ (b'"' | b';' | b'\\' | b':'), rest @ ..], _)
        | ([byte @ b'|', rest @ ..], Dialect::Snort2) => Ok((*byte, rest)),
        ([b'x' | b'X', high, low, rest @ ..], Dialect::Snort3) => {
            Ok((hex_digit(*high)? << 4 | hex_digit(*low)?, rest))
        }
        ([letter, rest @ ..], Dialect::Snort3) => {
            let control =
                b"abfnrtv".iter().position(|known| known == letter).map(|at| b"\x07\x08\x0c\n\r\t\x0b"[at]);
            Ok((control.unwrap_or(*letter), rest))
        }
        _ => Err("a backslash may only come before \" ; : or \\; a plain one is written |5c|".into()),
    }
}

fn widen(content: &mut Content, mut settings: Settings<'_>) -> Lowered {
    let width = settings.take("width").map_or(Ok(1), |it| choice(it, &[("8", 1), ("16", 2), ("32", 4)]))?;
    let place = settings
        .take("endian")
        .map_or(Ok(width - 1), |it| choice(it, &[("big", width - 1), ("little", 0)]))?;
    if width > 1 {
        let wide = |&byte| (0..width).map(move |at| if at == place { byte } else { 0 });
        content.bytes = content.bytes.iter().flat_map(wide).collect();
    }
    settings.finish()
}

fn modify(rule: &mut Builder<'_>, name: &str, value: &str) -> Lowered {
    let is_snort2 = rule.dialect() == Dialect::Snort2;
    if let "offset" | "depth" | "distance" | "within" = name {
        let value = rule.value(value)?;
        return set_window(rule.last_content()?, name, value);
    }
    let content = rule.last_content()?;
    match (name, value) {
        ("nocase", "") => content.nocase = true,
        ("endswith", "") => content.at_end = true,
        ("startswith", "") => set_window(content, "depth", Value::Constant(content.bytes.len() as i64))?,
        ("fast_pattern", "only") => (content.nocase, content.is_hinted) = (content.nocase | is_snort2, true),
        ("fast_pattern" | "fast_pattern_offset" | "fast_pattern_length", _)
            if list(value).all(|n| n.parse::<u32>().is_ok()) =>
        {
            content.is_hinted = true
        }
        ("rawbytes", "") if is_snort2 => rule.move_last_content(Input::Payload)?,
        ("rawbytes", "") => {}
        _ => return Err(format!("`{}` is not expected here", [name, value].join(" ").trim())),
    }
    Ok(())
}

fn set_window(content: &mut Content, name: &str, value: Value) -> Lowered {
    let relative = matches!(name, "distance" | "within");
    let is_placed = content.relative || content.start != Value::ZERO || content.length.is_some();
    if is_placed && content.relative != relative {
        return Err("one content can't have both offset or depth, and distance or within".into());
    }
    content.relative = relative;
    match name {
        "offset" | "distance" => content.start = value,
        _ => content.length = Some(value),
    }
    Ok(())
}

fn is_data_at(rule: &mut Builder<'_>, value: &str) -> Lowered {
    let mut parts = list(value);
    let (negated, count) = negation(parts.next().unwrap_or_default());
    let mut settings = Settings::new(parts);
    let (relative, raw) = (settings.flag("relative"), settings.flag("rawbytes"));
    settings.finish()?;
    // `isdataat:N` needs N + 1 bytes, except that Suricata's relative form needs only N.
    let extra = u8::from(!(relative && rule.dialect() == Dialect::Suricata));
    let check = Check::BytesLeft { count: rule.value(count)?, extra, relative, negated };
    if raw && rule.dialect() == Dialect::Snort2 {
        rule.push_to(Input::Payload, check)
    } else {
        rule.push(check)
    }
}

fn buffer_length(rule: &mut Builder<'_>, value: &str) -> Lowered {
    let mut parts = list(value);
    let lengths = lengths(parts.next().unwrap_or_default(), rule.dialect())?;
    let mut settings = Settings::new(parts);
    let relative = settings.flag("relative");
    settings.finish()?;
    rule.push(Check::Length { lengths, relative })
}

/// A comparison of lengths, whose `<>` includes its ends in Snort 2 alone.
pub(super) fn lengths(text: &str, dialect: Dialect) -> Lowered<RangeSet<u64>> {
    comparison(text, dialect == Dialect::Snort2, size)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dialect::Dialect::*;
    use crate::test_rules::last_check;

    #[test]
    fn each_dialect_has_its_own_hex_and_escapes() {
        // What Snort 2, Snort 3 and Suricata make of it.
        for (text, expected) in [
            ("a|4243 44|e", [Some("aBCDe"); 3]),
            (r#"\"\;\:\\"#, [Some(r#"";:\"#); 3]),
            ("|4 1|", [Some("A"), Some("\x04\x01"), Some("A")]),
            (r"\|", [Some("|"), Some("|"), None]),
            (r"\x41\n", [None, Some("A\n"), None]),
            ("|414|", [None, Some("A\x04"), None]),
            ("|41", [None; 3]),
            ("|4g|", [None; 3]),
        ] {
            let decoded = [Snort2, Snort3, Suricata].map(|dialect| decode(text.as_bytes(), dialect).ok());
            assert_eq!(decoded, expected.map(|bytes| bytes.map(Vec::from)), "{text}");
        }
    }

    #[test]
    fn modifiers_change_the_content_before_them() {
        let plain = || Content::anywhere(*b"ab");
        let window = |relative, start, length| Content {
            relative,
            start: Value::Constant(start),
            length: Some(Value::Constant(length)),
            ..plain()
        };
        for (dialect, options, content) in [
            (Suricata, r#"content:! "ab";"#, Content { negated: true, ..plain() }),
            (Suricata, r#"content:"ab"; offset:1; depth:4;"#, window(false, 1, 4)),
            (Snort3, r#"content:"ab", distance -1, within 4;"#, window(true, -1, 4)),
            (
                Suricata,
                r#"content:"ab"; startswith; endswith;"#,
                Content { at_end: true, ..window(false, 0, 2) },
            ),
            (Suricata, r#"content:"ab"; fast_pattern:only;"#, Content { is_hinted: true, ..plain() }),
            (
                Snort2,
                r#"content:"ab"; fast_pattern:only;"#,
                Content { is_hinted: true, nocase: true, ..plain() },
            ),
        ] {
            assert_eq!(last_check(dialect, options), Ok(Check::Content(content)), "{options}");
        }
    }

    #[test]
    fn a_bad_content_says_what_is_wrong() {
        for (options, reason) in [
            (r#"content:"";"#, "content: the string is empty"),
            ("content:ab;", "content: expected a string in double quotes"),
            ("nocase;", "nocase: it needs a content before it"),
            (r#"content:"ab"; depth:1;"#, "a content of 2 bytes can't fit in its depth or within of 1"),
            (
                r#"content:"ab"; depth:2; within:2;"#,
                "within: one content can't have both offset or depth, and distance or within",
            ),
        ] {
            assert_eq!(last_check(Suricata, options), Err(reason.into()));
        }
    }

    #[test]
    fn lengths_are_off_by_one_between_dialects() {
        let left =
            |extra| Ok(Check::BytesLeft { count: Value::Constant(5), extra, relative: true, negated: true });
        assert_eq!(
            [Snort2, Suricata].map(|dialect| last_check(dialect, "isdataat:!5,relative;")),
            [left(1), left(0)]
        );
        let between = [Snort2, Suricata].map(|dialect| lengths("2<>5", dialect));
        assert_eq!(between, [Ok(RangeSet::range(2, 5)), Ok(RangeSet::range(3, 4))]);
    }
}
