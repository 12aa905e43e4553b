//! Joins the fragments of each call, and pairs responses with requests.

use std::collections::VecDeque;

use nidsd_types::Direction;

use super::buffers::{self, SNORT_STUB_DATA, STUB_DATA};
use super::record::Summary;
use crate::buffer::{BufferSet, ValueInfo};
use crate::output::{MessageId, Sink};
use crate::parser::Transactions;
use crate::value_stream::ValueStream;

const UNANSWERED_LIMIT: usize = 64;

/// The protocol that calls travel in.
pub(crate) trait Carrier {
    /// Starts a transaction, and may add what it knows of the current message to the part being written.
    fn open(&mut self, sink: &mut Sink<'_>) -> u64;

    /// As [`Self::open`], for a message that answers an earlier one.
    fn answer(&mut self, _sink: &mut Sink<'_>) {}

    /// Whether no other protocol lies between the calls and their transport.
    fn is_bare(&self) -> bool {
        false
    }
}

impl Carrier for Transactions {
    fn open(&mut self, sink: &mut Sink<'_>) -> u64 {
        Transactions::open(self, sink)
    }

    fn is_bare(&self) -> bool {
        true
    }
}

#[derive(Clone, Copy)]
pub(super) struct Interface {
    pub uuid: [u8; 16],
    pub major_version: u16,
    pub minor_version: u16,
    /// The server was seen to accept it.
    pub is_accepted: bool,
}

impl Interface {
    /// `version` has the minor number in its upper half.
    pub fn new(uuid: [u8; 16], version: u32) -> Self {
        Self {
            uuid,
            major_version: version as u16,
            minor_version: (version >> 16) as u16,
            is_accepted: false,
        }
    }

    /// Adds it to the event.
    pub fn log(&self, sink: &mut Sink<'_>) {
        sink.build(buffers::CONTEXT, |arena| {
            arena.extend(self.uuid);
            arena.extend([self.major_version, self.minor_version].map(u16::to_be_bytes).as_flattened());
            arena.push(self.is_accepted.into());
        });
    }
}

/// What a request asks for. Rules can test it on the response too.
#[derive(Clone, Copy, Default)]
pub(super) struct Procedure {
    pub interface: Option<Interface>,
    pub operation: Option<u16>,
}

/// One PDU of a request or a response.
pub(super) struct Fragment<'a> {
    /// What a request shares with its response.
    pub call: u32,
    pub summary: Summary,
    pub is_first: bool,
    pub is_last: bool,
    pub procedure: Procedure,
    pub stub: &'a [u8],
    /// The stub as Suricata has it on a connection of DCE/RPC's own, if that differs.
    pub longer_stub: Option<&'a [u8]>,
    pub info: ValueInfo,
}

struct Message {
    call: u32,
    summary: Summary,
    stub: ValueStream,
    /// For [`Fragment::longer_stub`].
    longer: Option<Box<ValueStream>>,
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
        carrier: &mut dyn Carrier,
        sink: &mut Sink<'_>,
    ) {
        let &Fragment { call, summary, .. } = fragment;
        let current = &self.unfinished[direction.index()];
        if fragment.is_first || current.as_ref().is_none_or(|message| message.call != call) {
            self.finish(direction, sink);
            let transaction = self.open(direction, fragment, carrier, sink);
            let stream = |buffers| {
                ValueStream::new(
                    MessageId { transaction, direction },
                    BufferSet::of(buffers),
                    fragment.info.is_big_endian,
                )
            };
            let differs = fragment.longer_stub.is_some() && carrier.is_bare() && sink.wants(STUB_DATA);
            let longer = differs.then(|| Box::new(stream(&[STUB_DATA])));
            let stub = stream(if differs { &[SNORT_STUB_DATA] } else { &[STUB_DATA, SNORT_STUB_DATA] });
            self.unfinished[direction.index()] = Some(Message { call, summary, stub, longer, is_cut: false });
        }
        if let Some(Message { summary, stub, longer, .. }) = &mut self.unfinished[direction.index()] {
            summary.fragments = summary.fragments.saturating_add(1);
            summary.stub_size = summary.stub_size.saturating_add(fragment.stub.len() as u32);
            let is_last = fragment.is_last && !fragment.info.lacks_end;
            stub.push(fragment.stub, is_last, sink);
            if let Some(longer) = longer {
                stub.message.end_part(sink);
                longer.push(fragment.longer_stub.unwrap_or(fragment.stub), is_last, sink);
            }
        }
        if fragment.info.lacks_end {
            self.lose(direction);
        }
        if fragment.is_last {
            self.finish(direction, sink);
        }
    }

    /// Makes the fields added so far a message that has no stub, such as a bind or a fault.
    pub fn read_other(
        &mut self,
        direction: Direction,
        summary: Summary,
        carrier: &mut dyn Carrier,
        sink: &mut Sink<'_>,
    ) {
        let (transaction, _) = self.pair(direction, summary.call, Procedure::default(), carrier, sink);
        sink.build(buffers::SUMMARY, |arena| summary.encode(direction, arena));
        if sink.has_fields() {
            sink.end_part(transaction, direction, true);
        }
    }

    /// The message's transaction, and what its request asked for.
    fn pair(
        &mut self,
        direction: Direction,
        call: u32,
        procedure: Procedure,
        carrier: &mut dyn Carrier,
        sink: &mut Sink<'_>,
    ) -> (u64, Procedure) {
        let place = self.unanswered.iter().position(|&(other, ..)| other == call);
        let request = place.and_then(|place| self.unanswered.remove(place));
        if let Some((_, transaction, procedure)) = request.filter(|_| direction == Direction::ToClient) {
            carrier.answer(sink);
            return (transaction, procedure);
        }
        let transaction = carrier.open(sink);
        procedure.interface.inspect(|interface| interface.log(sink));
        if direction == Direction::ToServer {
            if self.unanswered.len() == UNANSWERED_LIMIT {
                self.unanswered.pop_front();
            }
            self.unanswered.push_back((call, transaction, procedure));
        }
        (transaction, procedure)
    }

    fn open(
        &mut self,
        direction: Direction,
        fragment: &Fragment<'_>,
        carrier: &mut dyn Carrier,
        sink: &mut Sink<'_>,
    ) -> u64 {
        let (transaction, procedure) = self.pair(direction, fragment.call, fragment.procedure, carrier, sink);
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
            // An alert may come before the last fragment.
            let summary = Summary { fragments: 1, stub_size: fragment.stub.len() as u32, ..fragment.summary };
            sink.build(buffers::SUMMARY, |arena| summary.encode(direction, arena));
            sink.end_part(transaction, direction, false);
        }
        transaction
    }

    /// Notes that fragments may be lost.
    pub fn lose(&mut self, direction: Direction) {
        if let Some(message) = &mut self.unfinished[direction.index()] {
            (message.stub.has_lost_bytes, message.is_cut) = (true, true);
            message.longer.iter_mut().for_each(|longer| longer.has_lost_bytes = true);
        }
    }

    pub fn finish(&mut self, direction: Direction, sink: &mut Sink<'_>) {
        if let Some(mut message) = self.unfinished[direction.index()].take() {
            if let Some(longer) = &mut message.longer {
                longer.close(false, sink);
                longer.message.end_part(sink);
            }
            message.stub.close(false, sink);
            sink.build(buffers::SUMMARY, |arena| message.summary.encode(direction, arena));
            if message.is_cut {
                sink.cut_part();
            }
            sink.end_part(message.stub.message.transaction, direction, true);
        }
    }

    pub fn memory(&self) -> usize {
        let longer = self.unfinished.iter().flatten().filter(|message| message.longer.is_some()).count();
        self.unanswered.capacity() * size_of::<(u32, u64, Procedure)>() + longer * size_of::<ValueStream>()
    }
}
