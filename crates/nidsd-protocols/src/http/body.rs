//! An HTTP body on its way to rules: decompressed, cut into windows, and split into files.

use std::mem;

use nidsd_types::{Counter, Direction};

use super::buffers;
use super::decompress::{Codings, Decompressor};
use super::head::{Method, Request};
use super::headers::{Headers, Known};
use super::multipart::Multipart;
use super::uri::percent_decode_twice;
use crate::assembler::take;
use crate::blocks::Blocks;
use crate::body_buffer::{BodyBuffer, REACH, Window};
use crate::buffer::BufferId;
use crate::common;
use crate::header_text::file_name;
use crate::output::{FAIR_RATIO, Sink};
use crate::parser::by_direction;
use crate::text::{after, leading_number, parameter};

const REQUEST_BUFFERS: &[BufferId] = &[
    buffers::REQUEST_BODY,
    common::FILE_DATA,
    common::FILE_NAME,
    buffers::SNORT3_BODY,
    buffers::SNORT3_CLIENT_BODY,
];
const RESPONSE_BUFFERS: &[BufferId] = &[common::FILE_DATA, buffers::SNORT3_BODY];
const FILE_NAME_LIMIT: usize = 4096;
/// Compressed bytes are read in blocks of this size, so that most bodies never keep a decompressor and the
/// limits don't depend on how the stream was cut.
const BLOCK: usize = 112 << 10;
/// The most that deflate can expand by, and so what a byte earns when bodies have no limit. Only Brotli, zstd and a
/// second coding go further.
const LARGEST_RATIO: usize = 1032;
/// With no body limit, one body may go past that ratio by this part of its flow's allowance.
const BOMB_SHARE: usize = 64;

#[derive(Default)]
enum Files {
    #[default]
    None,
    Whole {
        name: Vec<u8>,
    },
    Multipart(Box<Multipart>),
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
                headers.text(Known::ContentDisposition, sink).filter(|_| sink.wants(common::FILE_NAME));
            whole(
                disposition
                    .and_then(|value| file_name(value, "filename"))
                    .as_deref()
                    .unwrap_or(&request.file_name),
            )
        } else if request.method == Method::Upload {
            let kind = headers.text(Known::ContentType, sink).and_then(|value| after(value, "multipart/"));
            match kind.and_then(|value| parameter(value, "boundary")) {
                Some(boundary) => Files::Multipart(Multipart::new(boundary).into()),
                None => whole(&request.file_name),
            }
        } else {
            Files::None
        };
        Self {
            codings: Codings::parse(
                headers.text(Known::TransferEncoding, sink),
                headers.text(Known::ContentEncoding, sink),
            ),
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

/// Whose parts a body's windows become.
struct Recipient {
    transaction: u64,
    direction: Direction,
    files: Files,
}

impl Recipient {
    fn add_fields(&mut self, window: Window, is_empty: bool, sink: &mut Sink<'_>) {
        let Window { span, info, .. } = window;
        if span.len() > 0 {
            sink.point_with(buffers::SNORT3_BODY, span, info);
        }
        if span.len() > 0 && self.direction == Direction::ToServer {
            sink.point_with(buffers::REQUEST_BODY, span, info);
            if sink.wants(buffers::SNORT3_CLIENT_BODY) {
                let decoded = sink.write(|arena| {
                    let start = arena.len();
                    arena.extend_from_within(span.range());
                    percent_decode_twice(arena, start);
                });
                sink.point_with(buffers::SNORT3_CLIENT_BODY, decoded, info);
            }
        }
        match &mut self.files {
            Files::Whole { name } if !is_empty => {
                sink.put(common::FILE_NAME, name);
                sink.point_with(common::FILE_DATA, span, info);
            }
            Files::Multipart(multipart) => multipart.emit_files(window, sink),
            _ => {}
        }
    }

    fn emit(&mut self, window: Window, sink: &mut Sink<'_>) {
        self.add_fields(window, false, sink);
        sink.end_part(self.transaction, self.direction, false);
    }
}

/// A compressed body's state.
struct Compressed {
    codings: Codings,
    /// Less than a block.
    unread: Blocks,
    decompressor: Option<Decompressor>,
    /// How many bytes were decompressed, and from how many.
    work: usize,
    read: usize,
}

/// The rest of one direction of a transaction, after its head.
pub(crate) struct Body {
    recipient: Recipient,
    compressed: Option<Box<Compressed>>,
    buffer: BodyBuffer,
    /// Only a hint, and 0 if there is none.
    announced_length: u32,
    /// Bytes taken so far, whether or not any rule wants them held.
    length: usize,
    /// Bytes that belong to the body as sent but weren't taken: those of chunk headers, and lost ones.
    untaken: u64,
    is_finished: bool,
}

impl Body {
    pub fn new(transaction: u64, direction: Direction, content: Content) -> Self {
        let Content { codings, files, announced_length } = content;
        let compressed =
            || Compressed { codings, unread: Blocks::default(), decompressor: None, work: 0, read: 0 };
        Self {
            recipient: Recipient { transaction, direction, files },
            compressed: (!codings.is_empty()).then(|| compressed().into()),
            buffer: BodyBuffer::default(),
            announced_length,
            length: 0,
            untaken: 0,
            is_finished: false,
        }
    }

    fn is_wanted(&self, sink: &Sink<'_>) -> bool {
        sink.wants_any(by_direction(self.recipient.direction, REQUEST_BUFFERS, RESPONSE_BUFFERS))
            || (self.compressed.is_some() && sink.wants(common::EVENT))
    }

    /// Takes the next bytes. `is_end` saves a copy when they are the whole body.
    pub fn push(&mut self, bytes: &[u8], is_end: bool, sink: &mut Sink<'_>) {
        if self.is_finished {
            return;
        }
        self.length += bytes.len();
        let mut bytes = if self.is_wanted(sink) { bytes } else { &[] };
        let coming = (self.announced_length as usize).checked_sub(self.length).unwrap_or(usize::MAX);
        while let Some(compressed) = self.compressed.as_deref_mut().filter(|_| !self.buffer.is_closed()) {
            let room = BLOCK - compressed.unread.len();
            let piece = take(&mut bytes, room as u64);
            if is_end && piece.len() < room && compressed.unread.len() == 0 {
                return self.finish_compressed(piece, false, sink);
            }
            compressed.unread.push(piece, coming.saturating_add(bytes.len()).min(room - piece.len()));
            if piece.len() < room {
                break;
            }
            let block = mem::take(&mut compressed.unread);
            self.decompress(&block.joined(), false, sink);
        }
        if is_end && self.compressed.is_none() && self.buffer.can_finish_with(bytes.len(), sink) {
            return self.end(bytes, false, sink);
        }
        let excess = self.buffer.push(bytes, coming, sink, |window, sink| self.recipient.emit(window, sink));
        sink.count(Counter::BodyPastLimitBytes, excess);
        if is_end {
            self.finish(false, sink);
        }
    }

    /// Notes that `length` bytes are missing here. Nothing after them can be decompressed.
    pub fn lose(&mut self, length: u64, sink: &mut Sink<'_>) {
        self.untaken = self.untaken.saturating_add(length);
        if let Some(compressed) = self.compressed.as_deref_mut().filter(|_| !self.buffer.is_closed()) {
            let block = mem::take(&mut compressed.unread);
            self.decompress(&block.joined(), true, sink);
            sink.count(Counter::DecompressionErrors, (!self.buffer.is_closed()).into());
            self.give_up(sink);
        }
        self.buffer.lose();
    }

    /// Notes that bytes may be missing, here or in another body.
    pub fn doubt(&mut self) {
        self.buffer.lose();
    }

    pub fn count_framing(&mut self, length: usize) {
        self.untaken = self.untaken.saturating_add(length as u64);
    }

    /// `is_cut` says that the body went on unseen.
    pub fn finish(&mut self, is_cut: bool, sink: &mut Sink<'_>) {
        match self.compressed.as_deref_mut() {
            _ if self.is_finished => {}
            Some(compressed) if !self.buffer.is_closed() => {
                let block = mem::take(&mut compressed.unread);
                self.finish_compressed(&block.joined(), is_cut, sink);
            }
            _ => self.end(&[], is_cut, sink),
        }
    }

    fn finish_compressed(&mut self, last_block: &[u8], is_cut: bool, sink: &mut Sink<'_>) {
        self.decompress(last_block, true, sink);
        self.end(&[], is_cut, sink);
    }

    /// Passes a block on, undone, as far as the body limit and the flow's allowance reach.
    fn decompress(&mut self, block: &[u8], is_last: bool, sink: &mut Sink<'_>) {
        // With no limit, the allowance has to grow back before one block can use it up.
        let mut slices =
            block.chunks(if sink.body_limit == usize::MAX { BLOCK / 4 } else { BLOCK }).peekable();
        while let Some(slice) = slices.next() {
            self.decompress_slice(slice, is_last && slices.peek().is_none(), sink);
        }
    }

    fn decompress_slice(&mut self, mut block: &[u8], is_last: bool, sink: &mut Sink<'_>) {
        let Some(compressed) = self.compressed.as_deref_mut() else { return };
        compressed.read += block.len();
        let allowance_without_limit = |sink: &mut Sink<'_>| {
            let fair =
                (sink.decompressed_limit() / BOMB_SHARE).saturating_add(compressed.read * LARGEST_RATIO);
            sink.allowance(block.len(), LARGEST_RATIO).min(fair.saturating_sub(compressed.work))
        };
        let mut allowance = match sink.body_limit {
            usize::MAX => allowance_without_limit(sink),
            _ => sink.allowance(block.len(), FAIR_RATIO),
        };
        if compressed.decompressor.is_none() {
            let most = if is_last { allowance.min(sink.body_limit) } else { sink.body_limit };
            compressed.decompressor = Decompressor::new(compressed.codings, most.saturating_add(1));
        }
        let Some(decompressor) = &mut compressed.decompressor else { return };
        let (was_corrupt, mut plain) = (decompressor.is_corrupt(), Vec::new());
        let is_past_limit = loop {
            // One byte more shows whether the limit has cut anything off.
            let room = allowance.min(self.buffer.room(sink));
            let work = decompressor.read(&mut block, room.saturating_add(1), &mut plain);
            let kept = &plain[..plain.len().min(room)];
            self.buffer.push(kept, 0, sink, |window, sink| self.recipient.emit(window, sink));
            (compressed.work, sink.decompressed) =
                (compressed.work + work, sink.decompressed + work.min(allowance));
            if work == 0 || plain.len() > room || work > allowance {
                break work > 0;
            }
            allowance -= work;
        };
        if decompressor.is_corrupt() && !was_corrupt {
            sink.count(Counter::DecompressionErrors, 1);
            sink.event("http.gzip_decompression_failed");
            sink.end_part(self.recipient.transaction, self.recipient.direction, false);
        }
        sink.count(Counter::DecompressionLimit, is_past_limit.into());
        if is_past_limit || decompressor.has_given_up() {
            self.give_up(sink);
        }
    }

    /// Has rules see what there is, since no more can be decompressed.
    fn give_up(&mut self, sink: &mut Sink<'_>) {
        self.compressed = None;
        if let Some(window) = self.buffer.finish(&[], true, sink) {
            self.recipient.emit(window, sink);
        }
    }

    fn end(&mut self, last: &[u8], is_cut: bool, sink: &mut Sink<'_>) {
        (self.is_finished, self.compressed) = (true, None);
        if let Some(window) = self.buffer.finish(last, is_cut, sink) {
            self.recipient.add_fields(window, self.length == 0, sink);
        }
        if is_cut {
            sink.cut_part();
        }
        let Recipient { transaction, direction, .. } = self.recipient;
        if direction == Direction::ToClient {
            sink.number(buffers::BODY_LENGTH, self.untaken.saturating_add(self.length as u64));
        }
        sink.end_part(transaction, direction, true);
    }

    /// Makes a part of the fields that `add` adds, unless the last part is out.
    pub fn annotate(&self, sink: &mut Sink<'_>, add: impl FnOnce(&mut Sink<'_>)) {
        if !self.is_finished {
            add(sink);
            sink.end_part(self.recipient.transaction, self.recipient.direction, false);
        }
    }

    pub fn is_of(&self, transaction: u64) -> bool {
        self.recipient.transaction == transaction
    }

    pub fn len(&self) -> usize {
        self.length
    }

    /// Whether rules may have seen some of it, so that its transaction has to be ended.
    pub fn is_long(&self, sink: &Sink<'_>) -> bool {
        self.length > REACH.min(sink.body_limit)
    }

    pub fn memory(&self) -> usize {
        let files = match &self.recipient.files {
            Files::None => 0,
            Files::Whole { name } => name.capacity(),
            Files::Multipart(multipart) => multipart.memory(),
        };
        let compressed =
            self.compressed.as_deref().map_or(0, |Compressed { unread, decompressor, .. }| {
                size_of::<Compressed>()
                    + unread.memory()
                    + decompressor.as_ref().map_or(0, Decompressor::memory)
            });
        self.buffer.memory() + files + compressed
    }
}
