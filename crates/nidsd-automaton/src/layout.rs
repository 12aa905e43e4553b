//! Lays a trie out as tables.

use crate::automaton::{Automaton, Band, NO_PATTERN, Transitions};
use crate::trie::Trie;

/// The largest full table that `Auto` accepts. Past a core's cache, small beats branch-free.
const AUTO_FULL_BYTES: usize = 1 << 20;

/// The compact layout keeps one state in this many dense. Walks spend most of their time in the
/// shallowest states, and this share costs about as much memory as all the bands.
const STATES_PER_DENSE_ROW: usize = 48;

/// How an automaton's transitions are stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    /// The back end may use any method. Where it needs an automaton, small ones are full and large ones
    /// compact.
    #[default]
    Auto,
    /// A next state for every state and byte class.
    Full,
    /// All but the shallowest states store only the span from their first to their last trie edge.
    Compact,
}

pub(crate) fn build(patterns: &[&[u8]], layout: Layout) -> Automaton {
    let trie = Trie::new(patterns);
    let state_count = trie.nodes.len();
    let (classes, class_count) = byte_classes(&trie);
    let narrow = state_count <= 1 << u16::BITS;
    let full_bytes = state_count * class_count * if narrow { 2 } else { 4 };
    let dense_count = match layout {
        Layout::Full => state_count,
        Layout::Auto if full_bytes <= AUTO_FULL_BYTES => state_count,
        Layout::Auto | Layout::Compact => state_count.div_ceil(STATES_PER_DENSE_ROW),
    };

    let order = order_states(&trie, dense_count);
    let mut state_of = vec![0; state_count];
    for (state, &node) in (0..).zip(&order) {
        state_of[node] = state;
    }
    let first_pattern = order.iter().map(|&node| trie.nodes[node].first_pattern);

    let rows = Rows { trie: &trie, classes: &classes, class_count, state_of: &state_of };
    let mut cells = rows.dense(dense_count);
    let bands = order[dense_count..].iter().map(|&node| rows.band(node, &mut cells)).collect();
    cells.shrink_to_fit();
    Automaton {
        classes,
        class_count: class_count as u32,
        dense_count: dense_count as u32,
        transitions: match narrow {
            true => Transitions::Narrow(cells.iter().map(|&state| state as u16).collect()),
            false => Transitions::Wide(cells),
        },
        bands,
        first_match_state: first_pattern.clone().take_while(|&pattern| pattern == NO_PATTERN).count() as u32,
        first_pattern: first_pattern.filter(|&pattern| pattern != NO_PATTERN).collect(),
        next_pattern: trie.next_pattern,
    }
}

/// Class 0 is every byte that no pattern has. Patterns have no capitals, so classes fit a byte.
fn byte_classes(trie: &Trie) -> ([u8; 256], usize) {
    let mut classes = [0; 256];
    for node in &trie.nodes[1..] {
        classes[usize::from(node.byte)] = 1;
    }
    let mut count = 1;
    for class in classes.iter_mut().filter(|class| **class != 0) {
        *class = count;
        count += 1;
    }
    classes.copy_within(usize::from(b'a')..=usize::from(b'z'), usize::from(b'A'));
    (classes, usize::from(count))
}

/// Dense states come first and matching states straddle the boundary, so that one comparison answers
/// each of "is it dense?" and "does it match?".
fn order_states(trie: &Trie, dense_count: usize) -> Vec<usize> {
    let mut order: Vec<usize> = (0..trie.nodes.len()).collect();
    let (dense, banded) = order.split_at_mut(dense_count);
    dense.sort_by_key(|&node| trie.nodes[node].first_pattern != NO_PATTERN);
    banded.sort_by_key(|&node| trie.nodes[node].first_pattern == NO_PATTERN);
    order
}

struct Rows<'a> {
    trie: &'a Trie,
    classes: &'a [u8; 256],
    class_count: usize,
    state_of: &'a [u32],
}

impl Rows<'_> {
    /// The node's edges as class and next state, by rising class.
    fn edges(&self, node: usize) -> impl DoubleEndedIterator<Item = (usize, u32)> {
        let class = |child: usize| usize::from(self.classes[usize::from(self.trie.nodes[child].byte)]);
        self.trie.nodes[node].children.clone().map(move |child| (class(child), self.state_of[child]))
    }

    fn dense(&self, dense_count: usize) -> Vec<u32> {
        let row_of = |node: usize| self.state_of[node] as usize * self.class_count;
        let mut cells = vec![0; dense_count * self.class_count];
        for node in 0..dense_count {
            let inherited = row_of(self.trie.nodes[node].fail);
            cells.copy_within(inherited..inherited + self.class_count, row_of(node));
            for (class, state) in self.edges(node) {
                cells[row_of(node) + class] = state;
            }
        }
        cells
    }

    fn band(&self, node: usize, cells: &mut Vec<u32>) -> Band {
        let start = cells.len();
        let first_class = self.edges(node).next().map_or(0, |(class, _)| class);
        for (class, state) in self.edges(node) {
            cells.resize(start + class - first_class, 0);
            cells.push(state);
        }
        Band {
            start: start as u32,
            fail: self.state_of[self.trie.nodes[node].fail],
            first_class: first_class as u16,
            len: (cells.len() - start) as u16,
        }
    }
}
