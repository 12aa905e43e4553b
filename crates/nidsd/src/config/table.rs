//! The table of settings: each one's key, field and meaning, in the order of `nidsd settings`.

use super::model::Config;
use super::value::Setting;

pub(super) struct Row {
    pub key: &'static str,
    pub help: &'static str,
    pub field: fn(&mut Config) -> &mut dyn Setting,
}

macro_rules! rows {
    ($($key:literal $($field:ident).+ $help:literal;)*) => {
        &[$(Row { key: $key, help: $help, field: |config| &mut config.$($field).+ }),*]
    };
}

pub(super) const ROWS: &[Row] = rows! {
    "rules" rules "Rule files, folders, archives or snort.conf files. With none, the starter rules.";
    "dialect" dialect "How to read rules: auto, snort2, snort3 or suricata.";
    "strict" strict "Fail if any rule is skipped.";
    "rule.max-size" rule_limits.size "Bytes in one rule, and in one list with its variables written out.";
    "rule.max-nesting" rule_limits.nesting "How deep lists, variables and includes may nest.";
    "filter" filter "A tcpdump filter.";
    "profile-rules" profile_rules "List the time in each stage and the costliest rules, at exit. It slows the run.";
    "workers" workers "Inspection threads; auto is the cores allowed or, live, one per queue.";

    "output" output "Where events go: a file, unix:SOCKET, unix-dgram:SOCKET or syslog:. With none, standard output.";
    "format" format "eve, fast or snort-json; auto is fast on a terminal and eve elsewhere.";
    "color" events.colour "Colour fast lines: auto, always or never.";
    "log" events.logs "EVE events besides alerts: any of flow, http, dns and tls.";
    "payload" engine.reporting.payload "Add the payload to alerts.";
    "packet" engine.reporting.packet "Add the frame to alerts.";
    "show-match" engine.reporting.excerpts "Add the bytes that matched to alerts.";
    "eve.context" engine.reporting.context "Add the HTTP, DNS or TLS transaction to alerts.";
    "eve.host" events.host "The sensor's name in each event. With none, a live run gives the host's.";
    "eve.dns-version" events.dns "The shape of dns objects: 3 as in Suricata 8, or 2 as in Suricata 7.";
    "eve.stats-interval" events.stats_interval "Seconds between a live run's stats events; 0 for none.";
    "stats" stats "The file that the counters are written to at exit.";

    "pcap" captures "Capture files or folders to scan.";
    "scan.one-stream" scan.one_stream "Take the files as one capture that was rotated, in the order of their first frames. Without it, pieces are recognised.";
    "scan.separate" scan.separate "Take the files as unrelated, even if they look like the pieces of one capture.";
    "scan.alert-pcap" scan.alert_pcap "The pcap file, or by its name pcapng, that the alerting flows are written to.";
    "scan.progress" scan.progress "Show a progress bar when standard error is a terminal.";
    "scan.max-record" scan.max_record "Bytes in one packet's record. A longer one is taken for damage.";

    "iface" capture.interfaces "Interfaces to capture on.";
    "capture" capture.method "How to capture: auto, xdp or packet.";
    "promiscuous" capture.promiscuous "Receive frames for other hosts too.";
    "reorder" capture.reorder "Merge queues by arrival time: always, never, or auto, where a flow may be split between them.";

    "xdp.zero-copy" capture.zero_copy "Have the card write into nidsd's buffers, where its driver can.";
    "xdp.metadata" capture.metadata "Have the XDP program pass each TCP segment's flow hash and header offsets.";
    "xdp.drop-finished" capture.drop_finished "Have the XDP program drop the TCP flows that no rule can alert on any more.";

    "card.queues" card.queues "Set the card's receive queues until exit; auto leaves them.";
    "card.symmetric-rss" card.symmetric_rss "Set the card's hash, until exit, so that each flow arrives at its worker.";
    "card.disable-offloads" card.disable_offloads "Turn off, until exit, the offloads that merge, strip or steer frames.";
    "card.irq-affinity" card.irq_affinity "Send each queue's interrupt to its worker's core, until exit.";

    "spill.enabled" capture.spills "Give a worker's new address pairs to the least loaded one while it falls behind.";
    "spill.t1" capture.spill.t1 "The percentage of its queue that must be waiting for a share of them to go.";
    "spill.t2" capture.spill.t2 "The percentage above which all go, until it is back under spill.t1.";
    "spill.share" capture.spill.share "That share, as a percentage.";

    "user" service.user "The user to become once the interfaces are open.";
    "group" service.group "The group to become. With none, the user's.";
    "pid-file" service.pid_file "The file that holds a live run's process id.";
    "control-socket" service.control_socket "The Unix socket that takes suricatasc's commands.";
    "metrics" service.metrics "Where to serve Prometheus metrics: a port on loopback, or an address and a port.";

    "backend" search.backend "What searches the fast patterns: auto, cpu or cuda.";
    "layout" search.layout "The layout of the Aho-Corasick tables: auto, full or compact.";
    "batch-bytes" engine.batch_bytes "Bytes in a batch; auto leaves it to the back end. It changes no alert.";
    "pipeline.helpers" search.helpers "Threads that search for all workers, each for a part of the patterns. With 0, or a GPU, there are none.";
    "gpu.devices" search.devices "The GPUs to use: all, or their numbers, such as [0, 2].";
    "gpu.batch-wait-ms" search.wait_ms "Milliseconds that a part-filled batch may wait for more.";
    "gpu.min-bytes" search.min_bytes "With backend auto, shorter buffers stay on the CPU; auto measures it at start-up.";
    "gpu.regexes" search.regexes "Run regexes on the GPU, ahead of the exact check. Start-up takes longer.";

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
};
