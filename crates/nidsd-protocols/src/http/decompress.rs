//! Content codings: gzip, deflate and Brotli, up to two layers.

use std::io::Read;

use flate2::{Decompress, FlushDecompress, Status};
use nidsd_types::Counter;

use crate::output::{Sink, Span};
use crate::reader::little_endian;
use crate::text::{is, split_once};

const GZIP_TRAILER_SIZE: usize = 8;
/// Each member of a gzip file takes a new inflater, however small it is.
const MEMBER_LIMIT: usize = 16;

#[derive(Clone, Copy)]
enum Coding {
    /// Servers mix up gzip, zlib and bare deflate, so the first bytes choose among them.
    Flate {
        is_called_gzip: bool,
    },
    Brotli,
}

/// The two outermost codings of a body.
#[derive(Clone, Copy, Default)]
pub(super) struct Codings {
    outer: Option<Coding>,
    inner: Option<Coding>,
}

impl Codings {
    pub fn parse(header: &[u8]) -> Self {
        let mut codings = header.rsplit(|&byte| byte == b',' || byte == b' ').filter_map(|name| {
            if ["gzip", "deflate", "x-gzip", "x-deflate"].iter().any(|flate| is(name, flate)) {
                Some(Coding::Flate { is_called_gzip: is(name, "gzip") || is(name, "x-gzip") })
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

/// Stores `sent` with its codings undone, up to the body limit and the flow's allowance.
pub(super) fn decompress(codings: Codings, sent: &[u8], sink: &mut Sink<'_>) -> Span {
    let Some(outer) = codings.outer.filter(|_| !sent.is_empty()) else { return sink.store(sent) };
    let limit = sink.allowance(sent.len()).min(sink.body_limit);
    let (mut is_sound, mut middle) = (true, Vec::new());
    let body = sink.write(|arena| match codings.inner {
        None => is_sound = undo(outer, sent, limit, arena),
        Some(inner) => {
            is_sound =
                undo(outer, sent, limit.saturating_mul(2), &mut middle) & undo(inner, &middle, limit, arena);
        }
    });
    sink.decompressed += body.len().max(middle.len() / 2);
    sink.count(Counter::DecompressionLimit, (body.len() == limit).into());
    if !is_sound {
        sink.count(Counter::DecompressionErrors, 1);
        sink.event("http.gzip_decompression_failed");
    }
    body
}

/// Appends up to `limit` bytes. Returns false if the data is corrupt; data that is merely cut short is not.
fn undo(coding: Coding, data: &[u8], limit: usize, plain: &mut Vec<u8>) -> bool {
    let start = plain.len();
    let end = start.saturating_add(limit);
    let is_sound = match (coding, data) {
        (Coding::Brotli, _) => unbrotli(data, limit, plain).is_some() || plain.len() > start,
        (Coding::Flate { .. }, [0x1f, 0x8b, ..]) => gunzip(data, end, plain),
        (Coding::Flate { .. }, &[method, flags, ref stream @ ..])
            if method & 0x0f == 8 && u16::from_be_bytes([method, flags]) % 31 == 0 =>
        {
            inflate(stream, end, plain).is_some()
        }
        (Coding::Flate { is_called_gzip }, _) => {
            let is_sound = inflate(data, end, plain).is_some();
            // Plain text often passes for a few bytes of bare deflate.
            if is_called_gzip && !is_sound {
                plain.truncate(start);
            }
            is_sound && plain.len() > start
        }
    };
    if !is_sound && plain.len() == start {
        // A body that only claims to be compressed is inspected as it is.
        plain.extend_from_slice(&data[..data.len().min(limit)]);
    }
    is_sound
}

/// The decoder fills its whole window before it yields a byte, so the stream is given the smallest one that
/// holds `limit` bytes. Those bytes come out the same (RFC 7932, 9.1).
fn unbrotli(data: &[u8], limit: usize, plain: &mut Vec<u8>) -> Option<usize> {
    const LARGE_WINDOW: u8 = 0x11;
    const WINDOW_BITS: u8 = 0x0e;
    // Windows of up to 1 GiB are no part of the `br` coding.
    let (&first, rest) = data.split_first().filter(|(first, _)| *first & 0x7f != LARGE_WINDOW)?;
    let needed = (1..7).find(|&code| (1 << (17 + code)) - 16 >= limit).unwrap_or(7) << 1;
    let is_too_wide = first & 1 == 1 && first & WINDOW_BITS > needed;
    let first = [if is_too_wide { first & !WINDOW_BITS | needed } else { first }];
    brotli_decompressor::Decompressor::new(first.chain(rest), 4096).take(limit as u64).read_to_end(plain).ok()
}

/// Checksums are passed over: they cost time, and a wrong one would not change what is inspected.
fn gunzip(mut data: &[u8], end: usize, plain: &mut Vec<u8>) -> bool {
    for _ in 0..MEMBER_LIMIT {
        let Some(stream) = skip_gzip_header(data) else { return true };
        let Some(rest) = inflate(stream, end, plain) else { return false };
        data = rest.get(GZIP_TRAILER_SIZE..).unwrap_or_default();
    }
    data.is_empty()
}

/// RFC 1952, section 2.3.
fn skip_gzip_header(data: &[u8]) -> Option<&[u8]> {
    let ([0x1f, 0x8b, _, flags, ..], mut rest) = data.split_first_chunk::<10>()? else { return None };
    let [has_checksum, has_extra, has_name, has_comment] = [2, 4, 8, 16].map(|bit| flags & bit != 0);
    if has_extra {
        rest = rest.get(2 + little_endian::<2>(rest, 0)?..)?;
    }
    for _ in 0..u8::from(has_name) + u8::from(has_comment) {
        rest = split_once(rest, 0)?.1;
    }
    rest.get(if has_checksum { 2 } else { 0 }..)
}

/// Grows `plain` to `end` at most. Returns what follows the deflate stream, or `None` if it is corrupt.
fn inflate<'a>(stream: &'a [u8], end: usize, plain: &mut Vec<u8>) -> Option<&'a [u8]> {
    let (mut inflater, start) = (Decompress::new(false), plain.len());
    // Room for most bodies at once, which spares the inflater from keeping a window.
    let mut room = (stream.len() * 5).clamp(256, 128 * 1024);
    loop {
        let (read, written) = (inflater.total_in() as usize, plain.len());
        let room_end = end.min(written + room);
        plain.resize(room_end, 0);
        let status = inflater.decompress(&stream[read..], &mut plain[written..], FlushDecompress::None);
        plain.truncate(start + inflater.total_out() as usize);
        if status.ok()? == Status::StreamEnd {
            return Some(&stream[inflater.total_in() as usize..]);
        }
        if plain.len() < room_end || plain.len() == end {
            return Some(&[]);
        }
        room *= 2;
    }
}
