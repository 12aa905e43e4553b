//! The words before a rule's options.

use std::sync::Arc;

use foldhash::HashMap;
use nidsd_protocols::ProtocolSet;
use nidsd_types::{RangeSet, ip_protocol};

use crate::blocking::Blocking;
use crate::dialect::Dialect;
use crate::hook::Hook;
use crate::report::ParseError;
use crate::rule::{Action, Header, Scope, Side};
use crate::variables::{ListCache, Variables};

/// All that a header says: the [`Header`] that packets are tested against, and what else follows from it.
#[derive(Clone)]
pub(crate) struct ParsedHeader {
    pub action: Action,
    pub blocking: Option<Blocking>,
    pub alerts: bool,
    pub header: Arc<Header>,
    pub apps: Option<ProtocolSet>,
    pub hook: Option<Hook>,
    pub forced_scope: Option<Scope>,
    pub ip_version: Option<u64>,
    /// Suricata's `=>`: the rule reads both the request and the response.
    pub spans_transaction: bool,
    pub negates_address: bool,
}

pub(crate) fn protocols(numbers: &[u8]) -> RangeSet<u16> {
    numbers.iter().map(|&number| (number.into(), number.into())).collect()
}

fn truncated(text: &str) -> String {
    text.char_indices().nth(60).map_or_else(|| text.into(), |(at, _)| format!("{}...", &text[..at]))
}

/// Parses headers, each distinct one once: a feed's thousands of rules share a few hundred.
#[derive(Default)]
pub(crate) struct HeaderParser {
    by_text: [HashMap<String, ParsedHeader>; 3],
    pub lists: ListCache,
}

impl HeaderParser {
    /// `words` are the header's, as slices of `rule`, the whole rule's text.
    pub fn parse(
        &mut self,
        rule: &str,
        words: &[&str],
        dialect: Dialect,
        variables: &Variables,
    ) -> Result<ParsedHeader, ParseError> {
        let text = rule.split('(').next().unwrap_or_default();
        if let Some(parsed) = self.by_text[dialect as usize].get(text) {
            return Ok(parsed.clone());
        }
        let parsed = self.parse_new(rule, words, dialect, variables)?;
        self.by_text[dialect as usize].insert(text.to_owned(), parsed.clone());
        Ok(parsed)
    }

    fn parse_new(
        &mut self,
        rule: &str,
        words: &[&str],
        dialect: Dialect,
        variables: &Variables,
    ) -> Result<ParsedHeader, ParseError> {
        let error_at = |word, reason: String| ParseError::at(rule, word, reason);
        let (action, protocol, [source, source_ports, arrow, destination, destination_ports]) = match *words {
            [action, protocol, a, b, c, d, e] => (action, protocol, [a, b, c, d, e]),
            [action, protocol] => (action, protocol, ["any", "any", "->", "any", "any"]),
            [action] => {
                return Err(error_at(
                    action,
                    "a rule with no header is a stub for one of Snort's built-in checks".into(),
                ));
            }
            _ => {
                return Err(error_at(
                    rule,
                    "expected a header such as `alert tcp any any -> any any`".into(),
                ));
            }
        };
        let word = action.to_ascii_lowercase();
        let is_silent = matches!(&*word, "sdrop" | "config");
        let action = match &*word {
            "alert" | "config" => Action::Alert,
            "pass" => Action::PassPacket,
            "drop" | "sdrop" | "block" | "react" | "rewrite" | "reject" | "rejectsrc" | "rejectdst"
            | "rejectboth" => Action::Block,
            _ => return Err(error_at(action, format!("the action `{action}` is not supported"))),
        };
        if !["->", "<>", "=>"].contains(&arrow) {
            return Err(error_at(arrow, format!("expected `->` or `<>`, found `{arrow}`")));
        }

        let name = protocol.to_ascii_lowercase();
        let (name, step) = name.split_once(':').unwrap_or((&name, "all"));
        let (ip_protocols, apps) = match name {
            "ip" | "pkthdr" | "ipv4" | "ip4" | "ipv6" | "ip6" => (RangeSet::all(), None),
            "tcp" | "tcp-pkt" | "tcp-stream" => (protocols(&[ip_protocol::TCP]), None),
            "udp" => (protocols(&[ip_protocol::UDP]), None),
            "sctp" => (protocols(&[ip_protocol::SCTP]), None),
            "icmp" => (protocols(&[ip_protocol::ICMP, ip_protocol::ICMPV6]), None),
            "icmpv4" => (protocols(&[ip_protocol::ICMP]), None),
            "icmpv6" => (protocols(&[ip_protocol::ICMPV6]), None),
            "file" => (protocols(&[ip_protocol::TCP]), None),
            _ => {
                let apps = ProtocolSet::named(name).ok_or_else(|| {
                    error_at(protocol, format!("the protocol `{protocol}` is not supported"))
                })?;
                (protocols(&[ip_protocol::TCP, ip_protocol::UDP]), Some(apps))
            }
        };

        let (hook, hook_scope) = match (step, apps) {
            ("all", _) => (None, None),
            ("flow_start", None) => (None, Some(Scope::FlowStart)),
            ("pre_flow" | "pre_stream", None) => (None, Some(Scope::Packet)),
            _ => (Some(Hook::named(apps, step).map_err(|reason| error_at(protocol, reason))?), None),
        };

        // Snort reads no ports in rules for protocols that have none.
        let ignores_ports = name.starts_with("icmp") || (name == "ip" && dialect != Dialect::Suricata);
        let mut side = |addresses, ports| -> Result<Side, ParseError> {
            let ports = if ignores_ports { "any" } else { ports };
            Ok(Side {
                addresses_as_written: truncated(addresses).into(),
                addresses: self
                    .lists
                    .addresses(variables, addresses, dialect)
                    .map_err(|reason| error_at(addresses, reason))?,
                ports: self
                    .lists
                    .ports(variables, ports, dialect)
                    .map_err(|reason| error_at(ports, reason))?,
            })
        };
        let sides = (side(source, source_ports)?, side(destination, destination_ports)?);
        let negates_address = [source, destination].iter().any(|list| self.lists.negates(variables, list));
        let (source, destination) = sides;
        Ok(ParsedHeader {
            action,
            blocking: Blocking::of(&word, dialect),
            alerts: action != Action::PassPacket && !is_silent,
            header: Arc::new(Header { ip_protocols, source, destination, either_way: arrow == "<>" }),
            apps,
            hook,
            forced_scope: [("tcp-pkt", Scope::Packet), ("tcp-stream", Scope::Stream)]
                .iter()
                .find(|row| row.0 == name)
                .map(|row| row.1)
                .or(hook_scope),
            ip_version: name
                .strip_prefix("ip")
                .and_then(|version| version.trim_start_matches('v').parse().ok()),
            spans_transaction: arrow == "=>",
            negates_address,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dialect::Dialect::*;

    fn parse(dialect: Dialect, text: &str) -> Result<ParsedHeader, ParseError> {
        HeaderParser::default().parse(text, &Vec::from_iter(text.split(' ')), dialect, &Variables::default())
    }

    #[test]
    fn an_action_decides_whether_a_match_alerts() {
        for (word, action, alerts) in [
            ("ALERT", Action::Alert, true),
            ("reject", Action::Block, true),
            ("sdrop", Action::Block, false),
            ("pass", Action::PassPacket, false),
        ] {
            let parsed = parse(Snort3, &format!("{word} tcp")).unwrap();
            assert_eq!((parsed.action, parsed.alerts), (action, alerts), "{word}");
        }
    }

    #[test]
    fn a_protocols_name_can_imply_a_version_a_scope_or_an_application() {
        for (name, ip_protocols, ip_version, scope, apps) in [
            ("ip", RangeSet::all(), None, None, None),
            ("ipv6", RangeSet::all(), Some(6), None, None),
            ("icmp", protocols(&[1, 58]), None, None, None),
            ("tcp-pkt", protocols(&[6]), None, Some(Scope::Packet), None),
            ("dns", protocols(&[6, 17]), None, None, ProtocolSet::named("dns")),
        ] {
            let parsed = parse(Suricata, &format!("alert {name} any any -> any any")).unwrap();
            assert_eq!(parsed.header.ip_protocols, ip_protocols, "{name}");
            assert_eq!(
                (parsed.ip_version, parsed.forced_scope, parsed.apps),
                (ip_version, scope, apps),
                "{name}"
            );
        }
    }

    #[test]
    fn ports_are_ignored_where_the_dialect_ignores_them() {
        for (dialect, protocol, has_ports) in
            [(Snort2, "tcp", true), (Snort2, "ip", false), (Suricata, "ip", true), (Suricata, "icmp", false)]
        {
            let parsed = parse(dialect, &format!("alert {protocol} any any <> any 80")).unwrap();
            assert_eq!(
                (parsed.header.names_ports(), parsed.header.either_way),
                (has_ports, true),
                "{protocol}"
            );
        }
    }

    #[test]
    fn an_error_points_at_its_word() {
        for (text, offset, reason) in [
            ("log tcp", 0, "the action `log` is not supported"),
            ("alert xyz", 6, "the protocol `xyz` is not supported"),
            ("alert tcp any any <- any any", 18, "expected `->` or `<>`, found `<-`"),
            ("alert tcp any any -> !any any", 21, "`!any` leaves nothing to match"),
            ("alert tcp any any ->", 0, "expected a header such as `alert tcp any any -> any any`"),
        ] {
            let error = parse(Suricata, text).err().unwrap();
            assert_eq!((error.offset, &*error.reason), (offset, reason));
        }
    }
}
