//! Connection-oriented DCE/RPC: its PDUs, and the interfaces that binds give to context ids.

use nidsd_types::Direction;

use super::buffers;
use super::calls::{Calls, Carrier, Fragment, Interface, Procedure};
use super::pdu::{ByteOrder, REQUEST, RESPONSE};
use super::record::Summary;
use crate::output::Sink;
use crate::records::Records;

const FAULT: u8 = 3;
const BIND: u8 = 11;
const BIND_ACK: u8 = 12;
const BIND_NAK: u8 = 13;
const ALTER_CONTEXT: u8 = 14;
const ALTER_CONTEXT_RESPONSE: u8 = 15;
const FIRST_FRAGMENT: u8 = 1;
const LAST_FRAGMENT: u8 = 2;
const HEADER_SIZE: usize = 16;
const STUB_OFFSET: usize = 24;
/// One bind can offer 255, which is a known way to hide the one that is used.
const CONTEXT_LIMIT: usize = 512;

/// The length of the PDU that starts with `header`, if it is one.
pub(crate) fn measure(header: &[u8; HEADER_SIZE]) -> Option<usize> {
    let [5, 0 | 1, 0..=20, _, representation @ (0 | 1 | 0x10 | 0x11), 0..=3, ..] = *header else {
        return None;
    };
    ByteOrder::new(representation).u16(header, 8).map(usize::from).filter(|&length| length >= HEADER_SIZE)
}

struct Context {
    id: u16,
    interface: Interface,
    /// The bind's call and this context's place in it, until the server has answered.
    offer: Option<(u32, u8)>,
}

#[derive(Default)]
pub(crate) struct Association {
    records: [Records; 2],
    contexts: Vec<Context>,
    calls: Calls,
}

impl Association {
    pub fn feed(
        &mut self,
        direction: Direction,
        mut bytes: &[u8],
        carrier: &mut dyn Carrier,
        sink: &mut Sink<'_>,
    ) {
        while let Some(pdu) = self.records[direction.index()].next(&mut bytes, usize::MAX, measure, sink) {
            if self.read_pdu(direction, &pdu, carrier, sink).is_none() {
                sink.unparsed(pdu.len());
            }
        }
    }

    pub fn gap(&mut self, direction: Direction, length: u64, carrier: &mut dyn Carrier, sink: &mut Sink<'_>) {
        if let Some(start) = self.records[direction.index()].gap(length, sink) {
            self.read_pdu(direction, &start, carrier, sink);
        }
        if sink.is_interrupted {
            self.calls.lose(direction);
        }
    }

    pub fn close(&mut self, direction: Direction, carrier: &mut dyn Carrier, sink: &mut Sink<'_>) {
        self.gap(direction, u64::MAX, carrier, sink);
        self.calls.finish(direction, sink);
    }

    pub fn memory(&self) -> usize {
        let records: usize = self.records.iter().map(Records::memory).sum();
        records + self.contexts.capacity() * size_of::<Context>() + self.calls.memory()
    }

    fn read_pdu(
        &mut self,
        direction: Direction,
        pdu: &[u8],
        carrier: &mut dyn Carrier,
        sink: &mut Sink<'_>,
    ) -> Option<()> {
        let &[major, minor, kind, flags, representation] = pdu.first_chunk()?;
        let order = ByteOrder::new(representation);
        let call = order.u32(pdu, 12)?;
        let summary = Summary { kind, version: [major, minor], call, ..Summary::default() };
        match kind {
            BIND | ALTER_CONTEXT | BIND_ACK | ALTER_CONTEXT_RESPONSE | BIND_NAK | FAULT => {
                let result = match kind {
                    BIND | ALTER_CONTEXT => self.read_bind(pdu, order, call, sink),
                    BIND_ACK | ALTER_CONTEXT_RESPONSE => self.read_bind_answer(pdu, order, call, sink),
                    _ => Some(()),
                };
                self.calls.read_other(direction, summary, carrier, sink);
                return result;
            }
            REQUEST | RESPONSE => {
                let id = order.u16(pdu, 20)?;
                let context = self.contexts.iter().rfind(|context| context.id == id);
                let fragment = Fragment {
                    call,
                    summary: Summary { operation: order.u16(pdu, 22)?, ..summary },
                    is_first: flags & FIRST_FRAGMENT != 0,
                    is_last: flags & LAST_FRAGMENT != 0,
                    procedure: Procedure {
                        interface: context.map(|context| context.interface),
                        operation: order.u16(pdu, 22).filter(|_| kind == REQUEST),
                    },
                    stub: pdu.get(STUB_OFFSET..)?,
                    longer_stub: pdu.get(STUB_OFFSET - 8..).filter(|_| kind == RESPONSE),
                    info: order.info(sink.is_interrupted && pdu.len() < order.u16(pdu, 8)?.into()),
                };
                self.calls.read(direction, &fragment, carrier, sink);
            }
            _ => {}
        }
        Some(())
    }

    fn read_bind(&mut self, pdu: &[u8], order: ByteOrder, call: u32, sink: &mut Sink<'_>) -> Option<()> {
        let count = *pdu.get(24)?;
        self.contexts.drain(..(self.contexts.len() + usize::from(count)).saturating_sub(CONTEXT_LIMIT));
        let mut at = 28;
        for place in 0..count {
            let interface = Interface::new(order.uuid(pdu, at + 4)?, order.u32(pdu, at + 20)?);
            interface.log(sink);
            self.contexts.push(Context { id: order.u16(pdu, at)?, interface, offer: Some((call, place)) });
            at += 24 + 20 * usize::from(pdu[at + 2]);
        }
        Some(())
    }

    fn read_bind_answer(
        &mut self,
        pdu: &[u8],
        order: ByteOrder,
        call: u32,
        sink: &mut Sink<'_>,
    ) -> Option<()> {
        let results = (26 + usize::from(order.u16(pdu, 24)?)).next_multiple_of(4) + 4;
        let count = usize::from(*pdu.get(results - 4)?);
        sink.build(buffers::RESULTS, |arena| {
            arena.extend((0..count).map_while(|place| order.field::<2>(pdu, results + 24 * place)).flatten());
        });
        self.contexts.retain_mut(|context| {
            let Some((_, place)) = context.offer.take_if(|offer| offer.0 == call) else { return true };
            let result = order.u16(pdu, results + 24 * usize::from(place));
            context.interface.is_accepted = result == Some(0);
            result.is_none_or(|result| result == 0)
        });
        Some(())
    }
}
