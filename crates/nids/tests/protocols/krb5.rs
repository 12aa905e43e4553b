use nids::Direction::{ToClient, ToServer};
use nids::{Counter, Engine};
use nidsd_protocols::krb5::samples::{error, reply, request};
use nidsd_protocols::sample::prefixed;
use nidsd_testkit::traffic::{Capture, Connection, end};
use nidsd_testkit::wire;
use serde_json::json;

use crate::rig::{Outcome, load, numbered, scan};

const CLIENT: &str = "10.0.0.1:40000";
const KDC: &str = "10.0.0.2:88";

fn connection() -> Connection {
    Connection::new(end(CLIENT), end(KDC))
}

/// A login that is refused, then a ticket for a service in RC4.
fn turns() -> [Vec<u8>; 4] {
    [request(10, "krbtgt"), error(25), request(12, "MSSQLSvc/db"), reply(13, "MSSQLSvc/db", [23, 18], 300)]
}

fn over_udp() -> Capture {
    let ends = [(CLIENT, KDC), (KDC, CLIENT)].into_iter().cycle();
    Capture::of(turns().iter().zip(ends).map(|(turn, (from, to))| wire::udp(end(from), end(to), turn)))
}

fn over_tcp(segment_size: usize) -> Capture {
    let mut connection = connection();
    connection.segment_size = segment_size;
    Capture::of(connection.talk(&turns().map(|turn| prefixed(4, turn))))
}

#[test]
fn each_keyword_matches_over_udp_and_however_a_stream_is_cut() {
    let matching = [
        "krb5_msg_type:10;",
        "krb5_msg_type:KRB_TGS_REP;",
        "krb5_err_code:25;",
        r#"krb5.cname; content:"alice";"#,
        r#"krb5_sname; content:"db"; bsize:2;"#,
        "krb5.ticket_encryption:weak;",
        "krb5.ticket_encryption:des-cbc-md5,23;",
    ];
    let missing = [
        "krb5_msg_type:11;",
        "krb5_err_code:6;",
        r#"krb5_cname; content:"krbtgt";"#,
        r#"krb5.sname; content:"MSSQLSvc/db";"#,
        "krb5.ticket_encryption:!weak;",
        "app-layer-event:krb5.weak_encryption;",
        "app-layer-event:krb5.malformed_data;",
    ];
    let rules = numbered("krb5", &[matching, missing].concat());
    for capture in [over_udp(), over_tcp(1460), over_tcp(3), over_tcp(1)] {
        assert_eq!(scan(&rules, &[], &capture).sids(), [1, 2, 3, 4, 5, 6, 7]);
    }
}

#[test]
fn each_message_is_logged() {
    let expected = [
        json!({
            "msg_type": "KRB_AS_REQ", "cname": "alice", "realm": "EXAMPLE.TEST", "sname": "krbtgt",
            "encryption": "<none>", "weak_encryption": false,
        }),
        json!({
            "msg_type": "KRB_ERROR", "failed_request": "KRB_AS_REQ", "error_code": "KDC_ERR_PREAUTH_REQUIRED",
            "cname": "<empty>", "realm": "<empty>", "sname": "krbtgt/EXAMPLE.TEST", "encryption": "<none>",
            "weak_encryption": false,
        }),
        json!({
            "msg_type": "KRB_TGS_REQ", "cname": "alice", "realm": "EXAMPLE.TEST", "sname": "MSSQLSvc/db",
            "encryption": "<none>", "weak_encryption": false,
        }),
        json!({
            "msg_type": "KRB_TGS_REP", "cname": "alice", "realm": "EXAMPLE.TEST", "sname": "MSSQLSvc/db",
            "encryption": "aes256-cts-hmac-sha1-96", "weak_encryption": false, "ticket_encryption": "rc4-hmac",
            "ticket_weak_encryption": true,
        }),
    ];
    let rules = numbered("krb5", &["krb5.ticket_encryption:weak;"]);
    for capture in [over_udp(), over_tcp(7)] {
        assert_eq!(scan(&rules, &["krb5"], &capture).members("krb5", "krb5"), expected);
        assert_eq!(scan(&rules, &[], &capture).members("alert", "krb5"), expected[3..]);
    }
}

#[test]
fn a_reply_alerts_without_its_handshake_or_its_end() {
    let (mut connection, reply) = (connection(), prefixed(4, &turns()[3]));
    let rules = numbered("krb5", &[r#"krb5.sname; content:"db";"#, "app-layer-event:krb5.malformed_data;"]);
    let capture = Capture::of(connection.send(ToClient, &reply[..reply.len() - 100]));
    assert_eq!(scan(&rules, &[], &capture).sids(), [1]);
}

#[test]
fn a_message_past_the_limit_is_read_up_to_it_and_counted() {
    let huge = prefixed(4, reply(11, "krbtgt", [18, 23], 200_000));
    let capture = Capture::of(
        connection().talk(&[prefixed(4, &turns()[0]), [&huge[..], &prefixed(4, error(6))].concat()]),
    );
    let rules = numbered(
        "krb5",
        &[
            "app-layer-event:krb5.weak_encryption;",
            "krb5_err_code:6;",
            "app-layer-event:krb5.malformed_data;",
        ],
    );
    let outcome = scan(&rules, &[], &capture);
    assert_eq!(outcome.sids(), [1, 2]);
    assert_eq!(outcome.counters[Counter::UnparsedBytes], (huge.len() - 4 - (128 << 10)) as u64);
}

#[test]
fn parsing_starts_at_the_next_message_when_a_reload_first_asks_for_it() {
    let (mut connection, asked) = (connection(), prefixed(4, &turns()[0]));
    let mut capture = Capture::of(connection.handshake());
    capture.add(connection.send(ToServer, &[&asked[..], &asked[..30]].concat()));
    let before_reload = capture.frames.len();
    capture.add(connection.send(ToServer, &[&asked[30..], &asked[..]].concat()));

    let first = Engine::builder().live().build(load(&numbered("udp", &[""]))).unwrap();
    let rules = numbered("krb5", &["krb5_msg_type:10;", "app-layer-event:krb5.malformed_data;"]);
    let second = first.successor(load(&rules)).unwrap();
    let mut scanner = first.scanner().unwrap();
    capture.frames().take(before_reload).for_each(|frame| scanner.push(frame));
    scanner.reload(&second).unwrap();
    capture.frames().skip(before_reload).for_each(|frame| scanner.push(frame));
    let outcome = Outcome::of(scanner);
    assert_eq!((outcome.sids(), outcome.counters[Counter::Transactions]), (vec![1], 1));
}

#[test]
fn snort_3_calls_the_service_kerberos() {
    let rule =
        r#"alert tcp any any -> any 88 (flow:to_server; content:"alice", nocase; service:kerberos; sid:1;)"#;
    assert_eq!(scan(rule, &[], &over_tcp(1460)).sids(), [1, 1]);
}
