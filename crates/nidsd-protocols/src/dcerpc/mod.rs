//! DCE/RPC over TCP and UDP, and the part that SMB's named pipes share. A call is a transaction.

mod association;
pub mod buffers;
mod calls;
mod datagram;
mod keywords;
#[cfg(feature = "samples")]
pub mod samples;

use nidsd_types::Direction;

pub(crate) use self::association::{Association, measure};
use self::datagram::DcerpcDatagrams;
use crate::buffer::ValueInfo;
use crate::output::Sink;
use crate::parser::{Handover, Opening, Parser, Transactions, Verdict};
use crate::spec::{ProtocolSpec, Recognizer};

pub const SPEC: ProtocolSpec = ProtocolSpec {
    title: "DCE/RPC",
    recognised_by: "A valid header",
    covered_by: &["netbios-ssn"],
    buffers: buffers::ALL,
    keywords: keywords::ALL,
    over_tcp: Some(Recognizer::new(probe_stream, |transactions| Box::new(DcerpcStream::new(transactions)))),
    over_udp: Some(
        Recognizer::new(datagram::probe, |transactions| Box::new(DcerpcDatagrams::new(transactions)))
            .starting_with(|version| version == 4),
    ),
    ..ProtocolSpec::new("dcerpc")
};

const REQUEST: u8 = 0;
const RESPONSE: u8 = 2;

/// Whether the fields of a message are little-endian, as its data representation says.
#[derive(Clone, Copy)]
struct ByteOrder {
    is_little: bool,
}

impl ByteOrder {
    fn new(representation: u8) -> Self {
        Self { is_little: representation & 0x10 != 0 }
    }

    fn info(self, is_cut: bool) -> ValueInfo {
        ValueInfo { is_big_endian: !self.is_little, ..ValueInfo::cut_if(is_cut) }
    }

    /// The field of `N` bytes at `at`, most significant byte first.
    fn field<const N: usize>(self, message: &[u8], at: usize) -> Option<[u8; N]> {
        let mut bytes = *message.get(at..)?.first_chunk()?;
        if self.is_little {
            bytes.reverse();
        }
        Some(bytes)
    }

    fn u16(self, message: &[u8], at: usize) -> Option<u16> {
        self.field(message, at).map(u16::from_be_bytes)
    }

    fn u32(self, message: &[u8], at: usize) -> Option<u32> {
        self.field(message, at).map(u32::from_be_bytes)
    }

    /// A UUID in its written order.
    fn uuid(self, message: &[u8], at: usize) -> Option<[u8; 16]> {
        let mut uuid: [u8; 16] = *message.get(at..)?.first_chunk()?;
        if self.is_little {
            [0..4, 4..6, 6..8].into_iter().for_each(|field| uuid[field].reverse());
        }
        Some(uuid)
    }
}

fn probe_stream(opening: Opening<'_>) -> Verdict {
    match opening.bytes.first_chunk() {
        Some(header) if measure(header).is_some() => {
            let is_from_client = matches!(header[2], REQUEST | 11 | 14 | 16 | 18 | 19);
            Verdict::from_bool(is_from_client == (opening.direction == Direction::ToServer))
        }
        None if matches!(opening.bytes, [5] | [5, 0 | 1, ..]) => Verdict::NeedMore,
        _ => Verdict::No,
    }
}

struct DcerpcStream {
    association: Association,
    transactions: Transactions,
}

impl DcerpcStream {
    pub fn new(transactions: Transactions) -> Self {
        Self { association: Association::default(), transactions }
    }
}

impl Parser for DcerpcStream {
    fn feed(&mut self, direction: Direction, bytes: &[u8], sink: &mut Sink<'_>) -> Option<Handover> {
        self.association.feed(direction, bytes, &mut self.transactions, sink);
        None
    }

    fn gap(&mut self, direction: Direction, length: u64, sink: &mut Sink<'_>) {
        self.association.gap(direction, length, &mut self.transactions, sink);
    }

    fn close(&mut self, direction: Direction, sink: &mut Sink<'_>) {
        self.association.close(direction, &mut self.transactions, sink);
    }

    fn memory(&self) -> usize {
        self.association.memory()
    }
}
