//! What is inspected, and the limits on doing so.

use super::Config;

/// How much of a flow is inspected. What is `None` depends on whether the run is live.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Depths {
    pub stream: Option<usize>,
    pub body: Option<usize>,
    pub decompressed: Option<usize>,
}

impl Config {
    /// A sensor has limits, since it can't slow the wire down, and bodies are held until they end.
    pub fn settle_depths(&mut self) {
        let is_live = self.is_live();
        let Self { depths, engine, .. } = self;
        let (stream, body) = if is_live { (1 << 20, 100 << 10) } else { (0, 0) };
        engine.stream_depth = depths.stream.unwrap_or(stream) as u64;
        engine.body_limit = depths.body.unwrap_or(body);
        let decompressed = if engine.body_limit == 0 || !is_live { 64 << 20 } else { 16 << 20 };
        engine.protocol_limits.decompressed = depths.decompressed.unwrap_or(decompressed);
    }
}

super::table::settings! {
    "memory" engine.memory "Bytes to stay within. In sixteenths: 4 for the flow table, 5 for what flows hold, 1 for fragments, 1 for thresholds.";
    "checksums" engine.checksums "What to do with wrong checksums: auto, verify or ignore.";

    "flow.max" engine.max_flows "Flows that each worker tracks at once, if memory allows.";
    "flow.vlan-tracking" engine.vlan_tracking "Treat the same endpoints on different VLANs as different flows, even without a handshake on each.";
    "flow.timeout.tcp-established" engine.timeouts.tcp_established "Seconds of silence that end an open TCP flow.";
    "flow.timeout.tcp-unestablished" engine.timeouts.tcp_unestablished "The same before its handshake ends, or after it closes.";
    "flow.timeout.answered" engine.timeouts.answered "Seconds of silence that end another flow, after a reply.";
    "flow.timeout.unanswered" engine.timeouts.unanswered "The same before a reply.";
    "decoder.max-tunnel-depth" engine.max_tunnel_depth "Tunnels to open, one inside another; 15 at most.";
    "defrag.memory" engine.fragment_memory "Bytes of IP fragments to hold.";

    "stream.depth" depths.stream "Bytes to reassemble in each direction; later ones are checked packet by packet. 0 is no limit, and auto is none for files and 1MiB live.";
    "stream.midstream" engine.midstream "Reassemble TCP flows whose handshake wasn't seen.";
    "stream.memory" engine.stream_memory "Bytes of out-of-order segments that each worker holds.";
    "stream.max-holes" engine.max_holes "Holes that one direction may wait on. With more, the first is given up.";
    "stream.inspect-encrypted" engine.inspect_encrypted "Run raw rules on TLS and SSH after their handshakes.";
    "stream.overlap-policy" engine.overlap_policy "Whose bytes win an overlap: first, last, bsd, linux or windows.";
    "stream.host-policies" engine.host_policies "Exceptions by receiver, such as [\"10.1.0.0/16 linux\"]. The first that fits decides.";
    "http.body-limit" depths.body "Bytes of each body or file that rules see. 0 is no limit, and auto is none for files and 100KiB live.";
    "http.decompressed-limit" depths.decompressed "The most that one flow may decompress. The allowance grows back by 64 bytes for each compressed byte received, or by 1,032 with no body limit; auto is 64MiB, or 16MiB live with a body limit.";
    "app-layer.header-limit" engine.protocol_limits.header "Bytes in the headers of one HTTP, HTTP/2, SIP or MIME message.";

    "detect.regex-match-limit" engine.regex_match_limit "Steps that PCRE2 may take at one starting point. A whole search may take as many, and 32 more for each byte.";
    "detect.retry-limit" engine.retry_limit "Times that one check of a rule may go back to try a later match, once its work is no longer linear in the buffer.";
    "detect.max-hosts" engine.max_host_entries "Threshold and host-bit entries to keep.";
}
