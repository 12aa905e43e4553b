//! Bytes that match a rule, for the rules that need only contents in the stream, the URI and the method.

use std::path::Path;

use anyhow::Result;
use nidsd_rules::{Check, Fact, Input, Rule};
use nidsd_types::{Address, Direction, Endpoint, ip_protocol};

pub struct Attack {
    /// What the client opens with.
    pub bytes: Vec<u8>,
    pub port: u16,
    pub is_outbound: bool,
}

pub fn from_rules(path: &Path) -> Result<Vec<Attack>> {
    Ok(crate::rules::load_rules(path)?.iter().filter_map(build).collect())
}

fn build(rule: &Rule) -> Option<Attack> {
    let is_simple = rule.alerts
        && rule.header.ip_protocols.contains(ip_protocol::TCP.into())
        && rule.directions.contains(Direction::ToServer)
        && rule.flow_tests.is_empty()
        && rule.rate_limits.is_empty()
        && rule.conditions.iter().all(|condition| condition.fact == Fact::Established)
        && rule.sections.iter().all(|section| section.transforms.is_empty());
    let ports = &rule.header.destination.ports;
    let port = if ports.contains(80) { 80 } else { ports.bounds()?.0 };
    let [inside, outside] = [0x0a01_0001, 0xc612_0001].map(Address::v4);
    let is_outbound = [true, false].into_iter().filter(|_| is_simple).find(|&is_outbound| {
        let (client, server) = if is_outbound { (inside, outside) } else { (outside, inside) };
        rule.header.admits(
            Endpoint { address: client, port: 20_000 },
            Endpoint { address: server, port },
            true,
        )
    })?;

    let (mut method, mut uri, mut raw) = (None, None, None);
    for section in &rule.sections {
        let slot = match (section.input, section.input.buffer().map(|buffer| buffer.name())) {
            (Input::Payload, _) => &mut raw,
            (_, Some("http.method")) => &mut method,
            (_, Some("http.uri" | "snort2 http_uri" | "snort3 http_uri")) => &mut uri,
            _ => return None,
        };
        slot.replace(lay_out(&section.checks)?).is_none().then_some(())?;
    }
    let bytes = match (method, uri, raw) {
        (None, None, Some(raw)) if rule.apps.is_none() => raw,
        (method, Some(uri), None) if uri.iter().all(|byte| byte.is_ascii_graphic() && *byte != b'%') => {
            let slash: &[u8] = if uri.starts_with(b"/") { b" " } else { b" /" };
            let rest = b" HTTP/1.1\r\nHost: www.example.com\r\nContent-Length: 1000000\r\n\r\n";
            [&method.unwrap_or(b"POST".into()), slash, &uri, rest].concat()
        }
        _ => return None,
    };
    Some(Attack { bytes, port, is_outbound })
}

/// Puts each content at the first place that it allows.
fn lay_out(checks: &[Check]) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    for check in checks {
        let Check::Content(content) = check else { return None };
        if content.negated {
            continue;
        }
        let start =
            usize::try_from(content.start.constant()?).ok()? + if content.relative { bytes.len() } else { 0 };
        if content.length.is_some() && start < bytes.len() {
            return None;
        }
        bytes.resize(start.max(bytes.len()), b'x');
        bytes.extend(&content.bytes);
    }
    Some(bytes).filter(|bytes| !bytes.is_empty())
}
