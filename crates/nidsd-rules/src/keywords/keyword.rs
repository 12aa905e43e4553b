//! What a keyword is made of, and the constructors that the groups declare theirs with.

use nidsd_types::grammar::{comparison, size};

use crate::builder::{Builder, Lowered};
use crate::dialect::{Dialect, Dialects};
use crate::rule::Fact;

/// The kind of a keyword, as far as dialect detection and the search for a missing `;` care.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Content,
    Regex,
    OtherTest,
    /// `http_uri` and the like. They modify the content before them in Snort 2 and Suricata, and select the
    /// buffer for the contents after them in Snort 3.
    HttpSelector,
    /// It describes the rule, as `msg` does, and changes nothing that the rule matches.
    Description,
    Other,
}

impl Role {
    pub fn is_test(self) -> bool {
        matches!(self, Self::Content | Self::Regex | Self::OtherTest)
    }
}

/// Finds a keyword by its name. The table of keywords gives it to the groups whose values name other keywords.
pub(super) type FindKeyword = fn(&str) -> Option<&'static Keyword>;

type Lower = dyn Fn(&mut Builder<'_>, &str) -> Lowered + Send + Sync;

pub(crate) struct Keyword {
    pub(super) names: &'static [&'static str],
    pub(super) help: String,
    /// The dialects that have it. A dotted name is always Suricata's.
    pub dialects: Dialects,
    pub role: Role,
    pub lower: Box<Lower>,
}

impl Keyword {
    pub(super) fn new(
        names: &'static [&'static str],
        help: impl Into<String>,
        lower: impl Fn(&mut Builder<'_>, &str) -> Lowered + Send + Sync + 'static,
    ) -> Self {
        Self { names, help: help.into(), dialects: Dialects::ANY, role: Role::Other, lower: Box::new(lower) }
    }

    /// A keyword that takes no value.
    pub(super) fn flag(
        names: &'static [&'static str],
        help: impl Into<String>,
        lower: impl Fn(&mut Builder<'_>) -> Lowered + Send + Sync + 'static,
    ) -> Self {
        Self::new(
            names,
            help,
            move |rule, value| if value.is_empty() { lower(rule) } else { Err("it takes no value".into()) },
        )
    }

    /// A keyword that compares one number of the packet or its flow.
    pub(super) fn number(names: &'static [&'static str], what: &str, fact: Fact) -> Self {
        Self::new(names, format!("Compares {what}."), move |rule, value| {
            // Snort 2 includes the ends of `3-5`, which only `ttl` takes, but not those of `3<>5`.
            let ends_included = rule.dialect() == Dialect::Snort2 && value.contains('-');
            rule.require(fact, comparison(value, ends_included, size)?)
        })
    }

    pub(super) fn only(self, dialects: Dialects) -> Self {
        Self { dialects, ..self }
    }

    pub(super) fn role(self, role: Role) -> Self {
        Self { role, ..self }
    }
}
