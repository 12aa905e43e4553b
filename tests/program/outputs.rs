//! Sockets and syslog as outputs, and outputs that fail.

mod brokers;
mod several;

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::{UnixDatagram, UnixListener};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use nidsd_testkit::demo;
use nidsd_testkit::traffic::{Capture, end};
use nidsd_testkit::veth::VethPair;
use nidsd_testkit::wire;

use crate::control::Control;
use crate::rig::{PROGRAM, Workdir, events, sids};
use crate::sensor_rig::{Sensor, eventually};

#[test]
fn a_stream_socket_gets_every_line() {
    let dir = Workdir::new();
    let (listener, mut lines) = (UnixListener::bind(dir.path("s")).unwrap(), String::new());
    dir.succeed("-r demo.pcap -o unix:s");
    listener.accept().unwrap().0.read_to_string(&mut lines).unwrap();
    assert_eq!(sids(&lines), demo::SIDS);

    let run = dir.run("-r demo.pcap -o unix:nobody");
    assert!(run.status == 1 && run.err.contains("can't write to the socket nobody"), "{}", run.err);
}

#[test]
fn datagrams_and_syslog_get_a_line_each() {
    for scheme in ["unix-dgram", "syslog"] {
        let (dir, mut message) = (Workdir::new(), [0; 4096]);
        let socket = UnixDatagram::bind(dir.path("s")).unwrap();
        let mut child =
            dir.command(&format!("-r demo.pcap -o {scheme}:s")).stderr(Stdio::null()).spawn().unwrap();
        let prefix = if scheme == "syslog" { format!("<174>nidsd[{}]: ", child.id()) } else { String::new() };
        for sid in demo::SIDS {
            let length = socket.recv(&mut message).unwrap();
            assert_eq!(
                sids(str::from_utf8(&message[..length]).unwrap().strip_prefix(&prefix).unwrap()),
                [sid]
            );
        }
        assert!(child.wait().unwrap().success());
    }
}

#[test]
fn an_event_that_is_too_long_for_a_datagram_sheds_its_payload() {
    let dir = Workdir::new();
    dir.write("a.rules", "alert udp any any -> any any (dsize:>0; sid:1;)");
    let packet = |length| wire::udp(end("10.0.0.1:1"), end("10.0.0.2:2"), &vec![b'"'; length]);
    dir.write("a.pcap", Capture::of([65_000, 1].map(packet)).to_pcap());
    let (socket, mut message) = (UnixDatagram::bind(dir.path("s")).unwrap(), vec![0; 1 << 20]);
    let whole = dir.succeed("-S a.rules -r a.pcap --payload --packet").out.lines().next().unwrap().len();
    let limit = std::fs::read_to_string("/proc/sys/net/core/wmem_default").unwrap();
    if whole <= limit.trim().parse().unwrap() {
        return nidsd_testkit::skip("net.core.wmem_default allows the longest event");
    }
    let mut command = dir.command("-S a.rules -r a.pcap --payload --packet -o unix-dgram:s");
    let mut child = command.stderr(Stdio::null()).spawn().unwrap();
    let [long, short] = [(); 2].map(|()| {
        let length = socket.recv(&mut message).unwrap();
        events(str::from_utf8(&message[..length]).unwrap()).remove(0)
    });
    assert!(child.wait().unwrap().success());
    assert!(
        long["omitted"][0] == "payload_printable" && long["alert"]["signature_id"] == 1,
        "{}",
        long["omitted"]
    );
    assert!(short["omitted"].is_null() && short["payload_printable"] == "\"");
}

#[test]
fn after_a_failed_write_the_summary_still_counts_the_alerts() {
    let dir = Workdir::new();
    // Enough that a write fails while the scan is running.
    dir.write("many.pcap", Capture::of((0..200).flat_map(demo::packets)).to_pcap());
    let run = dir.run("-r many.pcap -o /dev/full --workers 1");
    assert!(
        run.status == 1 && run.err.contains(" alerts from ") && run.err.contains("can't write"),
        "{}",
        run.err
    );
}

#[test]
fn a_signal_during_a_scan_leaves_its_pending_events_and_the_summary() {
    let dir = Workdir::new();
    dir.write("stats.json", "old");
    for workers in [1, 2] {
        let mut command = dir.command(&format!("-r - --log flow --stats stats.json --workers {workers}"));
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // The pipe stays open, in the middle of a record.
        let mut pipe = child.stdin.take().unwrap();
        pipe.write_all(&[&demo::capture().to_pcap()[..], &[0; 3]].concat()).unwrap();
        let (mut out, mut lines) = (BufReader::new(child.stdout.take().unwrap()), String::new());
        while lines.matches(r#""event_type":"alert""#).count() < demo::SIDS.len() {
            assert!(out.read_line(&mut lines).unwrap() > 0);
        }
        assert!(Command::new("sh").args(["-c", &format!("kill {}", child.id())]).status().unwrap().success());
        out.read_to_string(&mut lines).unwrap();
        let output = child.wait_with_output().unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.signal(), Some(15), "{said}");
        assert!(
            said.contains("alerts from") && said.contains("a signal stopped") && !said.contains("cut off"),
            "{said}"
        );
        assert_eq!(lines.lines().count(), dir.succeed("-r demo.pcap --log flow").out.lines().count());
        assert_eq!(dir.read("stats.json"), "old");
    }
}

fn sensor_to(pair: &VethPair, dir: &Workdir, launcher: &[&str], options: &str) -> Command {
    let mut command = pair.sensor_command("env");
    command.args(launcher).args([PROGRAM, "-i", pair.sensor_interface(), "--stats", "stats.json"]);
    command.args(["--control-socket", "control", "--set", "eve.stats-interval=0"]);
    command.args(options.split_whitespace()).current_dir(dir.path(""));
    command
}

fn send_demo(pair: &VethPair) {
    pair.send(demo::capture().frames().map(|frame| (0, frame.bytes)));
}

#[test]
fn events_wait_for_a_collector_that_starts_late() {
    let Some(pair) = VethPair::new(1) else { return };
    let (dir, mut lines) = (Workdir::new(), String::new());
    let mut sensor = Sensor::spawn(sensor_to(&pair, &dir, &[], "-o unix:late"));
    send_demo(&pair);
    sensor.read_until("can't write to the socket late");
    let listener = UnixListener::bind(dir.path("late")).unwrap();
    sensor.read_until("the output works again");
    sensor.stop("TERM");
    listener.accept().unwrap().0.read_to_string(&mut lines).unwrap();
    assert_eq!(sids(&lines), demo::SIDS);
}

#[test]
fn a_full_disk_leaves_whole_lines_and_is_counted() {
    let Some(pair) = VethPair::new(1) else { return };
    let dir = Workdir::new();
    // To a writer, a limit on file sizes is a disk that fills in the middle of a line.
    let mut sensor = Sensor::spawn(sensor_to(&pair, &dir, &["prlimit", "--fsize=4000"], "-o live.json"));
    send_demo(&pair);
    sensor.read_until("can't write to live.json");
    send_demo(&pair);
    sensor.signal("TERM");
    sensor.read_until("events not written: can't write to live.json");
    let (kept, stats) = (events(&dir.read("live.json")).len() as u64, dir.json("stats.json"));
    assert_eq!(stats["decoder"]["pkts"], 2 * demo::capture().frames.len());
    assert!(kept > 0 && stats["output"]["events"] == kept);
    assert_eq!(stats["output"]["dropped"], stats["detect"]["alert"].as_u64().unwrap() - kept);
}

#[test]
fn a_stalled_reader_costs_events_but_no_frames() {
    const FRAMES: u64 = 200;
    const RULES: u64 = 60;
    let Some(pair) = VethPair::new(1) else { return };
    let dir = Workdir::new();
    let rule = |sid| format!("alert udp any any -> any any (content:\"x\"; sid:{sid};)\n");
    dir.write("a.rules", String::from_iter((1..=RULES).map(rule)));
    let listener = UnixListener::bind(dir.path("stalled")).unwrap();
    let mut sensor = Sensor::spawn(sensor_to(&pair, &dir, &[], "-S a.rules -o unix:stalled --payload"));
    let frames =
        Capture::of((0..FRAMES).map(|_| wire::udp(end("10.0.0.1:1"), end("10.0.0.2:2"), &[b'x'; 1400])));
    pair.send(frames.frames().map(|frame| (0, frame.bytes)));
    sensor.read_until("the output is full or stalled");
    let mut control = Control::connect(&dir);
    assert!(eventually(|| control.ask("dump-counters")["detect"]["alert"] == FRAMES * RULES));

    let mut reader = listener.accept().unwrap().0;
    let reading = std::thread::spawn(move || std::io::read_to_string(&mut reader).unwrap());
    sensor.signal("TERM");
    sensor.read_until("events not written");
    let (arrived, stats) = (events(&reading.join().unwrap()).len() as u64, dir.json("stats.json"));
    assert_eq!([&stats["decoder"]["pkts"], &stats["capture"]["kernel_drops"]], [FRAMES, 0]);
    assert_eq!(
        [&stats["output"]["events"], &stats["output"]["dropped"]],
        [arrived, FRAMES * RULES - arrived]
    );
}
