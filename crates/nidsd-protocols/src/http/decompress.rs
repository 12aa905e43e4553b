//! Content codings, undone piece by piece: gzip, deflate, Brotli and zstd, up to two layers.

use std::cell::Cell;
use std::collections::VecDeque;
use std::io::Read;

use brotli_decompressor::{
    BrotliDecoderTakeOutput, BrotliDecompressStream, BrotliResult, BrotliState, StandardAlloc,
};
use flate2::{Decompress, FlushDecompress, Status};
use zstd::zstd_safe::{DCtx, DParameter, InBuffer, OutBuffer};

use crate::assembler::take;
use crate::reader::little_endian;
use crate::text::{is, split_once};

/// What the outer of two layers yields at a time.
const MIDDLE_PIECE: usize = 16 << 10;
/// An inner layer that yields nothing must not make the outer one's work free. This many of its bytes count as one.
const MIDDLE_BYTES_A_STEP: usize = 16;
/// Data with no header to show its format is tried when this much of it is there.
const OPENING: usize = 1024;
const GZIP_TRAILER_SIZE: usize = 8;
/// A gzip header's extra field has up to 64 KiB. Its name and comment have no limit of their own.
const GZIP_HEADER_LIMIT: usize = 128 << 10;
pub(crate) const INFLATER_BYTES: usize = 48 << 10;
/// Its tables, at their largest.
const BROTLI_BYTES: usize = 512 << 10;
/// 8 MiB, the most that the `zstd` coding may use (RFC 9659).
const ZSTD_WINDOW_BITS: u32 = 23;

thread_local! {
    /// Making one costs as much as inflating a small page.
    static SPARE_INFLATER: Cell<Option<Decompress>> = const { Cell::new(None) };
}

#[derive(Clone, Copy)]
enum Coding {
    /// Servers mix up gzip, zlib and bare deflate, so the first bytes choose among them.
    Flate {
        is_called_gzip: bool,
    },
    Brotli,
    Zstd,
}

/// The two outermost codings of a body.
#[derive(Clone, Copy, Default)]
pub(super) struct Codings {
    outer: Option<Coding>,
    inner: Option<Coding>,
}

impl Codings {
    /// Transfer codings are applied after content codings.
    pub fn parse(transfer: Option<&[u8]>, content: Option<&[u8]>) -> Self {
        let names =
            transfer.into_iter().chain(content).flat_map(|it| it.rsplit(|byte| b", \t".contains(byte)));
        let mut codings = names.filter_map(|name| {
            if ["gzip", "deflate", "x-gzip", "x-deflate"].iter().any(|flate| is(name, flate)) {
                Some(Coding::Flate { is_called_gzip: is(name, "gzip") || is(name, "x-gzip") })
            } else if is(name, "zstd") {
                Some(Coding::Zstd)
            } else {
                is(name, "br").then_some(Coding::Brotli)
            }
        });
        Self { outer: codings.next(), inner: codings.next() }
    }

    pub fn is_empty(self) -> bool {
        self.outer.is_none()
    }
}

/// Undoes a body's codings.
pub(super) struct Decompressor {
    outer: Layer,
    /// With the outer layer's output, and how much of that it has read.
    inner: Option<Box<(Layer, Vec<u8>, usize)>>,
}

impl Decompressor {
    /// No more than `most` bytes will be asked of it. There must be a coding.
    pub fn new(Codings { outer, inner }: Codings, most: usize) -> Self {
        let outer = outer.expect("only a compressed body has a decompressor");
        let outer = Layer::new(outer, if inner.is_some() { most.saturating_mul(2) } else { most });
        Self { outer, inner: inner.map(|inner| Box::new((Layer::new(inner, most), Vec::new(), 0))) }
    }

    /// Appends up to `room` of the next bytes to `plain`, reading from the front of `input`. Returns whether that
    /// was all that `input` gives. `is_last` says that no input follows it.
    pub fn read(&mut self, input: &mut &[u8], is_last: bool, room: usize, plain: &mut Vec<u8>) -> bool {
        let Some((inner, middle, read)) = self.inner.as_deref_mut() else {
            return self.outer.read(input, is_last, room, plain) < room;
        };
        let mut is_outer_drained = false;
        if *read == middle.len() {
            middle.clear();
            *read = 0;
            is_outer_drained = self.outer.read(input, is_last, MIDDLE_PIECE, middle) < MIDDLE_PIECE;
        }
        let mut rest = &middle[*read..];
        let is_last =
            is_outer_drained && (is_last || matches!(self.outer.state, State::Corrupt | State::Ended));
        let is_inner_drained = inner.read(&mut rest, is_last, room, plain) < room;
        *read = middle.len() - rest.len();
        is_outer_drained && is_inner_drained
    }

    /// The work done so far, in bytes.
    pub fn work(&self) -> usize {
        match self.inner.as_deref() {
            // How far the outer layer runs ahead depends on how the stream was cut, so that part doesn't count.
            Some((inner, ..)) => inner
                .written
                .max(self.outer.written.saturating_sub(MIDDLE_PIECE + OPENING) / MIDDLE_BYTES_A_STEP),
            None => self.outer.written,
        }
    }

    fn layers(&self) -> impl Iterator<Item = &Layer> {
        [&self.outer].into_iter().chain(self.inner.iter().map(|inner| &inner.0))
    }

    /// Data that is merely cut short is not corrupt.
    pub fn is_corrupt(&self) -> bool {
        self.layers().any(|layer| matches!(layer.state, State::Corrupt | State::Plain))
    }

    /// Whether corrupt data has hidden the rest of the body.
    pub fn has_given_up(&self) -> bool {
        let is_corrupt = |layer: &Layer| matches!(layer.state, State::Corrupt);
        match self.inner.as_deref() {
            Some((inner, middle, read)) => {
                is_corrupt(inner)
                    || (is_corrupt(&self.outer)
                        && *read == middle.len()
                        && inner.is_drained
                        && inner.opening.is_empty())
            }
            None => is_corrupt(&self.outer),
        }
    }

    pub fn memory(&self) -> usize {
        let middle = self.inner.as_deref().map_or(0, |inner| size_of_val(inner) + inner.1.capacity());
        self.layers().map(Layer::memory).sum::<usize>() + middle
    }
}

type Brotli = BrotliState<StandardAlloc, StandardAlloc, StandardAlloc>;

enum State {
    Unread(Coding),
    /// Between gzip members, with the bytes of a header that is not yet whole and how many to skip before it.
    GzipHeader(Vec<u8>, usize),
    Inflating {
        is_gzip: bool,
    },
    Brotli(Box<Brotli>),
    Zstd(DCtx<'static>),
    /// It only claims to be compressed, and is inspected as it is.
    Plain,
    Ended,
    /// What was decoded before corrupt data, and is still to be read.
    BeforeCorrupt(VecDeque<u8>),
    Corrupt,
}

struct Layer {
    state: State,
    most: usize,
    /// Kept from one gzip member to the next, however many there are.
    inflater: Option<Decompress>,
    /// The first bytes, until they are read.
    opening: Vec<u8>,
    /// Corrupt data no longer means that it is plain.
    is_past_opening: bool,
    written: usize,
    /// Its last read had room to spare.
    is_drained: bool,
}

fn is_zlib_header(method: u8, flags: u8) -> bool {
    method & 0x0f == 8 && u16::from_be_bytes([method, flags]).is_multiple_of(31)
}

impl Layer {
    fn new(coding: Coding, most: usize) -> Self {
        Self {
            state: State::Unread(coding),
            most,
            inflater: None,
            opening: Vec::new(),
            is_past_opening: false,
            written: 0,
            is_drained: true,
        }
    }

    /// Returns how many bytes it appended, which is less than `room` only if `input` is used up.
    fn read(&mut self, input: &mut &[u8], is_last: bool, room: usize, plain: &mut Vec<u8>) -> usize {
        let start = plain.len();
        if let State::Unread(coding) = self.state {
            self.open(coding, input, is_last, room, plain);
        }
        if !matches!(self.state, State::Unread(_)) {
            self.is_past_opening = true;
            if !self.opening.is_empty() {
                let opening = std::mem::take(&mut self.opening);
                let mut rest = &opening[..];
                self.fill(&mut rest, start + room, plain);
                self.opening = rest.to_vec();
            }
            self.fill(input, start + room, plain);
        }
        let length = plain.len() - start;
        (self.written, self.is_drained) = (self.written + length, length < room);
        length
    }

    /// Settles the format, once the first bytes show it.
    fn open(&mut self, coding: Coding, input: &mut &[u8], is_last: bool, room: usize, plain: &mut Vec<u8>) {
        let mut first = self.opening.iter().chain(*input).copied();
        let has_header = matches!(coding, Coding::Flate { .. })
            && first
                .next()
                .zip(first.next())
                .is_some_and(|(a, b)| [a, b] == [0x1f, 0x8b] || is_zlib_header(a, b));
        if has_header && self.opening.is_empty() {
            self.start(coding, input);
            return;
        }
        let wanted = if has_header { 2 } else { OPENING };
        self.opening.extend_from_slice(take(input, (wanted - self.opening.len()) as u64));
        if self.opening.is_empty() || (self.opening.len() < wanted && !is_last) {
            return;
        }
        let (opening, start) = (std::mem::take(&mut self.opening), plain.len());
        let mut rest = &opening[..];
        let is_guess = self.start(coding, &mut rest);
        self.fill(&mut rest, start + room, plain);
        let is_corrupt = matches!(self.state, State::Corrupt);
        // Plain text often passes for a few bytes of bare deflate.
        let is_called_gzip = matches!(coding, Coding::Flate { is_called_gzip: true });
        if (plain.len() == start && (is_corrupt || is_guess)) || (is_corrupt && is_guess && is_called_gzip) {
            (self.state, rest) = (State::Plain, &opening);
            plain.truncate(start);
        }
        self.opening = rest.to_vec();
    }

    /// Returns whether the format is a guess, with no header to show it.
    fn start(&mut self, coding: Coding, input: &mut &[u8]) -> bool {
        self.state = match (coding, *input) {
            (Coding::Brotli, _) => start_brotli(input, self.most).map_or(State::Corrupt, State::Brotli),
            (Coding::Zstd, _) => start_zstd().map_or(State::Corrupt, State::Zstd),
            (Coding::Flate { .. }, [0x1f, 0x8b, ..]) => State::GzipHeader(Vec::new(), 0),
            (Coding::Flate { .. }, &[method, flags, ref stream @ ..]) if is_zlib_header(method, flags) => {
                *input = stream;
                State::Inflating { is_gzip: false }
            }
            (Coding::Flate { .. }, _) => {
                self.state = State::Inflating { is_gzip: false };
                return true;
            }
        };
        false
    }

    /// Appends to `plain` until it is `limit` bytes long, or all of `input` is read.
    fn fill(&mut self, input: &mut &[u8], limit: usize, plain: &mut Vec<u8>) {
        // The space is zeroed, so it starts at what most bodies need.
        let mut space = (input.len() * 4).max(512);
        while plain.len() < limit {
            let (filled, unread) = (plain.len(), input.len());
            plain.resize(limit.min(filled + space), 0);
            let was_header = matches!(self.state, State::GzipHeader(..));
            let written = self.step(input, &mut plain[filled..]);
            let is_full = filled + written == plain.len();
            plain.truncate(filled + written);
            if input.is_empty() && !is_full {
                break;
            }
            let is_decoding = !was_header
                && matches!(self.state, State::Inflating { .. } | State::Brotli(_) | State::Zstd(_));
            if is_decoding && written == 0 && input.len() == unread {
                self.state = State::Corrupt;
            }
            space = if is_full { 2 * space } else { space.min(4 * written + 4096) };
        }
    }

    /// Returns how many bytes it wrote.
    fn step(&mut self, input: &mut &[u8], out: &mut [u8]) -> usize {
        match &mut self.state {
            State::Unread(_) | State::Ended | State::Corrupt => {
                *input = &[];
                0
            }
            State::BeforeCorrupt(rest) => {
                *input = &[];
                let written = rest.read(out).unwrap_or_default();
                if rest.is_empty() {
                    self.state = State::Corrupt;
                }
                written
            }
            State::Plain => {
                let bytes = take(input, out.len() as u64);
                out[..bytes.len()].copy_from_slice(bytes);
                bytes.len()
            }
            State::GzipHeader(held, skip) => {
                *skip -= take(input, *skip as u64).len();
                if let Some(next) = read_gzip_header(held, input) {
                    self.state = next;
                }
                0
            }
            // Checksums are passed over: they cost time, and a wrong one would not change what is inspected.
            &mut State::Inflating { is_gzip } => {
                let inflater = self
                    .inflater
                    .get_or_insert_with(|| SPARE_INFLATER.take().unwrap_or_else(|| Decompress::new(false)));
                let (read, written) = (inflater.total_in(), inflater.total_out());
                let status = inflater.decompress(input, out, FlushDecompress::None);
                take(input, inflater.total_in() - read);
                let written = (inflater.total_out() - written) as usize;
                match status {
                    Ok(Status::StreamEnd) if is_gzip => {
                        inflater.reset(false);
                        self.state = State::GzipHeader(Vec::new(), GZIP_TRAILER_SIZE);
                    }
                    Ok(Status::StreamEnd) => self.state = State::Ended,
                    Ok(_) => {}
                    Err(_) => self.state = State::Corrupt,
                }
                written
            }
            State::Zstd(decoder) => {
                let (mut from, mut to) = (InBuffer::around(input), OutBuffer::around(out));
                if decoder.decompress_stream(&mut to, &mut from).is_err() {
                    self.state = State::Corrupt;
                }
                take(input, from.pos() as u64);
                to.pos()
            }
            State::Brotli(state) => {
                let status = state.error_code;
                let (result, written) = unbrotli(state, input, out);
                match result {
                    // The decoder withholds all that this call decoded, so one bad byte would hide its segment.
                    BrotliResult::ResultFailure if self.is_past_opening => {
                        (state.error_code, state.meta_block_remaining_len) = (status, 0);
                        self.state =
                            State::BeforeCorrupt(BrotliDecoderTakeOutput(state, &mut 0).to_vec().into());
                        return written + self.step(input, &mut out[written..]);
                    }
                    BrotliResult::ResultSuccess => self.state = State::Ended,
                    BrotliResult::ResultFailure => self.state = State::Corrupt,
                    BrotliResult::NeedsMoreInput | BrotliResult::NeedsMoreOutput => {}
                }
                written
            }
        }
    }

    fn memory(&self) -> usize {
        let own = match &self.state {
            State::GzipHeader(held, _) => held.capacity(),
            State::Brotli(state) => BROTLI_BYTES + state.ringbuffer_size.max(0) as usize,
            State::Zstd(decoder) => decoder.sizeof(),
            State::BeforeCorrupt(rest) => rest.capacity(),
            _ => 0,
        };
        own + self.opening.capacity() + self.inflater.as_ref().map_or(0, |_| INFLATER_BYTES)
    }
}

impl Drop for Layer {
    fn drop(&mut self) {
        if let Some(mut inflater) = self.inflater.take() {
            inflater.reset(false);
            // This fails only while the thread ends.
            let _ = SPARE_INFLATER.try_with(|spare| spare.set(Some(inflater)));
        }
    }
}

fn start_zstd() -> Option<DCtx<'static>> {
    let mut decoder = DCtx::try_create()?;
    decoder.set_parameter(DParameter::WindowLogMax(ZSTD_WINDOW_BITS)).ok()?;
    Some(decoder)
}

/// The decoder fills its whole window before it yields a byte, so the stream is given the smallest one that
/// holds `most` bytes. Those bytes come out the same (RFC 7932, 9.1).
fn start_brotli(input: &mut &[u8], most: usize) -> Option<Box<Brotli>> {
    const WINDOW_BITS: u8 = 0x0e;
    let first = *input.split_off_first()?;
    let needed = (1..7).find(|&code| (1 << (17 + code)) - 16 >= most).unwrap_or(7) << 1;
    let is_too_wide = first & 1 == 1 && first & WINDOW_BITS > needed;
    let first = [if is_too_wide { first & !WINDOW_BITS | needed } else { first }];
    // Strictly, since windows of up to 1 GiB are no part of the `br` coding.
    let mut state = Box::new(Brotli::new_strict(StandardAlloc {}, StandardAlloc {}, StandardAlloc {}));
    let (result, _) = unbrotli(&mut state, &mut &first[..], &mut []);
    (!matches!(result, BrotliResult::ResultFailure)).then_some(state)
}

/// With how many bytes it wrote.
fn unbrotli(state: &mut Brotli, input: &mut &[u8], out: &mut [u8]) -> (BrotliResult, usize) {
    let (mut unread, mut read, mut room, mut written) = (input.len(), 0, out.len(), 0);
    let result =
        BrotliDecompressStream(&mut unread, &mut read, input, &mut room, &mut written, out, &mut 0, state);
    take(input, read as u64);
    (result, written)
}

/// The state after the header that starts with `held`, or `None` if `input` runs out first.
fn read_gzip_header(held: &mut Vec<u8>, input: &mut &[u8]) -> Option<State> {
    let before = held.len();
    if before > 0 {
        held.extend_from_slice(input);
    }
    let header = if before > 0 { &held[..] } else { *input };
    if !header.iter().zip([0x1f, 0x8b]).all(|(&found, magic)| found == magic) {
        return Some(State::Ended);
    }
    if let Some(rest) = skip_gzip_header(header) {
        take(input, (header.len() - rest.len() - before) as u64);
        return Some(State::Inflating { is_gzip: true });
    }
    let rest = std::mem::take(input);
    held.extend_from_slice(if before > 0 { &[] } else { rest });
    (held.len() > GZIP_HEADER_LIMIT).then_some(State::Corrupt)
}

/// RFC 1952, section 2.3.
fn skip_gzip_header(data: &[u8]) -> Option<&[u8]> {
    let ([_, _, _, flags, ..], mut rest) = data.split_first_chunk::<10>()?;
    let [has_checksum, has_extra, has_name, has_comment] = [2, 4, 8, 16].map(|bit| flags & bit != 0);
    if has_extra {
        rest = rest.get(2 + little_endian::<2>(rest, 0)?..)?;
    }
    for _ in 0..u8::from(has_name) + u8::from(has_comment) {
        rest = split_once(rest, 0)?.1;
    }
    rest.get(if has_checksum { 2 } else { 0 }..)
}
