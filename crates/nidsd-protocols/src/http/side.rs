//! One direction of an HTTP/1 connection: its place in a message, and the body that is open.

use std::mem;

use nidsd_types::Direction;

use super::body::Body;
use super::headers::Headers;
use crate::assembler::Assembler;
use crate::common::{EXTRACT, Extract};
use crate::output::Sink;
use crate::parser::by_direction;
use crate::text::leading_number;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum State {
    /// A message is due. Other lines join the open body, if there is one.
    #[default]
    Start,
    /// The framing is lost, so only an unmistakable start line will do.
    Lost,
    Head,
    Sized(u64),
    UntilClose,
    ChunkSize,
    Chunk(u64),
    Trailers,
    /// A CONNECT is waiting for its answer.
    Tunnel,
    /// A request that expected `100 Continue` got its final answer. Its body may follow, or the next request.
    Refused,
}

#[derive(Default)]
pub(super) struct Side {
    pub state: State,
    pub assembler: Assembler,
    pub body: Option<Body>,
    /// The state in which the body starts, if the request waits for `100 Continue` and none has come.
    pub awaited_body: Option<State>,
    /// Reported once a body, so that a sender can't multiply its parts.
    has_chunk_extension: bool,
}

impl Side {
    pub fn push(&mut self, bytes: &[u8], is_end: bool, sink: &mut Sink<'_>) {
        match &mut self.body {
            Some(body) if is_end && body.is_request() => body.push_to_stated_end(bytes, sink),
            Some(body) => body.push(bytes, is_end, sink),
            None => sink.unparsed(bytes.len()),
        }
    }

    pub fn end_body(&mut self, next: State, sink: &mut Sink<'_>) {
        let is_cut = sink.is_interrupted && !matches!(self.state, State::Start | State::Trailers);
        if matches!(self.state, State::Sized(1..) | State::Chunk(_) | State::ChunkSize | State::Lost) {
            self.body.iter_mut().for_each(Body::stop_short);
        }
        (self.state, self.has_chunk_extension) = (next, false);
        if let Some(mut body) = self.body.take() {
            body.finish(is_cut, sink);
        }
    }

    /// Stops waiting for bytes past a request's stated length, if there is no sign of any.
    #[inline]
    pub fn end_body_at_stated_end(&mut self, sink: &mut Sink<'_>) {
        if self.body.as_ref().is_some_and(Body::is_at_stated_end) && self.assembler.held().is_empty() {
            self.end_body(State::Start, sink);
        }
    }

    pub fn lose(&mut self, length: u64, sink: &mut Sink<'_>) {
        if let Some(body) = &mut self.body {
            body.lose(length, sink);
        }
    }

    pub fn annotate(&self, sink: &mut Sink<'_>, add: impl FnOnce(&mut Sink<'_>)) {
        if let Some(body) = &self.body {
            body.annotate(sink, add);
        }
    }

    pub fn read_chunk_size(&mut self, direction: Direction, line: &[u8], sink: &mut Sink<'_>) {
        let text = line.trim_ascii();
        if text.contains(&b';') && !mem::replace(&mut self.has_chunk_extension, true) {
            let event =
                by_direction(direction, "http.request_chunk_extension", "http.response_chunk_extension");
            self.annotate(sink, |sink| sink.event(event));
        }
        let size = leading_number(text, 16);
        if let Some(body) = self.body.as_mut().filter(|_| size.is_some() || text.is_empty()) {
            body.count_framing(line.len());
        }
        match size {
            Some(0) => {
                // Trailers end as a head does, at an empty line after another line.
                self.assembler.hold(b"\n");
                self.state = State::Trailers;
            }
            Some(length) => self.state = State::Chunk(length),
            None if text.is_empty() => {}
            None => {
                let event = by_direction(
                    direction,
                    "http.invalid_request_chunk_len",
                    "http.invalid_response_chunk_len",
                );
                self.annotate(sink, |sink| sink.event(event));
                self.push(line, false, sink);
                self.state = State::Lost;
            }
        }
    }

    pub fn read_trailers(&mut self, direction: Direction, block: &[u8], is_cut: bool, sink: &mut Sink<'_>) {
        if !block.trim_ascii().is_empty() {
            self.annotate(sink, |sink| {
                let (mut trailers, mark, stored) = (Headers::default(), sink.mark(), sink.store(block));
                trailers.parse(direction, block, stored, sink);
                trailers.emit_trailers(direction, sink);
                if is_cut {
                    sink.cut_since(mark);
                }
            });
        }
        self.end_body(State::Start, sink);
    }
}

impl Headers {
    /// Adds the buffers that they fill as trailers.
    pub fn emit_trailers(&self, direction: Direction, sink: &mut Sink<'_>) {
        self.emit_lines(direction, sink);
        sink.build(EXTRACT, |arena| {
            arena.push(Extract::Trailers as u8);
            self.write_lines(None, arena);
        });
    }
}
