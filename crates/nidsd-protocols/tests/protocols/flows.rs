//! What a session tells of its flow, besides the buffers' values.

use nidsd_conversations::{Case, Run, all_cases};
use nidsd_protocols::Transport::{Tcp, Udp};
use nidsd_protocols::{BufferSet, Config, Session, dns, ftp, tls};
use nidsd_types::Direction::{ToClient, ToServer};

#[test]
fn content_shows_who_spoke_first() {
    let config = Config::new(|_| BufferSet::NONE);
    let guess =
        |transport, from, payload: &[u8]| Session::picked_up(&config, transport, (from, 6), payload).1;
    assert_eq!(guess(Tcp, 5, b"HTTP/1.1 200 OK\r\n"), Some(ToClient));
    assert_eq!(guess(Tcp, 80, b"GET / HTTP/1.1\r\n"), Some(ToServer));
    assert_eq!(guess(Tcp, 5, &tls::samples::client_hello_record()), Some(ToServer));
    assert_eq!(guess(Tcp, 5, b"\x16\x03\x03\x00\x50\x02\x00"), Some(ToClient));
    assert_eq!(guess(Udp, 53, &dns::samples::response()), Some(ToClient));
    assert_eq!(guess(Tcp, 443, b"\x17\x03\x03\x00\x50abc"), None);
    assert_eq!(guess(Tcp, 5, b"SSH-2.0-x\r\n"), None);
    assert_eq!(guess(Tcp, 5, b""), None);
}

#[test]
fn a_request_and_its_response_share_a_transaction() {
    let outcome = Case::tcp("shape", 80, "http")
        .client("POST / HTTP/1.0\r\nContent-Length: 1\r\n\r\nxGET / HTTP/1.0\r\n\r\n")
        .server("HTTP/1.0 204 OK\r\n\r\nHTTP/1.0 200 OK\r\n\r\ny")
        .run();
    let messages = Vec::from_iter(outcome.messages.into_keys());
    assert_eq!(messages, [(0, ToServer), (0, ToClient), (1, ToServer), (1, ToClient)]);
}

#[test]
fn no_earlier_datagrams_hide_a_request_on_its_own_port() {
    let datagrams = Vec::from_iter(all_cases().into_iter().filter(|case| case.transport == Udp));
    let first_of = |name| datagrams.iter().find(|case| case.protocol == Some(name)).unwrap();
    let junk = Case::udp("junk", 1, None).client([0; 3]).server([0; 3]).steps;
    let mut before =
        Vec::from(["sip", "bittorrent-dht", "dnp3", "dcerpc"].map(|it| first_of(it).steps.clone()));
    before.push(Vec::from_iter(junk.iter().cycle().take(2000).cloned()));
    for own in ["dns", "mdns", "ntp", "snmp", "tftp", "ike", "krb5", "dhcp", "enip", "nfs"].map(first_of) {
        let alone = own.run();
        for before in &before {
            let outcome = Case { steps: [&before[..], &own.steps].concat(), ..own.clone() }.run();
            assert_eq!(outcome.protocol, alone.protocol, "{}", own.name);
            for buffer in alone.buffers() {
                let is_found = |value| outcome.values(buffer).contains(value);
                assert!(alone.values(buffer).iter().all(is_found), "{}: {}", own.name, buffer.name());
            }
        }
    }
}

#[test]
fn each_transfer_announces_its_port() {
    let announced = ftp::samples::control().run().expectations;
    assert_eq!(Vec::from_iter(announced.iter().map(|expectation| expectation.port)), [1025, 6000]);
    assert_eq!(Some(&announced[0]), ftp::samples::cases()[1].announced_by.as_ref());
}
