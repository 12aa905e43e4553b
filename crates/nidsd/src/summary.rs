//! The closing summary: what was read, what alerted, and what went uninspected.

use std::collections::BTreeMap;
use std::time::Duration;

use nids::sensor::{RuleAlerts, counted, grouped};
use nids::{Counter, Counters, Undecoded};

use crate::console;

const MOST_RULES_SHOWN: usize = 20;
const MOST_KINDS_SHOWN: usize = 8;

pub fn print(
    counters: &Counters,
    rules: &[RuleAlerts],
    undecoded: &BTreeMap<Undecoded, u64>,
    elapsed: Duration,
) {
    let (bytes, seconds) = (counters[Counter::Bytes] as f64, elapsed.as_secs_f64());
    console::say(format_args!(
        "read {} ({:.1} MB, {}) in {seconds:.2} s",
        counted(counters[Counter::Frames], "frame"),
        bytes / 1e6,
        counted(counters[Counter::Flows], "flow"),
    ));
    print_alerts(counters, rules);
    let blind_spots = blind_spots(counters);
    if !blind_spots.is_empty() {
        console::say("not fully inspected:");
        blind_spots.into_iter().for_each(console::say);
    }
    let mut kinds = Vec::from_iter(undecoded.iter().filter(|(kind, _)| **kind != Undecoded::Malformed));
    kinds.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
    let named =
        kinds.iter().take(MOST_KINDS_SHOWN).map(|(kind, count)| format!("{kind} ({})", grouped(**count)));
    if !kinds.is_empty() {
        console::say(format_args!("frames that were not opened: {}", Vec::from_iter(named).join("; ")));
    }
    warnings(counters).into_iter().for_each(console::warn);
}

fn print_alerts(counters: &Counters, rules: &[RuleAlerts]) {
    let mut line = match counters[Counter::Alerts] {
        0 => "no alerts; `nidsd explain SID` says why a rule is silent".into(),
        alerts => format!("{} from {}", counted(alerts, "alert"), counted(rules.len(), "rule")),
    };
    if counters[Counter::AlertsSuppressed] > 0 {
        line += &format!(" ({} held back by thresholds)", grouped(counters[Counter::AlertsSuppressed]));
    }
    console::say(line);
    for RuleAlerts { signature: rule, count, .. } in rules.iter().take(MOST_RULES_SHOWN) {
        console::say(format_args!("{:>13}  [{}:{}] {}", grouped(*count), rule.gid, rule.sid, rule.message));
    }
    if let Some(rest @ [_, ..]) = rules.get(MOST_RULES_SHOWN..) {
        let count = rest.iter().map(|rule| rule.count).sum();
        console::say(format_args!("{:>13}  from {}", grouped(count), counted(rest.len(), "other rule")));
    }
}

pub fn blind_spots(counters: &Counters) -> Vec<String> {
    let describe = |(counter, count): (Counter, u64)| {
        counter.blind_spot().filter(|_| count > 0).map(|reason| format!("{:>13}  {reason}", grouped(count)))
    };
    counters.iter().filter_map(describe).collect()
}

/// The usual reasons for a silent sensor.
pub fn warnings(counters: &Counters) -> Vec<String> {
    let mut warnings = Vec::new();
    if counters[Counter::Flows] > 0 && counters[Counter::FlowsInHomeNet] == 0 {
        warnings.push(
            "no address was in $HOME_NET, which most rules need; set it, as in --var HOME_NET=203.0.113.0/24"
                .into(),
        );
    } else {
        let families = ["IPv4", "global IPv6"].into_iter().zip(counters.flows_outside_home_net());
        for (family, [_, all]) in families.filter(|(_, [outside, all])| *all > 0 && outside == all) {
            let flows = counted(all, &format!("{family} flow"));
            warnings.push(format!(
                "$HOME_NET, which most rules need, holds no address of {flows}; add your networks to it"
            ));
        }
    }
    let (one_sided, connections) = (counters[Counter::TcpOneSided], counters[Counter::TcpSessions]);
    if 2 * one_sided > connections {
        warnings.push(format!(
            "only one direction was seen in {} of {}; check that the tap or mirror port carries both",
            grouped(one_sided),
            counted(connections, "TCP connection"),
        ));
    }
    if counters[Counter::FlowsVlanMismatch] > 0 {
        warnings.push(format!(
            "VLAN tags differ between the directions of {}; leave flow.vlan-tracking off, or they would be split",
            counted(counters[Counter::FlowsVlanMismatch], "flow"),
        ));
    }
    let times = |counter| counted(counters[counter], "time");
    if counters[Counter::StrayTimes] > 0 {
        warnings.push(format!(
            "{} had a time that those around did not bear out; each was inspected, and no flow timed out for it",
            counted(counters[Counter::StrayTimes], "frame"),
        ));
    }
    if counters[Counter::StepsBack] > 0 {
        warnings.push(format!(
            "the clock stepped back {}; timeouts went on from there",
            times(Counter::StepsBack)
        ));
    }
    if counters[Counter::StepsForward] > 0 {
        warnings.push(format!("the clock stepped forward {}", times(Counter::StepsForward)));
    }
    warnings
}
