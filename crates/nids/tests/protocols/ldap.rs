use nidsd_protocols::ldap::samples::{cases, entry, result, search};
use serde_json::{Value, json};

use crate::rig::{connection, logged, numbered, sample, scan};

#[test]
fn a_response_is_selected_by_its_place_or_as_any_or_all() {
    let matching = [
        "ldap.responses.operation:search_result_entry;",
        "ldap.responses.operation:search_result_done,any;",
        "ldap.responses.operation:4,1;",
        "ldap.responses.operation:search_result_done,-1;",
        "ldap.responses.operation:!search_result_done,-3;",
        "ldap.responses.operation:3<>6,all;",
        "ldap.responses.operation:!bind_response,all;",
        "ldap.responses.result_code:size_limit_exceeded,0; ldap.responses.count:3;",
        "ldap.responses.result_code:!success,all;",
    ];
    let missing = [
        "ldap.responses.operation:bind_response;",
        "ldap.responses.operation:search_result_done,0;",
        "ldap.responses.operation:search_result_done,3;",
        "ldap.responses.operation:search_result_entry,-1;",
        "ldap.responses.operation:search_result_entry,-4;",
        "ldap.responses.operation:search_result_entry,all;",
        "ldap.responses.operation:!search_result_done,all;",
        "ldap.responses.result_code:success;",
        "ldap.responses.count:2;",
    ];
    let outcome = scan(&numbered("ldap", &[matching, missing].concat()), &[], &sample(cases(), "a search"));
    assert_eq!(outcome.sids(), Vec::from_iter(1..=9));
}

#[test]
fn each_buffer_matches_once_for_its_request() {
    let options = [
        r#"ldap.request.operation:search_request; ldap.request.dn; content:"dc=test";"#,
        r#"ldap.request.attribute_type; content:"mail"; bsize:4;"#,
        r#"ldap.responses.dn; content:"cn=b"; ldap.responses.message; content:"too many";"#,
        r#"ldap.responses.attribute_type; content:"mail";"#,
        r#"ldap.responses.dn; content:"dc=test";"#,
    ];
    assert_eq!(scan(&numbered("tcp", &options), &[], &sample(cases(), "a search")).sids(), [1, 2, 3, 4]);
}

#[test]
fn interleaved_responses_are_logged_with_their_own_requests() {
    let answers = [entry(2, "cn=a"), result(1, 5, 32, "none"), result(2, 5, 0, "")].concat();
    let events = logged("ldap", &[], &connection(389, &[[search(1), search(2)].concat(), answers]));
    let expected = json!({
        "request": {"message_id": 2, "operation": "search_request", "search_request": {
            "base_object": "dc=test", "scope": 2, "deref_alias": 0, "size_limit": 0, "time_limit": 30,
            "types_only": false, "attributes": ["cn", "mail"],
        }},
        "responses": [
            {"operation": "search_result_entry", "search_result_entry": {
                "base_object": "cn=a", "attributes": [{"type": "mail", "values": ["a@example.test"]}],
            }},
            {"operation": "search_result_done", "search_result_done": {
                "result_code": "success", "matched_dn": "", "message": "",
            }},
        ],
    });
    assert_eq!(events[0]["responses"][0]["search_result_done"]["result_code"], "no_such_object");
    assert_eq!(events[1..], [expected]);
}

#[test]
fn passwords_are_logged_only_on_request() {
    let times_shown = |name, options: &[&str]| {
        let text = Value::from(logged("ldap", options, &sample(cases(), name))).to_string();
        assert!(text.contains("cn=admin"));
        text.matches("hunter2").count() + text.matches("68756e74657232").count()
    };
    assert_eq!([times_shown("changes", &[]), times_shown("changes", &["credentials=yes"])], [0, 4]);
    assert_eq!(times_shown("a bind on another port", &["credentials=yes"]), 0);
}

#[test]
fn start_tls_is_followed_though_nothing_reads_ldap() {
    let rules = numbered("tls", &[r#"tls.sni; content:"shop.example";"#]);
    assert_eq!(scan(&rules, &[], &sample(cases(), "StartTLS")).sids(), [1]);
}

#[test]
fn each_message_is_a_frame() {
    let rules = numbered("ldap", &[r#"frame:pdu; content:"|30|"; startswith; content:"cn=";"#]);
    assert_eq!(scan(&rules, &[], &sample(cases(), "a search")).sids(), [1, 1]);
}
