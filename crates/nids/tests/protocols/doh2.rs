use nidsd_protocols::doh2::samples::cases;

use crate::rig::{numbered, sample, scan};

#[test]
fn rules_for_dns_and_http_both_apply() {
    let rules = r#"
        alert dns any any -> any any (dns.query; content:"evil"; sid:1;)
        alert doh2 any any -> any any (dns.answers.rrname; content:"evil"; sid:2;)
        alert http any any -> any any (http.uri; content:"/page"; sid:3;)
        alert http2 any any -> any any (frame:hdr; content:"|01 05 00 00 00 03|"; sid:4;)"#;
    let outcome = scan(rules, &[], &sample(cases(), "a GET"));
    assert_eq!(outcome.sids(), [1, 2, 3, 4]);
    assert_eq!(outcome.members("alert", "app_proto"), ["doh2"; 4]);
}

#[test]
fn an_exchange_is_one_dns_event() {
    let outcome = scan(&numbered("icmp", &[""]), &["dns"], &sample(cases(), "a GET"));
    let [event] = &outcome.events[..] else { panic!("{:?}", outcome.events) };
    assert_eq!(
        [&event["dns"]["answers"][0]["rdata"], &event["http"]["hostname"]],
        ["192.0.2.7", "dns.example"]
    );
}

#[test]
fn a_rule_for_doh2_reads_http_alone_or_with_dns() {
    let rules = numbered(
        "doh2",
        &[
            r#"http.uri; content:"/q";"#,
            r#"dns.query; content:"evil"; http.host; content:"dns.example";"#,
            r#"dns.query; content:"evil"; http.method; content:"GET";"#,
        ],
    );
    assert_eq!(scan(&rules, &[], &sample(cases(), "a POST")).sids(), [1, 2]);
}
