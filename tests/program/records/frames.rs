//! The `frame` keyword, and `frame` events.

use nids::Direction::{ToClient, ToServer};
use nidsd_testkit::messages::{http_get, http_response};
use nidsd_testkit::traffic::{Capture, end};
use nidsd_testkit::wire;
use serde_json::{Value, json};

use super::{connection, rows, scan};

/// The type and text of each frame but the streams, which must not depend on the size of the segments.
fn frames(port: u16, turns: &[&[u8]]) -> Value {
    let [whole, cut] = [1460, 3].map(|segment_size| {
        let mut connection = connection(port);
        connection.segment_size = segment_size;
        let mut events = scan(&Capture::of(connection.talk(turns)), "", "--log frame");
        events.retain(|event| event["frame"]["type"] != "stream");
        assert!(events.iter().all(|event| event["frame"]["complete"] == true), "{events:?}");
        rows(&events, "frame", &["/frame/type", "/frame/payload_printable"])
    });
    assert_eq!(whole, cut);
    whole
}

#[test]
fn http_has_its_messages() {
    let (request, response) =
        ("GET / HTTP/1.1\r\nHost: h\r\n\r\n", "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nhi");
    assert_eq!(
        frames(80, &[request.repeat(2).as_bytes(), response.as_bytes()]),
        json!([["request", request], ["request", request], ["response", response]])
    );
}

#[test]
fn smtp_has_its_lines_and_its_mails() {
    let turns = [
        "",
        "220 a ESMTP\r\n",
        "DATA\r\n",
        "503 no\r\n",
        "DATA\r\n",
        "354 go\r\n",
        "a\r\n..\r\n.\r\nBDAT 2\r\nab",
    ];
    let [command, bare] = ["DATA\r\n", "DATA"].map(|text| json!(["command_line", text]));
    let reply = |text| json!(["response_line", text]);
    assert_eq!(
        frames(25, &turns.map(str::as_bytes)),
        json!([
            reply(turns[1]),
            command,
            bare,
            reply(turns[3]),
            command,
            bare,
            reply(turns[5]),
            ["data", "a\r\n..\r\n.\r\n"],
            ["command_line", "BDAT 2\r\n"],
            ["command_line", "BDAT 2"],
            ["data", "ab"],
        ])
    );
}

#[test]
fn smb_has_each_message_of_a_chain() {
    let message = |next: u8, data: &[u8]| [&b"\xfeSMB\x40"[..], &[0; 15], &[next], &[0; 43], data].concat();
    let chain = [&[0, 0, 0, 139][..], &message(72, b"12345678"), &message(0, b"abc")].concat();
    let all = frames(445, &[&chain]);
    let lengths = all
        .as_array()
        .unwrap()
        .iter()
        .map(|row| format!("{} {}", row[0].as_str().unwrap(), row[1].as_str().unwrap().len()));
    assert_eq!(
        Vec::from_iter(lengths).join(", "),
        "nbss.hdr 4, smb2.pdu 72, smb2.hdr 64, smb2.data 8, nbss.pdu 143, nbss.data 139, smb2.pdu 67, smb2.hdr 64, smb2.data 3"
    );
}

#[test]
fn a_rule_alerts_once_for_each_frame_of_its_type_and_shows_it() {
    let invite = "INVITE sip:a@b SIP/2.0\r\nVia: x\r\nContent-Length: 3\r\n\r\nv=0";
    let datagram = wire::udp(end("10.0.0.1:5060"), end("10.0.0.2:5060"), invite.as_bytes());
    let rules = r#"
        alert sip any any -> any any (frame:request.headers; content:"Via"; startswith; content:"3|0d 0a|"; endswith; sid:1;)
        alert udp any any -> any any (frame:sip.request.body; content:"v=0"; bsize:3; sid:2;)
        alert sip any any -> any any (frame:request.line; content:"Via"; sid:3;)
        alert sip any any -> any any (sip.method; absent; flow:to_server; sid:4;)"#;
    let members = ["/alert/signature_id", "/frame/type", "/frame/stream_offset", "/frame/length", "/tx_id"];
    let row = |transaction| {
        [
            json!([1, "request.headers", null, 27, transaction]),
            json!([2, "request.body", null, 3, transaction]),
        ]
    };
    assert_eq!(
        rows(&scan(&Capture::of([datagram.clone(), datagram]), rules, ""), "alert", &members),
        json!([row(0), row(1)].concat())
    );
}

#[test]
fn a_frame_is_inspected_to_its_end_and_never_across_a_gap() {
    let rule = |content| {
        format!(r#"alert http any any -> any any (frame:http1.response; content:"{content}"; sid:1;)"#)
    };
    let body = [&[b'x'; 400_000][..], b"the end"].concat();
    let large = Capture::of(connection(80).talk(&[http_get("h", "/", ""), http_response("", &body)]));
    assert_eq!(scan(&large, &rule("the end"), "").len(), 1);

    let mut lossy = connection(80);
    let mut packets = [lossy.handshake(), lossy.send(ToServer, &http_get("h", "/", ""))].concat();
    packets.extend(lossy.send(ToClient, b"HTTP/1.1 200 OK\r\nContent-Length: 8\r\n\r\nab"));
    lossy.send(ToClient, b"lost");
    packets.extend([lossy.send(ToClient, b"cd"), lossy.close()].concat());
    let lossy = Capture::of(packets);
    assert_eq!(scan(&lossy, &rule("abcd"), "").len(), 0);
    let frame = &scan(&lossy, &rule("cd"), "")[0]["frame"];
    assert!(
        frame["payload_printable"].as_str().unwrap().ends_with("ab[4 bytes missing]cd")
            && frame["complete"] == false
    );
}
