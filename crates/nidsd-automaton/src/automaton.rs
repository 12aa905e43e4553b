//! The tables that back ends walk.

/// Ends a list of patterns.
pub const NO_PATTERN: u32 = u32::MAX;

/// One group's Aho-Corasick automaton. Walks start in state 0.
///
/// Both layouts share this form: the full one is the case where every state is dense. The fields are
/// public for back ends, and [`Automaton::next_state`] is the plainest statement of what they mean.
#[derive(Debug)]
#[non_exhaustive]
pub struct Automaton {
    /// Each byte's class. Bytes that no pattern tells apart share one.
    pub classes: [u8; 256],
    /// The number of classes, which is the length of a dense row.
    pub class_count: u32,
    /// States below this have a dense row, at `state * class_count`.
    pub dense_count: u32,
    /// The dense rows, then the cells of the bands.
    pub transitions: Transitions,
    /// The bands of the states from `dense_count` up.
    pub bands: Vec<Band>,
    /// The lowest state in which a pattern ends. All such states are consecutive.
    pub first_match_state: u32,
    /// For each state in which a pattern ends, the head of its list of patterns.
    pub first_pattern: Vec<u32>,
    /// For each pattern, the next in its list, or [`NO_PATTERN`].
    pub next_pattern: Vec<u32>,
}

/// Next states, in the smallest type that holds them.
#[derive(Debug)]
pub enum Transitions {
    /// For up to 65,536 states.
    Narrow(Vec<u16>),
    /// For more.
    Wide(Vec<u32>),
}

/// The span of a row from its first to its last trie edge.
#[derive(Clone, Copy, Debug)]
pub struct Band {
    /// The index of the first cell in the transitions. A cell of 0 means no edge.
    pub start: u32,
    /// The state in which to try again when there is no edge.
    pub fail: u32,
    /// The class of the first cell.
    pub first_class: u16,
    /// The number of cells.
    pub len: u16,
}

impl Automaton {
    /// The state after `byte`.
    ///
    /// # Panics
    /// If `state` is not a state of this automaton.
    pub fn next_state(&self, state: u32, byte: u8) -> u32 {
        match &self.transitions {
            Transitions::Narrow(cells) => self.next_state_in(cells, state, byte),
            Transitions::Wide(cells) => self.next_state_in(cells, state, byte),
        }
    }

    /// [`Automaton::next_state`] for a loop that has already taken `cells` out of the transitions.
    #[inline(always)]
    pub fn next_state_in<S: Copy + Into<u32>>(&self, cells: &[S], mut state: u32, byte: u8) -> u32 {
        let class = u32::from(self.classes[usize::from(byte)]);
        while state >= self.dense_count {
            let band = &self.bands[(state - self.dense_count) as usize];
            let column = class.wrapping_sub(band.first_class.into());
            if column < band.len.into() {
                let next = cells[(band.start + column) as usize].into();
                if next != 0 {
                    return next;
                }
            }
            state = band.fail;
        }
        cells[(state * self.class_count + class) as usize].into()
    }

    /// Whether a pattern ends at the byte that led to `state`.
    #[inline(always)]
    pub fn is_match(&self, state: u32) -> bool {
        (state.wrapping_sub(self.first_match_state) as usize) < self.first_pattern.len()
    }

    /// The patterns that end at the byte that led to `state`, longest first.
    #[inline]
    pub fn patterns_ending_at(&self, state: u32) -> impl Iterator<Item = u32> {
        let first = self.first_pattern.get(state.wrapping_sub(self.first_match_state) as usize).copied();
        std::iter::successors(first, |&pattern| {
            Some(self.next_pattern[pattern as usize]).filter(|&next| next != NO_PATTERN)
        })
    }

    /// The number of states.
    pub fn state_count(&self) -> usize {
        self.dense_count as usize + self.bands.len()
    }

    /// The size of the tables.
    pub fn memory_bytes(&self) -> usize {
        let transitions = match &self.transitions {
            Transitions::Narrow(cells) => size_of_val(&**cells),
            Transitions::Wide(cells) => size_of_val(&**cells),
        };
        let lists = size_of_val(&*self.first_pattern) + size_of_val(&*self.next_pattern);
        size_of::<Self>() + transitions + size_of_val(&*self.bands) + lists
    }
}
