//! A sensor as an operator runs it: reloads, the control socket, metrics, privileges and systemd.

use std::io::Write;
use std::net::TcpStream;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::UnixDatagram;

use nidsd_testkit::demo;
use nidsd_testkit::traffic::{Capture, Connection, end};
use nidsd_testkit::veth::VethPair;
use serde_json::{Value, json};

use crate::control::Control;
use crate::rig::{Run, Workdir, process_status, sids};
use crate::sensor_rig::{Sensor, essence, eventually};

const STARTER_RULES: &str = include_str!("../../rules/starter.rules");

fn send(pair: &VethPair, capture: &Capture, frames: std::ops::Range<usize>) {
    pair.send(capture.frames().take(frames.end).skip(frames.start).map(|frame| (0, frame.bytes)));
}

fn wait_for_frames(control: &mut Control, count: usize) {
    assert!(eventually(|| control.ask("dump-counters")["decoder"]["pkts"] == count));
}

#[test]
fn fifty_reloads_lose_no_frame_or_flow_and_hold_no_memory() {
    let Some(pair) = VethPair::new(1) else { return };
    let (dir, capture) = (Workdir::new(), Capture::of((0..20).flat_map(demo::packets)));
    // Enough rules that keeping each generation would show.
    let filler = |round: usize| {
        let rule =
            |sid| format!("alert tcp any any -> any any (content:\"filler {sid} {round}\"; sid:{sid};)\n");
        String::from_iter((1..2000 + round).map(rule)) + STARTER_RULES
    };
    dir.write("a.rules", filler(0)).write("many.pcap", capture.to_pcap());
    let sensor = Sensor::start(&pair, &dir, "-S a.rules --control-socket control");
    let (mut control, step, mut kilobytes) =
        (Control::connect(&dir), capture.frames.len().div_ceil(50), Vec::new());
    for round in 0..50 {
        dir.write("a.rules", filler(round));
        std::thread::scope(|scope| {
            scope.spawn(|| send(&pair, &capture, round * step..(round + 1) * step));
            control.ask("reload-rules");
        });
        kilobytes.push(process_status(sensor.pid(), "RssAnon").parse::<usize>().unwrap());
    }
    sensor.stop("TERM");

    assert_eq!(essence(&dir.read("live.json")), essence(&dir.succeed("-S a.rules -r many.pcap").out));
    let stats = dir.json("stats.json");
    assert_eq!([&stats["detect"]["reloads"], &stats["decoder"]["pkts"]], [50, capture.frames.len()]);
    let [early, late] = [&kilobytes[10..20], &kilobytes[40..]].map(|rounds| *rounds.iter().min().unwrap());
    assert!(late < early * 5 / 4, "{kilobytes:?}");
}

#[test]
fn signals_reload_and_a_failed_reload_keeps_the_old_rules() {
    let Some(pair) = VethPair::new(1) else { return };
    let dir = Workdir::new();
    let rule = |word, sid| format!("alert tcp $HOME_NET any -> any any (content:\"{word}\"; sid:{sid};)");
    let settings = |home| format!("rules = 'a.rules'\ncontrol-socket = 'control'\nvar.HOME_NET = '{home}'");
    dir.write("a.rules", rule("one", 1)).write("a.toml", settings("10.0.0.1"));
    let mut sensor = Sensor::start(&pair, &dir, "-c a.toml");
    let mut control = Control::connect(&dir);
    let turns = ["one two", ".", "one two", ".", "two"];
    let capture = Capture::of(Connection::new(end("10.0.0.1:1025"), end("10.0.0.2:9")).talk(&turns));

    sensor.signal("HUP");
    dir.write("a.toml", settings("10.0.0.1"));
    control.ask("reopen-log-files");
    sensor.signal("USR1");
    assert!(sensor.read_until("\"uptime\"").contains("\"reloads\":0"));
    dir.write("a.rules", "alert tcp any any -> any any (contnet:\"x\"; sid:2;)");
    sensor.signal("USR2");
    sensor.read_until("the old rules stay: no rule was loaded");
    assert_eq!(control.exchange(r#"{"command": "reload-rules"}"#)["return"], "NOK");
    send(&pair, &capture, 0..5);
    wait_for_frames(&mut control, 5);

    dir.write("a.rules", rule("two", 2));
    sensor.signal("HUP");
    sensor.read_until("reloaded: 1 rule");
    send(&pair, &capture, 5..7);
    wait_for_frames(&mut control, 7);

    dir.write("a.toml", settings("10.9.9.9"));
    sensor.signal("HUP");
    sensor.read_until("reloaded: 1 rule");
    send(&pair, &capture, 7..8);
    sensor.stop("INT");
    assert_eq!(sids(&dir.read("live.json")), [1, 2]);
    assert_eq!(dir.json("stats.json")["detect"]["reloads"], 2);
}

#[test]
fn the_control_socket_answers_as_suricatas_does() {
    let Some(pair) = VethPair::new(2) else { return };
    let dir = Workdir::new();
    dir.write("a.rules", format!("alert tcp any any -> any any (contnet:\"x\"; sid:7;)\n{STARTER_RULES}"));
    let mut sensor =
        Sensor::start(&pair, &dir, "-S a.rules --control-socket control --set eve.stats-interval=1");
    assert_eq!(dir.path("control").metadata().unwrap().mode() & 0o777, 0o600);
    let (mut control, frames) = (Control::connect(&dir), demo::capture().frames.len());
    send(&pair, &demo::capture(), 0..frames);
    wait_for_frames(&mut control, frames);

    let request =
        json!({"command": "iface-stat", "arguments": {"iface": control.ask("iface-list")["ifaces"][0]}});
    assert_eq!(control.exchange(&request.to_string())["message"], json!({"pkts": frames, "drop": 0}));
    assert_eq!(control.ask("ruleset-stats")[0]["rules_failed"], 1);
    assert_eq!(control.ask("ruleset-failed-rules")[0]["sid"], 7);
    for wrong in [r#"{"command": "iface-stat"}"#, r#"{"command": "dance"}"#, "[]", "}{"] {
        assert_eq!(control.exchange(wrong)["return"], "NOK", "{wrong}");
    }
    assert_eq!(Control::open(&dir).exchange(r#"{"command": "shutdown"}"#)["return"], "NOK");

    let has_stats = |line: &str| {
        let stats = &serde_json::from_str::<Value>(line).unwrap_or_default()["stats"];
        stats["capture"]["kernel_packets"] == frames && stats["flow"]["active"].as_u64() > Some(0)
    };
    assert!(eventually(|| dir.read("live.json").lines().any(has_stats)));
    let mut control = Control::connect(&dir);
    let mut names = control.ask("command-list")["commands"].as_array().unwrap().clone();
    names.retain(|name| name != "shutdown" && name != "iface-stat");
    names.iter().for_each(|name| drop(control.ask(name.as_str().unwrap())));
    control.ask("shutdown");
    sensor.read_until("alerts from");
    assert!(!dir.path("control").exists());
}

#[test]
fn metrics_are_served_on_loopback() {
    let Some(pair) = VethPair::new(1) else { return };
    pair.sensor_ip("link set lo up");
    let dir = Workdir::new();
    let sensor = Sensor::start(&pair, &dir, "--metrics");
    assert!(sensor.banner.contains("http://127.0.0.1:9917/metrics"), "{}", sensor.banner);
    let connect = || pair.in_sensor(|| TcpStream::connect("127.0.0.1:9917").unwrap());
    let get = |path: &str| {
        let mut stream = connect();
        write!(stream, "GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
        std::io::read_to_string(stream).unwrap()
    };
    let _silent_client = connect();
    send(&pair, &demo::capture(), 0..usize::MAX);
    assert!(eventually(
        || get("/metrics").contains(&format!("\nnidsd_detect_alert_total {}\n", demo::SIDS.len()))
    ));
    assert!(get("/metrics").contains("# TYPE nidsd_flow_active gauge\n"));
    assert!(get("/").starts_with("HTTP/1.1 404"));
    sensor.stop("TERM");
}

#[test]
fn it_captures_and_reloads_without_privileges_and_tells_systemd() {
    const NOBODY: &str = "65534";
    let Some(pair) = VethPair::new(1) else { return };
    let (dir, mut message) = (Workdir::new(), [0; 64]);
    dir.write("a.rules", STARTER_RULES);
    let systemd = UnixDatagram::bind(dir.path("notify")).unwrap();
    for path in [dir.path(""), dir.path("notify")] {
        std::fs::set_permissions(path, PermissionsExt::from_mode(0o777)).unwrap();
    }
    let options = "-S a.rules --user nobody --pid-file pid --control-socket control";
    let mut command = Sensor::command(&pair, &dir, options);
    command.env("NOTIFY_SOCKET", dir.path("notify"));
    let sensor = Sensor::spawn(command);
    let length = systemd.recv(&mut message).unwrap();
    assert_eq!(&message[..length], b"READY=1\n");
    assert_eq!(dir.read("pid"), format!("{}\n", sensor.pid()));
    assert_eq!(dir.path("control").metadata().unwrap().uid().to_string(), NOBODY);
    for thread in std::fs::read_dir(format!("/proc/{}/task", sensor.pid())).unwrap() {
        let id = thread.unwrap().file_name().to_str().unwrap().parse().unwrap();
        assert_eq!(
            ["Uid", "CapPrm", "NoNewPrivs"].map(|key| process_status(id, key)),
            [NOBODY, &"0".repeat(16), "1"]
        );
    }

    let second = Run::from(Sensor::command(&pair, &dir, "--pid-file pid").output().unwrap());
    assert!(second.status == 1 && second.err.contains("another nidsd is running"), "{}", second.err);
    Control::connect(&dir).ask("reload-rules");
    send(&pair, &demo::capture(), 0..usize::MAX);
    sensor.stop("TERM");
    assert_eq!(sids(&dir.read("live.json")), demo::SIDS);
    assert!(!dir.path("pid").exists());
}

#[test]
fn what_a_killed_sensor_left_behind_is_taken_over() {
    let Some(pair) = VethPair::new(1) else { return };
    let (dir, options) = (Workdir::new(), "--capture packet --pid-file pid --control-socket control");
    drop(Sensor::start(&pair, &dir, options));
    let sensor = Sensor::start(&pair, &dir, options);
    assert_eq!(dir.read("pid"), format!("{}\n", sensor.pid()));
    assert!(Control::connect(&dir).ask("uptime").is_u64());
    // Root keeps CAP_DAC_OVERRIDE alone.
    assert_eq!(process_status(sensor.pid(), "CapPrm"), format!("{:016x}", 1 << 1));
}
