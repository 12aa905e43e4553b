//! Flows that are joined late, seen in part, reordered by a tap, or sent by careless programs.

use nids::Direction::{ToClient, ToServer};
use nids::{Counter, Direction};
use nidsd_testkit::messages::{dns_query, http_get, http_response, tls_client_hello};
use nidsd_testkit::traffic::{Capture, Connection, end};
use nidsd_testkit::wire::{self, ACK, FIN, SYN};

use crate::rig::*;

const EXCHANGE: [&str; 2] = [
    r#"flow:to_server; http.method; content:"GET"; startswith; http.uri; content:"/mark";"#,
    r#"flow:to_client; file.data; content:"mark";"#,
];

fn exchange(connection: &mut Connection) -> Vec<Vec<u8>> {
    [
        connection.send(ToServer, &http_get("h", "/mark", "")),
        connection.send(ToClient, &http_response("", b"mark")),
    ]
    .concat()
}

#[test]
fn a_keep_alives_byte_is_no_data_but_a_first_of_many_lone_bytes_is() {
    let rules = numbered("http", &EXCHANGE);
    for direction in Direction::BOTH {
        let mut connection = connection();
        let probe = connection.segment(direction, -1, ACK, b"x");
        assert_eq!(sids(&rules, Capture::of([probe.clone(), probe]).add(exchange(&mut connection))), [1, 2]);
    }
    let mut connection = connection();
    let bytes = http_get("h", "/mark", "").into_iter().map(|byte| connection.push(ToServer, ACK, &[byte]));
    assert_eq!(sids(&rules, &Capture::of(bytes)), [1]);
}

#[test]
fn a_download_that_is_joined_late_has_its_ends_the_right_way_round() {
    let rules = numbered("tcp", &[EXCHANGE[0], EXCHANGE[1], r#"flow:to_client; content:"tail";"#]);
    // Only in the first do the ports show who serves.
    for (port, expected) in [(80, &[3, 1, 2][..]), (50_000, &[1, 2])] {
        let mut connection = Connection::new(client(), server(port));
        let mut capture = Capture::of(connection.send(ToClient, &b"a page's tail. ".repeat(200)));
        assert_eq!(sids(&rules, capture.add(exchange(&mut connection))), expected, "{port}");
    }
}

#[test]
fn a_connection_that_was_joined_amid_both_messages_is_parsed_from_the_next() {
    let mut connection = connection();
    let mut capture = Capture::of(
        [connection.send(ToServer, &[0xee; 99]), connection.send(ToClient, &[0xee; 99])].concat(),
    );
    assert_eq!(sids(&numbered("http", &EXCHANGE), capture.add(exchange(&mut connection))), [1, 2]);
}

#[test]
fn the_client_chooses_among_syn_acks() {
    let starts = [5001, 9_000_000, 3_000_000_000];
    for chosen in starts {
        let syn_acks =
            starts.map(|start| connection().starting_at([7, start]).segment(ToClient, -1, SYN | ACK, b""));
        let mut connection = connection().starting_at([7, chosen]);
        let mut capture = Capture::of([connection.segment(ToServer, -1, SYN, b"")]);
        let outcome =
            scan(&numbered("http", &EXCHANGE), capture.add(syn_acks).add(exchange(&mut connection)));
        assert_eq!((outcome.sids(), outcome.counters[Counter::TcpGapBytes]), (vec![1, 2], 0));
    }
}

#[test]
fn ports_are_used_again_where_one_direction_is_seen() {
    let messages = [http_get("h", "/mark", ""), http_response("", b"mark")];
    for (direction, opening, sid) in [(ToServer, SYN, 1), (ToClient, SYN | ACK, 2)] {
        for closing in [FIN | ACK, ACK] {
            let one_side = |start| {
                let mut connection = connection().starting_at([start; 2]);
                let syn = connection.segment(direction, -1, opening, b"");
                let message = connection.send(direction, &messages[direction.index()]);
                [vec![syn], message, vec![connection.push(direction, closing, b"")]].concat()
            };
            let capture = Capture::of([1000, 900_000_000].map(one_side).concat());
            assert_eq!(sids(&numbered("http", &EXCHANGE), &capture), [sid; 2], "{direction:?} {closing}");
        }
    }
}

#[test]
fn connections_are_counted_before_they_end() {
    let mut connection = connection();
    let capture =
        Capture::of([connection.segment(ToServer, -1, SYN, b""), connection.push(ToServer, ACK, b"hello")]);
    let mut scanner = engine(&rule("")).scanner().unwrap();
    capture.frames().for_each(|frame| scanner.push(frame));
    for counters in [scanner.counters(), scanner.finish()] {
        assert_eq!([counters[Counter::TcpSessions], counters[Counter::TcpOneSided]], [1, 1]);
    }
}

const PAIRED: &str = r#"
alert http any any => any any (http.uri; content:"/1"; http.stat_code; content:"201"; sid:1;)
alert http any any => any any (http.uri; content:"/2"; http.stat_code; content:"202"; sid:2;)
alert http any any => any any (http.uri; content:"/3"; http.stat_code; content:"203"; sid:3;)
alert http any any => any any (http.uri; content:"/4"; http.stat_code; content:"204"; sid:4;)"#;

/// The handshake, and four requests and responses of a packet each.
fn four_exchanges() -> (Capture, Vec<Vec<u8>>) {
    let mut connection = connection();
    let handshake = Capture::of(connection.handshake());
    let exchange = |number| {
        let response = format!("HTTP/1.1 20{number} OK\r\nContent-Length: 0\r\n\r\n");
        [
            connection.send(ToServer, &http_get("h", &format!("/{number}"), "")),
            connection.send(ToClient, response.as_bytes()),
        ]
        .concat()
    };
    (handshake, (1..=4).flat_map(exchange).collect())
}

#[test]
fn a_response_finds_its_request_whichever_packet_is_lost_or_early() {
    let (handshake, packets) = four_exchanges();
    for at in 0..packets.len() {
        let (mut without, mut swapped) = (packets.clone(), packets.clone());
        without.remove(at);
        let others = Vec::from_iter((1..=4).filter(|&sid| sid != at as u32 / 2 + 1));
        assert_eq!(sid_set(scan(PAIRED, handshake.clone().add(without))), others, "without {at}");
        swapped.swap(at, at.saturating_sub(1));
        assert_eq!(sid_set(scan(PAIRED, handshake.clone().add(swapped))), [1, 2, 3, 4], "{at} early");
    }
}

#[test]
fn bytes_past_a_stated_length_are_body_too_and_spoil_no_match() {
    let rules = numbered(
        "http",
        &[
            r#"http.uri; content:"/up"; http.request_body; content:"id=mark";"#,
            r#"http.uri; content:"/up"; http.request_body; content:"id="; endswith;"#,
            r#"http.uri; content:"/next"; http.request_body; content:"mark";"#,
        ],
    );
    let requests =
        [&b"POST /up HTTP/1.1\r\nContent-Length: 3\r\n\r\nid=mark"[..], &http_get("h", "/next", "")];
    for size in [1, 7, 1460] {
        let mut connection = connection();
        connection.segment_size = size;
        let capture = Capture::of(connection.talk(&[requests[0], &http_response("", b""), requests[1]]));
        assert_eq!(sid_set(scan(&rules, &capture)), [1, 2], "{size}");
    }
}

#[test]
fn tls_is_found_after_a_starttls_that_is_not_parsed() {
    let turns = [&b"\0\0\0\x08\x04\xd2\x16\x2f"[..], b"S", &tls_client_hello("mark.example")];
    let capture = Capture::of(Connection::new(client(), server(5432)).talk(&turns));
    assert_eq!(sids(&rule(r#"tls.sni; content:"mark";"#), &capture), [1]);
}

#[test]
fn two_dns_servers_may_each_ask_the_other() {
    let (a, b) = (end("10.0.0.1:53"), end("203.0.113.9:53"));
    let capture = Capture::of(
        [(a, b), (b, a), (a, b)].map(|(from, to)| wire::udp(from, to, &dns_query("mark.example"))),
    );
    let outcome = scan(&rule(r#"flow:to_server; dns.query; content:"mark";"#), &capture);
    assert_eq!(Vec::from_iter(outcome.alerts.iter().map(|alert| alert.source)), [a, b, a]);
}

#[test]
fn a_datagram_has_failed_by_itself_unless_it_may_be_quic() {
    let to = |port| Capture::of([wire::udp(client(), server(port), &[0x55; 40])]);
    assert_eq!([9, 443].map(|port| sids(&rule("app-layer-protocol:failed;"), &to(port)).len()), [1, 0]);
}

#[test]
fn a_datagram_of_another_protocol_hides_no_later_request() {
    let rules = numbered("ip", &[r#"sip.method; content:"BYE";"#, r#"snmp.community; content:"public";"#]);
    let get = b"\x30\x18\x02\x01\x01\x04\x06public\xa0\x0b\x02\x01\x01\x02\x01\0\x02\x01\0\x30\0";
    let datagrams = [&b"BYE sip:a SIP/2.0\r\n\r\n"[..], get].map(|it| wire::udp(client(), server(161), it));
    assert_eq!(sids(&rules, &Capture::of(datagrams)), [1, 2]);
}

#[test]
fn a_protocol_that_no_rule_reads_has_not_failed() {
    let rules = numbered("ip", &["app-layer-protocol:failed;", "app-layer-protocol:!http;"]);
    let ntp = |first| Capture::of([wire::udp(client(), server(123), &[first; 48])]);
    assert_eq!([0x23, 0x3b].map(|first| sid_set(scan(&rules, &ntp(first)))), [vec![2], vec![1, 2]]);
    let upgrade = [&http_get("h", "/", "")[..], b"HTTP/1.1 101 OK\r\nUpgrade: WebSocket\r\n\r\n"];
    for opening in [&[&b"\x03\0\0\x13\x0e\xe0\0\0\0\0\0\x01\0\x08\0\x03\0\0\0"[..], &[0xee; 40]], &upgrade] {
        let turns = [opening[0], opening[1], &[0xee; 5000], &[0xee; 5000], &[0xee; 40]];
        assert_eq!(sid_set(scan(&rules, &Capture::of(connection().talk(&turns)))), [2]);
    }
}

#[test]
fn an_icmp_error_has_the_bits_of_the_flow_that_it_quotes_but_cannot_pass_it() {
    let rules = r#"
        alert udp any any -> any any (content:"mark"; flowbits:set,asked; sid:1;)
        alert icmp any any -> any any (itype:3; flowbits:isset,asked; sid:2;)
        pass icmp 192.0.2.99 any -> any any (sid:3;)"#;
    let probe = |port| wire::udp(client(), server(port), b"mark");
    let error = |from: &str, port| {
        wire::icmp(from.parse().unwrap(), client().ip(), [3, 3], &[&[0; 4], &probe(port)[..28]].concat())
    };
    let packets = [
        probe(9),
        error("203.0.113.9", 10),
        error("203.0.113.9", 9),
        error("192.0.2.1", 9),
        error("192.0.2.99", 9),
        probe(9),
    ];
    assert_eq!(sids(rules, &Capture::of(packets)), [1, 2, 2, 1]);
}

#[test]
fn a_rule_that_a_head_failed_is_tried_again_on_a_trailer() {
    let options = r#"http.uri; content:"/rare-upload"; http.header; content:"X-Mark: 1";"#;
    let request = "POST /rare-upload HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\nX-Mark: ";
    for (value, alerts) in [(1, 1), (2, 0)] {
        let capture = talk(&[format!("{request}{value}\r\n\r\n")]);
        assert_eq!(sids(&numbered("http", &[options]), &capture).len(), alerts);
    }
}
