//! The HTTP keywords that all dialects spell alike and read differently.

use nidsd_protocols::{Buffer, ProtocolId, ProtocolSet, common, http};
use nidsd_types::Directions;
use nidsd_types::grammar::choice;

use super::content;
use super::content::lengths;
use super::http_parts::select_narrowed;
use super::keyword::{Keyword, Role};
use crate::builder::{Builder, Lowered};
use crate::check::Check;
use crate::dialect::{Dialect, Dialects};
use crate::rule::Input;

pub(crate) const HTTP: ProtocolId = ProtocolId::named("http").expect("it is registered");
const FILE_DATA: Buffer = Buffer::common(common::FILE_DATA);

macro_rules! of_http {
    ($($name:ident)*) => { $(pub(super) const $name: Buffer = HTTP.buffer(http::buffers::$name);)* };
}
of_http! {
    SNORT2_URI SNORT3_URI URI RAW_URI METHOD SNORT2_HEADER SNORT3_HEADER HEADER RAW_HEADER
    COOKIE SNORT3_COOKIE REQUEST_BODY SNORT3_CLIENT_BODY STATUS_CODE STATUS_MESSAGE USER_AGENT HOST
    RAW_HOST SNORT3_BODY REQUEST_LINE RESPONSE_LINE PROTOCOL
}

/// A keyword, its `pcre` flag, the dialects that have it, and its buffer in Snort 2, Snort 3 and Suricata.
type Selector = (&'static [&'static str], char, Dialects, [Buffer; 3]);

const URIS: [Buffer; 3] = [SNORT2_URI, SNORT3_URI, URI];
const SELECTORS: [Selector; 14] = [
    (&["http_uri"], 'U', Dialects::ANY, URIS),
    (&["http_raw_uri"], 'I', Dialects::ANY, [RAW_URI; 3]),
    (&["http_method"], 'M', Dialects::ANY, [METHOD; 3]),
    (&["http_header"], 'H', Dialects::ANY, [SNORT2_HEADER, SNORT3_HEADER, HEADER]),
    (&["http_raw_header"], 'D', Dialects::ANY, [RAW_HEADER; 3]),
    (&["http_cookie"], 'C', Dialects::ANY, [COOKIE, SNORT3_COOKIE, COOKIE]),
    (&["http_raw_cookie"], 'K', Dialects::SNORT, [COOKIE; 3]),
    (&["http_client_body"], 'P', Dialects::ANY, [REQUEST_BODY, SNORT3_CLIENT_BODY, REQUEST_BODY]),
    (&["http_stat_code"], 'S', Dialects::ANY, [STATUS_CODE; 3]),
    (&["http_stat_msg"], 'Y', Dialects::ANY, [STATUS_MESSAGE; 3]),
    (&["http_server_body"], 'Q', Dialects::SURICATA, [FILE_DATA; 3]),
    (&["http_user_agent"], 'V', Dialects::SURICATA, [USER_AGENT; 3]),
    (&["http_host"], 'W', Dialects::SURICATA, [HOST; 3]),
    (&["http_raw_host"], 'Z', Dialects::SURICATA, [RAW_HOST; 3]),
];

pub(super) fn keywords() -> Vec<Keyword> {
    let selector = |(names, flag, dialects, buffers): Selector| {
        let forward = if dialects.contains(Dialect::Snort3) { "; in Snort 3, selects it" } else { "" };
        let help =
            format!("Moves the content before it to this buffer{forward}. As a `pcre` flag, `{flag}`.");
        let keyword = Keyword::new(names, help, move |rule, value| {
            let buffer = for_dialect(rule, buffers);
            match rule.dialect() {
                Dialect::Snort3 => select_narrowed(rule, buffer, value),
                _ if value.is_empty() => rule.move_last_content(Input::Buffer(buffer)),
                _ => Err("it takes no value".into()),
            }
        });
        if dialects == Dialects::SURICATA { keyword.only(dialects) } else { keyword.role(Role::HttpSelector) }
    };
    let snort3 = |names, help, buffer| {
        Keyword::new(names, help, move |rule, value| select_narrowed(rule, buffer, value))
            .only(Dialects::SNORT3)
    };
    let mut keywords: Vec<_> = SELECTORS.into_iter().map(selector).collect();
    keywords.extend([
        snort3(&["http_raw_body"], "Selects the message's body, not percent-decoded.", SNORT3_BODY),
        snort3(&["http_raw_request"], "Selects the request line.", REQUEST_LINE),
        snort3(&["http_raw_status"], "Selects the status line.", RESPONSE_LINE),
        snort3(&["http_version"], "Selects the protocol version.", PROTOCOL),
        Keyword::flag(&["http.response_body"], "Selects the response's body, decompressed.", |rule| {
            let buffer = for_dialect(rule, [FILE_DATA; 3]);
            rule.select(Input::Buffer(buffer));
            Ok(())
        }),
        Keyword::new(&["uricontent"], "A content in the normalised URI.", |rule, value| {
            let (content, _) = content::parse(rule, value)?;
            rule.push_to(Input::Buffer(URIS[rule.dialect() as usize]), Check::Content(content))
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
    if buffers[0] == FILE_DATA {
        rule.rule.apps = rule.rule.apps.or(ProtocolSet::named("http"));
        rule.rule.directions = rule.rule.directions.intersection(Directions::TO_CLIENT);
    }
    buffers[rule.dialect() as usize]
}

pub(super) fn by_regex_flag(rule: &mut Builder<'_>, flag: char) -> Option<Buffer> {
    SELECTORS.iter().find(|selector| selector.1 == flag).map(|selector| for_dialect(rule, selector.3))
}

fn uri_length(rule: &mut Builder<'_>, value: &str) -> Lowered {
    let default = if rule.dialect() == Dialect::Snort2 { "raw" } else { "norm" };
    let (test, form) = value.split_once(',').unwrap_or((value, default));
    let buffer = choice(form, &[("raw", RAW_URI), ("norm", URIS[rule.dialect() as usize])])?;
    let lengths = lengths(test, rule.dialect())?;
    rule.add_section(buffer, vec![Check::Length { lengths, relative: false }]);
    Ok(())
}
