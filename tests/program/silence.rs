//! What the program says of the traffic that it missed, and that large runs miss none.

use std::net::SocketAddr;
use std::process::Command;

use nidsd_testkit::messages::{http_get, tls_client_hello};
use nidsd_testkit::traffic::{Capture, Connection, end};
use nidsd_testkit::wire;

use crate::rig::{PROGRAM, Run, Workdir, events, sids};

fn talk(turns: &[Vec<u8>]) -> Vec<u8> {
    Capture::of(Connection::new(end("10.0.0.1:40000"), end("203.0.113.9:80")).talk(turns)).to_pcap()
}

#[test]
fn the_summary_names_unopened_frames_and_a_family_outside_the_home_net() {
    let dir = Workdir::new();
    let mut capture = Capture::of(
        [("10.0.0.1:9", "10.0.0.2:9"), ("[2001:db8::1]:9", "[2001:db8::2]:9")]
            .map(|(a, b)| wire::udp(end(a), end(b), b"x")),
    );
    capture.add_frames([0x0806, 0x0806, 0x1234].map(|ether_type| wire::ethernet_of(ether_type, &[0; 30])));
    let said = dir.write("a.pcap", capture.to_pcap()).succeed("-r a.pcap").err;
    assert!(said.contains("not opened: ARP (2); Ethernet type 0x1234 (1)"), "{said}");
    assert!(said.contains("no address of 1 global IPv6 flow") && !said.contains("IPv4"), "{said}");
}

#[test]
fn an_anomaly_event_has_its_flow_and_its_counter() {
    let dir = Workdir::new();
    dir.write("a.pcap", talk(&[http_get("h", "/", ""), vec![b'.'; 5000]]));
    let all = events(&dir.succeed("-r a.pcap --log anomaly --set stream.depth=2000").out);
    let event = all.iter().find(|event| event["anomaly"]["event"] == "tcp.past_depth_bytes").unwrap();
    assert_eq!((&event["event_type"], &event["src_port"]), (&"anomaly".into(), &40_000.into()));
}

#[test]
fn a_tls_version_is_logged_only_once_the_server_has_chosen() {
    let dir = Workdir::new();
    let log = dir.write("a.pcap", talk(&[tls_client_hello("h")])).succeed("-r a.pcap --log tls").out;
    assert_eq!(events(&log)[0]["tls"]["version"], "UNDETERMINED");
}

#[test]
fn explain_counts_every_flow() {
    let dir = Workdir::new();
    let datagram = |port| wire::udp(end("10.0.0.1:9"), SocketAddr::from(([10, 0, 0, 2], port)), b"mark");
    dir.write("a.pcap", Capture::of((1..=5000).chain(1..=5000).map(datagram)).to_pcap());
    dir.write("a.rules", r#"alert udp any any -> any any (content:"mark"; sid:1;)"#);
    let said = dir.succeed("explain 1 -S a.rules -r a.pcap").out;
    assert!(said.contains("matched on 5,000 flows, and raised 10,000 alerts"), "{said}");
}

#[test]
fn few_descriptors_leave_no_capture_unscanned() {
    let dir = Workdir::new();
    let demo = std::fs::read(dir.path("demo.pcap")).unwrap();
    (0..200).for_each(|number| _ = dir.write(&format!("many/{number}.pcap"), &demo));
    let mut command = Command::new("prlimit");
    command.args(["--nofile=24", PROGRAM, "--workers=64", "-r"]).arg(dir.path("many"));
    let run = Run::from(command.output().unwrap());
    assert_eq!((run.status, sids(&run.out).len()), (0, 200 * 12), "{}", run.err);
}

#[test]
fn a_saved_dataset_outlasts_the_run_and_overwrites_no_input() {
    let dir = Workdir::new();
    let rule = |file| {
        format!("alert http any any -> any any (http.host; dataset:set,s,type string,state {file}; sid:1;)")
    };
    dir.write("a.pcap", talk(&[http_get("h", "/", "")])).write("feed/a.rules", rule("seen"));
    let alerts = || sids(&dir.succeed("-S feed -r a.pcap --set dataset.folder=.").out).len();
    assert_eq!(([alerts(), alerts()], &*dir.read("seen")), ([1, 0], "aA==\n"));
    dir.write("feed/a.rules", rule("a.pcap").replace("state", "save"));
    assert_eq!(dir.run("-S feed -r a.pcap --set dataset.folder=.").status, 2);
}
