//! Scans files or watches interfaces.

use std::io::Write;
use std::path::PathBuf;
use std::time::Instant;

use nids::sensor::{AlertPcapFile, Captures, RunStats, SensorBuilder, SensorError, counted};
use nids::{Counter, SavedDataset};

use crate::config::Config;
use crate::failure::Failure;
use crate::replacement::{LOG_MODE, PACKET_MODE, Replacement};
use crate::service::RulesInForce;
use crate::{console, interrupt, output, overlap, rules, sensor, service, summary};

pub fn run(config: &Config) -> Result<(), Failure> {
    let is_live = config.is_live();
    if is_live != config.captures.is_empty() {
        return Err(Failure::Usage("give either --pcap PATH or --iface NAME".into()));
    }
    let filter = sensor::filter(config)?;
    let mut config = config.clone();
    config.fit_to(output::format(&config))?;
    // All the inputs are known only once the rules are read, and until then nothing is written.
    let (loaded, captures) = (rules::builder(&config).load()?, Captures::list(&config.captures));
    overlap::check(&config, &loaded, captures.paths())?;
    // Tried now, so that a wrong path doesn't cost a day's results.
    let prepare = |path: &Option<PathBuf>, mode| {
        path.as_deref().map(|path| Replacement::prepare(path, mode)).transpose()
    };
    let (mut stats, alert_pcap) =
        (prepare(&config.stats, LOG_MODE)?, prepare(&config.scan.alert_pcap, PACKET_MODE)?);
    for path in loaded.saved_files() {
        Replacement::prepare(path, LOG_MODE)?;
    }
    let output = output::open(&config)?;
    rules::announce(&config, loaded.report())?;
    let in_force = is_live.then(|| RulesInForce::new(&loaded));
    let builder = sensor::builder(&config, rules::engine_builder(&config).build(loaded)?, filter);

    let started = Instant::now();
    let (RunStats { counters, alerts, profile, undecoded, datasets, failure, .. }, signal) = match in_force {
        Some(rules) => (service::run(&config, builder, output, rules, stats.as_mut())?, None),
        None => scan(&config, builder.output(output), captures, alert_pcap)?,
    };
    let failure = failure.map(Failure::from);
    let has_read_frames = counters[Counter::Frames] > 0;
    if failure.as_ref().is_none_or(|failure| has_read_frames && !matches!(failure, Failure::ReaderLeft)) {
        summary::print(&counters, &alerts, &undecoded, started.elapsed());
        if config.profile_rules {
            crate::profile::print(profile);
        }
    }
    for SavedDataset { path, text, .. } in datasets {
        let file = Replacement::prepare(&path, LOG_MODE)?;
        file.file()?.write_all(text.as_bytes()).map_err(|error| file.blame(&error))?;
        file.commit()?;
    }
    if let Some(signal) = signal {
        failure.iter().filter(|failure| matches!(failure, Failure::Run(_))).for_each(console::error);
        console::warn("a signal stopped the scan, so the rest of its input was not read");
        return Err(Failure::Interrupted(signal));
    }
    if let Some(stats) = stats.filter(|_| is_live || has_read_frames || failure.is_none()) {
        let json = nids::output::stats_json(&counters, started.elapsed().as_secs());
        writeln!(stats.file()?, "{json}").map_err(|error| stats.blame(&error))?;
        stats.commit()?;
    }
    failure.map_or(Ok(()), Err)
}

/// With the signal that stopped it, if one did.
fn scan(
    config: &Config,
    builder: SensorBuilder,
    captures: Captures,
    alert_pcap: Option<Replacement>,
) -> Result<(RunStats, Option<i32>), Failure> {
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
