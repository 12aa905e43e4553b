//! The table of the engine's settings: each one's key, field and meaning.

use super::{Row, rows};
use crate::Settings;

/// The settings of an [`Engine`](crate::Engine), in the order of `nidsd settings`.
pub const ROWS: &[Row<Settings>] = rows! {
    "payload" reporting.payload "Add the payload to alerts.";
    "packet" reporting.packet "Add the frame to alerts.";
    "show-match" reporting.excerpts "Add the bytes that matched to alerts.";
    "eve.context" reporting.context "Add the transaction that an alert is about, such as its HTTP request, to the alert.";

    "files.hashes" files "The hashes in fileinfo events: any of md5, sha1 and sha256.";
    "files.mimetype" files.mimetype "Add the media type that a file's first bytes show.";
    "files.magic" files.magic "Add the description that file(1) would give, which takes far longer.";
    "files.limit" files.limit "The most bytes of a file to hash and store. 0 is no limit.";
    "files.stray-line-ending" files.stray_line_ending "Count a line ending that follows a response's stated length as part of its file, as Suricata does.";

    "batch-bytes" batch_bytes "How many bytes of traffic are searched at a time. auto leaves it to the back end. It changes no alert.";

    "traffic-memory" memory "With memory auto, the most memory for flows, streams and the like.";
    "checksums" checksums "verify leaves out packets with a wrong checksum, and ignore inspects them. inspect does too, and lets the *-csum keywords see them. auto leaves them out unless the sender seems to leave checksums to its card.";

    "flow.max" max_flows "The most flows that each worker tracks at once, if the memory budget allows.";
    "flow.vlan-tracking" vlan_tracking "Treat the same endpoints on different VLANs as different flows, even without a handshake on each.";
    "flow.timeout.tcp-established" timeouts.tcp_established "Seconds of silence that end an established TCP flow.";
    "flow.timeout.tcp-unestablished" timeouts.tcp_unestablished "Seconds of silence that end a TCP flow before its handshake is complete, or after it has closed.";
    "flow.timeout.answered" timeouts.answered "Seconds of silence that end a flow other than TCP, once both sides have sent.";
    "flow.timeout.unanswered" timeouts.unanswered "Seconds of silence that end a flow other than TCP, while only one side has sent.";
    "flow.elephant-bytes" elephant_bytes "An end that sends this much within flow.elephant-seconds makes its flow an elephant, for flow.elephant and flow events. With 0 it is 1GiB, and only while a rule asks.";
    "flow.elephant-seconds" elephant_seconds "The time over which that is counted.";
    "decoder.max-tunnel-depth" max_tunnel_depth "How many nested tunnels are decoded, up to 15.";
    "decoder.ports.vxlan" tunnel_ports.vxlan "The UDP destination ports of VXLAN.";
    "decoder.ports.geneve" tunnel_ports.geneve "The UDP destination ports of Geneve.";
    "decoder.ports.gre" tunnel_ports.gre "The UDP destination ports of GRE in UDP.";
    "decoder.ports.mpls" tunnel_ports.mpls "The UDP destination ports of MPLS in UDP.";
    "decoder.ports.tzsp" tunnel_ports.tzsp "The UDP destination ports of TZSP.";
    "decoder.ports.gtp" tunnel_ports.gtp "The UDP ports, at either end, of GTP-U.";
    "decoder.ports.teredo" tunnel_ports.teredo "The UDP ports, at either end, of Teredo.";
    "decoder.ports.capwap" tunnel_ports.capwap "The UDP ports, at either end, of CAPWAP's data channel.";
    "decoder.ports.l2tp" tunnel_ports.l2tp "The UDP ports, at either end, of L2TP.";
    "decoder.all-teredo" tunnel_ports.all_teredo "Also open Teredo from relays, which use any port, and Teredo behind an authentication header.";
    "defrag.memory" fragment_memory "The most bytes of IP fragments to hold while their datagrams are incomplete.";

    "stream.depth" stream_depth "Bytes to reassemble in each direction; later ones are checked packet by packet. 0 is no limit.";
    "stream.midstream" midstream "Reassemble TCP flows whose handshake wasn't seen.";
    "stream.memory" stream_memory "The most bytes of out-of-order TCP segments that each worker holds.";
    "stream.max-holes" max_holes "How many gaps one direction of a TCP stream may have while it waits for missing segments. With more, the first gap is skipped.";
    "stream.inspect-encrypted" inspect_encrypted "Check rules on the raw payload of TLS and SSH flows even after their handshakes, when it is encrypted.";
    "stream.overlap-policy" overlap_policy "Which bytes count when TCP segments or IP fragments overlap, by the receiver's system: first, last, bsd, linux or windows.";
    "stream.host-policies" host_policies "Other overlap policies for some receivers, such as [\"10.1.0.0/16 linux\"]. The first entry that holds the address applies.";
    "protocols" parsers "Each protocol's own settings, such as {modbus.enabled = false, mqtt.ports = [8883]}. protocols.md lists them.";
    "http.body-limit" body_limit "Bytes of each body or file that rules see. 0 is no limit.";
    "http.decompressed-limit" protocol_limits.decompressed "The most that one flow may decompress. The allowance grows back by 64 bytes for each compressed byte received, or by 1,032 with no body limit. HTTP/2 headers have a 128th of it.";
    "ftp.line-limit" protocol_limits.ftp_line "The most bytes of one FTP command or reply that rules and logs see.";
    "app-layer.header-limit" protocol_limits.header "The most bytes in the headers of one HTTP, HTTP/2, SIP or MIME message.";

    "detect.regex-match-limit" regex_match_limit "The most steps that PCRE2 may take from one starting point. A whole search may take this many, plus 32 for each byte searched.";
    "detect.retry-limit" retry_limit "How often one check of a rule may go back to try a later occurrence of a content. Retries count only once the check's work is no longer linear in its buffer's length.";
    "detect.regex-memory" regex_memory "The most bytes of compiled regexes that each worker keeps. With more, it compiles them again as they are needed.";
    "detect.max-hosts" max_host_entries "The most entries to keep for thresholds, xbits and hostbits together.";
};
