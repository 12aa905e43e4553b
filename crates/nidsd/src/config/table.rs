//! The table of settings: each one's key, field and meaning.

use super::Config;
use super::value::Setting;

pub(super) struct Row {
    pub key: &'static str,
    pub help: &'static str,
    pub field: fn(&mut Config) -> &mut dyn Setting,
}

macro_rules! settings {
    ($($key:literal $($field:ident).+ $help:literal;)*) => {
        pub(super) const SETTINGS: &[Row] =
            &[$(Row { key: $key, help: $help, field: |config| &mut config.$($field).+ }),*];
    };
}

settings! {
    "rules" rules "Rule files, folders, archives or snort.conf files. With none, the starter rules.";
    "dialect" dialect "How to read rules: auto, snort2, snort3 or suricata.";
    "strict" strict "Fail if any rule is skipped.";
    "pcap" captures "Capture files or folders to scan.";
    "iface" interfaces "Interfaces to capture on.";
    "capture" capture "How to capture: auto, xdp or packet.";
    "filter" filter "A tcpdump filter.";
    "output" output "The file that events are appended to. With none, standard output.";
    "format" format "eve, fast or snort-json; auto is fast on a terminal and eve elsewhere.";
    "stats" stats "The file that the counters are written to at exit.";
    "profile-rules" profile_rules "List the time in each stage and the costliest rules, at exit. It slows the run.";
    "workers" workers "Inspection threads; auto is the cores allowed or, live, one per queue.";
    "backend" backend "What searches the fast patterns: auto, cpu or cuda.";
    "layout" layout "The layout of the Aho-Corasick tables: auto, full or compact.";
    "batch-bytes" engine.batch_bytes "Bytes in a batch; auto leaves it to the back end. It changes no alert.";
    "checksums" engine.checksums "What to do with wrong checksums: auto, verify or ignore.";

    "flow.max" engine.max_flows "Flows that each worker tracks at once.";
    "flow.vlan-tracking" engine.vlan_tracking "Treat the same endpoints on different VLANs as different flows.";
    "flow.timeout.tcp-established" engine.timeouts.tcp_established "Seconds of silence that end an open TCP flow.";
    "flow.timeout.tcp-unestablished" engine.timeouts.tcp_unestablished "The same before its handshake ends, or after it closes.";
    "flow.timeout.answered" engine.timeouts.answered "Seconds of silence that end another flow, after a reply.";
    "flow.timeout.unanswered" engine.timeouts.unanswered "The same before a reply.";
    "defrag.memory" engine.fragment_memory "Bytes of IP fragments to hold.";

    "stream.depth" engine.stream_depth "Bytes to reassemble in each direction. Later ones are checked packet by packet.";
    "stream.midstream" engine.midstream "Reassemble TCP flows whose handshake wasn't seen.";
    "stream.memory" engine.stream_memory "Bytes of out-of-order segments that each worker holds.";
    "stream.inspect-encrypted" engine.inspect_encrypted "Run raw rules on TLS and SSH after their handshakes.";
    "stream.overlap-policy" engine.overlap_policy "Whose bytes win an overlap: first, last, bsd, linux or windows.";
    "stream.host-policies" engine.host_policies "Exceptions by receiver, such as [\"10.1.0.0/16 linux\"]. The first that fits decides.";
    "http.body-limit" engine.body_limit "Bytes of each body or file that rules see.";

    "detect.regex-match-limit" engine.regex_match_limit "Steps that PCRE2 may take at each starting point.";
    "detect.retry-limit" engine.retry_limit "Times that one check of a rule may go back to try a later match.";
    "detect.max-hosts" engine.max_host_entries "Threshold and host-bit entries to keep.";
}
