//! What an alert says of its transaction, and the rules that raise none.

use nids::Direction::{ToClient, ToServer};
use nidsd_testkit::messages::{http_get, http_response};
use nidsd_testkit::traffic::{Capture, Connection};

use crate::rig::*;

fn urls(options: &str, capture: &Capture) -> Vec<String> {
    let url =
        |alert: &nids::Alert| String::from_utf8_lossy(alert.buffer("http.uri.raw").unwrap_or(b"none")).into();
    scan(&rule(options), capture).alerts.iter().map(url).collect()
}

#[test]
fn a_raw_match_is_logged_with_the_pipelined_request_that_it_lies_in() {
    let names = ["one", "two", "three"];
    let requests =
        names.map(|name| http_get("h", &format!("/{name}"), &format!("X: asks-{name}\r\n"))).concat();
    let responses = names.map(|name| http_response("", format!("gets-{name}").as_bytes())).concat();
    for segment_size in [1460, 60, 7] {
        let mut connection = connection();
        connection.segment_size = segment_size;
        let capture = Capture::of(connection.talk(&[&requests, &responses]));
        for (name, verb) in names.into_iter().flat_map(|name| [(name, "asks"), (name, "gets")]) {
            // A negation makes the rule wait for the end of the turn.
            let late = format!(r#"content:"{verb}-{name}"; content:!"absent";"#);
            assert_eq!(urls(&late, &capture), [format!("/{name}")], "{late} {segment_size}");
            let found = urls(&format!(r#"content:"{verb}-{name}";"#), &capture);
            assert!(
                found == [format!("/{name}")] || (segment_size < 100 && found == ["none"]),
                "{name} {found:?}"
            );
        }
    }
}

#[test]
fn a_raw_match_in_a_head_that_is_not_yet_whole_gets_no_other_requests_url() {
    let mut connection = connection();
    let mut capture = Capture::of(connection.handshake());
    capture
        .add(connection.send(ToServer, &http_get("h", "/first", "")))
        .add(connection.send(ToClient, &http_response("", b"")));
    capture.add(connection.send(ToServer, b"GET /evil HTTP/1.1\r\n")).add(connection.send(ToServer, b"\r\n"));
    assert_eq!(urls(r#"content:"evil";"#, &capture), ["none"]);
}

#[test]
fn sdrop_sets_flowbits_and_raises_no_alert() {
    let rules = "sdrop udp any any -> any any (flowbits:set,a; sid:1;)\nalert udp any any -> any any (flowbits:isset,a; sid:2;)";
    assert_eq!(sids(rules, &datagram("x")), [2]);
}

#[test]
fn dce_numbers_are_read_in_the_byte_order_of_their_message() {
    let text = "alert tcp any any -> any any (dce_stub_data; byte_test:4,=,258,0,dce; sid:1;)";
    let call = |is_little: bool, number: u32| {
        let order = |value: u32, width: usize| match is_little {
            true => value.to_le_bytes()[..width].to_vec(),
            false => value.to_be_bytes()[4 - width..].to_vec(),
        };
        let header = vec![5, 0, 0, 3, u8::from(is_little) << 4, 0, 0, 0];
        let request = [header, order(28, 2), order(0, 2), order(1, 4), vec![0; 8], order(number, 4)].concat();
        sids(text, &Capture::of(Connection::new(client(), server(135)).talk(&[request])))
    };
    assert_eq!(
        [call(true, 258), call(false, 258), call(false, 258_u32.swap_bytes())],
        [vec![1], vec![1], vec![]]
    );
}
