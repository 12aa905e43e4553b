//! TFTP (RFC 1350). Each request is a transaction. The server mostly answers from a new port, in a flow of its own.

mod data;
mod packet;
mod record;
#[cfg(feature = "samples")]
pub mod samples;

use nidsd_types::Direction;

pub use self::data::SPEC as DATA_SPEC;
use self::data::Transfer;
use self::packet::Packet;
use crate::buffer::buffers;
use crate::common;
use crate::output::Sink;
use crate::parser::{Handover, Opening, Parser, Transactions, Verdict};
use crate::spec::{ProtocolSpec, Recognizer};

pub const SPEC: ProtocolSpec = ProtocolSpec {
    title: "TFTP",
    recognised_by: "On port 69, one of its opcodes",
    notes: "The file is in this flow only if the server answers from port 69. Otherwise it is in a `tftp-data` \
        flow, so a rule on files should be written for `udp`.",
    buffers: ALL,
    shares: common::FILES,
    record: Some(&record::SPEC),
    over_udp: Some(
        Recognizer::new(probe, |transactions| Box::new(Tftp { transactions, transfer: None }))
            .ports(&[PORT])
            .starting_with(|_| false),
    ),
    ..ProtocolSpec::new("tftp")
};

buffers! {
    from common::END;
    REQUEST = internal(BOTH, &["tftp request"], "the whole request");
}

const PORT: u16 = 69;

fn probe(Opening { bytes, server_port, .. }: Opening<'_>) -> Verdict {
    Verdict::from_bool(server_port == PORT && matches!(bytes, [0, 1..=6, _, _, ..]))
}

/// The parser of both kinds of flow.
struct Tftp {
    transactions: Transactions,
    /// That of the latest request.
    transfer: Option<Transfer>,
}

impl Parser for Tftp {
    fn feed(&mut self, direction: Direction, bytes: &[u8], sink: &mut Sink<'_>) -> Option<Handover> {
        match (Packet::parse(bytes), &mut self.transfer) {
            (Some(Packet::Request { name, .. }), transfer)
                if !transfer.as_ref().is_some_and(|it| it.is_announced) =>
            {
                transfer.iter_mut().for_each(|earlier| earlier.end(sink));
                *transfer = Some(Transfer::new(name, false));
                data::announce(name, sink);
                sink.put(REQUEST, bytes);
                self.transactions.emit(direction, sink);
            }
            (Some(Packet::Request { .. }) | None, _) | (_, None) => sink.unparsed(bytes.len()),
            (Some(packet), Some(transfer)) => transfer.read(direction, packet, &mut self.transactions, sink),
        }
        None
    }

    fn close(&mut self, _direction: Direction, sink: &mut Sink<'_>) {
        self.transfer.iter_mut().for_each(|transfer| transfer.end(sink));
    }

    fn memory(&self) -> usize {
        self.transfer.as_ref().map_or(0, Transfer::memory)
    }
}
