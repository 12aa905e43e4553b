//! No output destroys a file, and none shows packets to everyone.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use nidsd_testkit::veth::VethPair;

use crate::rig::{PROGRAM, Run, Workdir};
use crate::sensor_rig::Sensor;

fn contents(dir: &Workdir) -> BTreeMap<std::path::PathBuf, Option<Vec<u8>>> {
    let paths =
        ["", "in"].into_iter().flat_map(|folder| fs::read_dir(dir.path(folder)).into_iter().flatten());
    paths.map(|entry| entry.unwrap().path()).map(|path| (path.clone(), fs::read(path).ok())).collect()
}

fn mode(dir: &Workdir, name: &str) -> u32 {
    fs::metadata(dir.path(name)).unwrap().permissions().mode() & 0o777
}

#[test]
fn an_output_that_is_an_input_or_another_output_is_refused_before_anything_is_touched() {
    let dir = Workdir::new();
    dir.write("a.rules", "include more.rules\nalert dns any any -> any any (dns.query; dataset:isset,s,type string,load set; sid:1;)")
        .write("more.rules", "alert ip any any -> any any (sid:2;)")
        .write("set", "YQ==\n")
        .write("threshold.config", "# none\n")
        .write("n.toml", "strict = false\n")
        .write("eve.json", "{}\n")
        .write("in/b.pcap", fs::read(dir.path("demo.pcap")).unwrap());
    fs::hard_link(dir.path("demo.pcap"), dir.path("hard")).unwrap();
    symlink("demo.pcap", dir.path("soft")).and_then(|()| symlink("new", dir.path("dangling"))).unwrap();
    let before = contents(&dir);
    let inputs = [
        "demo.pcap",
        "in/../demo.pcap",
        "hard",
        "soft",
        "in/b.pcap",
        "a.rules",
        "more.rules",
        "set",
        "threshold.config",
        "n.toml",
    ];
    let flags = ["-o", "--stats", "--alert-pcap", "--pid-file"];
    let on_inputs = flags.into_iter().flat_map(|flag| inputs.map(|input| format!("{flag} {input}")));
    let on_outputs = [
        "-o eve.json --stats eve.json",
        "-o new --alert-pcap ./new",
        "--stats dangling --alert-pcap new",
        "-o fresh --stats a.rules",
    ];
    for options in on_inputs.chain(on_outputs.map(String::from)) {
        let run = dir.run(&format!("-c n.toml -S a.rules -r demo.pcap -r in {options}"));
        assert!(run.status == 2 && run.err.contains("would"), "{options}: {}", run.err);
        assert!(contents(&dir) == before, "{options}");
    }
    let appending = |name| File::options().append(true).open(dir.path(name)).unwrap();
    for mut command in [dir.command("-r demo.pcap"), dir.command("-r in --stats demo.pcap")] {
        assert_eq!(Run::from(command.stdout(appending("demo.pcap")).output().unwrap()).status, 2);
    }
    let from_stdin =
        dir.command("-r - --stats demo.pcap").stdin(File::open(dir.path("demo.pcap")).unwrap()).output();
    assert!(Run::from(from_stdin.unwrap()).status == 2 && contents(&dir) == before);
    dir.succeed("-r demo.pcap -o /dev/null --stats /dev/null");
    assert!(dir.succeed("-r demo.pcap --stats /dev/stdout").out.contains("\"decoder\""));
}

#[test]
fn a_file_is_replaced_whole_and_only_by_a_run_that_has_a_result() {
    let dir = Workdir::new();
    dir.write("kept.pcap", "old ".repeat(100_000))
        .write("stats.json", "old ".repeat(100_000))
        .write("text", "no capture");
    let before = contents(&dir);
    for failing in ["-r absent.pcap", "-r text", "-r demo.pcap -S text", "-r demo.pcap -S absent"] {
        for outputs in ["--alert-pcap kept.pcap --stats stats.json", "--alert-pcap new.pcap --stats new.json"]
        {
            assert_eq!(dir.run(&format!("{failing} {outputs}")).status, 1, "{failing}");
            assert!(contents(&dir) == before, "{failing} {outputs}");
        }
    }
    dir.write("n.toml", "scan.alert-pcap = 'kept.pcap'").succeed("explain 9000021 -r demo.pcap -c n.toml");
    assert!(dir.read("kept.pcap").starts_with("old"));

    let reader = File::open(dir.path("stats.json")).unwrap();
    symlink("stats.json", dir.path("link")).unwrap();
    let alerts = dir.succeed("-r demo.pcap --alert-pcap kept.pcap --stats link").out.lines().count();
    assert_eq!(dir.json("stats.json")["detect"]["alert"], alerts);
    assert_eq!(dir.succeed("-r kept.pcap").out.lines().count(), alerts);
    assert!(dir.path("link").is_symlink() && std::io::read_to_string(reader).unwrap().starts_with("old"));
}

#[test]
fn new_files_that_hold_packets_are_private_and_logs_are_for_the_group() {
    let dir = Workdir::new();
    let run = |options: &str| {
        let script = format!("umask 0; exec \"$0\" -r demo.pcap {options} 2>/dev/null >/dev/null");
        assert!(
            Command::new("sh")
                .args(["-c", &script, PROGRAM])
                .current_dir(dir.path(""))
                .status()
                .unwrap()
                .success()
        );
    };
    run("-o log --stats stats --alert-pcap flows");
    ["--payload", "--packet", "--show-match"].iter().for_each(|flag| run(&format!("{flag} -o log{flag}")));
    let names = ["log", "stats", "flows", "log--payload", "log--packet", "log--show-match"];
    assert_eq!(names.map(|name| mode(&dir, name)), [0o640, 0o640, 0o600, 0o600, 0o600, 0o600]);

    names.iter().for_each(|name| fs::set_permissions(dir.path(name), Permissions::from_mode(0o644)).unwrap());
    run("-o log --stats stats --alert-pcap flows");
    assert_eq!(["log", "stats", "flows"].map(|name| mode(&dir, name)), [0o644, 0o644, 0o640]);
}

#[test]
fn a_pid_file_is_taken_only_if_it_is_absent_empty_or_stale() {
    let Some(pair) = VethPair::new(1) else { return };
    let dir = Workdir::new();
    let running = format!("{}\n", std::process::id());
    for (text, complaint) in
        [("my notes\n", "is no pid file"), ("12 monkeys", "is no pid file"), (&running, "which is running")]
    {
        dir.write("pid", text).write("stats.json", "old");
        let run = Run::from(Sensor::command(&pair, &dir, "--pid-file pid").output().unwrap());
        assert!(run.status != 0 && run.err.contains(complaint), "{}", run.err);
        assert_eq!([dir.read("pid"), dir.read("stats.json")], [text, "old"]);
    }
    let mut ended = Command::new("true").spawn().unwrap();
    ended.wait().unwrap();
    for text in [String::new(), format!("{}\n", ended.id())] {
        let sensor = Sensor::start(&pair, dir.write("pid", text), "--capture packet --pid-file pid");
        assert_eq!(dir.read("pid"), format!("{}\n", sensor.pid()));
        sensor.stop("TERM");
        assert!(!dir.path("pid").exists());
    }
    let sensor = Sensor::start(&pair, &dir, "--capture packet --pid-file pid");
    fs::rename(dir.write("other", &running).path("other"), dir.path("pid")).unwrap();
    sensor.stop("TERM");
    assert_eq!(dir.read("pid"), running);
}
