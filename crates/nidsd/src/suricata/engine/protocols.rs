//! `app-layer.protocols`: which parsers run, on which ports, and their limits.

use nids::{Parsers, Transport};

use crate::suricata::translation::{Outcome, Translation, number, number_at};
use crate::suricata::tree::Node;

/// Suricata has these off where its file is silent.
const OFF_UNLESS_ENABLED: [&str; 2] = ["modbus", "dnp3"];
/// Suricata follows these past the depth of other streams.
const UNLIMITED_UNLESS_SET: [&str; 2] = ["smb", "modbus"];
/// Only Snort has these, so a flow in one has no protocol in Suricata's events.
const UNKNOWN_TO_SURICATA: [&str; 3] = ["s7commplus", "iec104", "mms"];

impl Translation<'_> {
    pub(super) fn parsers(&mut self) -> Outcome {
        let parsers = &mut self.config.engine.parsers;
        for protocol in OFF_UNLESS_ENABLED.into_iter().chain(UNKNOWN_TO_SURICATA) {
            Transport::BOTH.into_iter().try_for_each(|over| parsers.set_enabled(protocol, over, false))?;
        }
        UNLIMITED_UNLESS_SET.into_iter().try_for_each(|protocol| parsers.set_stream_depth(protocol, 0))?;
        for (protocol, option) in Parsers::options() {
            option.suricata_default.map_or(Ok(()), |it| parsers.set_limit(protocol, option.name, it))?;
        }
        let sections = self.root.read("app-layer.protocols");
        sections.iter().flat_map(|all| &all.children).try_for_each(|section| self.parser(section))
    }

    fn parser(&mut self, section: &Node) -> Outcome {
        let Some(protocol) = nids::protocols().find(|known| *known == section.name) else {
            match section.read("enabled").and_then(|switch| switch.flag().ok()) {
                Some(false) => section.mark_all_read(),
                _ => self.refuse(section, "nidsd has no such parser"),
            }
            return Ok(());
        };
        for (name, over) in [("tcp", Transport::Tcp), ("udp", Transport::Udp)] {
            let (own, both) = (section.read(&format!("{name}.enabled")), section.read("enabled"));
            if let Some(switch) = own.or(both) {
                let is_enabled = self.is_switched_on(protocol, switch)?;
                self.config.engine.parsers.set_enabled(protocol, over, is_enabled)?;
            }
        }
        self.detection_ports(protocol, section)?;
        if let Some(depth) = number_at(section, "stream-depth")? {
            self.config.engine.parsers.set_stream_depth(protocol, depth)?;
        }
        for (_, option) in Parsers::options().filter(|(other, _)| *other == protocol) {
            if let Some(node) = section.read(option.name) {
                let limit = usize::try_from(number(node)?).unwrap_or(usize::MAX);
                self.config.engine.parsers.set_limit(protocol, option.name, limit)?;
            }
        }
        if Transport::BOTH.iter().all(|&over| !self.config.engine.parsers.is_enabled(protocol, over)) {
            section.mark_all_read();
        }
        Ok(())
    }

    fn is_switched_on(&mut self, protocol: &str, switch: &Node) -> Result<bool, String> {
        let was_read = self.config.unsupported.iter().any(|listed| listed.key.starts_with(&switch.key));
        if !switch.text()?.eq_ignore_ascii_case("detection-only") {
            return switch.flag();
        }
        if protocol != "imap" && !was_read {
            self.refuse(switch, "a protocol that is recognised is parsed too");
        }
        Ok(true)
    }

    /// They add to the protocol's own ports, so that no less is recognised than by default.
    fn detection_ports(&mut self, protocol: &str, section: &Node) -> Outcome {
        let mut all = Vec::new();
        for over in ["", "tcp.", "udp."] {
            for end in ["dp", "sp", "toserver", "toclient"] {
                let Some(node) = section.read(&format!("{over}detection-ports.{end}")) else { continue };
                match self.port_list(node)? {
                    Some(ports) => all.extend(ports),
                    None => self.refuse(node, "only ports and ranges are read; the usual ports are used"),
                }
            }
        }
        all.sort_unstable();
        all.dedup();
        self.config.engine.parsers.set_ports(protocol, &all)
    }
}
