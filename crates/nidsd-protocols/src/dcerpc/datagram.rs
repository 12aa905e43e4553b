//! Connectionless DCE/RPC, whose every header names the interface.

use nidsd_types::Direction;

use super::calls::{Calls, Fragment, Interface, Procedure};
use super::pdu::{ByteOrder, REQUEST, RESPONSE};
use super::record::Summary;
use crate::output::Sink;
use crate::parser::{Handover, Opening, Parser, Transactions, Verdict, by_direction};

const HEADER_SIZE: usize = 80;
const LAST_FRAGMENT: u8 = 2;
const FRAGMENTED: u8 = 4;

pub(crate) fn probe(opening: Opening<'_>) -> Verdict {
    let kind = by_direction(opening.direction, REQUEST, RESPONSE);
    let is_header =
        matches!(*opening.bytes, [4, found, _, 0..=3, 0 | 1 | 0x10 | 0x11, 0..=3, ..] if found == kind);
    Verdict::from_bool(is_header && parse(opening.bytes).is_some())
}

fn parse(datagram: &[u8]) -> Option<Fragment<'_>> {
    let &[4, kind, flags, _, representation] = datagram.first_chunk()? else { return None };
    let order = ByteOrder::new(representation);
    let interface = Interface::new(order.uuid(datagram, 24)?, order.u32(datagram, 60)?);
    let (call, operation) = (order.u32(datagram, 64)?, order.u16(datagram, 68)?);
    // It is only a label, which Suricata reads as little-endian whatever the header says.
    let activity = ByteOrder::new(0x10).uuid(datagram, 40);
    Some(Fragment {
        // The activity and the sequence number together tell calls apart.
        call: order.u32(datagram, 40)? ^ call,
        summary: Summary { kind, version: [4, 0], call, operation, activity, ..Summary::default() },
        is_first: order.u16(datagram, 76)? == 0,
        is_last: flags & FRAGMENTED == 0 || flags & LAST_FRAGMENT != 0,
        procedure: Procedure { interface: Some(interface), operation: Some(operation) },
        stub: datagram.get(HEADER_SIZE..)?,
        longer_stub: None,
        info: order.info(false),
    })
}

pub(crate) struct DcerpcDatagrams {
    calls: Calls,
    transactions: Transactions,
}

impl DcerpcDatagrams {
    pub fn new(transactions: Transactions) -> Self {
        Self { calls: Calls::default(), transactions }
    }
}

impl Parser for DcerpcDatagrams {
    fn feed(&mut self, direction: Direction, bytes: &[u8], sink: &mut Sink<'_>) -> Option<Handover> {
        match parse(bytes) {
            Some(mut fragment) if matches!(bytes[1], REQUEST | RESPONSE) => {
                fragment.info.lacks_end = sink.is_interrupted;
                // Both ends of a datagram flow may make calls, and a response belongs to its request.
                let direction = if bytes[1] == RESPONSE { Direction::ToClient } else { direction };
                self.calls.read(direction, &fragment, &mut self.transactions, sink);
            }
            Some(_) => {}
            None => sink.unparsed(bytes.len()),
        }
        None
    }

    fn close(&mut self, direction: Direction, sink: &mut Sink<'_>) {
        if sink.is_interrupted {
            self.calls.lose(direction);
        }
        self.calls.finish(direction, sink);
    }

    fn memory(&self) -> usize {
        self.calls.memory()
    }
}
