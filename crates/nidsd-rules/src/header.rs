//! The words before a rule's options.

use std::sync::Arc;

use foldhash::HashMap;
use nidsd_protocols::ProtocolSet;
use nidsd_types::ip_protocol;

use crate::report::Fault;
use crate::syntax::RuleSyntax;
use crate::variables::{ListCache, Variables};
use crate::{Action, Dialect, Header, RangeSet, Scope, Side};

/// All that a header says.
#[derive(Clone)]
pub(crate) struct RuleHead {
    pub action: Action,
    pub alerts: bool,
    pub header: Arc<Header>,
    pub apps: Option<ProtocolSet>,
    pub forced_scope: Option<Scope>,
    pub ip_version: Option<u64>,
    /// Suricata's `=>`: the rule reads both the request and the response.
    pub spans_transaction: bool,
    pub negates_address: bool,
}

pub(crate) fn protocols(numbers: &[u8]) -> RangeSet<u16> {
    numbers.iter().map(|&number| (number.into(), number.into())).collect()
}

fn abridged(text: &str) -> String {
    text.char_indices().nth(60).map_or_else(|| text.into(), |(at, _)| format!("{}...", &text[..at]))
}

/// Parses headers, each distinct one once: a feed's thousands of rules share a few hundred.
#[derive(Default)]
pub(crate) struct HeaderParser {
    heads: [HashMap<String, RuleHead>; 3],
    lists: ListCache,
}

impl HeaderParser {
    pub fn parse(
        &mut self,
        rule: &RuleSyntax<'_>,
        dialect: Dialect,
        variables: &Variables,
    ) -> Result<RuleHead, Fault> {
        let text = rule.text.split('(').next().unwrap_or_default();
        if let Some(head) = self.heads[dialect as usize].get(text) {
            return Ok(head.clone());
        }
        let head = self.parse_new(rule, dialect, variables)?;
        self.heads[dialect as usize].insert(text.to_owned(), head.clone());
        Ok(head)
    }

    fn parse_new(
        &mut self,
        rule: &RuleSyntax<'_>,
        dialect: Dialect,
        variables: &Variables,
    ) -> Result<RuleHead, Fault> {
        let blame = |word, reason: String| Fault::at(rule.text, word, reason);
        let (action, protocol, [source, source_ports, arrow, destination, destination_ports]) =
            match rule.header[..] {
                [action, protocol, a, b, c, d, e] => (action, protocol, [a, b, c, d, e]),
                [action, protocol] => (action, protocol, ["any", "any", "->", "any", "any"]),
                [action] => {
                    return Err(blame(
                        action,
                        "a rule with no header is a stub for one of Snort's built-in checks".into(),
                    ));
                }
                _ => {
                    return Err(blame(
                        rule.text,
                        "expected a header such as `alert tcp any any -> any any`".into(),
                    ));
                }
            };
        let is_silent = action.eq_ignore_ascii_case("sdrop");
        let action = match action.to_ascii_lowercase().as_str() {
            "alert" => Action::Alert,
            "pass" => Action::PassPacket,
            "drop" | "sdrop" | "block" | "react" | "rewrite" | "reject" | "rejectsrc" | "rejectdst"
            | "rejectboth" => Action::Block,
            _ => return Err(blame(action, format!("the action `{action}` is not supported"))),
        };
        if !["->", "<>", "=>"].contains(&arrow) {
            return Err(blame(arrow, format!("expected `->` or `<>`, found `{arrow}`")));
        }

        let name = protocol.to_ascii_lowercase();
        let (ip_protocols, apps) = match name.as_str() {
            "ip" | "pkthdr" | "ipv4" | "ip4" | "ipv6" | "ip6" => (RangeSet::all(), None),
            "tcp" | "tcp-pkt" | "tcp-stream" => (protocols(&[ip_protocol::TCP]), None),
            "udp" => (protocols(&[ip_protocol::UDP]), None),
            "sctp" => (protocols(&[ip_protocol::SCTP]), None),
            "icmp" => (protocols(&[ip_protocol::ICMP, ip_protocol::ICMPV6]), None),
            "icmpv4" => (protocols(&[ip_protocol::ICMP]), None),
            "icmpv6" => (protocols(&[ip_protocol::ICMPV6]), None),
            "file" => (protocols(&[ip_protocol::TCP]), None),
            _ => {
                let apps = ProtocolSet::named(&name)
                    .ok_or_else(|| blame(protocol, format!("the protocol `{protocol}` is not supported")))?;
                (protocols(&[ip_protocol::TCP, ip_protocol::UDP]), Some(apps))
            }
        };

        // Snort reads no ports in rules for protocols that have none.
        let ignores_ports = name.starts_with("icmp") || (name == "ip" && dialect != Dialect::Suricata);
        let mut side = |addresses, ports| -> Result<Side, Fault> {
            let ports = if ignores_ports { "any" } else { ports };
            Ok(Side {
                addresses_as_written: abridged(addresses).into(),
                addresses: self
                    .lists
                    .addresses(variables, addresses, dialect)
                    .map_err(|reason| blame(addresses, reason))?,
                ports: self.lists.ports(variables, ports, dialect).map_err(|reason| blame(ports, reason))?,
            })
        };
        let negates_address = [source, destination].iter().any(|list| variables.negates(list));
        let (source, destination) = (side(source, source_ports)?, side(destination, destination_ports)?);
        Ok(RuleHead {
            action,
            alerts: action != Action::PassPacket && !is_silent,
            header: Arc::new(Header { ip_protocols, source, destination, either_way: arrow == "<>" }),
            apps,
            forced_scope: [("tcp-pkt", Scope::Packet), ("tcp-stream", Scope::Stream)]
                .iter()
                .find(|row| row.0 == name)
                .map(|row| row.1),
            ip_version: name
                .strip_prefix("ip")
                .and_then(|version| version.trim_start_matches('v').parse().ok()),
            spans_transaction: arrow == "=>",
            negates_address,
        })
    }
}
