//! Takes out of a shard's findings those that depend on other shards.

use std::io::{self, BufWriter, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use foldhash::HashMap;
use nidsd_detect::Ruleset;
use nidsd_engine::{Finding, Merger, Settings};
use nidsd_output::{Formatter, Source};
use nidsd_types::Event;

use super::pending::{self, Pending, Question};
use crate::file::event_merger::locate;
use crate::file::message::{Message, Opened};

/// What an open flow has matched so far.
#[derive(Default)]
struct Matches {
    has_alerted: bool,
    has_pending: bool,
}

pub(super) struct Deferral<'a> {
    /// Each conditional rule's place among them, by its address.
    places: HashMap<usize, usize>,
    /// By flow id. `None` unless flows are logged, which say whether they alerted.
    flows: Option<HashMap<u64, Matches>>,
    merger: Merger,
    files: Vec<Opened>,
    formatter: Formatter,
    out: BufWriter<Box<dyn Write + Send>>,
    outcome: io::Result<()>,
    is_stopping: &'a AtomicBool,
}

impl<'a> Deferral<'a> {
    pub fn new(
        rules: &Ruleset,
        settings: &Settings,
        formatter: Formatter,
        out: Box<dyn Write + Send>,
        is_stopping: &'a AtomicBool,
    ) -> Self {
        let mut out = BufWriter::new(out);
        Self {
            places: rules.conditional_rules().map(|rule| Arc::as_ptr(rule).addr()).zip(0..).collect(),
            flows: settings.reporting.logs.contains("flow").then(HashMap::default),
            merger: Merger::new(1),
            files: Vec::new(),
            formatter,
            outcome: pending::write_start(&mut out),
            out,
            is_stopping,
        }
    }

    /// The message, without the findings that are now pending.
    pub fn sift(&mut self, mut message: Message) -> Message {
        match &mut message {
            Message::Opened(Opened { path, name, packets_before, .. }) => {
                let (path, name, packets_before) = (path.clone(), name.clone(), *packets_before);
                self.files.push(Opened { path, name, packets_before, copy: None });
            }
            Message::Findings(found) => {
                let findings = std::mem::take(&mut found.findings);
                found.findings = self.merger.add(0, findings, found.watermark).collect();
                found.findings.retain_mut(|finding| self.is_final(finding));
            }
            _ => {}
        }
        message
    }

    /// After a failed write, the scan has been stopped and the file has no end.
    pub fn finish(&mut self) -> io::Result<()> {
        std::mem::replace(&mut self.outcome, Ok(()))?;
        pending::write_end(&mut self.out)
    }

    /// Defers the finding, unless this shard alone can decide it.
    fn is_final(&mut self, finding: &mut Finding) -> bool {
        let place = finding.conditional_rule().map(|rule| self.places[&std::ptr::from_ref(rule).addr()]);
        let (question, texts, is_final) = match &finding.event {
            Event::Alert(alert) => {
                if let Some(flow) = self.flows.as_mut().map(|flows| flows.entry(alert.flow_id).or_default()) {
                    flow.has_alerted |= place.is_none();
                    flow.has_pending |= place.is_some();
                }
                let Some(place) = place else { return true };
                (Question::Alert(place), [Vec::new(), self.text(&mut finding.event)], false)
            }
            Event::Packet(.., frame) => {
                (Question::Packet(frame.len()), [Vec::new(), self.text(&mut finding.event)], false)
            }
            Event::Flow(flow, _) => match self.flows.as_mut().and_then(|flows| flows.remove(&flow.flow_id)) {
                None | Some(Matches { has_pending: false, .. }) => return true,
                // Its event is final, but whoever decides must be told to forget the flow.
                Some(Matches { has_alerted: true, .. }) => (Question::Flow, Default::default(), true),
                Some(_) => {
                    (Question::Flow, [false, true].map(|it| self.flow_text(&mut finding.event, it)), false)
                }
            },
            _ => return true,
        };
        let (order, clock, context) = (finding.order, finding.clock, finding.event.context().clone());
        if self.outcome.is_ok() {
            self.outcome = Pending { order, clock, question, context, texts }.write(&mut self.out);
        }
        self.is_stopping.fetch_or(self.outcome.is_err(), Relaxed);
        is_final
    }

    fn flow_text(&mut self, event: &mut Event, has_alerted: bool) -> Vec<u8> {
        if let Event::Flow(_, end) = event {
            end.has_alerted = has_alerted;
        }
        self.text(event)
    }

    /// The text counts packets from the start of their file, while the event goes on counting through the stream.
    fn text(&mut self, event: &mut Event) -> Vec<u8> {
        let (in_stream, mut text) = (event.context().packet_number, Vec::new());
        let capture_file =
            locate(&mut event.context_mut().packet_number, &self.files).map(|file| &*file.name);
        self.formatter.write(event, Source { capture_file, interface: None }, &mut text);
        event.context_mut().packet_number = in_stream;
        text
    }
}
