use nidsd_protocols::ike::samples::cases;
use serde_json::json;

use crate::rig::{logged, numbered, sample, scan};

#[test]
fn each_keyword_matches_in_either_version() {
    let options = [
        r#"ike.init_spi; content:"A1A1"; ike.vendor; content:"4a13";"#,
        r#"ike.resp_spi; content:"b2b2"; ike.exchtype:34;"#,
        "ike.chosen_sa_attribute:alg_enc=7;",
        "ike.chosen_sa_attribute:sa_life_duration>3600;",
        "ike.chosen_sa_attribute:alg_dh=19;",
        r#"ike.key_exchange_payload_length:<4; ike.nonce_payload; content:"nonce";"#,
        r#"ike.nonce_payload_length:4; ike.key_exchange_payload; content:"public"; startswith;"#,
        // It is offered, but not chosen.
        "ike.chosen_sa_attribute:alg_enc=5;",
        "ike.chosen_sa_attribute:alg_hash=7;",
    ];
    let sids = |name| scan(&numbered("ike", &options), &[], &sample(cases(), name)).sids();
    assert_eq!(["main mode", "version 2"].map(sids), [&[1, 3, 4, 6][..], &[2, 5, 7]]);
}

#[test]
fn an_event_of_version_1_shows_what_earlier_messages_settled() {
    let events = logged("ike", &[], &sample(cases(), "main mode"));
    assert_eq!(events[0]["payload"], json!(["SecurityAssociation", "Proposal", "Transform", "VendorID"]));
    assert_eq!(events[0]["ikev1"]["client"]["proposals"][1]["alg_enc"], "EncTripleDesCbc");
    let exchange = json!({
        "version_major": 1, "version_minor": 0, "init_spi": "a1a1a1a1a1a1a1a1", "resp_spi": "b2b2b2b2b2b2b2b2",
        "message_id": 0, "exchange_type": 2, "alg_enc": "EncAesCbc", "alg_enc_raw": 7, "alg_hash": "HashSha",
        "alg_hash_raw": 2, "sa_life_duration": "Unknown", "sa_life_duration_raw": 86400,
        "payload": ["KeyExchange", "Nonce"],
        "ikev1": {"doi": 1, "encrypted_payloads": false, "server": {}, "client": {
            "key_exchange_payload": "6b6579", "key_exchange_payload_length": 3,
            "nonce_payload": "6e6f6e6365", "nonce_payload_length": 5,
        }},
    });
    assert_eq!(events[2], exchange);
    assert_eq!(events[3]["ikev1"], json!({"doi": 1, "encrypted_payloads": true}));
}

#[test]
fn the_responders_event_of_version_2_shows_its_choice() {
    let expected = json!({
        "version_major": 2, "version_minor": 0, "init_spi": "a1a1a1a1a1a1a1a1", "resp_spi": "b2b2b2b2b2b2b2b2",
        "message_id": 0, "exchange_type": 34, "role": "responder", "alg_enc": "ENCR_AES_GCM_16", "alg_auth": "NONE",
        "alg_prf": "PRF_HMAC_SHA2_256", "alg_dh": "Ecp256", "alg_esn": "NoESN",
        "payload": ["SecurityAssociation", "KeyExchange", "Nonce", "Notify", "NoNextPayload"],
        "ikev2": {"errors": 0, "notify": ["NAT_DETECTION_SOURCE_IP"]},
    });
    assert_eq!(logged("ike", &[], &sample(cases(), "version 2"))[1], expected);
}
