use std::net::IpAddr;
use std::ops::RangeInclusive;
use std::time::Duration;

use nidsd_detect::{Limits, Reporting};
use nidsd_packet::TunnelPorts;
use nidsd_protocols::{FileService, FileSettings, Parsers, ProtocolLimits};
use nidsd_reassembly::OverlapPolicy;
use nidsd_types::Address;

use crate::Inline;

/// What to do with a packet whose checksum is wrong.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Checksums {
    /// Drop it, unless the sum was left for the card to finish or its sender has yet to get one right.
    #[default]
    Auto,
    /// Drop it.
    Verify,
    /// Inspect it, and take the sum as right.
    Ignore,
    /// Inspect it, and let keywords such as `tcpv4-csum` see that the sum is wrong.
    Inspect,
}

/// How many seconds of silence end a flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timeouts {
    /// TCP before its handshake ends, or after a FIN each way or a reset.
    pub tcp_unestablished: u32,
    /// Other TCP.
    pub tcp_established: u32,
    /// Other protocols, before a reply.
    pub unanswered: u32,
    /// Other protocols, after one.
    pub answered: u32,
}

/// What is inspected, and the limits on doing so. Limits are per scanner.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// Bytes for all that traffic makes it hold. The other limits on memory are lowered to fit, but for the next.
    pub memory: usize,
    /// Bytes of compiled regexes and their caches. With more, all are forgotten and compiled again as needed.
    pub regex_memory: usize,
    /// What alerts carry.
    pub reporting: Reporting,
    /// What to do with wrong checksums.
    pub checksums: Checksums,
    /// Reassemble TCP flows whose handshake wasn't seen.
    pub midstream: bool,
    /// Bytes to reassemble in each direction. Later ones are checked packet by packet. 0 means no limit.
    pub stream_depth: u64,
    /// Bytes of out-of-order segments to hold.
    pub stream_memory: usize,
    /// Bytes of IP fragments to hold.
    pub fragment_memory: usize,
    /// Holes that one direction of a stream may wait on. With more, the first is given up.
    pub max_holes: usize,
    /// Tunnels to open, one inside another. More than 15 counts as 15.
    pub max_tunnel_depth: u8,
    /// An end that sends this many bytes within `elephant_seconds` makes its flow an elephant. With 0 it is 1 GiB,
    /// and only while a rule has `flow.elephant`.
    pub elephant_bytes: u64,
    /// The time over which `elephant_bytes` are counted.
    pub elephant_seconds: u32,
    /// The UDP ports on which tunnels are opened.
    pub tunnel_ports: TunnelPorts,
    /// How overlapping segments and fragments are resolved.
    pub overlap_policy: OverlapPolicy,
    /// Exceptions to it, by receiver. The first range that fits decides.
    pub host_policies: Vec<(RangeInclusive<IpAddr>, OverlapPolicy)>,
    /// Run raw rules on TLS and SSH after their handshakes.
    pub inspect_encrypted: bool,
    /// Bytes of each HTTP body or file that rules see. 0 means no limit.
    pub body_limit: usize,
    /// The limits on headers and decompression.
    pub protocol_limits: ProtocolLimits,
    /// Which protocols are recognised, on which ports, and their own limits.
    pub parsers: Parsers,
    /// What events say of transferred files, and where those are stored.
    pub files: FileSettings,
    /// Treat the same endpoints on different VLANs as different flows, even without a handshake on each.
    pub vlan_tracking: bool,
    /// Flows to track at once.
    pub max_flows: usize,
    /// When flows end.
    pub timeouts: Timeouts,
    /// Threshold and host-bit entries to keep, in all.
    pub max_host_entries: usize,
    /// Steps that PCRE2 may take at each starting point.
    pub regex_match_limit: u32,
    /// Times that one check of a rule may go back to try a later match, once its work has outgrown the buffer.
    pub retry_limit: u32,
    /// For live traffic: check a stream's unsettled rules after this much silence, without waiting for more.
    pub settle_after: Option<Duration>,
    /// Bytes in a batch, instead of what the back end prefers. It changes no alert.
    pub batch_bytes: Option<usize>,
    /// With these, each frame gets a verdict.
    pub inline: Option<Inline>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            memory: 1 << 30,
            regex_memory: 128 << 20,
            reporting: Reporting::default(),
            checksums: Checksums::Auto,
            midstream: true,
            stream_depth: 0,
            stream_memory: 256 << 20,
            fragment_memory: 64 << 20,
            max_holes: 16_384,
            max_tunnel_depth: 8,
            elephant_bytes: 0,
            elephant_seconds: 10,
            tunnel_ports: TunnelPorts::default(),
            overlap_policy: OverlapPolicy::Windows,
            host_policies: Vec::new(),
            inspect_encrypted: false,
            body_limit: 0,
            protocol_limits: ProtocolLimits::default(),
            parsers: Parsers::default(),
            files: FileSettings::default(),
            vlan_tracking: false,
            max_flows: 500_000,
            timeouts: Timeouts { tcp_unestablished: 60, tcp_established: 600, unanswered: 30, answered: 300 },
            max_host_entries: 1_000_000,
            regex_match_limit: 100_000,
            retry_limit: 3000,
            settle_after: None,
            batch_bytes: None,
            inline: None,
        }
    }
}

impl Settings {
    /// The bounds on the work of one rule on one buffer.
    pub fn check_limits(&self) -> Limits {
        Limits {
            regex_match_limit: self.regex_match_limit,
            retry_limit: self.retry_limit,
            regex_memory: self.regex_memory,
        }
    }

    pub(crate) fn file_service(&self) -> FileService {
        FileService::new(&self.files, self.reporting.logs.contains("fileinfo"), self.reporting.context)
    }

    /// Whether they are for live traffic, where a quiet flow is settled after a while.
    pub fn is_live(&self) -> bool {
        self.settle_after.is_some()
    }

    /// Whether to keep stream bytes that no rule reads: for alerts to show, or live, for rules that come later.
    pub(crate) fn follows_every_stream(&self) -> bool {
        self.reporting.payload || self.is_live()
    }

    #[inline(always)]
    pub(crate) fn policy_of(&self, receiver: Address) -> OverlapPolicy {
        if self.host_policies.is_empty() { self.overlap_policy } else { self.policy_by_host(receiver) }
    }

    #[inline(never)]
    fn policy_by_host(&self, receiver: Address) -> OverlapPolicy {
        let own = self.host_policies.iter().find(|(hosts, _)| hosts.contains(&IpAddr::from(receiver)));
        own.map_or(self.overlap_policy, |&(_, policy)| policy)
    }
}
