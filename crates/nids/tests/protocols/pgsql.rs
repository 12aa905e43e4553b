use nidsd_protocols::pgsql::samples::cases;
use serde_json::json;

use crate::rig::{logged, numbered, sample, scan};

#[test]
fn rules_read_simple_and_prepared_queries() {
    let rules = numbered("pgsql", &[r#"pgsql.query; content:"SELECT"; startswith;"#]);
    let alerts = |name| scan(&rules, &[], &sample(cases(), name)).members("alert", "pgsql");
    assert_eq!(
        alerts("a password and queries"),
        [json!({"tx_id": 4, "request": {"simple_query": "SELECT a, b"}})]
    );
    assert_eq!(alerts("a prepared statement")[0]["request"]["prepared_queries"], json!(["SELECT $1"]));
}

#[test]
fn each_request_is_logged_with_its_own_responses() {
    let events = logged("pgsql", &[], &sample(cases(), "a password and queries"));
    let startup = json!({"user": "ann", "optional_parameters": [{"database": "shop"}]});
    let requests = [
        json!({"message": "SSL Request"}),
        json!({"protocol_version": "3.0", "startup_parameters": startup}),
        json!({"password_redacted": true}),
        json!({"simple_query": "SELECT a, b"}),
        json!({"simple_query": "DROP it"}),
        json!({"message": "termination_message"}),
    ];
    let responses = [
        json!({"ssl_accepted": false}),
        json!({"message": "authentication_cleartext_password"}),
        json!({
            "message": "authentication_ok", "parameter_status": [{"time_zone": "UTC"}],
            "process_id": 7, "secret_key": 9,
        }),
        json!({"field_count": 2, "data_rows": 2, "data_size": 6, "command_completed": "SELECT 2"}),
        json!({"severity_localizable": "ERROR", "code": "42601", "message": "syntax"}),
        json!(null),
    ];
    assert_eq!(Vec::from_iter(events.iter().map(|event| event["request"].clone())), requests);
    assert_eq!(Vec::from_iter(events.iter().map(|event| event["response"].clone())), responses);
}

#[test]
fn secrets_are_logged_only_on_request() {
    let text = |name, options: &[&str]| json!(logged("pgsql", options, &sample(cases(), name))).to_string();
    assert!(text("a password and queries", &["passwords=yes"]).contains(r#""password":"hunter2""#));
    assert!(!text("SCRAM", &[]).contains("proof"));
    assert_eq!(text("SCRAM", &["sasl=yes"]).matches("proof").count(), 2);
}

#[test]
fn tls_is_followed_though_nothing_reads_postgresql() {
    let outcome = scan(&numbered("tls", &[r#"tls.sni; content:"shop";"#]), &[], &sample(cases(), "TLS"));
    assert_eq!(outcome.sids(), [1]);
}
