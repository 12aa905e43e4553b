//! Divides the patterns into parts of about equal cost.
//! A batch of one flow may use a single group, so a large group is dealt out among all parts. A search costs
//! a pass over the bytes however few its patterns, so a small group goes whole to the part that has least.

use nidsd_automaton::PatternSet;

/// Up to this many patterns take one pass of the fastest filter.
const SMALL_GROUP: usize = 40;
/// Shorter patterns take a pass of their own, so they stay together.
const SHORTEST_LONG: usize = 4;
/// In the units of [`cost`].
const PASS_COST: usize = 500;

/// For each group, the indices of a part's patterns.
pub(crate) type Part = Vec<Vec<u32>>;

/// Shorter patterns are marked in vain more often.
fn cost(pattern: &[u8]) -> usize {
    1 + 16 / pattern.len()
}

pub(crate) fn divide(patterns: &PatternSet, count: usize) -> Vec<Part> {
    let mut parts = vec![vec![Vec::new(); patterns.groups().len()]; count];
    let mut totals = vec![0; count];
    for (index, group) in patterns.groups().iter().enumerate() {
        let is_small = group.patterns().len() <= SMALL_GROUP;
        let (together, mut loose): (Vec<_>, Vec<_>) =
            (0..).zip(group.patterns()).partition(|(_, bytes)| is_small || bytes.len() < SHORTEST_LONG);
        loose.sort_by_key(|(_, bytes)| bytes.len());

        let mut loads = vec![0; count];
        let bundles = [(&together[..], PASS_COST)].into_iter().chain(loose.chunks(1).map(|one| (one, 0)));
        for (bundle, fixed_cost) in bundles.filter(|(bundle, _)| !bundle.is_empty()) {
            let least = (0..count).min_by_key(|&part| (loads[part], totals[part])).unwrap_or(0);
            let added = fixed_cost + bundle.iter().map(|(_, bytes)| cost(bytes)).sum::<usize>();
            loads[least] += added;
            totals[least] += added;
            parts[least][index].extend(bundle.iter().map(|&(pattern, _)| pattern));
        }
    }
    parts
}

#[cfg(test)]
mod tests {
    use nidsd_automaton::Layout;

    use super::*;

    #[test]
    fn a_large_group_is_dealt_evenly_and_small_ones_go_whole() {
        let group = |count: usize| -> Vec<_> { (0..count).map(|at| vec![b'a'; 4 + at * at % 30]).collect() };
        let groups = [group(3000), group(10), group(10), group(10)];
        let parts = divide(&PatternSet::compile(&groups, Layout::Auto).unwrap(), 3);

        let cost_in = |part: &Part| part[0].iter().map(|&at| cost(&groups[0][at as usize])).sum::<usize>();
        let costs: Vec<_> = parts.iter().map(cost_in).collect();
        assert!(costs.iter().max().unwrap() - costs.iter().min().unwrap() <= 1, "{costs:?}");
        for part in &parts {
            let mut sizes: Vec<_> = part[1..].iter().map(Vec::len).collect();
            sizes.sort_unstable();
            assert_eq!(sizes, [0, 0, 10]);
        }
    }
}
