//! What a format's parser makes of the bytes before it.

use nidsd_types::{Frame, LinkType, Timestamp};

/// Why a record can't be read, worded to follow "the record at byte N".
pub type Damage = &'static str;

pub const TOO_LONG: Damage = "claims to be longer than scan.max-record";

pub enum Record {
    /// More bytes are needed.
    Incomplete,
    /// A record of `length` bytes. Its packet's `start` counts from the record's own.
    Whole { length: usize, packet: Option<Packet> },
    /// A record that holds no packet, but to which Wireshark gives a frame number.
    Numbered { length: usize },
}

/// A frame, as a span of some buffer.
#[derive(Clone, Copy)]
pub struct Packet {
    pub time: Timestamp,
    pub start: u32,
    pub length: u32,
    pub wire_length: u32,
    pub link: LinkType,
}

impl Packet {
    #[inline]
    pub fn frame<'a>(&self, buffer: &'a [u8]) -> Frame<'a> {
        let bytes = &buffer[self.start as usize..][..self.length as usize];
        Frame::new(self.link, self.time, bytes).with_wire_length(self.wire_length.max(self.length))
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum ByteOrder {
    #[default]
    Little,
    Big,
}

impl ByteOrder {
    #[inline]
    pub fn u16_at(self, bytes: &[u8], at: usize) -> Option<u16> {
        let value = u16::from_le_bytes(*bytes.get(at..)?.first_chunk()?);
        Some(if self == Self::Big { value.swap_bytes() } else { value })
    }

    #[inline]
    pub fn u32_at(self, bytes: &[u8], at: usize) -> Option<u32> {
        let value = u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?);
        Some(if self == Self::Big { value.swap_bytes() } else { value })
    }
}

pub fn link_type(stated: pcap_parser::Linktype) -> LinkType {
    // The upper half describes the frame check sequence.
    match stated.0 as u16 {
        // Older writers stored their system's own number for raw IP.
        12 | 14 => LinkType::RAW,
        number => LinkType(number),
    }
}
