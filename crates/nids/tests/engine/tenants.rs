//! The same addresses and ports on several VLANs or overlay networks.

use nids::Counter;
use nidsd_testkit::messages::{http_get, http_response};
use nidsd_testkit::traffic::{Capture, end};
use nidsd_testkit::wire::{self, ethernet, sealed, tagged};

use crate::rig::*;

const RULES: &str = r#"
    alert http any any -> any any (http.uri; content:"/one"; flowbits:set,one; sid:1;)
    alert http any any -> any any (http.uri; content:"/two"; flowbits:set,two; sid:2;)
    alert http any any -> any any (flowbits:isset,one; file.data; content:"for one"; sid:3;)
    alert http any any -> any any (flowbits:isset,two; file.data; content:"for two"; sid:4;)
    alert http any any -> any any (flowbits:isset,one; flowbits:isset,two; http.stat_code; content:"200"; sid:5;)"#;

type Wrap = fn(&[u8], u16) -> Vec<u8>;

fn conversation(name: &str, first_number: u32) -> Vec<Vec<u8>> {
    let turns = [http_get("h", &format!("/{name}"), ""), http_response("", format!("for {name}").as_bytes())];
    connection().starting_at([first_number, first_number / 2]).talk(&turns)
}

fn is_from_client(packet: &[u8]) -> bool {
    packet[12] == 10
}

fn vlan(packet: &[u8], tenant: u16) -> Vec<u8> {
    tagged(&ethernet(packet), tenant)
}

fn overlay(port: u16, header: [u8; 4], packet: &[u8], tenant: u16) -> Vec<u8> {
    let inner = [&header[..], &(u32::from(tenant) << 8).to_be_bytes(), &ethernet(packet)].concat();
    ethernet(&wire::udp(end("192.0.2.1:5000"), end(&format!("192.0.2.2:{port}")), &inner))
}

const WRAPS: [(&str, Wrap); 5] = [
    ("VLAN", vlan),
    ("inner tag", |packet, tenant| tagged(&vlan(packet, tenant), 7)),
    ("VXLAN", |packet, tenant| overlay(4789, [8, 0, 0, 0], packet, tenant)),
    ("Geneve", |packet, tenant| overlay(6081, [0, 0, 0x65, 0x58], packet, tenant)),
    ("a VLAN each way", |packet, tenant| vlan(packet, tenant + u16::from(is_from_client(packet)))),
];

fn interleaved(wrap: Wrap, [one, two]: [Vec<Vec<u8>>; 2]) -> Capture {
    let mut capture = Capture::default();
    one.iter().zip(&two).for_each(|(one, two)| _ = capture.add_frames([wrap(one, 10), wrap(two, 20)]));
    capture
}

#[test]
fn a_second_handshake_under_another_tag_is_another_flow() {
    let one_way: Wrap =
        |packet, tenant| if is_from_client(packet) { vlan(packet, tenant) } else { ethernet(packet) };
    let own_numbers = WRAPS.into_iter().chain([("one way tagged", one_way)]).map(|wrap| (wrap, 900_000));
    for ((name, wrap), second_number) in own_numbers.chain(WRAPS[..4].iter().map(|&wrap| (wrap, 1000))) {
        let outcome =
            scan(RULES, &interleaved(wrap, [conversation("one", 1000), conversation("two", second_number)]));
        assert_eq!(
            (outcome.sids(), outcome.counters[Counter::FlowsSeparated]),
            (vec![1, 2, 3, 4], 1),
            "{name}"
        );
        assert_ne!(outcome.alerts[0].flow_id, outcome.alerts[1].flow_id);
    }
}

#[test]
fn one_connection_is_one_flow_however_its_directions_are_tagged() {
    for (name, wrap) in WRAPS {
        let mut capture = Capture::default();
        let tag =
            |packet: Vec<u8>| if is_from_client(&packet) { ethernet(&packet) } else { wrap(&packet, 10) };
        capture.add_frames(conversation("one", 1000).into_iter().map(tag));
        assert_eq!(sids(RULES, &capture), [1, 3], "{name}");
    }
}

#[test]
fn a_routers_copy_on_another_vlan_is_no_second_flow() {
    let routed = |mut packet: Vec<u8>| {
        packet[8] -= 1;
        sealed(packet)
    };
    let copies = conversation("one", 1000).into_iter().map(routed).collect();
    assert_eq!(sids(RULES, &interleaved(vlan, [conversation("one", 1000), copies])), [1, 3]);
}

#[test]
fn many_tenants_stay_apart_and_outlive_the_first() {
    let mut capture = Capture::default();
    let all =
        Vec::from_iter((1..=100).map(|tenant| (tenant, conversation("two", 70_000 * u32::from(tenant)))));
    // The first never gets past its SYN, and times out.
    capture.add_frames([vlan(&conversation("one", 5)[0], 200)]);
    for step in 0..all[0].1.len() {
        capture.pause(if step == 4 { 100 } else { 0 });
        capture.add_frames(all.iter().map(|(tenant, packets)| vlan(&packets[step], *tenant)));
    }
    let outcome = scan(RULES, &capture);
    assert_eq!((outcome.sids(), outcome.counters[Counter::Flows]), ([[2; 100], [4; 100]].concat(), 101));
}
