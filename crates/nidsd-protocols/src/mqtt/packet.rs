//! MQTT's control packets on the wire, in versions 3.1, 3.1.1 and 5.

use crate::parser::Verdict;
use crate::reader::Reader;

pub(super) const UNASSIGNED: u8 = 0;
pub(super) const CONNECT: u8 = 1;
pub(super) const CONNACK: u8 = 2;
pub(super) const PUBLISH: u8 = 3;
pub(super) const PUBACK: u8 = 4;
pub(super) const PUBREC: u8 = 5;
pub(super) const PUBREL: u8 = 6;
pub(super) const PUBCOMP: u8 = 7;
pub(super) const SUBSCRIBE: u8 = 8;
pub(super) const SUBACK: u8 = 9;
pub(super) const UNSUBSCRIBE: u8 = 10;
pub(super) const UNSUBACK: u8 = 11;
const PINGREQ: u8 = 12;
const PINGRESP: u8 = 13;
pub(super) const DISCONNECT: u8 = 14;
pub(super) const AUTH: u8 = 15;

pub(super) const RETAIN: u8 = 0x01;
pub(super) const DUPLICATE: u8 = 0x08;

pub(super) const CLEAN_SESSION: u8 = 0x02;
pub(super) const HAS_WILL: u8 = 0x04;
pub(super) const RETAINS_WILL: u8 = 0x20;
pub(super) const HAS_PASSWORD: u8 = 0x40;
pub(super) const HAS_USER: u8 = 0x80;

/// A number of up to four bytes, with seven bits in each and the lowest first.
pub(super) fn variable_integer(reader: &mut Reader<'_>) -> Option<usize> {
    let last = reader.0.iter().take(4).position(|byte| byte & 0x80 == 0)?;
    Some(reader.bytes(last + 1)?.iter().rev().fold(0, |value, byte| value << 7 | usize::from(byte & 0x7f)))
}

#[derive(Clone, Copy)]
pub(super) struct Header {
    pub kind: u8,
    pub flags: u8,
    pub size: usize,
    /// Of what follows the header.
    pub remaining: usize,
}

impl Header {
    pub const LONGEST: usize = 5;

    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let reader = &mut Reader(bytes);
        let (first, remaining) = (reader.u8()?, variable_integer(reader)?);
        Some(Self { kind: first >> 4, flags: first & 0xf, size: bytes.len() - reader.0.len(), remaining })
    }

    pub fn qos(self) -> u8 {
        self.flags >> 1 & 3
    }

    /// Of the whole packet.
    pub fn length(self) -> usize {
        self.size + self.remaining
    }
}

/// The most bytes that [`is_usual`] looks at.
pub(super) const USUAL_START: usize = Header::LONGEST + 8;

/// Whether `bytes` start as real packets do. Nearly any two bytes are a header.
pub(super) fn is_usual(bytes: &[u8]) -> Verdict {
    let Some(&first) = bytes.first() else { return Verdict::NeedMore };
    let has_usual_flags = match first >> 4 {
        UNASSIGNED | AUTH => false,
        PUBLISH => first & 6 != 6,
        PUBREL | SUBSCRIBE | UNSUBSCRIBE => first & 0xf == 2,
        _ => first & 0xf == 0,
    };
    let Some(header) = Header::parse(bytes).filter(|_| has_usual_flags) else {
        return if has_usual_flags && bytes.len() < Header::LONGEST {
            Verdict::NeedMore
        } else {
            Verdict::No
        };
    };
    match (header.kind, header.remaining, &bytes[header.size..]) {
        (CONNECT, 10.., body) => Verdict::from_prefixes(body, &["\0\x04MQTT", "\0\x06MQIsdp"]),
        (CONNACK, 2..1024, []) | (PUBLISH, 3.., [] | [0] | [0, _]) => Verdict::NeedMore,
        (PUBLISH, remaining @ 3.., &[0, topic @ 1..=u8::MAX, b' '..=b'~', ..]) => {
            Verdict::from_bool(2 + usize::from(topic) <= remaining)
        }
        (CONNACK, 2..1024, [0 | 1, ..])
        | (PUBACK..=PUBCOMP, 2..=4, _)
        | (SUBSCRIBE..=UNSUBACK, 2..1024, _)
        | (PINGREQ | PINGRESP, 0, _)
        | (DISCONNECT, 0 | 1, _) => Verdict::Yes,
        _ => Verdict::No,
    }
}

pub(super) struct Will<'a> {
    pub properties: &'a [u8],
    pub topic: &'a [u8],
    pub message: &'a [u8],
}

pub(super) struct Connect<'a> {
    pub protocol: &'a [u8],
    pub version: u8,
    pub flags: u8,
    pub client: &'a [u8],
    pub will: Option<Will<'a>>,
    pub user: Option<&'a [u8]>,
    pub password: Option<&'a [u8]>,
}

/// The topics of a SUBSCRIBE, each with its options, or those of an UNSUBSCRIBE.
#[derive(Clone, Copy)]
pub(super) struct Filters<'a> {
    reader: Reader<'a>,
    has_options: bool,
}

impl<'a> Iterator for Filters<'a> {
    type Item = (&'a [u8], u8);

    fn next(&mut self) -> Option<Self::Item> {
        let mut reader = self.reader;
        let filter = (reader.prefixed::<2>()?, if self.has_options { reader.u8()? } else { 0 });
        self.reader = reader;
        Some(filter)
    }
}

impl Filters<'_> {
    pub fn is_whole(mut self) -> bool {
        self.by_ref().for_each(drop);
        self.reader.0.is_empty()
    }
}

pub(super) enum Body<'a> {
    Connect(Connect<'a>),
    Connected {
        has_session: bool,
        code: u8,
    },
    Publish {
        topic: &'a [u8],
        message: &'a [u8],
    },
    Filters(Filters<'a>),
    /// Reason codes. Any other packet has a list of them, which may be empty.
    Codes(&'a [u8]),
}

/// What follows a header.
pub(super) struct Packet<'a> {
    pub id: Option<u16>,
    pub properties: &'a [u8],
    pub body: Body<'a>,
}

/// The version that a CONNECT's body asks for, whatever follows.
pub(super) fn version_of(body: &[u8]) -> Option<u8> {
    let reader = &mut Reader(body);
    reader.prefixed::<2>().and_then(|_| reader.u8())
}

fn read_properties<'a>(reader: &mut Reader<'a>, version: u8) -> Option<&'a [u8]> {
    // A packet may end before them.
    if version != 5 || reader.0.is_empty() {
        return Some(&[]);
    }
    variable_integer(reader).and_then(|length| reader.bytes(length))
}

impl<'a> Packet<'a> {
    pub fn parse(header: Header, body: &'a [u8], version: u8) -> Option<Self> {
        let reader = &mut Reader(body);
        let (id, properties, body) = match header.kind {
            CONNECT => return Self::parse_connect(reader),
            CONNACK => {
                let [flags, code] = reader.array()?;
                (
                    None,
                    read_properties(reader, version)?,
                    Body::Connected { has_session: flags & 1 != 0, code },
                )
            }
            PUBLISH => {
                let topic = reader.prefixed::<2>()?;
                let id = if header.qos() > 0 { Some(reader.u16()?) } else { None };
                (id, read_properties(reader, version)?, Body::Publish { topic, message: reader.0 })
            }
            SUBSCRIBE | UNSUBSCRIBE => {
                let (id, properties) = (reader.u16()?, read_properties(reader, version)?);
                let filters = Filters { reader: *reader, has_options: header.kind == SUBSCRIBE };
                (Some(id), properties, Body::Filters(filters))
            }
            SUBACK | UNSUBACK => {
                (Some(reader.u16()?), read_properties(reader, version)?, Body::Codes(reader.0))
            }
            PUBACK..=PUBCOMP | DISCONNECT | AUTH => {
                let id = if header.kind <= PUBCOMP { Some(reader.u16()?) } else { None };
                // Version 5 may leave out a code that means success.
                let code = reader.bytes(1_u8).unwrap_or(if version == 5 { &[0] } else { &[] });
                (id, read_properties(reader, version)?, Body::Codes(code))
            }
            _ => (None, &[][..], Body::Codes(&[])),
        };
        Some(Self { id, properties, body })
    }

    fn parse_connect(reader: &mut Reader<'a>) -> Option<Self> {
        let (protocol, [version, flags, _, _]) = (reader.prefixed::<2>()?, reader.array()?);
        let (properties, client) = (read_properties(reader, version)?, reader.prefixed::<2>()?);
        let will = match flags & HAS_WILL {
            0 => None,
            _ => Some(Will {
                properties: read_properties(reader, version)?,
                topic: reader.prefixed::<2>()?,
                message: reader.prefixed::<2>()?,
            }),
        };
        // Version 3.1 lets a packet end before those that its flags announce.
        let [user, password] = [HAS_USER, HAS_PASSWORD]
            .map(|flag| (flags & flag != 0).then(|| reader.prefixed::<2>()).flatten());
        let connect = Connect { protocol, version, flags, client, will, user, password };
        Some(Self { id: None, properties, body: Body::Connect(connect) })
    }
}
