//! An analyst's scan: many files, rotated files, slow pipes, and the flows that alerted.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use nidsd_capture::file::{CaptureFile, Chunk};
use nidsd_testkit::capture_writer::Writer;
use nidsd_testkit::demo::{self, SIDS};
use nidsd_testkit::messages::{http_get, http_response};
use nidsd_testkit::traffic::{Capture, Connection, end};
use nidsd_testkit::wire;

use crate::rig::{PROGRAM, Run, Workdir, events, sids};

const RULE: &str = r#"alert ip any any -> any any (content:"evil bytes"; sid:1;)"#;

fn connection(port: u16) -> Connection {
    Connection::new(end(&format!("10.0.0.1:{port}")), end("203.0.113.9:80"))
}

fn datagram(port: u16, payload: &str) -> Vec<u8> {
    wire::udp(end(&format!("10.0.0.1:{port}")), end("203.0.113.9:9"), payload.as_bytes())
}

fn dir() -> Workdir {
    let dir = Workdir::new();
    dir.write("a.rules", RULE);
    dir
}

/// Each frame's time in nanoseconds, and its bytes.
fn frames_in(dir: &Workdir, name: &str) -> Vec<(u64, Vec<u8>)> {
    let (mut file, mut chunk, mut frames) =
        (CaptureFile::open(&dir.path(name)).unwrap(), Chunk::default(), Vec::new());
    while file.read(&mut chunk).unwrap() {
        frames.extend(chunk.frames().map(|frame| (frame.time.nanos(), frame.bytes.to_vec())));
    }
    frames
}

#[test]
fn a_folder_of_small_large_and_bad_files_gives_the_same_for_any_workers() {
    let dir = Workdir::new();
    for number in 0..300 {
        let copies = if number == 150 { 0..200 } else { number..number + number % 3 };
        let mut bytes = Capture::of(copies.flat_map(demo::packets)).to_pcap();
        match number % 50 {
            7 => bytes.truncate(bytes.len() - 5),
            9 => bytes = b"not a capture".into(),
            _ => {}
        }
        dir.write(&format!("in/{}/{number:03}.pcap", number / 100), bytes);
    }
    let scan = |workers| {
        let run = dir.run(&format!("-r in --workers {workers} --alert-pcap flows.pcap --stats stats.json"));
        let remarks: Vec<_> =
            run.err.lines().filter(|line| line.contains(" in/")).map(String::from).collect();
        (
            run.status,
            run.out,
            remarks,
            frames_in(&dir, "flows.pcap"),
            dir.json("stats.json")["decoder"].clone(),
        )
    };
    let alone = scan(1);
    assert!(
        alone.0 == 1 && alone.1.lines().count() > 400 * SIDS.len() && alone.2.len() == 12,
        "{:?}",
        alone.2
    );
    for workers in [2, 5] {
        assert!(scan(workers) == alone, "{workers} workers");
    }
}

#[test]
fn damage_late_in_a_shared_file_is_told_once_and_costs_no_earlier_alert() {
    let (dir, whole) = (Workdir::new(), Capture::of((0..100).flat_map(demo::packets)).to_pcap());
    for (ending, status, words) in
        [(&[0xff; 7][..], 0, "is cut off"), (&[0xff; 40], 1, "claims to be longer")]
    {
        dir.write("in", [&whole, ending].concat());
        let scan = |workers| {
            let run = dir.run(&format!("-r in --workers {workers} --stats stats.json"));
            assert_eq!((run.status, run.err.matches(words).count()), (status, 1), "{}", run.err);
            (run.out, dir.json("stats.json")["decoder"].clone())
        };
        let alone = scan(1);
        assert!(alone.0.lines().count() > 80 * SIDS.len());
        for workers in [2, 4, 5] {
            assert!(scan(workers) == alone, "{workers} workers");
        }
    }
}

#[test]
fn a_closed_pipe_ends_a_scan_of_many_files_quietly() {
    let dir = Workdir::new();
    (0..200).for_each(|number| _ = dir.write(&format!("in/{number}.pcap"), demo::capture().to_pcap()));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let run = Run::from(dir.command("-r in --workers 3").stdout(writer).output().unwrap());
    assert_eq!((run.status, run.err.lines().count()), (0, 1), "{}", run.err);
}

#[test]
fn rotated_files_are_one_stream_on_request_whatever_their_names() {
    let (dir, mut connection) = (dir(), connection(1));
    connection.segment_size = 5;
    let mut early = Capture::of(connection.talk(&["evil bytes"]));
    let mut late = Capture::default();
    late.frames = early.frames.split_off(4);
    dir.write("in/dump9", early.to_pcap()).write("in/dump10", late.to_pcap());
    assert_eq!(dir.succeed("-S a.rules -r in --separate").out, "");
    for workers in [1, 2] {
        let run =
            dir.succeed(&format!("-S a.rules -r in --one-stream --alert-pcap out.pcap --workers {workers}"));
        let [alert] = &events(&run.out)[..] else { panic!("{}", run.out) };
        assert_eq!((&alert["pcap_filename"], &alert["pcap_cnt"]), (&"in/dump10".into(), &1.into()));
        assert_eq!(
            frames_in(&dir, "out.pcap"),
            [frames_in(&dir, "in/dump9"), frames_in(&dir, "in/dump10")].concat()
        );
    }
}

#[test]
fn standard_input_may_trickle_and_alerts_come_before_its_end() {
    for workers in [1, 2] {
        let dir = dir();
        let mut command = dir.command(&format!("-S a.rules -r - --alert-pcap out.pcap --workers {workers}"));
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let capture = Capture::of([datagram(1, "fine"), datagram(2, "evil bytes")]);
        for piece in capture.to_pcap().chunks(3) {
            child.stdin.as_ref().unwrap().write_all(piece).unwrap();
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        let line = BufReader::new(child.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        assert_eq!(sids(&line), [1]);
        assert!(child.wait().unwrap().success());
        assert_eq!(frames_in(&dir, "out.pcap"), [(capture.frames[1].0.nanos(), capture.frames[1].1.clone())]);
    }
}

#[test]
fn the_alert_pcap_holds_whole_flows_with_their_fragments_and_no_others() {
    let tunnel = |packet: &[u8]| wire::ip(end("192.0.2.1:0").ip(), end("192.0.2.2:0").ip(), 4, packet);
    let with_id = |mut packet: Vec<u8>, id| {
        packet[5] = id;
        wire::sealed(packet)
    };
    let flows = [
        (true, connection(1).talk(&["hello", "evil bytes", "goodbye"])),
        (false, connection(2).talk(&["hello", "good bytes"])),
        (true, wire::fragments(&with_id(datagram(3, "evil bytes in fragments"), 1), 8)),
        (false, wire::fragments(&with_id(datagram(4, "good bytes in fragments"), 2), 8)),
        (true, vec![tunnel(&datagram(3, "the same flow in a tunnel"))]),
        (true, wire::fragments(&tunnel(&datagram(3, "and in a fragmented one")), 16)),
    ];
    let (mut capture, mut expected) = (Capture::default(), Vec::new());
    for step in 0..20 {
        for (alerts, packet) in
            flows.iter().filter_map(|(alerts, packets)| Some((alerts, packets.get(step)?)))
        {
            let (time, frame) = capture.add([packet.clone()]).frames.last().unwrap();
            expected.extend(alerts.then(|| (time.nanos(), frame.clone())));
        }
    }
    let dir = dir();
    dir.write("in.pcap", capture.to_pcap());
    for name in ["out.pcap", "out.pcapng"] {
        dir.succeed(&format!("-S a.rules -r in.pcap -r demo.pcap --alert-pcap {name}"));
        assert_eq!(frames_in(&dir, name), expected, "{name}");
    }
    dir.succeed("-S a.rules -r demo.pcap --alert-pcap out.pcap");
    assert_eq!(frames_in(&dir, "out.pcap"), []);
}

#[test]
fn the_alert_pcap_never_overwrites_an_input() {
    let dir = Workdir::new();
    for arguments in ["-r demo.pcap", "-r .", "-r -"] {
        let mut command = dir.command(&format!("{arguments} --alert-pcap ./demo.pcap"));
        let run =
            Run::from(command.stdin(std::fs::File::open(dir.path("demo.pcap")).unwrap()).output().unwrap());
        assert!(run.status == 2 && run.err.contains("would overwrite"), "{arguments}: {}", run.err);
    }
    assert_eq!(frames_in(&dir, "demo.pcap").len(), demo::capture().frames.len());
}

#[test]
fn a_pcapng_may_mix_links_and_clocks_and_is_numbered_as_by_wireshark() {
    let mut file = Writer::pcapng(false);
    file.interface(1, 20, 0x80 | 10, 0);
    file.interface(101, 0, 3, 0);
    file.block(0xbad, &[1], b"a custom block has a number");
    file.enhanced(0, 1536, &wire::ethernet(&datagram(1, "evil bytes, past the snap length")));
    file.block(4, &[0], b"");
    file.block(9, &[], b"__REALTIME_TIMESTAMP=2000000\nMESSAGE=a\n");
    file.enhanced(1, 2250, &datagram(2, "evil bytes"));
    let dir = dir();
    let run = dir.write("in.pcapng", file.bytes).succeed("-S a.rules -r in.pcapng --alert-pcap out.pcapng");
    let seen: Vec<_> = events(&run.out)
        .iter()
        .map(|event| format!("{} {}", event["pcap_cnt"], event["timestamp"]))
        .collect();
    assert_eq!(seen, [r#"2 "1970-01-01T00:00:01.500000+0000""#, r#"4 "1970-01-01T00:00:02.250000+0000""#]);
    assert_eq!(frames_in(&dir, "out.pcapng"), frames_in(&dir, "in.pcapng"));

    let run = dir.run("-S a.rules -r in.pcapng --alert-pcap out.pcap");
    assert!(run.status == 1 && run.err.contains("lacks 1 frame of other link types"), "{}", run.err);
}

#[test]
fn files_have_no_depth_limits_unless_they_are_set() {
    let body = [&vec![b'.'; 2 << 20][..], b"evil bytes"].concat();
    let capture = Capture::of(connection(1).talk(&[http_get("a", "/", ""), http_response("", &body)]));
    let dir = Workdir::new();
    dir.write("deep.pcap", capture.to_pcap())
        .write("a.rules", r#"alert http any any -> any any (file.data; content:"evil bytes"; sid:1;)"#);
    for (limit, complaint) in
        [("stream.depth=1MiB", "past stream.depth"), ("http.body-limit=1MiB", "past http.body")]
    {
        let run = dir.succeed(&format!("-S a.rules -r deep.pcap --set {limit}"));
        assert!(run.out.is_empty() && run.err.contains(complaint), "{}", run.err);
    }
    for options in
        ["", "--set stream.depth=0 --set http.body-limit=0", "--set stream.depth=9 --no-depth-limits"]
    {
        let run = dir.succeed(&format!("-S a.rules -r deep.pcap {options}"));
        assert!(sids(&run.out) == [1] && !run.err.contains("not fully inspected"), "{}", run.err);
    }
}

#[test]
fn a_record_past_the_limit_is_an_error_with_its_place() {
    let mut pcapng = Writer::pcapng(true);
    pcapng.interface(101, 0, 6, 0);
    let offset = pcapng.bytes.len();
    let packet = datagram(1, &"evil bytes".repeat(30));
    pcapng.enhanced(0, 0, &packet);
    for (bytes, offset) in [(Capture::of([packet]).to_pcap(), 24), (pcapng.bytes, offset)] {
        let dir = dir();
        assert_eq!(
            sids(&dir.write("in", bytes).succeed("-S a.rules -r in --set scan.max-record=400").out),
            [1]
        );
        let run = dir.run("-S a.rules -r in --set scan.max-record=300");
        let message = format!("in: the record at byte {offset} claims to be longer than scan.max-record");
        assert!(run.status == 1 && run.err.contains(&message), "{}", run.err);
    }
}

#[test]
fn only_a_terminal_gets_a_progress_bar() {
    let dir = Workdir::new();
    let on_terminal = |options| {
        let line = format!("'{PROGRAM}' -r demo.pcap -o log {options}");
        let mut script = Command::new("script");
        script.args(["-qec", &line, "/dev/null"]).env("TERM", "xterm").current_dir(dir.path(""));
        script.output().map(|output| Run::from(output).out)
    };
    let Ok(shown) = on_terminal("") else { return nidsd_testkit::skip("`script` is not installed") };
    assert!(["% of", "B/s", " left", "12 alerts"].iter().all(|part| shown.contains(part)), "{shown}");
    assert!(!on_terminal("--no-progress").unwrap().contains("B/s"));
    assert!(!dir.succeed("-r demo.pcap").err.contains("B/s"));
}

#[test]
fn an_alerting_flow_is_kept_without_the_others_on_its_ports() {
    let (dir, mut capture) = (dir(), Capture::default());
    let [mine, others] = ["evil bytes", "another tenant's secret"].map(|text| connection(1).talk(&[text]));
    for (own, other) in mine.iter().zip(&others) {
        capture.add_frames(
            [(own, 10), (other, 20)].map(|(packet, vlan)| wire::tagged(&wire::ethernet(packet), vlan)),
        );
    }
    let expected =
        Vec::from_iter(capture.frames.iter().step_by(2).map(|(time, frame)| (time.nanos(), frame.clone())));
    capture.pause(100).add(connection(1).talk(&["a later secret"]));
    dir.write("in.pcap", capture.to_pcap()).succeed("-S a.rules -r in.pcap --alert-pcap out.pcap");
    assert_eq!(frames_in(&dir, "out.pcap"), expected);
}

#[test]
fn links_to_folders_are_followed_once() {
    let dir = dir();
    dir.write("elsewhere/a.pcap", Capture::of([datagram(1, "evil bytes")]).to_pcap())
        .write("in/b.pcap", Capture::default().to_pcap());
    for (link, target) in [("in/first", "../elsewhere"), ("in/second", "../elsewhere"), ("in/loop", ".")] {
        std::os::unix::fs::symlink(target, dir.path(link)).unwrap();
    }
    let [alert] = &events(&dir.succeed("-S a.rules -r in").out)[..] else { panic!() };
    assert_eq!(alert["pcap_filename"], "in/first/a.pcap");
}

#[test]
fn a_frame_after_a_long_pause_does_not_wait_for_ever_in_a_pipe() {
    let (dir, mut capture) = (dir(), Capture::of([datagram(1, "fine"), datagram(2, "fine")]));
    capture.pause(100).add([datagram(3, "evil bytes")]);
    let mut command = dir.command("-S a.rules -r -");
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    child.stdin.as_ref().unwrap().write_all(&capture.to_pcap()).unwrap();
    assert_eq!(sids(&BufReader::new(child.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap()), [1]);
    assert!(child.wait().unwrap().success());
}
