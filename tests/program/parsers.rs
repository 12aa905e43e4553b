//! The settings of single protocols.

use nidsd_testkit::messages::http_get;
use nidsd_testkit::traffic::{Capture, Connection, end};
use nidsd_testkit::wire;

use crate::rig::{Workdir, sids};

#[test]
fn a_parser_that_is_turned_off_leaves_its_flows_to_raw_rules_and_says_so() {
    let dir = Workdir::new();
    let request =
        Connection::new(end("10.0.0.1:40000"), end("10.0.0.2:80")).talk(&[http_get("h", "/mark", "")]);
    dir.write("a.pcap", Capture::of(request).to_pcap()).write(
        "a.rules",
        r#"alert http1 any any -> any any (http.start; content:"mark"; sid:1;)
        alert tcp any any -> any any (content:"mark"; sid:2;)"#,
    );
    assert!(sids(&dir.succeed("-S a.rules -r a.pcap").out).contains(&1));
    let run = dir.succeed("-S a.rules -r a.pcap --set protocols.http.enabled=false");
    assert_eq!(sids(&run.out), [2]);
    assert!(run.err.contains("1 rule can't match, since http is turned off"), "{}", run.err);
}

#[test]
fn an_added_port_counts_as_the_protocols_own() {
    let dir = Workdir::new();
    let ntp = wire::udp(end("10.0.0.1:40000"), end("10.0.0.2:1230"), &[0x23; 48]);
    dir.write("a.pcap", Capture::of([ntp]).to_pcap())
        .write("a.rules", "alert ntp any any -> any any (sid:1;)");
    let alerts = |options| sids(&dir.succeed(&format!("-S a.rules -r a.pcap {options}")).out).len();
    assert_eq!(["", "--set protocols.ntp.ports=1230"].map(alerts), [0, 1]);
}

#[test]
fn a_protocols_own_depth_goes_past_that_of_all_streams() {
    let dir = Workdir::new();
    let mut requests = vec![http_get("h", "/", ""), b"HTTP/1.1 204 OK\r\n\r\n".to_vec()];
    requests = [vec![requests; 100].concat(), vec![http_get("h", "/mark", "")]].concat();
    let flow = Connection::new(end("10.0.0.1:40000"), end("10.0.0.2:80")).talk(&requests);
    dir.write("a.pcap", Capture::of(flow).to_pcap())
        .write("a.rules", r#"alert http any any -> any any (http.uri; content:"mark"; sid:1;)"#);
    let alerts = |options| {
        sids(&dir.succeed(&format!("-S a.rules -r a.pcap --set stream.depth=500 {options}")).out).len()
    };
    assert_eq!(["", "--set protocols.http.stream-depth=0"].map(alerts), [0, 1]);
}
