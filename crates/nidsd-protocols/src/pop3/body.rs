//! The lines of a response after its first: a list, or a mail with its files.

use nidsd_types::{Counter, Direction};

use super::buffers::LINES;
use super::line::Sequel;
use crate::output::{MessageId, Sink};
use crate::parser::{PART_LIMIT, Transactions};
use crate::smtp::mime::Message;

/// Of one response, in its event.
const MOST_SHOWN: usize = 256 << 10;

pub(super) struct Body {
    id: MessageId,
    sequel: Sequel,
    mail: Option<Message>,
    /// What the event shows.
    lines: Vec<u8>,
    /// How many of the mail's entities the transaction has had.
    entities: usize,
    /// Bytes were lost, and its end may have been among them.
    pub has_gap: bool,
}

impl Body {
    pub fn new(transaction: u64, sequel: Sequel, sink: &Sink<'_>) -> Self {
        let is_read = sequel != Sequel::List && (sink.wants_anything() || sink.examines_files());
        let id = MessageId { transaction, direction: Direction::ToClient };
        Self {
            id,
            sequel,
            mail: is_read.then(Message::default),
            lines: Vec::new(),
            entities: 0,
            has_gap: false,
        }
    }

    /// Takes a line without the dot that was put before it.
    pub fn push(&mut self, line: &[u8], transactions: &mut Transactions, sink: &mut Sink<'_>) {
        if self.sequel != Sequel::Mail && sink.wants(LINES) {
            self.lines.extend_from_slice(&line[..line.len().min(MOST_SHOWN - self.lines.len())]);
        }
        let Some(mail) = &mut self.mail else { return };
        mail.read_line(self.id, line, sink);
        self.entities += std::mem::take(&mut mail.ended_entities);
        if self.entities < PART_LIMIT {
            return self.id.end_part(sink);
        }
        sink.count(Counter::TransactionsEvicted, 1);
        self.end_transaction(sink);
        (self.id.transaction, self.entities) = (transactions.open(sink), 0);
    }

    /// Passes on the lines of a file that have been gathered.
    pub fn flush(&mut self, sink: &mut Sink<'_>) {
        self.mail.iter_mut().for_each(|mail| mail.flush(sink));
    }

    pub fn lose(&mut self, sink: &Sink<'_>) {
        self.has_gap = true;
        self.mail.iter_mut().for_each(|mail| mail.lose(sink));
    }

    /// `is_whole` says that its last line was seen.
    pub fn finish(mut self, is_whole: bool, sink: &mut Sink<'_>) {
        if let Some(mail) = self.mail.take() {
            mail.finish(self.id, is_whole && self.sequel == Sequel::Mail, sink);
        }
        if self.has_gap || sink.is_interrupted {
            sink.cut_part();
        }
        self.end_transaction(sink);
    }

    fn end_transaction(&mut self, sink: &mut Sink<'_>) {
        if !self.lines.is_empty() {
            sink.put(LINES, &std::mem::take(&mut self.lines));
        }
        sink.end_part(self.id.transaction, self.id.direction, true);
    }

    pub fn memory(&self) -> usize {
        size_of::<Self>() + self.lines.capacity() + self.mail.as_ref().map_or(0, Message::memory)
    }
}
