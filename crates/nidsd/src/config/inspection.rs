//! What is inspected, and the limits on doing so.

super::table::settings! {
    "memory" engine.memory "Bytes to stay within. In sixteenths: 4 for the flow table, 5 for what flows hold, 1 for fragments, 1 for thresholds.";
    "checksums" engine.checksums "What to do with wrong checksums: auto, verify or ignore.";

    "flow.max" engine.max_flows "Flows that each worker tracks at once, if memory allows.";
    "flow.vlan-tracking" engine.vlan_tracking "Treat the same endpoints on different VLANs as different flows.";
    "flow.timeout.tcp-established" engine.timeouts.tcp_established "Seconds of silence that end an open TCP flow.";
    "flow.timeout.tcp-unestablished" engine.timeouts.tcp_unestablished "The same before its handshake ends, or after it closes.";
    "flow.timeout.answered" engine.timeouts.answered "Seconds of silence that end another flow, after a reply.";
    "flow.timeout.unanswered" engine.timeouts.unanswered "The same before a reply.";
    "decoder.max-tunnel-depth" engine.max_tunnel_depth "Tunnels to open, one inside another; 15 at most.";
    "defrag.memory" engine.fragment_memory "Bytes of IP fragments to hold.";

    "stream.depth" engine.stream_depth "Bytes to reassemble in each direction. Later ones are checked packet by packet.";
    "stream.midstream" engine.midstream "Reassemble TCP flows whose handshake wasn't seen.";
    "stream.memory" engine.stream_memory "Bytes of out-of-order segments that each worker holds.";
    "stream.max-holes" engine.max_holes "Holes that one direction may wait on. With more, the first is given up.";
    "stream.inspect-encrypted" engine.inspect_encrypted "Run raw rules on TLS and SSH after their handshakes.";
    "stream.overlap-policy" engine.overlap_policy "Whose bytes win an overlap: first, last, bsd, linux or windows.";
    "stream.host-policies" engine.host_policies "Exceptions by receiver, such as [\"10.1.0.0/16 linux\"]. The first that fits decides.";
    "http.body-limit" engine.body_limit "Bytes of each body or file that rules see.";
    "http.decompressed-limit" engine.protocol_limits.decompressed "Bytes that a flow's bodies may decompress to. Each compressed byte gives 64 back.";
    "app-layer.header-limit" engine.protocol_limits.header "Bytes in the headers of one HTTP, HTTP/2, SIP or MIME message.";

    "detect.regex-match-limit" engine.regex_match_limit "Steps that PCRE2 may take at each starting point.";
    "detect.retry-limit" engine.retry_limit "Times that one check of a rule may go back to try a later match.";
    "detect.max-hosts" engine.max_host_entries "Threshold and host-bit entries to keep.";
}
