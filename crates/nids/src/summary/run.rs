//! The closing summary: what was read, what alerted, and what went uninspected.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use nidsd_engine::Undecoded;
use nidsd_runtime::{Notice, RuleAlerts, counted, grouped};
use nidsd_types::{Counter, Counters, Signature};

const MOST_RULES_SHOWN: usize = 20;
const MOST_KINDS_SHOWN: usize = 8;

/// How often one rule alerted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RuleCount {
    /// Its generator id.
    pub gid: u32,
    /// Its id.
    pub sid: u32,
    /// Its `msg`.
    pub message: String,
    /// Its alerts.
    pub count: u64,
}

impl RuleCount {
    /// For the rule with this signature.
    pub fn new(rule: &Signature, count: u64) -> Self {
        Self { gid: rule.gid, sid: rule.sid, message: rule.message.clone(), count }
    }
}

/// A run's counts, as plain values that the parts of a [divided scan](crate::split) can add up.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// The totals of all threads and inputs.
    pub counters: Counters,
    /// The rules that alerted, in any order.
    pub rules: Vec<RuleCount>,
    /// How many well-formed frames of each kind held no IP packet.
    pub unopened: BTreeMap<String, u64>,
}

impl Summary {
    /// From the fields of a [`RunStats`](crate::sensor::RunStats).
    pub fn new(counters: &Counters, alerts: &[RuleAlerts], undecoded: &BTreeMap<Undecoded, u64>) -> Self {
        let mut unopened = BTreeMap::new();
        for (kind, count) in undecoded.iter().filter(|(kind, _)| **kind != Undecoded::Malformed) {
            *unopened.entry(kind.to_string()).or_default() += count;
        }
        let rules = alerts.iter().map(|rule| RuleCount::new(&rule.signature, rule.count)).collect();
        Self { counters: counters.clone(), rules, unopened }
    }

    /// For a run that took this long.
    pub fn lines(&self, elapsed: Duration) -> Vec<Notice> {
        let counters = &self.counters;
        let (bytes, seconds) = (counters[Counter::Bytes] as f64, elapsed.as_secs_f64());
        let mut lines = vec![format!(
            "read {} ({:.1} MB, {}) in {seconds:.2} s",
            counted(counters[Counter::Frames], "frame"),
            bytes / 1e6,
            counted(counters[Counter::Flows], "flow"),
        )];
        lines.extend(verdicts(counters));
        lines.extend(self.alerts());
        let blind_spots = blind_spots(counters);
        if !blind_spots.is_empty() {
            lines.push("not fully inspected:".into());
            lines.extend(blind_spots);
        }
        let mut kinds = Vec::from_iter(&self.unopened);
        kinds.sort_by_key(|(_, count)| Reverse(**count));
        let named =
            kinds.iter().take(MOST_KINDS_SHOWN).map(|(kind, count)| format!("{kind} ({})", grouped(**count)));
        if !kinds.is_empty() {
            lines.push(format!("frames that were not opened: {}", Vec::from_iter(named).join("; ")));
        }
        lines
            .into_iter()
            .map(Notice::Info)
            .chain(warnings(counters).into_iter().map(Notice::Warning))
            .collect()
    }

    fn alerts(&self) -> Vec<String> {
        let (counters, mut rules) = (&self.counters, Vec::from_iter(&self.rules));
        rules.sort_by_key(|rule| (Reverse(rule.count), rule.gid, rule.sid));
        let mut total = match counters[Counter::Alerts] {
            0 => "no alerts; `nidsd explain SID` says why a rule is silent".into(),
            alerts => format!("{} from {}", counted(alerts, "alert"), counted(rules.len(), "rule")),
        };
        if counters[Counter::AlertsSuppressed] > 0 {
            total += &format!(" ({} held back by thresholds)", grouped(counters[Counter::AlertsSuppressed]));
        }
        let mut lines = vec![total];
        for RuleCount { gid, sid, message, count } in rules.iter().take(MOST_RULES_SHOWN) {
            lines.push(format!("{:>13}  [{gid}:{sid}] {message}", grouped(*count)));
        }
        if let Some(rest @ [_, ..]) = rules.get(MOST_RULES_SHOWN..) {
            let count: u64 = rest.iter().map(|rule| rule.count).sum();
            lines.push(format!("{:>13}  from {}", grouped(count), counted(rest.len(), "other rule")));
        }
        lines
    }
}

/// What became of the frames, if they got verdicts.
fn verdicts(counters: &Counters) -> Option<String> {
    let counts = [Counter::Accepted, Counter::DroppedByRule, Counter::DroppedByPolicy, Counter::Lost]
        .map(|it| counters[it]);
    let [forwarded, by_rule, by_policy, lost] = counts.map(grouped);
    match counters[Counter::KernelPackets] {
        _ if counts == [0; 4] => None,
        0 => Some(format!(
            "inline, nidsd would have forwarded {forwarded}, and dropped {by_rule} by rule and {by_policy} by policy"
        )),
        received => Some(format!(
            "{} received = {forwarded} forwarded + {by_rule} dropped by rule + {by_policy} dropped by policy + {lost} lost",
            grouped(received)
        )),
    }
}

/// A line for each counter of traffic that was not fully inspected.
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
