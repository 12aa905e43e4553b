//! Frames through the whole engine: the alerts are the same whether or not it is flushed after each.

use std::sync::LazyLock;
use std::time::Duration;

use nids::{Checksums, Counter, Engine, Frame, LinkType, RulesBuilder, Settings, Timestamp};
use nidsd_conversations::{Case, Step, all_cases};
use nidsd_testkit::demo;
use nidsd_testkit::traffic::{Connection, end};
use nidsd_testkit::wire::{self, ethernet, ethernet_of, tagged};

use crate::{Target, pieces};

pub const PACKETS: Target = Target { name: "packets", check, seeds };

/// A piece's first byte picks one of these with its low half, and a pause before the frame with its high.
const LINKS: [LinkType; 16] = [
    LinkType::RAW,
    LinkType::ETHERNET,
    LinkType::NULL,
    LinkType::LINUX_SLL,
    LinkType::LINUX_SLL2,
    LinkType::PPP,
    LinkType::NFLOG,
    LinkType::PPP_HDLC,
    LinkType::PPPOE,
    LinkType::CISCO_HDLC,
    LinkType::LOOP,
    LinkType::IPV4,
    LinkType::IPV6,
    LinkType(147),
    LinkType::RAW,
    LinkType::ETHERNET,
];

/// These read the header fields that the starter rules leave alone.
const HEADER_RULES: &str = r#"
alert tcp any any -> any any (tcp.mss:<100; sid:1;)
alert ip any any -> any any (ipopts:lsrr; sid:2;)
alert icmp any any -> any any (icmp_id:7; icmp_seq:7; sid:3;)
alert tcp any any -> any any (tcpv4-csum:invalid; flags:R; sid:4;)
alert ip any any -> any any (fragoffset:>64; ttl:<3; sid:5;)
alert tcp any any -> any any (content:"ab"; content:!"cd"; distance:0; sid:6;)
"#;

/// Its limits are small enough for a short input to reach them.
static ENGINE: LazyLock<Engine> = LazyLock::new(|| {
    let starter = include_str!("../../../rules/starter.rules");
    let rules = RulesBuilder::new().text("starter", starter).text("headers", HEADER_RULES).load().unwrap();
    assert_eq!(rules.report().skipped, []);
    let mut settings = Settings::default();
    (settings.checksums, settings.max_flows, settings.stream_depth) = (Checksums::Ignore, 4, 3000);
    (settings.stream_memory, settings.fragment_memory) = (2000, 3000);
    Engine::builder().settings(settings).build(rules).unwrap()
});

fn check(input: &[u8]) {
    let mut scanner = ENGINE.scanner().unwrap();
    let [batched, flushed] = [false, true].map(|flushes| {
        let mut time = Timestamp::from_seconds(1);
        for (kind, bytes) in pieces::split(input) {
            time = time.after(Duration::from_secs(u64::from(kind >> 4).pow(3)));
            scanner.push(Frame::new(LINKS[usize::from(kind & 15)], time, bytes));
            if flushes {
                scanner.flush();
            }
        }
        assert_eq!(scanner.finish()[Counter::Frames], pieces::split(input).count() as u64);
        scanner.alerts().map(|alert| (alert.signature.sid, alert.source)).collect::<Vec<_>>()
    });
    assert_eq!(batched, flushed);
}

fn packets_of(case: &Case) -> Vec<Vec<u8>> {
    let ends = [end("10.0.0.1:40000"), end(&format!("203.0.113.9:{}", case.port))];
    let mut connection = Connection::new(ends[0], ends[1]);
    let mut packets =
        if case.transport == nidsd_protocols::Transport::Tcp { connection.handshake() } else { Vec::new() };
    for step in &case.steps {
        match step {
            Step::Bytes(way, bytes) if case.transport == nidsd_protocols::Transport::Tcp => {
                packets.extend(connection.send(*way, bytes))
            }
            Step::Bytes(way, bytes) => {
                packets.push(wire::udp(ends[way.index()], ends[way.reverse().index()], bytes))
            }
            Step::Gap(way, length) => drop(connection.send(*way, &vec![0; *length.min(&9999) as usize])),
        }
    }
    packets
}

fn seeds() -> Vec<Vec<u8>> {
    let (a, b) = (end("192.0.2.1:999"), |port| end(&format!("192.0.2.2:{port}")));
    let (ip, ipv6) =
        (wire::udp(a, b(9), b"abcd"), wire::udp(end("[2001::1]:1"), end("[2001:db8::2]:9"), b"abcd"));
    let frame = ethernet(&ip);
    let before = |header: &[u8], rest: &[u8]| [header, rest].concat();
    let over_ip =
        |protocol, header: &[u8], rest: &[u8]| wire::ip(a.ip(), b(0).ip(), protocol, &before(header, rest));
    let over_udp = |port, header: &[u8], rest: &[u8]| wire::udp(a, b(port), &before(header, rest));
    let framed = [
        (1, tagged(&tagged(&frame, 1), 2)),
        (1, ethernet_of(0x8847, &before(&[0, 0, 0x10, 9, 0, 0, 0x21, 9], &ip))),
        (1, ethernet_of(0x8864, &before(&[0x11, 0, 0, 1, 0, 34, 0, 0x21], &ip))),
        (1, ethernet_of(0x894f, &before(&[0, 2, 0, 1, 0, 0, 0, 0], &ip))),
        (2, before(&[2, 0, 0, 0], &ip)),
        (3, before(&[0; 2], &frame)),
        (4, before(&before(&[8, 0], &[0; 18]), &ip)),
        (5, before(&[0xff, 3, 0, 0x21], &ip)),
        (6, before(&[2, 0, 0, 0, 4 + ip.len() as u8, 0, 9, 0], &ip)),
    ];
    let bare = [
        wire::icmp(a.ip(), b(0).ip(), [8, 0], b"\0\x07\0\x07ping"),
        over_ip(41, b"", &ipv6),
        over_ip(47, &[0x20, 0, 8, 0, 0, 0, 0, 1], &ip),
        over_ip(47, &before(&[0x10, 0, 0x22, 0xeb], &[0; 16]), &frame),
        over_udp(4789, &[8, 0, 0, 0, 0, 0, 1, 0], &frame),
        over_udp(6081, &[0, 0, 0x65, 0x58, 0, 0, 1, 0], &frame),
        over_udp(2152, &[0x30, 0xff, 0, 32, 0, 0, 0, 1], &ip),
        over_udp(3544, b"", &ipv6),
        ipv6.clone(),
    ];
    let mut flows: Vec<_> =
        bare.into_iter().flat_map(|packet| [wire::fragments(&packet, 8), vec![packet]]).collect();
    flows.extend(demo::packets(0).chunks(9).map(<[_]>::to_vec));
    flows.extend(all_cases().iter().map(packets_of));
    let flows = flows.into_iter().map(|packets| pieces::join(packets.into_iter().map(|packet| (0, packet))));
    flows.chain(framed.map(|piece| pieces::join([piece]))).collect()
}
