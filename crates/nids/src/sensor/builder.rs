use std::num::NonZeroUsize;
use std::sync::Arc;

use nidsd_capture::Filter;
use nidsd_runtime::{Detection, FileScan, LiveCapture, LiveSettings, Observer, Output, ScanSettings, Setup};
use nidsd_types::Event;

use super::control::{Control, EngineDetection, Target};
use super::run::{Input, Sensor};
use crate::engine::Engine;
use crate::error::Error;
use crate::rules::RulesBuilder;

/// The choices that go into a [`Sensor`]. End with [`Self::open_files`] or [`Self::open_interfaces`].
#[derive(Debug)]
#[must_use]
pub struct SensorBuilder {
    engine: Arc<Engine>,
    setup: Setup,
}

impl Sensor {
    /// Starts from no outputs, no filter, and a worker for each allowed core or, live, for each queue.
    /// Sensors can share an engine through an [`Arc`].
    pub fn builder(engine: impl Into<Arc<Engine>>) -> SensorBuilder {
        SensorBuilder { engine: engine.into(), setup: Setup::default() }
    }
}

impl SensorBuilder {
    /// The number of inspection threads. They share [`Settings::memory`](crate::Settings::memory).
    pub fn workers(mut self, count: NonZeroUsize) -> Self {
        self.setup.workers = Some(count.get());
        self
    }

    /// A budget for the whole process, in place of [`Settings::memory`](crate::Settings::memory). Traffic gets what
    /// is left after the process's peak so far, the workers, rings and queues. If that is too little, opening fails.
    /// For that peak to include a GPU's tables, turn [`GpuSettings::background`](crate::GpuSettings::background) off.
    pub fn process_memory(mut self, bytes: usize) -> Self {
        self.setup.memory = Some(bytes);
        self
    }

    /// Inspects only the frames that this tcpdump filter keeps.
    pub fn filter(mut self, filter: Filter) -> Self {
        self.setup.filter = Some(filter);
        self
    }

    /// Adds an output. Each gets the events of its [kinds](super::OutputSettings::kinds) that its format can show.
    pub fn output(mut self, output: Output) -> Self {
        self.setup.outputs.push(output);
        self
    }

    /// Adds a function that is given every event, one at a time and in the order of the outputs. The workers wait
    /// for a slow one, and a live sensor then drops frames.
    pub fn on_event(mut self, handler: impl FnMut(&Event) + Send + 'static) -> Self {
        self.setup.handlers.push(Box::new(handler));
        self
    }

    /// Who is told of warnings and progress. By default, nobody.
    pub fn observer(mut self, observer: impl Observer + 'static) -> Self {
        self.setup.observer = Arc::new(observer);
        self
    }

    /// A sensor that scans capture files.
    pub fn open_files(self, scan: ScanSettings) -> Result<Sensor, Error> {
        // Finding the alerting flows again takes only their tracking.
        let without_rules =
            || Engine::builder().settings(self.engine.settings().clone()).build(RulesBuilder::new().load()?);
        let no_rules = scan.alert_pcap.is_some().then(without_rules).transpose()?;
        let no_rules = no_rules.as_ref().map(EngineDetection);
        let no_rules = no_rules.as_ref().map(|detection| detection as &dyn Detection);
        let scan = FileScan::new(scan, self.setup, &EngineDetection(&self.engine), no_rules)?;
        let control = Control::new(self.engine, Target::Files(scan.stop_flag()));
        Ok(Sensor { input: Input::Files(Box::new(scan)), control })
    }

    /// A sensor that watches interfaces, or stands inline on a [bridge](LiveSettings::bridge) or on
    /// [netfilter's queues](LiveSettings::nfqueue). Its engine must be [live](crate::EngineBuilder::live), and to
    /// block it needs [`Settings::inline`](crate::Settings::inline).
    ///
    /// ```no_run
    /// use nids::sensor::LiveSettings;
    /// use nids::{Engine, Inline, RulesBuilder, Sensor, Settings};
    ///
    /// let mut settings = Settings::default();
    /// settings.inline = Some(Inline::default());
    /// let engine = Engine::builder().settings(settings).live().build(RulesBuilder::new().path("rules").load()?)?;
    /// let stats = Sensor::builder(engine).open_interfaces(&LiveSettings::bridge("eth1", "eth2"))?.run();
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// This does all that needs privileges and starts no thread, so they can be dropped before [`Sensor::run`],
    /// except that verdicts on a queue take `CAP_NET_ADMIN`.
    /// Frames gather in the rings from here on.
    pub fn open_interfaces(self, settings: &LiveSettings) -> Result<Sensor, Error> {
        if !self.engine.settings().is_live() {
            return Err(Error::NotLive);
        }
        let capture = LiveCapture::open(settings, self.setup, &EngineDetection(&self.engine))?;
        let control = Control::new(self.engine, Target::Live(capture.control()));
        Ok(Sensor { input: Input::Live(Box::new(capture)), control })
    }
}
