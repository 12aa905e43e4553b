//! Which group a rule lands in never changes where it alerts.

use std::net::SocketAddr;

use nidsd_testkit::traffic::{Capture, Connection};

use crate::rig::*;

const TEXT: &str = "a zq7xk3vw";
/// Selective, too short to be, anchored, and with no fast pattern.
const TESTS: [&str; 4] =
    [r#"content:"zq7xk3vw";"#, r#"content:"a";"#, r#"content:"a zq"; depth:4;"#, r#"pcre:"/7x./";"#];
/// A busy port, and two others.
const PORTS: [u16; 3] = [80, 63, 65535];

/// A header, and whether it admits a source and a destination port.
type Header = (String, Box<dyn Fn(u16, u16) -> bool>);

fn headers(port: u16) -> [Header; 4] {
    [
        (format!("any any -> any {port}"), Box::new(move |_, to| to == port)),
        (format!("any {port} -> any any"), Box::new(move |from, _| from == port)),
        (format!("any any <> any {port}"), Box::new(move |from, to| from == port || to == port)),
        (format!("any any -> any !{port}"), Box::new(move |_, to| to != port)),
    ]
}

#[test]
fn a_rule_alerts_on_its_ports_and_no_others() {
    for test in TESTS {
        for (header, admits) in PORTS.into_iter().flat_map(headers) {
            let engine = engine(&format!("alert tcp {header} ({test} sid:1;)"));
            for [from, to] in
                PORTS.into_iter().flat_map(|port| [[port, 9], [9, port], [port, 443], [443, port]])
            {
                let connection = Connection::new(SocketAddr::new(client().ip(), from), server(to));
                let alerts =
                    scan_frames(&engine, Capture::of(connection.talk(&[TEXT, TEXT])).frames()).alerts;
                let expected = [(from, to), (to, from)].into_iter().filter(|&(from, to)| admits(from, to));
                assert_eq!(
                    Vec::from_iter(alerts.iter().map(|alert| alert.source.port())),
                    Vec::from_iter(expected.map(|(from, _)| from)),
                    "{header} {test} from {from} to {to}"
                );
            }
        }
    }
}
