//! How the files are read.

use super::{ALERTS, alerts, with_yaml};

#[test]
fn includes_and_later_keys_override_as_in_suricata() {
    let dir = with_yaml("");
    dir.write(
        "etc/s.yaml",
        "%YAML 1.1\n---\nold: {a: 1}\ninclude: [more/first.yaml]\nsub: !include sub.yaml\nkept.b: 5",
    );
    dir.write("etc/more/first.yaml", "old: {b_c: 2}\nkept: {a: 3, b: 4}\ninclude: list.yaml");
    dir.write("etc/list.yaml", "list:\n  - one\n  - two: {on: yes}\n  - ~").write("etc/sub.yaml", "z: ''");
    dir.write("etc/last.yaml", "vars.port-groups.MY_PORTS: 1");
    let printed =
        dir.succeed("suricata -c etc/s.yaml --include last.yaml --set list.1.two.on=no --dump-config").out;
    let expected = "old = (null)|old.b-c = 2|kept = (null)|kept.a = 3|kept.b = 5|list = (null)|list.0 = one|\
        list.1 = two|list.1.two = (null)|list.1.two.on = no|list.2 = (null)|sub = (null)|sub.z = |vars = (null)|\
        vars.port-groups = (null)|vars.port-groups.MY_PORTS = 1|";
    assert_eq!(printed.replace('\n', "|"), expected);
}

#[test]
fn a_file_as_people_save_it_gives_the_same_alerts() {
    let yaml = format!(
        "%YAML 1.1\n---\n# caf\u{e9}\nvars:\n  address-groups:\n    HOME_NET: \"[10.0.0.0/24,\n    10.1.0.0/16]\"{ALERTS}"
    );
    let dir = with_yaml("");
    let run = |bytes: Vec<u8>| alerts(dir.write("s.yaml", bytes), "-S starter.rules -r demo.pcap");
    let expected = run(yaml.clone().into());
    assert!(!expected.is_empty());
    assert_eq!(run(format!("\u{feff}{}", yaml.replace('\n', " \r\n\r\n")).into()), expected);
    assert_eq!(run(yaml.chars().map(|character| character as u8).collect()), expected);
    assert_eq!(run(format!("\u{feff}{yaml}").encode_utf16().flat_map(u16::to_le_bytes).collect()), expected);
}

#[test]
fn an_error_has_its_file_and_line() {
    let deep = format!("\na: {}", "[".repeat(200));
    for (yaml, error) in [
        ("\na:\n  b: 1\n c: 2", "s.yaml:4: "),
        ("\na:\n\tb: 1", "s.yaml:3: "),
        ("\na: \"open\nb: 1\n", "from line 2"),
        ("\na: 1\nb: \0", "s.yaml:3: YAML can't hold control characters"),
        ("\na: \"cut\\", "from line 2"),
        ("\na: \"[!1,2]\"\nb: [!10.1.1.1, any]", "s.yaml:3: a value that starts with `!`"),
        ("\njust words", "s.yaml:2: expected `key: value`"),
        ("\na: &one 1\nb: *one", "s.yaml:3: Suricata's settings have no aliases"),
        (
            "\nvars:\n  address-groups:\n    EXTERNAL_NET: !$HOME_NET",
            "s.yaml:4: a value that starts with `!`",
        ),
        ("\nvars:\n  address-groups:\n    HOME_NET: 10.0.0.0/33", "s.yaml:4: vars.address-groups.HOME_NET: "),
        ("\n\ninclude: gone.yaml", "s.yaml:3: can't include gone.yaml"),
        ("\ninclude: s.yaml", "s.yaml:2: too many includes"),
        ("\ninclude: bad.yaml", "bad.yaml:3: stream.reassembly.depth: expected a whole number"),
        ("\nstream:\n  midstream: [yes]", "s.yaml:3: stream.midstream: expected a single value"),
        ("\nhost-os-policy:\n  linux: [nobody]", "s.yaml:3: host-os-policy.linux.0: expected a network"),
        (
            "\naf-packet:\n  - interface: x0\n    copy-mode: ips",
            "s.yaml:4: af-packet.0.copy-mode: x0 needs a copy-iface",
        ),
        (&deep, "s.yaml:2: keys may be nested"),
    ] {
        let dir = with_yaml(yaml);
        dir.write("bad.yaml", "stream:\n  reassembly:\n    depth: 1 cup");
        for (command, status) in [("suricata -T", 1), ("check", 2)] {
            let run = dir.run(&format!("{command} -c s.yaml"));
            assert!(run.status == status && run.err.contains(error), "{yaml}: {} {}", run.status, run.err);
        }
    }
}
