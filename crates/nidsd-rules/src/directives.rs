//! The lines of `snort.conf` and `threshold.config` that are no rules, and those of them that filter alerts.

use std::sync::Arc;

use crate::builder::Lowered;
use crate::keywords::{Settings, rate_limit};
use crate::variables::Variables;
use crate::{Dialect, Location, RangeSet, RateKind, RateLimit, Rule, Suppression};

/// Lines of a `snort.conf` that configure Snort itself.
pub(crate) const SNORT_DIRECTIVES: [&str; 9] = [
    "config",
    "preprocessor",
    "output",
    "dynamicpreprocessor",
    "dynamicengine",
    "dynamicdetection",
    "dynamicoutput",
    "attribute_table",
    "rate_filter",
];

/// With the rest of the line.
pub(crate) fn first_word(text: &str) -> (&str, &str) {
    text.trim()
        .split_once(char::is_whitespace)
        .map_or((text.trim(), ""), |(word, rest)| (word, rest.trim_start()))
}

enum Effect {
    Suppress(Suppression),
    /// `None` lifts the rule's limit.
    Limit(Option<RateLimit>),
}

/// A `suppress`, `threshold` or `event_filter` line. An id of 0 means all.
pub(crate) struct AlertFilter {
    gid: u32,
    sid: u32,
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
            return Ok(Self { gid, sid, effect: Effect::Limit(limit) });
        }
        let listed = || {
            variables
                .addresses(addresses.strip_prefix("ip").ok_or("`ip` is missing")?, Dialect::Suricata)
                .map(Arc::new)
        };
        let (sources, destinations) = match settings.take("track") {
            None if addresses.is_empty() => (Arc::new(RangeSet::all()), Arc::default()),
            Some("by_src") => (listed()?, Arc::default()),
            Some("by_dst") => (Arc::default(), listed()?),
            Some("by_either") => (listed()?, listed()?),
            _ => return Err("expected `track by_src`, `by_dst` or `by_either`".into()),
        };
        settings.finish()?;
        Ok(Self { gid, sid, effect: Effect::Suppress(Suppression { sources, destinations, location }) })
    }

    /// A limit for one sid replaces the rule's own; a limit for all applies to those that have none.
    pub fn apply(&self, rule: &mut Rule) {
        if ![0, rule.signature.gid].contains(&self.gid) || ![0, rule.signature.sid].contains(&self.sid) {
            return;
        }
        let is_threshold = |limit: &RateLimit| limit.kind != RateKind::DetectionFilter;
        match &self.effect {
            Effect::Suppress(suppression) => rule.suppressions.push(suppression.clone()),
            Effect::Limit(_) if self.sid == 0 && rule.rate_limits.iter().any(is_threshold) => {}
            Effect::Limit(limit) => {
                rule.rate_limits.retain(|limit| !is_threshold(limit));
                rule.rate_limits.extend(limit);
            }
        }
    }
}
