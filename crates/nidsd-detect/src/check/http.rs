//! Finds the parts of URIs and header lines that Snort 3's options name.

use std::ops::Range;

use memchr::{memchr, memchr2, memchr3, memrchr};
use nidsd_rules::{HeaderMeasure, UriPart};

pub(super) fn uri_part(uri: &[u8], part: UriPart) -> Option<Range<usize>> {
    let scheme = memchr2(b':', b'/', uri).filter(|&at| uri[at..].starts_with(b"://"));
    let authority = scheme.map_or(0, |at| at + 3);
    // CONNECT's target is an authority alone.
    let path = memchr3(b'/', b'?', b'#', &uri[authority..]).map_or(uri.len(), |at| authority + at);
    let colon = memrchr(b':', &uri[authority..path])
        .map(|at| authority + at)
        .filter(|&at| !uri[at..path].contains(&b']'));
    let fragment = memchr(b'#', uri).unwrap_or(uri.len());
    let query = memchr(b'?', &uri[..fragment]).unwrap_or(fragment);
    let range = match part {
        UriPart::Scheme => 0..scheme?,
        UriPart::Host => authority..colon.unwrap_or(path),
        UriPart::Port => colon? + 1..path,
        UriPart::Path if scheme.is_none() => 0..query,
        UriPart::Path => path..query,
        UriPart::Query => query + 1..fragment,
        UriPart::Fragment => fragment + 1..uri.len(),
    };
    (!range.is_empty()).then_some(range)
}

/// Without their endings.
fn lines(block: &[u8]) -> impl Iterator<Item = &[u8]> {
    block
        .split(|&byte| byte == b'\n')
        .map(|line| line.strip_suffix(b"\r").unwrap_or(line))
        .filter(|it| !it.is_empty())
}

pub(super) fn values<'a>(block: &'a [u8], name: &[u8]) -> impl Iterator<Item = &'a [u8]> {
    lines(block).filter_map(move |line| {
        let (found, value) = line.split_at_checked(name.len())?;
        value.strip_prefix(b":").filter(|_| found.eq_ignore_ascii_case(name)).map(<[u8]>::trim_ascii)
    })
}

pub(super) fn measure(block: &[u8], measure: HeaderMeasure) -> usize {
    match measure {
        HeaderMeasure::Lines => lines(block).filter(|line| !matches!(line[0], b' ' | b'\t')).count(),
        HeaderMeasure::LongestLine => lines(block).map(<[u8]>::len).max().unwrap_or(0),
        HeaderMeasure::Cookies => {
            let sent = values(block, b"cookie").flat_map(|list| list.split(|&byte| byte == b';'));
            sent.filter(|it| !it.trim_ascii().is_empty()).count() + values(block, b"set-cookie").count()
        }
    }
}

pub(super) fn true_client(block: &[u8]) -> Option<&[u8]> {
    let list =
        values(block, b"x-forwarded-for").last().or_else(|| values(block, b"true-client-ip").last())?;
    list.rsplit(|&byte| byte == b',').next().map(<[u8]>::trim_ascii)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_uri_has_up_to_six_parts() {
        use UriPart::*;
        for (uri, parts) in [
            ("http://a.test:81/p/q?x=1#f", ["http", "a.test", "81", "/p/q", "x=1", "f"]),
            ("/p?u=http://b:1/#", ["", "", "", "/p", "u=http://b:1/", ""]),
            ("https://[::1]", ["https", "[::1]", "", "", "", ""]),
        ] {
            let found = [Scheme, Host, Port, Path, Query, Fragment].map(|it| uri_part(uri.as_bytes(), it));
            assert_eq!(found.map(|range| range.map_or("", |it| &uri[it])), parts);
        }
    }
}
