//! Snort 3's options that narrow an HTTP buffer, measure it, or select what is extracted from a message.

use nidsd_protocols::Buffer;
use nidsd_protocols::common::{self, Extract};
use nidsd_types::grammar::{Settings, choice, comparison, split_string, unquoted, unsigned};
use nidsd_types::{Direction, RangeSet};

use super::http::{PROTOCOL, RAW_HEADER, RAW_URI, SNORT3_HEADER, SNORT3_URI};
use super::keyword::Keyword;
use super::{frame, regex};
use crate::builder::{Builder, Lowered};
use crate::check::{Check, RegexSource};
use crate::dialect::Dialects;
use crate::rule::Input;
use crate::transform::{HeaderMeasure, Transform, UriPart};

const EXTRACT: Buffer = Buffer::common(common::EXTRACT);
const FRAME_HEADER: usize = 9;

/// A buffer, and the transforms that make the wanted part of it.
type Part = (Buffer, Vec<Transform>);

pub(super) fn keywords() -> Vec<Keyword> {
    let headers: fn() -> Part = || (RAW_HEADER, Vec::new());
    let trailers: fn() -> Part = || extracted(Extract::Trailers);
    let of_file =
        |names, help, kind| Keyword::flag(names, help, move |rule| select(rule, extracted(kind), None));
    let of_frame = |names, help, start, end| {
        Keyword::flag(names, help, move |rule| {
            frame::select(rule, "http2.pdu")?;
            rule.unused_selection()?.transforms.push(Transform::Slice { start, end });
            Ok(())
        })
    };
    let measure = |names, what: &str, lines: fn() -> Part, measure| {
        Keyword::new(names, format!("Compares {what}."), move |rule, value| {
            let (test, rest) = value.split_once(',').unwrap_or((value, ""));
            let part = then(lines(), Transform::Measure(measure));
            let values = comparison(test, false, unsigned)?;
            add(rule, part, side(Settings::parse(rest))?, Check::Number(values))
        })
    };
    let field_test = |names, what: &str, lines: fn() -> Part| {
        let help =
            format!("The {what} named by `field` is `absent`, is `numeric` or not, or passes a `check`.");
        Keyword::new(names, help, move |rule, value| test_field(rule, lines(), value))
    };
    let keywords = [
        Keyword::new(
            &["http_param"],
            "Selects each value of this parameter in the query or the body, decoded. `nocase` applies to its name.",
            parameter,
        ),
        of_file(
            &["js_data"],
            "Selects a file's JavaScript, in [a normal form](rules.md#scripts-and-macros).",
            Extract::Scripts,
        ),
        of_file(&["vba_data"], "Selects the source of an Office file's macros.", Extract::Macros),
        Keyword::new(
            &["http_decoded_uri"],
            "Selects the URI, percent-decoded but not simplified.",
            |rule, value| {
                select(rule, (RAW_URI, vec![Transform::PercentDecode]), side(Settings::parse(value))?)
            },
        ),
        Keyword::new(
            &["http_trailer"],
            "Selects the trailers, percent-decoded, or one `field`.",
            move |rule, value| {
                select_lines(rule, trailers(), then(trailers(), Transform::PercentDecode), value)
            },
        ),
        Keyword::new(
            &["http_raw_trailer"],
            "Selects the trailers, not decoded, or one `field`.",
            move |rule, value| select_lines(rule, trailers(), trailers(), value),
        ),
        Keyword::new(
            &["http_true_ip"],
            "Selects the last address in `X-Forwarded-For`, or else in `True-Client-IP`.",
            move |rule, value| {
                side(Settings::parse(value))?;
                select(rule, then(headers(), Transform::TrueClient), Some(Direction::ToServer))
            },
        ),
        measure(&["http_num_headers"], "the number of headers", headers, HeaderMeasure::Lines),
        measure(&["http_num_trailers"], "the number of trailers", trailers, HeaderMeasure::Lines),
        measure(&["http_num_cookies"], "the number of cookies", headers, HeaderMeasure::Cookies),
        measure(
            &["http_max_header_line"],
            "the length of the longest header line",
            headers,
            HeaderMeasure::LongestLine,
        ),
        measure(
            &["http_max_trailer_line"],
            "the length of the longest trailer line",
            trailers,
            HeaderMeasure::LongestLine,
        ),
        field_test(&["http_header_test"], "header", headers),
        field_test(&["http_trailer_test"], "trailer", trailers),
        Keyword::new(
            &["http_version_match"],
            "The version is one of these: `0.9`, `1.0`, `1.1`, `2.0`, `3.0`, `other` or `malformed`.",
            version,
        ),
        of_frame(&["http2_frame_header"], "Selects each HTTP/2 frame's header.", 0, FRAME_HEADER),
        of_frame(
            &["http2_frame_data"],
            "Selects each HTTP/2 frame after its header.",
            FRAME_HEADER,
            usize::MAX,
        ),
    ];
    keywords.into_iter().map(|keyword| keyword.only(Dialects::SNORT3)).collect()
}

/// `http_uri` and its kin, whose arguments narrow the buffer.
pub(super) fn select_narrowed(rule: &mut Builder<'_>, buffer: Buffer, arguments: &str) -> Lowered {
    if let SNORT3_HEADER | RAW_HEADER = buffer {
        return select_lines(rule, (RAW_HEADER, Vec::new()), (buffer, Vec::new()), arguments);
    }
    let mut settings = Settings::parse(arguments);
    let parts = [
        ("scheme", UriPart::Scheme),
        ("host", UriPart::Host),
        ("port", UriPart::Port),
        ("path", UriPart::Path),
        ("query", UriPart::Query),
        ("fragment", UriPart::Fragment),
    ];
    let part =
        parts.into_iter().find(|(name, _)| matches!(buffer, SNORT3_URI | RAW_URI) && settings.flag(name));
    let part = match (part, buffer) {
        (None, _) => (buffer, Vec::new()),
        // The normal form has lost these.
        (Some((_, part @ (UriPart::Scheme | UriPart::Host | UriPart::Port))), SNORT3_URI) => {
            let last = if part == UriPart::Scheme { Transform::Lowercase } else { Transform::PercentDecode };
            (RAW_URI, vec![Transform::UriPart(part), last])
        }
        (Some((_, part)), _) => (buffer, vec![Transform::UriPart(part)]),
    };
    select(rule, part, side(settings)?)
}

fn extracted(kind: Extract) -> Part {
    (EXTRACT, vec![Transform::After { prefix: [kind as u8].into(), nocase: false }])
}

fn then((buffer, mut transforms): Part, transform: Transform) -> Part {
    transforms.push(transform);
    (buffer, transforms)
}

fn field(lines: Part, name: &str) -> Lowered<Part> {
    match unquoted(name) {
        "" => Err("`field` needs a name".into()),
        name => Ok(then(lines, Transform::HeaderField(name.to_ascii_lowercase().into_bytes().into()))),
    }
}

/// Reads the arguments that all these options share, which must be the last ones left.
fn side(mut settings: Settings<'_>) -> Lowered<Option<Direction>> {
    // These only say when Snort should evaluate the rule.
    for word in ["with_header", "with_body", "with_trailer"] {
        settings.flag(word);
    }
    let side = settings.flag("request").then_some(Direction::ToServer);
    settings.finish().map(|()| side).map_err(|reason| format!("{reason}, and not supported"))
}

fn select(rule: &mut Builder<'_>, (buffer, transforms): Part, side: Option<Direction>) -> Lowered {
    let (section, is_narrowed) = (rule.select(Input::Buffer(buffer)), !transforms.is_empty());
    (section.side, section.transforms) = (side, transforms);
    // With no test after it, it still asks that the part be there.
    if is_narrowed { rule.push(any_length()) } else { Ok(()) }
}

fn any_length() -> Check {
    Check::Length { lengths: RangeSet::all(), relative: false }
}

/// Selects a `field` of the `raw` lines, or else the `whole`.
fn select_lines(rule: &mut Builder<'_>, raw: Part, whole: Part, arguments: &str) -> Lowered {
    let mut settings = Settings::parse(arguments);
    let part = settings.take("field").map_or(Ok(whole), |name| field(raw, name))?;
    select(rule, part, side(settings)?)
}

/// Adds a test that leaves the cursor where it is.
fn add(rule: &mut Builder<'_>, (buffer, transforms): Part, side: Option<Direction>, check: Check) -> Lowered {
    let section = rule.add_section(buffer, vec![check]);
    (section.side, section.transforms) = (side, transforms);
    Ok(())
}

fn regex_check(rule: &Builder<'_>, pattern: &str, negated: bool) -> Lowered<Check> {
    Ok(Check::Regex {
        source: regex::validated(rule, pattern, RegexSource::default())?,
        relative: false,
        negated,
    })
}

fn parameter(rule: &mut Builder<'_>, value: &str) -> Lowered {
    let (name, rest) = split_string(value).or(value.split_once(',')).unwrap_or((value, ""));
    let mut settings = Settings::parse(rest);
    let nocase = settings.flag("nocase");
    settings.finish()?;
    if name.is_empty() {
        return Err("expected the parameter's name".into());
    }
    let prefix = [&[Extract::Parameter as u8], name.as_bytes(), b"="].concat().into();
    select(rule, (EXTRACT, vec![Transform::After { prefix, nocase }]), Some(Direction::ToServer))
}

fn test_field(rule: &mut Builder<'_>, lines: Part, value: &str) -> Lowered {
    let mut settings = Settings::parse(value);
    let name = settings.required("field")?;
    let numeric =
        settings.take("numeric").map(|it| choice(it, &[("true", true), ("false", false)])).transpose()?;
    let (values, is_absent) = (settings.take("check"), settings.flag("absent"));
    let (side, part) = (side(settings)?, field(lines.clone(), name)?);
    match (is_absent, numeric, values) {
        (true, None, None) => {
            let check = regex_check(rule, &format!(r"(?im)^\Q{}\E[ \t]*:", unquoted(name)), true)?;
            add(rule, lines, side, check)
        }
        (false, None | Some(true), Some(values)) => {
            let check = Check::Number(comparison(values, false, unsigned)?);
            add(rule, then(part, Transform::Decimal), side, check)
        }
        (false, Some(is_numeric), None) => {
            let check = regex_check(rule, r"^\d{1,18}$", !is_numeric)?;
            add(rule, part, side, check)
        }
        (false, None, None) => add(rule, part, side, any_length()),
        _ => Err("its tests rule each other out".into()),
    }
}

fn version(rule: &mut Builder<'_>, value: &str) -> Lowered {
    let (names, rest) = split_string(value).or(value.split_once(',')).unwrap_or((value, ""));
    let patterns = [
        ("0.9", r"(HTTP/0\.9)?$"),
        ("1.0", r"HTTP/1\.0$"),
        ("1.1", r"HTTP/1\.1$"),
        ("2.0", "HTTP/2$"),
        ("3.0", "HTTP/3$"),
        ("other", r"HTTP/(?!1\.[01]|0\.9)\d\.\d$"),
        ("malformed", r"(?!HTTP/\d\.\d$|HTTP/[23]$)."),
    ];
    let wanted = names.split_whitespace().map(|name| choice(name, &patterns)).collect::<Lowered<Vec<_>>>()?;
    if wanted.is_empty() {
        return Err("expected a version".into());
    }
    let check = regex_check(rule, &format!("^(?:{})", wanted.join("|")), false)?;
    add(rule, (PROTOCOL, Vec::new()), side(Settings::parse(rest))?, check)
}
