//! One message and its payloads: RFC 2408 for version 1, and RFC 7296 for version 2.

use crate::reader::Reader;

pub(super) const HEADER_SIZE: usize = 28;
const PAYLOAD_HEADER_SIZE: usize = 4;

const ENCRYPTED_FLAG: u8 = 0x01;
const INITIATOR_FLAG: u8 = 0x08;

/// The types of payload. The two versions' numbers don't overlap.
pub(super) mod payload {
    pub const NONE: u8 = 0;
    pub const SA_V1: u8 = 1;
    pub const PROPOSAL: u8 = 2;
    pub const TRANSFORM: u8 = 3;
    pub const KEY_EXCHANGE_V1: u8 = 4;
    pub const NONCE_V1: u8 = 10;
    pub const VENDOR_V1: u8 = 13;
    pub const SA_V2: u8 = 33;
    pub const KEY_EXCHANGE_V2: u8 = 34;
    pub const NONCE_V2: u8 = 40;
    pub const NOTIFY: u8 = 41;
    pub const VENDOR_V2: u8 = 43;
    pub const ENCRYPTED: u8 = 46;
    pub const ENCRYPTED_FRAGMENT: u8 = 53;
}

#[derive(Clone, Copy)]
pub(super) struct Message<'a> {
    /// The initiator's, then the responder's.
    pub spis: [&'a [u8]; 2],
    pub first_payload: u8,
    pub major: u8,
    pub minor: u8,
    pub exchange: u8,
    flags: u8,
    pub id: u32,
    /// What the header says, itself included.
    pub length: usize,
    body: &'a [u8],
}

impl<'a> Message<'a> {
    /// `None` unless it has a header of a known version.
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let mut reader = Reader(bytes);
        let spis = [reader.bytes(8usize)?, reader.bytes(8usize)?];
        let [first_payload, version, exchange, flags] = reader.array()?;
        let (id, length) =
            (u32::from_be_bytes(reader.array()?), u32::from_be_bytes(reader.array()?) as usize);
        let (major, minor, body) = (version >> 4, version & 15, reader.0);
        matches!(major, 1 | 2).then_some(Self {
            spis,
            first_payload,
            major,
            minor,
            exchange,
            flags,
            id,
            length,
            body,
        })
    }

    /// Whether all of its payloads are encrypted, as only version 1 has it.
    pub fn is_encrypted(self) -> bool {
        self.major == 1 && self.flags & ENCRYPTED_FLAG != 0
    }

    /// Only version 2 says.
    pub fn is_from_initiator(self) -> bool {
        self.flags & INITIATOR_FLAG != 0
    }

    pub fn payloads(self) -> Payloads<'a> {
        Payloads {
            next: if self.is_encrypted() { payload::NONE } else { self.first_payload },
            rest: self.body,
        }
    }

    /// The payloads of one kind, given its type in each version.
    fn payloads_of(self, types: [u8; 2]) -> impl Iterator<Item = &'a [u8]> {
        let wanted = types[usize::from(self.major - 1)];
        self.payloads().filter(move |&(kind, _)| kind == wanted).map(|(_, contents)| contents)
    }

    pub fn associations(self) -> impl Iterator<Item = &'a [u8]> {
        self.payloads_of([payload::SA_V1, payload::SA_V2])
    }

    pub fn key_exchanges(self) -> impl Iterator<Item = &'a [u8]> {
        // In version 2 the group's number comes first.
        let start = if self.major == 2 { 4 } else { 0 };
        self.payloads_of([payload::KEY_EXCHANGE_V1, payload::KEY_EXCHANGE_V2])
            .filter_map(move |it| it.get(start..))
    }

    pub fn nonces(self) -> impl Iterator<Item = &'a [u8]> {
        self.payloads_of([payload::NONCE_V1, payload::NONCE_V2])
    }

    pub fn vendors(self) -> impl Iterator<Item = &'a [u8]> {
        self.payloads_of([payload::VENDOR_V1, payload::VENDOR_V2])
    }

    /// The type of each of version 2's notifications.
    pub fn notifications(self) -> impl Iterator<Item = u16> {
        let contents = self.payloads().filter(|&(kind, _)| kind == payload::NOTIFY);
        contents.filter_map(|(_, contents)| Reader(contents.get(2..)?).u16())
    }

    /// It is as long as it says, and its last payload is there.
    pub fn is_sound(self) -> bool {
        let mut payloads = self.payloads();
        payloads.by_ref().for_each(drop);
        (HEADER_SIZE..=HEADER_SIZE + self.body.len()).contains(&self.length) && payloads.next == payload::NONE
    }
}

/// The type and contents of each payload that is whole.
pub(super) struct Payloads<'a> {
    next: u8,
    rest: &'a [u8],
}

impl<'a> Payloads<'a> {
    /// The proposals in an SA, or the transforms in a proposal.
    pub fn nested(kind: u8, bytes: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        Self { next: kind, rest: bytes }.map(|(_, contents)| contents)
    }
}

impl<'a> Iterator for Payloads<'a> {
    type Item = (u8, &'a [u8]);

    fn next(&mut self) -> Option<Self::Item> {
        let (kind, mut reader) = (Some(self.next).filter(|&kind| kind != payload::NONE)?, Reader(self.rest));
        let ([next, _], length) = (reader.array()?, usize::from(reader.u16()?));
        let contents = reader.bytes(length.checked_sub(PAYLOAD_HEADER_SIZE)?)?;
        // An encrypted payload names the first one inside it.
        let is_last = matches!(kind, payload::ENCRYPTED | payload::ENCRYPTED_FRAGMENT);
        (self.next, self.rest) = (if is_last { payload::NONE } else { next }, reader.0);
        Some((kind, contents))
    }
}
