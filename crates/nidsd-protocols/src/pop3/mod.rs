//! POP3 (RFC 1939). A transaction is a command with its response.

mod body;
pub mod buffers;
mod line;
mod record;
#[cfg(feature = "samples")]
pub mod samples;

use std::mem;

use nidsd_types::Direction;

use self::body::Body;
use self::buffers::*;
use self::line::{Command, Sequel, Status};
use crate::assembler::Assembler;
use crate::output::Sink;
use crate::parser::{Handover, Opening, Parser, Transactions, Verdict};
use crate::parser_option::ParserOption;
use crate::spec::{ProtocolSpec, Recognizer};
use crate::text::split_once;
use crate::unanswered::Unanswered;
use crate::{common, smtp};

pub const SPEC: ProtocolSpec = ProtocolSpec {
    title: "POP3",
    recognised_by: "`+OK` and a space from the server. On port 110, also a bare `+OK`, or a command that only POP3 has",
    notes: "The attachments of a mail that `RETR` or `TOP` fetches are files, as in SMTP. After `STLS` the flow goes \
        on as `tls`.",
    buffers: ALL,
    extends: Some(&smtp::SPEC),
    shares: common::FILES,
    events: EVENTS,
    record: Some(&record::SPEC),
    log_options: record::OPTIONS,
    options: &[MOST_OPEN],
    is_parsed_on_demand: true,
    over_tcp: Some(Recognizer::new(probe, |transactions| Box::new(Pop3::new(transactions))).ports(&[PORT])),
    ..ProtocolSpec::new("pop3")
};

const PORT: u16 = 110;
const MOST_OPEN: ParserOption =
    ParserOption::new("max-tx", 4096, "The most commands of one flow that await their responses.")
        .in_suricata(256);
const LINE_LIMIT: usize = 16 << 10;
/// With their line endings (RFC 2449).
const LONGEST_COMMAND: usize = 255;
const LONGEST_STATUS: usize = 512;
/// TLS starts before the login, so only this many lines are read while nothing else is wanted.
const LINES_WATCHED: u8 = 64;

fn probe(Opening { bytes, direction, server_port }: Opening<'_>) -> Verdict {
    match (direction, server_port) {
        (Direction::ToClient, PORT) => Verdict::from_prefixes(bytes, &["+OK ", "+OK\r"]),
        // Redis answers with a bare one.
        (Direction::ToClient, _) => Verdict::from_prefixes(bytes, &["+OK "]),
        (Direction::ToServer, port) => {
            Verdict::from_prefixes(bytes, &["CAPA\r", "STLS\r", "APOP ", "UIDL\r"])
                .and_then(|| if port == PORT { Verdict::Yes } else { Verdict::IfPeerAgrees })
        }
    }
}

struct Pop3 {
    lines: [Assembler; 2],
    /// By direction, the next bytes are the rest of a line.
    is_mid_line: [bool; 2],
    lines_read: u8,
    unanswered: Unanswered<Sequel>,
    body: Option<Box<Body>>,
    /// `AUTH` is sent, and has had no final answer.
    is_in_sasl: bool,
    transactions: Transactions,
}

impl Pop3 {
    fn new(transactions: Transactions) -> Self {
        let (lines, is_mid_line, lines_read, body, is_in_sasl) = Default::default();
        Self {
            lines,
            is_mid_line,
            lines_read,
            unanswered: Unanswered::default(),
            body,
            is_in_sasl,
            transactions,
        }
    }

    /// Returns whether TLS follows.
    fn read_line(&mut self, direction: Direction, line: &[u8], sink: &mut Sink<'_>) -> bool {
        let is_continued = mem::replace(&mut self.is_mid_line[direction.index()], !line.ends_with(b"\n"));
        self.lines_read = self.lines_read.saturating_add(1);
        match (direction, &mut self.body) {
            (Direction::ToClient, Some(body)) if is_continued => {
                body.push(line, &mut self.transactions, sink)
            }
            _ if is_continued => sink.unparsed(line.len()),
            (Direction::ToServer, _) => self.read_command(line, sink),
            (Direction::ToClient, Some(_)) if matches!(line, b".\r\n" | b".\n") => self.end_body(true, sink),
            (Direction::ToClient, Some(body)) if !(body.has_gap && is_final_status(line)) => {
                body.push(line.strip_prefix(b".").unwrap_or(line), &mut self.transactions, sink)
            }
            (Direction::ToClient, _) => return self.read_status(line, sink),
        }
        false
    }

    fn read_command(&mut self, line: &[u8], sink: &mut Sink<'_>) {
        let command = Command::parse(line);
        // The server's challenge may not have been seen.
        let is_sasl = self.is_in_sasl && command.name.is_empty();
        self.is_in_sasl = is_sasl || (command.name == "AUTH" && command.sequel() == Sequel::Nothing);
        let (transaction, limit) =
            (self.transactions.open(sink), (sink.option(&MOST_OPEN), MANY_TRANSACTIONS));
        self.unanswered.add_or_evict((transaction, command.sequel()), limit, sink, |oldest, _, sink| {
            sink.end_part(oldest, Direction::ToClient, true)
        });
        sink.put(COMMAND, if is_sasl { &[] } else { line });
        let anomalies = [
            (line.len() > LONGEST_COMMAND, LONG_COMMAND),
            (command.name.is_empty(), UNKNOWN_COMMAND),
            (!command.has_right_count, WRONG_ARGUMENTS),
        ];
        anomalies
            .into_iter()
            .filter(|&(is_found, _)| is_found && !is_sasl)
            .for_each(|(_, it)| sink.event(it));
        sink.end_part(transaction, Direction::ToServer, true);
    }

    /// Returns whether TLS follows.
    fn read_status(&mut self, line: &[u8], sink: &mut Sink<'_>) -> bool {
        self.end_body(false, sink);
        let Some((status, _)) = Status::parse(line) else {
            self.read_stray_line(line, sink);
            return false;
        };
        let asked = self.unanswered.answer(|_| true);
        let (transaction, sequel) = asked.unwrap_or_else(|| (self.transactions.open(sink), Sequel::Nothing));
        self.is_in_sasl =
            status == Status::Challenge || (self.is_in_sasl && !self.unanswered.requests.is_empty());
        sink.put(STATUS, line);
        if line.len() > LONGEST_STATUS {
            sink.event(LONG_STATUS);
        }
        let sequel = if status == Status::Ok { sequel } else { Sequel::Nothing };
        if !matches!(sequel, Sequel::Nothing | Sequel::Tls) {
            self.body = Some(Box::new(Body::new(transaction, sequel, sink)));
        }
        sink.end_part(transaction, Direction::ToClient, self.body.is_none());
        sequel == Sequel::Tls
    }

    /// A header starts a mail whose command was not seen.
    fn read_stray_line(&mut self, line: &[u8], sink: &mut Sink<'_>) {
        let is_name =
            |name: &[u8]| !name.is_empty() && name.iter().all(|it| it.is_ascii_alphanumeric() || *it == b'-');
        if !split_once(line, b':').is_some_and(|(name, _)| is_name(name)) {
            return sink.unparsed(line.len());
        }
        let body = Body::new(self.transactions.open(sink), Sequel::Mail, sink);
        self.body.insert(Box::new(body)).push(line, &mut self.transactions, sink);
    }

    fn end_body(&mut self, is_whole: bool, sink: &mut Sink<'_>) {
        self.body.take().into_iter().for_each(|body| body.finish(is_whole, sink));
    }
}

fn is_final_status(line: &[u8]) -> bool {
    Status::parse(line).is_some_and(|(status, _)| status != Status::Challenge)
}

impl Parser for Pop3 {
    fn feed(&mut self, direction: Direction, mut bytes: &[u8], sink: &mut Sink<'_>) -> Option<Handover> {
        if self.lines_read >= LINES_WATCHED && !sink.wants_anything() && !sink.examines_files() {
            // A reload may make rules want the rest.
            self.end_body(false, sink);
            self.unanswered.requests.clear();
            return None;
        }
        while let Some(line) = self.lines[direction.index()].line(&mut bytes, LINE_LIMIT) {
            let mark = sink.mark();
            let starts_tls = self.read_line(direction, &line, sink);
            sink.place_since(mark, direction, bytes.len());
            if starts_tls {
                self.close(Direction::ToServer, sink);
                return Some(Handover::to_unknown(bytes.len(), self.transactions));
            }
        }
        self.body.iter_mut().for_each(|body| body.flush(sink));
        None
    }

    fn gap(&mut self, direction: Direction, _length: u64, sink: &mut Sink<'_>) {
        let held = self.lines[direction.index()].take();
        sink.unparsed(held.len());
        // The rest of a command may be the rest of a password.
        self.is_mid_line[direction.index()] |= !held.is_empty();
        match (direction, &mut self.body) {
            (Direction::ToClient, Some(body)) => body.lose(sink),
            // Which of them the lost bytes answered is not known.
            (Direction::ToClient, None) => self.unanswered.requests.clear(),
            _ => {}
        }
    }

    fn close(&mut self, direction: Direction, sink: &mut Sink<'_>) {
        let held = self.lines[direction.index()].take();
        if !held.is_empty() {
            self.read_line(direction, &held, sink);
        }
        if direction == Direction::ToClient {
            self.end_body(false, sink);
        }
    }

    fn memory(&self) -> usize {
        let lines: usize = self.lines.iter().map(Assembler::memory).sum();
        lines + self.unanswered.memory() + self.body.as_deref().map_or(0, Body::memory)
    }
}
