//! Suricata's options, defaults and exit statuses.

use std::process::Command;

use nidsd_testkit::demo;

use super::{ALERTS, alerts, assert_settings, dns_rule, translated, with_yaml};
use crate::rig::{PROGRAM, Run, sids};

#[test]
fn a_link_named_suricata_scans_into_the_current_folder() {
    let dir = with_yaml(&format!("{ALERTS}default-log-dir: log"));
    std::os::unix::fs::symlink(PROGRAM, dir.path("suricata")).unwrap();
    let mut command = Command::new(dir.path("suricata"));
    command.args("-c s.yaml -S starter.rules -r demo.pcap -k none --runmode=single".split(' '));
    let run = Run::from(command.current_dir(dir.path("")).output().unwrap());
    assert_eq!((run.status, &*run.out), (0, ""), "{}", run.err);
    let (mut found, mut expected) = (sids(&dir.read("eve.json")), demo::SIDS.to_vec());
    found.sort();
    expected.sort();
    assert_eq!(found, expected);
    assert!(!dir.path("log/eve.json").exists());
}

#[test]
fn rules_come_from_the_file_and_the_options() {
    let dir =
        with_yaml(&format!("{ALERTS}default-rule-path: rules\nrule-files: ['feed-*.rules', gone.rules]"));
    dir.write("rules/feed-a.rules", dns_rule(1)).write("rules/feed-b.rules", dns_rule(2));
    dir.write("rules/other.rules", dns_rule(3)).write("mine.rules", dns_rule(4));
    // Suricata reads only the thresholds that its settings name.
    dir.write("rules/threshold.config", "suppress gen_id 1, sig_id 1");
    for (options, expected) in [
        ("", &[1, 2][..]),
        ("-s mine.rules", &[1, 2, 4]),
        ("-S mine.rules", &[4]),
        ("-S /dev/null", &[]),
        ("--disable-detection", &[]),
        ("--set threshold-file=rules/threshold.config", &[2]),
        ("--set rule-files.0=other.rules", &[3]),
    ] {
        let mut found = alerts(&dir, &format!("-r demo.pcap {options}"));
        found.sort();
        assert_eq!(found, expected, "{options}");
    }
    let said = dir.succeed("suricata -c s.yaml -r demo.pcap").err;
    assert!(said.contains("s.yaml:7: no rule file matches rules/gone.rules"), "{said}");
    assert_eq!(dir.run("suricata -c s.yaml -r demo.pcap --init-errors-fatal").status, 1);
}

#[test]
fn a_filter_comes_from_the_last_words_or_a_file() {
    let dir = with_yaml(ALERTS);
    dir.write("f.bpf", "# only SSH\r\ntcp and\r\n  port 22 # that is all\r\n");
    let all = alerts(&dir, "-S starter.rules -r demo.pcap");
    let ssh = alerts(&dir, "-S starter.rules -r demo.pcap tcp port 22");
    assert!(ssh.len() == 1 && all.len() > 1, "{ssh:?}");
    assert_eq!(alerts(&dir, "-S starter.rules -r demo.pcap -F f.bpf"), ssh);
}

#[test]
fn a_test_fails_on_a_wrong_rule_but_not_on_an_unsupported_one() {
    let dir = with_yaml(ALERTS);
    let test =
        |rule: &str| dir.write("a.rules", dns_rule(1) + rule).run("suricata -T -c s.yaml -l log -S a.rules");
    assert_eq!(test("").status, 0);
    assert_eq!(test("alert udp any any -> any any (lua:a.lua; sid:2;)").status, 0);
    let run = test("alert udp any any -> any any (content:\"open; sid:2;)");
    assert!(run.status == 1 && run.err.contains("a.rules:2"), "{}", run.err);
    assert_eq!(std::fs::read_dir(dir.path("log")).unwrap().count(), 0);
    // Without -T or --init-errors-fatal, the other rules still run.
    assert_eq!(alerts(&dir, "-S a.rules -r demo.pcap"), [1]);
}

#[test]
fn a_capture_that_is_damaged_after_good_frames_is_only_reported() {
    let dir = with_yaml(ALERTS);
    dir.write("damaged.pcap", [std::fs::read(dir.path("demo.pcap")).unwrap(), vec![0xff; 64]].concat());
    let said = dir.succeed("suricata -c s.yaml -S starter.rules -r damaged.pcap").err;
    assert!(said.contains("error: damaged.pcap"), "{said}");
    assert_eq!(sids(&dir.read("eve.json")).len(), demo::SIDS.len());
    assert_eq!(dir.run("-c s.yaml -S starter.rules -r damaged.pcap").status, 1);
}

#[test]
fn every_error_has_status_1() {
    let dir = with_yaml(ALERTS);
    for (arguments, words) in [
        ("-c s.yaml", "give -r PATH"),
        ("-c gone.yaml -r demo.pcap", "gone.yaml"),
        ("-c s.yaml -r gone.pcap", "gone.pcap"),
        ("-c s.yaml -r demo.pcap -l gone", "gone/eve.json"),
        ("-c s.yaml -r demo.pcap --no-such-option", "--no-such-option"),
        ("-c s.yaml -r demo.pcap -k some", "some"),
        ("-c s.yaml -r demo.pcap --runmode fast", "--runmode: runmode: expected single"),
        ("-c s.yaml -r demo.pcap --set stream.midstream", "expected a key, `=` and a value"),
        (
            "-c s.yaml -r demo.pcap --set stream.midstream=maybe",
            "--set: stream.midstream: expected yes or no",
        ),
        ("-c s.yaml -r demo.pcap -s a -S b", "cannot be used with"),
        ("-c s.yaml -r demo.pcap no such filter", "filter"),
        ("-c s.yaml --dpdk", "--dpdk is not supported"),
        ("-c s.yaml -q 0 --set nfq.mode=repeat", "nfq.mode: only accept is supported"),
    ] {
        let run = dir.run(&format!("suricata {arguments}"));
        assert!(run.status == 1 && run.err.contains(words), "{arguments}: {} {}", run.status, run.err);
    }
}

#[test]
fn options_override_the_file() {
    let yaml = "
run-as: {user: a, group: b}
pid-file: from-file.pid
runmode: workers
unix-command: {enabled: auto, filename: c.socket}
af-xdp: [{interface: x0, force-bind-mode: copy}]";
    let settings = translated(yaml, "--af-xdp -D");
    assert_settings(
        &settings,
        r#"iface = ["x0"]
        capture = "xdp"
        xdp.zero-copy = false
        user = "a"
        daemon = true
        pid-file = "from-file.pid"
        control-socket = "/var/run/suricata/c.socket"
        reload.on-hup = false"#,
    );
    let options = "--af-packet=p0 --af-packet=p1 -D --pidfile p.pid --user u --group g --runmode single -k all -l there";
    assert_settings(
        &translated(yaml, options),
        r#"iface = ["p0", "p1"]
        capture = "packet"
        pid-file = "p.pid"
        user = "u"
        group = "g"
        workers = 1
        checksums = "verify"
        log-folder = "there""#,
    );
    let settings = translated(yaml, "--unix-socket=/run/s");
    assert_settings(&settings, "take-captures = true\ncontrol-socket = '/run/s'\niface = []");
    assert!(!translated(yaml, "-r demo.pcap").contains_key("control-socket"));
}

#[test]
fn information_has_the_shapes_that_scripts_read() {
    let dir = with_yaml("");
    let printed = |option: &str| dir.succeed(&format!("suricata {option}")).out;
    assert!(printed("-V").starts_with("This is Suricata version 8.0.") && printed("-V").contains("nidsd"));
    assert!(["Features: ", "HAVE_NSS", "--sysconfdir"].iter().all(|it| printed("--build-info").contains(it)));
    let keywords = printed("--list-keywords");
    assert!(keywords.contains("\n- http.uri\n") && !keywords.contains("\n- service\n"));
    assert!(printed("--list-keywords=csv").lines().all(|line| line.split(';').count() >= 5));
    assert!(printed("--list-keywords=ttl").starts_with("ttl:"));
    assert!(printed("--list-app-layer-protos").contains("\ntls\n"));
    assert!(printed("-h").contains("--af-packet"));
}
