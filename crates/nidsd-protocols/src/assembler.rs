//! Whole lines, heads and records out of a stream that is cut anywhere.
//!
//! Each method takes bytes off the front of `input`. What it returns borrows from the input when it lay
//! there whole, so only a unit that straddles a cut is copied. `None` means that the input ran out.

use std::borrow::Cow;
use std::mem;

use memchr::{memchr, memchr_iter};

#[derive(Default)]
pub(crate) struct Assembler {
    held: Vec<u8>,
}

impl Assembler {
    /// A line with its line feed. A line longer than `limit` comes in pieces of that length.
    pub fn line<'a>(&mut self, input: &mut &'a [u8], limit: usize) -> Option<Cow<'a, [u8]>> {
        self.delimited(input, limit, |_, window| memchr(b'\n', window))
    }

    /// Lines up to and including the first empty one that follows another, or `limit` bytes.
    pub fn head<'a>(&mut self, input: &mut &'a [u8], limit: usize) -> Option<Cow<'a, [u8]>> {
        self.delimited(input, limit, |held, window| {
            memchr_iter(b'\n', window).find(|&at| {
                let mut before = window[..at].iter().rev().chain(held.iter().rev());
                matches!((before.next(), before.next()), (Some(b'\n'), _) | (Some(b'\r'), Some(b'\n')))
            })
        })
    }

    fn delimited<'a>(
        &mut self,
        input: &mut &'a [u8],
        limit: usize,
        find_last_byte: impl FnOnce(&[u8], &[u8]) -> Option<usize>,
    ) -> Option<Cow<'a, [u8]>> {
        let room = limit.saturating_sub(self.held.len());
        let length = find_last_byte(&self.held, &input[..room.min(input.len())]).map_or(room, |at| at + 1);
        self.exact(input, self.held.len() + length)
    }

    /// `length` bytes, counting those held.
    pub fn exact<'a>(&mut self, input: &mut &'a [u8], length: usize) -> Option<Cow<'a, [u8]>> {
        if self.held.is_empty() && input.len() >= length {
            return Some(Cow::Borrowed(take(input, length as u64)));
        }
        self.fill(input, length).then(|| Cow::Owned(self.take()))
    }

    /// The next `N` bytes, counting those held, which the next call sees again.
    pub fn peek<const N: usize>(&mut self, input: &mut &[u8]) -> Option<[u8; N]> {
        if self.held.is_empty() && input.len() >= N {
            return input.first_chunk().copied();
        }
        self.fill(input, N);
        self.held.first_chunk().copied()
    }

    /// Forgets the first of the bytes that `peek` showed.
    pub fn drop_byte(&mut self, input: &mut &[u8]) {
        if self.held.is_empty() {
            take(input, 1);
        } else {
            self.held.remove(0);
        }
    }

    fn fill(&mut self, input: &mut &[u8], length: usize) -> bool {
        self.held.extend_from_slice(take(input, length.saturating_sub(self.held.len()) as u64));
        self.held.len() >= length
    }

    /// Makes `bytes` the start of the next unit.
    pub fn hold(&mut self, bytes: &[u8]) {
        self.held.extend_from_slice(bytes);
    }

    pub fn held(&self) -> &[u8] {
        &self.held
    }

    /// The unfinished unit.
    pub fn take(&mut self) -> Vec<u8> {
        mem::take(&mut self.held)
    }

    pub fn memory(&self) -> usize {
        self.held.capacity()
    }
}

/// Takes up to `length` bytes off the front of `input`.
pub(crate) fn take<'a>(input: &mut &'a [u8], length: u64) -> &'a [u8] {
    let (front, rest) = input.split_at(length.min(input.len() as u64) as usize);
    *input = rest;
    front
}

/// Takes up to `remaining` bytes off the front of `input`, and counts them off.
pub(crate) fn take_counted<'a>(input: &mut &'a [u8], remaining: &mut u64) -> &'a [u8] {
    let front = take(input, *remaining);
    *remaining -= front.len() as u64;
    front
}
