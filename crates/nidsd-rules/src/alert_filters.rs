//! The `suppress`, `threshold`, `event_filter` and `rate_filter` lines, and which of them apply to a rule.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use nidsd_types::RangeSet;
use nidsd_types::grammar::{Parsed, Settings};

use crate::blocking::{Blocking, Extent, NewAction, RateFilter};
use crate::code::Code;
use crate::dialect::Dialect;
use crate::keywords::rate_limit;
use crate::report::{Diagnostic, Location};
use crate::rule::{RateKind, RateLimit, Rule, Suppression, Track};
use crate::variables::{ListCache, Variables};

enum Effect {
    /// The sources, then the destinations.
    Suppress([Arc<RangeSet<u128>>; 2]),
    /// `None` lifts the rule's limit.
    Limit(Option<RateLimit>),
    /// For each of [`DIALECTS`], since they differ in what an action does.
    Rate(Vec<RateFilter>),
}

/// One such line. An id of 0 means all.
pub(crate) struct AlertFilter {
    gid: u32,
    sid: u32,
    location: Location,
    effect: Effect,
}

impl AlertFilter {
    pub fn parse(
        word: &str,
        arguments: &str,
        location: Location,
        variables: &Variables,
        lists: &mut ListCache,
    ) -> Parsed<Self> {
        // The address list comes last and may hold commas.
        let list_key = if word == "rate_filter" { "apply_to" } else { "ip" };
        let list_at = arguments
            .match_indices(list_key)
            .map(|(at, _)| at)
            .find(|&at| arguments[..at].trim_end().ends_with(','));
        let (arguments, addresses) = arguments.split_at(list_at.unwrap_or(arguments.len()));
        let mut settings = Settings::parse(arguments);
        let gid = settings.number("gen_id")?.ok_or("`gen_id` is missing")?;
        let sid = settings.number("sig_id")?.ok_or("`sig_id` is missing")?;
        if word == "rate_filter" {
            let hosts = addresses.strip_prefix(list_key);
            let hosts =
                hosts.map(|hosts| lists.addresses(variables, hosts, Dialect::Suricata)).transpose()?;
            return Ok(Self { gid, sid, location, effect: rate_filter(settings, hosts)? });
        }
        if word != "suppress" {
            let is_lifted = Settings::parse(arguments).take("count") == Some("-1");
            let limit = (!is_lifted).then(|| rate_limit(settings, None)).transpose()?;
            return Ok(Self { gid, sid, location, effect: Effect::Limit(limit) });
        }
        let mut listed = || {
            lists.addresses(
                variables,
                addresses.strip_prefix("ip").ok_or("`ip` is missing")?,
                Dialect::Suricata,
            )
        };
        let (sources, destinations) = match settings.take("track") {
            None if addresses.is_empty() => (RangeSet::all().into(), Arc::default()),
            Some("by_src") => (listed()?, Arc::default()),
            Some("by_dst") => (Arc::default(), listed()?),
            Some("by_either") => (listed()?, listed()?),
            _ => return Err("expected `track by_src`, `by_dst` or `by_either`".into()),
        };
        settings.finish()?;
        Ok(Self { gid, sid, location, effect: Effect::Suppress([sources, destinations]) })
    }
}

fn rate_filter(mut settings: Settings<'_>, hosts: Option<Arc<RangeSet<u128>>>) -> Parsed<Effect> {
    let track = Track::parse(settings.required("track")?)?;
    let count = settings.number("count")?.filter(|&count| count > 0).ok_or("it needs a `count` above 0")?;
    // Each lasts for good if it is 0.
    let mut span = |name: &'static str| match settings.number::<u32>(name)? {
        Some(0) => Ok(u32::MAX),
        seconds => seconds.ok_or_else(|| format!("`{name}` is missing")),
    };
    let (seconds, timeout) = (span("seconds")?, span("timeout")?);
    let word = settings.required("new_action")?.to_ascii_lowercase();
    settings.finish()?;
    let mut filters = Vec::new();
    for dialect in DIALECTS {
        let action = match (&*word, Blocking::of(&word, dialect)) {
            (_, Some(blocking)) => NewAction::Block { blocking, alerts: word != "sdrop" },
            ("alert" | "log", _) => NewAction::Alert,
            ("pass", _) => NewAction::Pass,
            _ => return Err(format!("expected `alert`, `drop`, `pass` or `reject`, found `{word}`")),
        };
        filters.push(RateFilter { track, count, seconds, timeout, action, hosts: hosts.clone() });
    }
    Ok(Effect::Rate(filters))
}

const DIALECTS: [Dialect; 3] = [Dialect::Snort2, Dialect::Snort3, Dialect::Suricata];

/// Of a rule's rate filters, each of which costs a look-up for every match.
const MOST_RATE_FILTERS: usize = 64;

/// The filter as it applies to this rule.
fn fitted(filters: &[RateFilter], rule: &Rule) -> RateFilter {
    let mut filter = filters[DIALECTS.iter().take_while(|&&it| it != rule.dialect).count()].clone();
    if let NewAction::Block { blocking, .. } = &mut filter.action
        && rule.dialect == Dialect::Suricata
        && blocking.extent == Extent::Packet
        && rule.is_about_flow()
    {
        blocking.extent = Extent::Connection;
    }
    filter
}

/// The combined effect of the lines for one gid and sid.
struct Merged {
    suppression: Option<Suppression>,
    /// The first and the last limit, each with its line's place among all.
    limits: [Option<(usize, Option<RateLimit>)>; 2],
}

impl Merged {
    fn new(lines: &[(usize, &AlertFilter)]) -> Self {
        let suppressions = || {
            lines.iter().filter_map(|(_, line)| match &line.effect {
                Effect::Suppress(addresses) => Some((addresses, &line.location)),
                _ => None,
            })
        };
        let all = |side: usize| {
            let mut sets =
                Vec::from_iter(suppressions().map(|(sets, _)| &sets[side]).filter(|set| !set.is_empty()));
            sets.sort_unstable_by_key(|set| Arc::as_ptr(set));
            sets.dedup_by_key(|set| Arc::as_ptr(set));
            match sets[..] {
                [only] => only.clone(),
                _ => Arc::new(sets.iter().flat_map(|set| set.ranges()).copied().collect()),
            }
        };
        let mut limits = lines.iter().filter_map(|&(at, line)| match line.effect {
            Effect::Limit(limit) => Some((at, limit)),
            _ => None,
        });
        let first = limits.next();
        Self {
            suppression: suppressions().next().map(|_| Suppression {
                sources: all(0),
                destinations: all(1),
                locations: suppressions().map(|(_, location)| location.clone()).collect(),
            }),
            limits: [first, limits.next_back().or(first)],
        }
    }
}

/// Adds the lines' suppressions and limits to the rules that they name, in time linear in lines plus rules.
/// Returns a warning for each line that names no rule.
pub(crate) fn apply(filters: &[AlertFilter], rules: &mut [Rule]) -> Vec<Diagnostic> {
    if filters.is_empty() {
        return Vec::new();
    }
    let mut lines = HashMap::<_, Vec<_>>::default();
    filters
        .iter()
        .enumerate()
        .for_each(|(at, line)| lines.entry((line.gid, line.sid)).or_default().push((at, line)));
    let merged: HashMap<_, _> = lines.iter().map(|(&ids, lines)| (ids, Merged::new(lines))).collect();
    let mut rates = HashMap::<_, Vec<_>>::default();
    let mut warnings = Vec::new();
    for line in filters {
        let Effect::Rate(filter) = &line.effect else { continue };
        let own = rates.entry((line.gid, line.sid)).or_default();
        if own.len() < MOST_RATE_FILTERS {
            own.push(filter);
        } else {
            let reason =
                format!("the rule has {MOST_RATE_FILTERS} rate filters already, so the line does nothing");
            warnings.push(Diagnostic::new(Code::UnusedFilter, line.location.clone(), Some(line.sid), reason));
        }
    }
    let mut known = HashSet::default();
    for rule in rules {
        let (gid, sid) = (rule.signature.gid, rule.signature.sid);
        known.extend([(gid, sid), (0, sid)]);
        let ids = [(gid, sid), (0, sid), (gid, 0), (0, 0)];
        let own_rates = ids.iter().filter_map(|ids| rates.get(ids)).flatten();
        rule.rate_filters = own_rates.map(|filter| fitted(filter, rule)).collect();
        let found = ids.map(|ids| merged.get(&ids));
        rule.suppressions.extend(found.iter().flatten().filter_map(|it| it.suppression.clone()));
        let [of_sid, of_any_gid, of_gid, global] = found.map(|it| it.map_or([None; 2], |it| it.limits));
        // A line for many rules applies only to those without a threshold of their own. Suricata counts a
        // detection_filter as one, and of several such lines takes the earliest; Snort takes the narrowest.
        let is_suricata = rule.dialect == Dialect::Suricata;
        let is_threshold = |limit: &RateLimit| is_suricata || limit.kind != RateKind::DetectionFilter;
        let shared = match is_suricata {
            _ if rule.rate_limits.iter().any(is_threshold) => None,
            true => [of_gid[0], global[0]].into_iter().flatten().min_by_key(|&(at, _)| at),
            false => of_gid[0].or(global[0]),
        };
        if let Some((_, limit)) = of_sid[1].or(of_any_gid[1]).or(shared) {
            // Lifting a limit leaves a detection_filter, which says what a match is.
            rule.rate_limits.retain(|own| {
                !is_threshold(own) || (limit.is_none() && own.kind == RateKind::DetectionFilter)
            });
            rule.rate_limits.extend(limit);
        }
    }
    let unused = filters.iter().filter(|line| line.sid != 0 && !known.contains(&(line.gid, line.sid)));
    let warning = |line: &AlertFilter| {
        let reason =
            format!("no rule with gid {} and this sid is loaded, so the line does nothing", line.gid);
        Diagnostic::new(Code::UnusedFilter, line.location.clone(), Some(line.sid), reason)
    };
    unused.map(warning).chain(warnings).collect()
}

#[cfg(test)]
mod tests {
    use nidsd_types::Address;

    use super::*;
    use crate::dialect::Dialect::*;
    use crate::test_rules::{load, tcp_rule};

    fn limit(gid: u32, sid: u32, count: i32) -> String {
        format!(
            "event_filter gen_id {gid}, sig_id {sid}, type limit, track by_src, count {count}, seconds 60\n"
        )
    }

    #[test]
    fn which_limits_a_rule_ends_up_with() {
        let threshold = "threshold:type both, track by_dst, count 8, seconds 1;";
        let detection_filter = "detection_filter:track by_dst, count 9, seconds 1;";
        for (dialect, options, lines, counts) in [
            (Snort2, threshold, vec![limit(1, 1, 2)], &[2][..]),
            (Snort2, threshold, vec![limit(1, 0, 2)], &[8]),
            (Snort2, threshold, vec![limit(1, 1, -1)], &[]),
            (Snort2, "", vec![limit(1, 1, 2), limit(1, 1, 3), limit(1, 0, 4)], &[3]),
            (Snort2, "", vec![limit(0, 0, 2), limit(1, 0, 3)], &[3]),
            (Suricata, "", vec![limit(0, 0, 2), limit(1, 0, 3)], &[2]),
            (Snort2, detection_filter, vec![limit(1, 1, 2)], &[9, 2]),
            (Suricata, detection_filter, vec![limit(1, 1, 2)], &[2]),
            (Suricata, detection_filter, vec![limit(1, 1, -1)], &[9]),
        ] {
            let text = lines.concat() + &tcp_rule(options);
            let limits = &load(dialect, &text).rules[0].rate_limits;
            assert_eq!(Vec::from_iter(limits.iter().map(|limit| limit.count)), counts, "{dialect}: {text}");
        }
    }

    #[test]
    fn a_suppression_lists_sources_and_destinations() {
        let listed = || RangeSet::range(Address::v4(1).0, Address::v4(2).0);
        for (rest, sources, destinations) in [
            ("", RangeSet::all(), RangeSet::default()),
            (", track by_src, ip [0.0.0.1,0.0.0.2]", listed(), RangeSet::default()),
            (", track by_dst, ip [0.0.0.1,0.0.0.2]", RangeSet::default(), listed()),
            (", track by_either, ip [0.0.0.1,0.0.0.2]", listed(), listed()),
        ] {
            let loaded = load(Suricata, &format!("suppress gen_id 1, sig_id 1{rest}\n{}", tcp_rule("")));
            let [suppression] = &loaded.rules[0].suppressions[..] else { panic!("{rest}") };
            assert_eq!(
                (&*suppression.sources, &*suppression.destinations),
                (&sources, &destinations),
                "{rest}"
            );
        }
    }

    #[test]
    fn a_line_that_is_wrong_or_names_no_rule_is_reported() {
        for (line, reason) in [
            ("suppress gen_id 1", "suppress: `sig_id` is missing"),
            ("suppress gen_id 1, sig_id 1, track by_src", "suppress: `ip` is missing"),
            (
                "rate_filter gen_id 1, sig_id 1, track by_src, count 1, seconds 1",
                "rate_filter: `timeout` is missing",
            ),
            (
                "threshold gen_id 1, sig_id 1, type both, track by_src",
                "threshold: it needs a `count` above 0",
            ),
            (
                "suppress gen_id 1, sig_id 2",
                "no rule with gid 1 and this sid is loaded, so the line does nothing",
            ),
        ] {
            let report = load(Suricata, &format!("{line}\n{}", tcp_rule(""))).report;
            assert_eq!(
                Vec::from_iter(report.skipped.iter().chain(&report.warnings).map(|it| &it.reason)),
                [reason]
            );
        }
    }
}
