//! Finds the rules that list an address, among the thousands that block lists come as.

use nidsd_rules::{RangeSet, Rule};
use nidsd_types::Address;

use crate::RuleId;

/// A side with fewer addresses than this, or with only IPv6 networks, is a list of hosts and not a zone
/// like `$HOME_NET`.
const MOST_LISTED: u128 = 1 << 24;

/// The addresses that a rule is looked up by, if one of its sides is such a list.
pub(super) fn listed_by(rule: &Rule) -> Option<&RangeSet<u128>> {
    let (first, last) = (Address::v4(0).0, Address::v4(u32::MAX).0);
    let size = |set: &RangeSet<u128>| {
        set.ranges()
            .iter()
            .map(|&(low, high)| (high.min(last) + 1).saturating_sub(low.max(first)))
            .sum::<u128>()
    };
    let sides = [&*rule.header.source.addresses, &*rule.header.destination.addresses];
    sides
        .into_iter()
        .map(|set| (size(set), set))
        .min_by_key(|&(size, _)| size)
        .filter(|&(size, _)| size < MOST_LISTED)
        .map(|(_, set)| set)
}

/// The address space cut into stretches, each with the rules that list it.
pub(crate) struct AddressIndex {
    /// Each stretch's first address. They are apart from `lists` to keep the search in cache.
    starts: Vec<u128>,
    lists: Vec<(u32, u32)>,
    rules: Vec<RuleId>,
    /// A bit for each IPv4 /16 that holds a listed address. It spares most flows the search.
    ipv4_blocks: Vec<u64>,
}

impl AddressIndex {
    pub(super) fn new(listed: &[(RuleId, &RangeSet<u128>)]) -> Self {
        let mut edges = Vec::new();
        for &(rule, set) in listed {
            for &(low, high) in set.ranges() {
                edges.push((low, rule));
                edges.extend(high.checked_add(1).map(|after| (after, rule)));
            }
        }
        edges.sort_unstable();
        let mut index =
            Self { starts: vec![0], lists: vec![(0, 0)], rules: Vec::new(), ipv4_blocks: vec![0; 1 << 10] };
        let mut open = Vec::new();
        for together in edges.chunk_by(|a, b| a.0 == b.0) {
            for &(_, rule) in together {
                match open.binary_search(&rule) {
                    Ok(at) => drop(open.remove(at)),
                    Err(at) => open.insert(at, rule),
                }
            }
            let first = index.rules.len() as u32;
            index.rules.extend(&open);
            index.starts.push(together[0].0);
            index.lists.push((first, index.rules.len() as u32));
        }
        let (first, last) = (Address::v4(0).0, Address::v4(u32::MAX).0);
        for &(low, high) in listed
            .iter()
            .flat_map(|(_, set)| set.ranges())
            .filter(|&&(low, high)| low <= last && first <= high)
        {
            for block in (low.max(first) - first) as usize >> 16..=(high.min(last) - first) as usize >> 16 {
                index.ipv4_blocks[block / 64] |= 1 << (block % 64);
            }
        }
        index
    }

    pub fn rules_listing(&self, address: Address) -> &[RuleId] {
        if address
            .as_v4()
            .is_some_and(|bits| self.ipv4_blocks[bits as usize >> 22] >> (bits >> 16 & 63) & 1 == 0)
        {
            return &[];
        }
        let (first, end) = self.lists[self.starts.partition_point(|&start| start <= address.0) - 1];
        &self.rules[first as usize..end as usize]
    }
}
