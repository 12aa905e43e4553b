//! Captures, outputs and options, good and bad.

mod limits;
mod scanning;

use std::fs::File;
use std::io::Write;
use std::process::Stdio;

use flate2::Compression;
use flate2::write::GzEncoder;
use nidsd_testkit::demo::{self, SIDS};
use nidsd_testkit::traffic::{Capture, Connection, end};
use nidsd_testkit::wire;

use crate::rig::{Run, Workdir, events, sids};

#[test]
fn the_demo_sets_off_the_starter_rules_and_is_summed_up() {
    let dir = Workdir::new();
    let run = dir.succeed("--pcap demo.pcap --stats stats.json");
    assert_eq!(sids(&run.out), SIDS);
    assert!(
        run.err.contains("12 alerts from 12 rules") && run.err.contains("[1:9000040] Xmas scan"),
        "{}",
        run.err
    );
    let (stats, capture) = (dir.json("stats.json"), demo::capture());
    assert_eq!(stats["decoder"]["pkts"], capture.frames.len());
    assert_eq!(stats["decoder"]["bytes"], capture.frames().map(|frame| frame.bytes.len()).sum::<usize>());
    assert_eq!(stats["detect"]["alert"], SIDS.len());
}

#[test]
fn output_is_created_then_appended_to_in_the_format_asked_for() {
    let dir = Workdir::new();
    dir.write("quiet.rules", "alert udp any any -> any 1 (sid:1;)")
        .succeed("-S quiet.rules -r demo.pcap -o log");
    assert_eq!(dir.read("log"), "");
    dir.succeed("-r demo.pcap -o log --format fast");
    dir.succeed("-r demo.pcap -o log --format snort-json");
    let log = dir.read("log");
    let lines: Vec<_> = log.lines().collect();
    assert!(lines[0].ends_with("[**] [1:9000040:1] Xmas scan [**] [Classification: Detection of a Network Scan] [Priority: 3] {TCP} 198.18.0.66:40001 -> 10.0.0.80:22"), "{}", lines[0]);
    assert_eq!((lines.len(), &events(lines[SIDS.len()])[0]["sid"]), (2 * SIDS.len(), &9000040.into()));
}

#[test]
fn folders_gzip_and_standard_input_are_read_and_files_are_independent() {
    let dir = Workdir::new();
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(&demo::capture().to_pcap()).unwrap();
    dir.write("in/a.pcap.gz", gzip.finish().unwrap()).write("in/deep/b.pcap", demo::capture().to_pcap());
    let run = Run::from(
        dir.command("-r in -r -").stdin(File::open(dir.path("demo.pcap")).unwrap()).output().unwrap(),
    );
    assert_eq!((run.status, sids(&run.out)), (0, SIDS.repeat(3)));
    assert_eq!(events(&run.out)[SIDS.len()]["pcap_filename"], "in/deep/b.pcap");
}

#[test]
fn a_cut_off_capture_keeps_its_alerts_and_warns_with_the_offset() {
    let (dir, mut capture) = (Workdir::new(), demo::capture());
    let whole = capture.to_pcap();
    capture.frames.pop();
    let run = dir.write("cut.pcap", &whole[..whole.len() - 5]).succeed("-r cut.pcap");
    assert_eq!(sids(&run.out), SIDS[..SIDS.len() - 1]);
    assert!(
        run.err
            .contains(&format!("cut.pcap: it is cut off in the record at byte {}", capture.to_pcap().len())),
        "{}",
        run.err
    );
}

#[test]
fn an_unreadable_input_fails_the_run_but_the_others_are_scanned() {
    let dir = Workdir::new();
    let mut foreign = demo::capture().to_pcap();
    foreign[20] = 147;
    dir.write("text.pcap", "hello there").write("empty.pcap", "").write("foreign.pcap", foreign);
    for (name, cause) in
        [("text", "not a pcap"), ("empty", "it is empty"), ("gone", "cannot open"), ("foreign", "link type")]
    {
        let run = dir.run(&format!("-r {name}.pcap -r demo.pcap"));
        assert_eq!((run.status, sids(&run.out)), (1, SIDS.to_vec()), "{name}");
        let errors: Vec<_> = run.err.lines().filter(|line| line.starts_with("error: ")).collect();
        assert!(matches!(errors[..], [line] if line.contains(name) && line.contains(cause)), "{}", run.err);
    }
}

#[test]
fn each_mistake_has_its_exit_status_and_names_its_cause() {
    let dir = Workdir::new();
    dir.write("bad.rules", "alert ip any any -> any any (nonsense; sid:1;)")
        .write("bad.toml", "[stream]\ndept = 1");
    dir.write("half.rules", dir.read("bad.rules") + "\nalert udp any any -> any any (sid:2;)");
    for (arguments, status, cause) in [
        ("-S gone.rules -r demo.pcap", 1, "gone.rules"),
        ("-S bad.rules -r demo.pcap", 1, "no rule was loaded"),
        ("-S half.rules -r demo.pcap", 0, "skipped half.rules:1:30: sid 1"),
        ("-S half.rules -r demo.pcap --strict", 1, "--strict"),
        ("-r demo.pcap -o gone/log", 1, "can't write to gone/log"),
        ("-r demo.pcap -o /dev/full", 1, "can't write to /dev/full"),
        ("-r demo.pcap --stats gone/stats", 1, "can't write to gone/stats"),
        ("-i no-such-card0", 1, "no-such-card0"),
        ("-S half.rules", 2, "--pcap PATH or --iface NAME"),
        ("-r demo.pcap -i eth9", 2, "cannot be used with"),
        ("-r demo.pcap --workers 0", 2, "--workers: expected a number"),
        ("-r demo.pcap --var HOME_NET=10.0.0.300", 2, "HOME_NET"),
        ("-r demo.pcap --set stream.depth=deep", 2, "stream.depth"),
        ("-r demo.pcap -c bad.toml", 2, "bad.toml: stream.dept"),
    ] {
        let run = dir.run(arguments);
        assert!(run.status == status && run.err.contains(cause), "{arguments}: {} {}", run.status, run.err);
    }
}

#[test]
fn options_override_a_settings_file_whose_paths_count_from_its_folder() {
    let dir = Workdir::new();
    dir.write("etc/my.rules", "alert tcp any any -> $TARGET 22 (sid:1;)");
    dir.write("etc/nidsd.toml", "\u{feff}rules = ['my.rules']\r\npcap = '../demo.pcap'\r\nformat = 'fast'\r\n[var]\r\nTARGET = '10.0.0.80'\r\n");
    assert_eq!(sids(&dir.succeed("-c etc/nidsd.toml --format eve").out), [1]);
    assert_eq!(dir.succeed("-c etc/nidsd.toml --set var.TARGET=10.0.0.81").out, "");
}

#[test]
fn a_filter_leaves_frames_out_and_they_are_counted() {
    let run = Workdir::new().run("-r demo.pcap --filter udp");
    if run.err.contains("needs libpcap") {
        return nidsd_testkit::skip("libpcap is not installed");
    }
    assert_eq!(sids(&run.out), [9000034]);
    assert!(run.err.contains("frames left out by --filter"), "{}", run.err);
}

#[test]
fn the_usual_reasons_for_silence_are_warned_of() {
    let dir = Workdir::new();
    let packets = Connection::new(end("192.0.2.1:1025"), end("192.0.2.2:80")).talk(&["ask", "answer"]);
    let is_clients = |packet: &Vec<u8>| packet[15] == 1;
    let tag = |packet| {
        if is_clients(packet) { wire::tagged(&wire::ethernet(packet), 5) } else { wire::ethernet(packet) }
    };
    dir.write("one.pcap", Capture::of(packets.iter().filter(|packet| is_clients(packet)).cloned()).to_pcap());
    dir.write("tags.pcap", Capture::default().add_frames(packets.iter().map(tag)).to_pcap());
    let warnings = ["no address was in $HOME_NET", "only one direction", "VLAN tags differ"];
    let given = |arguments| warnings.map(|warning| dir.succeed(arguments).err.contains(warning));
    assert_eq!(given("-r demo.pcap"), [false; 3]);
    assert_eq!(given("-r one.pcap"), [true, true, false]);
    assert_eq!(given("-r tags.pcap --var HOME_NET=192.0.2.0/24"), [false, false, true]);
}

#[test]
fn control_codes_in_a_rule_never_reach_the_terminal() {
    let dir = Workdir::new();
    dir.write("a.rules", "alert udp any any -> any 53 (msg:\"a\u{1b}[2Jb\"; sid:1;)\nalert udp any any -> any 53 (x\u{1b}[2J; sid:2;)");
    for arguments in
        ["-S a.rules -r demo.pcap --format fast", "check -S a.rules", "explain 1 -S a.rules -r demo.pcap"]
    {
        let Run { out, err, .. } = dir.succeed(arguments);
        assert!(out.contains("[2J") && !(out + &err).contains('\u{1b}'), "{arguments}");
    }
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let run = Run::from(
        Workdir::new().command("-r demo.pcap").stdout(writer).stderr(Stdio::piped()).output().unwrap(),
    );
    assert_eq!((run.status, run.err.lines().count()), (0, 1), "{}", run.err);
}
