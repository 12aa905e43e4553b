//! Rules over buffers that the caller supplies.

use nids::Direction::{ToClient, ToServer};
use nids::{Buffer, BufferEngine, BufferScanner, Dialect, Direction, Engine, Error, Scanner};

use crate::rig::*;

const RULES: &str = r#"
alert http $HOME_NET any -> any 8080 (flow:established,to_server; http.uri; content:"/a"; startswith; http.host; content:"evil"; sid:1;)
alert udp any any -> any 53 (content:"needle"; pcre:"/\d{3}$/"; dsize:<12; sid:2;)
alert http any any -> any any (http.uri; pcre:"/^.{4}$/"; http.referer; absent; sid:3;)
alert http any any -> any any (flow:to_client; file.data; to_lowercase; content:"body"; sid:4;)
alert tcp any any -> any any (pcre:"/^x+$/"; sid:5;)
alert tcp any any -> any any (content:"needle"; flowbits:isset,a; sid:90;)
alert tcp any any -> any any (content:"needle"; ttl:1; sid:91;)
alert ip 10.0.0.1 any -> any any (sid:92;)
"#;

fn build(rules: nids::RulesBuilder) -> BufferEngine {
    Engine::builder().build_for_buffers(load(rules)).unwrap()
}

fn found(engine: &BufferEngine, direction: Direction, buffers: &[(&str, &str)]) -> Vec<u32> {
    let buffers = buffers.iter().map(|(keyword, bytes)| (keyword.parse().unwrap(), bytes));
    engine.scanner().unwrap().scan(direction, buffers).unwrap().map(|rule| rule.sid).collect()
}

#[test]
fn a_rule_matches_when_all_its_buffers_do() {
    let engine = build(text(RULES));
    let request = [("http.uri", "/abc"), ("http.host", "good"), ("http.host", "evil"), ("http.referer", "r")];
    assert_eq!(found(&engine, ToServer, &request), [1]);
    assert_eq!(found(&engine, ToServer, &request[..2]), [3]);
    assert_eq!(found(&engine, ToServer, &[("pkt_data", "needle 123")]), [2]);
    assert_eq!(found(&engine, ToServer, &[("pkt_data", "a long needle 123")]), NONE);
    assert_eq!(found(&engine, ToClient, &[("file.data", "BODY"), ("pkt_data", "xxx")]), [4, 5]);
    assert_eq!(found(&engine, ToServer, &[("file.data", "BODY")]), NONE);
}

#[test]
fn rules_that_need_more_than_buffers_are_listed() {
    assert_eq!(Vec::from_iter(build(text(RULES)).left_out().iter().map(|rule| rule.sid)), [90, 91, 92]);
}

#[test]
fn snorts_rules_read_the_same_buffers() {
    for (dialect, options) in
        [(Dialect::Snort2, r#"content:"/a"; http_uri;"#), (Dialect::Snort3, r#"http_uri; content:"/a";"#)]
    {
        let engine =
            build(text(&format!("alert tcp any any -> any any ({options} sid:1;)")).dialect(dialect));
        assert_eq!(found(&engine, ToServer, &[("http.uri", "/a")]), [1]);
    }
}

#[test]
fn an_unknown_keyword_is_an_error() {
    assert!(matches!("http.url".parse::<Buffer>(), Err(Error::UnknownBuffer(name)) if name == "http.url"));
}

#[test]
fn a_warm_scanner_allocates_nothing() {
    let mut scanner = build(text(RULES)).scanner().unwrap();
    let message = [("file.data".parse().unwrap(), "a BODY"), (Buffer::PAYLOAD, "needle 123")];
    let mut scan = || assert_eq!(scanner.scan(ToClient, message).unwrap().count(), 2);
    scan();
    assert_eq!(allocation_counter::measure(|| (0..100).for_each(|_| scan())).count_total, 0);
}

const _: fn() = || {
    fn is_shared<T: Send + Sync>() {}
    fn is_sent<T: Send>() {}
    let _ = (is_shared::<Engine>, is_shared::<BufferEngine>, is_sent::<Scanner>, is_sent::<BufferScanner>);
};

#[test]
fn a_message_has_a_limit_on_all_its_rules_work_and_the_next_starts_anew() {
    // Each rule matches only at the last of many tries, which is within its own limit.
    let options = r#"content:"key"; pcre:"/^(?:(?!;).)+=(?!=)/R";"#;
    let engine = build(text(&numbered("tcp", &[options; 20])));
    let mut scanner = engine.scanner().unwrap();
    let mut count = |tries| {
        let payload = format!("{};key a=1", "key ".repeat(tries));
        scanner.scan(ToServer, [("pkt_data".parse().unwrap(), payload)]).unwrap().count()
    };
    assert!((1..20).contains(&count(400)));
    assert_eq!(count(10), 20);
}
