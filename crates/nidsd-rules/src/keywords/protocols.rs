//! The keywords that protocols declare with a syntax of their own.

use nidsd_protocols::{Buffer, FieldKeyword, FieldTest, ProtocolId, Syntax, field_keywords, tls};

use super::buffers::{in_dialect, one_of};
use super::content;
use super::keyword::Keyword;
use crate::builder::{Builder, Lowered};
use crate::check::{ByteRead, Check, Comparison, Content, Encoding, Value};
use crate::dialect::Dialects;
use crate::transform::Transform;

const TLS: ProtocolId = ProtocolId::named("tls").expect("it is registered");

pub(super) fn keywords() -> Vec<Keyword> {
    let declare = |(&FieldKeyword { names, help, syntax, is_in_snort, .. }, buffer)| {
        let keyword = Keyword::new(names, help, move |rule, value| lower(rule, buffer, syntax, value));
        if is_in_snort { keyword } else { keyword.only(Dialects::SURICATA) }
    };
    let expiry = |names, help, is_past| {
        Keyword::flag(names, help, move |rule| {
            rule.add_section(TLS.buffer(tls::buffers::CERT_NOT_AFTER), vec![Check::IsPast(is_past)]);
            Ok(())
        })
        .only(Dialects::SURICATA)
    };
    // These need the time, which protocols don't know.
    let by_time = [
        expiry(&["tls_cert_expired"], "The certificate has expired by the packet's time.", true),
        expiry(&["tls_cert_valid"], "The certificate has not expired by the packet's time.", false),
    ];
    field_keywords().map(declare).chain(by_time).collect()
}

fn lower(rule: &mut Builder<'_>, buffer: Buffer, syntax: Syntax, value: &str) -> Lowered {
    let buffer = in_dialect(rule, buffer);
    let content = match syntax {
        Syntax::Text { nocase } => Content { nocase, ..content::parse(rule, value)?.0 },
        Syntax::Extension => {
            let (content, _) = content::parse(rule, value)?;
            Content { bytes: [b".", &*content.bytes].concat().into(), nocase: true, at_end: true, ..content }
        }
        Syntax::Tests(parse) => {
            let tests = parse(value)?;
            let has_words = tests.iter().any(|test| matches!(test, FieldTest::OneOf { .. }));
            let checks = tests.into_iter().map(check).collect::<Lowered<_>>()?;
            rule.add_section(buffer, checks).transforms.extend(has_words.then_some(Transform::Lowercase));
            return Ok(());
        }
    };
    rule.add_section(buffer, vec![Check::Content(content)]);
    Ok(())
}

fn check(test: FieldTest) -> Lowered<Check> {
    Ok(match test {
        FieldTest::Number(values) => Check::Number(values),
        FieldTest::OneOf { words, negated } => one_of(words.iter().map(String::as_str), negated),
        FieldTest::StartsWith(bytes) => {
            let length = Some(Value::Constant(bytes.len() as i64));
            Check::Content(Content { length, ..Content::anywhere(bytes) })
        }
        FieldTest::NumberAt { offset, length, sign, value } => {
            let [offset, length, value] = [offset.into(), length.into(), value.into()].map(Value::Constant);
            let encoding = Encoding::BigEndian;
            let read = ByteRead {
                length,
                offset,
                relative: false,
                encoding,
                mask: u64::MAX,
                multiplier: 1,
                align: 1,
            };
            let comparison =
                Comparison::from_symbol(&sign).ok_or_else(|| format!("`{sign}` is no comparison"))?;
            Check::ByteTest { read: Box::new(read), comparison, value, negated: false }
        }
    })
}
