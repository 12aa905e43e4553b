//! RFB, from rules to EVE.

use nidsd_protocols::rfb::samples::cases;
use serde_json::json;

use crate::rig::{logged, numbered, sample, scan};

#[test]
fn each_keyword_matches_its_own_handshakes() {
    let rules = [
        r#"rfb.name; content:"front"; startswith;"#,
        "rfb.sectype:2;",
        "flow:to_server; rfb.sectype:1;",
        "rfb.secresult:ok;",
        "rfb.secresult:fail;",
        "rfb.secresult:unknown;",
        "app-layer-event:rfb.unknown_security_result;",
    ];
    for (name, sids) in [
        ("a login", &[1, 2, 4][..]),
        ("a wrong password", &[2, 5]),
        ("3.3 with no security", &[3]),
        ("an odd result", &[2, 6, 7]),
    ] {
        assert_eq!(scan(&numbered("rfb", &rules), &[], &sample(cases(), name)).sids(), sids, "{name}");
    }
}

#[test]
fn each_message_of_the_handshake_is_a_frame() {
    let outcome = scan(&numbered("rfb", &["frame:pdu; bsize:>0;"]), &[], &sample(cases(), "a login"));
    let lengths =
        Vec::from_iter(outcome.members("alert", "frame").iter().map(|frame| frame["length"].clone()));
    assert_eq!(lengths, [12, 12, 3, 1, 16, 16, 4, 1, 34]);
}

#[test]
fn the_event_has_the_handshake_and_the_response_only_if_asked() {
    let (login, version) = (sample(cases(), "a login"), json!({"major": "003", "minor": "008"}));
    let expected = json!({
        "server_protocol_version": version, "client_protocol_version": version, "screen_shared": true,
        "authentication": {"security_type": 2, "vnc": {"challenge": "c1".repeat(16)}, "security_result": "OK"},
        "framebuffer": {"width": 1024, "height": 768, "name": "front desk", "pixel_format": {
            "bits_per_pixel": 16, "depth": 15, "big_endian": true, "true_color": true,
            "red_max": 31, "green_max": 63, "blue_max": 15, "red_shift": 11, "green_shift": 5, "blue_shift": 0,
        }},
    });
    assert_eq!(logged("rfb", &[], &login), [expected]);
    assert_eq!(
        logged("rfb", &["credentials=yes"], &login)[0]["authentication"]["vnc"]["response"],
        "2e".repeat(16)
    );

    let refusal = &logged("rfb", &[], &sample(cases(), "a wrong password"))[0];
    assert_eq!(refusal["authentication"]["security_result"], "FAIL");
    assert_eq!(refusal["server_security_failure_reason"], "denied");
}
