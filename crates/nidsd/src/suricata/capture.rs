//! Where frames come from, the threads that take them, and how a sensor fits into its host.

use std::num::NonZeroU16;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use nids::sensor::Method;
use nids::{Checksums, Policy};

use super::translation::Kind::Text;
use super::translation::{Kind, Outcome, Translation};
use super::tree::{Node, as_flag};

const SAME: &[(&str, Kind, &str)] = &[
    ("run-as.user", Text, "user"),
    ("run-as.group", Text, "group"),
    ("sensor-name", Text, "eve.host"),
    ("bpf-filter", Text, "filter"),
];

const SOCKET_FOLDER: &str = "/var/run/suricata";
const PID_FILE: &str = "/var/run/suricata.pid";
const SECTIONS: [&str; 5] = ["af-packet", "af-xdp", "pcap", "nfq", "pcap-file"];

#[derive(Clone, Copy)]
pub enum Input<'a> {
    Files(&'a [PathBuf]),
    /// With no names, the interfaces are those that the section lists.
    Interfaces {
        section: &'static str,
        names: &'a [String],
    },
    /// Netfilter's queues.
    Queues(&'a [RangeInclusive<u16>]),
    /// Files that the control socket will name.
    Socket,
}

impl<'a> Translation<'a> {
    pub fn input(&mut self, input: Input) -> Outcome {
        self.copy(self.root, SAME)?;
        let checks = match input {
            Input::Interfaces { section, names } => self.interfaces(section, names)?,
            Input::Queues(ranges) => self.queues(ranges).map(|()| None)?,
            Input::Files(_) | Input::Socket => self.root.read("pcap-file.checksum-checks"),
        };
        if let Input::Files(paths) = input {
            // Suricata keeps its flows from one file of a folder to the next.
            (self.config.captures, self.config.scan.one_stream) = (paths.into(), true);
        }
        let in_use = match input {
            Input::Interfaces { section, .. } => section,
            Input::Queues(_) => "nfq",
            Input::Files(_) | Input::Socket => "pcap-file",
        };
        let idle = SECTIONS.into_iter().filter(|section| *section != in_use);
        idle.filter_map(|section| self.root.find(section)).for_each(Node::mark_all_read);
        if let Some(across) = self.root.find("livedev").filter(|_| self.config.capture.interfaces.len() < 2) {
            across.mark_all_read();
        }

        let validates = self.root.flag_at("stream.checksum-validation")?.unwrap_or(true);
        self.config.engine.checksums = match checks.map(Node::text).transpose()?.and_then(as_flag) {
            Some(false) => Checksums::Ignore,
            _ if !validates => Checksums::Inspect,
            Some(true) => Checksums::Verify,
            None => Checksums::Auto,
        };
        self.threads()
    }

    /// Returns the interfaces' `checksum-checks`.
    fn interfaces(&mut self, section: &str, names: &[String]) -> Result<Option<&'a Node>, String> {
        let entries = self.root.items_at(section);
        let name_of = |entry: &Node| entry.find("interface").and_then(|name| name.value.clone());
        let listed = || entries.iter().filter_map(name_of).filter(|name| name != "default").collect();
        let names: Vec<String> = if names.is_empty() { listed() } else { names.into() };
        for entry in entries {
            entry.read("interface");
            if name_of(entry).is_some_and(|name| name != "default" && !names.contains(&name)) {
                entry.mark_all_read();
            }
        }
        // For each interface, its own value or else the default entry's.
        let values = |key: &str| {
            let of =
                |name: &str| entries.iter().find(|entry| name_of(entry).as_deref() == Some(name))?.read(key);
            let default = of("default");
            Vec::from_iter(names.iter().map(|name| of(name).or(default)))
        };
        let bridges = self.bridges(&names, &values("copy-mode"), &values("copy-iface"))?;
        let mut workers = Some(0_u16);
        for threads in values("threads") {
            let count = threads.filter(|threads| threads.value.as_deref() != Some("auto")).map(|threads| {
                threads.text()?.parse().map_err(|_| threads.blame("expected a number of threads, or auto"))
            });
            workers = workers.zip(count.transpose()?).map(|(sum, count)| sum.saturating_add(count));
        }
        // One worker serves both ports of a bridge.
        let workers = workers.map(|count| if bridges.is_empty() { count } else { count.div_ceil(2) });
        self.config.workers = workers.and_then(NonZeroU16::new);

        if let Some(filter) = self.shared(&values("bpf-filter")).filter(|_| self.config.filter.is_none()) {
            self.set("filter", filter.text()?, filter)?;
        }
        let is_off = self.shared(&values("disable-promisc")).map(Node::flag).transpose()? == Some(true)
            || self.shared(&values("promisc")).map(Node::flag).transpose()? == Some(false);
        let copies = self.shared(&values("force-bind-mode")).map(Node::text).transpose()? == Some("copy");
        let checks = self.shared(&values("checksum-checks"));
        let capture = &mut self.config.capture;
        (capture.promiscuous, capture.zero_copy) = (!is_off, !copies);
        capture.method = if section == "af-xdp" { Method::Xdp } else { Method::Packet };
        capture.interfaces = if bridges.is_empty() { names } else { Vec::new() };
        capture.bridges = bridges;
        Ok(checks)
    }

    /// The pairs that `copy-mode` and `copy-iface` make of the interfaces, which have these values.
    fn bridges(
        &mut self,
        names: &[String],
        modes: &[Option<&Node>],
        peers: &[Option<&Node>],
    ) -> Result<Vec<[String; 2]>, String> {
        let text = |node: Option<&Node>| node.and_then(|node| node.value.clone());
        let Some(first) = modes.iter().flatten().find(|mode| mode.value.as_deref() != Some("none")) else {
            return Ok(Vec::new());
        };
        self.config.capture.tap = match first.text()? {
            mode @ ("ips" | "tap") => mode == "tap",
            other => return Err(first.blame(format_args!("expected ips, tap or none, found `{other}`"))),
        };
        // As in Suricata, no frame passes uninspected for being one too many.
        self.config.inline.overload = Policy::DropPacket;
        let mut bridges = Vec::new();
        for (at, name) in names.iter().enumerate() {
            if text(modes[at]) != first.value {
                return Err(first.blame(format_args!("{name} must have the same mode")));
            }
            let peer = names.iter().position(|other| Some(other) == text(peers[at]).as_ref());
            match peer.filter(|&peer| peer != at && text(peers[peer]).as_ref() == Some(name)) {
                Some(peer) => bridges.extend((at < peer).then(|| [name.clone(), names[peer].clone()])),
                None => {
                    let reason =
                        format!("{name} needs a copy-iface that is captured too, and copies back to it");
                    return Err(peers[at].unwrap_or(first).blame(reason));
                }
            }
        }
        Ok(bridges)
    }

    fn queues(&mut self, ranges: &[RangeInclusive<u16>]) -> Outcome {
        self.config.capture.nfqueues = ranges.iter().cloned().flatten().collect();
        // Going on would accept the packets that the firewall's later rules are meant to see.
        if let Some(mode) = self.root.read("nfq.mode").filter(|mode| mode.value.as_deref() != Some("accept"))
        {
            return Err(
                mode.blame("only accept is supported; put the NFQUEUE rule in a table that comes earlier")
            );
        }
        // Verdicts always go in batches, and the other keys count only in other modes.
        for key in ["batchcount", "repeat-mark", "repeat-mask", "route-queue"] {
            self.root.read(&format!("nfq.{key}"));
        }
        self.config.inline.overload = match self.root.flag_at("nfq.fail-open")? {
            Some(true) => Policy::Open,
            _ => Policy::DropPacket,
        };
        Ok(())
    }

    /// One setting serves all interfaces, so a value counts only if they agree on it.
    fn shared(&mut self, values: &[Option<&'a Node>]) -> Option<&'a Node> {
        let text = |node: &Option<&'a Node>| node.and_then(|node| node.value.as_ref());
        if values.iter().all(|value| text(value) == text(&values[0])) {
            return *values.first()?;
        }
        values.iter().flatten().for_each(|node| self.refuse(node, "it must be the same for every interface"));
        None
    }

    fn threads(&mut self) -> Outcome {
        let root = self.root;
        if root.flag_at("threading.set-cpu-affinity")? == Some(true) {
            // Suricata 8 has a mapping here, and earlier releases a list.
            let sets = root.items_at("threading.cpu-affinity");
            let workers = root.find("threading.cpu-affinity").into_iter().chain(sets);
            let cpus = workers.filter_map(|set| set.read("worker-cpu-set.cpu")).next();
            if let Some(cpus) = cpus {
                let items = cpus.texts()?;
                self.set("cpus", if items.contains(&"all") { "all".into() } else { items.join(",") }, cpus)?;
            }
        }
        if let Some(node) = root.read("threading.detect-thread-ratio") {
            let ratio: f64 =
                node.text()?.parse().map_err(|_| node.blame("expected a number, such as 0.5"))?;
            // A worker does all of a packet's work, so more workers than cores would only wait for each other.
            if ratio < 1.0 && self.config.workers.is_none() {
                let count = (nids::sensor::default_workers() as f64 * ratio) as u16;
                self.config.workers = NonZeroU16::new(count.max(1));
            }
        }
        if let Some(node) = root.read("runmode") {
            match node.text()? {
                "single" => self.config.workers = NonZeroU16::new(1),
                "workers" | "autofp" => {}
                other => {
                    return Err(
                        node.blame(format_args!("expected single, autofp or workers, found `{other}`"))
                    );
                }
            }
        }
        Ok(())
    }

    pub fn service(&mut self, input: Input, is_daemon: bool) -> Outcome {
        let (root, service) = (self.root, &mut self.config.service);
        service.takes_captures = matches!(input, Input::Socket);
        service.daemon = is_daemon;
        // Suricata reads this key only when it becomes a daemon.
        let pid_file = root.text_at("pid-file")?.unwrap_or(PID_FILE);
        service.pid_file = is_daemon.then(|| pid_file.into());

        let name = root.text_at("unix-command.filename")?.unwrap_or("suricata-command.socket");
        let is_enabled = match root.read("unix-command.enabled") {
            Some(node) if node.text()? == "auto" => true,
            node => node.map(Node::flag).transpose()?.unwrap_or(false),
        };
        if service.takes_captures
            || is_enabled && matches!(input, Input::Interfaces { .. } | Input::Queues(_))
        {
            service.control_socket = Some(PathBuf::from(SOCKET_FOLDER).join(name));
            service.is_socket_optional = !service.takes_captures;
        }
        Ok(())
    }
}
