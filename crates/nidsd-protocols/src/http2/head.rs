//! An HTTP/2 header block, in the buffers of HTTP/1.

use nidsd_types::Direction;

use super::buffers;
use super::frame::{Frame, HEADERS};
use super::hpack::{Decoder, Entry};
use crate::buffer::BufferId;
use crate::doh2::Envelope;
use crate::http;
use crate::http::range::ContentRange;
use crate::http::{Headers, Known, Request, emit_snort3_header, header_list};
use crate::output::{Sink, Span};
use crate::parser::by_direction;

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
pub(super) struct Head {
    pub frame: Frame,
    weight: Option<u8>,
    pub headers: Headers,
    /// As they were sent, if anything reads them so.
    entries: Vec<Entry>,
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
    pub fn decode(
        frame: Frame,
        weight: Option<u8>,
        block: &[u8],
        decoder: &mut Decoder,
        sink: &mut Sink<'_>,
    ) -> Self {
        let (headers, entries, method, path, authority, status, is_malformed, is_cut) = Default::default();
        let mut head =
            Self { frame, weight, headers, entries, method, path, authority, status, is_malformed, is_cut };
        let keeps_entries = sink.wants_any(&[head.list(), buffers::SIZE_UPDATE, buffers::HEADER_NAME]);
        let result = decoder.decode(block, sink, |entry, sink| {
            if keeps_entries {
                head.entries.push(entry);
            }
            let Entry::Header { name, value } = entry else { return };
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

    /// What a DNS message that it carries is shown with.
    pub fn envelope<'s>(&self, sink: &'s Sink<'_>) -> Envelope<'s> {
        let text = |span: Option<Span>| span.map_or(&[][..], |span| sink.get(span));
        Envelope {
            method: text(self.method),
            path: sink.get(self.path),
            authority: text(self.authority.or(self.headers.get(Known::Host))),
            user_agent: self.headers.text(Known::UserAgent, sink),
            content_type: text(self.headers.get(Known::ContentType)),
            is_compressed: self.headers.get(Known::ContentEncoding).is_some(),
        }
    }

    pub fn is_interim(&self, sink: &Sink<'_>) -> bool {
        self.status.is_some_and(|status| sink.get(status).starts_with(b"1"))
    }

    /// A promise holds a request, though the server sends it.
    pub fn direction(&self) -> Direction {
        if self.frame.kind == HEADERS { self.frame.sender } else { Direction::ToServer }
    }

    fn list(&self) -> BufferId {
        by_direction(
            self.direction(),
            http::buffers::REQUEST_HEADER_LIST,
            http::buffers::RESPONSE_HEADER_LIST,
        )
    }

    /// Adds the buffers of the frame and of single entries, which trailers fill too.
    pub fn emit_entries(&self, sink: &mut Sink<'_>) {
        if self.frame.kind == HEADERS {
            self.frame.emit(self.weight.as_slice(), sink);
        }
        self.frame.keep(buffers::HEADERS_FRAME, self.weight.as_slice(), sink);
        for entry in &self.entries {
            match *entry {
                Entry::Header { name, .. } => sink.point(buffers::HEADER_NAME, name),
                Entry::TableSize(size) => sink.number(buffers::SIZE_UPDATE, size),
            }
        }
        sink.build(self.list(), |arena| {
            for entry in &self.entries {
                match *entry {
                    Entry::Header { name, value } => header_list::push(name, value, arena),
                    // No header has an empty name.
                    Entry::TableSize(size) => arena.extend([0, 4, size].map(u32::to_be_bytes).as_flattened()),
                }
            }
        });
    }

    /// Returns the request, if this is one.
    pub fn emit(&self, sink: &mut Sink<'_>) -> Option<Request> {
        let direction = self.direction();
        self.emit_entries(sink);
        if self.headers.text(Known::ContentRange, sink).is_some_and(|range| !ContentRange::is_valid(range)) {
            sink.event("http2.invalid_range");
        }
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
            let line = [PROTOCOL, b" ", sink.get(status), b"\r\n"].concat();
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
        if self.authority.is_some_and(|authority| sink.get(authority).contains(&b'@')) {
            sink.event("http2.userinfo_in_uri");
        }
        let line = [sink.get(method), b" ", sink.get(self.path), b" ", PROTOCOL, b"\r\n"].concat();
        sink.put(http::buffers::REQUEST_LINE, &line);
        let (method, path) = (&line[..method.len()], &line[method.len() + 1..][..self.path.len()]);
        Request::emit(method, path, self.path, self.authority.or(host), sink)
    }
}
