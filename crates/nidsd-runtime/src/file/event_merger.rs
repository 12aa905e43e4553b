//! Where an input's findings meet: they are merged into one order, decided, and written.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use nidsd_capture::live::now;
use nidsd_engine::{Merger, OrderedStage};
use nidsd_output::Source;
use nidsd_types::{Counter, Event};

use super::alert_pcap::AlertPcap;
use super::message::{Message, Opened};
use crate::error::SensorError;
use crate::events::EventWriter;
use crate::observer::{Notice, Observer};
use crate::stats::RunStats;
use crate::worker::Findings;

const ANTICIPATED_EVENTS: usize = 32;

/// Workers take turns at it, so a slow reader of the output holds them up, and nothing piles up.
pub(super) struct EventMerger<'a> {
    merger: Merger,
    ordered: OrderedStage,
    writer: EventWriter,
    /// A person reads events as they come, so they don't wait in a buffer.
    has_terminal: bool,
    observer: &'a dyn Observer,
    is_stopping: &'a AtomicBool,
    has_write_failed: bool,
    alert_pcap: Option<AlertPcap>,
    /// The current input's files so far.
    files: Vec<Opened>,
    total: RunStats,
    started: Instant,
}

impl<'a> EventMerger<'a> {
    pub fn new(
        ordered: OrderedStage,
        writer: EventWriter,
        observer: &'a dyn Observer,
        is_stopping: &'a AtomicBool,
        alert_pcap: Option<AlertPcap>,
    ) -> Self {
        Self {
            merger: Merger::new(1),
            ordered,
            has_terminal: writer.outputs.has_terminal(),
            writer,
            observer,
            is_stopping,
            has_write_failed: false,
            alert_pcap,
            files: Vec::new(),
            total: RunStats::default(),
            started: Instant::now(),
        }
    }

    /// A failed write stops the scan. After it, only counters are taken.
    pub fn take(&mut self, message: Message) {
        let outcome = match message {
            Message::End(stats) => self.end_input(*stats),
            _ if self.has_write_failed => return,
            Message::Begin { workers } => return self.merger = Merger::new(workers),
            Message::Opened(file) => {
                self.observer.file_opened(&file.name, file.packets_before);
                return self.files.push(file);
            }
            Message::Findings(findings) => self.write(findings),
            Message::Notice(notice) => {
                if let Notice::Error(_) = notice {
                    self.total.failure = Some(SensorError::UnreadCaptures);
                }
                return self.observer.notice(notice);
            }
        };
        outcome.unwrap_or_else(|error| self.abort(error));
    }

    pub fn abort(&mut self, error: SensorError) {
        (self.total.failure, self.has_write_failed) = (Some(error), true);
        self.is_stopping.store(true, Relaxed);
    }

    pub fn finish(self) -> RunStats {
        let Self { alert_pcap, mut total, mut writer, ordered, .. } = self;
        total.datasets = ordered.datasets_to_save();
        let has_decoded_frames = total.counters[Counter::Frames] > total.counters[Counter::UnknownLink];
        let has_result = !self.is_stopping.load(Relaxed) && (has_decoded_frames || total.failure.is_none());
        match alert_pcap.filter(|_| has_result).map(AlertPcap::finish) {
            Some(Ok(left_out)) => (total.is_alert_pcap_whole, total.frames_not_copied) = (true, left_out),
            Some(Err(error)) => total.failure = Some(error),
            None => {}
        }
        let uptime = self.started.elapsed().as_secs();
        writer.outputs.each(|output| output.write_stats(now(), uptime, &total.counters, false));
        writer.close(&mut total);
        total
    }

    fn end_input(&mut self, mut stats: RunStats) -> Result<(), SensorError> {
        let (counters, files) = (stats.counters.clone(), std::mem::take(&mut self.files));
        for miss in &mut stats.near_misses {
            miss.capture = locate(&mut miss.packet_number, &files).map(|file| file.name.clone());
        }
        self.total.add(stats);
        self.total.counters += &self.ordered.finish();
        let pcap = self.alert_pcap.as_mut().filter(|_| !self.is_stopping.load(Relaxed));
        pcap.map_or(Ok(()), |pcap| pcap.copy_flows(&files, &counters))
    }

    fn write(
        &mut self,
        Findings { worker, findings, watermark, must_flush }: Findings,
    ) -> Result<(), SensorError> {
        let Self { merger, ordered, writer, has_terminal, observer, alert_pcap, files, .. } = self;
        let mut events = ordered.decide_all(merger.add(worker, findings, watermark));
        let is_for_terminal = *has_terminal && !events.is_empty();
        let mut write_all = || {
            for events in events.chunks_mut(ANTICIPATED_EVENTS) {
                writer.anticipate(events);
                for event in events {
                    if let (Some(pcap), Event::Alert(alert)) = (alert_pcap.as_mut(), &*event) {
                        pcap.add_flow(alert);
                    }
                    let capture_file =
                        locate(&mut event.context_mut().packet_number, files).map(|file| &*file.name);
                    writer.write(event, Source { capture_file, interface: None })?;
                }
            }
            if must_flush || is_for_terminal { writer.flush() } else { Ok(()) }
        };
        if !is_for_terminal {
            return write_all();
        }
        let mut outcome = Ok(());
        observer.around_terminal_write(&mut || outcome = write_all());
        outcome
    }
}

/// Finds the file that holds a packet, and makes its number count from that file's start.
pub(super) fn locate<'a>(packet_number: &mut u64, files: &'a [Opened]) -> Option<&'a Opened> {
    let after = files.partition_point(|file| file.packets_before < *packet_number);
    files.get(after.saturating_sub(1)).inspect(|file| *packet_number -= file.packets_before)
}
