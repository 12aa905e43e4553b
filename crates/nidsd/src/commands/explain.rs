//! `nidsd explain`: why a rule does or doesn't alert.

use nids::{NearMiss, Report};
use nidsd_rules::{Action, HostBitOperation, Rule};

use crate::config::Config;
use crate::console::{self, counted};
use crate::failure::Failure;
use crate::sink::Sink;
use crate::{files, rules, summary};

pub fn explain(config: &Config, sid: u32, most_flows: usize) -> Result<(), Failure> {
    if config.captures.is_empty() {
        return Err(Failure::Usage("explain needs --pcap PATH".into()));
    }
    let filter = super::run::filter(config)?;
    let loaded = rules::builder(config).lint().load()?;
    let mut lines = remarks(loaded.report(), sid);
    let engine = rules::engine_builder(config).explain(sid).build(loaded)?;
    let Some(rule) = engine.explained_rule() else {
        if lines.is_empty() {
            return Err(Failure::Run(format!("no rule has sid {sid}; check that it isn't commented out")));
        }
        return console::print(&lines.join("\n"));
    };
    let signature = &rule.signature;
    let title = format!("[{}:{sid}:{}] {}", signature.gid, signature.rev, signature.message);
    lines.splice(..0, [title, format!("at {}, read as {}", rule.location, rule.dialect)]);

    let mut sink = Sink::discarding();
    let scan = files::Scan { captures: files::list(&config.captures), workers: 1, filter, alert_pcap: None };
    let scan = scan.run(&engine, config, &mut sink)?;
    let alerts = sink.tally.get(&(signature.gid, sid)).map_or(0, |(_, count)| *count);
    let mut flows = scan.near_misses;
    flows.sort_by_key(|flow| std::cmp::Reverse(flow.nearness));
    let matches = flows.iter().filter(|flow| flow.failure.is_none()).count();

    lines.push(String::new());
    match (matches, flows.len()) {
        (0, 0) => {
            lines.push("It never matched: no traffic held the protocol or buffers that it reads.".into())
        }
        (0, _) => lines.push("It never matched. These flows came nearest:".into()),
        _ => {
            lines.push(format!(
                "It matched on {}, and raised {}.",
                counted(matches, "flow"),
                counted(alerts, "alert")
            ));
            lines.extend(restraints(rule));
        }
    }
    lines.extend(flows.iter().take(most_flows).flat_map(describe));
    let blind_spots = summary::blind_spots(&scan.counters);
    if matches == 0 && !blind_spots.is_empty() {
        lines.push("\nNot fully inspected:".into());
        lines.extend(blind_spots);
    }
    if scan.counters[nids::Counter::Frames] > 0 || scan.failure.is_none() {
        console::print(&lines.join("\n"))?;
    }
    summary::warnings(&scan.counters).into_iter().for_each(console::warn);
    scan.failure.map_or(Ok(()), Err)
}

fn remarks(report: &Report, sid: u32) -> Vec<String> {
    let kinds = [
        ("The rule was skipped", &report.skipped),
        ("A duplicate was dropped", &report.duplicates),
        ("Warning", &report.warnings),
        ("Warning", &report.lints),
    ];
    let of_kind = |(kind, all): (&'static str, &Vec<nids::Diagnostic>)| -> Vec<_> {
        let own = all.iter().filter(|remark| remark.sid == Some(sid));
        own.map(|remark| format!("{kind}: {}: {}", remark.location, remark.reason)).collect()
    };
    kinds.into_iter().flat_map(of_kind).collect()
}

/// What stands between a match and an alert.
fn restraints(rule: &Rule) -> Vec<String> {
    let mut lines = Vec::new();
    if !rule.alerts {
        let why =
            if rule.action <= Action::PassPacket { "is a `pass` rule" } else { "has `noalert` or `sdrop`" };
        lines.push(format!("It {why}."));
    }
    lines.extend(rule.suppressions.iter().map(|by| match by.locations.len() - 1 {
        0 => format!("It is suppressed by {}.", by.locations[0]),
        others => {
            format!("It is suppressed by {}, and by {} after it.", by.locations[0], counted(others, "line"))
        }
    }));
    lines.extend(rule.rate_limits.iter().map(|limit| format!("It has a rate limit: {limit}.")));
    lines.extend(rule.host_bits.iter().filter_map(|bit| {
        let HostBitOperation::Test { set } = bit.operation else { return None };
        Some(format!(
            "It alerts only while the host bit `{}` is {}.",
            bit.name,
            if set { "set" } else { "unset" }
        ))
    }));
    lines
}

fn describe(flow: &NearMiss) -> Vec<String> {
    let mut lines = vec![
        format!("\n  {} -> {}, packet {}", flow.source, flow.destination, flow.packet_number),
        format!("    {}", flow.failure.as_deref().unwrap_or("matched")),
    ];
    if !flow.seen.is_empty() {
        lines.push(format!("    it saw \"{}\"", flow.seen.escape_ascii()));
    }
    lines
}
