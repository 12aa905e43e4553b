//! Suricata's hooks and `app-layer-state`, and the keywords that go by a flow's rate or change its logs.

use nidsd_testkit::messages::*;
use nidsd_testkit::traffic::Capture;
use nidsd_testkit::wire;

use crate::rig::*;

fn hooked(hooks: &[&str]) -> String {
    hooks
        .iter()
        .zip(1..)
        .map(|(hook, sid)| format!("alert {hook} any any -> any any (sid:{sid};)\n"))
        .collect()
}

#[test]
fn a_hook_matches_once_when_its_step_is_reached() {
    let rules = hooked(&[
        "http1:request_line",
        "http1:request_complete",
        "http1:response_complete",
        "dns:request_complete",
    ]);
    let head = "POST / HTTP/1.1\r\nHost: h\r\nContent-Length: 1\r\n\r\n";
    assert_eq!(sids(&rules, &talk(&[format!("{head}x").into(), http_response("", b"")])), [1, 2, 3]);
    assert_eq!(sids(&rules, &Capture::of([wire::udp(client(), server(53), &dns_query("a.example"))])), [4]);
    assert_eq!(sids(&hooked(&["tcp:flow_start"]), &talk(&["a", "b"])), [1, 1]);
    assert!(report(&hooked(&["tls:hello"])).skipped[0].reason.contains("client_hello_done"));
}

#[test]
fn a_pass_at_a_hook_comes_before_the_drop_there() {
    let rules = r#"pass tls:client_hello_done any any -> any any (tls.sni; content:"good.example"; alert; sid:1;)
        drop tls:client_hello_done any any -> any any (sid:2;)"#;
    assert_eq!(
        ["good.example", "bad.example"].map(|name| sids(rules, &talk(&[tls_client_hello(name)]))),
        [[1], [2]]
    );
}

#[test]
fn a_state_is_before_a_hello_only_if_that_never_comes() {
    let states = ["<client_hello_done", "client_hello_done", "<client_finished", "server_hello"];
    let rules =
        numbered("tls", &states.map(|it| format!("app-layer-state:{it};")).each_ref().map(String::as_str));
    assert_eq!(sid_set(scan(&rules, &talk(&[tls_client_hello("a.example")]))), [2, 3]);
    assert_eq!(sid_set(scan(&rules, &talk(&[b"\x16\x03\x01\0\x04\x10\0\0\0"]))), [1]);
}

#[test]
fn an_elephant_is_an_end_that_sends_much_in_a_short_time() {
    let rules = numbered("udp", &["flow.elephant:toserver;", "flow.elephant:either;", "flow.elephant:both;"]);
    let with_pauses = |seconds| {
        let mut capture = Capture::default();
        for _ in 0..6 {
            capture.add([wire::udp(client(), server(9), &[0; 1000])]);
            capture.pause(seconds);
        }
        sid_set(scan_set(|it| (it.elephant_bytes, it.elephant_seconds) = (4000, 5), &rules, &capture))
    };
    assert_eq!([0, 3].map(with_pauses), [vec![1, 2], vec![]]);
}

#[test]
fn a_config_rule_keeps_its_transaction_out_of_the_log() {
    let rules = ["http.uri", "dns.query"].map(|buffer| {
        let config = "config:logging disable, type tx, scope tx;";
        format!(
            "config ip any any -> any any ({buffer}; content:\"quiet\"; {config} sid:{};)\n",
            buffer.len()
        )
    });
    let logged = |name: &str| {
        let mut capture = talk(&[http_get("h", &format!("/{name}"), ""), http_response("", b"")]);
        capture.add([wire::udp(client(), server(53), &dns_query(name))]);
        let mut settings = nids::Settings::default();
        settings.reporting.logs = nids::Logs::default().with("http").and_then(|it| it.with("dns")).unwrap();
        let mut scanner = nids::Engine::builder()
            .settings(settings)
            .build(load(text(&rules.concat())))
            .unwrap()
            .scanner()
            .unwrap();
        capture.frames().for_each(|frame| scanner.push(frame));
        scanner.finish();
        scanner.events().count()
    };
    assert_eq!(["quiet", "loud"].map(logged), [0, 2]);
}
