//! Sorts the keys that the translation didn't read into the needless and the unsupported.

use super::tree::{Node, as_flag};

/// Keys that change nothing here, each with all that is under it. `*` stands for any one step. With `=`, a key is
/// needless only at these values, because they are what nidsd does anyway.
#[rustfmt::skip]
const NEEDLESS: &[&str] = &[
    "suricata-version",
    // They size or tune tables, threads and matchers that nidsd doesn't have, or sizes by itself.
    "*.hash-size", "*.prealloc", "defrag.trackers", "defrag.max-frags", "flow.emergency-recovery", "flow.managers",
    "flow.recyclers", "host.memcap", "ippair", "max-pending-packets", "default-packet-size", "autofp-scheduler",
    "mpm-algo", "spm-algo", "cuda", "luajit", "detect-engine", "detect.profile", "detect.custom-values",
    "detect.sgh-mpm-context", "detect.sgh-mpm-caching", "detect.sgh-mpm-caching-path",
    "detect.sgh-mpm-caching-max-age", "detect.prefilter", "detect.grouping", "detect.thresholds",
    "detect.delayed-detect", "threading.autopin", "threading.stack-size", "threading.cpu-affinity",
    "stream.prealloc-sessions", "stream.max-syn-queued", "stream.max-synack-queued",
    "stream.reassembly.segment-prealloc", "stream.reassembly.max-regions", "stream.reassembly.max-region-size",
    "datasets.enabled", "datasets.defaults", "datasets.limits", "heartbeat",
    "outputs.*.eve-log.buffer-size", "outputs.*.file-store.max-open-files", "outputs.*.file-store.version=2",
    "app-layer.protocols.*.max-tx", "app-layer.protocols.*.memcap", "app-layer.protocols.http.byterange",
    // They bound work that nidsd bounds in its own way, so that less is missed.
    "pcre", "packet-alert-max", "asn1-max-frames", "detect.stream-tx-log-limit", "stream.async-oneside",
    "app-layer.protocols.mqtt.subscribe-topic-match-limit", "app-layer.protocols.mqtt.unsubscribe-topic-match-limit",
    "flow-timeouts.*.bypassed", "flow-timeouts.*.emergency-new", "flow-timeouts.*.emergency-established",
    "flow-timeouts.*.emergency-closed", "flow-timeouts.*.emergency-bypassed", "flow-timeouts.default.closed",
    // Streams and bodies are inspected as they come, not in chunks.
    "stream.reassembly.toserver-chunk-size", "stream.reassembly.toclient-chunk-size",
    "stream.reassembly.randomize-chunk-size", "stream.reassembly.randomize-chunk-range",
    "stream.inline", "app-layer.protocols.smtp.inspected-tracker",
    "app-layer.protocols.http.libhtp.default-config.request-body-minimal-inspect-size",
    "app-layer.protocols.http.libhtp.default-config.request-body-inspect-window",
    "app-layer.protocols.http.libhtp.default-config.response-body-minimal-inspect-size",
    "app-layer.protocols.http.libhtp.default-config.response-body-inspect-window",
    "app-layer.protocols.http.libhtp.default-config.randomize-inspection-sizes",
    "app-layer.protocols.http.libhtp.default-config.randomize-inspection-range",
    "app-layer.protocols.http.libhtp.default-config.http-body-inline",
    // A buffer is built whenever a rule or a log reads it.
    "app-layer.protocols.tls.ja3-fingerprints=yes|auto", "app-layer.protocols.tls.ja4-fingerprints=yes|auto",
    "outputs.*.eve-log.types.*.*.ja4=yes", "app-layer.protocols.smtp.mime.extract-urls=yes",
    "app-layer.protocols.ssh.hassh=yes|auto", "app-layer.protocols.http2.http1-rules=yes",
    // They count only with a command-line option that nidsd refuses, or in a build of Suricata for profiling.
    "dpdk", "netmap", "pfring", "napatech", "mpipe", "ipfw", "nflog", "engine-analysis", "profiling",
    "detect.profiling", "host-mode", "stream.drop-invalid",
    // They restrict Lua and child processes. A rule can start neither here.
    "security.lua", "security.limit-noproc",
    // The kernel's rings.
    "af-packet.*.cluster-id", "af-packet.*.cluster-type", "af-packet.*.defrag", "af-packet.*.use-mmap",
    "af-packet.*.mmap-locked", "af-packet.*.tpacket-v3", "af-packet.*.ring-size", "af-packet.*.block-size",
    "af-packet.*.block-timeout", "af-packet.*.v2-block-size", "af-packet.*.use-emergency-flush",
    "af-packet.*.buffer-size", "af-packet.*.disable-hwtimestamp", "af-packet.*.rollover",
    "af-xdp.*.mem-unaligned", "af-xdp.*.enable-busy-poll", "af-xdp.*.busy-poll-time", "af-xdp.*.busy-poll-budget",
    "af-xdp.*.gro-flush-timeout", "af-xdp.*.napi-defer-hard-irq", "af-xdp.*.force-xdp-mode=none",
    "pcap.*.buffer-size", "pcap.*.snaplen", "pcap-file.buffer-size", "pcap-file.delay", "pcap-file.poll-interval",
    // Suricata 8 no longer reads them.
    "outputs.*.eve-log.types.*.alert.http", "outputs.*.eve-log.types.*.alert.tls", "outputs.*.eve-log.types.*.alert.ssh",
    "outputs.*.eve-log.types.*.alert.smtp", "outputs.*.eve-log.types.*.alert.dnp3", "outputs.*.eve-log.types.*.dns.query",
    "outputs.*.eve-log.types.*.dns.answer",
    // What nidsd does anyway.
    "exception-policy=auto|ignore", "*.memcap-policy=ignore", "stream.reassembly.memcap-policy=ignore",
    "stream.midstream-policy=ignore", "app-layer.error-policy=ignore", "stream.bypass=no",
    "stream.reassembly.urgent.policy=oob", "defrag.timeout=60",
    "stream.reassembly.urgent.oob-limit-policy=drop", "outputs.*.file-store.write-fileinfo=no",
    "stream.reassembly.raw=yes", "legacy.uricontent=enabled", "coredump.max-dump=unlimited",
    "action-order.0=pass", "action-order.1=drop", "action-order.2=reject", "action-order.3=alert",
    "decoder.recursion-level.use-for-tracking=no", "livedev.use-for-tracking=no",
    "pcap-file.delete-when-done=no", "pcap-file.continuous=no",
    "app-layer.protocols.http.libhtp.default-config.personality=IDS",
    "app-layer.protocols.http.libhtp.default-config.double-decode-path=no",
    "app-layer.protocols.http.libhtp.default-config.double-decode-query=no",
    "app-layer.protocols.http.libhtp.default-config.response-body-decompress-layer-limit=2",
    "app-layer.protocols.smtp.raw-extraction=no", "app-layer.protocols.smtp.mime.decode-mime=yes",
    "app-layer.protocols.smtp.mime.decode-base64=yes", "app-layer.protocols.smtp.mime.decode-quoted-printable=yes",
    "app-layer.protocols.smtp.mime.header-value-depth", "app-layer.protocols.smtp.mime.body-md5=no",
    "outputs.*.eve-log.threaded=no", "outputs.*.eve-log.types.*.stats.totals=yes",
    "outputs.*.eve-log.types.*.stats.threads=no", "outputs.*.eve-log.types.*.stats.deltas=no",
    "outputs.*.stats.totals=yes", "outputs.*.stats.threads=no",
    "logging.default-log-level=notice|info", "logging.outputs.*.*.level=notice|info",
];

fn is_needless(node: &Node) -> bool {
    let is_same = |listed: &str, value: &str| match as_flag(listed) {
        Some(flag) => as_flag(value) == Some(flag),
        None => listed.eq_ignore_ascii_case(value),
    };
    NEEDLESS.iter().any(|entry| {
        let (pattern, values) = entry.split_once('=').map_or((*entry, None), |(key, all)| (key, Some(all)));
        let mut steps = node.key.split('.');
        pattern.split('.').all(|wanted| steps.next().is_some_and(|step| wanted == "*" || wanted == step))
            && steps.next().is_none()
            && values.is_none_or(|values| {
                node.value
                    .as_ref()
                    .is_some_and(|value| values.split('|').any(|listed| is_same(listed, value)))
            })
    })
}

/// Adds the unsupported keys under `node`, and says whether that was all of them. Then `node` stands for them.
pub fn collect<'a>(node: &'a Node, unsupported: &mut Vec<&'a Node>) -> bool {
    let is_off =
        |switch: &Node| !switch.is_read() && switch.value.as_deref().and_then(as_flag) == Some(false);
    if node.children.is_empty() && (node.is_read() || node.value.is_none())
        || node.find("enabled").is_some_and(is_off)
        || is_needless(node)
    {
        return false;
    }
    let before = unsupported.len();
    let whole = node.children.iter().filter(|child| collect(child, unsupported)).count();
    let is_whole = whole == node.children.len() && !node.is_read() && !node.key.is_empty();
    // A single key says more than the name of its section.
    if is_whole && node.children.len() != 1 {
        unsupported.truncate(before);
        unsupported.push(node);
    }
    is_whole
}
