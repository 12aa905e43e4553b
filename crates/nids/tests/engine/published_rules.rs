//! Rules, lists and alert filters in the forms that feeds publish.

use std::os::unix::fs::symlink;
use std::path::Path;

use nids::{Buffer, Dialect, Direction, Engine, Report, RulesBuilder};
use nidsd_testkit::traffic::Capture;
use nidsd_testkit::wire;

use crate::rig::*;
use crate::rule_files::{folder, scan_path};

const IN_LIST: &str =
    "alert http any any -> any any (http.host; dataset:isset,hosts,type string,load hosts.lst; sid:1;)";

fn report_on(path: &Path) -> Report {
    RulesBuilder::new().path(path).load().unwrap().report().clone()
}

fn visits(path: &Path) -> [usize; 3] {
    ["bad", "worse", "good"]
        .map(|host| scan_path(path, &talk(&[format!("GET / HTTP/1.1\r\nHost: {host}\r\n\r\n")])).alerts.len())
}

#[test]
fn hex_digits_match_in_either_case() {
    for (name, value) in [
        ("tls.cert_serial", "0A:FF"),
        ("tls.cert_fingerprint", "0a:ff"),
        ("ja3.hash", "0aff"),
        ("ja3s.hash", "0aff"),
        ("ssh.hassh", "0aff"),
        ("ssh.hassh.server", "0aff"),
    ] {
        let direction = if name.contains("ja3s") || name.contains("server") {
            Direction::ToClient
        } else {
            Direction::ToServer
        };
        for written in [value.to_lowercase(), value.to_uppercase()] {
            for (sign, hits) in [("", 1), ("!", 0)] {
                let rules = load(text(&rule(&format!("{name}; content:{sign}\"{written}\";"))));
                let engine = Engine::builder().build_for_buffers(rules).unwrap();
                let mut scanner = engine.scanner().unwrap();
                assert_eq!(
                    scanner.scan(direction, [(name.parse::<Buffer>().unwrap(), value)]).unwrap().count(),
                    hits,
                    "{name} {sign}{written}"
                );
            }
        }
    }
}

#[test]
fn a_lost_semicolon_that_suricata_passes_over_is_a_warning() {
    let limit = "threshold:type limit, count 1, seconds 60, track by_src";
    for (options, rev, alerts) in [
        ("sid:1 rev:7;".into(), 7, 2),
        (format!("{limit} reference:url,a.example; sid:1;"), 0, 1),
        ("reference:url, reference:url,a.example; sid:1;".into(), 0, 2),
        ("metadata:team blue, priority: high; sid:1;".into(), 0, 2),
    ] {
        let rule = format!("alert udp any any -> any any (content:\"x\"; {options})");
        let found = scan(&rule, &Capture::of(vec![wire::udp(client(), server(9), b"x"); 2])).alerts;
        assert_eq!(
            (found.len(), found[0].signature.rev, report(&rule).warnings.len()),
            (alerts, rev, 1),
            "{options}"
        );
    }
    assert_eq!(report(&rule("xbits:set,a,track ip_src,expire: 10;")).loaded, 1);
}

#[test]
fn a_slip_that_would_change_what_a_rule_matches_is_refused() {
    for (options, reason) in [
        (r#"msg:"open; http.uri; content:"/a";"#, "no closing"),
        (r#"msg:"open; content:!"/a";"#, "no closing"),
        (r#"reference:url,a.example content:"/a";"#, "`;` before `content`"),
        (r#"metadata:a b flowbits:isset,a;"#, "`;` before `flowbits`"),
        (r#"content:"/a"; http.uri;"#, "sticky buffer"),
        (r#"content:"/a"; http.uri; http.host; content:"b";"#, "sticky buffer"),
    ] {
        let skipped = report(&rule(options)).skipped;
        assert!(skipped.iter().any(|it| it.reason.contains(reason)), "{options}: {skipped:?}");
    }
}

#[test]
fn snort_2_reads_regexes_as_pcre_1_does() {
    for (pattern, matching, other) in
        [(r"^a[\w-.]+z", "a-b.z", "a,z"), (r"^[+-\d]x", "-x", ",x"), (r"\y[\w-\.][a-c]", "y-b", "y--")]
    {
        let rule = rule(&format!("pcre:\"/{pattern}/\";"));
        assert_eq!(
            [matching, other].map(|payload| sids_in(Dialect::Snort2, &rule, &datagram(payload)).len()),
            [1, 0],
            "{pattern}"
        );
        assert!(report(&rule).skipped[0].reason.contains("--dialect snort2"));
    }
}

#[test]
fn snort_3_rule_states_turn_rules_on_and_off_wherever_they_stand() {
    let rules = r#"
        block ( gid:1; sid:2; enable:no; )
        alert udp ( content:"x"; sid:1; )
        alert udp ( content:"x"; sid:2; enable:yes; )
        alert udp ( content:"x"; sid:3; enable:no; )
        alert udp ( content:"x"; sid:4; enable:no; )
        alert udp ( content:"x"; sid:5; enable:no; )
        alert ( sid:4; enable; )
        alert ( sid:5; enable:inherit; )"#;
    assert_eq!(sids(rules, &datagram("x")), [1, 4]);
    assert_eq!(report(rules).not_applied["rules with enable:no"], 3);
}

#[test]
fn the_limit_that_wins_is_the_one_that_the_rules_own_engine_takes() {
    let line = |(gid, sid, count): (u32, u32, i32)| {
        format!("threshold gen_id {gid}, sig_id {sid}, type limit, track by_src, count {count}, seconds 60\n")
    };
    let (capture, filtered) = (
        Capture::of(vec![wire::udp(client(), server(9), b"x"); 8]),
        "detection_filter:track by_src, count 4, seconds 60;",
    );
    // The alerts in Suricata, then in Snort 2.
    for (options, lines, expected) in [
        ("", vec![(1, 1, -1), (0, 0, 1)], [8, 8]),
        ("", vec![(0, 0, 1), (1, 1, -1)], [8, 8]),
        ("", vec![(1, 1, 2), (1, 1, 3), (1, 0, 1)], [3, 3]),
        ("", vec![(0, 0, 1), (1, 0, 2)], [1, 2]),
        ("", vec![(1, 0, 2), (0, 0, 1)], [2, 2]),
        ("", vec![(2, 0, 2)], [8, 8]),
        (filtered, vec![(0, 0, 1)], [4, 1]),
        (filtered, vec![(1, 1, 6)], [6, 4]),
    ] {
        let rules =
            lines.iter().copied().map(line).collect::<String>() + &rule(&format!("content:\"x\"; {options}"));
        assert_eq!(
            [Dialect::Suricata, Dialect::Snort2].map(|it| sids_in(it, &rules, &capture).len()),
            expected,
            "{rules}"
        );
    }
}

#[test]
fn suppressions_add_up_and_one_for_no_rule_is_a_warning() {
    let others = (0..1000)
        .map(|n| format!("suppress gen_id 1, sig_id 0, track by_src, ip 172.16.{}.{}\n", n / 250, n % 250));
    let rules = others.collect::<String>() + &rule("content:\"x\";") + "\n";
    assert_eq!(sids(&rules, &datagram("x")), [1]);
    assert_eq!(
        sids(
            &format!("{rules}suppress gen_id 1, sig_id 0, track by_src, ip {}", client().ip()),
            &datagram("x")
        ),
        [0_u32; 0]
    );
    let warnings = report(&format!("{rules}suppress gen_id 1, sig_id 2")).warnings;
    assert_eq!(Vec::from_iter(warnings.iter().map(|it| (it.sid, it.location.line))), [(Some(2), 1002)]);
}

#[test]
fn a_dataset_keeps_its_entries_however_it_was_saved() {
    let utf16 = Vec::from_iter("\u{feff}YmFk\r\nd29yc2U=\r\n".encode_utf16().flat_map(u16::to_le_bytes));
    for (list, warnings) in [
        (&b"# exported\n\nYmFk\nd29yc2U=\n"[..], 0),
        (b"YmFk\rd29yc2U=\r", 0),
        (b"YmFk,100\nd29yc2U=, 5\n", 0),
        (&utf16, 0),
        (b"host name\nYmFk\nd29yc2U=\n", 1),
    ] {
        let folder = folder(&[("a.rules", IN_LIST.as_bytes()), ("hosts.lst", list)]);
        assert_eq!(
            (visits(folder.path()), report_on(folder.path()).warnings.len()),
            ([1, 1, 0], warnings),
            "{}",
            list.escape_ascii()
        );
    }
    let not_base64 =
        folder(&[("a.rules", IN_LIST.as_bytes()), ("hosts.lst", b"bad.example\nworse.example\n")]);
    assert!(report_on(not_base64.path()).skipped[0].reason.contains("line 1 of hosts.lst"));
}

#[test]
fn an_archive_has_its_own_datasets_and_reads_nothing_beside_it() {
    let archive = |members: &[(&str, &str)]| {
        let mut archive = tar::Builder::new(Vec::new());
        for (name, text) in members {
            let mut header = tar::Header::new_gnu();
            header.set_size(text.len() as u64);
            archive.append_data(&mut header, name, text.as_bytes()).unwrap();
        }
        folder(&[
            ("feed.tar.gz", &gzip(&archive.into_inner().unwrap())),
            ("hosts.lst", b"Z29vZA=="),
            ("secret", b"hunter2"),
        ])
    };
    let whole = archive(&[("./rules/a.rules", IN_LIST), ("rules/hosts.lst", "YmFk")]);
    assert_eq!(visits(&whole.path().join("feed.tar.gz")), [1, 0, 0]);
    let prying = archive(&[("a.rules", &format!("include secret\n{IN_LIST}"))]);
    let report = report_on(&prying.path().join("feed.tar.gz"));
    assert_eq!((report.loaded, report.skipped.len(), report.warnings.len()), (0, 1, 1));
    assert!(!format!("{report:?}").contains("hunter2"));
}

#[test]
fn a_folder_reads_nothing_outside_itself_but_a_named_file_may() {
    let includes = format!(
        "var UP ..\ninclude $(UP)/secret\ninclude link\ninclude pipe\ninclude more/inside\n{IN_LIST}"
    );
    let root = folder(&[
        ("feed/a.rules", includes.as_bytes()),
        ("feed/more/inside", b"alert ip any any -> any any (sid:2;)"),
        ("secret", b"hunter2"),
        ("list", b"YmFk"),
    ]);
    let feed = root.path().join("feed");
    symlink("../secret", feed.join("link"))
        .and_then(|()| symlink("../list", feed.join("hosts.lst")))
        .unwrap();
    assert!(std::process::Command::new("mkfifo").arg(feed.join("pipe")).status().unwrap().success());
    let report = report_on(&feed);
    assert_eq!((report.loaded, report.skipped.len(), report.warnings.len()), (1, 1, 3), "{report:?}");
    assert!(!format!("{report:?}").contains("hunter2"));

    std::fs::remove_file(feed.join("pipe")).unwrap();
    assert!(report_on(&feed.join("a.rules")).skipped.iter().any(|it| it.location.file.ends_with("secret")));

    std::fs::write(root.path().join("chosen.rules"), "alert ip any any -> any any (sid:3;)").unwrap();
    symlink("../chosen.rules", feed.join("b.rules")).unwrap();
    assert_eq!(report_on(&feed).loaded, 2);
    symlink("../secret", feed.join("c.rules")).unwrap();
    let refusal = RulesBuilder::new().path(&feed).load().unwrap_err().to_string();
    assert!(refusal.contains("c.rules") && refusal.contains("must be in the rules' folder"), "{refusal}");
}

#[test]
fn rules_are_found_in_subfolders_zip_files_and_padded_gzip() {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, text) in [("feed/a.rules", IN_LIST), ("feed/hosts.lst", "YmFk")] {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        std::io::Write::write_all(&mut zip, text.as_bytes()).unwrap();
    }
    let root = folder(&[
        ("feed.zip", zip.finish().unwrap().get_ref()),
        ("tree/web/a.rules", IN_LIST.as_bytes()),
        ("tree/web/hosts.lst", b"YmFk"),
        ("tree/.git/b.rules", b"alert ip any any -> any any (sid:2;)"),
        ("padded.rules.gz", &[gzip(IN_LIST.as_bytes()), vec![0; 512]].concat()),
        ("hosts.lst", b"YmFk"),
    ]);
    for path in ["feed.zip", "tree", "padded.rules.gz"] {
        assert_eq!(visits(&root.path().join(path)), [1, 0, 0], "{path}");
    }
}

#[test]
fn endless_junk_is_counted_and_not_all_listed() {
    let report = report(&"junk\n".repeat(100_007));
    assert_eq!((report.skipped.len(), report.unlisted), (100_000, 7));
}

#[test]
fn a_file_in_utf_16_with_no_mark_is_told_so() {
    let text = String::from_iter(rule("").chars().flat_map(|character| [character, '\0']));
    assert!(report(&text).skipped[0].reason.contains("save the file as UTF-8"));
}

#[test]
fn a_variable_may_be_as_long_as_the_limit_on_rules_says() {
    let mut limits = nids::RuleLimits::default();
    let long = format!("[{}10.0.0.1]", "10.0.0.2,".repeat(limits.size / 8));
    let builder = text("alert ip $HOME_NET any -> any any (sid:1;)").variable("HOME_NET", long);
    assert!(builder.clone().load().unwrap_err().to_string().contains("rule.max-size"));
    limits.size *= 2;
    assert_eq!(load(builder.limits(limits)).report().loaded, 1);
}
