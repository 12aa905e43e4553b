//! `check`, `explain`, `keywords`, `settings` and `--profile-rules`.

use serde_json::json;

use crate::rig::{Workdir, events};

const RULES: &str = r#"alert http any any -> any any (msg:"m"; http.uri; content:"/item?id=2"; sid:1;)
alert udp any any -> any any (lua:x; sid:2;)
alert udp any any -> any 53 (dsize:>0; sid:3; rev:2;)
alert udp any any -> any 53 (sid:3; rev:1;)
alert udp any any -> any any (flowbits:isset,never; sid:4;)
"#;

fn dir() -> Workdir {
    let dir = Workdir::new();
    dir.write("a.rules", RULES).write("threshold.config", "suppress gen_id 1, sig_id 3");
    dir
}

#[test]
fn check_lists_what_is_skipped_and_what_looks_wrong() {
    let report = events(&dir().succeed("check --json -S a.rules").out).remove(0);
    assert_eq!((&report["loaded"], &report["duplicates"]), (&3.into(), &1.into()));
    let reason = "`lua` needs Lua, which nidsd doesn't run";
    assert_eq!(
        report["skipped"],
        json!([{"file": "a.rules", "line": 2, "column": 31, "sid": 2, "reason": reason}])
    );

    let strict = dir().run("check --strict -S a.rules");
    assert_eq!(strict.status, 1);
    assert!(strict.out.contains("warning: a.rules:5:1: sid 4: the flowbit `never`"), "{}", strict.out);
}

#[test]
fn the_starter_rules_are_clean() {
    assert_eq!(Workdir::new().succeed("check --strict").out.lines().count(), 1);
}

#[test]
fn explain_gives_each_kind_of_reason() {
    let dir = dir();
    for (sid, reasons) in [
        (1, ["in http.uri, content:\"/item?id=2\" failed", "it saw \"/"]),
        (2, ["The rule was skipped: a.rules:2:31", "Lua"]),
        (3, ["matched on 1 flow, and raised 0 alerts", "suppressed by threshold.config:1"]),
        (4, ["no loaded rule sets it", "flowbits:isset,never failed"]),
    ] {
        let out = dir.succeed(&format!("explain {sid} -S a.rules -r demo.pcap")).out;
        assert!(reasons.iter().all(|reason| out.contains(reason)), "{out}");
    }
    assert_eq!(dir.run("explain 5 -S a.rules -r demo.pcap").status, 1);
    let outside = dir.succeed("explain 9000021 -r demo.pcap --var HOME_NET=192.168.0.0/16").out;
    assert!(outside.contains("the source address 10.0.0.80 is not in $HOME_NET"), "{outside}");
}

#[test]
fn the_manual_lists_the_keywords_and_settings_that_the_program_does() {
    let dir = Workdir::new();
    assert!(
        dir.succeed("keywords --markdown").out == include_str!("../../docs/keywords.md"),
        "run `cargo xtask generate`"
    );
    assert!(
        dir.succeed("settings").out == include_str!("../../docs/nidsd.toml"),
        "run `cargo xtask generate`"
    );
}

#[test]
fn a_settings_file_of_version_1_keeps_every_value() {
    let stored = include_str!("settings-v1.toml");
    let in_force = Workdir::new().write("a.toml", stored).succeed("settings -c a.toml").out;
    let settings =
        Vec::from_iter(stored.lines().filter(|line| line.contains(" = ") && !line.starts_with('#')));
    assert!(settings.len() > 50, "{settings:?}");
    for setting in settings {
        assert!(in_force.lines().any(|line| line == setting), "{setting}");
    }
}

#[test]
fn a_profile_counts_each_rules_checks_and_matches() {
    let err = dir().succeed("-S a.rules -r demo.pcap -r demo.pcap --workers 2 --profile-rules").err;
    let row = err.lines().find(|line| line.contains("[1:3]")).unwrap_or_default();
    assert_eq!(Vec::from_iter(row.split_whitespace().skip(1).take(2)), ["2", "2"], "{err}");
    assert!(err.contains("time in all workers: track"), "{err}");
}

#[test]
fn a_run_says_which_dialect_each_source_got_and_strict_minds_a_clash_of_sids() {
    let dir = Workdir::new();
    let rule = |options| format!("alert udp any any -> any any ({options} sid:1; rev:1;)\n");
    dir.write("a.rules", rule("content:\"a\", nocase;")).write("b.rules", rule("dsize:1<>5;"));
    let said = dir.succeed("-S a.rules -S b.rules -r demo.pcap").err;
    for words in [
        "a.rules: read 1 rule as Snort 3",
        "b.rules: read 1 rule as Suricata",
        "--dialect",
        "same sid and rev",
    ] {
        assert!(said.contains(words), "{said}");
    }
    assert_eq!(dir.run("check -S a.rules -S b.rules --strict").status, 1);
    let report = dir.succeed("check -S a.rules --json").out;
    assert!(report.contains(r#""dialects":{"snort3":1}"#), "{report}");
}

#[test]
fn a_settings_file_that_states_limits_keeps_them() {
    let dir = Workdir::new();
    let old = "scan.one-stream = false\nstream.depth = '1MiB'\nhttp.body-limit = '100KiB'\nhttp.decompressed-limit = '16MiB'\n";
    let printed = dir.write("old.toml", old).succeed("settings -c old.toml").out;
    assert!(
        old.replace('\'', "\"").lines().all(|line| printed.lines().any(|other| other == line)),
        "{printed}"
    );
}

#[test]
fn rules_and_pcap_take_several_paths_wherever_the_command_and_the_sid_stand() {
    let dir = dir();
    dir.write("b.rules", "alert udp any any -> any 53 (sid:9;)");
    let repeated = dir.succeed("-S a.rules -S b.rules -r demo.pcap -r demo.pcap").out;
    assert_eq!(
        (dir.succeed("-S a.rules b.rules -r demo.pcap demo.pcap").out, events(&repeated).len()),
        (repeated, 2)
    );
    assert!(dir.succeed("-S a.rules b.rules check").out.contains("4 rules loaded"));
    for line in [
        "explain 9 -S b.rules -r demo.pcap",
        "explain -S b.rules 9 -r demo.pcap",
        "explain -S b.rules -r demo.pcap 9",
    ] {
        assert!(dir.succeed(line).out.contains("raised 1 alert"), "{line}");
    }
    assert_eq!(dir.run("explain -S b.rules -r demo.pcap").status, 2);
}

#[test]
fn a_variable_in_lower_case_sets_the_one_in_capitals_unless_that_is_set_too() {
    let dir = Workdir::new();
    let alerts = |variables| dir.succeed(&format!("-r demo.pcap {variables}")).out;
    assert_ne!(alerts("--var HOME_NET=192.0.2.0/24"), alerts(""));
    assert_eq!(alerts("--var home_net=192.0.2.0/24"), alerts("--var HOME_NET=192.0.2.0/24"));
    assert_eq!(alerts("--var HOME_NET=10.0.0.0/8 --var home_net=192.0.2.0/24"), alerts(""));
}
