//! The blocks of one file, and the flow that carries them.

use nidsd_types::Direction;

use super::packet::Packet;
use super::{PORT, Tftp};
use crate::buffer::BufferSet;
use crate::common;
use crate::expectation::{Expectation, Transport};
use crate::file::File;
use crate::output::{MessageId, Sink};
use crate::parser::Transactions;
use crate::spec::ProtocolSpec;

pub const SPEC: ProtocolSpec = ProtocolSpec {
    title: "TFTP data",
    recognised_by: "Its TFTP flow, whose request announces it",
    notes: "It carries the file that is read or written, as it is on the wire. The TFTP server sends first, so it is \
        this flow's client. Suricata doesn't follow these flows.",
    shares: common::FILES,
    when_expected: Some(|expectation| {
        let transfer = Some(Transfer::new(&expectation.details, true));
        Box::new(Tftp { transactions: Transactions::default(), transfer })
    }),
    ..ProtocolSpec::new("tftp-data")
};

const USUAL_BLOCK_SIZE: u64 = 512;
const NAME_LIMIT: usize = 512;

/// The flow in which the server answers a request for `name` from the client's `port`.
pub(super) fn expect(port: u16, name: &[u8]) -> Expectation {
    let details = name[..name.len().min(NAME_LIMIT)].into();
    Expectation { transport: Transport::Udp, port, protocol: SPEC.names.name, details }
}

pub(super) fn announce(name: &[u8], sink: &mut Sink<'_>) {
    // On a port that the user added, the client's is taken to be the higher.
    let port = sink.ports().into_iter().flatten().filter(|&port| port != PORT).max();
    sink.expectations.extend(port.map(|port| expect(port, name)));
}

pub(super) struct Transfer {
    /// It has a flow of its own.
    pub is_announced: bool,
    name: Box<[u8]>,
    block_size: u64,
    /// From its first block until its end.
    file: Option<File>,
    /// Known once the short block that ends the file has come.
    size: Option<u64>,
    has_ended: bool,
}

impl Transfer {
    pub fn new(name: &[u8], is_announced: bool) -> Self {
        let name = name[..name.len().min(NAME_LIMIT)].into();
        Self { is_announced, name, block_size: USUAL_BLOCK_SIZE, file: None, size: None, has_ended: false }
    }

    pub fn read(
        &mut self,
        direction: Direction,
        packet: Packet<'_>,
        transactions: &mut Transactions,
        sink: &mut Sink<'_>,
    ) {
        match packet {
            Packet::Options { block_size: Some(size) } if self.file.is_none() => self.block_size = size,
            Packet::Data { bytes, .. } if self.has_ended => sink.unparsed(bytes.len()),
            Packet::Data { block, bytes } => {
                if self.file.is_none() {
                    // The options may have been missed.
                    self.block_size = self.block_size.max(bytes.len() as u64);
                    let message = MessageId { transaction: transactions.open(sink), direction };
                    self.file = Some(File::open(message, &self.name, BufferSet::NONE, sink));
                    message.end_part(sink);
                }
                self.add_block(direction, block, bytes, sink);
            }
            Packet::Error if self.file.is_some() => self.end(sink),
            _ => {}
        }
    }

    fn add_block(&mut self, direction: Direction, block: u16, bytes: &[u8], sink: &mut Sink<'_>) {
        let Some(file) = self.file.as_mut().filter(|file| file.message().direction == direction) else {
            return sink.unparsed(bytes.len());
        };
        // Numbers start at 1 and wrap round. The receiver ignores a block that it has had.
        let received = file.len().div_ceil(self.block_size);
        let Ok(ahead) = u64::try_from(block.wrapping_sub(received as u16).wrapping_sub(1).cast_signed())
        else {
            return;
        };
        let offset = (received + ahead) * self.block_size;
        if !bytes.is_empty() {
            file.write_at(offset, bytes, sink);
        }
        if sink.is_interrupted {
            file.suspect_gap();
        } else if (bytes.len() as u64) < self.block_size {
            self.size = Some(offset + bytes.len() as u64);
        }
        if self.size.is_some_and(|size| file.len() >= size) {
            self.end(sink);
        }
    }

    pub fn end(&mut self, sink: &mut Sink<'_>) {
        let Some(mut file) = self.file.take() else { return };
        self.has_ended = true;
        file.close(self.size.is_none_or(|size| file.len() < size), sink);
        sink.end_part(file.message().transaction, file.message().direction, true);
    }

    pub fn memory(&self) -> usize {
        self.name.len() + self.file.as_ref().map_or(0, File::memory)
    }
}
