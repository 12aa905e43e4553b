//! Content codings: gzip, deflate and Brotli, up to two layers.

use std::io::{ErrorKind, Read};

use flate2::bufread::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use nidsd_types::Counter;

use crate::output::{Sink, Span};
use crate::text::is;

#[derive(Clone, Copy)]
enum Coding {
    /// Servers mix up gzip, zlib and bare deflate, so the first bytes choose among them.
    Flate,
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
                Some(Coding::Flate)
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

/// Stores `sent` with its codings undone, up to the body limit.
pub(super) fn decompress(codings: Codings, sent: &[u8], sink: &mut Sink<'_>) -> Span {
    let Some(outer) = codings.outer.filter(|_| !sent.is_empty()) else { return sink.store(sent) };
    let limit = sink.body_limit;
    let mut is_sound = true;
    let body = sink.write(|arena| match codings.inner {
        None => is_sound = undo(outer, sent, limit, arena),
        Some(inner) => {
            let mut middle = Vec::new();
            is_sound =
                undo(outer, sent, limit.saturating_mul(2), &mut middle) & undo(inner, &middle, limit, arena);
        }
    });
    if !is_sound {
        sink.count(Counter::DecompressionErrors, 1);
        sink.event("http.gzip_decompression_failed");
    }
    body
}

/// Returns false if the data is corrupt. Data that is merely cut short is not.
fn undo(coding: Coding, data: &[u8], limit: usize, plain: &mut Vec<u8>) -> bool {
    let start = plain.len();
    let mut read = |decoder: &mut dyn Read| decoder.take(limit as u64).read_to_end(plain);
    let result = match (coding, data) {
        (Coding::Brotli, _) => read(&mut brotli_decompressor::Decompressor::new(data, 4096)),
        (Coding::Flate, [0x1f, 0x8b, ..]) => read(&mut MultiGzDecoder::new(data)),
        (Coding::Flate, &[method, flags, ..])
            if method & 0x0f == 8 && u16::from_be_bytes([method, flags]) % 31 == 0 =>
        {
            read(&mut ZlibDecoder::new(data))
        }
        (Coding::Flate, _) => read(&mut DeflateDecoder::new(data)),
    };
    let Err(error) = result else { return true };
    if plain.len() == start {
        // A body that only claims to be compressed is inspected as it is.
        plain.extend_from_slice(&data[..data.len().min(limit)]);
        return false;
    }
    error.kind() == ErrorKind::UnexpectedEof
}
