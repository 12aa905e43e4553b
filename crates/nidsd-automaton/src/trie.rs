//! The classic Aho-Corasick trie with failure links, from which both layouts are derived.

use std::ops::Range;

use crate::automaton::NO_PATTERN;

/// Nodes are in breadth-first order, so a node's children are adjacent and sorted by byte, and its
/// failure link points to an earlier node.
pub(crate) struct Trie {
    pub nodes: Vec<Node>,
    /// For each pattern, the next one that ends wherever it does.
    pub next_pattern: Vec<u32>,
}

pub(crate) struct Node {
    /// The byte on the edge from the parent.
    pub byte: u8,
    pub children: Range<usize>,
    /// The node of the longest proper suffix.
    pub fail: usize,
    /// The head of the list of patterns that end here, those of suffixes included.
    pub first_pattern: u32,
}

impl Trie {
    pub fn new(patterns: &[&[u8]]) -> Self {
        let mut sorted: Vec<usize> = (0..patterns.len()).collect();
        sorted.sort_by_key(|&pattern| patterns[pattern]);
        let root = Node { byte: 0, children: 0..0, fail: 0, first_pattern: NO_PATTERN };
        let mut trie = Self { nodes: vec![root], next_pattern: vec![NO_PATTERN; patterns.len()] };

        // Each node of a level, with the sorted patterns that go on past it.
        let mut level = vec![(0, &sorted[..])];
        let mut depth = 0;
        while !level.is_empty() {
            for (parent, below) in std::mem::take(&mut level) {
                let first_child = trie.nodes.len();
                for run in below.chunk_by(|&a, &b| patterns[a][depth] == patterns[b][depth]) {
                    let (ending, longer) =
                        run.split_at(run.partition_point(|&p| patterns[p].len() == depth + 1));
                    level.push((trie.nodes.len(), longer));
                    trie.add_child(parent, patterns[run[0]][depth], ending);
                }
                trie.nodes[parent].children = first_child..trie.nodes.len();
            }
            depth += 1;
        }
        trie
    }

    fn add_child(&mut self, parent: usize, byte: u8, ending: &[usize]) {
        let fail = if parent == 0 { 0 } else { self.follow(self.nodes[parent].fail, byte) };
        let mut first_pattern = self.nodes[fail].first_pattern;
        for &pattern in ending {
            self.next_pattern[pattern] = std::mem::replace(&mut first_pattern, pattern as u32);
        }
        self.nodes.push(Node { byte, children: 0..0, fail, first_pattern });
    }

    fn follow(&self, mut node: usize, byte: u8) -> usize {
        loop {
            let Node { children, fail, .. } = &self.nodes[node];
            match self.nodes[children.clone()].binary_search_by_key(&byte, |child| child.byte) {
                Ok(index) => return children.start + index,
                Err(_) if node == 0 => return 0,
                Err(_) => node = *fail,
            }
        }
    }
}
