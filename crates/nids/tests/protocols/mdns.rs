use nidsd_protocols::mdns::samples::cases;
use serde_json::json;

use crate::rig::{logged, numbered, sample, scan};

#[test]
fn its_rules_read_names_and_those_of_dns_do_not() {
    let rules = numbered(
        "udp",
        &[
            r#"mdns.queries.rrname; content:"_ipp";"#,
            r#"mdns.additionals.rrname; content:"hall.local";"#,
            r#"mdns.answers.rrname; content:"me.local";"#,
            r#"dns.query; content:"_ipp";"#,
        ],
    );
    assert_eq!(scan(&rules, &[], &sample(cases(), "a printer")).sids(), [1, 2]);
}

#[test]
fn each_record_is_logged_under_its_type() {
    let events = logged("mdns", &[], &sample(cases(), "a printer"));
    assert_eq!(events[0]["queries"], json!([{"rrname": "_ipp.local", "rrtype": "ptr"}]));
    let response = json!({
        "type": "response", "id": 0, "flags": ["aa"], "opcode": 0, "rcode": 0,
        "answers": [
            {"rrname": "_ipp.local", "ptr": "hall._ipp.local"},
            {"rrname": "hall._ipp.local", "txt": ["a=1", "b=2"]},
        ],
        "additionals": [
            {"rrname": "hall._ipp.local", "srv": {"priority": 0, "weight": 0, "port": 631, "name": "hall.local"}},
            {"rrname": "hall.local", "a": "192.0.2.7"},
            {"rrname": "hall.local", "nsec": "next"},
        ],
    });
    assert_eq!(events[1], response);
}
