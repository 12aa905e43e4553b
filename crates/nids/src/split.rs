//! One scan, divided between processes or machines, with the same events as one process gives.
//!
//! | Step | Call |
//! |---|---|
//! | Find the files that are pieces of one capture | [`streams`] |
//! | Scan some streams, or one [`Shard`] of a stream's address pairs | [`TaskRunner::run`] |
//! | Apply thresholds, host bits and tags to what a stream's shards left pending | [`Engine::decide_pending`] |
//!
//! Rules that [change a dataset](crate::Rules::changing_dataset) need all streams in one task, and no shards.
//!
//! ```
//! use std::fs::{self, File};
//! use std::sync::Arc;
//!
//! use nids::output::Format;
//! use nids::sensor::{Captures, Destination, OutputSettings};
//! use nids::split::{Shard, Task, Work};
//! use nids::{Engine, RulesBuilder};
//!
//! # std::env::set_current_dir("../..")?;
//! let once = "alert tcp any any -> any any (threshold: type limit, track by_rule, count 1, seconds 3600; sid:1;)";
//! let engine = Engine::builder().build(RulesBuilder::new().text("mine.rules", once).load()?)?;
//! let (folder, mut runner, mut pending) = (tempfile::tempdir()?, engine.task_runner(), Vec::new());
//! for index in 0..2 {
//!     let (shard, path) = (Shard::new(index, 2).unwrap(), folder.path().join(index.to_string()));
//!     let work = Work::Shard(Captures::list(["examples/demo.pcap"]), shard, Box::new(File::create(&path)?));
//!     let output = OutputSettings::new(Destination::StandardOutput, Format::Eve);
//!     assert!(runner.run(Task::new(work, output)?, Arc::new(drop))?.failure.is_none());
//!     pending.push(fs::read(path)?);
//! }
//! let stats = engine.decide_pending(pending.iter().map(Vec::as_slice).collect(), std::io::stdout())?;
//! assert_eq!(stats.alerts[0].count, 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::io::{self, BufRead, Write};

pub use nidsd_runtime::split::{CaptureStore, Shard, Task, TaskRunner, Work, streams};
use nidsd_runtime::{RunStats, split};

use crate::engine::Engine;

impl Engine {
    /// A runner for one thread, with a [memory budget](crate::Settings::memory) of its own.
    pub fn task_runner(&self) -> TaskRunner {
        TaskRunner::new(self.detect_engine(), self.settings())
    }

    /// Takes the pending events of every shard of one stream, and writes to `out` those that are raised. The shards
    /// must have run with the same rules and settings as this engine, and the same version of nidsd.
    pub fn decide_pending(&self, shards: Vec<impl BufRead>, out: impl Write) -> io::Result<RunStats> {
        split::decide_pending(&self.rules, self.settings(), shards, out)
    }
}
