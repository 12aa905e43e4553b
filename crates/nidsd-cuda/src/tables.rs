//! Flattens every group's automaton, and the guards, into the one array of words that the kernel reads.

use nidsd_automaton::PatternSet;
use nidsd_automaton::parts::{Band, Group, Guard, Guards, Transitions};

use crate::CudaError;
use crate::kernel::{QUAD_BYTES, SHARED_QUADS};

/// The size of the kernel's `Automaton`.
const HEADER_WORDS: usize = 12;
const QUAD_WORDS: usize = QUAD_BYTES / size_of::<u32>();

/// Short enough that a megabyte makes thousands of threads, and long enough that describing it adds only 3%.
const CHUNK_LEN: usize = 512;

/// What packing needs to know of a group.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    /// 0 for a group with no patterns.
    pub chunk_len: usize,
    /// How much of its classes and transitions fits shared memory.
    pub shared_quads: usize,
}

pub(crate) struct Tables {
    pub words: Vec<u32>,
    pub shapes: Vec<Shape>,
}

impl Tables {
    pub fn new(patterns: &PatternSet, guards: &Guards) -> Result<Self, CudaError> {
        // No allocation can be empty.
        let words = vec![0; patterns.groups().len().max(1) * HEADER_WORDS];
        let mut tables = Self { words, shapes: Vec::new() };
        let guard_offsets: Vec<_> =
            guards.all().iter().map(|guard| tables.add_guard(guard)).collect::<Result<_, _>>()?;
        for (index, group) in patterns.groups().iter().enumerate() {
            let lists =
                (0..group.patterns().len() as u32).map(|pattern| guards.of_pattern(index as u32, pattern));
            let guard_lists = tables.add_guard_lists(lists, &guard_offsets)?;
            let header = tables.add_automaton(group, guard_lists);
            tables.words[index * HEADER_WORDS..][..HEADER_WORDS].copy_from_slice(&header);
            u32::try_from(tables.words.len()).map_err(|_| CudaError::TablesTooLarge)?;
        }
        Ok(tables)
    }

    /// A guard may come from anywhere, and the kernel checks no bounds.
    fn add_guard(&mut self, guard: &Guard) -> Result<u32, CudaError> {
        let columns = usize::from(guard.columns);
        let rows = guard.transitions.len().checked_div(columns).unwrap_or(0);
        let is_whole = rows > 0
            && guard.classes.iter().all(|&class| usize::from(class) < columns)
            && guard.transitions.iter().all(|&state| usize::from(state) < usize::from(Guard::START) + rows);
        let offset = self.append([guard.columns.into()]);
        self.append_classes(&guard.classes);
        self.append(guard.transitions.chunks(2).map(pack));
        is_whole.then_some(offset).ok_or(CudaError::BadGuard)
    }

    fn add_guard_lists<'a>(
        &mut self,
        lists: impl Iterator<Item = &'a [u32]>,
        guard_offsets: &[u32],
    ) -> Result<u32, CudaError> {
        let mut by_pattern = Vec::new();
        for list in lists {
            let offsets = list.iter().map(|&number| guard_offsets.get(number as usize).copied());
            let offsets = offsets.collect::<Option<Vec<_>>>().ok_or(CudaError::BadGuard)?;
            by_pattern.push(if list.is_empty() { 0 } else { self.append(offsets.into_iter().chain([0])) });
        }
        Ok(if by_pattern.iter().all(|&list| list == 0) { 0 } else { self.append(by_pattern) })
    }

    fn add_automaton(&mut self, group: &Group, guard_lists: u32) -> [u32; HEADER_WORDS] {
        let (automaton, longest) = (group.automaton(), group.longest_pattern());
        let start = self.align();
        let classes = self.append_classes(&automaton.classes);
        match &automaton.transitions {
            Transitions::Narrow(cells) => self.append(cells.chunks(2).map(pack)),
            Transitions::Wide(cells) => self.append(cells.iter().copied()),
        };
        let shared_quads = SHARED_QUADS.min((self.align() - start) / QUAD_WORDS);
        let chunk_len = if longest == 0 { 0 } else { CHUNK_LEN.max(2 * longest) };
        self.shapes.push(Shape { chunk_len, shared_quads });

        let band_words = |band: &Band| [band.start, band.fail, pack(&[band.first_class, band.len])];
        [
            automaton.class_count,
            automaton.dense_count,
            matches!(automaton.transitions, Transitions::Narrow(_)).into(),
            automaton.first_match_state,
            automaton.first_pattern.len() as u32,
            longest.saturating_sub(1) as u32,
            chunk_len as u32,
            classes,
            self.append(automaton.bands.iter().flat_map(band_words)),
            self.append(automaton.first_pattern.iter().copied()),
            self.append(automaton.next_pattern.iter().copied()),
            guard_lists,
        ]
    }

    /// Pads to a whole quad, and returns the length.
    fn align(&mut self) -> usize {
        self.words.resize(self.words.len().next_multiple_of(QUAD_WORDS), 0);
        self.words.len()
    }

    fn append_classes(&mut self, classes: &[u8; 256]) -> u32 {
        self.append(classes.as_chunks().0.iter().copied().map(u32::from_le_bytes))
    }

    /// Returns the offset of the array.
    fn append(&mut self, array: impl IntoIterator<Item = u32>) -> u32 {
        let offset = self.words.len() as u32;
        self.words.extend(array);
        offset
    }
}

/// One or two halves as a little-endian word.
fn pack(halves: &[u16]) -> u32 {
    halves.iter().rev().fold(0, |word, &half| word << 16 | u32::from(half))
}
