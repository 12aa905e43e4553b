//! The open streams of an HTTP/2 connection. Each is a transaction.

use nidsd_types::{Counter, Direction};

use super::head::Head;
use crate::doh2::Exchange;
use crate::http;
use crate::http::{Body, Content, Request};
use crate::output::Sink;
use crate::parser::{Transactions, UpgradeRequest, by_direction};

const STREAM_LIMIT: usize = 256;

struct Stream {
    id: usize,
    transaction: u64,
    request: Request,
    bodies: [Option<Body>; 2],
    has_ended: [bool; 2],
    /// The client has reset it, but a response may be on its way.
    is_cancelled: bool,
    dns: Option<Box<Exchange>>,
}

impl Stream {
    /// For a side that ends without `END_STREAM`.
    fn abort(&mut self, direction: Direction, sink: &mut Sink<'_>) {
        self.bodies[direction.index()].iter_mut().for_each(Body::stop_short);
        self.dns.iter_mut().for_each(|dns| dns.give_up(direction, sink));
        self.end(direction, sink);
    }

    fn end(&mut self, direction: Direction, sink: &mut Sink<'_>) {
        self.has_ended[direction.index()] = true;
        if let Some(mut body) = self.bodies[direction.index()].take() {
            body.finish(sink.is_interrupted, sink);
        }
    }

    fn memory(&self) -> usize {
        self.request.file_name.capacity()
            + self.bodies.iter().flatten().map(Body::memory).sum::<usize>()
            + self.dns.as_deref().map_or(0, Exchange::memory)
    }
}

pub(super) struct Streams {
    open: Vec<Stream>,
    /// The sum of `open`'s memory, kept so that asking is cheap.
    held: usize,
    pub transactions: Transactions,
}

impl Streams {
    pub fn new(transactions: Transactions) -> Self {
        Self { open: Vec::new(), held: 0, transactions }
    }

    /// Runs `change` on a stream, which is opened if need be and forgotten once both sides have ended.
    fn update(&mut self, id: usize, sink: &mut Sink<'_>, change: impl FnOnce(&mut Stream, &mut Sink<'_>)) {
        let place = self.open.iter().rposition(|stream| stream.id == id).unwrap_or_else(|| {
            if self.open.len() == STREAM_LIMIT {
                let cancelled = self.open.iter().position(|stream| stream.is_cancelled);
                sink.count(Counter::TransactionsEvicted, cancelled.is_none().into());
                self.reset(self.open[cancelled.unwrap_or(0)].id, Direction::ToClient, sink);
            }
            let transaction = self.transactions.open(sink);
            self.open.push(Stream {
                id,
                transaction,
                request: Request::default(),
                bodies: [None, None],
                has_ended: [false; 2],
                is_cancelled: false,
                dns: None,
            });
            self.open.len() - 1
        });
        let stream = &mut self.open[place];
        self.held -= stream.memory();
        change(stream, sink);
        if let Some(dns) = &mut stream.dns {
            dns.emit_ended(stream.has_ended, &mut self.transactions, sink);
            sink.enter(super::ID);
        }
        if stream.has_ended == [true; 2] {
            self.open.remove(place);
        } else {
            self.held += stream.memory();
        }
    }

    /// The request is stream 1's too, so that rules for `http2` see it and the response's event shows it.
    pub fn inherit_request(
        &mut self,
        UpgradeRequest { method, target, host }: &UpgradeRequest,
        sink: &mut Sink<'_>,
    ) {
        self.update(1, sink, |stream, sink| {
            sink.put(http::buffers::METHOD, method);
            let (stored, host) = (sink.store(target), host.as_ref().map(|host| sink.store(host)));
            stream.request = Request::emit(method, target, stored, host, sink);
            // Its other headers were sent in HTTP/1.
            sink.cut_part();
            sink.end_part(stream.transaction, Direction::ToServer, true);
            stream.has_ended[Direction::ToServer.index()] = true;
        });
    }

    /// Returns whether the head belongs to a message, and so has had its fields added.
    pub fn read_head(&mut self, head: &Head, is_end: bool, sink: &mut Sink<'_>) -> bool {
        let (direction, mut is_taken) = (head.direction(), false);
        if head.is_interim(sink) {
            return false;
        }
        self.update(head.frame.stream, sink, |stream, sink| {
            // Nothing may follow trailers.
            let is_end = is_end || stream.bodies[direction.index()].is_some();
            stream.is_cancelled &= direction == Direction::ToServer;
            is_taken = !stream.has_ended[direction.index()];
            match &mut stream.bodies[direction.index()] {
                _ if !is_taken => {}
                Some(body) => body.annotate(sink, |sink| {
                    head.emit_entries(sink);
                    head.headers.emit_trailers(direction, sink);
                }),
                body @ None => {
                    if let Some(request) = head.emit(sink) {
                        stream.request = request;
                    }
                    if is_end && direction == Direction::ToClient {
                        sink.number(http::buffers::BODY_LENGTH, 0_u64);
                    }
                    sink.end_part(stream.transaction, direction, is_end);
                    Exchange::read_head(&mut stream.dns, direction, &head.envelope(sink));
                    let content = || Content::new(direction, &head.headers, &stream.request, sink);
                    *body = (!is_end).then(|| Body::new(stream.transaction, direction, content()));
                }
            }
            if is_end {
                stream.end(direction, sink);
            }
        });
        is_taken
    }

    pub fn read_data(
        &mut self,
        id: usize,
        direction: Direction,
        data: &[u8],
        is_end: bool,
        sink: &mut Sink<'_>,
    ) {
        self.update(id, sink, |stream, sink| {
            if stream.has_ended[direction.index()] {
                return sink.unparsed(data.len());
            }
            let body = stream.bodies[direction.index()]
                .get_or_insert_with(|| Body::new(stream.transaction, direction, Content::bare(Vec::new())));
            if stream.dns.as_mut().is_some_and(|dns| !dns.push(direction, data)) {
                let event =
                    by_direction(direction, "http2.dns_request_too_long", "http2.dns_response_too_long");
                body.annotate(sink, |sink| sink.event(event));
            }
            body.push(data, is_end && !sink.is_interrupted, sink);
            if is_end {
                stream.end(direction, sink);
            }
        });
    }

    pub fn reset(&mut self, id: usize, sender: Direction, sink: &mut Sink<'_>) {
        if self.open.iter().any(|stream| stream.id == id) {
            self.update(id, sink, |stream, sink| {
                let has_no_response = stream.bodies[Direction::ToClient.index()].is_none();
                stream.is_cancelled = sender == Direction::ToServer && has_no_response;
                stream.abort(Direction::ToServer, sink);
                if !stream.is_cancelled {
                    stream.abort(Direction::ToClient, sink);
                }
            });
        }
    }

    /// Notes that bytes were lost: those of `only` this stream's body, or else perhaps of any.
    pub fn lose(&mut self, only: Option<usize>, direction: Direction, sink: &mut Sink<'_>) {
        let streams = self.open.iter_mut().filter(|stream| only.is_none_or(|id| id == stream.id));
        for stream in streams {
            stream.bodies[direction.index()].iter_mut().for_each(|body| body.lose(0, sink));
            stream.dns.iter_mut().for_each(|dns| dns.give_up(direction, sink));
        }
        self.held = self.open.iter().map(Stream::memory).sum();
    }

    pub fn close(&mut self, direction: Direction, sink: &mut Sink<'_>) {
        self.open.iter_mut().for_each(|stream| stream.abort(direction, sink));
        self.held = self.open.iter().map(Stream::memory).sum();
    }

    pub fn memory(&self) -> usize {
        self.held + self.open.capacity() * size_of::<Stream>()
    }
}
