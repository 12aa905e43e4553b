use nidsd_protocols::dns::samples::response;
use nidsd_protocols::sample::Step;
use nidsd_protocols::snmp::samples::cases;
use nidsd_testkit::traffic::{Capture, end};
use nidsd_testkit::wire;
use serde_json::json;

use crate::rig::{logged, numbered, sample, scan};

#[test]
fn each_keyword_matches_in_its_versions() {
    let options = [
        r#"snmp.community; content:"public"; snmp.pdu_type:0;"#,
        "snmp.trap_type:linkdown; snmp.version:1;",
        r#"snmp.usm; content:"admin"; snmp.version:>2;"#,
        "app-layer-event:snmp.malformed_data;",
    ];
    let sids = |name| scan(&numbered("snmp", &options), &[], &sample(cases(), name)).sids();
    assert_eq!(["a get", "traps", "a user"].map(sids), [&[1][..], &[2], &[3, 3]]);
}

#[test]
fn a_first_datagram_that_passes_for_a_reply_hides_no_request() {
    let Step::Bytes(_, get) = cases().into_iter().find(|case| case.name == "a get").unwrap().steps.remove(0)
    else {
        panic!("it has no gap")
    };
    let send = |payload: &[u8]| wire::udp(end("10.0.0.1:53"), end("10.0.0.2:161"), payload);
    let capture = Capture::of([&response(), &response(), &get, &response(), &get].map(|it| send(it)));
    let rules = numbered("snmp", &[r#"flow:to_server; snmp.community; content:"public";"#]);
    let outcome = scan(&rules, &["flow"], &capture);
    assert_eq!(outcome.sids(), [1, 1]);
    assert_eq!(outcome.members("flow", "app_proto"), ["dns", "snmp"]);
    assert_eq!(outcome.members("flow", "flow")[0]["reason"], "forced");
}

#[test]
fn each_message_is_logged() {
    let trap = json!({
        "version": 1, "pdu_type": "trap_v1", "trap_type": "linkDown", "trap_oid": "1.3.6.1.4.1.311",
        "trap_address": "192.0.2.1", "vars": ["1.3.6.1.4.1.311"], "community": "traps",
    });
    assert_eq!(logged("snmp", &[], &sample(cases(), "traps"))[0], trap);
    let expected = [
        json!({"version": 3, "pdu_type": "get_bulk_request", "vars": ["1.3.6.1.4.1.311"], "usm": "admin"}),
        json!({"version": 3, "pdu_type": "encrypted"}),
    ];
    assert_eq!(logged("snmp", &[], &sample(cases(), "a user")), expected);
}
