//! A Certificate message: every certificate's bytes, and the details of the first.

use nidsd_types::{Buffer, Direction};
use sha1::{Digest, Sha1};
use x509_parser::certificate::{X509Certificate, X509CertificateParser};
use x509_parser::extensions::GeneralName;
use x509_parser::nom::Parser;
use x509_parser::x509::{AttributeTypeAndValue, X509Name};

use crate::output::Sink;
use crate::reader::Reader;
use crate::text::write_hex;

const DETAILS: &[Buffer] = &[
    Buffer::TlsCertSubject,
    Buffer::TlsCertIssuer,
    Buffer::TlsCertSerial,
    Buffer::TlsCertNotBefore,
    Buffer::TlsCertNotAfter,
    Buffer::TlsSubjectAltName,
    Buffer::AppEvent,
];

pub(super) fn is_wanted(sink: &Sink<'_>) -> bool {
    sink.wants_any(DETAILS)
        || sink.wants_any(&[Buffer::TlsCerts, Buffer::TlsCertFingerprint, Buffer::TlsCertChainLength])
}

pub(super) fn emit_chain(body: &[u8], direction: Direction, sink: &mut Sink<'_>) {
    let mut reader = Reader(body.get(3..).unwrap_or_default());
    let mut count = 0_u64;
    while let Some(der) = reader.prefixed::<3>().filter(|der| !der.is_empty()) {
        sink.put(Buffer::TlsCerts, der);
        if count == 0 {
            sink.build(Buffer::TlsCertFingerprint, |arena| write_with_colons(&Sha1::digest(der), arena));
            emit_details(der, direction, sink);
        }
        count += 1;
    }
    if !reader.0.is_empty() {
        sink.event("tls.certificate_invalid_length");
        sink.unparsed(reader.0.len());
    }
    if count > 0 {
        sink.number(Buffer::TlsCertChainLength, count);
    }
}

fn emit_details(der: &[u8], direction: Direction, sink: &mut Sink<'_>) {
    if !sink.wants_any(DETAILS) {
        return;
    }
    let wants_names = direction == Direction::ToClient && sink.wants(Buffer::TlsSubjectAltName);
    let Ok((_, certificate)) =
        X509CertificateParser::new().with_deep_parse_extensions(wants_names).parse(der)
    else {
        sink.event("tls.invalid_certificate");
        return sink.unparsed(der.len());
    };
    for (buffer, name) in
        [(Buffer::TlsCertSubject, certificate.subject()), (Buffer::TlsCertIssuer, certificate.issuer())]
    {
        sink.build(buffer, |arena| write_name(name, arena));
    }
    sink.build(Buffer::TlsCertSerial, |arena| {
        let start = arena.len();
        write_with_colons(certificate.raw_serial(), arena);
        arena[start..].make_ascii_uppercase();
    });
    let validity = certificate.validity();
    for (buffer, time) in
        [(Buffer::TlsCertNotBefore, validity.not_before), (Buffer::TlsCertNotAfter, validity.not_after)]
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
        sink.put(Buffer::TlsSubjectAltName, text.as_bytes());
    }
}

fn write_with_colons(bytes: &[u8], text: &mut Vec<u8>) {
    for (index, &byte) in bytes.iter().enumerate() {
        if index > 0 {
            text.push(b':');
        }
        write_hex(&[byte], text);
    }
}
