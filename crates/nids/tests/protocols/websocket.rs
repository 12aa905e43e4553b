use nidsd_protocols::websocket::samples::cases;
use serde_json::json;

use crate::rig::{logged, numbered, sample, scan, scan_in, styled};

#[test]
fn rules_read_frames_unmasked() {
    let rules = numbered(
        "websocket",
        &[
            r#"websocket.opcode:text; websocket.mask:>0; websocket.payload; content:"hello";"#,
            "websocket.opcode:!text; websocket.flags:fin,!comp;",
            r#"frame:header; content:"|82 7e 00 c8|"; bsize:4;"#,
            r#"frame:data; content:"|03 e8|"; bsize:2;"#,
            "websocket.flags:&0x40=0x40;",
        ],
    );
    assert_eq!(scan(&rules, &[], &sample(cases(), "a chat")).sids(), [1, 2, 2, 3, 4]);
}

#[test]
fn neither_fragments_nor_compression_hide_a_message() {
    let rules = numbered(
        "websocket",
        &[r#"websocket.payload; content:"one two three";"#, r#"websocket.payload; content:"words, the";"#],
    );
    assert_eq!(scan(&rules, &[], &sample(cases(), "fragments around a ping")).sids(), [1]);
    assert_eq!(scan(&rules, &[], &sample(cases(), "compression")).sids(), [2, 2]);
}

#[test]
fn a_frame_is_logged_with_its_payload_only_on_request() {
    let first = |options: &[&str]| logged("websocket", options, &sample(cases(), "a chat")).remove(0);
    assert_eq!(first(&[]), json!({"fin": true, "mask": 0x0102_0304, "opcode": "text"}));
    assert_eq!(first(&["payload-printable=yes"])["payload_printable"], "hello");
    assert_eq!(first(&["payload-base64=yes"])["payload_base64"], "aGVsbG8=");
}

#[test]
fn an_alert_shows_the_payload_on_request() {
    let (rules, style) = (
        numbered("websocket", &["websocket.opcode:text;"]),
        styled("alert", &["websocket-payload-printable=yes"]),
    );
    let outcome = scan_in(style, &rules, &[], &sample(cases(), "a chat"));
    assert_eq!(outcome.members("alert", "websocket")[0]["payload_printable"], "hello");
}
