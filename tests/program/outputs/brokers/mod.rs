//! Kafka and Redis as outputs, against real servers on loopback.

mod kafka;
mod redis;
mod secrets;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use nidsd_testkit::traffic::{Capture, end};
use nidsd_testkit::wire;

use crate::rig::{Run, Workdir};
use crate::sensor_rig::eventually;

const PASSWORD: &str = "hunter2";
/// In `many.pcap`, each with one alert.
const PACKETS: usize = 6000;

/// It is killed on drop.
struct Server(Child);

impl Server {
    fn start(command: &mut Command) -> Self {
        Self(command.stdout(Stdio::null()).spawn().unwrap())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

fn free_ports<const N: usize>() -> [u16; N] {
    [(); N].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()).map(|it| it.local_addr().unwrap().port())
}

fn output_of(command: &mut Command) -> String {
    let run = Run::from(command.output().unwrap());
    assert_eq!(run.status, 0, "{command:?}: {}{}", run.out, run.err);
    run.out
}

/// With `many.pcap` of 50 flows, `all.rules`, and `password` as Notepad saves it.
fn workdir() -> Workdir {
    let dir = Workdir::new();
    let packet = |at| wire::udp(end(&format!("10.0.0.1:{}", 2000 + at % 50)), end("10.0.0.2:9"), b"data");
    dir.write("many.pcap", Capture::of((0..PACKETS).map(packet)).to_pcap())
        .write("all.rules", "alert udp any any -> any any (dsize:>0; sid:1;)")
        .write("password", format!("\u{feff}{PASSWORD}\r\n"));
    dir
}

/// Makes `ca.pem`, and the `cert.pem` for 127.0.0.1 that it signs, with `key.pem`.
fn make_certificates(dir: &Workdir) {
    let new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1";
    let signed = "-subj /CN=server -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key \
        -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1";
    for rest in ["-subj /CN=authority -keyout ca.key -out ca.pem", signed] {
        output_of(
            Command::new("openssl").args(new.split(' ').chain(rest.split(' '))).current_dir(dir.path("")),
        );
    }
}

/// Expects a scan to this URL to fail at once, for this reason.
#[track_caller]
fn assert_refused(dir: &Workdir, url: &str, reason: &str) {
    let run = dir.run(&format!("-r demo.pcap -o {url}"));
    assert!(run.status == 1 && run.err.contains(reason), "{}", run.err);
    assert!(!run.err.contains("trying again") && !run.err.contains(PASSWORD), "{}", run.err);
}

/// Scans `many.pcap` from a pipe to `url` and to `all.json`. Once `has_some`, the server is killed, and it is started
/// again when the scan has missed it.
fn scan_through_restart(
    dir: &Workdir,
    url: &str,
    server: Server,
    has_some: impl FnMut() -> bool,
    restart: impl FnOnce() -> Server,
) -> Server {
    let mut command = dir.command(&format!("-S all.rules -r - -o all.json -o {url} --stats stats.json"));
    let mut scan = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut input, mut err) = (scan.stdin.take().unwrap(), BufReader::new(scan.stderr.take().unwrap()));
    let capture = std::fs::read(dir.path("many.pcap")).unwrap();
    let (early, late) = capture.split_at(capture.len() / 2);
    input.write_all(early).unwrap();
    assert!(eventually(has_some));
    drop(server);
    input.write_all(late).unwrap();
    drop(input);
    let mut said = String::new();
    while !said.contains("trying again") {
        assert!(err.read_line(&mut said).unwrap() > 0, "{said}");
    }
    let server = restart();
    err.read_to_string(&mut said).unwrap();
    assert!(scan.wait().unwrap().success() && said.contains("the output works again"), "{said}");
    assert_eq!(counts(dir), [2 * PACKETS, 0]);
    server
}

/// The events that were delivered and lost, over all outputs.
fn counts(dir: &Workdir) -> [usize; 2] {
    let stats: serde_json::Value = serde_json::from_str(&dir.read("stats.json")).unwrap();
    ["events", "dropped"].map(|name| stats["output"][name].as_u64().unwrap() as usize)
}

/// An event whose acknowledgement was cut off comes again.
fn without_repeats<'a>(lines: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let mut seen = std::collections::HashSet::new();
    lines.into_iter().filter(|line| seen.insert(*line)).collect()
}
