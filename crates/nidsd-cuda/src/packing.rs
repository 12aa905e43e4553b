//! Lays a batch out as the kernel's input: the searched bytes without gaps, a chunk of them for each thread,
//! and a tile of one group's chunks for each block.

use std::ops::Range;

use nidsd_automaton::{BackendError, Batch};

use crate::kernel::{CLASS_QUADS, IS_GUARDED, QUAD_BYTES, Quad, THREADS};
use crate::tables::Shape;

/// A block copies at most this many bytes of table for each that it searches. More would cost what it saves.
const SHARED_BYTES_PER_BYTE: usize = 4;

#[derive(Default)]
pub(crate) struct Packing {
    /// The parts of the batch's bytes that make up the text, in order.
    spans: Vec<Range<usize>>,
    text_len: usize,
    /// The searches that have chunks, each with its offset in the text.
    placed: Vec<(u32, u32)>,
    by_group: Vec<Load>,
    chunk_count: usize,
    pub tile_count: usize,
    pub searched_bytes: u64,
}

#[derive(Clone, Copy, Default)]
struct Load {
    chunks: usize,
    bytes: usize,
    /// While writing, where its next chunk goes.
    next_quad: usize,
}

impl Packing {
    /// Takes the searches of these `lengths` from a valid batch.
    pub fn plan(
        &mut self,
        batch: &Batch,
        lengths: Range<usize>,
        shapes: &[Shape],
    ) -> Result<(), BackendError> {
        self.spans.clear();
        self.placed.clear();
        self.by_group.clear();
        self.by_group.resize(shapes.len(), Load::default());
        (self.text_len, self.searched_bytes) = (0, 0);
        for (index, search) in
            (0..).zip(batch.searches()).filter(|(_, search)| lengths.contains(&search.range.len()))
        {
            let (group, len) = (search.group as usize, search.range.len());
            self.searched_bytes += len as u64;
            if shapes[group].chunk_len > 0 && len > 0 {
                let offset = self.place(search.range.clone());
                self.placed.push((index, offset as u32));
                self.by_group[group].chunks += len.div_ceil(shapes[group].chunk_len);
                self.by_group[group].bytes += len;
            }
        }
        self.chunk_count = self.by_group.iter().map(|load| load.chunks).sum();
        self.tile_count = self.by_group.iter().map(|load| load.chunks.div_ceil(THREADS)).sum();
        let fits =
            u32::try_from(self.quads() * QUAD_BYTES).is_ok() && batch.searches().len() <= IS_GUARDED as usize;
        fits.then_some(()).ok_or(BackendError::BatchTooLarge)
    }

    /// Returns the range's offset in the text. Searches of one buffer tend to follow each other, so a range
    /// that starts in the latest span shares its bytes.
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

    pub fn first_tile(&self) -> usize {
        self.text_len.div_ceil(QUAD_BYTES) + self.chunk_count
    }

    /// The size of the input.
    pub fn quads(&self) -> usize {
        self.first_tile() + self.tile_count
    }

    /// Fills `input` from the batch that was planned.
    pub fn write(&mut self, batch: &Batch, shapes: &[Shape], input: &mut [Quad]) {
        let mut text: &mut [u8] = bytemuck::cast_slice_mut(input);
        for span in &self.spans {
            let (room, rest) = text.split_at_mut(span.len());
            room.copy_from_slice(&batch.bytes()[span.clone()]);
            text = rest;
        }

        let (mut next_chunk, mut next_tile) = (self.text_len.div_ceil(QUAD_BYTES), self.first_tile());
        for (group, load) in self.by_group.iter_mut().enumerate() {
            load.next_quad = next_chunk;
            for first in (0..load.chunks).step_by(THREADS) {
                let count = THREADS.min(load.chunks - first);
                let worthwhile = load.bytes / load.chunks * count * SHARED_BYTES_PER_BYTE / QUAD_BYTES;
                let shared_quads = shapes[group].shared_quads.min(CLASS_QUADS + worthwhile);
                input[next_tile] = [group, next_chunk, count, shared_quads].map(|word| word as u32);
                (next_chunk, next_tile) = (next_chunk + count, next_tile + 1);
            }
        }

        for &(index, range_start) in &self.placed {
            let search = &batch.searches()[index as usize];
            let (group, range_end) = (search.group as usize, range_start + search.range.len() as u32);
            let label = if search.is_guarded { index | IS_GUARDED } else { index };
            for start in (range_start..range_end).step_by(shapes[group].chunk_len) {
                input[self.by_group[group].next_quad] = [label, range_start, range_end, start];
                self.by_group[group].next_quad += 1;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_searched_bytes_are_sent_and_chunks_are_tiled_by_group() {
        let shapes = [512, 0, 512].map(|chunk_len| Shape { chunk_len, shared_quads: 100 });
        let mut batch = Batch::default();
        batch.bytes_mut().extend((0..2000).map(|at| at as u8));
        for (group, range) in [(0, 100..110), (2, 105..120), (1, 0..2000), (0, 7..7), (0, 50..53)] {
            batch.add_search(group, range);
        }
        batch.add_guarded_search(0, 1000..1600);
        let mut packing = Packing::default();
        packing.plan(&batch, 4..usize::MAX, &shapes).unwrap();
        let mut input = vec![[0; 4]; packing.quads()];
        packing.write(&batch, &shapes, &mut input);

        let text = [&batch.bytes()[100..120], &batch.bytes()[1000..1600]].concat();
        assert_eq!(bytemuck::cast_slice::<_, u8>(&input)[..620], text);
        let long = 5 | IS_GUARDED;
        assert_eq!(input[39..43], [[0, 0, 10, 0], [long, 20, 620, 20], [long, 20, 620, 532], [1, 5, 20, 5]]);
        assert_eq!(input[43..], [[0, 39, 3, 100], [2, 42, 1, 19]]);
        assert_eq!(packing.searched_bytes, 10 + 15 + 2000 + 600);
    }
}
