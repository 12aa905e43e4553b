//! The HTTP/1 state machine: where messages start and end, and which response answers which request.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::mem;

use nidsd_types::{Counter, Direction};

use super::body::{Body, Content};
use super::buffers;
use super::head::{Framing, Head, Method, Request};
use super::headers::Known;
use super::side::{Side, State};
use super::start_line::{RequestLine, StatusLine, find_start, is_start};
use crate::assembler::{take, take_counted};
use crate::output::Sink;
use crate::parser::{Handover, Parser, Transactions, UpgradeRequest};
use crate::text::{is, leading_number, lines};

const LINE_LIMIT: usize = 64 * 1024;
/// Longer text before a status line was a response of its own.
const LONGEST_JUNK: usize = 100 << 10;
const UNANSWERED_LIMIT: usize = 512;
/// What a client may send into a tunnel before the proxy has agreed to it.
const EARLY_LIMIT: usize = 16 * 1024;

struct Unanswered {
    transaction: u64,
    request: Request,
    /// If unseen responses came before it, the server's offset after those. Else 0.
    answer_from: u64,
    /// Junk that came before its response has begun that message, and no body is open to end it.
    has_junk: bool,
}

pub(crate) struct Http {
    sides: [Side; 2],
    unanswered: VecDeque<Unanswered>,
    /// For the next request.
    answer_from: u64,
    /// The bytes that the file names in `unanswered` hold.
    name_memory: usize,
    /// The response side's body is text that came where the first unanswered request's head was due.
    is_headless: bool,
    /// Until then any line is a request line, since the flow is known to be HTTP.
    has_seen_request: bool,
    /// How many times `100 Continue` has come since the last final response.
    continues: u8,
    /// The latest request that asked for HTTP/2.
    upgrade: Option<Box<UpgradeRequest>>,
    transactions: Transactions,
}

impl Http {
    pub fn new(transactions: Transactions) -> Self {
        Self {
            sides: Default::default(),
            unanswered: VecDeque::new(),
            answer_from: 0,
            name_memory: 0,
            is_headless: false,
            has_seen_request: false,
            continues: 0,
            upgrade: None,
            transactions,
        }
    }

    /// Consumes one unit from `input`, or all of it.
    fn step(&mut self, direction: Direction, input: &mut &[u8], sink: &mut Sink<'_>) -> Option<Handover> {
        let side = &mut self.sides[direction.index()];
        match &mut side.state {
            State::Start | State::Lost => {
                let before = *input;
                let line = side.assembler.line(input, LINE_LIMIT.min(sink.header_limit()))?;
                let start = self.skip_to_head(direction, &line, sink)?;
                match line {
                    Cow::Borrowed(_) => *input = &before[start..],
                    Cow::Owned(line) => self.sides[direction.index()].assembler.hold(&line[start..]),
                }
                // That line alone may have reached the limit on a head.
                if input.is_empty() {
                    return self.step(direction, input, sink);
                }
            }
            State::Head => {
                let head = side.assembler.head(input, sink.header_limit())?;
                return self.read_head(direction, &head, sink);
            }
            State::Sized(remaining) => {
                let (bytes, is_end) = (take_counted(input, remaining), *remaining == 0);
                if is_end && direction == Direction::ToClient {
                    side.body.iter_mut().for_each(|body| body.note_following(input, sink));
                }
                side.push(bytes, is_end, sink);
                if is_end && direction == Direction::ToServer {
                    side.state = State::Start;
                } else if is_end {
                    side.end_body(State::Start, sink);
                }
            }
            State::UntilClose => side.push(mem::take(input), false, sink),
            State::ChunkSize => {
                let line = side.assembler.line(input, LINE_LIMIT)?;
                side.read_chunk_size(direction, &line, sink);
            }
            State::Chunk(remaining) => {
                let bytes = take_counted(input, remaining);
                if *remaining == 0 {
                    side.state = State::ChunkSize;
                }
                side.push(bytes, false, sink);
            }
            State::Trailers => {
                let block = side.assembler.head(input, sink.header_limit())?;
                side.read_trailers(direction, &block[1..], sink.note_head(&block), sink);
            }
            State::Refused => {
                let line = side.assembler.line(input, LINE_LIMIT)?;
                self.resume_after_refusal(&line, sink);
            }
            State::Tunnel => {
                side.assembler.hold(take(input, (EARLY_LIMIT - side.assembler.held().len()) as u64));
                if !input.is_empty() {
                    self.leave_tunnel(sink);
                }
            }
        }
        None
    }

    fn resume_after_refusal(&mut self, line: &[u8], sink: &mut Sink<'_>) {
        let (direction, client) = (Direction::ToServer, &mut self.sides[Direction::ToServer.index()]);
        match client.awaited_body.take().filter(|_| find_start(direction, line) != Some(0)) {
            Some(state) => client.state = state,
            None => client.end_body(State::Start, sink),
        }
        self.feed(direction, line, sink);
    }

    /// Disposes of what precedes a start line in `line`, and returns where that starts.
    fn skip_to_head(&mut self, direction: Direction, line: &[u8], sink: &mut Sink<'_>) -> Option<usize> {
        let side = &self.sides[direction.index()];
        let is_due = side.state == State::Start;
        let is_empty_body = side.body.as_ref().is_none_or(|body| body.len() == 0 || body.is_at_stated_end());
        if is_due && is_empty_body && line.trim_ascii().is_empty() {
            return None;
        }
        let is_first_request = direction == Direction::ToServer && !self.has_seen_request;
        let start = if is_due && (is_first_request || is_start(direction, line)) {
            // What a request sent past its stated length may run into the next one's method.
            let is_after_body = side.body.as_ref().is_some_and(Body::is_at_stated_end);
            let method = is_after_body.then(|| find_start(direction, line)).flatten();
            method.filter(|&at| !line[..at].iter().any(u8::is_ascii_whitespace)).or(Some(0))
        } else {
            find_start(direction, line)
        };
        let stray = &line[..start.unwrap_or(line.len())];
        if !stray.is_empty() {
            if is_due && is_empty_body {
                self.open_stray_body(direction, sink);
            }
            self.sides[direction.index()].push(stray, false, sink);
        }
        let side = &mut self.sides[direction.index()];
        if start.is_some() {
            if direction == Direction::ToClient && mem::take(&mut self.is_headless) {
                match side.body.take() {
                    Some(mut body) if body.len() > LONGEST_JUNK => {
                        body.finish(false, sink);
                        self.next_unanswered();
                    }
                    Some(mut junk) => {
                        match self.unanswered.front_mut().filter(|it| junk.is_of(it.transaction)) {
                            Some(unanswered) => {
                                unanswered.has_junk = true;
                                junk.abandon(sink);
                            }
                            None => junk.finish(false, sink),
                        }
                    }
                    None => {}
                }
            }
            self.sides[direction.index()].end_body(State::Head, sink);
        }
        start
    }

    fn open_stray_body(&mut self, direction: Direction, sink: &mut Sink<'_>) {
        let side = &mut self.sides[direction.index()];
        if direction == Direction::ToServer {
            side.body.get_or_insert_with(|| {
                Body::new(self.transactions.open(sink), direction, Content::default())
            });
            side.annotate(sink, |sink| sink.event("http.request_body_unexpected"));
        } else if side.body.is_some() {
            // The head that it belongs to is out already.
        } else if let Some(Unanswered { transaction, request, has_junk, .. }) = self.unanswered.front_mut() {
            *has_junk = false;
            side.body = Some(Body::new(*transaction, direction, Content::bare(request.file_name.clone())));
            self.is_headless = true;
        } else {
            side.body = Some(Body::new(self.transactions.open(sink), direction, Content::bare(Vec::new())));
        }
    }

    fn read_head(&mut self, direction: Direction, text: &[u8], sink: &mut Sink<'_>) -> Option<Handover> {
        let may_be_cut = sink.note_head(text) || sink.is_interrupted;
        if direction == Direction::ToServer {
            self.read_request(&Head::emit(text, direction, may_be_cut, sink), sink);
            return None;
        }
        match leading_number(StatusLine::parse(text).code, 10) {
            // An interim response would give the transaction a second status and set of headers.
            Some(code @ (100 | 102..=199)) => {
                self.sides[Direction::ToServer.index()].awaited_body.take_if(|_| code == 100);
                self.continues = self.continues.saturating_add((code == 100).into());
                self.sides[direction.index()].state = State::Start;
                None
            }
            status => self.read_response(&Head::emit(text, direction, may_be_cut, sink), status, sink),
        }
    }

    fn read_request(&mut self, head: &Head<'_>, sink: &mut Sink<'_>) {
        let transaction = self.transactions.open(sink);
        let request = head.emit_request(sink);
        self.has_seen_request = true;
        if let Some(upgrade) = head.upgrade_request(sink) {
            self.upgrade = Some(upgrade);
        }
        let (state, has_body) = match (head.framing(sink), request.method) {
            (_, Method::Connect) => (State::Tunnel, false),
            (Framing::Chunked, _) => (State::ChunkSize, true),
            (Framing::Length(length @ 1..), _) => (State::Sized(length), true),
            (Framing::Unstated, Method::Upload) => (State::Start, true),
            _ => (State::Start, false),
        };
        let side = &mut self.sides[Direction::ToServer.index()];
        side.state = state;
        side.awaited_body = head.headers.get(Known::Expect).map(|_| state);
        side.body = has_body.then(|| {
            let content = Content::new(Direction::ToServer, &head.headers, &request, sink);
            let body = Body::new(transaction, Direction::ToServer, content);
            if let State::Sized(length) = state { body.with_stated_length(length) } else { body }
        });
        head.note_cut(sink);
        sink.end_part(transaction, Direction::ToServer, !has_body);

        if self.unanswered.len() == UNANSWERED_LIMIT {
            sink.count(Counter::TransactionsEvicted, 1);
            self.give_up_response(sink);
        }
        self.name_memory += request.file_name.capacity();
        self.unanswered.push_back(Unanswered {
            transaction,
            request,
            answer_from: mem::take(&mut self.answer_from),
            has_junk: false,
        });
    }

    fn next_unanswered(&mut self) -> Option<(u64, Request)> {
        let Unanswered { transaction, request, .. } = self.unanswered.pop_front()?;
        self.name_memory -= request.file_name.capacity();
        Some((transaction, request))
    }

    /// Forgets the first unanswered request.
    fn give_up_response(&mut self, sink: &mut Sink<'_>) {
        if let Some(unanswered) = self.unanswered.front().filter(|it| it.has_junk) {
            sink.end_part(unanswered.transaction, Direction::ToClient, true);
        }
        self.next_unanswered();
    }

    /// Forgets the requests whose responses were lost in a gap that ends at `offset`.
    fn skip_lost_responses(&mut self, offset: u64, sink: &mut Sink<'_>) {
        let first_open = self.unanswered.iter().rposition(|it| (1..=offset).contains(&it.answer_from));
        (0..first_open.unwrap_or(0)).for_each(|_| self.give_up_response(sink));
    }

    fn read_response(
        &mut self,
        head: &Head<'_>,
        status: Option<u64>,
        sink: &mut Sink<'_>,
    ) -> Option<Handover> {
        let direction = Direction::ToClient;
        head.emit_response(sink);
        if mem::take(&mut self.continues) > 1 {
            sink.event("http.100_continue_already_seen");
        }
        let (transaction, request) = self.next_unanswered().unwrap_or_else(|| {
            sink.event("http.unable_to_match_response_to_request");
            (self.transactions.open(sink), Request::default())
        });
        let client = &mut self.sides[Direction::ToServer.index()];
        if client.awaited_body == Some(client.state)
            && client.body.as_ref().is_some_and(|body| body.is_of(transaction) && body.len() == 0)
        {
            client.state = State::Refused;
        }
        let framing = head.framing(sink);
        let is_connect = request.method == Method::Connect;
        let is_switch = status == Some(101) || (is_connect && matches!(status, Some(200..=299)));
        let (state, has_body) = match framing {
            _ if is_switch || request.method == Method::Head => (State::Start, false),
            Framing::Length(0) => (State::Start, false),
            // These have no body, but one that is announced may be sent all the same.
            _ if matches!(status, Some(204 | 304)) => (State::Start, framing != Framing::Unstated),
            Framing::Length(length) => (State::Sized(length), true),
            Framing::Chunked => (State::ChunkSize, true),
            Framing::Unstated => (State::UntilClose, true),
        };
        let side = &mut self.sides[direction.index()];
        side.state = state;
        side.body = has_body.then(|| {
            Body::new(transaction, direction, Content::new(direction, &head.headers, &request, sink))
        });
        head.note_cut(sink);
        if !has_body {
            sink.number(buffers::BODY_LENGTH, 0_u64);
        }
        sink.end_part(transaction, direction, !has_body);

        if is_switch {
            let client = &mut self.sides[Direction::ToServer.index()];
            let early = if client.state == State::Tunnel { client.assembler.take() } else { Vec::new() };
            let next = match head.headers.text(Known::Upgrade, sink) {
                Some(name) if is(name, "h2c") => Some("http2"),
                name => name.filter(|name| is(name, "websocket")).map(|_| "websocket"),
            };
            self.close(Direction::ToServer, sink);
            let (request, transactions) = (self.upgrade.take(), self.transactions);
            return Some(Handover { unread: 0, early, next, request, transactions });
        } else if is_connect {
            self.leave_tunnel(sink);
        }
        None
    }

    /// Reads what followed a CONNECT as more requests.
    fn leave_tunnel(&mut self, sink: &mut Sink<'_>) {
        let client = &mut self.sides[Direction::ToServer.index()];
        if client.state == State::Tunnel {
            client.state = State::Start;
            let early = client.assembler.take();
            self.feed(Direction::ToServer, &early, sink);
        }
    }

    /// An HTTP/0.9 request has no empty line at its end, so only its answer shows that it is whole.
    fn flush_simple_request(&mut self, sink: &mut Sink<'_>) {
        let client = &mut self.sides[Direction::ToServer.index()];
        let held = client.assembler.held();
        if client.state == State::Head
            && held.len() < 1024
            && lines(held).count() == 1
            && RequestLine::parse(held).protocol.is_empty()
        {
            self.close(Direction::ToServer, sink);
        }
    }
}

impl Parser for Http {
    fn feed(&mut self, direction: Direction, mut bytes: &[u8], sink: &mut Sink<'_>) -> Option<Handover> {
        while !bytes.is_empty() {
            // At every step, since a refused CONNECT releases requests in the midst of the server's bytes.
            if direction == Direction::ToClient {
                self.flush_simple_request(sink);
                self.sides[Direction::ToServer.index()].end_body_at_stated_end(sink);
            }
            let mark = sink.mark();
            let handover = self.step(direction, &mut bytes, sink);
            sink.place_since(mark, direction, bytes.len());
            if let Some(handover) = handover {
                return Some(Handover { unread: bytes.len(), ..handover });
            }
        }
        None
    }

    fn gap(&mut self, direction: Direction, length: u64, sink: &mut Sink<'_>) {
        let side = &mut self.sides[direction.index()];
        match side.state {
            State::Sized(remaining) | State::Chunk(remaining) => side.lose(length.min(remaining), sink),
            State::UntilClose => side.lose(length, sink),
            _ => {}
        }
        match &mut side.state {
            State::Sized(remaining) | State::Chunk(remaining) if length < *remaining => *remaining -= length,
            State::Sized(remaining) if length == *remaining => side.end_body(State::Start, sink),
            State::Chunk(remaining) if length == *remaining => side.state = State::ChunkSize,
            State::UntilClose => {}
            // The chunks' sizes are lost, so the body runs on to the next start line.
            State::Chunk(_) | State::ChunkSize if side.body.is_some() => {
                side.assembler.take();
                side.lose(0, sink);
                side.state = State::Lost;
            }
            _ => {
                self.close(direction, sink);
                self.sides[direction.index()].state = State::Lost;
            }
        }
        if direction == Direction::ToClient {
            self.skip_lost_responses(sink.stream_end(direction), sink);
        }
    }

    fn note_unseen(&mut self, direction: Direction, offset: u64) {
        if direction == Direction::ToClient {
            self.answer_from = offset;
        }
    }

    fn close(&mut self, direction: Direction, sink: &mut Sink<'_>) {
        if self.sides[direction.index()].state == State::Refused {
            let held = self.sides[direction.index()].assembler.take();
            self.resume_after_refusal(&held, sink);
        }
        let side = &mut self.sides[direction.index()];
        let held = side.assembler.take();
        match side.state {
            State::Start | State::Lost if !held.is_empty() => {
                if let Some(start) = self.skip_to_head(direction, &held, sink) {
                    self.read_head(direction, &held[start..], sink);
                }
            }
            State::Head => drop(self.read_head(direction, &held, sink)),
            State::Trailers => side.read_trailers(direction, &held[1..], sink.is_interrupted, sink),
            _ => sink.unparsed(held.len()),
        }
        self.sides[direction.index()].end_body(State::Start, sink);
        if direction == Direction::ToClient
            && (mem::take(&mut self.is_headless) || self.unanswered.front().is_some_and(|it| it.has_junk))
        {
            self.give_up_response(sink);
        }
        // A closed flow lingers until its timeout.
        self.unanswered.shrink_to_fit();
    }

    fn memory(&self) -> usize {
        let sides = self
            .sides
            .iter()
            .map(|side| side.assembler.memory() + side.body.as_ref().map_or(0, Body::memory));
        let upgrade = self.upgrade.as_deref().map_or(0, UpgradeRequest::memory);
        sides.sum::<usize>()
            + upgrade
            + self.unanswered.capacity() * size_of::<Unanswered>()
            + self.name_memory
    }
}
