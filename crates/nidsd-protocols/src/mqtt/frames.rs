//! Where MQTT's packets and their headers lie.

use nidsd_types::Direction;

use super::packet::Header;
use crate::frames::{Cut, Cutter, FrameSpec, Head};

pub(super) const SPEC: FrameSpec =
    FrameSpec { names: &["pdu", "header", "data"], cutter: Some(|_| Box::<Mqtt>::default()) };

/// By direction, how many bytes the next header has beyond two, as far as is known.
#[derive(Default)]
struct Mqtt([usize; 2]);

impl Cutter for Mqtt {
    fn head(&self, direction: Direction) -> Head {
        Head::Bytes(2 + self.0[direction.index()])
    }

    fn cut(&mut self, direction: Direction, head: &[u8]) -> Option<Cut> {
        let Some(header) = Header::parse(head) else {
            self.0[direction.index()] += 1;
            return (head.len() < Header::LONGEST).then(Cut::default);
        };
        self.restart(direction);
        Some(Cut::message([header.size, header.remaining], [1, 1 << 1, 1 << 2]))
    }

    fn restart(&mut self, direction: Direction) {
        self.0[direction.index()] = 0;
    }
}
