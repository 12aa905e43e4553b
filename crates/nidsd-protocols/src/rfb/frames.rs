//! Each message of the handshake is a frame. The reason for a refusal is none, as in Suricata.

use nidsd_types::Direction;

use super::handshake::{Handshake, Message, Step};
use crate::frames::{Cut, Cutter, FrameSpec, Frames, Head, REST};

pub(super) const SPEC: FrameSpec =
    FrameSpec { names: &["pdu"], cutter: Some(|_| Box::new(Handshake::new())) };

const PDU: Frames = 1;

impl Cutter for Handshake {
    fn head(&self, direction: Direction) -> Head {
        Head::Bytes(self.head(direction).unwrap_or(1))
    }

    fn cut(&mut self, direction: Direction, head: &[u8]) -> Option<Cut> {
        Some(match self.advance(direction, head) {
            None | Some(Step { message: Message::Reason | Message::Unknown, .. }) => Cut::of(REST, 0, 0),
            Some(Step { message: Message::Size, .. }) => Cut::of(head.len(), PDU, 0),
            Some(Step { tail, .. }) => Cut::of(head.len().saturating_add(tail), PDU, PDU),
        })
    }

    fn restart(&mut self, direction: Direction) {
        self.end(direction);
    }

    fn outside_transactions(&self) -> Frames {
        PDU
    }
}
