//! Scans files or watches interfaces.

use std::io::Write;
use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::time::Instant;

use nids::Counter;
use nidsd_capture::Filter;

use crate::config::Config;
use crate::failure::Failure;
use crate::files::Listed;
use crate::replacement::{LOG_MODE, PACKET_MODE, Replacement};
use crate::rules::Generation;
use crate::run_stats::RunStats;
use crate::sink::{self, Sink};
use crate::{files, live, overlap, rules, summary};

pub fn run(config: &Config) -> Result<(), Failure> {
    let is_live = !config.interfaces.is_empty();
    if is_live != config.captures.is_empty() {
        return Err(Failure::Usage("give either --pcap PATH or --iface NAME".into()));
    }
    let filter = filter(config)?;
    let mut config = config.clone();
    config.fit_to(sink::format(&config))?;
    config.engine.settle_after = is_live.then_some(live::SETTLE_AFTER);
    // All the inputs are known only once the rules are read, and until then nothing is written.
    let (loaded, captures) = (rules::builder(&config).load()?, files::list(&config.captures));
    overlap::check(&config, loaded.files(), captures.iter().map(Listed::stored_at))?;
    // Tried now, so that a wrong path doesn't cost a day's results.
    let prepare = |path: &Option<PathBuf>, mode| {
        path.as_deref().map(|path| Replacement::prepare(path, mode)).transpose()
    };
    let (mut stats, alert_pcap) =
        (prepare(&config.stats, LOG_MODE)?, prepare(&config.scan.alert_pcap, PACKET_MODE)?);
    let mut sink = Sink::open(&config)?;
    rules::announce(&config, loaded.report())?;
    let rules = Generation::new(loaded, |rules| rules::engine_builder(&config).build(rules))?;

    let started = Instant::now();
    let RunStats { mut counters, profile, failure, .. } = if is_live {
        live::watch(rules, &config, filter, &mut sink, stats.as_mut())?
    } else {
        let scan = files::Scan { captures, workers: config.file_workers(), filter, alert_pcap };
        // Freeing tens of thousands of rules one by one would only delay the exit.
        scan.run(&ManuallyDrop::new(rules).engine, &config, &mut sink)?
    };
    let failure = failure.or(sink.close(&mut counters).err());
    let has_read_frames = counters[Counter::Frames] > 0;
    if failure.as_ref().is_none_or(|failure| has_read_frames && !matches!(failure, Failure::ReaderLeft)) {
        summary::print(&counters, &sink.tally, started.elapsed());
        if config.profile_rules {
            crate::profile::print(profile);
        }
    }
    if let Some(stats) = stats.filter(|_| is_live || has_read_frames || failure.is_none()) {
        let json = nidsd_output::stats_json(&counters, started.elapsed().as_secs());
        writeln!(stats.file()?, "{json}").map_err(|error| stats.blame(&error))?;
        stats.commit()?;
    }
    failure.map_or(Ok(()), Err)
}

pub(super) fn filter(config: &Config) -> Result<Option<Filter>, Failure> {
    config.filter.as_deref().map(Filter::new).transpose().map_err(|error| Failure::Usage(error.to_string()))
}
