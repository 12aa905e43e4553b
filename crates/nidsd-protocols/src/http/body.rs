//! A body on its way to the arena: held as sent, then decompressed and split into files at its end.

use std::mem;

use nidsd_types::{Buffer, Counter, Direction};

use super::decompress::{Codings, decompress};
use super::head::{Method, Request};
use super::headers::{Headers, Known};
use super::hoard::Hoard;
use super::multipart;
use super::uri::percent_decode_twice;
use crate::output::{Sink, Span};
use crate::parser::by_direction;
use crate::text::{after, leading_number, parameter};

const REQUEST_BUFFERS: &[Buffer] = &[
    Buffer::HttpRequestBody,
    Buffer::FileData,
    Buffer::FileName,
    Buffer::Snort3Body,
    Buffer::Snort3ClientBody,
];
const RESPONSE_BUFFERS: &[Buffer] = &[Buffer::FileData, Buffer::Snort3Body];
const FILE_NAME_LIMIT: usize = 4096;

#[derive(Default)]
enum Files {
    #[default]
    None,
    Whole {
        name: Vec<u8>,
    },
    Multipart {
        boundary: Vec<u8>,
    },
}

/// What a head says about its body.
#[derive(Default)]
pub(crate) struct Content {
    codings: Codings,
    files: Files,
    /// Only a hint, and 0 if there is none.
    announced_length: u32,
}

impl Content {
    pub fn new(direction: Direction, headers: &Headers, request: &Request, sink: &Sink<'_>) -> Self {
        let whole = |name: &[u8]| Files::Whole { name: name[..name.len().min(FILE_NAME_LIMIT)].to_vec() };
        let files = if direction == Direction::ToClient {
            let disposition =
                headers.text(Known::ContentDisposition, sink).filter(|_| sink.wants(Buffer::FileName));
            whole(disposition.and_then(|value| parameter(value, "filename")).unwrap_or(&request.file_name))
        } else if request.method == Method::Upload {
            let kind = headers.text(Known::ContentType, sink).and_then(|value| after(value, "multipart/"));
            match kind.and_then(|value| parameter(value, "boundary")) {
                Some(boundary) => Files::Multipart { boundary: [b"--", boundary].concat() },
                None => whole(&request.file_name),
            }
        } else {
            Files::None
        };
        Self {
            codings: headers.text(Known::ContentEncoding, sink).map(Codings::parse).unwrap_or_default(),
            files,
            announced_length: (headers.text(Known::ContentLength, sink))
                .and_then(|text| leading_number(text, 10))
                .map_or(0, |length| length.try_into().unwrap_or(u32::MAX)),
        }
    }

    /// A response that has no head.
    pub fn bare(name: Vec<u8>) -> Self {
        Self { files: Files::Whole { name }, ..Self::default() }
    }
}

/// The rest of one direction of a transaction, after its head.
pub(crate) struct Body {
    transaction: u64,
    direction: Direction,
    content: Content,
    held: Hoard,
    /// Bytes taken so far, whether or not any rule wants them held.
    length: usize,
    /// The last part is out, so any further bytes are past the limit.
    is_emitted: bool,
}

impl Body {
    pub fn new(transaction: u64, direction: Direction, content: Content) -> Self {
        Self { transaction, direction, content, held: Hoard::default(), length: 0, is_emitted: false }
    }

    /// Takes the next bytes. `is_end` saves a copy when they are the whole body.
    pub fn push(&mut self, bytes: &[u8], is_end: bool, sink: &mut Sink<'_>) {
        // Compression can make data a little longer.
        let slack = if self.content.codings.is_empty() { 0 } else { sink.body_limit / 8 + 1024 };
        let room = if self.is_emitted {
            0
        } else {
            sink.body_limit.saturating_add(slack).saturating_sub(self.length)
        };
        let (kept, excess) = bytes.split_at(bytes.len().min(room));
        sink.count(Counter::BodyPastLimitBytes, excess.len());
        if self.is_emitted {
            return;
        }
        self.length += kept.len();
        let is_end = is_end || kept.len() == room;
        let is_wanted = sink.wants_any(by_direction(self.direction, REQUEST_BUFFERS, RESPONSE_BUFFERS))
            || (slack > 0 && sink.wants(Buffer::AppEvent));
        let kept = if is_wanted { kept } else { &[] };
        let codings = self.content.codings;
        if is_end && self.held.is_empty() {
            return self.emit(decompress(codings, kept, sink), sink);
        }
        let announced = (self.content.announced_length as usize).checked_sub(self.length);
        self.held.push(kept, announced.unwrap_or(usize::MAX).min(room - kept.len()));
        if is_end {
            let held = mem::take(&mut self.held);
            let body = match codings.is_empty() {
                true => sink.write(|arena| held.append_to(arena)),
                false => decompress(codings, &held.joined(), sink),
            };
            self.emit(body, sink);
        }
    }

    pub fn finish(&mut self, sink: &mut Sink<'_>) {
        self.push(&[], true, sink);
    }

    /// Makes a part of the fields that `add` adds, unless the last part is out.
    pub fn annotate(&self, sink: &mut Sink<'_>, add: impl FnOnce(&mut Sink<'_>)) {
        if !self.is_emitted {
            add(sink);
            sink.end_part(self.transaction, self.direction, false);
        }
    }

    pub fn len(&self) -> usize {
        self.length
    }

    pub fn is_emitted(&self) -> bool {
        self.is_emitted
    }

    pub fn memory(&self) -> usize {
        let (Files::Whole { name: text } | Files::Multipart { boundary: text }) = &self.content.files else {
            return self.held.memory();
        };
        self.held.memory() + text.capacity()
    }

    fn emit(&mut self, body: Span, sink: &mut Sink<'_>) {
        self.is_emitted = true;
        if body.len() > 0 {
            sink.point(Buffer::Snort3Body, body);
            if self.direction == Direction::ToServer {
                sink.point(Buffer::HttpRequestBody, body);
                sink.build(Buffer::Snort3ClientBody, |arena| {
                    let start = arena.len();
                    arena.extend_from_within(body.range());
                    percent_decode_twice(arena, start);
                });
            }
        }
        match mem::take(&mut self.content.files) {
            Files::Whole { name } if self.length > 0 => {
                sink.put(Buffer::FileName, &name);
                sink.point(Buffer::FileData, body);
            }
            Files::Multipart { boundary } => multipart::emit_files(body, &boundary, sink),
            _ => {}
        }
        sink.end_part(self.transaction, self.direction, true);
    }
}
