//! Second conditions on patterns, by which a device can drop matches that would lead nowhere.

use std::collections::HashMap;

/// A DFA that says whether a whole buffer is of interest.
#[derive(Clone, Debug)]
pub struct Guard {
    /// Each byte's class.
    pub classes: [u8; 256],
    /// The length of a row: a column for each class, and a last one for the end of the buffer.
    pub columns: u16,
    /// The rows of the states from [`Guard::START`] up. The last column holds only the two verdicts.
    pub transitions: Vec<u16>,
}

impl Guard {
    /// The verdict that the buffer is of no interest. It has no row.
    pub const REJECT: u16 = 0;
    /// The other verdict. It has no row.
    pub const ACCEPT: u16 = 1;
    /// The state in which a walk starts.
    pub const START: u16 = 2;

    /// The plainest statement of what the fields mean.
    ///
    /// # Panics
    /// If a class or a state has no cell.
    pub fn accepts(&self, buffer: &[u8]) -> bool {
        let classes = buffer.iter().map(|&byte| u16::from(self.classes[usize::from(byte)]));
        let mut state = Self::START;
        for column in classes.chain([self.columns - 1]) {
            let row = usize::from(state - Self::START) * usize::from(self.columns);
            state = self.transitions[row + usize::from(column)];
            if state < Self::START {
                break;
            }
        }
        state != Self::REJECT
    }
}

/// The guards of a pattern set.
///
/// In a [guarded search](crate::Batch::add_guarded_search), a back end may leave out a match whose pattern
/// has guards, if none of them accepts the search's range.
#[derive(Clone, Debug, Default)]
pub struct Guards {
    guards: Vec<Guard>,
    by_pattern: HashMap<(u32, u32), Vec<u32>>,
}

impl Guards {
    /// Returns the guard's number.
    pub fn add(&mut self, guard: Guard) -> u32 {
        self.guards.push(guard);
        self.guards.len() as u32 - 1
    }

    /// Gives a pattern the guards of these numbers.
    pub fn attach(&mut self, group: u32, pattern: u32, numbers: Vec<u32>) {
        self.by_pattern.insert((group, pattern), numbers);
    }

    /// Every guard, by number.
    pub fn all(&self) -> &[Guard] {
        &self.guards
    }

    /// The numbers of a pattern's guards.
    pub fn of_pattern(&self, group: u32, pattern: u32) -> &[u32] {
        self.by_pattern.get(&(group, pattern)).map_or(&[], Vec::as_slice)
    }
}
