//! A WebSocket frame's header, and where headers and payloads lie.

use nidsd_types::Direction;

use crate::frames::{Cut, Cutter, FrameSpec, Head};
use crate::reader::Reader;

pub(super) const FINAL: u8 = 0x80;
pub(super) const COMPRESSED: u8 = 0x40;
pub(super) const CONTINUATION: u8 = 0;
const MASKED: u8 = 0x80;

#[derive(Clone, Copy)]
pub(super) struct Header {
    /// The first byte, without its opcode.
    pub flags: u8,
    pub opcode: u8,
    pub mask: Option<[u8; 4]>,
    pub size: usize,
    /// Of the payload.
    pub length: usize,
}

impl Header {
    /// The size of a header that starts so.
    pub fn size_of([_, second]: [u8; 2]) -> usize {
        let length = match second & !MASKED {
            126 => 2,
            127 => 8,
            _ => 0,
        };
        2 + length + if second & MASKED == 0 { 0 } else { 4 }
    }

    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let reader = &mut Reader(bytes);
        let [first, second] = reader.array()?;
        let length = match second & !MASKED {
            126 => reader.u16()?.into(),
            127 => u64::from_be_bytes(reader.array()?).min(isize::MAX as u64) as usize,
            short => short.into(),
        };
        let mask = if second & MASKED == 0 { None } else { Some(reader.array()?) };
        Some(Self {
            flags: first & 0xf0,
            opcode: first & 0xf,
            mask,
            size: Self::size_of([first, second]),
            length,
        })
    }

    pub fn is_final(self) -> bool {
        self.flags & FINAL != 0
    }

    /// Such a frame may come between the fragments of a message.
    pub fn is_control(self) -> bool {
        self.opcode >= 8
    }

    /// Any two bytes are a header, so the search after a gap takes only these.
    pub fn is_usual(self, direction: Direction) -> bool {
        self.flags & !(FINAL | COMPRESSED) == 0
            && self.mask.is_some() == (direction == Direction::ToServer)
            && matches!((self.opcode, self.length), (0..=2, 0..0x100_0000) | (8..=10, 0..=125))
    }
}

pub(super) const FRAMES: FrameSpec =
    FrameSpec { names: &["header", "pdu", "data"], cutter: Some(|_| Box::<Sizes>::default()) };

/// By direction, the size of the next header, once its start has shown that.
#[derive(Default)]
struct Sizes([Option<usize>; 2]);

impl Cutter for Sizes {
    fn head(&self, direction: Direction) -> Head {
        Head::Bytes(self.0[direction.index()].unwrap_or(2))
    }

    fn cut(&mut self, direction: Direction, head: &[u8]) -> Option<Cut> {
        let header = Header::parse(head);
        self.0[direction.index()] =
            head.first_chunk().filter(|_| header.is_none()).map(|&start| Header::size_of(start));
        Some(header.map_or_else(Cut::default, |header| {
            Cut::message([header.size, header.length], [1 << 1, 1, 1 << 2])
        }))
    }

    fn restart(&mut self, direction: Direction) {
        self.0[direction.index()] = None;
    }
}
