//! Scans files, watches interfaces, or waits for captures on the control socket.

use std::path::PathBuf;
use std::time::Instant;

use nids::sensor::{AlertPcapFile, Captures, Destination, RunStats, SensorBuilder, SensorError, counted};
use nids::{Counter, Counters};

use crate::config::Config;
use crate::failure::Failure;
use crate::overlap::RuleFiles;
use crate::replacement::{self, LOG_MODE, PACKET_MODE, Replacement};
use crate::service::{PidFile, RulesInForce, daemon};
use crate::{console, interrupt, output, overlap, rules, sensor, service, summary};

pub fn run(config: &Config) -> Result<(), Failure> {
    check_input(config)?;
    if config.service.daemon && !daemon::is_in_background() {
        return daemon::start();
    }
    let (filter, is_live) = (sensor::filter(config)?, config.is_live());
    let mut config = config.clone();
    output::fit(&mut config)?;
    // All the inputs are known only once the rules are read, and until then nothing is written.
    let (loaded, captures) = (rules::builder(&config).load()?, Captures::list(&config.captures));
    overlap::check(&config, &RuleFiles::of(&loaded), captures.paths())?;
    let new_folders = output::open_store(&mut config)?;
    // Tried now, so that a wrong path doesn't cost a day's results.
    let prepare = |path: &Option<PathBuf>, mode| {
        path.as_deref().map(|path| Replacement::prepare(path, mode)).transpose()
    };
    let (mut stats, alert_pcap) =
        (prepare(&config.stats, LOG_MODE)?, prepare(&config.scan.alert_pcap, PACKET_MODE)?);
    let mut rule_stats = prepare(&config.rule_stats, LOG_MODE)?;
    for path in loaded.saved_files() {
        Replacement::prepare(path, LOG_MODE)?;
    }
    // Each capture that is sent names the folder for its own.
    let outputs = if config.service.takes_captures { Vec::new() } else { output::open_all(&config)? };
    rules::announce(&config, loaded.report())?;
    for (protocol, count) in loaded.lacking_parsers(&config.engine.parsers) {
        console::warn(format_args!("{} can't match, since {protocol} is turned off", counted(count, "rule")));
    }
    if let (None, count @ 1..) = (&config.extract.folder, loaded.storing_files()) {
        console::warn(format_args!(
            "{} with filestore, but no folder to store in; give --extract",
            counted(count, "rule")
        ));
    }
    let in_force = config.captures.is_empty().then(|| RulesInForce::new(&loaded));
    let engine = rules::engine_builder(&config).build(loaded)?;

    let (started, reports) = (Instant::now(), Vec::from_iter(stats.iter_mut().chain(&mut rule_stats)));
    let (RunStats { counters, alerts, profile, undecoded, datasets, failure, .. }, signal) = match in_force {
        Some(rules) if config.service.takes_captures => {
            let counters = service::take_captures(&config, engine, rules, reports)?;
            new_folders.keep();
            return write_stats(stats, &counters, started);
        }
        Some(rules) => {
            let builder = sensor::builder(&config, engine, filter);
            (service::watch_interfaces(&config, builder, outputs, rules, reports)?, None)
        }
        None => {
            let builder =
                outputs.into_iter().fold(sensor::builder(&config, engine, filter), SensorBuilder::output);
            scan(&config, builder, captures, alert_pcap)?
        }
    };
    new_folders.keep();
    let has_read_frames = counters[Counter::Frames] > 0;
    let forgives = config.scan.forgives_damage && has_read_frames;
    let failure =
        failure.filter(|it| !(forgives && matches!(it, SensorError::UnreadCaptures))).map(Failure::from);
    if failure.as_ref().is_none_or(|failure| has_read_frames && !matches!(failure, Failure::ReaderLeft)) {
        summary::print(&counters, &alerts, &undecoded, started.elapsed());
        if config.profile_rules {
            crate::profile::print(profile.clone());
        }
    }
    replacement::save_datasets(datasets)?;
    if let Some(signal) = signal {
        failure.iter().filter(|failure| matches!(failure, Failure::Run(_))).for_each(console::error);
        console::warn("a signal stopped the scan, so the rest of its input was not read");
        return Err(Failure::Interrupted(signal));
    }
    if is_live || has_read_frames || failure.is_none() {
        write_stats(stats, &counters, started)?;
        rule_stats.map_or(Ok(()), |file| crate::profile::write_json(file, &profile, &alerts))?;
    }
    failure.map_or(Ok(()), Err)
}

fn check_input(config: &Config) -> Result<(), Failure> {
    let (has_files, takes_captures) = (!config.captures.is_empty(), config.service.takes_captures);
    let is_per_run = config.scan.alert_pcap.is_some() || config.profile_rules || config.rule_stats.is_some();
    let refusal = match () {
        () if takes_captures && (has_files || config.is_live()) => {
            "take-captures goes with neither --pcap nor --iface"
        }
        () if takes_captures && is_per_run => "take-captures can't write an alert pcap or time the rules",
        () if !takes_captures && has_files == config.is_live() => {
            "give either --pcap PATH or --iface NAME, or else --inline A:B or --nfqueue N"
        }
        () if config.service.daemon && has_files => "a scan of files can't run as a daemon",
        () if config.service.daemon && config.destinations().contains(&Destination::StandardOutput) => {
            "a daemon has no standard output; give --output"
        }
        () => return Ok(()),
    };
    Err(Failure::Usage(refusal.into()))
}

pub(super) fn write_stats(
    file: Option<Replacement>,
    counters: &Counters,
    started: Instant,
) -> Result<(), Failure> {
    let json = || nids::output::stats_json(counters, started.elapsed().as_secs());
    file.map_or(Ok(()), |file| file.replace_with(&format!("{}\n", json())))
}

/// With the signal that stopped it, if one did.
fn scan(
    config: &Config,
    builder: SensorBuilder,
    captures: Captures,
    alert_pcap: Option<Replacement>,
) -> Result<(RunStats, Option<i32>), Failure> {
    let pid_file = config.service.pid_file.as_deref().filter(|_| config.service.pid_file_in_scans);
    let _pid_file = pid_file.map(PidFile::create).transpose()?;
    let staged =
        alert_pcap.as_ref().map(|pcap| pcap.file().map(|file| AlertPcapFile::new(file, pcap.name())));
    let sensor = sensor::open_files(config, builder, captures, staged.transpose()?)?;
    // Its thread keeps the engine, too. Freeing tens of thousands of rules one by one would only delay the exit.
    let signal = interrupt::stop_on_signal(sensor.control())?;
    let mut stats = sensor.run();
    if let Some(pcap) = alert_pcap.filter(|_| stats.is_alert_pcap_whole) {
        let lack = (stats.frames_not_copied > 0).then(|| {
            let (name, frames) = (pcap.name(), counted(stats.frames_not_copied, "frame"));
            format!("{name} lacks {frames} of other link types than its first; a name that ends in .pcapng holds them all")
        });
        let complaint = pcap.commit().err().map(|failure| failure.to_string()).or(lack);
        stats.failure = complaint.map(SensorError::Io).or(stats.failure);
    }
    Ok((stats, signal.get().copied()))
}
