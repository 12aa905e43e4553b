//! Reputations, countries, and lists that change while rules are in force.

use std::fs;

use nids::{Engine, IndicatorFiles, RulesBuilder};
use nidsd_testkit::traffic::{Capture, end};
use nidsd_testkit::wire;

use crate::rig::*;
use crate::rule_files::folder;

fn datagram_between(source: &str, destination: &str) -> Capture {
    Capture::of([wire::udp(end(&format!("{source}:1")), end(&format!("{destination}:2")), b"")])
}

fn sids_between(engine: &Engine, source: &str, destination: &str) -> Vec<u32> {
    sid_set(scan_frames(engine, datagram_between(source, destination).frames()))
}

fn with_files(rules: &str, set: impl FnOnce(&mut IndicatorFiles)) -> RulesBuilder {
    let mut files = IndicatorFiles::default();
    set(&mut files);
    text(rules).indicator_files(files)
}

#[test]
fn iprep_takes_the_score_of_the_smallest_network() {
    let root = folder(&[
        ("categories.txt", b"\xef\xbb\xbf1,Bad,Known bad, or worse\r\n2,Good,\r\n"),
        ("a.list", b"# A feed\nip, category, score\n10.0.0.0/8,1,20\n,,\n10.0.0.1,1,100\n2001:db8::/32,1,100\n\n192.0.2.1,2,0\n"),
        ("twice.txt", b"1,Bad,\n1,Bad,Again\n2,Bad,\n"),
        ("bad.list", b"10.0.0.1,1,5\n10.0.0.1,3,5\n"),
    ]);
    let rules = numbered(
        "ip",
        &["iprep:src,Bad,>,50;", "iprep:any,Bad,isset;", "iprep:both,Bad,<,50;", "iprep:dst,Good,isnotset;"],
    );
    let with_list = |list: &str| {
        with_files(&rules, |files| {
            files.reputation_categories = Some(root.path().join("categories.txt"));
            files.reputations = vec![root.path().join(list)];
        })
    };
    let engine = Engine::builder().build(load(with_list("a.list"))).unwrap();
    assert_eq!(sids_between(&engine, "10.0.0.1", "192.0.2.1"), [1, 2]);
    assert_eq!(sids_between(&engine, "10.0.0.2", "10.9.9.9"), [2, 3, 4]);
    assert_eq!(sids_between(&engine, "192.0.2.1", "10.0.0.1"), [2, 4]);
    assert_eq!(sids_between(&engine, "[2001:db8::1]", "[::1]"), [1, 2, 4]);
    assert_eq!(
        scan_frames(&engine, talk(&["a", "b"]).frames()).sids().iter().filter(|&&sid| sid == 1).count(),
        1
    );

    let with_another = with_list("bad.list").text("other.rules", "alert ip any any -> any any (sid:9;)");
    assert!(with_another.load().unwrap().report().skipped[0].reason.contains("bad.list:2: expected"));
    let named_twice = with_files(&rules, |files| {
        files.reputation_categories = Some(root.path().join("twice.txt"));
        files.reputations = vec![root.path().join("a.list")];
    });
    let named_twice = named_twice.text("other.rules", "alert ip any any -> any any (sid:9;)");
    assert!(named_twice.load().unwrap().report().skipped[0].reason.contains("twice.txt:3: expected"));
}

/// A MaxMind database of IPv4 that puts 0.0.0.0/1 in the Netherlands, and the rest nowhere.
fn countries() -> Vec<u8> {
    let text = |text: &str| [&[0x40 | text.len() as u8], text.as_bytes()].concat();
    let map = |members: &[(&str, &[u8])]| {
        let pairs = members.iter().flat_map(|(key, value)| [&text(key), *value].concat());
        Vec::from_iter([0xe0 | members.len() as u8].into_iter().chain(pairs))
    };
    let metadata = map(&[
        ("binary_format_major_version", &[0xa1, 2]),
        ("binary_format_minor_version", &[0xa0]),
        ("build_epoch", &[1, 2, 1]),
        ("database_type", &text("Country")),
        ("description", &map(&[("en", &text("Test"))])),
        ("ip_version", &[0xa1, 4]),
        ("languages", &[0, 4]),
        ("node_count", &[0xc1, 1]),
        ("record_size", &[0xa1, 24]),
    ]);
    let record = map(&[("country", &map(&[("iso_code", &text("NL"))]))]);
    [&[0, 0, 17, 0, 0, 1][..], &[0; 16], &record, b"\xab\xcd\xefMaxMind.com", &metadata].concat()
}

#[test]
fn geoip_needs_a_database_and_an_address_that_is_in_it() {
    let root = folder(&[("countries.mmdb", &countries())]);
    let rules = numbered(
        "ip",
        &["geoip:src,DE,NL;", "geoip:nl;", "geoip:both,NL;", "geoip:dest,!DE;", "geoip:any,!NL;"],
    );
    let given = with_files(&rules, |files| files.countries = Some(root.path().join("countries.mmdb")));
    let engine = Engine::builder().build(load(given)).unwrap();
    assert_eq!(sids_between(&engine, "10.0.0.1", "192.0.2.1"), [1, 2]);
    assert_eq!(sids_between(&engine, "192.0.2.1", "10.0.0.1"), [2, 4]);
    assert_eq!(sids_between(&engine, "10.0.0.2", "10.0.0.1"), [1, 2, 3, 4]);
    assert_eq!(sids_between(&engine, "[::1]", "[::2]"), NONE);
    assert!(report(&rule("geoip:NL;")).skipped[0].reason.contains("geoip.database"));
}

#[test]
fn a_dataset_changes_with_its_file_or_on_request() {
    let root = folder(&[("hosts.lst", b"10.0.0.1\n")]);
    let file = root.path().join("hosts.lst");
    let definition = format!("hosts, type ip, load {}", file.display());
    let rules =
        load(with_files(&rule("ip.src; dataset:isset,hosts;"), |files| files.datasets = vec![definition]));
    let lists = rules.indicators().clone();
    let engine = Engine::builder().build(rules).unwrap();
    let listed =
        || ["10.0.0.1", "10.0.0.22"].map(|host| !sids_between(&engine, host, "192.0.2.1").is_empty());
    assert_eq!((listed(), lists.refresh()), ([true, false], vec![]));

    assert_eq!([(); 2].map(|()| lists.add("hosts", "10.0.0.22")), [Ok(true), Ok(false)]);
    assert_eq!(lists.remove("hosts", "10.0.0.1"), Ok(true));
    assert_eq!((listed(), lists.contains("hosts", "10.0.0.1")), ([false, true], Ok(false)));
    assert!(lists.add("hosts", "nonsense").is_err() && lists.clear("others").is_err());
    assert_eq!((lists.clear("hosts"), listed()), (Ok(()), [false, false]));

    fs::write(&file, "10.0.0.1\n10.0.0.22\n").unwrap();
    assert_eq!(lists.refresh(), []);
    assert_eq!(
        (lists.refresh(), listed()),
        (vec![Ok("read the dataset `hosts` again".into())], [true, true])
    );

    fs::write(&file, "<html>\n").unwrap();
    assert!(matches!(&[lists.refresh(), lists.refresh(), lists.refresh()].concat()[..], [Err(_)]));
    assert_eq!(listed(), [true, true]);
}
