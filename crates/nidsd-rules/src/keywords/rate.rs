//! Limits on how often a rule alerts.

use nidsd_types::grammar::{Settings, choice};

use super::keyword::Keyword;
use crate::builder::Lowered;
use crate::dialect::Dialects;
use crate::rule::{RateKind, RateLimit, Track};

pub(super) fn keywords() -> Vec<Keyword> {
    vec![
        Keyword::new(
            &["threshold"],
            "Thins the alerts out: `limit`, `threshold`, `both` or `backoff`.",
            |rule, value| {
                rate_limit(Settings::parse(value), None).map(|limit| rule.rule.rate_limits.push(limit))
            },
        )
        .only(Dialects::NOT_SNORT3),
        Keyword::new(
            &["detection_filter"],
            "Alerts only once the rule has matched more than `count` times.",
            |rule, value| {
                // It decides what counts as a match, so it goes before any threshold.
                rate_limit(Settings::parse(value), Some(RateKind::DetectionFilter))
                    .map(|limit| rule.rule.rate_limits.insert(0, limit))
            },
        ),
    ]
}

impl Track {
    pub(crate) fn parse(word: &str) -> Lowered<Self> {
        let tracks = [
            ("by_src", Self::Source),
            ("by_dst", Self::Destination),
            ("by_both", Self::Pair),
            ("by_flow", Self::Flow),
            ("by_rule", Self::Rule),
        ];
        choice(word, &tracks)
    }
}

/// Reads `type`, unless `kind` is given, and `track`, `count` and `seconds`.
pub(crate) fn rate_limit(mut settings: Settings<'_>, kind: Option<RateKind>) -> Lowered<RateLimit> {
    let backoff = RateKind::Backoff { multiplier: settings.number("multiplier")?.unwrap_or(2) };
    let kinds = [
        ("limit", RateKind::Limit),
        ("threshold", RateKind::Threshold),
        ("both", RateKind::Both),
        ("backoff", backoff),
    ];
    let kind = kind.map_or_else(|| choice(settings.required("type")?, &kinds), Ok)?;
    let track = Track::parse(settings.required("track")?)?;
    let count = settings.number("count")?.filter(|&count| count > 0).ok_or("it needs a `count` above 0")?;
    let seconds =
        if kind == backoff { u32::MAX } else { settings.number("seconds")?.ok_or("`seconds` is missing")? };
    settings.finish().map(|()| RateLimit { kind, track, count, seconds })
}
