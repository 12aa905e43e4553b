//! Scans files or watches interfaces.

use std::fs::File;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::path::Path;
use std::time::Instant;

use nids::Counter;
use nidsd_capture::Filter;

use crate::config::Config;
use crate::failure::Failure;
use crate::harvest::Harvest;
use crate::rules::Generation;
use crate::sink::{self, Sink};
use crate::{files, live, rules, summary};

pub fn run(config: &Config) -> Result<(), Failure> {
    let is_live = !config.interfaces.is_empty();
    if is_live != config.captures.is_empty() {
        return Err(Failure::Usage("give either --pcap PATH or --iface NAME".into()));
    }
    let filter = filter(config)?;
    let mut config = config.clone();
    config.fit_to(sink::format(&config))?;
    let mut sink = Sink::open(&config)?;
    // Opened now, so that a wrong path doesn't cost a day's counters.
    let stats = config.stats.as_deref().map(|path| File::create(path).map_err(blame(path))).transpose()?;
    config.engine.settle_after = is_live.then_some(live::SETTLE_AFTER);
    let loaded = rules::builder(&config).load()?;
    rules::announce(&config, loaded.report())?;
    let rules = Generation::new(loaded, |rules| rules::engine_builder(&config).build(rules))?;

    let started = Instant::now();
    let Harvest { mut counters, profile, failure, .. } = if is_live {
        live::watch(rules, &config, filter, &mut sink)?
    } else {
        let workers = config.file_workers();
        // Freeing tens of thousands of rules one by one would only delay the exit.
        files::scan(&ManuallyDrop::new(rules).engine, &config, workers, filter, &mut sink)?
    };
    let failure = failure.or(sink.close(&mut counters).err());
    let has_read_frames = counters[Counter::Frames] > 0;
    if failure.as_ref().is_none_or(|failure| has_read_frames && !matches!(failure, Failure::ReaderLeft)) {
        summary::print(&counters, &sink.tally, started.elapsed());
        if config.profile_rules {
            crate::profile::print(profile);
        }
    }
    if let Some((mut file, path)) = stats.zip(config.stats.as_deref()) {
        writeln!(file, "{}", nidsd_output::stats_json(&counters, started.elapsed().as_secs()))
            .map_err(blame(path))?;
    }
    failure.map_or(Ok(()), Err)
}

pub(super) fn filter(config: &Config) -> Result<Option<Filter>, Failure> {
    config.filter.as_deref().map(Filter::new).transpose().map_err(|error| Failure::Usage(error.to_string()))
}

fn blame(path: &Path) -> impl Fn(std::io::Error) -> Failure {
    move |error| Failure::of_write(&path.display().to_string(), &error)
}
