//! The same datagram inside each link header and tunnel.

use nids::{Counter, Frame, LinkType, Timestamp};
use nidsd_testkit::traffic::{Capture, end};
use nidsd_testkit::wire::{self, ethernet, ethernet_of, tagged};

use crate::rig::*;

const RULE: &str = r#"alert udp any any -> any 9 (content:"evil"; dsize:4; sid:1;)"#;

fn inner() -> Vec<u8> {
    wire::udp(client(), server(9), b"evil")
}

fn before(header: &[u8], rest: &[u8]) -> Vec<u8> {
    [header, rest].concat()
}

/// An 802.11 data frame with these first two bytes, and a header of this length.
fn wifi(control: [u8; 2], length: usize) -> Vec<u8> {
    [&control[..], &vec![2; length - 2], &[0xaa, 0xaa, 3, 0, 0, 0, 8, 0], &inner()].concat()
}

#[test]
fn links() {
    let (ip, engine) = (inner(), engine(RULE));
    let nflog = before(&[2, 0, 0, 0, 8, 0, 1, 0, 8, 0, 0, 0, 4 + ip.len() as u8, 0, 9, 0], &ip);
    for (name, link, bytes) in [
        ("padded Ethernet", LinkType::ETHERNET, before(&ethernet(&ip), &[0; 14])),
        ("QinQ", LinkType::ETHERNET, tagged(&tagged(&ethernet(&ip), 1), 2)),
        ("MPLS", LinkType::ETHERNET, ethernet_of(0x8847, &before(&[0, 0, 0x10, 9, 0, 0, 0x21, 9], &ip))),
        ("PPPoE", LinkType::ETHERNET, ethernet_of(0x8864, &before(&[0x11, 0, 0, 1, 0, 34, 0, 0x21], &ip))),
        ("raw", LinkType::RAW, ip.clone()),
        ("loopback", LinkType::NULL, before(&[2, 0, 0, 0], &ip)),
        ("cooked", LinkType::LINUX_SLL, before(&before(&[0; 14], &[8, 0]), &ip)),
        ("cooked 2", LinkType::LINUX_SLL2, before(&before(&[8, 0], &[0; 18]), &ip)),
        ("PPP", LinkType::PPP, before(&[0xff, 3, 0, 0x21], &ip)),
        ("NFLOG", LinkType::NFLOG, nflog),
        ("FabricPath", LinkType::ETHERNET, ethernet_of(0x8903, &before(&[0, 0x20], &ethernet(&ip)))),
        ("HSR", LinkType::ETHERNET, ethernet_of(0x892f, &before(&[0, 0, 0, 1, 8, 0], &ip))),
        ("TRILL", LinkType::ETHERNET, ethernet_of(0x22f3, &before(&[0, 9, 0, 1, 0, 2], &ethernet(&ip)))),
        ("signed MACsec", LinkType::ETHERNET, ethernet_of(0x88e5, &before(&[0, 0, 0, 0, 0, 1, 8, 0], &ip))),
        (
            "Arista",
            LinkType::ETHERNET,
            ethernet_of(0xd28b, &before(&[0, 1, 0, 0x20, 1, 2, 3, 4, 5, 6, 8, 0], &ip)),
        ),
        ("TTag", LinkType::ETHERNET, ethernet_of(0x8988, &before(&[0, 0, 0, 0, 0, 9, 8, 0], &ip))),
        ("SGT", LinkType::ETHERNET, ethernet_of(0x8909, &before(&[1, 1, 0, 1, 0, 7, 8, 0], &ip))),
        ("802.11", LinkType::WIFI, wifi([0x08, 1], 24)),
        ("802.11 with four addresses, QoS and HT", LinkType::WIFI, wifi([0x88, 0x83], 36)),
        ("802.11 saved as Ethernet", LinkType::ETHERNET, wifi([0x88, 2], 26)),
        (
            "padded radiotap",
            LinkType::RADIOTAP,
            before(&[0, 0, 9, 0, 2, 0, 0, 0, 0x20], &wifi([0x88, 1], 28)),
        ),
        ("PPI", LinkType::PPI, before(&[0, 0, 8, 0, 105, 0, 0, 0], &wifi([0x08, 2], 24))),
    ] {
        let outcome = scan_frames(&engine, [Frame::new(link, Timestamp::default(), &bytes)].into_iter());
        assert_eq!(outcome.sids(), [1], "{name}");
    }
    let unknown = scan_frames(&engine, [Frame::new(LinkType(147), Timestamp::default(), &ip)].into_iter());
    assert_eq!((unknown.sids(), unknown.counters[Counter::UnknownLink]), (vec![], 1));
}

#[test]
fn tunnels() {
    let (ip, frame, engine) = (inner(), ethernet(&inner()), engine(RULE));
    let (a, b) = (end("192.0.2.1:999"), |port| end(&format!("192.0.2.2:{port}")));
    let over_ip =
        |protocol, header: &[u8], rest: &[u8]| wire::ip(a.ip(), b(0).ip(), protocol, &before(header, rest));
    let over_udp = |port, header: &[u8], rest: &[u8]| wire::udp(a, b(port), &before(header, rest));
    let ipv6 = wire::udp(end("[2001::1]:40000"), end("[2001:db8::2]:9"), b"evil");
    for (name, packet) in [
        ("IP in IP", over_ip(4, b"", &ip)),
        ("6in4", over_ip(41, b"", &ipv6)),
        ("GRE", over_ip(47, &[0x20, 0, 8, 0, 0, 0, 0, 1], &ip)),
        ("ERSPAN II", over_ip(47, &before(&[0x10, 0, 0x88, 0xbe], &[0; 12]), &frame)),
        ("ERSPAN III", over_ip(47, &before(&[0x10, 0, 0x22, 0xeb], &[0; 16]), &frame)),
        ("VXLAN", over_udp(4789, &[8, 0, 0, 0, 0, 0, 1, 0], &frame)),
        ("VXLAN-GPE", over_udp(4790, &[0x0c, 0, 0, 1, 0, 0, 1, 0], &ip)),
        ("Geneve", over_udp(6081, &[1, 0, 0x65, 0x58, 0, 0, 1, 0, 0, 0, 0, 0], &frame)),
        ("GTP-U", over_udp(2152, &[0x30, 0xff, 0, 32, 0, 0, 0, 1], &ip)),
        ("Linux's VXLAN", over_udp(8472, &[8, 0, 0, 0, 0, 0, 1, 0], &frame)),
        ("Aruba", over_ip(47, &[0, 0, 0x82, 0x10], &wifi([0x88, 1], 26))),
        ("AH", wire::ip(client().ip(), server(9).ip(), 51, &before(&before(&[17, 4], &[0; 22]), &ip[20..]))),
        ("AH around a tunnel", over_ip(51, &before(&[4, 4], &[0; 22]), &ip)),
        ("EtherIP", over_ip(97, &[0x30, 0], &frame)),
        ("MPLS in IP", over_ip(137, &[0, 0, 0x21, 9], &ip)),
        ("MPLS in UDP", over_udp(6635, &[0, 0, 0x21, 9], &ip)),
        ("GRE in UDP", over_udp(4754, &[0, 0, 8, 0], &ip)),
        ("CAPWAP", over_udp(5247, &[0, 0x10, 2, 0, 0, 0, 0, 0], &frame)),
        ("CAPWAP with 802.11", over_udp(5247, &[0, 0x10, 3, 0, 0, 0, 0, 0], &wifi([0x08, 1], 24))),
        ("TZSP", over_udp(37008, &[1, 0, 0, 1, 0, 10, 1, 1, 1], &frame)),
        ("Teredo", over_udp(3544, b"", &ipv6)),
    ] {
        for packets in [wire::fragments(&packet, 16), vec![packet]] {
            let alerts = scan_frames(&engine, Capture::of(packets).frames()).alerts;
            assert_eq!(Vec::from_iter(alerts.iter().map(|alert| alert.source.port())), [40000], "{name}");
        }
    }
}

#[test]
fn ipv6_extension_headers_are_stepped_over_and_mapped_addresses_stay_ipv6() {
    let (from, to) = (end("[::ffff:10.0.0.1]:1"), end("[::ffff:10.0.0.2]:9"));
    let extensions = [[60, 0, 1, 4, 0, 0, 0, 0], [17, 0, 1, 4, 0, 0, 0, 0]].concat();
    let packet = wire::ip(from.ip(), to.ip(), 0, &before(&extensions, &wire::udp(from, to, b"evil")[40..]));
    assert_eq!(scan(RULE, &Capture::of([packet])).alerts[0].source, from);
}

#[test]
fn a_vlan_tag_on_one_direction_does_not_split_the_flow() {
    let tag =
        |packet: Vec<u8>| if packet[12] == 10 { tagged(&ethernet(&packet), 7) } else { ethernet(&packet) };
    let mut capture = Capture::default();
    capture.add_frames(connection().talk(&["ask", "answer"]).into_iter().map(tag));
    let counters = scan(RULE, &capture).counters;
    assert_eq!((counters[Counter::Flows], counters[Counter::FlowsVlanMismatch]), (1, 1));
    assert_eq!(
        scan_set(|settings| settings.vlan_tracking = true, RULE, &capture).counters[Counter::Flows],
        2
    );
}

#[test]
fn a_tunnels_port_is_a_setting_and_its_alerts_name_it() {
    let (from, to) = (end("192.0.2.1:5000"), end("192.0.2.2:9999"));
    let capture = Capture::of([wire::udp(from, to, &before(&[8, 0, 0, 0, 0, 0, 1, 0], &ethernet(&inner())))]);
    assert_eq!(sids(RULE, &capture), NONE);
    let outcome = scan_set(|settings| settings.tunnel_ports.vxlan.push(9999), RULE, &capture);
    let tunnel = nids::Tunnel { protocol: 17, source: from, destination: to, depth: 1 };
    assert_eq!(outcome.alerts[0].tunnel.as_deref(), Some(&tunnel));
    assert_eq!(scan(RULE, &datagram("evil")).alerts[0].tunnel, None);
}
