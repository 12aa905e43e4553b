//! Flattens every group's automaton into the one array of words that the kernel reads.

use nidsd_automaton::PatternSet;
use nidsd_automaton::parts::{Automaton, Band, Transitions};

use crate::CudaError;

/// The size of the kernel's `Automaton`.
const HEADER_WORDS: usize = 10;

pub(crate) fn flatten(patterns: &PatternSet) -> Result<Vec<u32>, CudaError> {
    let mut words = vec![0; patterns.groups().len() * HEADER_WORDS];
    for (index, group) in patterns.groups().iter().enumerate() {
        let header = append_automaton(&mut words, group.automaton());
        words[index * HEADER_WORDS..][..HEADER_WORDS].copy_from_slice(&header);
        u32::try_from(words.len()).map_err(|_| CudaError::TablesTooLarge)?;
    }
    Ok(words)
}

fn append_automaton(words: &mut Vec<u32>, automaton: &Automaton) -> [u32; HEADER_WORDS] {
    let band_words = |band: &Band| [band.start, band.fail, pack(&[band.first_class, band.len])];
    [
        automaton.class_count,
        automaton.dense_count,
        matches!(automaton.transitions, Transitions::Narrow(_)).into(),
        automaton.first_match_state,
        automaton.first_pattern.len() as u32,
        append(words, automaton.classes.as_chunks().0.iter().copied().map(u32::from_le_bytes)),
        match &automaton.transitions {
            Transitions::Narrow(cells) => append(words, cells.chunks(2).map(pack)),
            Transitions::Wide(cells) => append(words, cells.iter().copied()),
        },
        append(words, automaton.bands.iter().flat_map(band_words)),
        append(words, automaton.first_pattern.iter().copied()),
        append(words, automaton.next_pattern.iter().copied()),
    ]
}

/// Returns the offset of the array.
fn append(words: &mut Vec<u32>, array: impl Iterator<Item = u32>) -> u32 {
    let offset = words.len() as u32;
    words.extend(array);
    offset
}

/// One or two halves as a little-endian word.
fn pack(halves: &[u16]) -> u32 {
    halves.iter().rev().fold(0, |word, &half| word << 16 | u32::from(half))
}
