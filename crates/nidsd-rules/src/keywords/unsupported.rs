//! The peers' keywords that nidsd lacks.

use crate::dialect::Dialects;

/// The spellings, the dialects that have them, and why they are left out, in a sentence that starts with `It`.
pub(super) const ALL: &[(&[&str], Dialects, &str)] = &[
    (&["lua", "luajit", "luaxform"], Dialects::SURICATA, "It needs Lua, which nidsd doesn't run"),
    (&["so", "soid"], Dialects::SNORT3, "It is a stub for a compiled (.so) rule, which only Snort can run"),
    (&["appids"], Dialects::SNORT3, "It needs OpenAppID's Lua detectors, which nidsd doesn't run"),
    (
        &["file_meta"],
        Dialects::SNORT3,
        "It defines a file type, which is not supported; `file_type` tests nidsd's own",
    ),
    (
        &[
            "socks_version",
            "socks_state",
            "socks_command",
            "socks_address_type",
            "socks_remote_address",
            "socks_remote_port",
        ],
        Dialects::SNORT3,
        "It needs the fields of a SOCKS handshake, which nidsd doesn't keep; raw rules see its bytes",
    ),
    (
        &["opcua_msg_type", "opcua_msg_service", "opcua_node_id", "opcua_node_namespace_index"],
        Dialects::SNORT3,
        "It needs a parser for OPC UA, which nidsd lacks",
    ),
    (
        &["protected_content", "hash", "length"],
        Dialects::SNORT2,
        "It is not supported; write Snort 3's `md5`, `sha256` or `sha512`",
    ),
    (
        &["http_encode"],
        Dialects::SNORT2,
        "It is not supported, here or in Snort 3; write a `pcre` on the raw buffer",
    ),
    (
        &["activates", "activated_by", "count"],
        Dialects::SNORT2,
        "It is not supported, here or in Snort 3; write `flowbits` and `tag`",
    ),
    (
        &["ssh.protoversion"],
        Dialects::SURICATA,
        "It is not supported, here or in Suricata 8; write `ssh.proto`",
    ),
    (
        &["ssh.softwareversion"],
        Dialects::SURICATA,
        "It is not supported, here or in Suricata 8; write `ssh.software`",
    ),
    (
        &["flowvar", "pktvar"],
        Dialects::SURICATA,
        "It tests what a `pcre` captured, which nidsd doesn't keep for rules; test the text in that `pcre`, and set a flowbit",
    ),
    (&["template2"], Dialects::SURICATA, "It is an example for Suricata's developers, and not supported"),
];

#[cfg(test)]
mod tests {
    use crate::code::Code;
    use crate::test_rules::{load, tcp_rule};

    #[test]
    fn each_is_refused_by_name_as_unsupported() {
        for (names, dialects, reason) in super::ALL {
            for (name, dialect) in names.iter().zip(std::iter::repeat(dialects.iter().next().unwrap())) {
                let skipped = &load(dialect, &tcp_rule(&format!("{name}:1;"))).report.skipped[0];
                assert_eq!(
                    (skipped.code, &skipped.reason),
                    (Code::Unsupported, &format!("`{name}`{}", &reason[2..]))
                );
            }
        }
    }
}
