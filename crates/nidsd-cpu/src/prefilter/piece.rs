//! The padded piece of text that the filters work on.

use crate::vector::BLOCK;

/// Enough for the cache misses of several marks to overlap, and little beside the filter's table.
pub(crate) const PIECE_LEN: usize = 8192;

/// Bytes that are read before a piece, since a window may start one byte before its pattern.
pub(crate) const FRONT_PAD: usize = 1;

/// Bytes that are read after a piece, since filters take whole blocks.
pub(crate) const BACK_PAD: usize = BLOCK + 16;

/// A pattern's index in its group, and its bytes.
pub(super) type Pattern<'a> = (u32, &'a [u8]);

/// The part of a range that is being searched.
#[derive(Clone, Copy)]
pub(super) struct Piece<'a> {
    /// `FRONT_PAD` bytes, then the piece's `len`, then `BACK_PAD`. Padding can only add false marks.
    pub text: &'a [u8],
    pub len: usize,
    /// Matches that end within this many bytes belong to the piece before.
    pub lead_in: usize,
    /// The offset of the first byte within the range.
    pub origin: usize,
    pub search: u32,
}

/// The `N` bytes at `at`, which padding keeps in bounds.
#[inline(always)]
pub(super) fn bytes_at<const N: usize>(bytes: &[u8], at: usize) -> &[u8; N] {
    bytes[at..at + N].try_into().expect("the slice has N bytes")
}
