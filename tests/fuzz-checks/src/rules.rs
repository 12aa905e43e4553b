//! Rule files, with their variables and directives: what loads also compiles, and runs on traffic.

use std::sync::LazyLock;

use nids::{Dialect, Engine, RulesBuilder};
use nidsd_rules::{LoadOptions, Loader};
use nidsd_testkit::messages::{dns_query, http_get, http_response};
use nidsd_testkit::traffic::{Capture, Connection, end};
use nidsd_testkit::wire;

use crate::Target;

pub const RULES: Target = Target { name: "rules", check, seeds };

/// The first byte picks one.
const DIALECTS: [Option<Dialect>; 4] =
    [None, Some(Dialect::Snort2), Some(Dialect::Snort3), Some(Dialect::Suricata)];

static TRAFFIC: LazyLock<Capture> = LazyLock::new(|| {
    let (client, server) = (end("10.0.0.1:40000"), |port| end(&format!("203.0.113.9:{port}")));
    let turns = [
        http_get("a.example", "/a%20b?c=12", "Cookie: d\r\n"),
        http_response("", b"\x02\x01ab\xff\xff\xff\xff"),
    ];
    let mut capture = Capture::of(Connection::new(client, server(80)).talk(&turns));
    capture.add([wire::udp(client, server(53), &dns_query("a.example"))]);
    capture
});

fn check(input: &[u8]) {
    let [dialect, ref bytes @ ..] = *input else { return };
    let dialect = DIALECTS[usize::from(dialect) % DIALECTS.len()];
    let Ok(text) = str::from_utf8(bytes) else {
        // The library takes text only, but a file may be in another encoding.
        let validate_regex = nidsd_detect::validate_regex;
        let mut loader =
            Loader::new(LoadOptions { dialect, variables: Vec::new(), lint: true, validate_regex });
        loader.add_text("fuzzed", bytes);
        return drop(loader.finish());
    };
    let builder = dialect.into_iter().fold(RulesBuilder::new(), RulesBuilder::dialect);
    let rules = builder.text("fuzzed", text).lint().load().unwrap();
    if rules.report().loaded > 0 {
        let mut scanner = Engine::builder().build(rules).unwrap().scanner().unwrap();
        TRAFFIC.frames().for_each(|frame| scanner.push(frame));
        scanner.finish();
    }
}

const CONFIGURATION: &str = r#"ipvar HOME_NET [10.0.0.0/8,![10.1.0.0/255.255.0.0,::1],1.1.1.1-1.1.1.9]
portvar WEB [80,8000:,!8080]
var RULE_PATH ../rules # a comment
include $RULE_PATH/a.rules
config classification: mine,My class,2
preprocessor frag3_global: max_frags 65536
#begin
#end
alert tcp $HOME_NET any <> !$HOME_NET $(WEB) (msg:"a"; /* b */ \
    classtype:mine; sid:1; rev:2;)
suppress gen_id 1, sig_id 1, track by_src, ip [10.0.0.1,$HOME_NET]
event_filter gen_id 0, sig_id 0, type both, track by_dst, count 2, seconds 60
threshold gen_id 1, sig_id 1, type limit, track by_src, count -1, seconds 1
"#;

/// The engine's tests, whose raw strings are rules or their options.
const TESTS: [&str; 3] = [
    include_str!("../../../crates/nids/tests/engine/keywords.rs"),
    include_str!("../../../crates/nids/tests/engine/dialects.rs"),
    include_str!("../../../crates/nids/tests/engine/state.rs"),
];

fn seeds() -> Vec<Vec<u8>> {
    let rule = |options: &str| format!("alert ip any any -> any any ({options} sid:1;)");
    let mut texts = vec![CONFIGURATION.to_owned()];
    texts.extend(include_str!("../../../rules/starter.rules").lines().map(String::from));
    for rest in TESTS.iter().flat_map(|test| test.split("r#\"").skip(1)) {
        let string = rest.split("\"#").next().unwrap_or(rest);
        texts.push(if string.contains("sid:") { string.into() } else { rule(string) });
    }
    for name in nids::keywords().iter().map(|keyword| keyword.names[0]) {
        texts.push(rule(&format!("{name}:1;")) + "\n" + &rule(&format!("{name}; content:\"a\";")));
    }
    let utf16 = CONFIGURATION.encode_utf16().flat_map(u16::to_le_bytes);
    let seeds = texts.into_iter().map(|text| [&[0], text.as_bytes()].concat());
    seeds.chain([[0, 0xff, 0xfe].into_iter().chain(utf16).collect()]).collect()
}
