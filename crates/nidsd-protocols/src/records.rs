//! Splits a stream into records whose fixed-size header gives their length.

use std::borrow::Cow;

use crate::assembler::{Assembler, take_counted};
use crate::output::Sink;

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
        take_counted(input, &mut self.skip);
        let length = loop {
            if let Some(length) = self.length {
                break length;
            }
            self.length = measure(&self.assembler.peek(input)?).filter(|&length| length >= N);
            if self.length.is_none() {
                self.assembler.drop_byte(input);
                sink.unparsed(1);
            }
        };
        let record = self.assembler.exact(input, length.min(limit))?;
        (self.length, self.skip) = (None, (length - record.len()) as u64);
        Some(record)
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

    /// Whether a gap of `lost` bytes would end inside the current record.
    pub fn spans(&self, lost: u64) -> bool {
        lost <= self.length.map_or(self.skip, |length| (length - self.assembler.held().len()) as u64)
    }

    pub fn memory(&self) -> usize {
        self.assembler.memory()
    }
}
