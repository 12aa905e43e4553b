//! Every rule keyword. A module declares its keywords whole: names, help, dialects and lowering.

mod buffers;
mod bytes;
mod content;
mod dataset;
mod description;
mod digests;
mod events;
mod files;
mod flow;
mod frame;
mod gtp;
mod header_fields;
mod http;
mod http_parts;
mod keyword;
mod packet;
mod protocols;
mod rate;
mod regex;
mod requires;
mod state;
mod tag;
mod transforms;
mod unsupported;

use std::sync::LazyLock;

use foldhash::HashMap;

use crate::dialect::{Dialect, Dialects};
pub(crate) use content::decode as decode_content;
pub(crate) use description::is_enabled;
pub(crate) use http::HTTP;
pub(crate) use keyword::{Keyword, Role};
pub(crate) use rate::rate_limit;

/// A group's title, and the function that declares its keywords.
type Group = (&'static str, fn() -> Vec<Keyword>);

const GROUPS: &[Group] = &[
    ("Description", || description::keywords(find)),
    ("Requirements", || requires::keywords(find)),
    ("Content", content::keywords),
    ("Regexes", regex::keywords),
    ("Numbers and structure", bytes::keywords),
    ("Hashes and sensitive data", digests::keywords),
    ("Datasets", dataset::keywords),
    ("Packets", packet::keywords),
    ("Anomalies", events::keywords),
    ("Header fields", header_fields::keywords),
    ("Flows", flow::keywords),
    ("State", state::keywords),
    ("Tags", tag::keywords),
    ("Rates", rate::keywords),
    ("Transforms", transforms::keywords),
    ("HTTP by dialect", http::keywords),
    ("Parts of messages, in Snort 3", http_parts::keywords),
    ("GTP", gtp::keywords),
    ("Files", files::keywords),
    ("Protocol tests", protocols::keywords),
    ("Frames", frame::keywords),
    ("Buffers", buffers::keywords),
];

static ALL: LazyLock<Vec<(&str, Keyword)>> = LazyLock::new(|| {
    GROUPS
        .iter()
        .flat_map(|&(title, keywords)| keywords().into_iter().map(move |keyword| (title, keyword)))
        .collect()
});

/// A name that two groups declare goes to the earlier.
static BY_NAME: LazyLock<HashMap<&str, &Keyword>> = LazyLock::new(|| {
    ALL.iter().rev().flat_map(|(_, keyword)| keyword.names.iter().map(move |&name| (name, keyword))).collect()
});

pub(crate) fn find(name: &str) -> Option<&'static Keyword> {
    BY_NAME.get(name).or_else(|| BY_NAME.get(name.to_ascii_lowercase().as_str())).copied()
}

/// Why a rule with this keyword is skipped, if it is one of the peers' that nidsd lacks.
pub(crate) fn why_unsupported(name: &str) -> Option<String> {
    let (.., reason) = unsupported::ALL.iter().find(|row| row.0.contains(&name))?;
    Some(reason.replacen("It", &format!("`{name}`"), 1))
}

/// The keywords of Suricata and Snort that nidsd lacks. Their `help` gives the reason.
pub fn unsupported_keywords() -> Vec<KeywordHelp> {
    let describe = |&(names, dialects, help): &(&[&'static str], Dialects, _)| KeywordHelp {
        group: "Not supported",
        names: names.into(),
        help,
        dialects: dialects.iter().collect(),
    };
    unsupported::ALL.iter().map(describe).collect()
}

/// One row of a list of keywords.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KeywordHelp {
    /// The title of its group.
    pub group: &'static str,
    /// Its spellings.
    pub names: Vec<&'static str>,
    /// What it does, in a line.
    pub help: &'static str,
    /// The dialects that have it.
    pub dialects: Vec<Dialect>,
}

/// Every supported keyword, group by group.
pub fn keywords() -> Vec<KeywordHelp> {
    let describe = |(group, keyword): &'static (&str, Keyword)| {
        let is_its_own = |name: &&str| find(name).is_some_and(|found| std::ptr::eq(found, keyword));
        let names: Vec<_> = keyword.names.iter().copied().filter(is_its_own).collect();
        let dialects =
            if names.iter().all(|name| name.contains('.')) { Dialects::SURICATA } else { keyword.dialects };
        (!names.is_empty()).then(|| KeywordHelp {
            group,
            names,
            help: &keyword.help,
            dialects: dialects.iter().collect(),
        })
    };
    ALL.iter().filter_map(describe).collect()
}
