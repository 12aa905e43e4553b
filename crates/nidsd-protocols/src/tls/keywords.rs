//! The TLS keywords that have a syntax of their own.

use jiff::civil::DateTime;
use jiff::tz::Offset;
use nidsd_types::RangeSet;
use nidsd_types::grammar::{Parsed, choice, comparison, list, negation, unquoted, unsigned};

use super::buffers::{CERT_FINGERPRINT, CERT_ISSUER, CERT_NOT_AFTER, CERT_NOT_BEFORE, CERT_SUBJECT, VERSION};
use crate::keyword::{FieldKeyword, FieldTest, Syntax};

const TEXT: Syntax = Syntax::Text { nocase: false };
const DATES: Syntax =
    Syntax::Tests(|value| Ok(vec![FieldTest::Number(comparison(value, false, timestamp)?)]));

pub(super) const ALL: &[FieldKeyword] = &[
    FieldKeyword::new(&["tls.subject"], "The certificate's subject holds this text.", CERT_SUBJECT, TEXT),
    FieldKeyword::new(&["tls.issuerdn"], "The certificate's issuer holds this text.", CERT_ISSUER, TEXT),
    FieldKeyword::new(
        &["tls.fingerprint"],
        "The certificate's SHA-1 fingerprint is this.",
        CERT_FINGERPRINT,
        Syntax::Text { nocase: true },
    ),
    FieldKeyword::new(
        &["tls_cert_notbefore"],
        "Compares the start of the certificate's validity with a date.",
        CERT_NOT_BEFORE,
        DATES,
    ),
    FieldKeyword::new(
        &["tls_cert_notafter"],
        "Compares the end of the certificate's validity with a date.",
        CERT_NOT_AFTER,
        DATES,
    ),
    FieldKeyword::new(
        &["ssl_version", "tls.version"],
        "The SSL or TLS version is one of these, or with `!` is not.",
        VERSION,
        Syntax::Tests(versions),
    )
    .in_snort(),
];

/// Seconds since the epoch, or a date from `2015` to `2015-10-22T23:59:59`.
fn timestamp(text: &str) -> Parsed<u64> {
    if let Some(seconds) = text.parse().ok().filter(|_| text.len() != 4) {
        return Ok(seconds);
    }
    let seconds = || {
        let mut parts = text.split(['-', 'T', ' ', ':']);
        let year = parts.next()?.parse().ok()?;
        let mut next = |default| parts.next().map_or(Some(default), |part| part.parse().ok());
        let time = DateTime::new(year, next(1)?, next(1)?, next(0)?, next(0)?, next(0)?, 0).ok()?;
        Offset::UTC.to_timestamp(time).ok()?.as_second().try_into().ok()
    };
    seconds().ok_or_else(|| format!("`{text}` is no date"))
}

fn versions(value: &str) -> Parsed<Vec<FieldTest>> {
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
    Ok(vec![FieldTest::Number(wanted.without(&refused.into_iter().collect()))])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_may_stop_at_any_part() {
        let dates = ["2015", "2015-10", "2015-10-22T23:59:59", "1445558399"];
        assert_eq!(
            dates.map(timestamp),
            [1_420_070_400, 1_443_657_600, 1_445_558_399, 1_445_558_399].map(Ok)
        );
        assert!(["1969", "2015-13", "soon"].iter().all(|text| timestamp(text).is_err()));
    }
}
