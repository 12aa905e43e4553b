//! The process stays within `--memory` under floods that would each take several times as much.

use std::io::{BufRead, BufReader, BufWriter, Write};
use std::net::SocketAddr;
use std::process::Stdio;
use std::time::Duration;

use nidsd_testkit::traffic::{Capture, end, write_pcap};
use nidsd_testkit::{hostile, wire};

use crate::rig::{Run, Workdir, process_status, sids};

#[test]
fn floods_stay_within_the_budget_and_are_reported() {
    flood(2, 1);
}

#[test]
fn floods_stay_within_the_least_budget_that_has_huge_pages() {
    flood(1, 4);
}

/// `scale` multiplies the floods and a budget of 128 MiB.
fn flood(workers: usize, scale: usize) {
    let budget_kib = scale * (128 << 10);
    let dir = Workdir::new();
    dir.write("a.rules", hostile::RULES);
    let mut command = dir.command(&format!("-S a.rules -r - --workers {workers} --memory {budget_kib}KiB"));
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let floods = hostile::unfinished_bodies(scale * 2000)
        .chain(hostile::unfinished_fragments(scale * 100_000))
        .chain(hostile::half_open_flows(scale * 400_000));
    let mut input = BufWriter::new(child.stdin.take().unwrap());
    write_pcap(hostile::with_attack(Box::new(floods), 400_000), &mut input)
        .and_then(|()| input.flush())
        .unwrap();
    let peak: usize = process_status(child.id(), "VmHWM").parse().unwrap();
    drop(input);

    let run = Run::from(child.wait_with_output().unwrap());
    assert!(peak < budget_kib, "{peak} KiB");
    assert_eq!(sids(&run.out), [1]);
    for words in ["held the most memory", "the table was full", "IP fragments dropped"] {
        assert!(run.err.contains(words), "{}", run.err);
    }
}

#[test]
fn too_small_a_budget_is_refused_with_one_that_would_do() {
    let dir = Workdir::new();
    let refused = dir.run("-r demo.pcap --workers 4 --memory 16MiB");
    assert_eq!((refused.status, &*refused.out), (2, ""));
    let figure =
        refused.err.rsplit_once("--memory ").and_then(|(_, rest)| rest.strip_suffix(" would do\n")).unwrap();
    assert_eq!(sids(&dir.succeed(&format!("-r demo.pcap --workers 4 --memory {figure}")).out).len(), 12);
}

#[test]
fn findings_do_not_pile_up_behind_a_stalled_reader() {
    let dir = Workdir::new();
    let datagram = |port| wire::udp(end("10.0.0.1:9"), SocketAddr::from(([10, 0, 0, 2], port)), &[7; 1400]);
    let capture = Capture::of((1..=1000).map(datagram)).to_pcap();
    (0..24).for_each(|number| _ = dir.write(&format!("many/{number}.pcap"), &capture));
    let rule = |sid| format!("alert udp any any -> any any (dsize:>0; sid:{sid};)\n");
    dir.write("a.rules", String::from_iter((1..=4).map(rule)));
    let mut command =
        dir.command("-S a.rules -r many --separate --workers 2 --memory 128MiB --payload --packet");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    // Unbounded, the workers would hold 300 MiB by the time that they all wait.
    let id = child.id();
    let processor_time = || {
        std::thread::sleep(Duration::from_millis(300));
        let stat = std::fs::read_to_string(format!("/proc/{id}/stat")).unwrap();
        stat.split(' ').skip(13).take(2).collect::<String>()
    };
    while processor_time() != processor_time() {}
    let peak: usize = process_status(id, "VmHWM").parse().unwrap();
    let lines = BufReader::new(child.stdout.take().unwrap()).split(b'\n').count();
    assert!(child.wait().unwrap().success());
    assert!(peak < 128 << 10, "{peak} KiB");
    assert_eq!(lines, 24 * 4000);
}
