//! What the messages over TCP and UDP have in common: their types, and how they order bytes.

use crate::buffer::ValueInfo;

pub(super) const REQUEST: u8 = 0;
pub(super) const RESPONSE: u8 = 2;

/// Whether the fields of a message are little-endian, as its data representation says.
#[derive(Clone, Copy)]
pub(super) struct ByteOrder {
    is_little: bool,
}

impl ByteOrder {
    pub fn new(representation: u8) -> Self {
        Self { is_little: representation & 0x10 != 0 }
    }

    pub fn info(self, is_cut: bool) -> ValueInfo {
        ValueInfo { is_big_endian: !self.is_little, ..ValueInfo::cut_if(is_cut) }
    }

    /// The field of `N` bytes at `at`, most significant byte first.
    pub fn field<const N: usize>(self, message: &[u8], at: usize) -> Option<[u8; N]> {
        let mut bytes = *message.get(at..)?.first_chunk()?;
        if self.is_little {
            bytes.reverse();
        }
        Some(bytes)
    }

    pub fn u16(self, message: &[u8], at: usize) -> Option<u16> {
        self.field(message, at).map(u16::from_be_bytes)
    }

    pub fn u32(self, message: &[u8], at: usize) -> Option<u32> {
        self.field(message, at).map(u32::from_be_bytes)
    }

    /// A UUID in its written order.
    pub fn uuid(self, message: &[u8], at: usize) -> Option<[u8; 16]> {
        let mut uuid: [u8; 16] = *message.get(at..)?.first_chunk()?;
        if self.is_little {
            [0..4, 4..6, 6..8].into_iter().for_each(|field| uuid[field].reverse());
        }
        Some(uuid)
    }
}
