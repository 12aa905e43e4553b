//! What a session tells of its flow, besides the buffers' values.

use nidsd_conversations::{Case, dns, ftp, tls};
use nidsd_protocols::guess_direction;
use nidsd_types::AppProtocol;
use nidsd_types::Direction::{ToClient, ToServer};

#[test]
fn content_shows_who_spoke_first() {
    assert_eq!(guess_direction(true, 5, 6, b"HTTP/1.1 200 OK\r\n"), Some(ToClient));
    assert_eq!(guess_direction(true, 80, 6, b"GET / HTTP/1.1\r\n"), Some(ToServer));
    assert_eq!(guess_direction(true, 5, 6, &tls::client_hello_record()), Some(ToServer));
    assert_eq!(guess_direction(true, 5, 6, b"\x16\x03\x03\x00\x50\x02\x00"), Some(ToClient));
    assert_eq!(guess_direction(false, 53, 6, &dns::response()), Some(ToClient));
    assert_eq!(guess_direction(true, 443, 6, b"\x17\x03\x03\x00\x50abc"), None);
    assert_eq!(guess_direction(true, 5, 6, b"SSH-2.0-x\r\n"), None);
    assert_eq!(guess_direction(true, 5, 6, b""), None);
}

#[test]
fn a_head_and_its_body_are_two_parts_of_a_transaction_that_the_response_shares() {
    let outcome = Case::tcp("shape", 80, AppProtocol::Http)
        .client("POST / HTTP/1.0\r\nContent-Length: 1\r\n\r\nxGET / HTTP/1.0\r\n\r\n")
        .server("HTTP/1.0 204 OK\r\n\r\nHTTP/1.0 200 OK\r\n\r\ny")
        .run();
    let shape: Vec<_> = outcome.parts.iter().map(|part| (part.0, part.1, part.2)).collect();
    let requests = [(0, ToServer, false), (0, ToServer, true), (1, ToServer, true)];
    assert_eq!(shape, [requests, [(0, ToClient, true), (1, ToClient, false), (1, ToClient, true)]].concat());
}

#[test]
fn each_transfer_announces_its_port() {
    let ports: Vec<_> =
        ftp::control().run().expectations.iter().map(|expectation| expectation.port).collect();
    assert_eq!(ports, [1025, 6000]);
}
