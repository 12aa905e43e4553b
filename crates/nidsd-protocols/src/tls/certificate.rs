//! A Certificate message: every certificate's bytes, and the details of the first.

use nidsd_types::Direction;
use sha1::{Digest, Sha1};
use x509_parser::certificate::{X509Certificate, X509CertificateParser};
use x509_parser::extensions::GeneralName;
use x509_parser::nom::Parser;
use x509_parser::x509::{AttributeTypeAndValue, X509Name};

use super::buffers;
use crate::buffer::BufferId;
use crate::common;
use crate::output::Sink;
use crate::reader::Reader;
use crate::text::write_with_colons;

const DETAILS: &[BufferId] = &[
    buffers::CERT_SUBJECT,
    buffers::CERT_ISSUER,
    buffers::CERT_SERIAL,
    buffers::CERT_NOT_BEFORE,
    buffers::CERT_NOT_AFTER,
    buffers::SUBJECT_ALT_NAME,
    common::EVENT,
];

pub(super) fn is_wanted(sink: &Sink<'_>) -> bool {
    sink.wants_any(DETAILS)
        || sink.wants_any(&[buffers::CERTS, buffers::CERT_FINGERPRINT, buffers::CERT_CHAIN_LENGTH])
}

pub(super) fn emit_chain(body: &[u8], direction: Direction, sink: &mut Sink<'_>) {
    let mut reader = Reader(body.get(3..).unwrap_or_default());
    let mut count = 0_u64;
    while let Some(der) = reader.prefixed::<3>().filter(|der| !der.is_empty()) {
        sink.put(buffers::CERTS, der);
        if count == 0 {
            sink.build(buffers::CERT_FINGERPRINT, |arena| write_with_colons(&Sha1::digest(der), arena));
            emit_details(der, direction, sink);
        }
        count += 1;
    }
    if !reader.0.is_empty() {
        sink.event("tls.certificate_invalid_length");
        sink.unparsed(reader.0.len());
    }
    if count > 0 {
        sink.number(buffers::CERT_CHAIN_LENGTH, count);
    }
}

fn emit_details(der: &[u8], direction: Direction, sink: &mut Sink<'_>) {
    if !sink.wants_any(DETAILS) {
        return;
    }
    let wants_names = direction == Direction::ToClient && sink.wants(buffers::SUBJECT_ALT_NAME);
    let Ok((_, certificate)) =
        X509CertificateParser::new().with_deep_parse_extensions(wants_names).parse(der)
    else {
        sink.event("tls.invalid_certificate");
        return sink.unparsed(der.len());
    };
    for (buffer, name) in
        [(buffers::CERT_SUBJECT, certificate.subject()), (buffers::CERT_ISSUER, certificate.issuer())]
    {
        sink.build(buffer, |arena| write_name(name, arena));
    }
    sink.build(buffers::CERT_SERIAL, |arena| {
        let start = arena.len();
        write_with_colons(certificate.raw_serial(), arena);
        arena[start..].make_ascii_uppercase();
    });
    let validity = certificate.validity();
    for (buffer, time) in
        [(buffers::CERT_NOT_BEFORE, validity.not_before), (buffers::CERT_NOT_AFTER, validity.not_after)]
    {
        sink.number(buffer, u64::try_from(time.timestamp()).unwrap_or(0));
    }
    if wants_names {
        emit_alternative_names(&certificate, sink);
    }
}

/// The library's own formatting allocates for each word, so it is left the rare names.
fn write_name(name: &X509Name<'_>, text: &mut Vec<u8>) {
    let start = text.len();
    for part in name.iter() {
        let mut attributes = part.iter();
        let Some((key, value)) =
            attributes.next().and_then(plain_attribute).filter(|_| attributes.next().is_none())
        else {
            text.truncate(start);
            return text.extend_from_slice(name.to_string().as_bytes());
        };
        let separator = if text.len() > start { ", " } else { "" };
        [separator, key, value].iter().for_each(|word| text.extend_from_slice(word.as_bytes()));
    }
}

fn plain_attribute<'a>(attribute: &AttributeTypeAndValue<'a>) -> Option<(&'static str, &'a str)> {
    let key = match attribute.attr_type().as_bytes() {
        [0x55, 4, 3] => "CN=",
        [0x55, 4, 6] => "C=",
        [0x55, 4, 7] => "L=",
        [0x55, 4, 8] => "ST=",
        [0x55, 4, 10] => "O=",
        [0x55, 4, 11] => "OU=",
        _ => return None,
    };
    Some((key, attribute.as_str().ok()?))
}

fn emit_alternative_names(certificate: &X509Certificate<'_>, sink: &mut Sink<'_>) {
    let Ok(Some(extension)) = certificate.subject_alternative_name() else { return };
    for name in &extension.value.general_names {
        let text = match *name {
            GeneralName::DNSName(text) | GeneralName::URI(text) => text.to_owned(),
            GeneralName::IPAddress(&[a, b, c, d]) => format!("{a}.{b}.{c}.{d}"),
            _ => name.to_string(),
        };
        sink.put(buffers::SUBJECT_ALT_NAME, text.as_bytes());
    }
}

#[cfg(test)]
mod tests {
    use x509_parser::prelude::FromDer;

    use super::*;

    fn der(tag: u8, contents: &[u8]) -> Vec<u8> {
        [&[tag, contents.len() as u8], contents].concat()
    }

    #[test]
    fn names_read_as_the_library_writes_them() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let mut attribute = |_| {
                let key = der(6, &[0x55, 4, random.u8(3..13)]);
                let kind = random.choice([0x0c, 0x13, 0x16, 0x14, 0x1e, 4]).unwrap();
                let value =
                    random.choice([&b"Example, Inc."[..], b"", b"\0a\0b", b"\xff", b"\xc3\xa9"]).unwrap();
                der(0x30, &[key, der(kind, value)].concat())
            };
            let mut part = |size| der(0x31, &Vec::from_iter((0..size).flat_map(&mut attribute)));
            for sizes in [&[][..], &[1], &[1, 1, 1], &[1, 2]] {
                let bytes = der(0x30, &Vec::from_iter(sizes.iter().copied().flat_map(&mut part)));
                let (_, name) = X509Name::from_der(&bytes).unwrap();
                let mut text = b"before ".to_vec();
                write_name(&name, &mut text);
                assert_eq!(String::from_utf8(text).unwrap(), format!("before {name}"));
            }
        }
    }
}
