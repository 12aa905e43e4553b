//! Kerberos over TCP, where each message follows a four-byte length (RFC 4120, section 7.2.2).

use std::cell::Cell;

use nidsd_types::Direction;

use super::exchange::Kerberos;
use super::message;
use crate::ber;
use crate::output::Sink;
use crate::parser::{Handover, Parser, Transactions, UNKNOWN_GAP};
use crate::reader::big_endian;
use crate::records::Records;

pub(super) const MARK_SIZE: usize = 4;
/// The length, and the message's tag with a length of its own of up to five bytes.
const START_SIZE: usize = MARK_SIZE + 6;
/// This much of a message is held and read. Real ones, even with certificates, are far shorter.
const MESSAGE_LIMIT: usize = 128 << 10;

#[derive(Default)]
struct Side {
    records: Records,
    /// It is not known where the next message starts.
    is_lost: bool,
}

pub(super) struct KerberosStream {
    sides: [Side; 2],
    messages: Kerberos,
}

impl KerberosStream {
    pub fn new(transactions: Transactions) -> Self {
        Self { sides: Default::default(), messages: Kerberos::new(transactions) }
    }
}

/// The size of the record that starts so. In a search through ciphertext, its two lengths must agree.
fn measure(start: &[u8; START_SIZE], is_searching: bool) -> Option<usize> {
    let (mark, message) = start.split_at(MARK_SIZE);
    let length = big_endian(mark);
    // The highest bit is reserved.
    let is_record = mark[0] < 0x80
        && MARK_SIZE + length >= START_SIZE
        && message::type_of(message[0]).is_some()
        && (!is_searching || ber::claimed_size(message) == Some(length));
    is_record.then(|| MARK_SIZE + length)
}

impl Parser for KerberosStream {
    fn feed(&mut self, direction: Direction, mut bytes: &[u8], sink: &mut Sink<'_>) -> Option<Handover> {
        let side = &mut self.sides[direction.index()];
        if !sink.wants_anything() {
            // A reload may bring a rule that wants the next message.
            *side = Side { is_lost: true, ..Side::default() };
            return None;
        }
        loop {
            let is_lost = Cell::new(side.is_lost);
            let measure = |start: &_| {
                let size = measure(start, is_lost.get());
                is_lost.set(is_lost.get() || size.is_none());
                size
            };
            let size = side.records.length(&mut bytes, measure, sink);
            if is_lost.get() && !side.is_lost {
                // What stood where a message was due is a malformed one.
                self.messages.read(direction, &[], false, sink);
            }
            side.is_lost = is_lost.get() && size.is_none();
            let (size, record) = (size?, side.records.take(&mut bytes, MARK_SIZE + MESSAGE_LIMIT)?);
            sink.unparsed(size - record.len());
            self.messages.read(direction, &record[MARK_SIZE..], record.len() < size, sink);
        }
    }

    fn gap(&mut self, direction: Direction, length: u64, sink: &mut Sink<'_>) {
        let side = &mut self.sides[direction.index()];
        side.is_lost |= !side.records.spans(length);
        if let Some(start) = side.records.gap(length, sink) {
            self.messages.read(direction, &start[MARK_SIZE..], sink.is_interrupted, sink);
        }
    }

    fn close(&mut self, direction: Direction, sink: &mut Sink<'_>) {
        self.gap(direction, UNKNOWN_GAP, sink);
    }

    fn memory(&self) -> usize {
        self.sides.iter().map(|side| side.records.memory()).sum()
    }
}
