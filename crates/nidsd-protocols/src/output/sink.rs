//! The [`Sink`] that parsers write through.

use std::ops::Range;

use nidsd_types::{Address, Counter, Counters, Direction, FlowKey};

use super::{Config, Field, Output, Part, Piece, ProtocolId, Span, Wanted};
use crate::buffer::{BufferId, BufferSet, ValueInfo};
use crate::common;
use crate::expectation::Expectation;
use crate::file::{FileChange, FileNote, FileService};
use crate::frames::Frames;

/// A parser must be able to get past a start line.
const SMALLEST_HEADER_LIMIT: usize = 256;
const SMALLEST_LINE_LIMIT: usize = 32;

/// How many fields and parts there were at some moment.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    fields: usize,
    parts: usize,
}

/// An [`Output`] that remembers which fields belong to the part being written.
///
/// A parser ends the part before it returns, so that no field waits for a later call.
pub(crate) struct Sink<'a> {
    pub config: &'a Config,
    flow: Option<&'a FlowKey>,
    protocol: ProtocolId,
    wanted: Wanted,
    /// The addresses of the bytes that are being fed, and their place in the arena.
    input: Range<usize>,
    input_at: u32,
    pub body_limit: usize,

    stream_ends: [u64; 2],
    /// The bytes so far end where unseen ones begin, so a unit that is unfinished now is cut, not short.
    pub is_interrupted: bool,
    /// The gap being noted is one that the receiver never acknowledged.
    pub is_unreceived: bool,
    /// What the flow has turned out to be, though its parser stays.
    pub flow_protocol: Option<ProtocolId>,
    /// For [`Part::is_cut`] of the part being written.
    is_part_cut: bool,
    has_file_notes: bool,
    piece: Option<Piece>,
    /// How much of its allowance for decompression the flow has used. See [`crate::metered`].
    pub decompressed: usize,
    pub arena: &'a mut Vec<u8>,
    pub expectations: &'a mut Vec<Expectation>,
    fields: &'a mut Vec<Field>,
    parts: &'a mut Vec<Part>,
    files: &'a mut Vec<FileNote>,
    counters: &'a mut Counters,
    first_field: u32,
}

impl<'a> Sink<'a> {
    /// `input` are the bytes that are being fed.
    #[inline]
    pub fn new(out: &'a mut Output<'_>, input: &[u8]) -> Self {
        let address = input.as_ptr().addr();
        Self {
            config: out.config,
            flow: out.flow,
            protocol: ProtocolId::at(0),
            wanted: Wanted::default(),
            input: address..address + out.input_at.map_or(0, |_| input.len()),
            input_at: out.input_at.unwrap_or(0),
            body_limit: out.config.body_limit,

            stream_ends: out.stream_ends,
            is_interrupted: false,
            is_unreceived: false,
            flow_protocol: None,
            is_part_cut: false,
            has_file_notes: false,
            piece: None,
            decompressed: 0,
            first_field: out.fields.len() as u32,
            arena: out.bytes,
            expectations: out.expectations,
            fields: out.fields,
            parts: out.parts,
            files: out.files,
            counters: out.counters,
        }
    }

    /// Says whose parser writes next.
    #[inline]
    pub fn enter(&mut self, protocol: ProtocolId) -> &mut Self {
        (self.protocol, self.wanted) = (protocol, self.config.wanted[protocol.index()]);
        self
    }

    #[inline]
    pub fn header_limit(&self) -> usize {
        self.config.limits.header.max(SMALLEST_HEADER_LIMIT)
    }

    /// Whether a head reached the limit, which is counted.
    #[inline]
    pub fn note_head(&mut self, head: &[u8]) -> bool {
        let is_cut = head.len() >= self.header_limit();
        self.count(Counter::HeaderLimit, is_cut.into());
        is_cut
    }

    /// The value of one of the protocol's `options`.
    #[inline]
    pub fn option(&self, option: &crate::parser_option::ParserOption) -> usize {
        self.config.parsers.limit_of(self.protocol, option)
    }

    pub fn ftp_line_limit(&self) -> usize {
        self.config.limits.ftp_line.max(SMALLEST_LINE_LIMIT)
    }

    #[inline]
    pub fn file_service(&self) -> &'a FileService {
        &self.config.files
    }

    /// Whether whole files are followed, past the limit on what rules see.
    #[inline]
    pub fn examines_files(&self) -> bool {
        self.config.files.examines(self.wanted.buffers)
    }

    /// The flow's two addresses.
    pub fn hosts(&self) -> Option<[Address; 2]> {
        self.flow.map(|flow| [0, 1].map(|side| flow.endpoint(side).address))
    }

    /// The flow's two ports.
    pub fn ports(&self) -> Option<[u16; 2]> {
        self.flow.map(|flow| [0, 1].map(|side| flow.endpoint(side).port))
    }

    /// Adds a note to the part being written.
    pub fn note_file(&mut self, change: FileChange) {
        self.has_file_notes = true;
        self.files.push(FileNote { part: self.parts.len() as u32, change });
    }

    pub fn decompressed_limit(&self) -> usize {
        self.config.limits.decompressed
    }

    /// Gives back to the flow's allowance what `compressed` bytes earn at `ratio`.
    pub fn earn(&mut self, compressed: usize, ratio: usize) {
        self.decompressed = self.decompressed.saturating_sub(compressed.saturating_mul(ratio));
    }

    /// How many more bytes the flow may decompress. Add those that it does to `decompressed`.
    pub fn allowance(&self) -> usize {
        self.config.limits.decompressed.saturating_sub(self.decompressed).min(self.arena_room())
    }

    /// How many more bytes may be decompressed into the arena. It may wait for another worker.
    pub fn arena_room(&self) -> usize {
        if self.arena.len() > self.config.usual_arena {
            self.config.large_batch.take();
        }
        self.config.arena_limit.saturating_sub(self.arena.len())
    }

    #[inline]
    pub fn wants(&self, buffer: BufferId) -> bool {
        self.wanted.buffers.contains(buffer)
    }

    /// Whether any rule or record reads the protocol.
    #[inline]
    pub fn wants_anything(&self) -> bool {
        !self.wanted.buffers.is_empty()
    }

    #[inline]
    pub fn wants_any(&self, buffers: &[BufferId]) -> bool {
        self.wanted.buffers.intersects(BufferSet::of(buffers))
    }

    #[inline]
    pub fn get(&self, span: Span) -> &[u8] {
        &self.arena[span.range()]
    }

    /// The span of whatever `write` appends to the arena.
    #[inline]
    pub fn write(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> Span {
        let start = self.arena.len() as u32;
        write(self.arena);
        Span { start, end: self.arena.len() as u32 }
    }

    /// Where `bytes` are in the arena. They are copied only if they are not there yet.
    #[inline]
    pub fn store(&mut self, bytes: &[u8]) -> Span {
        if self.input.contains(&bytes.as_ptr().addr()) {
            let start = self.input_at + (bytes.as_ptr().addr() - self.input.start) as u32;
            return Span { start, end: start + bytes.len() as u32 };
        }
        self.write(|arena| arena.extend_from_slice(bytes))
    }

    /// Adds a field on bytes that are in the arena already.
    #[inline]
    pub fn point(&mut self, buffer: BufferId, span: Span) {
        self.point_with(buffer, span, ValueInfo::WHOLE);
    }

    #[inline]
    pub fn point_with(&mut self, buffer: BufferId, span: Span, info: ValueInfo) {
        if self.wants(buffer) {
            self.fields.push(Field { buffer, info, start: span.start, end: span.end });
        }
    }

    /// Gives the part being written its one piece.
    #[inline]
    pub fn add_piece(&mut self, piece: Piece) {
        debug_assert!(self.piece.is_none(), "a part ends after its piece");
        self.piece = Some(piece);
    }

    #[inline]
    pub fn wanted_of(&self, buffers: BufferSet) -> BufferSet {
        self.wanted.buffers.intersection(buffers)
    }

    #[inline]
    pub fn mark(&self) -> Mark {
        Mark { fields: self.fields.len(), parts: self.parts.len() }
    }

    pub fn parts_since(&self, mark: Mark) -> &[Part] {
        &self.parts[mark.parts..]
    }

    /// The protocol's frames that are wanted.
    #[inline]
    pub fn frames(&self) -> Frames {
        self.wanted.frames
    }

    /// Notes that all since `mark` came from a unit that was cut short.
    pub fn cut_since(&mut self, mark: Mark) {
        self.cut_some_since(mark, |_| true);
    }

    /// As [`Self::cut_since`], where only the fields that `is_cut` picks reach the cut.
    #[cold]
    pub fn cut_some_since(&mut self, mark: Mark, is_cut: impl Fn(&Field) -> bool) {
        for field in &mut self.fields[mark.fields..] {
            field.info.lacks_end |= self.wanted.texts.contains(field.buffer) && is_cut(field);
        }
        self.parts[mark.parts..].iter_mut().for_each(|part| part.is_cut = true);
        self.is_part_cut |= self.has_fields();
    }

    /// Notes that some of the message was not seen, for the part being written.
    pub fn cut_part(&mut self) {
        self.is_part_cut = true;
    }

    /// The stream's offset just after the bytes that are being fed, or were last.
    pub fn stream_end(&self, direction: Direction) -> u64 {
        self.stream_ends[direction.index()]
    }

    /// Notes that the parts since `mark` ended `unread` bytes before the bytes being fed do.
    #[inline]
    pub fn place_since(&mut self, mark: Mark, direction: Direction, unread: usize) {
        for part in self.parts[mark.parts..].iter_mut().filter(|part| part.direction == direction) {
            part.stream_end = part.stream_end.saturating_sub(unread as u64);
        }
    }

    /// Adds a field whose bytes `write` appends, calling it only if the buffer is wanted.
    #[inline]
    pub fn build(&mut self, buffer: BufferId, write: impl FnOnce(&mut Vec<u8>)) {
        if self.wants(buffer) {
            let span = self.write(write);
            self.point(buffer, span);
        }
    }

    #[inline]
    pub fn put(&mut self, buffer: BufferId, bytes: &[u8]) {
        if self.wants(buffer) {
            let span = self.store(bytes);
            self.point(buffer, span);
        }
    }

    #[inline]
    pub fn number(&mut self, buffer: BufferId, value: impl Into<u64>) {
        self.build(buffer, |arena| arena.extend_from_slice(&value.into().to_be_bytes()));
    }

    pub fn word(&mut self, buffer: BufferId, word: &'static str) {
        self.put(buffer, word.as_bytes());
    }

    /// Whether the work of finding an anomaly is needed.
    #[inline(always)]
    pub(crate) fn wants_event(&self, bit: u64) -> bool {
        self.wanted.events & bit != 0
    }

    pub fn event(&mut self, name: &'static str) {
        self.word(common::EVENT, name);
    }

    /// Whether any field has been added since the previous part.
    pub fn has_fields(&self) -> bool {
        self.first_field as usize != self.fields.len() || self.piece.is_some()
    }

    /// Makes a part of the fields added since the previous one.
    pub fn end_part(&mut self, transaction: u64, direction: Direction, last: bool) {
        let fields = self.first_field..self.fields.len() as u32;
        self.first_field = fields.end;
        let (is_cut, stream_end) =
            (std::mem::take(&mut self.is_part_cut), self.stream_ends[direction.index()]);
        let (piece, has_file_notes) = (self.piece.take(), std::mem::take(&mut self.has_file_notes));
        if last || is_cut || !fields.is_empty() || piece.is_some() || has_file_notes {
            self.parts.push(Part {
                protocol: self.protocol,
                transaction,
                direction,
                last,
                is_cut,
                has_file_notes,
                stream_end,
                fields,
                piece,
            });
        }
    }

    #[inline]
    pub fn count(&mut self, counter: Counter, amount: usize) {
        self.counters[counter] += amount as u64;
    }

    pub fn counted(&self, counter: Counter) -> u64 {
        self.counters[counter]
    }

    #[inline]
    pub fn unparsed(&mut self, length: usize) {
        self.count(Counter::UnparsedBytes, length);
    }
}
