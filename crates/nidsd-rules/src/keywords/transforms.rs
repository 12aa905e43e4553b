//! Keywords that change a buffer before it is tested.

use nidsd_types::grammar::{Settings, choice, size, unquoted};

use super::keyword::Keyword;
use super::regex;
use crate::builder::{Builder, Lowered};
use crate::check::RegexSource;
use crate::dialect::Dialects;
use crate::transform::Transform;

const DEFAULT_INFLATED: u64 = 1024;
const MOST_INFLATED: u64 = 16 << 20;

pub(super) fn keywords() -> Vec<Keyword> {
    let plain = |names, help, transform: Transform| {
        Keyword::flag(names, help, move |rule| add(rule, transform.clone()))
    };
    let keywords = [
        plain(
            &["dotprefix"],
            "Puts a dot before the buffer, so that `.example.com` matches the domain and all below it.",
            Transform::DotPrefix,
        ),
        plain(&["to_lowercase"], "Lower-cases the buffer.", Transform::Lowercase),
        plain(&["to_uppercase"], "Upper-cases the buffer.", Transform::Uppercase),
        plain(&["strip_whitespace"], "Removes white space.", Transform::StripWhitespace),
        plain(
            &["compress_whitespace"],
            "Keeps the first of each run of white space.",
            Transform::CompressWhitespace,
        ),
        plain(&["url_decode"], "Decodes `%XX` and `+`.", Transform::UrlDecode),
        plain(&["to_md5"], "The buffer's MD5, as 16 bytes.", Transform::Md5),
        plain(&["to_sha1"], "The buffer's SHA-1, as 20 bytes.", Transform::Sha1),
        plain(&["to_sha256"], "The buffer's SHA-256, as 32 bytes.", Transform::Sha256),
        plain(&["header_lowercase"], "Lower-cases the names of header lines.", Transform::HeaderLowercase),
        plain(&["strip_pseudo_headers"], "Removes HTTP/2's `:name` lines.", Transform::StripPseudoHeaders),
        plain(&["domain"], "A host name's registered domain.", Transform::Domain),
        plain(&["tld"], "A host name's public suffix.", Transform::Tld),
        Keyword::new(&["xor"], "XORs the buffer with a repeating key, given in hex.", |rule, value| {
            let key = hex::decode(unquoted(value)).ok().filter(|key| !key.is_empty());
            add(rule, Transform::Xor(key.ok_or("expected a key in hex")?.into()))
        }),
        Keyword::new(&["pcrexform"], "The first group that this regex captures.", |rule, value| {
            let source = regex::validated(rule, unquoted(value), RegexSource::default())?;
            add(rule, Transform::Capture(source))
        }),
        Keyword::new(&["from_base64"], "Decodes base64, with `offset`, `bytes` and `mode`.", from_base64),
        Keyword::new(&["gunzip"], "Decompresses gzip, up to `max-size` bytes.", |rule, value| {
            inflate(rule, value, true)
        }),
        Keyword::new(
            &["zlib_deflate"],
            "Decompresses zlib's format, up to `max-size` bytes.",
            |rule, value| inflate(rule, value, false),
        ),
    ];
    keywords.into_iter().map(|keyword| keyword.only(Dialects::SURICATA)).collect()
}

fn add(rule: &mut Builder<'_>, transform: Transform) -> Lowered {
    rule.section_to_transform()?.transforms.push(transform);
    Ok(())
}

fn inflate(rule: &mut Builder<'_>, value: &str, is_gzip: bool) -> Lowered {
    let mut settings = Settings::parse(value);
    let most = settings.take("max-size").map_or(Ok(DEFAULT_INFLATED), size)?;
    settings.finish()?;
    if !(1..=MOST_INFLATED).contains(&most) {
        return Err("expected a max-size from 1 byte to 16 MiB".into());
    }
    add(rule, Transform::Inflate { is_gzip, most: most as usize })
}

fn from_base64(rule: &mut Builder<'_>, value: &str) -> Lowered {
    let mut settings = Settings::parse(value);
    let (length, offset) = (settings.number("bytes")?.unwrap_or(0), settings.number("offset")?.unwrap_or(0));
    let modes = [("rfc4648", (false, false)), ("rfc2045", (true, false)), ("strict", (false, true))];
    let (skip_foreign, strict) = choice(settings.take("mode").unwrap_or("rfc4648"), &modes)?;
    settings.finish()?;
    add(rule, Transform::FromBase64 { offset, length, skip_foreign, strict })
}
