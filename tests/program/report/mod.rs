//! `nidsd report`. What its page does is tested in Chromium, by tests/browser/.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use nidsd_testkit::{skip, skips_without};
use serde_json::{Value, json};

use crate::rig::{Run, Workdir};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn dir() -> Workdir {
    let dir = Workdir::new();
    dir.write("office.pcap", include_bytes!("../../../examples/demo.pcap"));
    dir
}

/// An event of each kind, with `text` in all that the wire or a rule could fill.
fn events_with(text: &str, url: &str, flow: usize) -> [Value; 5] {
    ["alert", "fileinfo", "tls", "dhcp", "flow"].map(|kind| {
        json!({
            "timestamp": "2026-01-01T00:00:00.000000+0000", "event_type": kind, "flow_id": flow,
            "src_ip": "10.0.0.1", "src_port": 1, "dest_ip": "192.0.2.1", "dest_port": 2, "app_proto": text,
            "alert": (kind == "alert").then(|| json!({"signature": text, "severity": 1, "references": ["http://a.example"]})),
            "http": {"hostname": text, "url": url}, "fileinfo": {"filename": text}, "tls": {"subject": text},
            "dhcp": {"client_mac": "m", "client_ip": "10.0.0.1", "hostname": text}, text: {text: text},
        })
    })
}

fn lines(events: impl IntoIterator<Item = Value>) -> String {
    events.into_iter().map(|event| format!("{event}\n")).collect()
}

#[test]
fn the_page_works_in_chromium() {
    if skips_without("node") || skips_without("chromium") {
        return;
    }
    if !Path::new(ROOT).join("node_modules/puppeteer-core").exists() {
        return skip("it needs `npm install`");
    }
    let hostile =
        events_with("=1+1\";@x</script><img src=x onerror=alert(1)>\u{202e}<!--", "javascript:alert(1)", 1);
    let large =
        (0..5000).map(|at| events_with(&format!("number-{at}"), &format!("/path-{at}"), at)[0].clone());
    let dir = dir();
    dir.write("hostile.json", lines(hostile)).write("large.json", lines(large));
    dir.write(
        "quiet.rules",
        "alert udp any any -> any 9 (sid:1;)\nalert udp any any -> any 9 (nonsense; sid:2;)",
    );
    dir.succeed("report --pcap office.pcap --output demo.html");
    dir.succeed("report --rules quiet.rules --pcap office.pcap --output quiet.html");
    dir.succeed("report --eve hostile.json --output hostile.html");
    dir.succeed("report --eve large.json --output large.html");
    let script = "CHROMIUM=$(command -v chromium) exec node --test tests/browser/report.test.js";
    let run = Run::from(
        Command::new("sh")
            .args(["-c", script])
            .env("PAGES", dir.path(""))
            .current_dir(ROOT)
            .output()
            .unwrap(),
    );
    assert_eq!(run.status, 0, "{}{}", run.out, run.err);
}

#[test]
fn a_log_gives_the_verdict_that_its_capture_gives_and_home_net_decides_who_is_inside() {
    let dir = dir();
    dir.succeed("--pcap office.pcap --log all --output eve.json");
    dir.write("cut.json", dir.read("eve.json").replace('\n', "\r\n") + r#"{"timestamp":"#);
    for (arguments, expected) in [
        ("--pcap office.pcap", &["2 inside hosts look compromised", "FINANCE-PC"][..]),
        ("--eve cut.json", &["2 inside hosts look compromised", "FINANCE-PC", "1 line of the log"]),
        ("--eve eve.json --var HOME_NET=10.0.0.23", &["1 inside host looks compromised"]),
    ] {
        dir.succeed(&format!("report {arguments} --output page.html"));
        expected.iter().for_each(|text| assert!(dir.read("page.html").contains(text), "{arguments}: {text}"));
    }
    assert_eq!(dir.path("page.html").metadata().unwrap().permissions().mode() & 0o077, 0);
}

#[test]
fn a_failure_is_named_and_overwrites_nothing() {
    let dir = dir();
    dir.write("old.html", "kept")
        .write("eve.json", lines(events_with("a", "/", 1)))
        .write("text", "no event\n");
    for (arguments, status, reason) in [
        ("--output old.html", 2, "--pcap PATH or --eve PATH"),
        ("--eve eve.json --pcap office.pcap --output old.html", 2, "--pcap PATH or --eve PATH"),
        ("--pcap office.pcap", 2, "--output FILE.html"),
        ("--eve eve.json --output eve.json", 2, "which is an input"),
        ("--pcap office.pcap --output office.pcap", 2, "which is an input"),
        ("--eve absent --output old.html", 1, "absent"),
        ("--eve text --output old.html", 1, "text holds no EVE event"),
        ("--pcap text --output old.html", 1, "text"),
    ] {
        let run = dir.run(&format!("report {arguments}"));
        assert!(run.status == status && run.err.contains(reason), "{arguments}: {} {}", run.status, run.err);
    }
    assert_eq!(dir.read("old.html"), "kept");
    let run = dir.run("report --eve absent eve.json --output old.html");
    assert!(run.status == 1 && dir.read("old.html").contains("absent"), "{}", run.err);
}

#[test]
fn a_report_stores_files_and_counters_and_other_commands_refuse_to() {
    let dir = dir();
    dir.succeed("report -r office.pcap -o a.html --extract reported --stats stats.json");
    dir.succeed("-r office.pcap -o eve.json --extract scanned");
    let files = |folder| dir.path(folder).read_dir().unwrap().count();
    assert!(files("reported") > 0 && files("reported") == files("scanned"));
    assert!(dir.json("stats.json")["decoder"]["pkts"].as_u64().unwrap() > 0);
    for line in ["report --eve eve.json -o b.html --stats b.json", "buffers -r office.pcap --stats b.json"] {
        let run = dir.run(line);
        assert_eq!(run.status, 2, "{line}");
        assert!(run.err.contains("--stats needs a plain scan"), "{}", run.err);
    }
}
