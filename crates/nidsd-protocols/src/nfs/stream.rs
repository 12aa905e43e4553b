//! NFS over TCP, where a message is one or more fragments, each after a mark (RFC 5531, section 11).

use nidsd_types::Direction;

use super::buffers::MALFORMED_DATA;
use super::exchange::Nfs;
use super::rpc;
use crate::output::Sink;
use crate::parser::{Handover, Parser, Transactions, UNKNOWN_GAP};
use crate::records::Records;

pub(super) const MARK_SIZE: usize = 4;
const SEARCH_SIZE: usize = MARK_SIZE + rpc::START_SIZE;
/// This much of a message is held and read. Reads and writes have at most 4 MiB of data, and mostly 1 MiB.
const MESSAGE_LIMIT: usize = (4 << 20) + (64 << 10);
/// A mark that claims more is taken to be none.
const LONGEST_FRAGMENT: usize = 16 << 20;

#[derive(Clone, Copy)]
pub(super) struct Mark {
    pub is_last: bool,
    pub length: usize,
}

impl Mark {
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let word = u32::from_be_bytes(*bytes.first_chunk()?);
        let length = (word & 0x7fff_ffff) as usize;
        (length <= LONGEST_FRAGMENT).then_some(Self { is_last: word >> 31 != 0, length })
    }
}

/// The size of the fragment that starts so, if that is surely the first of a message.
fn size_if_sure(start: &[u8; SEARCH_SIZE]) -> Option<usize> {
    let (mark, header) = (Mark::parse(start)?, start.last_chunk()?);
    (rpc::is_call(header, false) || rpc::is_reply(header)).then_some(MARK_SIZE + mark.length)
}

#[derive(Default)]
struct Side {
    records: Records,
    /// The message's earlier fragments.
    joined: Vec<u8>,
    /// Some of the message was beyond the limit.
    is_over_limit: bool,
    /// It is not known where the next message starts.
    is_lost: bool,
}

pub(super) struct NfsStream {
    sides: [Side; 2],
    messages: Nfs,
}

impl NfsStream {
    pub fn new(transactions: Transactions) -> Self {
        Self { sides: Default::default(), messages: Nfs::new(transactions) }
    }

    fn read_fragment(&mut self, direction: Direction, bytes: &mut &[u8], sink: &mut Sink<'_>) -> Option<()> {
        let side = &mut self.sides[direction.index()];
        let size = match side.is_lost {
            true => side.records.length(bytes, size_if_sure, sink)?,
            false => {
                let measure =
                    |mark: &[u8; MARK_SIZE]| Some(MARK_SIZE + Mark::parse(mark).map_or(0, |it| it.length));
                side.records.length(bytes, measure, sink)?
            }
        };
        side.is_lost = false;
        let record = side.records.take(bytes, MARK_SIZE + MESSAGE_LIMIT - side.joined.len())?;
        sink.unparsed(size - record.len());
        side.is_over_limit |= record.len() < size;
        match Mark::parse(&record) {
            Some(mark) if mark.is_last => self.read_message(direction, &record[MARK_SIZE..], false, sink),
            Some(_) => side.joined.extend_from_slice(&record[MARK_SIZE..]),
            None => {
                side.is_lost = true;
                sink.unparsed(MARK_SIZE);
                self.read_message(direction, &[], true, sink);
                self.messages.raise(MALFORMED_DATA, direction, sink);
            }
        }
        Some(())
    }

    /// Reads the message whose last fragment, or the last that is seen, is `end`.
    fn read_message(&mut self, direction: Direction, end: &[u8], is_cut: bool, sink: &mut Sink<'_>) {
        let side = &mut self.sides[direction.index()];
        let (mut joined, is_over_limit) =
            (std::mem::take(&mut side.joined), std::mem::take(&mut side.is_over_limit));
        if !joined.is_empty() {
            joined.extend_from_slice(end);
        }
        let message = if joined.is_empty() { end } else { &joined };
        if !message.is_empty() {
            self.messages.read(direction, message, is_cut || is_over_limit, sink);
        }
    }

    /// Reads what there is of the message that a gap cuts short.
    fn read_start(&mut self, direction: Direction, lost: u64, sink: &mut Sink<'_>) {
        let side = &mut self.sides[direction.index()];
        let stays_in_fragment = side.records.spans(lost);
        let start = side.records.gap(lost, sink).unwrap_or_default();
        let has_more_fragments = Mark::parse(&start).map_or(!side.joined.is_empty(), |mark| !mark.is_last);
        side.is_lost |= !stays_in_fragment || has_more_fragments;
        self.read_message(direction, start.get(MARK_SIZE..).unwrap_or_default(), sink.is_interrupted, sink);
    }
}

impl Parser for NfsStream {
    fn feed(&mut self, direction: Direction, mut bytes: &[u8], sink: &mut Sink<'_>) -> Option<Handover> {
        if !sink.wants_anything() {
            // A reload may bring a rule that wants the next message.
            self.sides[direction.index()] = Side { is_lost: true, ..Side::default() };
            return None;
        }
        while self.read_fragment(direction, &mut bytes, sink).is_some() {}
        None
    }

    fn gap(&mut self, direction: Direction, length: u64, sink: &mut Sink<'_>) {
        self.read_start(direction, length, sink);
        self.messages.lose(direction);
    }

    fn close(&mut self, direction: Direction, sink: &mut Sink<'_>) {
        self.read_start(direction, UNKNOWN_GAP, sink);
        self.messages.close(direction, sink);
    }

    fn memory(&self) -> usize {
        let sides = self.sides.iter().map(|side| side.records.memory() + side.joined.capacity());
        self.messages.memory() + sides.sum::<usize>()
    }
}
