//! Telnet (RFC 854). It has no buffers and no event: rules read its frames.

mod frames;
#[cfg(feature = "samples")]
pub mod samples;

use nidsd_types::Direction;

use self::frames::{COMMAND, END_OF_SUBNEGOTIATION};
use crate::output::Sink;
use crate::parser::{Handover, Opening, Parser, Verdict};
use crate::spec::{ProtocolSpec, Recognizer};

pub const SPEC: ProtocolSpec = ProtocolSpec {
    title: "Telnet",
    recognised_by: "On port 23, a command or a line of text",
    notes: "A `ctl` frame is a command, a `data` frame is a line of text, and each is a `pdu` too.",
    frames: Some(&frames::SPEC),
    over_tcp: Some(Recognizer::new(probe, |_| Box::new(Telnet)).ports(&[PORT])),
    ..ProtocolSpec::new("telnet")
};

const PORT: u16 = 23;

fn probe(opening: Opening<'_>) -> Verdict {
    if opening.server_port != PORT {
        return Verdict::No;
    }
    let is_text = |byte: &&u8| matches!(byte, b' '..=b'~' | b'\t' | b'\r' | 0x1b);
    match opening.bytes[opening.bytes.iter().take_while(is_text).count()..] {
        [] | [COMMAND] => Verdict::NeedMore,
        [b'\n', ..] | [COMMAND, END_OF_SUBNEGOTIATION..=COMMAND, ..] => Verdict::Yes,
        _ => Verdict::No,
    }
}

struct Telnet;

impl Parser for Telnet {
    fn feed(&mut self, _: Direction, _: &[u8], _: &mut Sink<'_>) -> Option<Handover> {
        None
    }

    fn memory(&self) -> usize {
        0
    }
}
