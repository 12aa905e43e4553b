//! What a replay costs a sensor, and the highest rate at which it loses no frame. Each trial has a fresh sensor,
//! since to the last one the whole trace would be a retransmission.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::sensor::{Engine, Sensor, Setup};
use crate::command::number_after;

/// The search ends when the lowest rate that lost frames is within this factor of the highest that didn't.
const PRECISION: f64 = 1.08;
const MOST_TRIALS: usize = 10;

pub struct Course<'a> {
    pub setup: &'a Setup,
    pub trace: PathBuf,
    pub replayer_core: usize,
}

#[derive(Clone, Copy, Default)]
struct Trial {
    /// What the replayer reached.
    mbps: f64,
    lost_share: f64,
    handled: u64,
    /// Processor seconds, of the sensor's threads and of the kernel's receive path.
    own_seconds: f64,
    kernel_seconds: f64,
}

impl Trial {
    fn frames_a_second(&self) -> f64 {
        self.handled as f64 / (self.own_seconds + self.kernel_seconds)
    }
}

/// The time that all cores have spent in soft interrupts. On a veth those run on the sender's core, so no clock of
/// the sensor's has them, though they run its XDP program and fill its ring.
fn receive_seconds() -> Result<f64> {
    const TICKS_A_SECOND: f64 = 100.0;
    let times = std::fs::read_to_string("/proc/stat")?;
    Ok(times.split_whitespace().nth(7).unwrap_or_default().parse::<f64>()? / TICKS_A_SECOND)
}

impl Course<'_> {
    /// The ratios are to the best of Suricata's capture methods, or without it to the last engine.
    pub fn print_costs(&self, engines: &[Engine<'_>], mbps: f64) -> Result<()> {
        let trials = engines
            .iter()
            .map(|&engine| Ok((engine, self.trial(engine, Some(mbps).filter(|&it| it > 0.0))?)));
        let trials: Vec<_> = trials.collect::<Result<_>>()?;
        let peers = trials.iter().filter(|(engine, _)| matches!(engine, Engine::Suricata { .. }));
        let best = peers.map(|(_, trial)| trial.frames_a_second()).reduce(f64::max);
        let base = best.unwrap_or(trials[trials.len() - 1].1.frames_a_second());
        println!(
            "\n| Sensor | Its seconds | The kernel's | Frames a second | Ratio | Lost |\n{}|",
            "|---".repeat(6)
        );
        for (engine, trial @ Trial { own_seconds, kernel_seconds, lost_share, .. }) in &trials {
            let (rate, lost) = (trial.frames_a_second(), 100.0 * lost_share);
            println!(
                "| {engine} | {own_seconds:.1} | {kernel_seconds:.1} | {rate:.0} | {:.1}x | {lost:.2}% |",
                rate / base
            );
        }
        Ok(())
    }

    /// The ratios are to the last engine.
    pub fn print_highest_rates(&self, engines: &[Engine<'_>]) -> Result<()> {
        let rates = engines.iter().map(|&engine| highest_rate(|mbps| self.trial(engine, mbps)));
        let rates: Vec<_> = rates.collect::<Result<_>>()?;
        println!("\n| Sensor | Loss-free Mbit/s | Ratio | Limited by |\n|---|---|---|---|");
        for (engine, (mbps, is_top_speed)) in engines.iter().zip(&rates) {
            let limit = if *is_top_speed { "The replayer" } else { "The sensor" };
            println!("| {engine} | {mbps:.0} | {:.1}x | {limit} |", mbps / rates[rates.len() - 1].0);
        }
        Ok(())
    }

    fn trial(&self, engine: Engine<'_>, mbps: Option<f64>) -> Result<Trial> {
        let sensor = Sensor::start(engine, self.setup)?;
        let (before, kernel_before) = (sensor.daemon.processor_time()?, receive_seconds()?);
        let mut replayer = sensor.pair.sender_command("taskset");
        replayer.args([
            "-c",
            &self.replayer_core.to_string(),
            "tcpreplay",
            "--preload-pcap",
            "--no-flow-stats",
        ]);
        // Its default timer spins, and would take a whole core from a worker that shares it.
        replayer.args(["--timer=nano", "-i", sensor.pair.sender_interface()]);
        let output = replayer
            .arg(mbps.map_or("--topspeed".into(), |mbps| format!("--mbps={mbps:.0}")))
            .arg(&self.trace)
            .output()?;
        ensure!(output.status.success(), "tcpreplay failed: {}", String::from_utf8_lossy(&output.stderr));
        let report = String::from_utf8_lossy(&output.stdout);
        let (sent, mbps) =
            (number_after(&report, "Successful packets:")? as u64, number_after(&report, "Bps,")?);

        sensor.daemon.wait_until_idle()?;
        let busy = sensor.daemon.processor_time()?.saturating_sub(before).as_secs_f64();
        let kernel_seconds = receive_seconds()? - kernel_before;
        let counts = sensor.stop()?;
        println!(
            "{engine}: {mbps:.0} Mbit/s, {sent} frames sent, {} dropped, {} bypassed, {} alerts, {busy:.2} s of processor time",
            counts.dropped, counts.bypassed, counts.alerts
        );
        let is_exact = counts.handled + counts.dropped == sent;
        ensure!(
            is_exact || matches!(engine, Engine::Suricata { .. }),
            "its counts do not add up to the frames sent"
        );
        let lost_share = sent.saturating_sub(counts.handled) as f64 / sent as f64;
        Ok(Trial { mbps, lost_share, handled: counts.handled, own_seconds: busy, kernel_seconds })
    }
}

/// Also says whether that is the replayer's top speed, which `trial` is asked for by `None`.
fn highest_rate(mut trial: impl FnMut(Option<f64>) -> Result<Trial>) -> Result<(f64, bool)> {
    let mut last = trial(None)?;
    if last.lost_share == 0.0 {
        return Ok((last.mbps, true));
    }
    let (mut good, mut bad) = (0.0, last.mbps);
    for _ in 1..MOST_TRIALS {
        // Until a rate has passed, what got through is the best guess.
        let next =
            if good > 0.0 { f64::sqrt(good * bad) } else { bad * (1.0 - last.lost_share).max(0.1) * 0.85 };
        last = trial(Some(next))?;
        if last.lost_share == 0.0 {
            good = last.mbps.max(good)
        } else {
            bad = next
        }
        if bad < good * PRECISION {
            break;
        }
    }
    ensure!(good > 0.0, "frames were lost at every rate");
    Ok((good, false))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_search_closes_in_on_the_sensors_limit_or_names_the_replayers() {
        let search = |limit: f64| {
            highest_rate(|mbps| {
                let mbps = mbps.unwrap_or(3000.0);
                Ok(Trial { mbps, lost_share: (1.0 - limit / mbps).max(0.0) * 0.8, ..Trial::default() })
            })
        };
        for limit in [200.0, 2900.0] {
            let (mbps, is_top_speed) = search(limit).unwrap();
            assert!(!is_top_speed && (limit / PRECISION..=limit).contains(&mbps), "{mbps} for {limit}");
        }
        assert_eq!(search(5000.0).unwrap(), (3000.0, true));
        assert!(search(0.0).is_err());
    }
}
