use nidsd_capture::{Filter, FilterError};
use nidsd_types::{Frame, LinkType, Timestamp};

/// From 192.0.2.1:1025 to 192.0.2.2:53.
const UDP: &[u8] = b"\x45\0\0\x1c\0\0\0\0\x40\x11\0\0\xc0\0\x02\x01\xc0\0\x02\x02\x04\x01\0\x35\0\x08\0\0";

fn has_libpcap() -> bool {
    let is_absent = matches!(Filter::new("ip"), Err(FilterError::NoLibpcap(_)));
    if is_absent {
        nidsd_testkit::skip("libpcap is not installed");
    }
    !is_absent
}

fn frame(link: LinkType, bytes: &[u8]) -> Frame<'_> {
    Frame::new(link, Timestamp::default(), bytes)
}

#[test]
fn one_filter_serves_every_link_type() {
    if !has_libpcap() {
        return;
    }
    let mut dns = Filter::new("udp port 53 and host 192.0.2.1").unwrap();
    let mut web = Filter::new("tcp port 80").unwrap().clone();
    for (link, header) in [
        (LinkType::ETHERNET, [&[0; 12][..], &[8, 0]].concat()),
        (LinkType::LINUX_SLL, [&[0; 14][..], &[8, 0]].concat()),
        (LinkType::NULL, 2_u32.to_le_bytes().to_vec()),
        (LinkType::NULL, 2_u32.to_be_bytes().to_vec()),
        (LinkType::RAW, Vec::new()),
    ] {
        let bytes = [&header, UDP].concat();
        assert!(dns.matches(&frame(link, &bytes)).unwrap());
        assert!(!dns.matches(&frame(link, &bytes[..header.len() + 10])).unwrap());
        assert!(!web.matches(&frame(link, &bytes)).unwrap());
    }
}

#[test]
fn lengths_are_those_on_the_wire() {
    if !has_libpcap() {
        return;
    }
    let mut large = Filter::new("greater 1000").unwrap();
    assert!(!large.matches(&frame(LinkType::RAW, UDP)).unwrap());
    assert!(large.matches(&frame(LinkType::RAW, UDP).with_wire_length(1400)).unwrap());
}

#[test]
fn bad_expressions_are_errors() {
    if !has_libpcap() {
        return;
    }
    for expression in ["tcp port", "port 99999", "a\0b"] {
        assert!(matches!(Filter::new(expression), Err(FilterError::Invalid(_))), "{expression}");
    }
    let mut by_mac = Filter::new("ether host 2:0:0:0:0:1").unwrap();
    assert!(matches!(by_mac.matches(&frame(LinkType::RAW, UDP)), Err(FilterError::WrongLink { .. })));
}
