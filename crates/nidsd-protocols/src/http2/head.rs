//! An HTTP/2 header block, in the buffers of HTTP/1.

use nidsd_types::Direction;

use super::hpack::Decoder;
use crate::buffer::BufferId;
use crate::http;
use crate::http::{Headers, Known, Request, emit_snort3_header};
use crate::output::{Sink, Span};

const PROTOCOL: &[u8] = b"HTTP/2";
const JOINED: &[BufferId] = &[
    http::buffers::HEADER,
    http::buffers::RAW_HEADER,
    http::buffers::HEADER_NAMES,
    http::buffers::COOKIE,
    http::buffers::SNORT2_HEADER,
    http::buffers::SNORT3_HEADER,
    http::buffers::SNORT3_COOKIE,
];

/// Pseudo-headers are among `headers` too, as in Suricata.
#[derive(Default)]
pub(super) struct Head {
    pub headers: Headers,
    method: Option<Span>,
    path: Span,
    authority: Option<Span>,
    status: Option<Span>,
    is_malformed: bool,
    /// Some of its headers are unknown.
    is_cut: bool,
}

impl Head {
    /// Adds no field yet, since the block decides whose part they will be.
    pub fn decode(block: &[u8], decoder: &mut Decoder, sink: &mut Sink<'_>) -> Self {
        let mut head = Self::default();
        let result = decoder.decode(block, sink, |name, value, sink| {
            match sink.get(name) {
                b":method" => head.method = Some(value),
                b":path" => head.path = value,
                b":authority" => head.authority = Some(value),
                b":status" => head.status = Some(value),
                _ => {}
            }
            head.headers.add(name, value, sink);
        });
        head.headers.join_repeats(sink);
        head.is_cut = result != Some(true) || sink.is_interrupted;
        if result.is_none() {
            head.is_malformed = true;
            sink.unparsed(block.len());
        }
        head
    }

    pub fn is_interim(&self, sink: &Sink<'_>) -> bool {
        self.status.is_some_and(|status| sink.get(status).starts_with(b"1"))
    }

    /// Returns the request, if this is one.
    pub fn emit(&self, direction: Direction, sink: &mut Sink<'_>) -> Option<Request> {
        if self.is_malformed {
            sink.event("http2.invalid_frame_data");
        }
        let mark = sink.mark();
        self.headers.emit(direction, sink);
        sink.put(http::buffers::PROTOCOL, PROTOCOL);
        if sink.wants_any(&[
            http::buffers::RAW_HEADER,
            http::buffers::SNORT2_HEADER,
            http::buffers::SNORT3_HEADER,
        ]) {
            let lines = sink.write(|arena| self.headers.write_lines(None, arena));
            sink.point(http::buffers::RAW_HEADER, lines);
            sink.point(http::buffers::SNORT2_HEADER, lines);
            if sink.wants(http::buffers::SNORT3_HEADER) {
                let block = sink.get(lines).to_vec();
                emit_snort3_header(&block, sink);
            }
        }
        if self.is_cut {
            // Each header has its length, so only the buffers that join several are cut.
            sink.cut_some_since(mark, |field| JOINED.contains(&field.buffer));
        }
        if let (Some(status), Direction::ToClient) = (self.status, direction) {
            sink.point(http::buffers::STATUS_CODE, status);
            sink.put(http::buffers::STATUS_MESSAGE, b"");
            let line = [PROTOCOL, sink.get(status)].join(&b' ');
            sink.put(http::buffers::RESPONSE_LINE, &line);
        }
        let method = self.method.filter(|_| direction == Direction::ToServer)?;
        Some(self.emit_request(method, sink))
    }

    fn emit_request(&self, method: Span, sink: &mut Sink<'_>) -> Request {
        sink.point(http::buffers::METHOD, method);
        let host = self.headers.get(Known::Host);
        if self
            .authority
            .zip(host)
            .is_some_and(|(one, other)| !sink.get(one).eq_ignore_ascii_case(sink.get(other)))
        {
            sink.event("http2.authority_host_mismatch");
        }
        let line = [sink.get(method), sink.get(self.path), PROTOCOL].join(&b' ');
        sink.put(http::buffers::REQUEST_LINE, &line);
        let (method, path) = (&line[..method.len()], &line[method.len() + 1..][..self.path.len()]);
        Request::emit(method, path, self.path, self.authority.or(host), sink)
    }
}
