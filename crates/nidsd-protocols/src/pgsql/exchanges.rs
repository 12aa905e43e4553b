//! Which transaction each message belongs to. The server answers requests in their order.

use std::mem;

use nidsd_types::Direction;

use super::buffers::*;
use super::message::{self, ASK_FOR_GSS, ASK_FOR_TLS, CANCEL, HEADER_SIZE, STARTUP};
use crate::buffer::BufferId;
use crate::output::Sink;
use crate::parser::Transactions;
use crate::parser_option::ParserOption;
use crate::reader::{Reader, big_endian};
use crate::unanswered::Unanswered;

pub(super) const MOST_OPEN: ParserOption =
    ParserOption::new("max-tx", 1024, "The most requests of one flow that await their responses.");
pub(super) const MOST_RESPONSES: ParserOption = ParserOption::new(
    "max-responses",
    64,
    "An event is made from this many of the server's messages, rows aside.",
);

/// The authentication messages after which the server goes on by itself: success, and SASL's outcome.
const NO_QUESTION: [usize; 2] = [0, 12];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Encryption,
    Simple,
    /// The extended protocol's messages, up to a Sync.
    Extended,
}

struct Request {
    kind: Kind,
    responses: usize,
}

/// Messages that are only counted.
#[derive(Clone, Copy, Default)]
struct Tally {
    count: u64,
    size: u64,
}

impl Tally {
    fn add(&mut self, size: usize) {
        (self.count, self.size) = (self.count + 1, self.size.saturating_add(size as u64));
    }

    fn emit(&mut self, buffer: BufferId, sink: &mut Sink<'_>) {
        if let Self { count: count @ 1.., size } = mem::take(self) {
            sink.put(buffer, [count, size].map(u64::to_be_bytes).as_flattened());
        }
    }
}

pub(super) struct Exchanges {
    unanswered: Unanswered<Request>,
    /// The latest request, while more of it may come.
    unfinished: Option<u64>,
    /// The kind of the request that began a COPY, while the client sends its data.
    copying: Option<Kind>,
    rows: Tally,
    copied_in: Tally,
    copied_out: Tally,
    pub transactions: Transactions,
}

impl Exchanges {
    pub fn new(transactions: Transactions) -> Self {
        let (unfinished, copying, rows, copied_in, copied_out) = Default::default();
        Self {
            unanswered: Unanswered::default(),
            unfinished,
            copying,
            rows,
            copied_in,
            copied_out,
            transactions,
        }
    }

    pub fn awaits_encryption(&self) -> bool {
        self.unanswered.requests.front().is_some_and(|(_, request)| request.kind == Kind::Encryption)
    }

    pub fn answer_encryption(&mut self, answer: &[u8], sink: &mut Sink<'_>) {
        sink.put(RESPONSE, answer);
        self.end_response(sink);
    }

    /// The transaction that the client's next message is in.
    fn request(&mut self, kind: Kind, sink: &mut Sink<'_>) -> u64 {
        *self.unfinished.get_or_insert_with(|| {
            let (transaction, limit) =
                (self.transactions.open(sink), (sink.option(&MOST_OPEN), MANY_TRANSACTIONS));
            self.unanswered.add_or_evict(
                (transaction, Request { kind, responses: 0 }),
                limit,
                sink,
                |oldest, _, sink| sink.end_part(oldest, Direction::ToClient, true),
            );
            transaction
        })
    }

    fn end_request(&mut self, sink: &mut Sink<'_>) {
        if let Some(transaction) = self.unfinished.take() {
            self.copied_in.emit(COPIED_IN, sink);
            sink.end_part(transaction, Direction::ToServer, true);
        }
    }

    fn end_response(&mut self, sink: &mut Sink<'_>) {
        if let Some((transaction, _)) = self.unanswered.answer(|_| true) {
            self.rows.emit(ROWS, sink);
            self.copied_out.emit(COPIED_OUT, sink);
            sink.end_part(transaction, Direction::ToClient, true);
            if self.unfinished == Some(transaction) {
                self.end_request(sink);
            }
        }
    }

    /// `bytes` are the start of a message of this length.
    pub fn read_request(&mut self, bytes: &[u8], length: usize, sink: &mut Sink<'_>) {
        let Some((tag, body)) = message::split(bytes) else { return };
        let (kind, is_last) = match (tag, self.copying) {
            (b'X', _) => return self.emit_alone(Direction::ToServer, bytes, sink),
            (STARTUP, _) if body.starts_with(&CANCEL) => {
                return self.emit_alone(Direction::ToServer, bytes, sink);
            }
            (STARTUP, _) if body == ASK_FOR_TLS || body == ASK_FOR_GSS => (Kind::Encryption, true),
            // The server ignores these.
            (b'd' | b'c' | b'f', None) | (b'S' | b'H', Some(_)) => return,
            (b'd', Some(kind)) => (kind, false),
            (b'c' | b'f', Some(kind)) => (kind, kind != Kind::Extended),
            (b'P' | b'B' | b'D' | b'E' | b'C' | b'H' | b'S', _) => (Kind::Extended, tag == b'S'),
            _ => (Kind::Simple, true),
        };
        let transaction = self.request(kind, sink);
        match tag {
            b'd' => self.copied_in.add(length - HEADER_SIZE),
            STARTUP | b'Q' | b'P' | b'p' | b'c' | b'f' => sink.put(REQUEST, bytes),
            _ => {}
        }
        self.copying.take_if(|_| tag != b'd');
        let (is_cut, mark) = (bytes.len() < length, sink.mark());
        message::query(tag, body).inspect(|query| sink.put(QUERY, query));
        let is_sound = match tag {
            STARTUP => kind == Kind::Encryption || (body.starts_with(&[0, 3]) && body.ends_with(&[0])),
            b'Q' => body.ends_with(&[0]),
            _ => true,
        };
        if is_cut && matches!(tag, b'Q' | b'P') {
            sink.cut_since(mark);
            sink.cut_part();
        } else if !is_cut && !is_sound {
            sink.event(MALFORMED_REQUEST);
        }
        if is_last { self.end_request(sink) } else { sink.end_part(transaction, Direction::ToServer, false) }
    }

    /// `bytes` are the start of a message of this length.
    pub fn read_response(&mut self, bytes: &[u8], length: usize, sink: &mut Sink<'_>) {
        let Some((tag, body)) = message::split(bytes) else { return };
        if self.unanswered.requests.is_empty() {
            match tag {
                // These may come at any time.
                b'A' | b'N' | b'S' => return self.emit_alone(Direction::ToClient, bytes, sink),
                b'Z' => return,
                _ => {
                    let transaction = self.transactions.open(sink);
                    self.unanswered
                        .requests
                        .push_back((transaction, Request { kind: Kind::Extended, responses: 0 }));
                }
            }
        }
        let (transaction, request) = &mut self.unanswered.requests[0];
        match tag {
            b'D' => {
                let lengths = Reader(body).u16().map_or(0, |columns| 2 + 4 * usize::from(columns));
                return self.rows.add((length - HEADER_SIZE).saturating_sub(lengths));
            }
            b'd' => return self.copied_out.add(length - HEADER_SIZE),
            b'A' | b'C' | b'E' | b'G' | b'H' | b'K' | b'N' | b'R' | b'S' | b'T' | b'c' => {
                request.responses = request.responses.saturating_add(1);
                let limit = sink.option(&MOST_RESPONSES);
                if request.responses <= limit {
                    sink.put(RESPONSE, bytes);
                } else if request.responses - 1 == limit && request.kind != Kind::Extended {
                    // A batch has many by design.
                    sink.event(MANY_RESPONSES);
                }
                if tag == b'C' && request.responses <= limit {
                    self.rows.emit(ROWS, sink);
                }
            }
            _ => {}
        }
        let asks = tag == b'R' && body.get(..4).is_some_and(|code| !NO_QUESTION.contains(&big_endian(code)));
        if asks || matches!(tag, b'Z' | b'G') || request.kind == Kind::Encryption {
            self.copying = (tag == b'G').then_some(request.kind);
            self.end_response(sink);
        } else {
            sink.end_part(*transaction, Direction::ToClient, false);
        }
    }

    /// For a message that neither gets an answer nor is one.
    fn emit_alone(&mut self, direction: Direction, bytes: &[u8], sink: &mut Sink<'_>) {
        let transaction = self.transactions.open(sink);
        if direction == Direction::ToServer {
            sink.put(REQUEST, bytes);
            sink.end_part(transaction, direction, true);
        } else {
            sink.put(RESPONSE, bytes);
        }
        sink.end_part(transaction, Direction::ToClient, true);
    }

    /// Ends what this side was sending, or still had to answer.
    pub fn end_side(&mut self, direction: Direction, sink: &mut Sink<'_>) {
        if direction == Direction::ToServer {
            return self.end_request(sink);
        }
        while !self.unanswered.requests.is_empty() {
            self.end_response(sink);
        }
    }

    pub fn memory(&self) -> usize {
        self.unanswered.memory()
    }
}
