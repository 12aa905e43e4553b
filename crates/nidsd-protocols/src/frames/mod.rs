//! Frames: the named stretches of a protocol's stream, such as a TLS record or its header.
//!
//! A protocol's [`Cutter`] says where they lie. It runs beside the parser, and only while a rule or the log wants
//! frames. Each frame goes to the rules as a transaction of its own, with its type and its bytes.

pub(crate) mod binary;
mod framed;
mod note;
mod open;
pub(crate) mod sip;
pub(crate) mod smb;
pub(crate) mod smtp;

use nidsd_types::Direction;

use crate::expectation::Transport;
use crate::output::{Config, ProtocolId};
pub(crate) use framed::follow;
pub use note::FrameNote;

/// Set in the transaction number that a frame has for the rules.
const FRAME_BIT: u64 = 1 << 63;

/// Whether a [`Part`](crate::Part)'s transaction is a frame.
#[inline(always)]
pub fn is_frame(transaction: u64) -> bool {
    transaction & FRAME_BIT != 0
}

/// A protocol's frames, besides the `stream` that every protocol has over TCP.
#[derive(Debug)]
pub(crate) struct FrameSpec {
    /// The frame at each place has that bit of a [`Frames`].
    pub(crate) names: &'static [&'static str],
    /// With none, the first two frames are the requests and the responses, which end where the parser says.
    pub(crate) cutter: Option<fn(Transport) -> Box<dyn Cutter>>,
}

pub(crate) const HTTP: FrameSpec = FrameSpec { names: &["request", "response"], cutter: None };

/// A set of one protocol's frames.
pub(crate) type Frames = u32;
const STREAM: Frames = 1 << (Frames::BITS - 1);

/// The first bytes that a cutter needs to see.
#[derive(Clone, Copy)]
pub(crate) enum Head {
    Bytes(usize),
    /// Up to a line feed. A long line comes in several pieces.
    Line,
}

/// What the next bytes are.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cut {
    /// Two stretches, each with its length and the frames that it lies in.
    pub stretches: [(u64, Frames); 2],
    /// The frames that end with them.
    pub ends: Frames,
}

impl Cut {
    pub fn of(length: usize, inside: Frames, ends: Frames) -> Self {
        Self { stretches: [(length as u64, inside), (0, 0)], ends }
    }

    /// A whole message, with a header and data.
    pub fn message([header, data]: [usize; 2], [whole, in_header, in_data]: [Frames; 3]) -> Self {
        let stretches = [(header as u64, whole | in_header), (data as u64, whole | in_data)];
        Self { stretches, ends: whole | in_header | in_data }
    }

    /// The same, inside further frames.
    pub fn within(self, outer: Frames) -> Self {
        Self { stretches: self.stretches.map(|(length, inside)| (length, inside | outer)), ..self }
    }
}

/// A stretch of this length runs to the datagram's end.
pub(crate) const REST: usize = usize::MAX;

/// Finds the frames of one flow.
pub(crate) trait Cutter: Send {
    /// Heap bytes held.
    fn memory(&self) -> usize {
        0
    }

    fn head(&self, direction: Direction) -> Head;

    /// Says what the bytes from the start of `head` on are, or `None` if they are not of the protocol. It must
    /// cover at least one byte, or see the same head differently next time.
    fn cut(&mut self, direction: Direction, head: &[u8]) -> Option<Cut>;

    /// The next bytes may start a message, whatever came before.
    fn restart(&mut self, _direction: Direction) {}

    /// The transaction of the frames that have just ended, given the parser's latest.
    fn transaction(&mut self, _direction: Direction, latest: Option<u64>) -> Option<u64> {
        latest
    }

    /// The frames that belong to no transaction.
    fn outside_transactions(&self) -> Frames {
        0
    }

    /// Whether there are frames to find once the parser calls the flow encrypted.
    fn outlasts_handshake(&self) -> bool {
        false
    }
}

impl ProtocolId {
    fn frame_bits(self) -> impl Iterator<Item = (Frames, &'static str)> {
        let own = self.spec().frames.map_or(&[][..], |spec| spec.names).iter().zip(0..);
        let stream = self.spec().may_run_over(Transport::Tcp).then_some((STREAM, "stream"));
        own.map(|(&name, at)| (1 << at, name)).chain(stream)
    }

    /// The names of its frames.
    pub fn frames(self) -> Vec<&'static str> {
        let mut names = Vec::from_iter(self.frame_bits().map(|(_, name)| name));
        names.dedup();
        names
    }

    /// The value that [`FRAME_TYPE`](crate::common::FRAME_TYPE) has for its frame of this name.
    pub fn frame_type(self, name: &str) -> String {
        [self.name(), ".", name].concat()
    }
}

impl Config {
    /// Has the frames found whose [`ProtocolId::frame_type`] is wanted.
    pub fn want_frames(&mut self, is_wanted: impl Fn(&str) -> bool) {
        for protocol in ProtocolId::all() {
            let wanted = protocol.frame_bits().filter(|(_, name)| is_wanted(&protocol.frame_type(name)));
            self.wanted[protocol.index()].frames = wanted.map(|(bit, _)| bit).sum();
        }
    }
}
