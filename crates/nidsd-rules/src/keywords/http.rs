//! The HTTP keywords that all dialects spell alike and read differently.

use nidsd_types::Buffer::{self, *};
use nidsd_types::{Direction, Directions};

use super::grammar::{choice, lengths, list, word_and_rest};
use super::{Keyword, Role, content};
use crate::builder::{Builder, Lowered};
use crate::dialect::Dialects;
use crate::header::apps_named;
use crate::{Check, Dialect, Input, Transform};

/// A keyword, its `pcre` flag, the dialects that have it, and its buffer in Snort 2, Snort 3 and Suricata.
type Selector = (&'static [&'static str], char, Dialects, [Buffer; 3]);

const URI: [Buffer; 3] = [Snort2Uri, Snort3Uri, HttpUri];
const SELECTORS: [Selector; 14] = [
    (&["http_uri"], 'U', Dialects::ANY, URI),
    (&["http_raw_uri"], 'I', Dialects::ANY, [HttpRawUri; 3]),
    (&["http_method"], 'M', Dialects::ANY, [HttpMethod; 3]),
    (&["http_header"], 'H', Dialects::ANY, [Snort2Header, Snort3Header, HttpHeader]),
    (&["http_raw_header"], 'D', Dialects::ANY, [HttpRawHeader; 3]),
    (&["http_cookie"], 'C', Dialects::ANY, [HttpCookie, Snort3Cookie, HttpCookie]),
    (&["http_raw_cookie"], 'K', Dialects::SNORT, [HttpCookie; 3]),
    (&["http_client_body"], 'P', Dialects::ANY, [HttpRequestBody, Snort3ClientBody, HttpRequestBody]),
    (&["http_stat_code"], 'S', Dialects::ANY, [HttpStatusCode; 3]),
    (&["http_stat_msg"], 'Y', Dialects::ANY, [HttpStatusMessage; 3]),
    (&["http_server_body"], 'Q', Dialects::SURICATA, [FileData; 3]),
    (&["http_user_agent"], 'V', Dialects::SURICATA, [HttpUserAgent; 3]),
    (&["http_host"], 'W', Dialects::SURICATA, [HttpHost; 3]),
    (&["http_raw_host"], 'Z', Dialects::SURICATA, [HttpRawHost; 3]),
];

pub(super) fn keywords() -> Vec<Keyword> {
    let selector = |(names, flag, dialects, buffers): Selector| {
        let forward = if dialects.contains(Dialect::Snort3) { "; in Snort 3, selects it" } else { "" };
        let help =
            format!("Moves the content before it to this buffer{forward}. As a `pcre` flag, `{flag}`.");
        let keyword = Keyword::new(names, help, move |rule, value| {
            let buffer = for_dialect(rule, buffers);
            match rule.dialect() {
                Dialect::Snort3 => select(rule, buffer, value),
                _ if value.is_empty() => rule.move_last_content(Input::Buffer(buffer)),
                _ => Err("it takes no value".into()),
            }
        });
        if dialects == Dialects::SURICATA { keyword.only(dialects) } else { keyword.role(Role::HttpSelector) }
    };
    let snort3 = |names, help, buffer| {
        Keyword::new(names, help, move |rule, value| select(rule, buffer, value)).only(Dialects::SNORT3)
    };
    let mut keywords: Vec<_> = SELECTORS.into_iter().map(selector).collect();
    keywords.extend([
        snort3(&["http_raw_body"], "Selects the message's body, not percent-decoded.", Snort3Body),
        snort3(&["http_raw_request"], "Selects the request line.", HttpRequestLine),
        snort3(&["http_raw_status"], "Selects the status line.", HttpResponseLine),
        snort3(&["http_version"], "Selects the protocol version.", HttpProtocol),
        Keyword::flag(&["http.response_body"], "Selects the response's body, decompressed.", |rule| {
            let buffer = for_dialect(rule, [FileData; 3]);
            rule.select(Input::Buffer(buffer));
            Ok(())
        }),
        Keyword::new(&["uricontent"], "A content in the normalised URI.", |rule, value| {
            let (content, _) = content::parse(rule, value)?;
            rule.push_to(Input::Buffer(URI[rule.dialect() as usize]), Check::Content(content))
        })
        .only(Dialects::NOT_SNORT3)
        .role(Role::Content),
        Keyword::new(
            &["urilen"],
            "Compares the URI's length: `raw` (Snort 2's default) or `norm` (Suricata's).",
            uri_length,
        )
        .only(Dialects::NOT_SNORT3),
    ]);
    keywords
}

fn for_dialect(rule: &mut Builder<'_>, buffers: [Buffer; 3]) -> Buffer {
    // The response's body is the file data of that one protocol and direction.
    if buffers[0] == FileData {
        rule.rule.apps = rule.rule.apps.or(apps_named("http"));
        rule.rule.directions = rule.rule.directions.intersection(Directions::TO_CLIENT);
    }
    buffers[rule.dialect() as usize]
}

pub(super) fn by_regex_flag(rule: &mut Builder<'_>, flag: char) -> Option<Buffer> {
    SELECTORS.iter().find(|selector| selector.1 == flag).map(|selector| for_dialect(rule, selector.3))
}

/// Snort 3's form, whose arguments narrow the buffer.
fn select(rule: &mut Builder<'_>, mut buffer: Buffer, arguments: &str) -> Lowered {
    let (mut transform, mut side) = (None, None);
    for argument in list(arguments) {
        match (word_and_rest(argument), buffer) {
            (("field", name), Snort3Header | HttpRawHeader) if !name.is_empty() => {
                (buffer, transform) = (
                    HttpRawHeader,
                    Some(Transform::HeaderField(name.to_ascii_lowercase().into_bytes().into())),
                );
            }
            (("path", ""), Snort3Uri | HttpRawUri) => transform = Some(Transform::UriPath),
            (("query", ""), Snort3Uri | HttpRawUri) => transform = Some(Transform::UriQuery),
            (("request", ""), _) => side = Some(Direction::ToServer),
            // These only say when Snort should evaluate the rule.
            (("with_header" | "with_body" | "with_trailer", ""), _) => {}
            _ => return Err(format!("`{argument}` is not supported")),
        }
    }
    let section = rule.select(Input::Buffer(buffer));
    (section.side, section.transforms) = (side, Vec::from_iter(transform));
    Ok(())
}

fn uri_length(rule: &mut Builder<'_>, value: &str) -> Lowered {
    let default = if rule.dialect() == Dialect::Snort2 { "raw" } else { "norm" };
    let (test, form) = value.split_once(',').unwrap_or((value, default));
    let buffer = choice(form, &[("raw", HttpRawUri), ("norm", URI[rule.dialect() as usize])])?;
    let lengths = lengths(test, rule.dialect())?;
    rule.add_section(buffer, vec![Check::Length { lengths, relative: false }]);
    Ok(())
}
