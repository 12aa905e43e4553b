//! The `card.*` settings and `nidsd doctor`, on what a veth pair has of a card.

use nidsd_testkit::veth::VethPair;

use crate::rig::{PROGRAM, Run, Workdir};
use crate::sensor_rig::{Sensor, eventually};

const TUNING: &str = "--set card.queues=2 --set card.disable-offloads=true";

fn shell(pair: &VethPair, line: &str) -> String {
    let run = Run::from(pair.sensor_command("sh").args(["-ec", line]).output().unwrap());
    assert_eq!(run.status, 0, "{line}: {}", run.err);
    run.out
}

/// A pair with four queues, which merges segments.
fn card() -> Option<VethPair> {
    let pair = VethPair::new(4)?;
    if !pair.sensor_command("ethtool").args(["-K", "sensor0", "gro", "on"]).status().unwrap().success() {
        nidsd_testkit::skip("it needs ethtool");
        return None;
    }
    Some(pair)
}

fn settings(pair: &VethPair) -> String {
    shell(pair, "ethtool -l sensor0; ethtool -k sensor0")
}

fn doctor(pair: &VethPair, options: &str) -> Run {
    pair.sensor_command(PROGRAM).arg("doctor").args(options.split_whitespace()).output().unwrap().into()
}

#[test]
fn the_card_is_set_while_the_sensor_runs_and_put_back_however_it_ends() {
    let Some(pair) = card() else { return };
    let (dir, before) = (Workdir::new(), settings(&pair));
    let start = || {
        let sensor = Sensor::start(&pair, &dir, &format!("{TUNING} --user nobody"));
        assert!(sensor.banner.contains("AF_XDP, 2 queues"), "{}", sensor.banner);
        let now = settings(&pair);
        assert!(
            ["generic-receive-offload: off", "rx-vlan-offload: off"].iter().all(|line| now.contains(line)),
            "{now}"
        );
        sensor
    };
    start().stop("TERM");
    assert_eq!(settings(&pair), before);

    drop(start());
    assert!(eventually(|| settings(&pair) == before), "after SIGKILL");

    drop(start());
    start().stop("INT");
    assert_eq!(settings(&pair), before, "after SIGKILL and a restart at once");
}

#[test]
fn what_a_card_cannot_do_is_refused_and_leaves_it_as_it_was() {
    let Some(pair) = card() else { return };
    let (dir, before) = (Workdir::new(), settings(&pair));
    for (setting, complaint) in [
        ("card.symmetric-rss=true", "sensor0: its driver has no RSS key to set"),
        ("card.irq-affinity=true", "sensor0: it has no interrupts"),
        ("card.queues=5", "sensor0: it can have from 1 to 4 queues"),
    ] {
        let run =
            Run::from(Sensor::command(&pair, &dir, &format!("{TUNING} --set {setting}")).output().unwrap());
        assert!(run.status == 1 && run.err.contains(complaint), "{}", run.err);
        assert_eq!(settings(&pair), before);
    }
}

#[test]
fn the_doctors_commands_mend_what_it_finds() {
    for (options, problems) in [
        ("--capture packet", &["blind: it is down", "blind: rx-gro merges"][..]),
        (
            "--workers 1",
            &[
                "blind: it is down",
                "slow: it has 4 queues for 1 worker core",
                "note: rx-vlan-hw-parse strips",
            ],
        ),
    ] {
        let Some(pair) = card() else { return };
        pair.sensor_ip("link set sensor0 down");
        let (options, before) = (format!("-i sensor0 {options}"), settings(&pair));
        let sick = doctor(&pair, &options);
        assert!(
            sick.status == 1 && problems.iter().all(|problem| sick.out.contains(problem)),
            "{}",
            sick.out
        );
        assert_eq!(settings(&pair), before);

        sick.out
            .lines()
            .filter_map(|line| line.strip_prefix("    "))
            .for_each(|cure| drop(shell(&pair, cure)));
        let well = doctor(&pair, &options);
        assert!(well.status == 0 && well.out.ends_with("nothing to mend\n"), "{}", well.out);
    }
}

#[test]
fn the_doctor_names_a_running_sensor_a_dead_link_and_a_wrong_name() {
    let Some(pair) = VethPair::new(1) else { return };
    let dir = Workdir::new();
    let _sensor = Sensor::start(&pair, &dir, "");
    assert!(
        pair.sender_command("ip")
            .args(["link", "set", pair.sender_interface(), "down"])
            .status()
            .unwrap()
            .success()
    );
    let said = doctor(&pair, "-i sensor0").out;
    assert!(said.contains("blind: an XDP program") && said.contains("blind: it has no carrier"), "{said}");
    let run = doctor(&pair, "-i absent0");
    assert!(run.status == 1 && run.err.contains("no such interface"));
    assert_eq!(doctor(&pair, "").status, 2);
}
