//! Every counter, declared once with its name and, where it means lost coverage, the reason.

use std::ops::{AddAssign, Index, IndexMut};

macro_rules! counters {
    ($($variant:ident $name:literal $($blind_spot:literal)?;)*) => {
        /// Something that nidsd counts.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Counter {
            $(#[doc = concat!("`", $name, "`" $(, ": ", $blind_spot)?)] $variant,)*
        }

        impl Counter {
            /// Every counter.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The dotted path under which `--stats` nests it.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// For a counter of traffic that was not fully inspected: its unit and the reason.
            pub fn blind_spot(self) -> Option<&'static str> {
                match self { $(Self::$variant => None$(.or(Some($blind_spot)))?,)* }
            }
        }
    };
}

counters! {
    KernelPackets "capture.kernel_packets";
    KernelDrops "capture.kernel_drops" "frames dropped before they could be read";
    CardDrops "capture.card_drops" "frames that the card dropped for want of buffers, before the kernel saw them";
    UnboundFrames "capture.unbound_frames";
    HandedOver "capture.handed_over";
    HandOverDrops "capture.hand_over_drops";
    Bypassed "capture.bypassed" "frames of finished flows, dropped by the XDP program (xdp.drop-finished)";
    Spilled "capture.spilled";
    SpilledPairs "capture.spilled_pairs";
    SplitFlows "capture.split_flows";
    Filtered "capture.filtered" "frames left out by --filter";

    Frames "decoder.pkts";
    Bytes "decoder.bytes";
    Ipv4 "decoder.ipv4";
    Ipv6 "decoder.ipv6";
    Tcp "decoder.tcp";
    Udp "decoder.udp";
    Icmp "decoder.icmp";
    Vlan "decoder.vlan";
    Tunnelled "decoder.tunnel";
    NotIp "decoder.not_ip" "frames that carry no IP";
    UnknownLink "decoder.unknown_link" "frames of a link type that nidsd lacks";
    Malformed "decoder.invalid" "packets with a malformed or cut-off header";
    SnappedBytes "decoder.snapped_bytes" "bytes cut off by the capture's snap length";
    TunnelTooDeep "decoder.tunnel_too_deep" "packets nested in more tunnels than are opened (decoder.max-tunnel-depth)";
    BadChecksum "decoder.bad_checksum" "packets with a wrong checksum (--checksums ignore inspects them)";

    StrayTimes "clock.stray_frames";
    StepsForward "clock.steps_forward";
    StepsBack "clock.steps_back";

    Fragments "defrag.fragments";
    Defragmented "defrag.reassembled";
    FragmentsUnfinished "defrag.unfinished" "IP fragments whose datagram was never completed";
    FragmentsEvicted "defrag.evicted" "IP fragments dropped for lack of memory (defrag.memory)";

    Flows "flow.total";
    FlowsEvicted "flow.evicted" "flows ended early because the table was full (flow.max, --memory)";
    FlowsShed "flow.shed" "flows ended early because they held the most memory (--memory)";
    FlowsActive "flow.active";
    FlowMemory "flow.memuse";
    FlowsInHomeNet "flow.in_home_net";
    FlowsIpv4 "flow.ipv4";
    FlowsIpv4InHomeNet "flow.ipv4_in_home_net";
    FlowsIpv6 "flow.global_ipv6";
    FlowsIpv6InHomeNet "flow.global_ipv6_in_home_net";
    FlowsVlanMismatch "flow.vlan_mismatch";
    FlowsSeparated "flow.separated";
    TcpSessions "tcp.sessions";
    TcpMemory "tcp.memuse";
    ReassemblyMemory "tcp.reassembly_memuse";
    TcpMidstream "tcp.midstream_pickups";
    TcpOneSided "tcp.one_sided";
    TcpOverlapBytes "tcp.overlap_bytes";
    TcpGapBytes "tcp.gap_bytes" "stream bytes that are missing from the capture";
    TcpUrgentBytes "tcp.urgent_bytes" "urgent bytes, taken out of their stream as hosts do";
    TcpStrayBytes "tcp.stray_bytes" "bytes outside their stream's window, checked only packet by packet";
    TcpPastDepthBytes "tcp.past_depth_bytes" "bytes past stream.depth, checked only packet by packet";
    TcpBehindBytes "tcp.overload_skipped_bytes" "bytes past the first MiB of long flows, given up while the sensor was behind";
    TcpMidstreamSkipped "tcp.midstream_skipped_bytes" "bytes of flows with no handshake, checked only packet by packet (stream.midstream)";
    TcpHolesAbandoned "tcp.holes_abandoned" "stream holes given up for lack of memory (stream.memory)";
    TcpTooManyHoles "tcp.too_many_holes" "stream holes given up because there were too many (stream.max-holes)";
    EncryptedBytes "app_layer.encrypted_bytes" "bytes of encrypted TLS and SSH records (stream.inspect-encrypted)";

    Transactions "app_layer.transactions";
    BodyPastLimitBytes "app_layer.body_past_limit_bytes" "body and file bytes past http.body-limit, seen by raw rules only";
    UnparsedBytes "app_layer.unparsed_bytes" "bytes that their protocol's parser could not follow, seen by raw rules only";
    DecompressionErrors "app_layer.decompression_errors" "bodies that could not be fully decompressed";
    DecompressionLimit "app_layer.decompression_limit" "compressed bodies and headers cut off at http.body-limit or http.decompressed-limit";
    HeaderLimit "app_layer.header_limit" "heads and messages cut off at app-layer.header-limit";
    TransactionsEvicted "app_layer.transactions_evicted" "transactions closed early because too many were open on one flow";

    Files "files.total";
    FilesCut "files.cut";
    RangesDropped "files.ranges_dropped" "files fetched in ranges that were not joined for want of memory, and so have no hash of the whole";
    FilesStored "file_store.stored";
    FilesOverQuota "file_store.over_quota" "files not stored because the folder has reached extract.quota";
    FileStoreErrors "file_store.fs_errors" "files not stored because the disk was full or could not be written";

    Alerts "detect.alert";
    AlertsSuppressed "detect.alerts_suppressed";
    Candidates "detect.candidates";
    SearchedBytes "detect.searched_bytes";
    RegexLimit "detect.regex_limit" "regex searches stopped at detect.regex-match-limit";
    RetryLimit "detect.retry_limit" "rule checks stopped at detect.retry-limit";
    HostStateEvicted "detect.host_state_evicted" "threshold, host-bit and dataset entries dropped for lack of room (detect.max-hosts)";
    CpuSearchedBytes "detect.cpu_searched_bytes";
    GpuSearchedBytes "detect.gpu_searched_bytes";
    GpuRegexFiltered "detect.gpu_regex_filtered";
    BackendFailures "detect.backend_failures";
    Reloads "detect.reloads";
    FailedReloads "detect.failed_reloads";

    Accepted "ips.accepted";
    Blocked "ips.blocked";
    Lost "ips.lost";
    Rejected "ips.rejected";
    RejectsSent "ips.rejects_sent";
    RejectsUnsent "ips.rejects_unsent";
    DroppedByRule "ips.dropped_by_rule";
    DroppedByPolicy "ips.dropped_by_policy";
    DropsForRules "ips.drop_reason.rules";
    DropsForRateFilter "ips.drop_reason.threshold_detection_filter";
    DropsForFlow "ips.drop_reason.flow_drop";
    DropsForClosedFlow "ips.drop_reason.exception_policy_flow_drop";
    DropsForChecksum "ips.drop_reason.decode_error";
    DropsForStream "ips.drop_reason.stream_error";
    DropsForFragment "ips.drop_reason.defrag_error";
    DropsForFlowTable "ips.drop_reason.flow_memcap";
    DropsForMemory "ips.drop_reason.stream_memcap";
    DropsForWork "ips.drop_reason.work_limit";
    DropsForDepth "ips.drop_reason.stream_depth";
    DropsForMidstream "ips.drop_reason.stream_midstream";
    DropsForUnparsed "ips.drop_reason.applayer_error";
    DropsForUrgent "ips.drop_reason.stream_urgent";
    Overloaded "ips.exception.overload_frames" "frames forwarded without inspection, in overload";
    FlowTableExceptions "ips.exception.flow_table";
    MemoryExceptions "ips.exception.memory";
    WorkExceptions "ips.exception.work";
    DepthExceptions "ips.exception.depth";
    MidstreamExceptions "ips.exception.midstream";
    UnparsedExceptions "ips.exception.unparsed";
    UrgentExceptions "ips.exception.urgent";

    EventsWritten "output.events";
    EventsDropped "output.dropped" "events lost because the output was full, stalled or gone";
}

impl Counter {
    /// Those that grow when inspection of one flow is cut short, which an `anomaly` event then names.
    pub const OF_FLOW_LIMITS: [Self; 12] = [
        Self::TunnelTooDeep,
        Self::FlowsEvicted,
        Self::FlowsShed,
        Self::TcpPastDepthBytes,
        Self::TcpBehindBytes,
        Self::TcpHolesAbandoned,
        Self::TcpTooManyHoles,
        Self::BodyPastLimitBytes,
        Self::UnparsedBytes,
        Self::DecompressionLimit,
        Self::HeaderLimit,
        Self::TransactionsEvicted,
    ];

    /// Its place in [`Self::OF_FLOW_LIMITS`].
    ///
    /// # Panics
    /// If it has none.
    pub fn place_among_flow_limits(self) -> usize {
        Self::OF_FLOW_LIMITS.iter().position(|&other| other == self).expect("it counts a flow's limit")
    }

    /// Whether it tells a present level, which may fall, rather than a total.
    pub fn is_gauge(self) -> bool {
        matches!(self, Self::FlowsActive | Self::FlowMemory | Self::TcpMemory | Self::ReassemblyMemory)
    }
}

/// A value for every [`Counter`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counters([u64; Counter::ALL.len()]);

impl Counters {
    /// For IPv4, and for IPv6 between global addresses: the flows with no address in `$HOME_NET`, and all flows.
    pub fn flows_outside_home_net(&self) -> [[u64; 2]; 2] {
        [(Counter::FlowsIpv4, Counter::FlowsIpv4InHomeNet), (Counter::FlowsIpv6, Counter::FlowsIpv6InHomeNet)]
            .map(|(all, at_home)| [self[all].saturating_sub(self[at_home]), self[all]])
    }

    /// Every counter with its value.
    pub fn iter(&self) -> impl Iterator<Item = (Counter, u64)> {
        Counter::ALL.iter().copied().zip(self.0)
    }
}

impl Default for Counters {
    fn default() -> Self {
        Self([0; Counter::ALL.len()])
    }
}

impl Index<Counter> for Counters {
    type Output = u64;

    #[inline]
    fn index(&self, counter: Counter) -> &u64 {
        &self.0[counter as usize]
    }
}

impl IndexMut<Counter> for Counters {
    #[inline]
    fn index_mut(&mut self, counter: Counter) -> &mut u64 {
        &mut self.0[counter as usize]
    }
}

impl AddAssign<&Self> for Counters {
    fn add_assign(&mut self, other: &Self) {
        for (total, value) in self.0.iter_mut().zip(other.0) {
            *total += value;
        }
    }
}
