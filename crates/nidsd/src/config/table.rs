//! The table of settings: each one's key, field and meaning.

use super::value::Setting;
use super::{Config, capture, events, inspection, scan, search, service};

pub(super) struct Row {
    pub key: &'static str,
    pub help: &'static str,
    pub field: fn(&mut Config) -> &mut dyn Setting,
}

/// Declares a module's `SETTINGS`.
macro_rules! settings {
    ($($key:literal $($field:ident).+ $help:literal;)*) => {
        pub(super) const SETTINGS: &[$crate::config::table::Row] =
            &[$($crate::config::table::Row { key: $key, help: $help, field: |config| &mut config.$($field).+ }),*];
    };
}
pub(super) use settings;

pub(super) fn rows() -> impl Iterator<Item = &'static Row> {
    [
        SETTINGS,
        events::SETTINGS,
        scan::SETTINGS,
        capture::SETTINGS,
        service::SETTINGS,
        search::SETTINGS,
        inspection::SETTINGS,
    ]
    .into_iter()
    .flatten()
}

settings! {
    "rules" rules "Rule files, folders, archives or snort.conf files. With none, the starter rules.";
    "dialect" dialect "How to read rules: auto, snort2, snort3 or suricata.";
    "strict" strict "Fail if any rule is skipped.";
    "rule.max-size" rule_limits.size "Bytes in one rule, and in one list with its variables written out.";
    "rule.max-nesting" rule_limits.nesting "How deep lists, variables and includes may nest.";
    "filter" filter "A tcpdump filter.";
    "profile-rules" profile_rules "List the time in each stage and the costliest rules, at exit. It slows the run.";
    "workers" workers "Inspection threads; auto is the cores allowed or, live, one per queue.";
}
