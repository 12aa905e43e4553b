//! IEC 60870-5-104, as far as Snort's options read it. Each message is a transaction of its own.

pub mod buffers;
#[cfg(feature = "samples")]
pub mod samples;

use nidsd_types::Direction;

use self::buffers::{DATA_TYPE, FORMAT};
use crate::message_stream::Messages;
use crate::output::Sink;
use crate::parser::{Opening, Transactions, Verdict};
use crate::spec::{ProtocolSpec, Recognizer};

pub const SPEC: ProtocolSpec = ProtocolSpec {
    title: "IEC 104",
    recognised_by: "A valid header, on port 2404",
    notes: "It has Snort's options, and no event.",
    buffers: buffers::ALL,
    is_parsed_on_demand: true,
    over_tcp: Some(Recognizer::new(probe, |transactions| Iec104(transactions).over_tcp()).ports(&[PORT])),
    ..ProtocolSpec::new("iec104")
};

const PORT: u16 = 2404;
const START: u8 = 0x68;
/// The start, the length and the control field.
const HEADER_SIZE: usize = 6;

fn probe(opening: Opening<'_>) -> Verdict {
    match opening.bytes.first_chunk() {
        _ if opening.server_port != PORT => Verdict::No,
        Some(header) => Verdict::from_bool(Iec104::measure(header, false).is_some()),
        None => Verdict::NeedMore,
    }
}

struct Iec104(Transactions);

impl Messages<HEADER_SIZE> for Iec104 {
    fn measure(header: &[u8; HEADER_SIZE], is_searching: bool) -> Option<usize> {
        let &[START, length @ 4..=255, control, _, received, _] = header else { return None };
        // Only format I has data.
        let is_usual = (control & 1 == 0) == (length > 4) && received & 1 == 0;
        (is_usual || !is_searching).then(|| 2 + usize::from(length))
    }

    fn read(&mut self, direction: Direction, message: &[u8], _: bool, sink: &mut Sink<'_>) {
        let has_data = message[2] & 1 == 0;
        sink.number(FORMAT, if has_data { 0 } else { message[2] & 3 });
        message.get(HEADER_SIZE).filter(|_| has_data).inspect(|&&kind| sink.number(DATA_TYPE, kind));
        self.0.emit(direction, sink);
    }
}
