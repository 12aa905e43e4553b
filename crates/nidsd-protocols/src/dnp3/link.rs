//! The link layer: a header, and data with a CRC after every 16 bytes.

use crc::{CRC_16_DNP, Crc};

pub(super) const START: [u8; 2] = [0x05, 0x64];
pub(super) const HEADER_SIZE: usize = 10;
pub(super) const BLOCK_SIZE: usize = 16;
const CRC_SIZE: usize = 2;
/// A header's length counts this much of the header itself.
pub(super) const LEAST_LENGTH: u8 = 5;
/// Set in the control byte by a master.
pub(super) const FROM_MASTER: u8 = 0x80;

pub(super) static CRC: Crc<u16> = Crc::<u16>::new(&CRC_16_DNP);

/// The control byte, the destination and the source, as sent.
pub(super) type Link = [u8; 5];

/// Whether a header or a block ends in its CRC.
pub(super) fn is_intact(block: &[u8]) -> bool {
    block.split_last_chunk().is_some_and(|(data, &crc)| CRC.checksum(data) == u16::from_le_bytes(crc))
}

/// The size of the frame that has this header, with all its CRCs.
pub(super) fn measure(header: &[u8; HEADER_SIZE]) -> Option<usize> {
    let data = usize::from(header[2].saturating_sub(LEAST_LENGTH));
    (header.starts_with(&START) && is_intact(header))
        .then(|| HEADER_SIZE + data + CRC_SIZE * data.div_ceil(BLOCK_SIZE))
}

/// Whether the control byte says that user data follows, to be confirmed or not.
pub(super) fn announces_data(control: u8) -> bool {
    matches!(control & 0x4f, 0x43 | 0x44)
}

/// The blocks after the header, each with its CRC.
pub(super) fn blocks(frame: &[u8]) -> impl Iterator<Item = &[u8]> {
    frame[HEADER_SIZE..].chunks(BLOCK_SIZE + CRC_SIZE)
}

/// The bytes after the header, without the CRCs.
pub(super) fn data(frame: &[u8]) -> impl Iterator<Item = u8> {
    let length = usize::from(frame[2].saturating_sub(LEAST_LENGTH));
    blocks(frame).flat_map(|block| block.iter().take(BLOCK_SIZE)).take(length).copied()
}
