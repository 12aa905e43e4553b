//! Plans what goes to the device: the searched bytes without gaps, and a chunk of them for each thread.

use std::ops::Range;

use nidsd_automaton::{BackendError, Batch, PatternSet};

/// Short enough that a batch of megabytes makes thousands of threads, of about equal work.
const CHUNK_LEN: usize = 512;

/// The kernel's `Chunk`: search, group, start of the range, start of the lead-in, start, end.
pub(crate) type Chunk = [u32; 6];

#[derive(Default)]
pub(crate) struct Packing {
    /// The parts of the batch's bytes that make up the packed text, in order.
    pub spans: Vec<Range<usize>>,
    pub text_len: usize,
    pub chunks: Vec<Chunk>,
}

impl Packing {
    pub fn plan(&mut self, batch: &Batch, patterns: &PatternSet) -> Result<(), BackendError> {
        batch.validate(patterns)?;
        self.spans.clear();
        self.chunks.clear();
        self.text_len = 0;
        for (index, search) in (0..).zip(batch.searches()) {
            let longest = patterns.groups()[search.group as usize].longest_pattern();
            if longest == 0 || search.range.is_empty() {
                continue;
            }
            let range_start = self.place(search.range.clone());
            u32::try_from(self.text_len).map_err(|_| BackendError::BatchTooLarge)?;
            let (range_end, chunk_len) = (range_start + search.range.len(), CHUNK_LEN.max(2 * longest));
            self.chunks.extend((range_start..range_end).step_by(chunk_len).map(|start| {
                let lead_in = start.saturating_sub(longest - 1).max(range_start);
                let end = range_end.min(start + chunk_len);
                [index, search.group, range_start as u32, lead_in as u32, start as u32, end as u32]
            }));
        }
        u32::try_from(self.chunks.len()).map(drop).map_err(|_| BackendError::BatchTooLarge)
    }

    /// Returns the range's offset in the packed text. Searches of one buffer tend to follow each other,
    /// so a range that starts in the latest span shares its bytes.
    fn place(&mut self, range: Range<usize>) -> usize {
        match self.spans.last_mut() {
            Some(span) if (span.start..=span.end).contains(&range.start) => {
                let offset = self.text_len - (span.end - range.start);
                self.text_len += range.end.saturating_sub(span.end);
                span.end = span.end.max(range.end);
                offset
            }
            _ => {
                let offset = self.text_len;
                self.text_len += range.len();
                self.spans.push(range);
                offset
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use nidsd_automaton::Layout;

    use super::*;

    #[test]
    fn only_searched_bytes_are_sent_and_neighbours_share_them() {
        let patterns = PatternSet::compile(&[vec!["abcd"], vec![]], Layout::Auto).unwrap();
        let mut batch = Batch::default();
        batch.bytes_mut().resize(2000, 0);
        for (group, range) in [(0, 100..110), (0, 105..120), (1, 0..2000), (0, 7..7), (0, 1000..1600)] {
            batch.add_search(group, range);
        }
        let mut packing = Packing::default();
        packing.plan(&batch, &patterns).unwrap();

        assert_eq!((packing.spans, packing.text_len), (vec![100..120, 1000..1600], 620));
        let chunks =
            [[0, 0, 0, 0, 0, 10], [1, 0, 5, 5, 5, 20], [4, 0, 20, 20, 20, 532], [4, 0, 20, 529, 532, 620]];
        assert_eq!(packing.chunks, chunks);
    }
}
