//! What follows from a rule's options taken together: its directions, protocols and scope.

use std::sync::Arc;

use nidsd_protocols::common::Extract;
use nidsd_protocols::{Buffer, HexCase, ProtocolSet, doh2, http};
use nidsd_types::{Direction, Directions};

use crate::blocking::Extent;
use crate::builder::Lowered;
use crate::check::{Check, Value};
use crate::dialect::Dialect;
use crate::header::ParsedHeader;
use crate::keywords::HTTP;
use crate::rule::{
    Action, BitChange, Fact, FlowUpdate, HostBitOperation, Input, RateKind, RateLimit, Rule, Scope, Section,
    Track,
};

pub(crate) fn infer(rule: &mut Rule, header: &ParsedHeader) -> Lowered {
    if rule.dialect == Dialect::Suricata {
        join_repeated_buffers(&mut rule.sections);
    }
    if rule.dialect == Dialect::Snort3 {
        apply_snort3_http(rule);
    }
    if let Some(hook) = header.hook {
        hook.apply(rule);
    }
    if rule.stops_logging && !rule.reads_transactions() {
        return Err("`config` needs a protocol's buffer, which picks the transaction".into());
    }
    rule.sections.iter_mut().for_each(fold_hex_digits);
    check_variable_order(&rule.sections)?;
    infer_directions(rule, header)?;
    // Only `doh2` has buffers of both HTTP and DNS.
    if rule.apps.is_some_and(doh2::is_alone_in) && rule.buffer_protocols().is_empty() {
        for section in &mut rule.sections {
            if let Input::Buffer(buffer) = &mut section.input {
                *buffer = doh2::beside_dns(*buffer);
            }
        }
    }
    check_protocols(rule)?;
    let is_address_only = is_address_only(rule, header);
    rule.scope = header.forced_scope.unwrap_or_else(|| match is_address_only && !header.negates_address {
        true => Scope::FlowStart,
        false => payload_scope(rule),
    });

    let is_protocol_only = is_protocol_only(rule);
    if is_protocol_only && rule.alerts {
        rule.rate_limits.push(RateLimit {
            kind: RateKind::Limit,
            track: Track::Flow,
            count: 1,
            seconds: u32::MAX,
        });
    }

    let is_about_flow = is_address_only || rule.is_about_flow();
    if let Some(blocking) = rule.blocking.as_mut().filter(|it| it.extent == Extent::Packet)
        && rule.dialect == Dialect::Suricata
        && (is_about_flow || is_protocol_only)
    {
        blocking.extent = Extent::Connection;
    }
    if rule.action == Action::PassPacket && rule.dialect == Dialect::Suricata && is_about_flow {
        rule.action = Action::PassFlow;
    }
    let tests_other_flows =
        rule.host_bits.iter().any(|bit| matches!(bit.operation, HostBitOperation::Test { .. }));
    let is_pass = rule.action <= Action::PassPacket;
    let is_counted = rule.rate_limits.iter().any(|limit| limit.kind == RateKind::DetectionFilter);
    if (tests_other_flows && !rule.flow_updates.is_empty()) || (is_pass && (tests_other_flows || is_counted))
    {
        return Err(
            "a test that spans flows (xbits, hostbits, detection_filter) can't decide flowbits or `pass`"
                .into(),
        );
    }
    Ok(())
}

/// In Suricata, naming a buffer again continues from its last match. That matters only to a relative check.
fn join_repeated_buffers(sections: &mut Vec<Section>) {
    for later in (1..sections.len()).rev() {
        let section = &sections[later];
        let same = |earlier: &Section| {
            (earlier.input, earlier.side, &earlier.transforms)
                == (section.input, section.side, &section.transforms)
        };
        let continues = section.checks.first().is_some_and(Check::is_relative);
        if let Some(earlier) = sections[..later].iter().rposition(same).filter(|_| continues) {
            let checks = sections.remove(later).checks;
            sections[earlier].checks.extend(checks);
        }
    }
}

/// A buffer of hex digits, such as a hash, has them in one case, so its contents are changed to that case.
fn fold_hex_digits(section: &mut Section) {
    let fold = match section.input.buffer().and_then(|buffer| buffer.spec().hex_case) {
        _ if !section.transforms.is_empty() => return,
        Some(HexCase::Upper) => <[u8]>::make_ascii_uppercase,
        Some(HexCase::Lower) => <[u8]>::make_ascii_lowercase,
        None => return,
    };
    for check in &mut section.checks {
        if let Check::Content(content) = check {
            fold(&mut content.bytes);
        }
    }
}

/// An HTTP buffer implies `service:http`, and then bare content means the message's body.
fn apply_snort3_http(rule: &mut Rule) {
    let is_of_http = |section: &Section| {
        section.input.buffer().and_then(Buffer::owner) == Some(HTTP)
            || matches!(section.extract(), Some(Extract::Parameter | Extract::Trailers))
    };
    if !rule.sections.iter().any(is_of_http) {
        return;
    }
    if rule.apps.is_none() && rule.services.is_none() {
        rule.services = ProtocolSet::named("http");
    }
    for section in rule.sections.iter_mut().filter(|section| section.input == Input::Payload) {
        section.input = Input::Buffer(HTTP.buffer(http::buffers::SNORT3_BODY));
    }
}

/// Sections run one after another, so a variable must come from the same or an earlier one.
fn check_variable_order(sections: &[Section]) -> Lowered {
    let mut defined = 0u64;
    for check in sections.iter().flat_map(|section| &section.checks) {
        if !check.track_variables(&mut defined) {
            return Err(
                "a variable is used in a buffer that comes before the one that it is extracted from".into()
            );
        }
    }
    Ok(())
}

fn infer_directions(rule: &mut Rule, header: &ParsedHeader) -> Lowered {
    let needs = |direction| {
        let side = |section: &Section| match section.input {
            Input::Buffer(buffer) => section.side.or(only_direction(buffer)),
            _ => None,
        };
        rule.sections.iter().any(|section| side(section) == Some(direction))
    };
    let (request, response) = (needs(Direction::ToServer), needs(Direction::ToClient));
    let looks_at_response = response || rule.directions == Directions::TO_CLIENT;
    if request && looks_at_response && (header.spans_transaction || rule.dialect == Dialect::Snort3) {
        for section in &mut rule.sections {
            if let Input::Buffer(buffer) = section.input {
                section.side = section.side.or(only_direction(buffer));
            }
        }
        if header.spans_transaction {
            // `=>` is written from the client, but the rule is decided on the response.
            let header = Arc::make_mut(&mut rule.header);
            std::mem::swap(&mut header.source, &mut header.destination);
        }
        rule.directions = Directions::TO_CLIENT;
        return Ok(());
    }
    for (is_needed, direction) in [(request, Directions::TO_SERVER), (response, Directions::TO_CLIENT)] {
        if is_needed {
            rule.directions = rule.directions.intersection(direction);
        }
    }
    match rule.directions {
        // Snort loads such a rule, which then never matches.
        Directions::NONE if rule.dialect == Dialect::Suricata => {
            Err("the rule's buffers and its flow direction rule each other out".into())
        }
        _ => Ok(()),
    }
}

fn check_protocols(rule: &Rule) -> Lowered {
    let protocols = rule.buffer_protocols();
    match !rule.reads_transactions()
        || !protocols.intersection(rule.apps.map_or(protocols, doh2::readable)).is_empty()
    {
        true => Ok(()),
        false => Err("the rule's protocol and buffers belong to different protocols".into()),
    }
}

fn is_address_only(rule: &Rule, header: &ParsedHeader) -> bool {
    rule.dialect == Dialect::Suricata
        && rule.directions == Directions::BOTH
        && rule.apps.is_none()
        && rule.conditions.len() == usize::from(header.ip_version.is_some())
        && rule.sections.iter().flat_map(|it| &it.checks).all(|check| matches!(check, Check::Address(_)))
        && rule.sections.iter().all(|section| !section.passes_if_absent)
        && rule.flow_tests.is_empty()
        && rule
            .flow_updates
            .iter()
            .all(|update| matches!(update, FlowUpdate::Bits { change: BitChange::Set, .. }))
        && rule.host_bits.iter().all(|bit| matches!(bit.operation, HostBitOperation::Change(_)))
}

/// Such a rule is about the flow, and would otherwise alert on each of its packets.
fn is_protocol_only(rule: &Rule) -> bool {
    let facts = || {
        rule.conditions
            .iter()
            .map(|it| it.fact)
            .filter(|&it| it != Fact::Established && it != Fact::IpVersion)
    };
    rule.apps.is_none()
        && rule.sections.is_empty()
        && rule.rate_limits.is_empty()
        && facts().next().is_some()
        && facts().all(|fact| matches!(fact, Fact::AppProtocol | Fact::FirstAppProtocol))
}

fn payload_scope(rule: &Rule) -> Scope {
    let reads_headers =
        rule.sections.iter().any(|section| matches!(section.input, Input::IpHeader | Input::TransportHeader));
    if !rule.reads_payload()
        || reads_headers
        || (rule.sections.iter().filter(|section| section.input == Input::Payload).flat_map(|it| &it.checks))
            .any(|check| matches!(check, Check::Entropy { .. }))
        || rule.conditions.iter().any(|condition| condition.fact.is_of_packet())
    {
        return Scope::Packet;
    }
    let is_placed = |check: &Check| match check {
        Check::Content(content) => {
            !content.relative && (content.length.is_some() || content.start != Value::ZERO)
        }
        _ => false,
    };
    let mut checks = rule.sections.iter().flat_map(|section| &section.checks);
    let counts_bytes = rule.conditions.iter().any(|condition| matches!(condition.fact, Fact::StreamSize(_)));
    if counts_bytes || checks.any(is_placed) { Scope::PacketAndStream } else { Scope::Stream }
}

/// The one direction in which a buffer occurs, if it has just one.
fn only_direction(buffer: Buffer) -> Option<Direction> {
    buffer.directions().iter().next().filter(|_| buffer.directions() != Directions::BOTH)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dialect::Dialect::*;
    use crate::test_rules::rule;

    #[test]
    fn the_options_decide_between_packets_and_the_stream() {
        for (dialect, options, scope) in [
            (Suricata, "", Scope::FlowStart),
            (Snort2, "", Scope::Packet),
            (Suricata, r#"content:"a";"#, Scope::Stream),
            (Suricata, r#"content:"a"; depth:1;"#, Scope::PacketAndStream),
            (Suricata, r#"content:"a"; dsize:1;"#, Scope::Packet),
            (Suricata, r#"content:"a"; flow:no_stream;"#, Scope::Packet),
        ] {
            assert_eq!(rule(dialect, options).unwrap().scope, scope, "{dialect}: {options}");
        }
    }

    #[test]
    fn a_buffer_implies_its_direction() {
        let against_the_flow = r#"flow:to_client; content:"a"; http_uri;"#;
        for (dialect, options, directions) in [
            (Suricata, r#"content:"a"; http_uri;"#, Some(Directions::TO_SERVER)),
            (Suricata, r#"content:"a"; http_stat_msg;"#, Some(Directions::TO_CLIENT)),
            (Suricata, r#"content:"a"; http_header;"#, Some(Directions::BOTH)),
            (Suricata, against_the_flow, None),
            (Snort2, against_the_flow, Some(Directions::NONE)),
            (Snort3, r#"flow:to_client; http_uri; content:"a";"#, Some(Directions::TO_CLIENT)),
        ] {
            assert_eq!(
                rule(dialect, options).ok().map(|rule| rule.directions),
                directions,
                "{dialect}: {options}"
            );
        }
    }
}
