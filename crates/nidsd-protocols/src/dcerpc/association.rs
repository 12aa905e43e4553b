//! Connection-oriented DCE/RPC: its PDUs, and the interfaces that binds give to context ids.

use nidsd_types::Direction;

use super::calls::{Calls, Fragment, Interface, Procedure};
use super::pdu::{ByteOrder, REQUEST, RESPONSE};
use crate::output::Sink;
use crate::parser::Transactions;
use crate::records::Records;

const BIND: u8 = 11;
const BIND_ACK: u8 = 12;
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
        transactions: &mut Transactions,
        sink: &mut Sink<'_>,
    ) {
        while let Some(pdu) = self.records[direction.index()].next(&mut bytes, usize::MAX, measure, sink) {
            if self.read_pdu(direction, &pdu, transactions, sink).is_none() {
                sink.unparsed(pdu.len());
            }
        }
    }

    pub fn gap(
        &mut self,
        direction: Direction,
        length: u64,
        transactions: &mut Transactions,
        sink: &mut Sink<'_>,
    ) {
        if let Some(start) = self.records[direction.index()].gap(length, sink) {
            self.read_pdu(direction, &start, transactions, sink);
        }
        if sink.is_interrupted {
            self.calls.lose(direction);
        }
    }

    pub fn close(&mut self, direction: Direction, transactions: &mut Transactions, sink: &mut Sink<'_>) {
        self.gap(direction, u64::MAX, transactions, sink);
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
        transactions: &mut Transactions,
        sink: &mut Sink<'_>,
    ) -> Option<()> {
        let &[_, _, kind, flags, representation] = pdu.first_chunk()?;
        let order = ByteOrder::new(representation);
        let call = order.u32(pdu, 12)?;
        match kind {
            BIND | ALTER_CONTEXT => self.read_bind(pdu, order, call)?,
            BIND_ACK | ALTER_CONTEXT_RESPONSE => self.read_bind_answer(pdu, order, call)?,
            REQUEST | RESPONSE => {
                let id = order.u16(pdu, 20)?;
                let context = self.contexts.iter().rfind(|context| context.id == id);
                let fragment = Fragment {
                    call,
                    is_first: flags & FIRST_FRAGMENT != 0,
                    is_last: flags & LAST_FRAGMENT != 0,
                    procedure: Procedure {
                        interface: context.map(|context| context.interface),
                        operation: order.u16(pdu, 22).filter(|_| kind == REQUEST),
                    },
                    stub: pdu.get(STUB_OFFSET..)?,
                    info: order.info(sink.is_interrupted && pdu.len() < order.u16(pdu, 8)?.into()),
                };
                self.calls.read(direction, &fragment, transactions, sink);
            }
            _ => {}
        }
        Some(())
    }

    fn read_bind(&mut self, pdu: &[u8], order: ByteOrder, call: u32) -> Option<()> {
        let count = *pdu.get(24)?;
        self.contexts.drain(..(self.contexts.len() + usize::from(count)).saturating_sub(CONTEXT_LIMIT));
        let mut at = 28;
        for place in 0..count {
            let interface =
                Interface { uuid: order.uuid(pdu, at + 4)?, major_version: order.u32(pdu, at + 20)? as u16 };
            self.contexts.push(Context { id: order.u16(pdu, at)?, interface, offer: Some((call, place)) });
            at += 24 + 20 * usize::from(pdu[at + 2]);
        }
        Some(())
    }

    fn read_bind_answer(&mut self, pdu: &[u8], order: ByteOrder, call: u32) -> Option<()> {
        let results = (26 + usize::from(order.u16(pdu, 24)?)).next_multiple_of(4) + 4;
        self.contexts.retain_mut(|context| {
            let Some((_, place)) = context.offer.take_if(|offer| offer.0 == call) else { return true };
            order.u16(pdu, results + 24 * usize::from(place)).is_none_or(|result| result == 0)
        });
        Some(())
    }
}
