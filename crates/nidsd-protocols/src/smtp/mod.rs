//! SMTP (RFC 5321). A transaction runs from the first command to the end of a message.

pub mod buffers;
mod content;
pub(crate) mod mime;
mod record;
#[cfg(feature = "samples")]
pub mod samples;

use nidsd_types::{Counter, Direction};

use self::mime::Message;
use crate::assembler::{Assembler, take_counted};
use crate::common;
use crate::output::{MessageId, Sink};
use crate::parser::{Handover, Opening, PART_LIMIT, Parser, Transactions, Verdict};
use crate::spec::{ProtocolSpec, Recognizer};
use crate::text::{after, chomp, is, leading_number, split_word};

pub const SPEC: ProtocolSpec = ProtocolSpec {
    title: "SMTP",
    recognised_by: "`EHLO`, `HELO`, `MAIL FROM:` or `QUIT` from the client. On ports 25, 465 and 587, also a \
        `220` greeting",
    notes: "Mail is read from `DATA` and `BDAT`. A MIME part is a file if it has a name, is marked as an \
        attachment, or is not text. A header or file name with encoded words (`=?utf-8?...?=`) is matched both \
        as sent and decoded.",
    buffers: buffers::ALL,
    shares: common::FILES,
    events: buffers::EVENTS,
    record: Some(&record::SPEC),
    frames: Some(&crate::frames::smtp::SMTP),
    log_options: record::OPTIONS,
    over_tcp: Some(Recognizer::new(probe, |transactions| Box::new(Smtp::new(transactions))).ports(&PORTS)),
    ..ProtocolSpec::new("smtp")
};

const PORTS: [u16; 3] = [25, 465, 587];
const LINE_LIMIT: usize = 16 * 1024;
/// RFC 5321 allows a command or a reply 512 bytes.
const LONG_LINE: usize = 4096;
/// Each later transaction copies the name, so a long one would multiply.
const REPEATED_HELO_LIMIT: usize = 512;

fn probe(opening: Opening<'_>) -> Verdict {
    if opening.direction == Direction::ToServer {
        return Verdict::from_prefixes(opening.bytes, &["EHLO", "HELO", "QUIT", "MAIL FROM:"]);
    }
    // FTP servers greet with the same code, so on other ports the client's first command decides.
    let greeting = if PORTS.contains(&opening.server_port) { Verdict::Yes } else { Verdict::IfPeerAgrees };
    Verdict::from_prefixes(opening.bytes, &["220 ", "220-"]).and_then(|| greeting)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Commands,
    AskedForTls,
    /// DATA is sent and may yet be refused.
    AskedForData,
    Data,
    /// A BDAT chunk (RFC 3030).
    Chunk {
        remaining: u64,
        is_last: bool,
    },
}

struct Smtp {
    state: State,
    lines: [Assembler; 2],
    /// Lines of the message run across BDAT chunks.
    chunk_line: Assembler,
    /// The client's previous line was cut at the limit, so a dot that follows is only data.
    is_mid_line: bool,
    /// Every transaction of the flow shows it.
    helo: Vec<u8>,
    message: Message,
    transaction: Option<u64>,
    /// How many parts `transaction` has had.
    parts: usize,
    /// Bytes were lost since the last transaction ended.
    has_unseen_bytes: bool,
    has_sender: bool,
    /// Commands that await their replies.
    unanswered: u32,
    /// The last of them is DATA.
    has_asked_for_data: bool,
    /// The server's next line may be the rest of one.
    is_mid_reply: bool,
    /// Replies are being seen, and the go-ahead for a mail is not the latest.
    withholds_go_ahead: bool,
    transactions: Transactions,
}

impl Smtp {
    pub fn new(transactions: Transactions) -> Self {
        Self {
            state: State::Commands,
            lines: Default::default(),
            chunk_line: Assembler::default(),
            is_mid_line: false,
            helo: Vec::new(),
            message: Message::default(),
            transaction: None,
            parts: 0,
            has_unseen_bytes: false,
            has_sender: false,
            unanswered: 0,
            has_asked_for_data: false,
            is_mid_reply: false,
            withholds_go_ahead: false,
            transactions,
        }
    }

    fn message_id(&mut self, sink: &mut Sink<'_>) -> MessageId {
        let transaction = *self.transaction.get_or_insert_with(|| self.transactions.open(sink));
        MessageId { transaction, direction: Direction::ToServer }
    }

    fn read_message_line(&mut self, line: &[u8], sink: &mut Sink<'_>) {
        let id = self.message_id(sink);
        self.message.read_line(id, line, sink);
        self.end_part(sink);
    }

    fn end_part(&mut self, sink: &mut Sink<'_>) {
        let MessageId { transaction, direction } = self.message_id(sink);
        // A file's pieces depend on how the stream was cut, so an entity counts once, at its end.
        let ended = std::mem::take(&mut self.message.ended_entities);
        self.parts += ended.max((sink.has_fields() && !self.message.is_in_content()).into());
        let is_full = self.parts >= PART_LIMIT;
        sink.end_part(transaction, direction, is_full);
        if is_full {
            sink.count(Counter::TransactionsEvicted, 1);
            end_replies(transaction, sink);
            (self.transaction, self.parts) = (Some(self.transactions.open(sink)), 0);
        }
    }

    /// Adds to the event, in a part that doesn't count toward the limit, so that logs change no alert.
    fn log(&mut self, role: u8, text: &[u8], sink: &mut Sink<'_>) {
        sink.build(buffers::ENVELOPE, |arena| {
            arena.push(role);
            arena.extend_from_slice(&text[..text.len().min(LONG_LINE)]);
        });
        self.message_id(sink).end_part(sink);
    }

    /// `is_whole` says that the message's end was seen.
    fn end_transaction(&mut self, is_whole: bool, sink: &mut Sink<'_>) {
        (self.state, self.parts, self.has_sender) = (State::Commands, 0, false);
        if let Some(transaction) = self.transaction.take() {
            let mut message = std::mem::take(&mut self.message);
            let id = MessageId { transaction, direction: Direction::ToServer };
            Some(self.chunk_line.take())
                .filter(|rest| !rest.is_empty())
                .inspect(|rest| message.read_line(id, rest, sink));
            id.end_part(sink);
            message.finish(id, is_whole, sink);
            if std::mem::take(&mut self.has_unseen_bytes) || sink.is_interrupted {
                sink.cut_part();
            }
            sink.end_part(transaction, Direction::ToServer, true);
            end_replies(transaction, sink);
        }
    }

    fn read_client_line(&mut self, line: &[u8], sink: &mut Sink<'_>) {
        let is_continued = std::mem::replace(&mut self.is_mid_line, !line.ends_with(b"\n"));
        if !matches!(self.state, State::AskedForData | State::Data) {
            return if is_continued {
                sink.unparsed(line.len())
            } else {
                self.read_command(chomp(line), sink)
            };
        }
        if std::mem::replace(&mut self.state, State::Data) == State::AskedForData && self.withholds_go_ahead {
            sink.event(buffers::EARLY_DATA);
            self.message_id(sink).end_part(sink);
        }
        match line.strip_prefix(b".").filter(|_| !is_continued) {
            Some(b"\r\n" | b"\n") => {
                (self.unanswered, self.has_asked_for_data) = (self.unanswered.saturating_add(1), false);
                self.end_transaction(true, sink);
            }
            unstuffed => self.read_message_line(unstuffed.unwrap_or(line), sink),
        }
    }

    fn read_command(&mut self, line: &[u8], sink: &mut Sink<'_>) {
        let (verb, argument) = split_word(line);
        let address = |prefix| after(line, prefix).map(|rest| split_word(rest.trim_ascii_start()).0);
        (self.state, self.has_asked_for_data) = (State::Commands, is(verb, "DATA"));
        self.unanswered = self.unanswered.saturating_add(1);
        if line.len() > LONG_LINE {
            sink.event(buffers::LONG_COMMAND);
            self.end_part(sink);
        }
        if is(verb, "EHLO") || is(verb, "HELO") {
            if self.helo.is_empty() {
                let name = split_word(argument).0;
                self.log(record::GREETER, name, sink);
                sink.put(buffers::HELO, name);
                self.helo = name[..name.len().min(REPEATED_HELO_LIMIT)].to_vec();
            }
        } else if let Some(sender) = address("MAIL FROM:") {
            let repeats_helo = self.transaction.is_none() && !self.helo.is_empty();
            self.log(record::SENDER, sender, sink);
            if !self.helo.is_empty() {
                self.log(record::GREETER, &self.helo.clone(), sink);
            }
            if repeats_helo {
                sink.put(buffers::HELO, &self.helo);
            }
            if std::mem::replace(&mut self.has_sender, true) {
                sink.event(buffers::SECOND_SENDER);
            }
            sink.put(buffers::MAIL_FROM, sender);
        } else if let Some(recipient) = address("RCPT TO:") {
            self.log(record::ADDRESSEE, recipient, sink);
            sink.put(buffers::RECIPIENT, recipient);
        } else if is(verb, "DATA") {
            self.state = State::AskedForData;
        } else if is(verb, "BDAT") {
            let marker = split_word(argument).1.trim_ascii();
            match leading_number(argument, 10).filter(|_| marker.is_empty() || is(marker, "LAST")) {
                Some(remaining) => self.state = State::Chunk { remaining, is_last: !marker.is_empty() },
                None => sink.event(buffers::INVALID_CHUNK),
            }
        } else {
            if is(verb, "RSET") {
                self.end_transaction(false, sink);
            } else if is(verb, "STARTTLS") {
                self.state = State::AskedForTls;
            }
            return;
        }
        self.end_part(sink);
    }

    /// Raises the anomalies of a line from the server.
    fn check_reply(&mut self, line: &[u8], sink: &mut Sink<'_>) {
        if std::mem::replace(&mut self.is_mid_reply, !line.ends_with(b"\n")) {
            return;
        }
        let has_code = line.first_chunk::<3>().is_some_and(|code| code.iter().all(u8::is_ascii_digit));
        let is_answer = has_code && line.get(3) != Some(&b'-') && !line.starts_with(b"220");
        let refuses_last = is_answer && self.unanswered == 1 && matches!(line[0], b'4' | b'5');
        self.unanswered = self.unanswered.saturating_sub(is_answer.into());
        let event = match self.state {
            _ if line.len() > LONG_LINE => buffers::LONG_REPLY,
            _ if !has_code => buffers::INVALID_REPLY,
            State::AskedForTls if refuses_last => buffers::TLS_REJECTED,
            _ if refuses_last && self.has_asked_for_data => buffers::DATA_REJECTED,
            _ => return,
        };
        sink.event(event);
        if sink.has_fields() {
            MessageId { direction: Direction::ToClient, ..self.message_id(sink) }.end_part(sink);
        }
    }

    fn feed_client(&mut self, mut bytes: &[u8], sink: &mut Sink<'_>) -> Option<()> {
        loop {
            let State::Chunk { remaining, is_last } = &mut self.state else {
                let line = self.lines[Direction::ToServer.index()].line(&mut bytes, LINE_LIMIT)?;
                self.read_client_line(&line, sink);
                continue;
            };
            let mut chunk = take_counted(&mut bytes, remaining);
            let (is_whole, is_last) = (*remaining == 0, *is_last);
            while let Some(line) = self.chunk_line.line(&mut chunk, LINE_LIMIT) {
                self.read_message_line(&line, sink);
            }
            match (is_whole, is_last) {
                (false, _) => return None,
                (true, false) => self.state = State::Commands,
                (true, true) => self.end_transaction(true, sink),
            }
        }
    }
}

/// Completes the transaction's event, and ends the side that has the server's anomalies.
fn end_replies(transaction: u64, sink: &mut Sink<'_>) {
    if sink.wants_any(&[buffers::ENVELOPE, common::EVENT]) {
        sink.end_part(transaction, Direction::ToClient, true);
    }
}

impl Parser for Smtp {
    fn feed(&mut self, direction: Direction, mut bytes: &[u8], sink: &mut Sink<'_>) -> Option<Handover> {
        if direction == Direction::ToServer {
            self.feed_client(bytes, sink);
            self.message.flush(sink);
            return None;
        }
        loop {
            let line = self.lines[direction.index()].line(&mut bytes, LINE_LIMIT)?;
            self.check_reply(&line, sink);
            self.withholds_go_ahead = !line.starts_with(b"354");
            match (self.state, &*line) {
                (State::AskedForTls, [b'2', b'2', b'0', ..]) => {
                    self.close(Direction::ToServer, sink);
                    return Some(Handover::to_unknown(bytes.len(), self.transactions));
                }
                (State::AskedForData, [b'4' | b'5', ..]) => self.state = State::Commands,
                // With pipelining, the refusal just seen was for an earlier command.
                (State::Commands, [b'3', b'5', b'4', ..]) if self.transaction.is_some() => {
                    self.state = State::Data
                }
                _ => {}
            }
        }
    }

    fn gap(&mut self, direction: Direction, length: u64, sink: &mut Sink<'_>) {
        sink.unparsed(self.lines[direction.index()].take().len());
        if direction == Direction::ToClient {
            (self.is_mid_reply, self.unanswered, self.has_asked_for_data) = (true, 0, false);
            self.withholds_go_ahead = false;
            return;
        }
        self.has_unseen_bytes = true;
        self.message.lose(sink);
        if let State::Chunk { remaining, .. } = &mut self.state {
            *remaining = remaining.saturating_sub(length);
        }
    }

    fn close(&mut self, direction: Direction, sink: &mut Sink<'_>) {
        let held = self.lines[direction.index()].take();
        if direction == Direction::ToServer {
            if !held.is_empty() {
                let mark = sink.mark();
                self.read_client_line(&held, sink);
                if sink.is_interrupted {
                    sink.cut_since(mark);
                }
            }
            self.end_transaction(false, sink);
        }
    }

    fn memory(&self) -> usize {
        let lines: usize = self.lines.iter().map(Assembler::memory).sum();
        lines + self.chunk_line.memory() + self.helo.capacity() + self.message.memory()
    }
}
