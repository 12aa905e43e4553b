//! RDP, from rules to EVE.

use nidsd_protocols::rdp::samples::cases;
use serde_json::json;

use crate::rig::{logged, numbered, sample, scan};

#[test]
fn each_message_up_to_the_clients_settings_is_an_event() {
    let client = json!({
        "version": "v10.7", "desktop_width": 1920, "desktop_height": 1080, "color_depth": 24,
        "keyboard_layout": "de-DE", "build": "Windows 10 RS5", "client_name": "BÜRO-7", "keyboard_type": "enhanced",
        "function_keys": 12, "product_id": 1, "capabilities": ["support_errinfo_pdf", "valid_connection_type"],
        "id": "some-id", "connection_hint": "lan", "physical_width": 520, "desktop_orientation": 90,
        "scale_factor": 150, "device_scale_factor": 140,
    });
    let expected = [
        json!({"tx_id": 1, "event_type": "initial_request", "cookie": "alice", "flags": ["restricted_admin_mode_required"]}),
        json!({"tx_id": 2, "event_type": "initial_response", "protocol": "rdp"}),
        json!({"tx_id": 3, "event_type": "connect_request", "client": client, "channels": ["rdpdr", "MS_T120"]}),
        json!({"tx_id": 4, "event_type": "connect_response"}),
    ];
    assert_eq!(logged("rdp", &[], &sample(cases(), "RDP's own security")), expected);
}

#[test]
fn the_servers_choice_of_security_and_its_certificates_are_logged() {
    let events = logged("rdp", &[], &sample(cases(), "TLS"));
    assert_eq!(events[1]["protocol"], "hybrid");
    assert_eq!(events[1]["server_supports"][3], "redirected_authentication");
    assert_eq!(
        events[2..],
        [json!({"tx_id": 3, "event_type": "tls_handshake", "x509_serials": ["8ab1", "8ab1"]})]
    );

    let refusal = &logged("rdp", &[], &sample(cases(), "a refusal on another port"))[1];
    assert_eq!(
        (&refusal["error_code"], &refusal["reason"]),
        (&json!(5), &json!("hybrid required by server"))
    );
}

#[test]
fn raw_rules_see_the_whole_flow() {
    let rules = numbered("rdp", &[r#"content:"mstshash=";"#, r#"content:"secret";"#]);
    assert_eq!(scan(&rules, &[], &sample(cases(), "TLS")).sids(), [1, 2]);
}
