//! The dialects, and which of them a rule's own syntax allows.

use std::fmt;

use crate::keywords::{Role, split_string};
use crate::report::Fault;
use crate::syntax::{RuleOption, RuleSyntax};

/// A rule language.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dialect {
    /// Snort 2.9.
    Snort2,
    /// Snort 3.
    Snort3,
    /// Suricata 8.
    Suricata,
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["Snort 2", "Snort 3", "Suricata"][*self as usize])
    }
}

/// A set of dialects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Dialects(u8);

impl Dialects {
    pub const NONE: Self = Self(0);
    pub const SNORT2: Self = Self(1);
    pub const SNORT3: Self = Self(2);
    pub const SNORT: Self = Self(3);
    pub const SURICATA: Self = Self(4);
    pub const NOT_SNORT3: Self = Self(5);
    pub const NOT_SNORT2: Self = Self(6);
    pub const ANY: Self = Self(7);

    pub fn contains(self, dialect: Dialect) -> bool {
        self.0 >> dialect as u8 & 1 != 0
    }

    pub fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn iter(self) -> impl Iterator<Item = Dialect> {
        [Dialect::Suricata, Dialect::Snort2, Dialect::Snort3]
            .into_iter()
            .filter(move |&dialect| self.contains(dialect))
    }

    pub fn only(self) -> Option<Dialect> {
        self.iter().next().filter(|_| self.0.is_power_of_two())
    }
}

impl fmt::Display for Dialects {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.iter().map(|dialect| dialect.to_string()).collect::<Vec<_>>().join(" or "))
    }
}

/// The dialects that a rule's text allows.
pub(crate) fn possible(rule: &RuleSyntax<'_>) -> Result<Dialects, Fault> {
    let (mut left, mut cause) = (Dialects::ANY, "");
    let mut strike = |marker, allowed: Dialects| {
        if left.0 & allowed.0 == 0 {
            let reason = format!(
                "the rule mixes dialects: `{cause}` is written as in {left}, `{marker}` as in {allowed}"
            );
            return Err(Fault::at(rule.text, marker, reason));
        }
        if left.0 & allowed.0 != left.0 {
            (left, cause) = (Dialects(left.0 & allowed.0), marker);
        }
        Ok(())
    };
    if let Some(&protocol) = rule.header.get(1) {
        strike(protocol, header_marker(&rule.header))?;
    }
    let mut has_content = false;
    for (at, option) in rule.options.iter().enumerate() {
        let Some(keyword) = option.keyword else { continue };
        let is_followed_by_test = || {
            rule.options[at + 1..].iter().filter_map(|later| later.keyword).any(|later| later.role.is_test())
        };
        let allowed = match keyword.role {
            Role::Content if has_comma_options(option) => Dialects::SNORT3,
            Role::Regex if regex_flags(option).contains(['V', 'W', 'Z', 'Q']) => Dialects::SURICATA,
            Role::Regex
                if regex_flags(option).contains(['B', 'U', 'I', 'P', 'H', 'D', 'M', 'C', 'K', 'S', 'Y']) =>
            {
                Dialects::NOT_SNORT3
            }
            Role::HttpSelector if !option.value.is_empty() || !has_content => Dialects::SNORT3,
            Role::HttpSelector if !is_followed_by_test() => Dialects::NOT_SNORT3,
            _ if option.name.contains('.') => Dialects::SURICATA,
            _ => keyword.dialects,
        };
        has_content |= keyword.role == Role::Content;
        strike(option.name, allowed)?;
    }
    Ok(left)
}

fn header_marker(header: &[&str]) -> Dialects {
    match header {
        [_, _, _, _, "=>", _, _] | [_, "tls" | "tcp-pkt" | "tcp-stream" | "pkthdr", _, _, _, _, _] => {
            Dialects::SURICATA
        }
        [_, protocol, _, _, _, _, _]
            if ["tcp", "udp", "icmp", "ip"].iter().any(|p| p.eq_ignore_ascii_case(protocol)) =>
        {
            Dialects::ANY
        }
        [_, _] => Dialects::SNORT3,
        [_, _, _, _, _, _, _] => Dialects::NOT_SNORT2,
        _ => Dialects::ANY,
    }
}

fn has_comma_options(content: &RuleOption<'_>) -> bool {
    !content.value.ends_with('"')
        && split_string(content.value.trim_start_matches(['!', ' ']))
            .is_some_and(|(_, rest)| rest.trim_start().starts_with(','))
}

fn regex_flags<'a>(regex: &RuleOption<'a>) -> &'a str {
    regex.value.strip_suffix('"').and_then(|value| value.rsplit_once('/')).map_or("", |(_, flags)| flags)
}
