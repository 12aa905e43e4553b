//! `frame`, which selects a named stretch of a protocol's stream.

use nidsd_protocols::{Buffer, ProtocolId, ProtocolSet, common, doh2};

use super::buffers::one_of;
use super::keyword::Keyword;
use crate::builder::{Builder, Lowered};
use crate::dialect::Dialects;
use crate::rule::Input;

pub(super) fn keywords() -> Vec<Keyword> {
    let help = "Selects each frame of a type, such as `tls.pdu`, or just `pdu` in a rule for that protocol.";
    vec![Keyword::new(&["frame"], help, select).only(Dialects::SURICATA)]
}

pub(super) fn select(rule: &mut Builder<'_>, value: &str) -> Lowered {
    let has = |(protocols, name): &(ProtocolSet, &str)| protocols.iter().any(|it| it.frames().contains(name));
    let apps = rule.rule.apps.map(doh2::readable);
    let allowed = apps.unwrap_or_else(ProtocolSet::all);
    let qualified =
        value.split_once('.').and_then(|(protocol, name)| Some((ProtocolSet::named(protocol)?, name)));
    let readings = [
        qualified.map(|(own, name)| (doh2::readable(own).intersection(allowed), name)),
        apps.zip(Some(value)),
    ];
    let Some((protocols, name)) = readings.into_iter().flatten().find(has) else {
        let types_of =
            |protocol: ProtocolId| protocol.frames().into_iter().map(move |name| protocol.frame_type(name));
        return Err(match readings.into_iter().flatten().find(|(protocols, _)| !protocols.is_empty()) {
            Some((protocols, _)) => {
                let known = Vec::from_iter(protocols.iter().flat_map(types_of)).join(", ");
                format!(
                    "`{value}` is no frame of the rule's protocol, which has {}",
                    if known.is_empty() { "none" } else { &known }
                )
            }
            None => "expected a protocol and one of its frames, such as `tls.pdu`".into(),
        });
    };
    let [bytes, kind] = [common::FRAME, common::FRAME_TYPE].map(Buffer::common);
    let types = Vec::from_iter(protocols.iter().map(|protocol| protocol.frame_type(name)));
    let check = one_of(types.iter().map(String::as_str), false);
    match rule.rule.sections.iter().find(|section| section.input == Input::Buffer(kind)) {
        Some(earlier) if earlier.checks != [check.clone()] => {
            return Err("a rule can read only one type of frame".into());
        }
        Some(_) => {}
        None => drop(rule.add_section(kind, vec![check])),
    }
    rule.select(Input::Buffer(bytes));
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::dialect::Dialect::Suricata;
    use crate::test_rules::rule;

    #[test]
    fn an_unknown_frame_is_refused_with_the_known_ones() {
        let error =
            |options: &str| rule(Suricata, &format!(r#"{options} content:"a";"#)).err().unwrap_or_default();
        assert_eq!(error("frame:smb.smb2.hdr;"), "");
        assert!(error("frame:dns.hdr;").contains("which has dns.pdu, dns.stream"));
        assert!(error("frame:pdu;").contains("expected a protocol"));
        assert!(error(r#"frame:tls.hdr; content:"b"; frame:tls.pdu;"#).contains("only one type"));
    }
}
