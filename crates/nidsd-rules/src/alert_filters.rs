//! The `suppress`, `threshold` and `event_filter` lines, and which of them apply to a rule.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::builder::Lowered;
use crate::keywords::{Settings, rate_limit};
use crate::variables::Variables;
use crate::{Diagnostic, Dialect, Location, RangeSet, RateKind, RateLimit, Rule, Suppression};

enum Effect {
    /// The sources, then the destinations.
    Suppress([RangeSet<u128>; 2]),
    /// `None` lifts the rule's limit.
    Limit(Option<RateLimit>),
}

/// A `suppress`, `threshold` or `event_filter` line. An id of 0 means all.
pub(crate) struct AlertFilter {
    gid: u32,
    sid: u32,
    location: Location,
    effect: Effect,
}

impl AlertFilter {
    pub fn parse(word: &str, arguments: &str, location: Location, variables: &Variables) -> Lowered<Self> {
        // The address list comes last and may hold commas.
        let list_at = arguments
            .match_indices("ip")
            .map(|(at, _)| at)
            .find(|&at| arguments[..at].trim_end().ends_with(','));
        let (arguments, addresses) = arguments.split_at(list_at.unwrap_or(arguments.len()));
        let mut settings = Settings::parse(arguments);
        let gid = settings.number("gen_id")?.ok_or("`gen_id` is missing")?;
        let sid = settings.number("sig_id")?.ok_or("`sig_id` is missing")?;
        if word != "suppress" {
            let is_lifted = Settings::parse(arguments).take("count") == Some("-1");
            let limit = (!is_lifted).then(|| rate_limit(settings, None)).transpose()?;
            return Ok(Self { gid, sid, location, effect: Effect::Limit(limit) });
        }
        let listed =
            || variables.addresses(addresses.strip_prefix("ip").ok_or("`ip` is missing")?, Dialect::Suricata);
        let (sources, destinations) = match settings.take("track") {
            None if addresses.is_empty() => (RangeSet::all(), RangeSet::default()),
            Some("by_src") => (listed()?, RangeSet::default()),
            Some("by_dst") => (RangeSet::default(), listed()?),
            Some("by_either") => (listed()?, listed()?),
            _ => return Err("expected `track by_src`, `by_dst` or `by_either`".into()),
        };
        settings.finish()?;
        Ok(Self { gid, sid, location, effect: Effect::Suppress([sources, destinations]) })
    }
}

/// What the lines for one gid and sid come to.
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
                Effect::Limit(_) => None,
            })
        };
        let all = |side: usize| {
            Arc::new(suppressions().flat_map(|(sets, _)| sets[side].ranges()).copied().collect())
        };
        let mut limits = lines.iter().filter_map(|&(at, line)| match line.effect {
            Effect::Limit(limit) => Some((at, limit)),
            Effect::Suppress(_) => None,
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

/// Applies the lines in time that adds theirs to the rules'. Returns a warning for each that names no rule.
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
    let mut known = HashSet::default();
    for rule in rules {
        let (gid, sid) = (rule.signature.gid, rule.signature.sid);
        known.extend([(gid, sid), (0, sid)]);
        let found = [(gid, sid), (0, sid), (gid, 0), (0, 0)].map(|ids| merged.get(&ids));
        rule.suppressions.extend(found.iter().flatten().filter_map(|it| it.suppression.clone()));
        let [of_sid, of_any_gid, of_gid, global] = found.map(|it| it.map_or([None; 2], |it| it.limits));
        // Suricata takes a detection_filter for a threshold, and the first of the lines for many rules.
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
    let warning = |line: &AlertFilter| Diagnostic {
        location: line.location.clone(),
        sid: Some(line.sid),
        reason: format!("no rule with gid {} and this sid is loaded, so the line does nothing", line.gid),
    };
    unused.map(warning).collect()
}
