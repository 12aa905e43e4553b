//! The order in which rules are checked on one packet.

use foldhash::HashMap;
use nidsd_rules::{Action, Bits, FlowTest, FlowUpdate, HostBitOperation, Rule};

/// Real chains of flow bits are a few rules long; this also ends cycles.
const LONGEST_CHAIN: usize = 16;

/// `pass` rules first, then each rule after those that change what it tests, then by action and priority.
pub(super) fn sorted(mut rules: Vec<Rule>) -> Vec<Rule> {
    let stateful: Vec<_> = rules
        .iter()
        .enumerate()
        .filter(|(_, rule)| tested(rule).chain(changed(rule)).next().is_some())
        .collect();
    let mut depths = vec![0; rules.len()];
    let mut written_at: HashMap<&str, usize> = HashMap::default();
    for _ in 0..LONGEST_CHAIN {
        for &(at, rule) in &stateful {
            let by_others = tested(rule).filter(|name| changed(rule).all(|own| own != *name));
            let depth = by_others
                .filter_map(|name| Some(written_at.get(name)? + 1))
                .max()
                .unwrap_or(0)
                .min(LONGEST_CHAIN);
            depths[at] = 2 * depth + usize::from(tested(rule).next().is_some());
            for name in changed(rule) {
                let written = written_at.entry(name).or_default();
                *written = depth.max(*written);
            }
        }
    }
    let rank = |(rule, depth): (&Rule, usize)| {
        (rule.action > Action::PassPacket, depth, rule.action, rule.signature.severity)
    };
    let mut ranked = Vec::from_iter(rules.iter().zip(depths).map(rank).zip(0..));
    ranked.sort_by_key(|&(rank, _)| rank);
    permute(&mut rules, ranked.into_iter().map(|(_, source)| source).collect());
    rules
}

/// Puts at each place the rule that was at its source. Rules are large, so it makes no second list of them.
fn permute(rules: &mut [Rule], mut sources: Vec<usize>) {
    for start in 0..rules.len() {
        let mut at = start;
        while let source = std::mem::replace(&mut sources[at], at)
            && source != start
        {
            rules.swap(at, source);
            at = source;
        }
    }
}

fn names(bits: &Bits) -> &[Box<str>] {
    match bits {
        Bits::Named(names) => names,
        Bits::Group(_) | Bits::All => &[],
    }
}

fn host_bits(rule: &Rule, tests: bool) -> impl Iterator<Item = &str> {
    rule.host_bits
        .iter()
        .filter(move |bit| matches!(bit.operation, HostBitOperation::Test { .. }) == tests)
        .map(|bit| &*bit.name)
}

fn tested(rule: &Rule) -> impl Iterator<Item = &str> {
    let of_flow = rule.flow_tests.iter().flat_map(|test| match test {
        FlowTest::Bits { bits, .. } => names(bits),
        FlowTest::IntIsSet { name, .. } | FlowTest::Int { name, .. } => std::slice::from_ref(name),
    });
    of_flow.map(|name| &**name).chain(host_bits(rule, true))
}

fn changed(rule: &Rule) -> impl Iterator<Item = &str> {
    let of_flow = rule.flow_updates.iter().flat_map(|update| match update {
        FlowUpdate::Bits { bits, .. } => names(bits),
        FlowUpdate::Int { name, .. } => std::slice::from_ref(name),
    });
    of_flow.map(|name| &**name).chain(host_bits(rule, false))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_rules::load;

    #[test]
    fn pass_comes_first_and_a_bit_is_set_before_it_is_tested() {
        let rules = [
            ("alert", "flowbits:isset,b;"),
            ("alert", "flowbits:isset,a; flowbits:set,b;"),
            ("alert", "flowbits:set,a;"),
            ("drop", "ttl:1;"),
            ("pass", "flowbits:isset,b;"),
        ];
        let rule =
            |((action, options), sid)| format!("{action} tcp any any -> any any ({options} sid:{sid};)\n");
        let sorted = sorted(load(&String::from_iter(rules.into_iter().zip(1..).map(rule))));
        assert_eq!(Vec::from_iter(sorted.iter().map(|rule| rule.signature.sid)), [5, 4, 3, 2, 1]);
    }
}
