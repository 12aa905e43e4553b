//! BitTorrent's DHT, from rules to EVE.

use nidsd_protocols::bittorrent_dht::samples::cases;
use serde_json::json;

use crate::rig::{logged, numbered, sample, scan};

#[test]
fn each_message_is_an_event() {
    let events = logged("bittorrent_dht", &[], &sample(cases(), "a search"));
    let id = |byte: &str| byte.repeat(20);
    let query = |method: &str, request| json!({"transaction_id": "07", "client_version": "4c540102", "request_type": method, "request": request});
    let response = |response| json!({"transaction_id": "07", "response": response});
    let ipv6 = &events[1]["response"]["nodes6"][0]["ip"];
    assert_eq!(ipv6.as_str().unwrap().parse(), "2001:db8::1".parse::<std::net::IpAddr>());
    let expected = [
        query("find_node", json!({"id": id("01"), "target": id("05")})),
        response(json!({
            "id": id("02"),
            "nodes": [{"id": id("03"), "ip": "192.0.2.1", "port": 6881}],
            "nodes6": [{"id": id("04"), "ip": ipv6, "port": 80}],
        })),
        query("get_peers", json!({"id": id("01"), "info_hash": id("ab")})),
        response(json!({
            "id": id("02"), "token": "746b", "values": [{"ip": "192.0.2.1", "port": 6881}, {"ip": ipv6, "port": 80}],
        })),
        query(
            "announce_peer",
            json!({"id": id("01"), "info_hash": id("ab"), "token": "746b", "implied_port": 1, "port": 6881}),
        ),
        json!({"transaction_id": "07", "error": {"num": 203, "msg": "bad token"}}),
    ];
    assert_eq!(events, expected);
}

#[test]
fn only_a_malformed_message_raises_the_anomaly() {
    let rule = numbered("bittorrent-dht", &["app-layer-event:bittorrent-dht.malformed_packet;"]);
    let alerts = |name| scan(&rule, &[], &sample(cases(), name)).sids().len();
    assert_eq!(["a search", "joined at a response, with uTP", "malformed messages"].map(alerts), [0, 0, 9]);
}
