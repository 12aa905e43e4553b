//! Decoders, flows, streams and protocols.

mod inline;
mod protocols;

use std::collections::BTreeSet;

use nids::OverlapPolicy;

use super::files::wider;
use super::translation::Kind::{Flag, Text};
use super::translation::{Kind, Outcome, Translation, number, number_at};
use super::tree::Node;

const SAME: &[(&str, Kind, &str)] = &[
    ("stream.midstream", Flag, "stream.midstream"),
    ("stream.reassembly.depth", Text, "stream.depth"),
    ("vlan.use-for-tracking", Flag, "flow.vlan-tracking"),
    ("flow-timeouts.tcp.established", Text, "flow.timeout.tcp-established"),
    ("flow-timeouts.tcp.new", Text, "flow.timeout.tcp-unestablished"),
    ("app-layer.protocols.ftp.max-line-length", Text, "ftp.line-limit"),
    ("flow.rate-tracking.bytes", Text, "flow.elephant-bytes"),
    ("flow.rate-tracking.interval", Text, "flow.elephant-seconds"),
    ("decoder.max-layers", Text, "decoder.max-tunnel-depth"),
    ("detect.inspection-recursion-limit", Text, "detect.retry-limit"),
];

/// What Suricata does where its file is silent, as our settings.
const DEFAULTS: &[(&str, &str)] = &[
    ("stream.midstream", "false"),
    ("stream.overlap-policy", "bsd"),
    ("flow.vlan-tracking", "true"),
    ("flow.timeout.tcp-established", "300"),
    ("flow.timeout.tcp-unestablished", "30"),
    ("decoder.ports.vxlan", "4789"),
];

const DEFAULT_BODY_LIMIT: u64 = 4096;
/// About what Suricata counts for a flow.
const FLOW_BYTES: u64 = 320;

impl Translation<'_> {
    pub fn engine(&mut self) -> Outcome {
        DEFAULTS.iter().try_for_each(|(key, value)| self.config.set_text(key, value))?;
        self.copy(self.root, SAME)?;
        if self.config.engine.retry_limit == 0 {
            self.config.engine.retry_limit = u32::MAX;
        }
        self.memory()?;
        self.timeouts()?;
        self.tunnels()?;
        self.host_policies()?;
        self.policies()?;
        self.protocols()
    }

    /// A memcap raises our limit. It never lowers it, since the engines hold different things.
    fn memory(&mut self) -> Outcome {
        let memcap = |key| number_at(self.root, key).map(Option::unwrap_or_default);
        let (flows, sessions) = (memcap("flow.memcap")?, memcap("stream.memcap")?);
        let (segments, fragments) = (memcap("stream.reassembly.memcap")?, memcap("defrag.memcap")?);
        let engine = &mut self.config.engine;
        let raise = |limit: &mut usize, to: u64| *limit = (*limit).max(to.min(i64::MAX as u64) as usize);
        raise(&mut engine.max_flows, flows / FLOW_BYTES);
        raise(&mut engine.stream_memory, segments);
        raise(&mut engine.fragment_memory, fragments);
        raise(
            &mut engine.memory,
            [flows, sessions, segments, fragments].into_iter().fold(0, u64::saturating_add),
        );
        Ok(())
    }

    /// One pair of timeouts serves all but TCP. UDP's decides, as most such flows are UDP.
    fn timeouts(&mut self) -> Outcome {
        for (state, ours) in [("new", "flow.timeout.unanswered"), ("established", "flow.timeout.answered")] {
            let keys = ["udp", "default", "icmp"].map(|protocol| format!("flow-timeouts.{protocol}.{state}"));
            let mut given = keys.iter().filter_map(|key| self.root.read(key));
            let Some(first) = given.next() else { continue };
            self.set(ours, first.text()?, first)?;
            for other in Vec::from_iter(given) {
                if number(other)? != number(first)? {
                    self.refuse(other, format_args!("{} serves every protocol but TCP", first.key));
                }
            }
        }
        if let Some(closed) = self.root.read("flow-timeouts.tcp.closed")
            && number(closed)? != u64::from(self.config.engine.timeouts.tcp_unestablished)
        {
            self.refuse(closed, "flow-timeouts.tcp.new serves closed flows too");
        }
        Ok(())
    }

    fn tunnels(&mut self) -> Outcome {
        for name in ["teredo", "vxlan", "geneve"] {
            let Some(tunnel) = self.root.read(&format!("decoder.{name}")) else { continue };
            let (key, ports) = (format!("decoder.ports.{name}"), tunnel.read("ports"));
            let is_enabled = tunnel.flag_at("enabled")? != Some(false);
            let ports = ports.filter(|node| node.value.as_deref() != Some("any"));
            if name == "teredo" {
                self.config.engine.tunnel_ports.all_teredo = is_enabled && ports.is_none();
            }
            if !is_enabled {
                tunnel.mark_all_read();
                self.set(&key, Vec::<i64>::new(), tunnel)?;
            } else if let Some(node) = ports {
                match self.port_list(node)? {
                    Some(ports) => {
                        self.set(&key, ports.into_iter().map(i64::from).collect::<Vec<_>>(), node)?
                    }
                    None => self.refuse(node, "only ports and ranges are read; the usual port is used"),
                }
            }
        }
        Ok(())
    }

    pub fn port_list(&self, node: &Node) -> Result<Option<Vec<u16>>, String> {
        let items = node.texts()?;
        let mut text = items.join(",");
        let variables = &self.config.variables;
        if let Some((_, value)) = variables.iter().find(|(name, _)| text.strip_prefix('$') == Some(name)) {
            text = value.clone();
        }
        let range = |item: &str| {
            let (first, last) = item.split_once(':').unwrap_or((item, item));
            Some(first.trim().parse::<u16>().ok()?..=last.trim().parse().ok()?)
        };
        let ranges: Option<Vec<_>> = text.trim_matches(['[', ']']).split(',').map(range).collect();
        Ok(ranges.map(|ranges| Vec::from_iter(BTreeSet::from_iter(ranges.into_iter().flatten()))))
    }

    fn host_policies(&mut self) -> Outcome {
        for system in self.root.read("host-os-policy").iter().flat_map(|policies| &policies.children) {
            let policy = match &*system.name {
                "windows" | "vista" | "windows2k3" => "windows",
                "bsd" | "macos" | "irix" | "hpux10" => "bsd",
                "linux" => "linux",
                "first" => "first",
                "last" => "last",
                _ => continue,
            };
            for hosts in system.items() {
                let before = std::mem::take(&mut self.config.engine.host_policies);
                self.set("stream.host-policies", format!("{} {policy}", hosts.text()?), hosts)?;
                let policies = &mut self.config.engine.host_policies;
                let added = std::mem::replace(policies, before);
                policies.extend(added);
            }
        }
        let engine = &mut self.config.engine;
        // The first entry that holds an address applies here, and the narrowest in Suricata.
        engine.host_policies.sort_by_key(|(hosts, _)| (*hosts.end(), std::cmp::Reverse(*hosts.start())));
        // A policy for all of IPv4 is meant for everyone, and a single policy needs no look-up.
        let all_of_ipv4 = [0; 4].into()..=[255; 4].into();
        let is_for_all = |(hosts, _): &mut (_, OverlapPolicy)| *hosts == all_of_ipv4;
        if let Some((_, policy)) = engine.host_policies.extract_if(.., is_for_all).last() {
            engine.overlap_policy = policy;
        }
        Ok(())
    }

    fn protocols(&mut self) -> Outcome {
        let root = self.root;
        let limits = ["request", "response"].map(|side| {
            root.read(&format!("app-layer.protocols.http.libhtp.default-config.{side}-body-limit"))
        });
        let [request, response] = limits.map(|limit| limit.map_or(Ok(DEFAULT_BODY_LIMIT), number));
        // One limit serves both sides, so that neither is cut shorter than it asks.
        self.config.engine.body_limit = wider(request?, response?) as usize;

        for key in ["tls.encryption-handling", "tls.encrypt-handling", "ssh.encryption-handling"] {
            let handling = root.text_at(&format!("app-layer.protocols.{key}"))?;
            self.config.engine.inspect_encrypted |= handling == Some("full");
        }
        self.parsers()
    }
}
