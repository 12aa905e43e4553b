//! The frames of EtherNet/IP. Where its items lie is known only once a message is whole.

use nidsd_types::Direction;

use super::cip::Cip;
use super::message::{HEADER_SIZE, ITEM_HEADER_SIZE, Item, Message};
use crate::frames::{Cut, Cutter, FrameSpec, Frames, Head};

pub(super) const SPEC: FrameSpec = FrameSpec {
    names: &["pdu", "hdr", "data", "enip.item", "cip", "cip"],
    cutter: Some(|_| Box::<Enip>::default()),
};

const PDU: Frames = 1;
const HEADER: Frames = 1 << 1;
const DATA: Frames = 1 << 2;
const ITEM: Frames = 1 << 3;
const CIP: Frames = 1 << 4;
/// One of the messages in a Multiple Service Packet.
const BUNDLED: Frames = 1 << 5;

/// The command and the length.
const START_SIZE: usize = 4;
/// This many items and bundled messages of one message are frames. The largest connection has room for fewer.
const MOST_INNER: usize = 1024;

#[derive(Default)]
enum Stage {
    #[default]
    Start,
    /// The rest of the message that began so is due.
    Rest([u8; START_SIZE]),
    /// These cuts are left, the last first.
    Cutting(Vec<Cut>),
}

/// By direction.
#[derive(Default)]
struct Enip([Stage; 2]);

impl Cutter for Enip {
    fn head(&self, direction: Direction) -> Head {
        Head::Bytes(match self.0[direction.index()] {
            Stage::Start => START_SIZE,
            Stage::Rest([_, _, low, high]) => {
                HEADER_SIZE - START_SIZE + usize::from(u16::from_le_bytes([low, high]))
            }
            Stage::Cutting(_) => 1,
        })
    }

    fn cut(&mut self, direction: Direction, head: &[u8]) -> Option<Cut> {
        let stage = &mut self.0[direction.index()];
        let mut cuts = match std::mem::take(stage) {
            Stage::Start => {
                *stage = Stage::Rest(*head.first_chunk()?);
                return Some(Cut::of(START_SIZE, PDU | HEADER, 0));
            }
            Stage::Rest(start) => cuts_of(&[&start, head].concat())?,
            Stage::Cutting(cuts) => cuts,
        };
        let cut = cuts.pop();
        if !cuts.is_empty() {
            *stage = Stage::Cutting(cuts);
        }
        cut
    }

    fn restart(&mut self, direction: Direction) {
        self.0[direction.index()] = Stage::Start;
    }

    fn memory(&self) -> usize {
        let capacity = |stage: &Stage| if let Stage::Cutting(cuts) = stage { cuts.capacity() } else { 0 };
        self.0.iter().map(capacity).sum::<usize>() * size_of::<Cut>()
    }
}

/// The cuts after a message's start, the last first.
fn cuts_of(bytes: &[u8]) -> Option<Vec<Cut>> {
    let (mut cuts, mut at) = (Vec::<Cut>::new(), START_SIZE);
    let mut advance = |to: usize, inside: Frames, ends: Frames| match cuts.last_mut() {
        Some(last) if to <= at => last.ends |= ends,
        _ => cuts.push(Cut::of(to - std::mem::replace(&mut at, to), PDU | inside, ends)),
    };
    let start_of = |piece: &[u8]| piece.as_ptr().addr() - bytes.as_ptr().addr();
    let mut room = 0..MOST_INNER;
    advance(HEADER_SIZE, HEADER, HEADER);
    Message::parse(bytes)?.read_items(|item, data| {
        let Some((data, _)) = data.zip(room.next()) else { return };
        advance(start_of(data) - ITEM_HEADER_SIZE, DATA, 0);
        if let Item::Cip(cip) = item {
            advance(start_of(cip), DATA | ITEM, 0);
            let bundled = Cip::parse(cip).into_iter().flat_map(|cip| cip.bundled());
            for (inner, _) in bundled.filter(|inner| !inner.is_empty()).zip(&mut room) {
                advance(start_of(inner), DATA | ITEM | CIP, 0);
                advance(start_of(inner) + inner.len(), DATA | ITEM | CIP | BUNDLED, BUNDLED);
            }
            advance(start_of(cip) + cip.len(), DATA | ITEM | CIP, CIP);
        }
        advance(start_of(data) + data.len(), DATA | ITEM, ITEM);
    });
    advance(bytes.len(), DATA, PDU | DATA);
    cuts.reverse();
    Some(cuts)
}
