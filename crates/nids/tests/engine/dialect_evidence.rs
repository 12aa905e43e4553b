//! How a rule's dialect is told, and the defaults that follow from it.

use nids::Dialect::{self, Snort2, Snort3, Suricata};
use nids::{Engine, RulesBuilder};
use nidsd_testkit::traffic::{Capture, end};
use nidsd_testkit::wire;

use crate::rig::*;

const PLAIN: &str = r#"content:"a";"#;
const ONLY_SURICATA: &str = r#"content:"a"; startswith;"#;
const ONLY_SNORT3: &str = r#"content:"a", nocase;"#;
const TALOS: &str = r#"content:"a"; nocase; metadata:ruleset community;"#;
const ET_FOR_SNORT: &str = r#"msg:"ET INFO a"; content:"a"; http_uri;"#;

/// The dialect of the first rule, in a folder with these files.
fn first_dialect(files: &[(&str, String)]) -> Dialect {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    load(RulesBuilder::new().path(folder.path())).report().sources[0].dialects[0].0
}

fn tcp(options: &[&str]) -> String {
    numbered("tcp", options)
}

#[test]
fn the_number_of_rules_is_no_evidence() {
    for count in [1, 49, 50, 2000] {
        assert_eq!(report(&tcp(&vec![PLAIN; count])).sources[0].dialects, [(Suricata, count)]);
        let with_one_sign = [&vec![PLAIN; count][..], &[ONLY_SNORT3]].concat();
        assert_eq!(report(&tcp(&with_one_sign)).sources[0].dialects, [(Snort3, count + 1)]);
    }
}

#[test]
fn the_nearest_evidence_decides() {
    let service = r#"content:"a"; metadata:service http;"#;
    let et_plain = r#"msg:"ET INFO b"; content:"a";"#;
    let sibling = |options: &str| format!("alert tcp any any -> any any ({options} sid:99;)");
    for (own, other, expected) in [
        (tcp(&[service]), None, Snort2),
        (tcp(&[service, ONLY_SURICATA]), None, Suricata),
        (tcp(&[TALOS]), None, Snort2),
        (tcp(&[TALOS, ONLY_SURICATA]), None, Suricata),
        (tcp(&[TALOS]), Some(("b.rules", sibling(ONLY_SURICATA))), Snort2),
        (tcp(&[service]), Some(("b.rules", sibling(ONLY_SURICATA))), Suricata),
        (tcp(&[PLAIN]), Some(("b.rules", sibling(ONLY_SNORT3))), Snort3),
        (tcp(&[PLAIN]), Some(("b.rules", sibling(TALOS))), Suricata),
        (tcp(&[et_plain, ET_FOR_SNORT]), Some(("b.rules", sibling(ONLY_SURICATA))), Snort2),
        (tcp(&[et_plain]), Some(("b.rules", sibling(ET_FOR_SNORT))), Snort2),
        (tcp(&[et_plain]), Some(("snort-2.9.0-open.txt", String::new())), Snort2),
        (tcp(&[PLAIN]), Some(("snort-2.9.0-open.txt", String::new())), Suricata),
        (tcp(&[PLAIN]), Some(("b.rules", "ipvar HOME_NET any".into())), Snort2),
    ] {
        let files = Vec::from_iter([("a.rules", own)].into_iter().chain(other));
        assert_eq!(first_dialect(&files), expected, "{files:?}");
    }
}

#[test]
fn where_nothing_decides_the_rules_that_would_differ_are_named() {
    let open = [PLAIN, "dsize:1<>5;", r#"content:"a"; isdataat:2,relative;"#, ""];
    let named = |text: &str| Vec::from_iter(report(text).warnings.iter().map(|warning| warning.sid.unwrap()));
    assert_eq!(named(&tcp(&open)), [2, 3, 4]);
    assert_eq!(named("alert tcp $HOME_NET any -> any any (content:\"a\"; sid:1;)"), [1]);
    assert_eq!(named(&tcp(&[&open[..], &[ONLY_SURICATA]].concat())), NONE);
    let report = report(&tcp(&open));
    assert!(report.warnings[0].reason.contains("--dialect") && report.sources[0].undecided == 4);
    assert_eq!(load(text(&tcp(&open)).dialect(Snort2)).report().warnings, []);
}

/// Whether a datagram between these addresses fits the header.
fn fits(rules: fn(RulesBuilder) -> RulesBuilder, header: &str, from: &str, to: &str) -> bool {
    let capture = Capture::of([wire::udp(end(&format!("{from}:1")), end(&format!("{to}:2")), b"a")]);
    let rules = rules(text(&format!("alert udp {header} (content:\"a\"; sid:1;)")));
    !scan_with(Engine::builder(), rules, &capture).alerts.is_empty()
}

#[test]
fn address_variables_take_their_defaults_from_the_rules_dialect() {
    let inbound = "$EXTERNAL_NET any -> $HTTP_SERVERS any";
    assert!(fits(|rules| rules.dialect(Snort2), inbound, "10.0.0.1", "10.0.0.2"));
    assert!(fits(|rules| rules.dialect(Snort3), inbound, "10.0.0.1", "203.0.113.1"));
    assert!(!fits(|rules| rules.dialect(Suricata), inbound, "10.0.0.1", "10.0.0.2"));
    for (outside, inside) in [
        ("8.8.8.8", "100.64.0.1"),
        ("8.8.8.8", "169.254.1.1"),
        ("[2001:db8::1]", "[fd00::1]"),
        ("[2001:db8::1]", "[fe80::1]"),
    ] {
        assert!(fits(|rules| rules.dialect(Suricata), inbound, outside, inside), "{inside}");
        assert!(!fits(|rules| rules.dialect(Suricata), inbound, inside, outside), "{inside}");
    }
    let with_home = |rules: RulesBuilder| rules.dialect(Snort3).variable("HOME_NET", "10.0.0.0/8");
    assert!(
        fits(with_home, inbound, "8.8.8.8", "10.0.0.2") && !fits(with_home, inbound, "10.0.0.1", "10.0.0.2")
    );
    // `!any` would be nothing, and the rule would be skipped.
    assert!(fits(|rules| rules.dialect(Snort2), "!$HOME_NET any -> any any", "8.8.8.8", "10.0.0.2"));
}

#[test]
fn a_different_rule_with_the_same_sid_and_rev_is_named_and_a_copy_is_not() {
    let rule =
        |content, rev| format!("alert udp any any -> any any (content:\"{content}\"; sid:1; rev:{rev};)\n");
    for (second, conflicts) in [(rule("a", 1).replace("; ", ";  "), 0), (rule("b", 2), 0), (rule("b", 1), 1)]
    {
        let report = report(&(rule("a", 1) + &second));
        assert_eq!(
            (report.duplicates.len(), report.conflicts, report.warnings.len()),
            (1, conflicts, conflicts)
        );
        assert!(report.warnings.iter().all(|it| it.location.line == 2 && it.reason.contains("test.rules:1")));
    }
}
