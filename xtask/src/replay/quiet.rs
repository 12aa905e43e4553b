//! A sensor on a link with next to no traffic.

use std::fs;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use nidsd_testkit::traffic::{Capture, Connection, end};
use nidsd_types::Direction;

use super::sensor::{Engine, Sensor, Setup};

const IDLE: Duration = Duration::from_secs(10);
const PROBES: u16 = 7;
/// Each with the bytes that set it off. The second waits for its flow to go quiet.
const KINDS: [(&str, &str, &str); 2] =
    [("An alert", "at-once", ""), ("An alert that more bytes could undo", "unless", r#"content:!"excuse";"#)];

pub fn print(engine: Engine<'_>, setup: &Setup) -> Result<()> {
    let mut rules = fs::read(&setup.rules)?;
    for ((_, word, more), sid) in KINDS.iter().zip(1..) {
        rules.extend(
            format!("\nalert tcp any any -> any 9 (msg:\"probe\"; content:\"{word}\"; {more} sid:{sid};)")
                .bytes(),
        );
    }
    let setup = Setup { rules: setup.rules.with_file_name("probes.rules"), cores: setup.cores.clone() };
    fs::write(&setup.rules, rules)?;
    let sensor = Sensor::start(engine, &setup)?;

    let before = sensor.daemon.processor_time()?;
    sleep(IDLE);
    let share = sensor.daemon.processor_time()?.saturating_sub(before).div_duration_f64(IDLE);
    println!("\n| {engine} | Measured |\n|---|---|\n| Idle, of one core | {:.3}% |", 100.0 * share);

    for ((title, word, _), first_port) in KINDS.into_iter().zip([1000, 2000]) {
        let mut delays: Vec<_> =
            (0..PROBES).map(|probe| delay(&sensor, first_port + probe, word)).collect::<Result<_>>()?;
        delays.sort();
        let [median, worst] = [delays.len() / 2, delays.len() - 1].map(|rank| delays[rank].as_millis());
        println!("| {title} is in the file after | {median} ms, at worst {worst} of {PROBES} |");
    }
    sensor.stop().map(drop)
}

/// From the last packet of a flow that stays open, to its line in the log.
fn delay(sensor: &Sensor<'_>, port: u16, word: &str) -> Result<Duration> {
    let mut connection = Connection::new(([10, 0, 0, 1], port).into(), end("10.0.0.2:9"));
    let capture =
        Capture::of([connection.handshake(), connection.send(Direction::ToServer, word.as_bytes())].concat());
    // So that probes fall at different points between the sensor's timers.
    sleep(Duration::from_millis(fastrand::u64(..250)));
    let sent = Instant::now();
    sensor.pair.send(capture.frames().map(|frame| (0, frame.bytes)));
    while !sensor.read("eve.json")?.contains(&format!("\"src_port\":{port},")) {
        ensure!(sent.elapsed() < IDLE, "the alert never came");
        sleep(Duration::from_millis(1));
    }
    Ok(sent.elapsed())
}
