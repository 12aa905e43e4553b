//! Joins the fragments of each call, and pairs responses with requests.

use std::collections::VecDeque;

use nidsd_types::Direction;

use super::buffers;
use crate::buffer::{BufferSet, ValueInfo};
use crate::output::{MessageId, Sink};
use crate::parser::Transactions;
use crate::value_stream::ValueStream;

const UNANSWERED_LIMIT: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct Interface {
    pub uuid: [u8; 16],
    pub major_version: u16,
}

/// What a request asks for. Rules can test it on the response too.
#[derive(Clone, Copy)]
pub(super) struct Procedure {
    pub interface: Option<Interface>,
    pub operation: Option<u16>,
}

/// One PDU of a request or a response.
pub(super) struct Fragment<'a> {
    pub call: u32,
    pub is_first: bool,
    pub is_last: bool,
    pub procedure: Procedure,
    pub stub: &'a [u8],
    pub info: ValueInfo,
}

struct Message {
    call: u32,
    stub: ValueStream,
    is_cut: bool,
}

#[derive(Default)]
pub(super) struct Calls {
    unfinished: [Option<Message>; 2],
    unanswered: VecDeque<(u32, u64, Procedure)>,
}

impl Calls {
    pub fn read(
        &mut self,
        direction: Direction,
        fragment: &Fragment<'_>,
        transactions: &mut Transactions,
        sink: &mut Sink<'_>,
    ) {
        let current = &self.unfinished[direction.index()];
        if fragment.is_first || current.as_ref().is_none_or(|message| message.call != fragment.call) {
            self.finish(direction, sink);
            let transaction = self.open(direction, fragment, transactions, sink);
            let buffers = BufferSet::of(&[buffers::STUB_DATA]);
            let stub =
                ValueStream::new(MessageId { transaction, direction }, buffers, fragment.info.is_big_endian);
            self.unfinished[direction.index()] = Some(Message { call: fragment.call, stub, is_cut: false });
        }
        if let Some(message) = &mut self.unfinished[direction.index()] {
            message.stub.push(fragment.stub, fragment.is_last && !fragment.info.lacks_end, sink);
        }
        if fragment.info.lacks_end {
            self.lose(direction);
        }
        if fragment.is_last {
            self.finish(direction, sink);
        }
    }

    fn open(
        &mut self,
        direction: Direction,
        fragment: &Fragment<'_>,
        transactions: &mut Transactions,
        sink: &mut Sink<'_>,
    ) -> u64 {
        let request = self.unanswered.iter().position(|&(call, ..)| call == fragment.call);
        let request = request
            .and_then(|place| self.unanswered.remove(place))
            .filter(|_| direction == Direction::ToClient);
        let (_, transaction, procedure) =
            request.unwrap_or_else(|| (0, transactions.open(sink), fragment.procedure));
        if direction == Direction::ToServer {
            if self.unanswered.len() == UNANSWERED_LIMIT {
                self.unanswered.pop_front();
            }
            self.unanswered.push_back((fragment.call, transaction, procedure));
        }
        if let Some(operation) = procedure.operation {
            sink.number(buffers::OPNUM, operation);
        }
        if let Some(interface) = procedure.interface {
            sink.build(buffers::INTERFACE, |arena| {
                arena.extend(interface.uuid);
                arena.extend(interface.major_version.to_be_bytes());
                arena.push(fragment.is_first.into());
            });
        }
        if !fragment.is_last {
            sink.end_part(transaction, direction, false);
        }
        transaction
    }

    /// Notes that fragments may be lost.
    pub fn lose(&mut self, direction: Direction) {
        if let Some(message) = &mut self.unfinished[direction.index()] {
            (message.stub.has_lost_bytes, message.is_cut) = (true, true);
        }
    }

    pub fn finish(&mut self, direction: Direction, sink: &mut Sink<'_>) {
        if let Some(mut message) = self.unfinished[direction.index()].take() {
            message.stub.close(false, sink);
            if message.is_cut {
                sink.cut_part();
            }
            sink.end_part(message.stub.message.transaction, direction, true);
        }
    }

    pub fn memory(&self) -> usize {
        self.unanswered.capacity() * size_of::<(u32, u64, Procedure)>()
    }
}
