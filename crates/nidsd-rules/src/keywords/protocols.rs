//! Keywords that test a protocol's field in a syntax of their own.

use nidsd_types::Buffer;

use super::buffers::one_of;
use super::grammar::{choice, comparison, list, negation, unquoted, unsigned};
use super::{Keyword, content, dataset};
use crate::builder::{Builder, Lowered};
use crate::dialect::Dialects;
use crate::{ByteRead, Check, Comparison, Content, Encoding, RangeSet, Transform, Value};

pub(super) fn keywords() -> Vec<Keyword> {
    let text = |names, help, buffer, nocase| {
        Keyword::new(names, help, move |rule, value| {
            let (content, _) = content::parse(rule, value)?;
            add(rule, buffer, Check::Content(Content { nocase, ..content }))
        })
        .only(Dialects::SURICATA)
    };
    let date = |names, help, buffer| {
        Keyword::new(names, help, move |rule, value| {
            add(rule, buffer, Check::Number(comparison(value, false, timestamp)?))
        })
        .only(Dialects::SURICATA)
    };
    vec![
        text(&["filename"], "A file's name holds this text, in either case.", Buffer::FileName, true),
        Keyword::new(&["fileext"], "A file's name ends in this extension, in either case.", |rule, value| {
            let (content, _) = content::parse(rule, value)?;
            let bytes = [b".", &*content.bytes].concat().into();
            add(
                rule,
                Buffer::FileName,
                Check::Content(Content { bytes, nocase: true, at_end: true, ..content }),
            )
        })
        .only(Dialects::SURICATA),
        text(&["tls.subject"], "The certificate's subject holds this text.", Buffer::TlsCertSubject, false),
        text(&["tls.issuerdn"], "The certificate's issuer holds this text.", Buffer::TlsCertIssuer, false),
        text(
            &["tls.fingerprint"],
            "The certificate's SHA-1 fingerprint is this.",
            Buffer::TlsCertFingerprint,
            true,
        ),
        date(
            &["tls_cert_notbefore"],
            "Compares the start of the certificate's validity with a date.",
            Buffer::TlsCertNotBefore,
        ),
        date(
            &["tls_cert_notafter"],
            "Compares the end of the certificate's validity with a date.",
            Buffer::TlsCertNotAfter,
        ),
        Keyword::new(
            &["ssl_version", "tls.version"],
            "The SSL or TLS version is one of these, or with `!` is not.",
            tls_version,
        ),
        Keyword::new(
            &["dce_iface", "dcerpc.iface"],
            "The call is to this DCE/RPC interface, perhaps of a version.",
            dce_interface,
        ),
        Keyword::new(
            &["dce_opnum", "dcerpc.opnum"],
            "The call has one of these operation numbers.",
            dce_operations,
        ),
        Keyword::new(
            &["sip_method"],
            "The SIP request has one of these methods, or with `!` another.",
            |rule, value| {
                let (negated, methods) = negation(unquoted(value));
                let check = one_of(list(&methods.to_ascii_lowercase()), negated);
                rule.add_section(Buffer::SipMethod, vec![check]).transforms.push(Transform::Lowercase);
                Ok(())
            },
        ),
        Keyword::new(
            &["sip_stat_code"],
            "The SIP response has one of these codes; one digit means its hundred.",
            sip_status,
        ),
    ]
}

fn add(rule: &mut Builder<'_>, buffer: Buffer, check: Check) -> Lowered {
    rule.add_section(buffer, vec![check]);
    Ok(())
}

/// Seconds since the epoch, or a date from `2015` to `2015-10-22T23:59:59`.
fn timestamp(text: &str) -> Lowered<u64> {
    let invalid = || format!("`{text}` is no date");
    let parts: Vec<u64> = text
        .split(['-', 'T', ' ', ':'])
        .map(|part| part.parse().map_err(|_| invalid()))
        .collect::<Lowered<_>>()?;
    let part = |at: usize, default| parts.get(at).copied().unwrap_or(default);
    let (year, month, day) = (part(0, 0), part(1, 1), part(2, 1));
    if parts.len() == 1 && text.len() != 4 {
        return Ok(year);
    }
    if !(1970..=9999).contains(&year)
        || !(1..=12).contains(&month)
        || !(1..=31).contains(&day)
        || parts.iter().skip(3).any(|&n| n > 60)
    {
        return Err(invalid());
    }
    // Counting from March puts the leap day last.
    let (year, month) = if month > 2 { (year, month - 3) } else { (year - 1, month + 9) };
    let days = year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + day - 719_469;
    Ok(((days * 24 + part(3, 0)) * 60 + part(4, 0)) * 60 + part(5, 0))
}

fn tls_version(rule: &mut Builder<'_>, value: &str) -> Lowered {
    let names =
        [("sslv2", 2), ("sslv3", 0x0300), ("1.0", 0x0301), ("1.1", 0x0302), ("1.2", 0x0303), ("1.3", 0x0304)];
    let (mut wanted, mut refused) = (Vec::new(), Vec::new());
    for (negated, name) in list(unquoted(value)).map(negation) {
        let version = if name.starts_with("0x") {
            unsigned(name)?
        } else {
            choice(name.trim_start_matches("tls"), &names)?
        };
        let drafts = (version == 0x0304).then_some((0x7f00, 0x7fff));
        (if negated { &mut refused } else { &mut wanted })
            .extend([(version, version)].into_iter().chain(drafts));
    }
    let wanted = if wanted.is_empty() { RangeSet::all() } else { wanted.into_iter().collect() };
    add(rule, Buffer::TlsVersion, Check::Number(wanted.without(&refused.into_iter().collect())))
}

fn dce_interface(rule: &mut Builder<'_>, value: &str) -> Lowered {
    let test = |offset, length, comparison, value| {
        let (offset, length) = (Value::Constant(offset), Value::Constant(length));
        let read = ByteRead {
            length,
            offset,
            relative: false,
            encoding: Encoding::BigEndian,
            mask: u64::MAX,
            multiplier: 1,
            align: 1,
        };
        Check::ByteTest { read: Box::new(read), comparison, value: Value::Constant(value), negated: false }
    };
    let mut parts = list(value);
    let uuid = parts
        .next()
        .and_then(|uuid| dataset::hex(&uuid.trim_start_matches("uuid").trim().replace('-', ""), 16));
    let uuid =
        Content { length: Some(Value::Constant(16)), ..Content::anywhere(uuid.ok_or("expected a UUID")?) };
    let (mut checks, mut any_fragment) = (vec![Check::Content(uuid)], false);
    for part in parts {
        if part == "any_frag" {
            any_fragment = true;
            continue;
        }
        let part = part.trim_start_matches("version").trim();
        let (sign, version) = part.split_at(part.find(|c: char| c.is_ascii_digit()).unwrap_or(0));
        let comparison = Comparison::from_symbol(match sign.trim() {
            "" => "=",
            "!" => "!=",
            sign => sign,
        });
        checks.push(test(16, 2, comparison.ok_or("expected a version test")?, unsigned(version)?));
    }
    checks.extend((!any_fragment).then(|| test(18, 1, Comparison::Equal, 1)));
    rule.add_section(Buffer::DcerpcInterface, checks);
    Ok(())
}

fn dce_operations(rule: &mut Builder<'_>, value: &str) -> Lowered {
    let mut parts = unquoted(value).split([',', ' ']).filter(|part| !part.is_empty());
    let numbers = parts.try_fold(RangeSet::default(), |all, part| {
        comparison(part, true, unsigned).map(|some| some.union(&all))
    })?;
    add(rule, Buffer::DcerpcOpnum, Check::Number(numbers))
}

fn sip_status(rule: &mut Builder<'_>, value: &str) -> Lowered {
    let mut codes = Vec::new();
    for code in unquoted(value).split([',', ' ']).filter(|code| !code.is_empty()) {
        let code: u16 = unsigned(code)?;
        codes.extend(
            if code < 10 { code * 100..=code * 100 + 99 } else { code..=code }.map(|code| code.to_string()),
        );
    }
    add(rule, Buffer::SipStatusCode, one_of(codes.iter().map(String::as_str), false))
}
