//! The ISO transport over TCP: TPKT (RFC 1006), and class 0 of COTP (RFC 905).

use nidsd_types::Direction;

use crate::message_stream::Messages;
use crate::output::Sink;
use crate::parser::{Opening, Parser, Transactions, Verdict};

pub(crate) const PORT: u16 = 102;
const TPKT_SIZE: usize = 4;
/// With the length and the type of the COTP header.
const HEADER_SIZE: usize = TPKT_SIZE + 2;
const DATA: u8 = 0xf0;
const IS_LAST: u8 = 0x80;
/// This much of a message is joined from its packets. Devices agree on 64 KiB at most.
const MESSAGE_LIMIT: usize = 128 << 10;

/// Emits the transactions of one message.
pub(crate) type Read = fn(&[u8], Direction, &mut Transactions, &mut Sink<'_>);

pub(crate) fn start(transactions: Transactions, read: Read) -> Box<dyn Parser> {
    Cotp { transactions, read, unfinished: Default::default() }.over_tcp()
}

/// Passes over the packets that open the connection, and asks about the first byte of data.
pub(crate) fn probe(Opening { mut bytes, server_port, .. }: Opening<'_>, fits: fn(u8) -> bool) -> Verdict {
    if server_port != PORT {
        return Verdict::No;
    }
    loop {
        let Some(header) = bytes.first_chunk() else { return Verdict::NeedMore };
        let Some(length) = Cotp::measure(header, true) else { return Verdict::No };
        let data_at = data_offset(header);
        if header[5] == DATA && data_at < length {
            return bytes.get(data_at).map_or(Verdict::NeedMore, |&first| Verdict::from_bool(fits(first)));
        }
        bytes = bytes.get(length..).unwrap_or_default();
    }
}

fn data_offset(packet: &[u8]) -> usize {
    TPKT_SIZE + 1 + usize::from(packet[TPKT_SIZE])
}

struct Cotp {
    transactions: Transactions,
    read: Read,
    /// By direction, the data of a message whose last packet is still to come.
    unfinished: [Vec<u8>; 2],
}

impl Messages<HEADER_SIZE> for Cotp {
    fn measure(header: &[u8; HEADER_SIZE], is_searching: bool) -> Option<usize> {
        let &[3, reserved, high, low, _, kind] = header else { return None };
        let length = usize::from(u16::from_be_bytes([high, low]));
        let is_usual = reserved == 0 && matches!(kind & 0xf0, 0xd0..=DATA);
        (length >= data_offset(header).max(HEADER_SIZE) && (is_usual || !is_searching)).then_some(length)
    }

    fn read(&mut self, direction: Direction, packet: &[u8], is_cut: bool, sink: &mut Sink<'_>) {
        let (&[DATA, flags, ..], Some(data)) =
            (&packet[HEADER_SIZE - 1..], packet.get(data_offset(packet)..))
        else {
            return;
        };
        let (unfinished, is_last) = (&mut self.unfinished[direction.index()], is_cut || flags & IS_LAST != 0);
        if unfinished.is_empty() && is_last {
            return (self.read)(data, direction, &mut self.transactions, sink);
        }
        let (kept, beyond) = data.split_at(data.len().min(MESSAGE_LIMIT - unfinished.len()));
        unfinished.extend_from_slice(kept);
        sink.unparsed(beyond.len());
        if is_last {
            let (mark, is_full) = (sink.mark(), unfinished.len() == MESSAGE_LIMIT);
            self.interrupt(direction, sink);
            if is_full {
                sink.cut_since(mark);
            }
        }
    }

    fn interrupt(&mut self, direction: Direction, sink: &mut Sink<'_>) {
        let message = std::mem::take(&mut self.unfinished[direction.index()]);
        (self.read)(&message, direction, &mut self.transactions, sink);
    }

    fn memory(&self) -> usize {
        self.unfinished.iter().map(Vec::capacity).sum()
    }
}

/// Packets for the samples of the protocols that it carries.
#[cfg(feature = "samples")]
pub(crate) mod samples {
    use crate::bytes;

    fn packet(contents: Vec<u8>) -> Vec<u8> {
        bytes![[3, 0], (4 + contents.len() as u16).to_be_bytes(), contents]
    }

    /// A request to connect, or its confirmation.
    pub fn connection(is_request: bool) -> Vec<u8> {
        packet(vec![9, if is_request { 0xe0 } else { 0xd0 }, 0, 0, 0, 1, 0, 0xc0, 1, 10])
    }

    pub fn data(is_last: bool, data: impl AsRef<[u8]>) -> Vec<u8> {
        packet(bytes![[2, super::DATA, if is_last { super::IS_LAST } else { 0 }], data])
    }
}
