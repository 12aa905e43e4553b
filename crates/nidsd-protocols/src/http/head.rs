//! The buffers of an HTTP/1 head, and what it says about the body that follows.

use nidsd_types::Direction;

use super::headers::{Headers, Known, emit_snort3_header};
use super::start_line::{RequestLine, StatusLine};
use super::uri::{Target, host_of, port_of};
use super::{anomalies, buffers};
use crate::buffer::BufferId;
use crate::common;
use crate::output::{Mark, Sink, Span};
use crate::parser::{UpgradeRequest, by_direction};
use crate::text::{chomp, find, leading_number, lines, unfinished_from};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Framing {
    Length(u64),
    Chunked,
    Unstated,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Method {
    Head,
    Connect,
    /// POST or PUT, whose body is a file.
    Upload,
    #[default]
    Other,
}

/// What a response needs to know of its request.
#[derive(Default)]
pub(crate) struct Request {
    pub method: Method,
    pub file_name: Vec<u8>,
}

impl Request {
    /// Adds the buffers of a request's target and host. `stored` is a copy of `raw_target`.
    pub fn emit(
        method: &[u8],
        raw_target: &[u8],
        stored: Span,
        host_header: Option<Span>,
        sink: &mut Sink<'_>,
    ) -> Self {
        let method = match method {
            b"HEAD" => Method::Head,
            b"CONNECT" => Method::Connect,
            b"POST" | b"PUT" => Method::Upload,
            _ => Method::Other,
        };
        let target = Target::parse(raw_target, method == Method::Connect);
        if !raw_target.is_empty() {
            sink.point(buffers::RAW_URI, stored);
        }
        target.emit(raw_target, stored, sink);

        if let Some(authority) = target.authority {
            let host = host_of(authority);
            if host_header.is_some_and(|header| !host.eq_ignore_ascii_case(host_of(sink.get(header)))) {
                sink.event("http.host_header_ambiguous");
            }
            let length = host.iter().rposition(|&byte| byte != b'.').map_or(0, |at| at + 1);
            emit_host(sink.store(&host[..length].to_ascii_lowercase()), sink);
            if let Some(port) = port_of(authority) {
                sink.number(buffers::PORT, port);
            }
        } else if let Some(header) = host_header {
            emit_host(header, sink);
        }
        Self {
            method,
            file_name: if sink.wants(common::FILE_NAME) { target.file_name() } else { Vec::new() },
        }
    }
}

fn emit_host(raw_host: Span, sink: &mut Sink<'_>) {
    sink.point(buffers::RAW_HOST, raw_host);
    let text = host_of(sink.get(raw_host));
    let host = raw_host.slice(0..text.len());
    let port = (host.len() < raw_host.len()).then(|| port_of(sink.get(raw_host))).flatten();
    if text.iter().any(u8::is_ascii_uppercase) {
        sink.build(buffers::HOST, |arena| {
            let start = arena.len();
            arena.extend_from_within(host.range());
            arena[start..].make_ascii_lowercase();
        });
    } else if !text.is_empty() {
        sink.point(buffers::HOST, host);
    }
    if let Some(port) = port {
        sink.number(buffers::PORT, port);
    }
}

/// A start line and its headers, copied once to the arena.
pub(super) struct Head<'a> {
    text: &'a [u8],
    stored: Span,
    line: &'a [u8],
    direction: Direction,
    pub headers: Headers,
    mark: Mark,
    /// If the head was cut short, the place in the arena before which values are whole.
    unfinished_from: Option<usize>,
}

impl<'a> Head<'a> {
    /// Adds the buffers that requests and responses have in common.
    pub fn emit(text: &'a [u8], direction: Direction, may_be_cut: bool, sink: &mut Sink<'_>) -> Self {
        let (mark, stored) = (sink.mark(), sink.store(text));
        let unfinished_from =
            may_be_cut.then(|| unfinished_from(text)).flatten().map(|at| stored.range().start + at);
        let whole_line = lines(text).next().unwrap_or_default();
        let (line, block) = (chomp(whole_line), &text[whole_line.len()..]);
        let mut head =
            Self { text, stored, line, direction, headers: Headers::default(), mark, unfinished_from };
        let (stored_line, stored_block) = (head.locate(line), head.locate(block));
        head.headers.parse(direction, block, stored_block, sink);
        head.headers.emit(direction, sink);
        head.headers.emit_list(direction, sink);
        if sink.wants(common::EVENT) {
            head.headers.emit_anomalies(direction, block, sink);
        }

        sink.point(by_direction(direction, buffers::REQUEST_LINE, buffers::RESPONSE_LINE), stored_line);
        if !block.is_empty() {
            sink.point(buffers::RAW_HEADER, stored_block);
            let snort2_start = by_direction(direction, whole_line.len(), line.len());
            sink.point(buffers::SNORT2_HEADER, stored.slice(snort2_start..text.len()));
            emit_snort3_header(block, sink);
        }
        if head.headers.is_verbatim() && whole_line.ends_with(b"\r\n") && text.ends_with(b"\r\n\r\n") {
            sink.point(buffers::START, stored);
        } else {
            sink.build(buffers::START, |arena| {
                arena.extend_from_slice(line);
                arena.extend_from_slice(b"\r\n");
                head.headers.write_lines(None, arena);
                arena.extend_from_slice(b"\r\n");
            });
        }
        head
    }

    /// Call it once all the head's fields are added.
    #[inline]
    pub fn note_cut(&self, sink: &mut Sink<'_>) {
        let Some(unfinished) = self.unfinished_from else { return };
        let reaches_cut = |span: Span| span.range().end >= unfinished;
        let target = RequestLine::parse(self.line).target;
        let is_target_cut = reaches_cut(self.locate(target));
        let is_host_cut = is_target_cut || self.headers.get(Known::Host).is_some_and(reaches_cut);
        // Buffers that were built lie after the head, so they count as cut unless their source is known.
        sink.cut_some_since(self.mark, |field| match field.buffer {
            buffers::URI | buffers::SNORT2_URI | buffers::SNORT3_URI => is_target_cut,
            buffers::HOST | buffers::RAW_HOST => is_host_cut,
            buffers::HEADER | buffers::COOKIE => true,
            _ => field.end as usize >= unfinished,
        });
        sink.cut_part();
    }

    fn locate(&self, piece: &[u8]) -> Span {
        self.stored.locate(self.text, piece)
    }

    fn point_unless_empty(&self, buffer: BufferId, piece: &[u8], sink: &mut Sink<'_>) {
        if !piece.is_empty() {
            sink.point(buffer, self.locate(piece));
        }
    }

    pub fn emit_request(&self, sink: &mut Sink<'_>) -> Request {
        let RequestLine { method, target, protocol } = RequestLine::parse(self.line);
        self.point_unless_empty(buffers::METHOD, method, sink);
        self.point_unless_empty(buffers::PROTOCOL, protocol, sink);
        if sink.wants(common::EVENT) {
            anomalies::of_request(
                self.line,
                &RequestLine { method, target, protocol },
                &self.text[self.line.len()..],
                &self.headers,
                sink,
            );
        }
        Request::emit(method, target, self.locate(target), self.headers.get(Known::Host), sink)
    }

    /// What HTTP/2 needs of a request that asks for it.
    #[inline]
    pub fn upgrade_request(&self, sink: &Sink<'_>) -> Option<Box<UpgradeRequest>> {
        find(self.headers.text(Known::Upgrade, sink)?, "h2c")?;
        let RequestLine { method, target, .. } = RequestLine::parse(self.line);
        let host = self.headers.text(Known::Host, sink).map(<[u8]>::to_vec);
        Some(Box::new(UpgradeRequest { method: method.to_vec(), target: target.to_vec(), host }))
    }

    pub fn emit_response(&self, sink: &mut Sink<'_>) {
        let StatusLine { protocol, code, message } = StatusLine::parse(self.line);
        self.point_unless_empty(buffers::PROTOCOL, protocol, sink);
        self.point_unless_empty(buffers::STATUS_CODE, code, sink);
        self.point_unless_empty(buffers::STATUS_MESSAGE, message, sink);
        if sink.wants(common::EVENT) {
            anomalies::of_response(protocol, code, &self.headers, sink);
        }
    }

    pub fn framing(&self, sink: &mut Sink<'_>) -> Framing {
        match self.headers.text(Known::TransferEncoding, sink) {
            Some(coding) if find(coding, "chunked").is_some() => return Framing::Chunked,
            Some(_) if self.direction == Direction::ToServer => {
                sink.event("http.invalid_transfer_encoding_value_in_request");
            }
            _ => {}
        }
        let Some(length) = self.headers.text(Known::ContentLength, sink) else { return Framing::Unstated };
        let digits =
            length.iter().position(u8::is_ascii_digit).and_then(|at| leading_number(&length[at..], 10));
        digits.map(Framing::Length).unwrap_or_else(|| {
            sink.event(by_direction(
                self.direction,
                "http.invalid_content_length_field_in_request",
                "http.invalid_content_length_field_in_response",
            ));
            Framing::Unstated
        })
    }
}
