//! The account in a session setup: NTLM's user, or the service that a Kerberos ticket is for.
//!
//! Either token is found by its own marker, whatever SPNEGO wraps it in.

use memchr::memmem;

use super::buffers::{MALFORMED_NTLM, NTLM_DOMAIN, NTLM_USER};
use super::members::{Members, Name};
use super::record::Member;
use crate::ber::Element;
use crate::reader::{data_at, little_endian};

const NTLM_AUTHENTICATE: &[u8] = b"NTLMSSP\0\x03\0\0\0";
const NTLM_UNICODE: usize = 1;
const NTLM_HAS_VERSION: usize = 0x0200_0000;
/// The end of Kerberos' object identifier, then the token id and the tag of an AP-REQ (RFC 4121, section 4.1).
const KERBEROS_REQUEST: &[u8] = b"\x12\x01\x02\x02\x01\x00\x6e";
const MOST_COMPONENTS: usize = 8;

pub(super) fn read(setup: &[u8], members: &mut Members<'_, '_>) {
    if let Some(at) = memmem::find(setup, NTLM_AUTHENTICATE) {
        read_ntlm(&setup[at..], members);
    } else if members.are_wanted()
        && let Some(at) = memmem::find(setup, KERBEROS_REQUEST)
    {
        read_kerberos(&setup[at + KERBEROS_REQUEST.len() - 1..], members);
    }
}

/// MS-NLMP, section 2.2.1.3.
fn read_ntlm(token: &[u8], members: &mut Members<'_, '_>) {
    let flags = little_endian::<4>(token, 60);
    let mut is_sound = flags.is_some();
    for (field, member, buffer) in [
        (28, Member::NtlmDomain, Some(NTLM_DOMAIN)),
        (36, Member::NtlmUser, Some(NTLM_USER)),
        (44, Member::NtlmHost, None),
    ] {
        let (offset, length) = (little_endian::<4>(token, field + 4), little_endian::<2>(token, field));
        let bytes = offset.zip(length).and_then(|(offset, length)| data_at(token, offset, length));
        is_sound &= bytes.is_some() && bytes.map(<[u8]>::len) == length;
        let Some(bytes) = bytes else { continue };
        let name = Name { bytes, is_wide: flags.is_none_or(|flags| flags & NTLM_UNICODE != 0) };
        buffer.inspect(|&buffer| members.sink.put(buffer, &name.for_rules()));
        members.name(member, name);
    }
    if let Some(version) = token.get(64..72).filter(|_| flags.is_some_and(|it| it & NTLM_HAS_VERSION != 0)) {
        members.bytes(Member::NtlmVersion, version);
    }
    if !is_sound && !members.sink.is_interrupted {
        members.sink.event(MALFORMED_NTLM);
    }
}

/// RFC 4120, section 5.5.1. The client's own name is encrypted.
fn read_kerberos(mut request: &[u8], members: &mut Members<'_, '_>) -> Option<()> {
    let ticket = Element::take(&mut request)?.inner()?.field(3)?.inner()?;
    members.bytes(Member::Realm, ticket.field(1)?.string()?);
    let components = ticket.field(2)?.field(1)?.children().filter_map(Element::string);
    components.take(MOST_COMPONENTS).for_each(|component| members.bytes(Member::Services, component));
    Some(())
}
