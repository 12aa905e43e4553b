//! Splits a stream into records whose header gives their length.

use std::borrow::Cow;

use crate::assembler::{Assembler, take, take_counted};
use crate::output::Sink;

/// What a record's first bytes say. Any but `NeedMore` must hold for every longer start too.
pub(crate) enum Extent {
    /// The whole record's, which is not 0.
    Length(usize),
    NeedMore,
    NoHeader,
}

/// One direction of a stream of records. After a bad header or a gap it slides on to the next good header.
#[derive(Default)]
pub(crate) struct Records {
    assembler: Assembler,
    /// The length of the record whose header has been read.
    length: Option<usize>,
    /// Bytes to pass over before the next header.
    skip: u64,
}

impl Records {
    /// The next record, header included and cut to `limit`. `measure` gives the whole length, which is at
    /// least `N`, from the first `N` bytes, or `None` if they are no header.
    pub fn next<'a, const N: usize>(
        &mut self,
        input: &mut &'a [u8],
        limit: usize,
        measure: impl Fn(&[u8; N]) -> Option<usize>,
        sink: &mut Sink<'_>,
    ) -> Option<Cow<'a, [u8]>> {
        self.length(input, measure, sink)?;
        self.take(input, limit)
    }

    /// The length of the next record, of which nothing is taken yet. `measure` is as for [`Self::next`].
    pub fn length<const N: usize>(
        &mut self,
        input: &mut &[u8],
        measure: impl Fn(&[u8; N]) -> Option<usize>,
        sink: &mut Sink<'_>,
    ) -> Option<usize> {
        self.rest(input);
        while self.length.is_none() {
            self.length = measure(&self.assembler.peek(input)?).filter(|&length| length >= N);
            if self.length.is_none() {
                self.assembler.drop_byte(input);
                sink.unparsed(1);
            }
        }
        self.length
    }

    /// As [`Self::length`], for a header of no fixed size. A record may not be cut to less than `measure` looks at.
    pub fn variable_length(
        &mut self,
        input: &mut &[u8],
        measure: impl Fn(&[u8]) -> Extent,
        sink: &mut Sink<'_>,
    ) -> Option<usize> {
        self.rest(input);
        while self.length.is_none() {
            let held = self.assembler.held();
            match measure(if held.is_empty() { input } else { held }) {
                Extent::Length(length) => self.length = Some(length),
                Extent::NeedMore if input.is_empty() => return None,
                Extent::NeedMore => self.assembler.hold(take(input, 1)),
                Extent::NoHeader => {
                    self.assembler.drop_byte(input);
                    sink.unparsed(1);
                }
            }
        }
        self.length
    }

    /// The first bytes of the record that [`Self::length`] found, which must have that many.
    pub fn peek<const N: usize>(&mut self, input: &mut &[u8]) -> Option<[u8; N]> {
        self.assembler.peek(input)
    }

    /// That record, cut to `limit`.
    pub fn take<'a>(&mut self, input: &mut &'a [u8], limit: usize) -> Option<Cow<'a, [u8]>> {
        let length = self.length?;
        let mut record = self.assembler.exact(input, length.min(limit))?;
        if record.len() > length {
            // The search for a header had looked further.
            self.assembler.hold(&record.to_mut().split_off(length));
        }
        (self.length, self.skip) = (None, (length - record.len()) as u64);
        Some(record)
    }

    /// What `input` has of the bytes that were cut off the last record. A parser streams bulk data this way.
    pub fn rest<'a>(&mut self, input: &mut &'a [u8]) -> &'a [u8] {
        take_counted(input, &mut self.skip)
    }

    /// Returns the start of the record that the gap cut short, if its header was whole.
    pub fn gap(&mut self, lost: u64, sink: &mut Sink<'_>) -> Option<Vec<u8>> {
        let held = self.assembler.take();
        let Some(length) = self.length.take() else {
            self.skip = self.skip.saturating_sub(lost);
            sink.unparsed(held.len());
            return None;
        };
        self.skip = ((length - held.len()) as u64).saturating_sub(lost);
        sink.unparsed(self.skip as usize);
        Some(held)
    }

    /// Whether the next byte starts a header.
    pub fn is_between_records(&self) -> bool {
        self.skip == 0 && self.assembler.held().is_empty()
    }

    /// Whether a gap of `lost` bytes would end inside the current record.
    pub fn spans(&self, lost: u64) -> bool {
        lost <= self.length.map_or(self.skip, |length| (length - self.assembler.held().len()) as u64)
    }

    pub fn memory(&self) -> usize {
        self.assembler.memory()
    }
}
