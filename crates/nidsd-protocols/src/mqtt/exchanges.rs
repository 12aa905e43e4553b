//! Which transaction each packet belongs to.

use nidsd_types::Direction;

use super::buffers::*;
use super::packet::*;
use crate::output::{MessageId, Sink};
use crate::parser::Transactions;
use crate::parser_option::ParserOption;
use crate::unanswered::Unanswered;

pub(super) const MOST_OPEN: ParserOption =
    ParserOption::new("max-tx", 1024, "The most packets of one flow that await their acknowledgements.")
        .in_suricata(4096);
pub(super) const MOST_PACKETS: ParserOption =
    ParserOption::new("max-messages", 1024, "The most packets in one transaction.");

/// A reason code from here on is a refusal.
const FIRST_REFUSAL: u8 = 0x80;

/// What an acknowledgement knows of the packet that it is for: its sender, type and identifier.
type Key = (Direction, u8, Option<u16>);

struct Open {
    key: Key,
    packets: u32,
}

impl Open {
    fn message(&self, transaction: u64) -> MessageId {
        MessageId { transaction, direction: self.key.0 }
    }
}

/// A packet's place in its transaction.
pub(super) struct Place {
    message: MessageId,
    pub is_first: bool,
    is_last: bool,
}

impl Place {
    pub fn end_part(self, sink: &mut Sink<'_>) {
        if self.is_last { end(self.message, sink) } else { self.message.end_part(sink) }
    }
}

fn end(MessageId { transaction, direction }: MessageId, sink: &mut Sink<'_>) {
    sink.end_part(transaction, direction, true);
    // An event waits for the server's side.
    if direction == Direction::ToServer {
        sink.end_part(transaction, Direction::ToClient, true);
    }
}

pub(super) struct Exchanges {
    open: Unanswered<Open>,
    is_connected: bool,
    /// Then a packet that seems to be out of turn may not be.
    pub has_missed_packets: bool,
    is_closed: [bool; 2],
    pub transactions: Transactions,
}

impl Exchanges {
    pub fn new(transactions: Transactions) -> Self {
        Self {
            open: Unanswered::default(),
            is_connected: false,
            has_missed_packets: false,
            is_closed: [false; 2],
            transactions,
        }
    }

    /// Raises the anomalies of the packet's turn, so no other field may have been added yet.
    pub fn place(
        &mut self,
        sender: Direction,
        header: Header,
        packet: Option<&Packet<'_>>,
        sink: &mut Sink<'_>,
    ) -> Place {
        let (kind, id) = (header.kind, packet.and_then(|packet| packet.id));
        let answered = match kind {
            CONNACK => Some((sender.reverse(), CONNECT, MISSING_CONNECT)),
            PUBACK | PUBREC | PUBCOMP => Some((sender.reverse(), PUBLISH, MISSING_PUBLISH)),
            PUBREL => Some((sender, PUBLISH, MISSING_PUBLISH)),
            SUBACK => Some((sender.reverse(), SUBSCRIBE, MISSING_SUBSCRIBE)),
            UNSUBACK => Some((sender.reverse(), UNSUBSCRIBE, MISSING_UNSUBSCRIBE)),
            _ => None,
        };
        let at = answered.and_then(|(asker, asked, _)| {
            self.open.requests.iter().position(|(_, open)| open.key == (asker, asked, id))
        });
        let is_refusal = matches!(packet, Some(Packet { body: Body::Codes([FIRST_REFUSAL..=u8::MAX]), .. }));
        let place = match at {
            Some(at) => self.join(at, kind == PUBREL || (kind == PUBREC && !is_refusal), sink),
            None => {
                self.begin((sender, kind, id), answered.is_none() && (kind == CONNECT || id.is_some()), sink)
            }
        };
        let out_of_turn = match kind {
            CONNECT => self.is_connected.then_some(SECOND_CONNECT),
            // Version 5 may authenticate before its CONNACK.
            UNASSIGNED | AUTH => None,
            _ if self.has_missed_packets => None,
            _ if !self.is_connected && kind != CONNACK => Some(NOT_CONNECTED),
            _ => answered.filter(|_| at.is_none()).map(|(_, _, missing)| missing),
        };
        out_of_turn.inspect(|event| sink.event(event));
        self.is_connected |= kind == CONNACK;
        place
    }

    fn begin(&mut self, key: Key, awaits_answer: bool, sink: &mut Sink<'_>) -> Place {
        let (transaction, open) = (self.transactions.open(sink), Open { key, packets: 1 });
        let message = open.message(transaction);
        if awaits_answer {
            let limit = (sink.option(&MOST_OPEN), MANY_TRANSACTIONS);
            self.open.add_or_evict((transaction, open), limit, sink, |oldest, open, sink| {
                self.has_missed_packets = true;
                end(open.message(oldest), sink);
            });
        }
        Place { message, is_first: true, is_last: !awaits_answer }
    }

    fn join(&mut self, at: usize, goes_on: bool, sink: &mut Sink<'_>) -> Place {
        let (transaction, open) = &mut self.open.requests[at];
        open.packets = open.packets.saturating_add(1);
        let (message, is_full) =
            (open.message(*transaction), open.packets as usize > sink.option(&MOST_PACKETS));
        if is_full {
            sink.event(MANY_PACKETS);
        }
        let is_last = is_full || !goes_on;
        if is_last {
            self.open.requests.remove(at);
        }
        Place { message, is_first: false, is_last }
    }

    pub fn close(&mut self, direction: Direction, sink: &mut Sink<'_>) {
        self.is_closed[direction.index()] = true;
        if self.is_closed == [true; 2] {
            std::mem::take(&mut self.open.requests)
                .iter()
                .for_each(|(transaction, open)| end(open.message(*transaction), sink));
        }
    }

    pub fn memory(&self) -> usize {
        self.open.memory()
    }
}
