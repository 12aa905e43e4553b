//! Where an input's findings meet: they are merged into one order, decided, and written.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use nids::{Counter, Engine};
use nidsd_engine::{Merger, OrderedStage};
use nidsd_output::Source;
use nidsd_types::Event;

use super::report::{Findings, Opened};
use super::{AlertPcap, Progress, Report};
use crate::console;
use crate::failure::Failure;
use crate::run_stats::RunStats;
use crate::sink::Sink;

const ANTICIPATED_EVENTS: usize = 32;

/// Workers take turns at it, so a slow reader of the output holds them up, and nothing piles up.
pub(super) struct EventMerger<'a> {
    state: Mutex<State<'a>>,
    /// False once a write has failed.
    pub is_open: AtomicBool,
}

struct State<'a> {
    merger: Merger,
    ordered: OrderedStage,
    sink: &'a mut Sink,
    progress: &'a Progress,
    alert_pcap: Option<AlertPcap>,
    /// The current input's files so far.
    files: Vec<Opened>,
    total: RunStats,
}

impl<'a> EventMerger<'a> {
    pub fn new(
        engine: &Engine,
        sink: &'a mut Sink,
        progress: &'a Progress,
        alert_pcap: Option<AlertPcap>,
    ) -> Self {
        let (merger, ordered, total) = (Merger::new(1), engine.ordered_stage(), RunStats::default());
        let state = State { merger, ordered, sink, progress, alert_pcap, files: Vec::new(), total };
        Self { state: Mutex::new(state), is_open: AtomicBool::new(true) }
    }

    pub fn take(&self, report: Report) {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        match report {
            Report::End(run_stats) if !self.is_open.load(Relaxed) => state.total.add(*run_stats),
            _ if !self.is_open.load(Relaxed) => {}
            report => {
                if let Err(failure) = state.take(report) {
                    state.total.failure = Some(failure);
                    self.is_open.store(false, Relaxed);
                }
            }
        }
    }

    pub fn finish(self) -> RunStats {
        let State { alert_pcap, total, .. } = self.state.into_inner().unwrap_or_else(PoisonError::into_inner);
        let has_decoded_frames = total.counters[Counter::Frames] > total.counters[Counter::UnknownLink];
        let has_result = self.is_open.into_inner() && (has_decoded_frames || total.failure.is_none());
        let failure = alert_pcap.filter(|_| has_result).and_then(|pcap| pcap.finish().err());
        RunStats { failure: failure.or(total.failure), ..total }
    }
}

impl State<'_> {
    /// An error is one of writing.
    fn take(&mut self, report: Report) -> Result<(), Failure> {
        match report {
            Report::Begin { workers } => self.merger = Merger::new(workers),
            Report::Opened(file) => self.files.push(file),
            Report::Findings(findings) => return self.write(findings),
            Report::Warning(text) => self.progress.around_message(|| console::warn(text)),
            Report::Error(text) => {
                self.progress.around_message(|| console::error(text));
                self.total.failure = Some(Failure::Reported);
            }
            Report::End(run_stats) => {
                let counters = run_stats.counters.clone();
                self.total.add(*run_stats);
                self.total.counters += &self.ordered.finish();
                let files = std::mem::take(&mut self.files);
                if let Some(pcap) = &mut self.alert_pcap {
                    pcap.copy_flows(&files, &counters)?;
                }
            }
        }
        Ok(())
    }

    fn write(
        &mut self,
        Findings { worker, findings, watermark, may_stall }: Findings,
    ) -> Result<(), Failure> {
        let Self { merger, ordered, sink, progress, alert_pcap, files, .. } = self;
        let mut events = ordered.decide_all(merger.add(worker, findings, watermark));
        let has_events = !events.is_empty();
        let mut write_all = || {
            for events in events.chunks_mut(ANTICIPATED_EVENTS) {
                sink.anticipate(events);
                for event in events {
                    if let (Some(pcap), Event::Alert(alert)) = (alert_pcap.as_mut(), &*event) {
                        pcap.add_flow(alert);
                    }
                    let name = locate(event, files).map(|file| file.path.to_string_lossy());
                    sink.write(event, Source { capture_file: name.as_deref(), interface: None })?;
                }
            }
            if may_stall || progress.is_watched() { sink.flush() } else { Ok(()) }
        };
        if has_events { progress.around_events(write_all) } else { write_all() }
    }
}

/// Finds the file that holds an event's packet, and makes its number count from that file's start.
fn locate<'a>(event: &mut Event, files: &'a [Opened]) -> Option<&'a Opened> {
    let context = match event {
        Event::Alert(alert) => &mut alert.context,
        Event::Transaction(context) | Event::Flow(context, _) => context,
    };
    let after = files.partition_point(|file| file.packets_before < context.packet_number);
    files.get(after.saturating_sub(1)).inspect(|file| context.packet_number -= file.packets_before)
}
