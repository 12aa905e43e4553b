use nidsd_protocols::ntp::samples::cases;
use serde_json::json;

use crate::rig::{logged, numbered, sample, scan};

#[test]
fn each_keyword_matches_its_own_message() {
    let options = [
        "ntp.version:4; ntp.mode:client; flow:to_server;",
        r#"ntp.mode:!client; ntp.stratum:<2; ntp.reference_id; content:"GPS";"#,
        "ntp.version:4; ntp.mode:server;",
        "app-layer-event:ntp.malformed_data;",
    ];
    assert_eq!(scan(&numbered("ntp", &options), &[], &sample(cases(), "the time")).sids(), [1, 2]);
}

#[test]
fn each_message_is_logged() {
    let expected = [
        json!({"version": 4, "mode": 3, "stratum": 0, "reference_id": "00:00:00:00"}),
        json!({"version": 3, "mode": 4, "stratum": 1, "reference_id": "47:50:53:00"}),
    ];
    assert_eq!(logged("ntp", &[], &sample(cases(), "the time")), expected);
}
