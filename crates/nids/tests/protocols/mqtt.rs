use nids::Counter;
use nidsd_protocols::mqtt::samples::cases;
use serde_json::json;

use crate::rig::{connection, logged, numbered, sample, scan};

#[test]
fn rules_read_a_packet_with_its_acknowledgements() {
    let rules = numbered(
        "mqtt",
        &[
            r##"mqtt.type:SUBACK; mqtt.reason_code:135; mqtt.subscribe.topic; content:"#";"##,
            "mqtt.connect.flags:username,will,!will_retain; mqtt.connack.session_present:yes;",
            r#"flow:to_client; mqtt.flags:retain,!dup; mqtt.publish.message; content:"on";"#,
            "mqtt.protocol_version:5; mqtt.type:DISCONNECT;",
            "mqtt.qos:1;",
            "mqtt.flags:dup;",
            "mqtt.type:UNSUBACK; mqtt.reason_code:135;",
        ],
    );
    assert_eq!(scan(&rules, &[], &sample(cases(), "version 5")).sids(), [1, 2, 3, 4, 5, 5, 5]);
}

#[test]
fn each_transaction_is_logged_from_its_first_sender() {
    let outcome = scan(&numbered("icmp", &[""]), &["mqtt"], &sample(cases(), "version 5"));
    let events = outcome.members("mqtt", "mqtt");
    let connect = json!({
        "qos": 0, "retain": false, "dup": false, "protocol_string": "MQTT", "protocol_version": 5,
        "client_id": "lamp", "username": "ann",
        "flags": {"username": true, "password": true, "will_retain": false, "will": true, "clean_session": true},
        "will": {"topic": "lamp/state", "message": "gone", "properties": {"will_delay_interval": 9}},
        "properties": {
            "receive_maximum": 20, "subscription_identifier": 129,
            "user_properties": [{"key": "room", "value": "hall"}],
        },
    });
    assert_eq!(events[0]["connect"], connect);
    assert_eq!(events[1]["suback"]["qos_granted"], json!([1, 135]));
    assert_eq!([&events[2]["publish"]["message_id"], &events[2]["puback"]["message_id"]], [7, 7]);
    assert_eq!(outcome.members("mqtt", "src_port"), [40000, 40000, 9999, 40000, 9999]);
}

#[test]
fn options_add_secrets_and_shorten_texts() {
    let events = logged("mqtt", &["passwords=yes", "string-log-limit=7"], &sample(cases(), "version 5"));
    assert_eq!(events[0]["connect"]["password"], "hunter2");
    assert_eq!(events[0]["connect"]["properties"]["authentication_data"], "token");
    assert_eq!(events[2]["publish"]["topic"], "lamp/se[truncated 1 additional byte]");
}

#[test]
fn a_bare_disconnect_keeps_its_code_unless_suricatas_reading_is_chosen() {
    let capture = connection(1883, &[b"\x10\x0d\0\x04MQTT\x05\x02\0\0\0\0\0\xe0\x01\x04"]);
    let code = |options: &[&str]| logged("mqtt", options, &capture)[0]["disconnect"]["reason_code"].clone();
    assert_eq!([code(&[]), code(&["bare-disconnect-as-0=yes"])], [4, 0]);
}

#[test]
fn frames_follow_a_length_of_several_bytes() {
    let rules = numbered(
        "mqtt",
        &[
            r#"frame:header; content:"|30 b1 02|"; bsize:3;"#,
            r#"frame:data; content:"|00 03|logy"; startswith;"#,
        ],
    );
    assert_eq!(scan(&rules, &[], &sample(cases(), "a long packet")).sids(), [1, 2]);
}

#[test]
fn raw_rules_alone_leave_it_unparsed() {
    let outcome = scan(&numbered("mqtt", &[r#"content:"hunter2";"#]), &[], &sample(cases(), "version 5"));
    assert_eq!((outcome.sids(), outcome.counters[Counter::Transactions]), (vec![1], 0));
}
