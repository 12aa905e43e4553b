//! Rules that differ only in their addresses cost a flow no more than its own do.

use nids::{Counter, Engine};
use nidsd_testkit::messages::http_get;

use crate::rig::*;

#[test]
fn only_the_rules_of_a_flows_own_addresses_are_checked() {
    for (protocol, options) in [
        ("tcp", "flags:S;"),
        ("tcp", r#"content:"/gate.php";"#),
        ("tcp", r#"dsize:>9; content:"/gate.php";"#),
        ("http", r#"http.uri; content:"/gate.php";"#),
    ] {
        let rule =
            |sid| format!("alert {protocol} $HOME_NET any -> 203.0.{sid}.0/24 any ({options} sid:{sid};)\n");
        let rules = text(&String::from_iter((1..250).map(rule))).variable("HOME_NET", "10.0.0.1");
        let outcome = scan_with(Engine::builder(), rules, &talk(&[http_get("h", "/gate.php", "")]));
        assert_eq!(outcome.sids(), [113], "{options}");
        assert!(outcome.counters[Counter::Candidates] <= 2, "{options}");
        assert_eq!(outcome.counters[Counter::SearchedBytes], 0, "{options}");
    }
}
