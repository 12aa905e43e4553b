//! The process stays within `--memory` under floods that would each take several times as much.

use std::io::{BufWriter, Write};
use std::process::Stdio;

use nidsd_testkit::hostile;
use nidsd_testkit::traffic::write_pcap;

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
