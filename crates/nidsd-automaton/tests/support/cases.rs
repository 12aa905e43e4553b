//! Seeded cases, with the answers of a naive search. The tests of every back end include this file.

use fastrand::Rng;
use nidsd_automaton::{Backend, Batch, Layout, Match, PatternSet};

pub struct Case {
    pub groups: Vec<Vec<Vec<u8>>>,
    pub batch: Batch,
}

impl Case {
    /// One group, searched for in all of `text`.
    pub fn single(patterns: Vec<Vec<u8>>, text: &[u8]) -> Self {
        let mut batch = Batch::default();
        batch.bytes_mut().extend_from_slice(text);
        batch.add_search(0, 0..text.len());
        Self { groups: vec![patterns], batch }
    }

    /// More states than 16 bits can number.
    pub fn with_many_states() -> Self {
        let mut rng = Rng::with_seed(1);
        let patterns: Vec<Vec<u8>> =
            (0..700).map(|_| (0..100).map(|_| rng.u8(b'a'..b'h')).collect()).collect();
        Self::single(patterns.clone(), &patterns[650..].concat())
    }

    /// Small alphabets, runs of one byte and damaged copies of patterns make matches and near misses
    /// common, also across the ends of ranges.
    pub fn random(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let every_byte: Vec<u8> = (0..=u8::MAX).collect();
        let alphabets: [&[u8]; 4] = [b"aAb\0", b"@`[{zZ\0\x10\xc1\xe1\xff", b"etaoinshETA ./=0", &every_byte];
        let alphabet = alphabets[rng.usize(..alphabets.len())];
        let groups: Vec<_> = (0..rng.usize(1..4)).map(|_| random_group(rng, alphabet)).collect();

        let mut batch = Batch::default();
        let patterns: Vec<_> = groups.iter().flatten().collect();
        let len = [0, 40, 700, 10_000][rng.usize(..4)];
        while batch.bytes().len() < len {
            let mut stretch = match rng.choice(&patterns) {
                Some(pattern) if rng.bool() => pattern.to_vec(),
                _ => random_bytes(rng, alphabet, 1..150),
            };
            let at = rng.usize(..stretch.len());
            match rng.u8(..4) {
                0 => stretch[at] ^= 1 << rng.u8(..8),
                1 => stretch.make_ascii_uppercase(),
                _ => {}
            }
            batch.bytes_mut().append(&mut stretch);
        }
        let len = batch.bytes().len();
        for _ in 0..rng.usize(..12) {
            let start = rng.usize(..=len);
            let range =
                [0..len, start..len, start..rng.usize(start..=len), start..len.min(start + rng.usize(..70))];
            batch.add_search(rng.u32(..groups.len() as u32), range[rng.usize(..4)].clone());
        }
        Self { groups, batch }
    }

    /// Asserts that `backend`, made from `groups`, finds what a naive search does.
    pub fn check(&self, backend: &mut impl Backend, label: &str) {
        let mut matches = vec![Match { search: 9, pattern: 9, end: 9 }];
        backend.submit(&self.batch).unwrap();
        backend.collect(&self.batch, &mut matches).unwrap();
        self.check_matches(matches, label);
    }

    /// The same, for a back end on which every second pattern is case-sensitive.
    pub fn check_mixed_case<B: Backend>(&self, backend_of: impl FnOnce(PatternSet) -> B, label: &str) {
        let cases = [nidsd_automaton::Case::Insensitive, nidsd_automaton::Case::Sensitive];
        let groups =
            self.groups.iter().map(|group| Vec::from_iter(group.iter().zip(cases.into_iter().cycle())));
        let mut backend =
            backend_of(PatternSet::compile_with_case(&Vec::from_iter(groups), Layout::Auto).unwrap());
        let mut matches = Vec::new();
        backend.submit(&self.batch).unwrap();
        backend.collect(&self.batch, &mut matches).unwrap();
        self.compare(matches, |pattern| pattern % 2 == 1, label);
    }

    pub fn check_matches(&self, matches: Vec<Match>, label: &str) {
        self.compare(matches, |_| false, label);
    }

    fn compare(&self, mut matches: Vec<Match>, is_case_sensitive: fn(u32) -> bool, label: &str) {
        assert!(matches.is_sorted_by_key(|found| found.search), "{label}: not sorted by search");
        matches.sort_unstable();
        let expected = self.naive_matches(is_case_sensitive);
        let difference = matches.iter().zip(&expected).find(|(found, expected)| found != expected);
        assert_eq!((difference, matches.len()), (None, expected.len()), "{label}");
    }

    fn naive_matches(&self, is_case_sensitive: fn(u32) -> bool) -> Vec<Match> {
        let mut matches = Vec::new();
        for (search, request) in (0..).zip(self.batch.searches()) {
            let text = &self.batch.bytes()[request.range.clone()];
            for (pattern, bytes) in (0..).zip(&self.groups[request.group as usize]) {
                let windows = (bytes.len() as u32..).zip(text.windows(bytes.len()));
                let found = windows.filter(|(_, window)| {
                    if is_case_sensitive(pattern) {
                        window == bytes
                    } else {
                        window.eq_ignore_ascii_case(bytes)
                    }
                });
                matches.extend(found.map(|(end, _)| Match { search, pattern, end }));
            }
        }
        matches
    }
}

fn random_group(rng: &mut Rng, alphabet: &[u8]) -> Vec<Vec<u8>> {
    let count = [0, 1, 3, 8, 20, 50, 120, 300][rng.usize(..8)];
    let lens = [1..4, 1..17, 4..8, 4..17, 7..17, 2..200][rng.usize(..6)].clone();
    let mut patterns: Vec<_> = (0..count).map(|_| random_bytes(rng, alphabet, lens.clone())).collect();
    patterns.extend(rng.choice(patterns.clone()));
    patterns
}

fn random_bytes(rng: &mut Rng, alphabet: &[u8], lens: std::ops::Range<usize>) -> Vec<u8> {
    let len = rng.usize(lens);
    let mut bytes: Vec<u8> = (0..len).map(|_| alphabet[rng.usize(..alphabet.len())]).collect();
    if rng.u8(..5) == 0 {
        bytes[rng.usize(..2)..len.saturating_sub(rng.usize(..2)).max(1)].fill(alphabet[rng.usize(..2)]);
    }
    bytes
}
