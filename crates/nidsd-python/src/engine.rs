//! Compiled rules, and the scans of files that they can start.

use std::fs::File;
use std::io::{self, BufReader, BufWriter};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use nids::output::{Format, Formatter, Style};
use nids::sensor::{Destination, Output, OutputSettings, SensorBuilder, SensorError};
use nids::split::{Shard, Task, TaskRunner, Work};
use nids::{Backend, Sensor};
use pyo3::prelude::*;

use crate::background;
use crate::captures::{self, Capture, Place};
use crate::errors::{self, OutputError, SettingError};
use crate::pool::Pool;
use crate::rules::Rules;
use crate::running::{Notices, Running};
use crate::scanner::Scanner;
use crate::settings::{self, Settings};

#[pyclass(frozen, module = "nidsd._native")]
pub struct Engine {
    engine: Arc<nids::Engine>,
    style: Style,
    runners: Arc<Pool<TaskRunner>>,
}

fn create(path: &Path) -> PyResult<File> {
    File::create(path)
        .map_err(|error| OutputError::new_err(format!("can't write to {}: {error}", path.display())))
}

impl Engine {
    fn output(&self, path: PathBuf) -> OutputSettings {
        let mut output = OutputSettings::new(Destination::File(path), Format::Eve);
        output.style = self.style.clone();
        output
    }

    fn start_task(&self, work: Work, output: PathBuf, filter: Option<&str>) -> PyResult<Running> {
        let mut task = Task::new(work, self.output(output)).map_err(errors::of_sensor)?;
        task.filter = settings::filter(filter)?;
        let (engine, runners, notices) = (self.engine.clone(), self.runners.clone(), Notices::default());
        let (is_stopping, observer) = (task.is_stopping.clone(), Arc::new(notices.clone()));
        Running::start(
            notices,
            move || is_stopping.store(true, Relaxed),
            move || runners.with(|| engine.task_runner(), |runner| runner.run(task, observer)),
        )
    }
}

#[pymethods]
impl Engine {
    #[new]
    fn new(py: Python<'_>, rules: &Rules, settings: &Settings) -> PyResult<Self> {
        let load = rules.loader(settings.engine.reporting.rule_text);
        let builder = nids::Engine::builder().backend(Backend::Cpu).settings(settings.engine.clone());
        let engine = background::run(py, || builder.build(load()?))?.map_err(errors::of_library)?;
        Ok(Self { engine: Arc::new(engine), style: settings.style.clone(), runners: Arc::new(Pool::new()) })
    }

    fn scanner(&self, name: String) -> PyResult<Scanner> {
        let scanner = self.engine.scanner().map_err(errors::of_library)?;
        Ok(Scanner::new(scanner, Formatter::new(Format::Eve, self.style.clone()), name))
    }

    fn scan(
        &self,
        py: Python<'_>,
        captures: Vec<Capture>,
        one_stream: Option<bool>,
        workers: Option<NonZeroUsize>,
        output: PathBuf,
        filter: Option<&str>,
    ) -> PyResult<Running> {
        let (notices, output) =
            (Notices::default(), Output::open(self.output(output)).map_err(errors::of_sensor)?);
        let mut builder = Sensor::builder(self.engine.clone()).output(output).observer(notices.clone());
        builder = workers.into_iter().fold(builder, SensorBuilder::workers);
        builder = settings::filter(filter)?.into_iter().fold(builder, SensorBuilder::filter);
        let scan = captures::scan_settings(captures, one_stream);
        let sensor = py.detach(|| builder.open_files(scan)).map_err(errors::of_library)?;
        let control = sensor.control();
        Running::start(notices, move || control.stop(), move || Ok(sensor.run()))
    }

    fn scan_streams(
        &self,
        streams: Vec<Vec<Capture>>,
        output: PathBuf,
        filter: Option<&str>,
    ) -> PyResult<Running> {
        self.start_task(Work::Streams(streams.into_iter().map(captures::listed).collect()), output, filter)
    }

    fn scan_shard(
        &self,
        stream: Vec<Capture>,
        shard: (usize, usize),
        output: PathBuf,
        pending: PathBuf,
        filter: Option<&str>,
    ) -> PyResult<Running> {
        let shard =
            Shard::new(shard.0, shard.1).ok_or_else(|| SettingError::new_err("there is no such shard"))?;
        self.start_task(
            Work::Shard(captures::listed(stream), shard, Box::new(create(&pending)?)),
            output,
            filter,
        )
    }

    fn decide_pending(&self, pending: Vec<Place>, output: PathBuf) -> PyResult<Running> {
        let (engine, output) = (self.engine.clone(), BufWriter::new(create(&output)?));
        let decide = move || {
            let shards = pending.iter().map(|place| place.open(0).map(BufReader::new));
            engine.decide_pending(shards.collect::<io::Result<_>>()?, output)
        };
        let blame = |error| SensorError::Io(format!("can't decide the pending events: {error}"));
        // Closing the output is what stops it.
        Running::start(Notices::default(), || {}, move || decide().map_err(blame))
    }
}
