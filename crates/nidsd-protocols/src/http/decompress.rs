//! Content codings, undone piece by piece: gzip, deflate, Brotli and zstd, up to two layers.

use brotli_decompressor::{BrotliDecompressStream, BrotliResult, BrotliState, StandardAlloc};
use flate2::{Decompress, FlushDecompress, Status};
use zstd::zstd_safe::{DCtx, DParameter, InBuffer, OutBuffer};

use crate::assembler::take;
use crate::reader::little_endian;
use crate::text::{is, split_once};

/// The most that one call yields. With room for a whole body, the inflater need not keep a window.
const PIECE: usize = 128 << 10;
const GZIP_TRAILER_SIZE: usize = 8;
/// A gzip header's extra field has up to 64 KiB. Its name and comment have no limit of their own.
const GZIP_HEADER_LIMIT: usize = 128 << 10;
const INFLATER_BYTES: usize = 48 << 10;
/// Its tables, at their largest.
const BROTLI_BYTES: usize = 512 << 10;
/// 8 MiB, the most that the `zstd` coding may use (RFC 9659).
const ZSTD_WINDOW_BITS: u32 = 23;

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
    inner: Option<(Layer, Vec<u8>, usize)>,
}

impl Decompressor {
    /// No more than `most` bytes will be asked of it.
    pub fn new(Codings { outer, inner }: Codings, most: usize) -> Option<Self> {
        let outer = Layer::new(outer?, if inner.is_some() { most.saturating_mul(2) } else { most });
        Some(Self { outer, inner: inner.map(|inner| (Layer::new(inner, most), Vec::new(), 0)) })
    }

    /// Replaces `plain` with up to `room` of the next bytes, reading from the front of `input`. Returns the work
    /// done, in bytes, which is 0 only once `input` is used up. The first input should be long, since it shows
    /// the format.
    pub fn read(&mut self, input: &mut &[u8], room: usize, plain: &mut Vec<u8>) -> usize {
        let room = room.min(PIECE);
        let Some((inner, middle, read)) = &mut self.inner else {
            self.outer.read(input, room, plain);
            return plain.len();
        };
        let mut rest = &middle[*read..];
        inner.read(&mut rest, room, plain);
        *read = middle.len() - rest.len();
        if !plain.is_empty() {
            return plain.len();
        }
        *read = 0;
        self.outer.read(input, PIECE, middle);
        // An inner layer that yields nothing must not make the outer one's work free.
        middle.len().div_ceil(16)
    }

    fn layers(&self) -> impl Iterator<Item = &Layer> {
        [&self.outer].into_iter().chain(self.inner.iter().map(|(inner, ..)| inner))
    }

    /// Data that is merely cut short is not corrupt.
    pub fn is_corrupt(&self) -> bool {
        self.layers().any(|layer| matches!(layer.state, State::Corrupt | State::Plain))
    }

    /// Whether corrupt data has hidden the rest of the body.
    pub fn has_given_up(&self) -> bool {
        self.layers().any(|layer| matches!(layer.state, State::Corrupt))
    }

    pub fn memory(&self) -> usize {
        let middle = self.inner.as_ref().map_or(0, |(_, middle, _)| middle.capacity());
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
    Corrupt,
}

struct Layer {
    state: State,
    most: usize,
    /// Kept from one gzip member to the next, however many there are.
    inflater: Option<Decompress>,
}

impl Layer {
    fn new(coding: Coding, most: usize) -> Self {
        Self { state: State::Unread(coding), most, inflater: None }
    }

    /// Leaves `plain` empty only if `input` is used up.
    fn read(&mut self, input: &mut &[u8], room: usize, plain: &mut Vec<u8>) {
        plain.clear();
        let State::Unread(coding) = self.state else { return self.fill(input, room, plain) };
        if input.is_empty() {
            return;
        }
        let whole = *input;
        let is_guess = self.start(coding, input);
        self.fill(input, room, plain);
        let is_corrupt = matches!(self.state, State::Corrupt);
        // Plain text often passes for a few bytes of bare deflate.
        let is_called_gzip = matches!(coding, Coding::Flate { is_called_gzip: true });
        if (plain.is_empty() && (is_corrupt || is_guess)) || (is_corrupt && is_guess && is_called_gzip) {
            (self.state, *input) = (State::Plain, whole);
            plain.clear();
            self.fill(input, room, plain);
        }
    }

    /// Returns whether the format is a guess, with no header to show it.
    fn start(&mut self, coding: Coding, input: &mut &[u8]) -> bool {
        self.state = match (coding, *input) {
            (Coding::Brotli, _) => start_brotli(input, self.most).map_or(State::Corrupt, State::Brotli),
            (Coding::Zstd, _) => start_zstd().map_or(State::Corrupt, State::Zstd),
            (Coding::Flate { .. }, [0x1f, 0x8b, ..]) => State::GzipHeader(Vec::new(), 0),
            (Coding::Flate { .. }, &[method, flags, ref stream @ ..])
                if method & 0x0f == 8 && u16::from_be_bytes([method, flags]) % 31 == 0 =>
            {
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

    /// Appends to `plain` until it has `room` bytes, or all of `input` is read.
    fn fill(&mut self, input: &mut &[u8], room: usize, plain: &mut Vec<u8>) {
        // The space is zeroed, so it starts at what most bodies need.
        let (mut filled, mut space) = (0, (input.len() * 5).max(256).min(room));
        while filled < room {
            if filled == space {
                space = (2 * space).min(room);
            }
            plain.resize(space, 0);
            let (unread, was_header) = (input.len(), matches!(self.state, State::GzipHeader(..)));
            let written = self.step(input, &mut plain[filled..]);
            filled += written;
            if input.is_empty() && filled < space {
                break;
            }
            let is_decoding = !was_header
                && matches!(self.state, State::Inflating { .. } | State::Brotli(_) | State::Zstd(_));
            if is_decoding && written == 0 && input.len() == unread {
                self.state = State::Corrupt;
            }
        }
        plain.truncate(filled);
    }

    /// Returns how many bytes it wrote.
    fn step(&mut self, input: &mut &[u8], out: &mut [u8]) -> usize {
        match &mut self.state {
            State::Unread(_) | State::Ended | State::Corrupt => {
                *input = &[];
                0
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
                let inflater = self.inflater.get_or_insert_with(|| Decompress::new(false));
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
                let (result, written) = unbrotli(state, input, out);
                match result {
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
            _ => 0,
        };
        own + self.inflater.as_ref().map_or(0, |_| INFLATER_BYTES)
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
