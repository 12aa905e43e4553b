//! The first four messages of a connection (MS-RDPBCGR, 2.2.1.1 to 2.2.1.4).

use asn1_rs::{Any, FromBer};

use crate::reader::{Reader, data_at, little_endian};

pub(super) const CONNECTION_REQUEST: u8 = 0xe0;
pub(super) const CONNECTION_CONFIRM: u8 = 0xd0;
pub(super) const DATA: u8 = 0xf0;
/// The fixed part of X.224's request and confirmation.
pub(super) const HEADER_BYTES: usize = 7;
/// It starts both the user's name and a routing token.
pub(super) const COOKIE: &[u8] = b"Cookie: msts";
pub(super) const NEGOTIATION_REQUEST: u8 = 1;
pub(super) const NEGOTIATION_RESPONSE: u8 = 2;
pub(super) const NEGOTIATION_FAILURE: u8 = 3;
pub(super) const CORE_DATA: usize = 0xc001;
pub(super) const NETWORK_DATA: usize = 0xc003;

pub(super) enum Message<'a> {
    InitialRequest {
        cookie: Option<&'a [u8]>,
        negotiation: Option<Negotiation>,
    },
    InitialResponse(Option<Negotiation>),
    /// With MCS's Connect Initial.
    ConnectRequest(&'a [u8]),
    ConnectResponse,
}

pub(super) struct Negotiation {
    pub kind: u8,
    pub flags: u8,
    /// The security protocols, or why none suits.
    pub value: u32,
}

impl<'a> Message<'a> {
    /// `packet` is what follows TPKT's header.
    pub fn parse(packet: &'a [u8]) -> Option<Self> {
        Some(match (packet.get(1)? & 0xf0, packet) {
            (CONNECTION_REQUEST, _) => {
                let rest = packet.get(HEADER_BYTES..)?;
                let end = memchr::memmem::find(rest, b"\r\n")
                    .filter(|_| rest.first() != Some(&NEGOTIATION_REQUEST));
                let (line, rest) = end.map_or((&[][..], rest), |end| (&rest[..end], &rest[end + 2..]));
                let cookie = line.strip_prefix(COOKIE).and_then(|rest| rest.strip_prefix(b"hash="));
                Self::InitialRequest { cookie, negotiation: Negotiation::parse(rest) }
            }
            (CONNECTION_CONFIRM, _) => Self::InitialResponse(Negotiation::parse(packet.get(HEADER_BYTES..)?)),
            (DATA, [2, _, _, 0x7f, 0x65, ..]) => Self::ConnectRequest(&packet[3..]),
            (DATA, [2, _, _, 0x7f, 0x66, ..]) => Self::ConnectResponse,
            _ => return None,
        })
    }
}

impl Negotiation {
    fn parse(bytes: &[u8]) -> Option<Self> {
        let [kind, flags, 8, 0, value @ ..] = *bytes.first_chunk::<8>()? else { return None };
        Some(Self { kind, flags, value: u32::from_le_bytes(value) })
    }
}

/// The contents of each BER value in `bytes`, with its tag's number.
pub(super) fn values(mut bytes: &[u8]) -> impl Iterator<Item = (u32, &[u8])> {
    std::iter::from_fn(move || {
        let value;
        (bytes, value) = Any::from_ber(bytes).ok()?;
        Some((value.header.tag().0, value.data))
    })
}

/// The client's data block of this type in a Connect Initial, without its header.
pub(super) fn client_data(connect_initial: &[u8], wanted: usize) -> Option<&[u8]> {
    /// T.124's key for the client's data.
    const KEY: &[u8] = b"Duca";
    let (_, conference) = values(values(connect_initial).next()?.1).nth(6)?;
    let mut reader = Reader(&conference[memchr::memmem::find(conference, KEY)? + KEY.len()..]);
    // The length in PER, of one byte or two.
    if reader.u8()? & 0x80 != 0 {
        reader.u8()?;
    }
    loop {
        let (kind, length) = (little_endian::<2>(reader.0, 0)?, little_endian::<2>(reader.0, 2)?);
        let data = data_at(reader.0, 4, length.checked_sub(4)?)?;
        if kind == wanted {
            return Some(data);
        }
        reader.bytes(length)?;
    }
}
