//! Where Telnet's commands and lines lie.

use nidsd_types::Direction;

use crate::frames::{Cut, Cutter, FrameSpec, Frames, Head};

pub(super) const SPEC: FrameSpec =
    FrameSpec { names: &["pdu", "ctl", "data"], cutter: Some(|_| Box::<Telnet>::default()) };

const CONTROL: Frames = 0b011;
const DATA: Frames = 0b101;

/// "Interpret as command".
pub(super) const COMMAND: u8 = 255;
pub(super) const END_OF_SUBNEGOTIATION: u8 = 240;
const SUBNEGOTIATION: u8 = 250;
const WILL: u8 = 251;
const DO_NOT: u8 = 254;

/// What the next byte is.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Next {
    #[default]
    Frame,
    Verb,
    Option,
    /// A subnegotiation's frame runs up to the command that ends it, as in Suricata.
    Parameter,
    Text,
    AfterReturn,
}

#[derive(Default)]
struct Telnet([Next; 2]);

impl Cutter for Telnet {
    fn head(&self, direction: Direction) -> Head {
        // A client may end its lines with CR NUL.
        match (self.0[direction.index()], direction) {
            (Next::Text, Direction::ToClient) => Head::Line,
            _ => Head::Bytes(1),
        }
    }

    fn cut(&mut self, direction: Direction, head: &[u8]) -> Option<Cut> {
        let next = &mut self.0[direction.index()];
        let inside;
        (*next, inside) = match (*next, head) {
            (Next::Parameter, [COMMAND]) => {
                *next = Next::Frame;
                return Some(Cut::of(0, 0, CONTROL));
            }
            (Next::Frame, [COMMAND]) => (Next::Verb, CONTROL),
            (Next::Verb, [WILL..=DO_NOT]) => (Next::Option, CONTROL),
            (Next::Verb, [SUBNEGOTIATION]) | (Next::Parameter, _) => (Next::Parameter, CONTROL),
            (Next::Verb | Next::Option, _) => (Next::Frame, CONTROL),
            (Next::AfterReturn, [b'\n']) | (_, [.., b'\r', b'\n']) => (Next::Frame, DATA),
            (Next::AfterReturn, [0]) if direction == Direction::ToServer => (Next::Frame, DATA),
            (_, [.., b'\r']) => (Next::AfterReturn, DATA),
            _ => (Next::Text, DATA),
        };
        Some(Cut::of(head.len(), inside, if *next == Next::Frame { inside } else { 0 }))
    }

    fn restart(&mut self, direction: Direction) {
        self.0[direction.index()] = Next::Frame;
    }
}
