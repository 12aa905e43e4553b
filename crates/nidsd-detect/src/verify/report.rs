//! Takes a job's steps to the logs, and logs its transactions.

use nidsd_protocols::{FrameNote, Part, ProtocolId, RecordSpan, RecordSpec, is_frame};
use nidsd_types::{Direction, Event, Record, RecordValues};

use super::detect_context::DetectContext;
use super::finding::Finding;
use super::tx_log::{has_piece_of, keep};
use crate::Logs;
use crate::jobs::Step;

/// Unanswered requests beyond this are logged without their responses.
const MOST_OPEN: usize = 64;
/// After this many packets with no reply, the tap is taken to lack the server's side.
const LONGEST_UNANSWERED_RUN: u32 = 9;
/// More messages than fit in a window.
const MOST_UNSETTLED: usize = 512;
const FEW_ENTRIES: usize = 4;

impl<'a> DetectContext<'a, '_> {
    /// Files a job's transactions, gives its alerts from `first_finding` on their context, and logs what ended.
    #[inline]
    pub(super) fn report(&mut self, steps: &[Step], first_finding: usize) {
        let (mut has_filed, mut has_closed, mut frame, mut end) = (false, false, None, None);
        let (mut has_logged_message, mut summary, mut has_flow) = (false, None, true);
        let (mut has_violations, mut has_file_news) = (false, false);
        for step in steps {
            match step {
                Step::Part { part, .. } if is_frame(self.jobs.parts[*part as usize].transaction) => {
                    self.log_frame(&self.jobs.parts[*part as usize])
                }
                Step::Part { part, .. } => {
                    let part = &self.jobs.parts[*part as usize];
                    has_file_news |= part.has_file_notes || (part.last && self.flow.tx_log.files.is_some());
                    let history = &mut self.flow.history;
                    history.transactions =
                        history.transactions.max((part.transaction as u32).saturating_add(1));
                    history.first_protocol.get_or_insert(part.protocol);
                    if self.reporting_plan.logs.anomaly {
                        self.log_violations(part);
                    }
                    match self.reporting_plan.record_of(part) {
                        Some((RecordSpec { span: RecordSpan::Message, .. }, _)) => {
                            has_logged_message |= self.reporting_plan.logs.protocols.contains(part.protocol)
                        }
                        Some(kept) if part.last || !part.fields.is_empty() || has_piece_of(part, kept.1) => {
                            self.flow.tx_log.add(
                                part,
                                self.jobs.fields_of(part),
                                kept,
                                self.jobs.batch.bytes(),
                            );
                            has_filed = true;
                        }
                        _ => {}
                    }
                }
                Step::Frame { link, bytes } => {
                    frame = Some((*link, self.jobs.bytes(bytes)));
                    if self.reporting_plan.reporting.ethernet {
                        self.note_ether(*link, self.jobs.bytes(bytes));
                    }
                }
                Step::Break { gap: 0, direction } => {
                    self.flow
                        .tx_log
                        .entries
                        .iter_mut()
                        .for_each(|entry| entry.has_ended[direction.index()] = true);
                    has_closed = true;
                }
                Step::Break { direction, .. } => self.flow.history.has_gap[direction.index()] = true,
                &Step::Tunnel { direction, at } => {
                    let packets = self.flow.tx_log.last_packets.get_or_insert_default();
                    packets[direction.index()].tunnel = Some(self.jobs.tunnels[at as usize]);
                }
                &Step::Limit(place) => self.log_limit(place.into()),
                Step::Anomalies => has_violations = true,
                Step::Flowless => has_flow = false,
                &Step::MayBeTagged(direction) => self.offer_to_tags(direction, frame),
                &Step::Summary(at) => summary = Some(at),
                Step::EndFlow(how) => end = Some(*how),
                _ => {}
            }
        }
        if first_finding < self.evaluator.findings.len() || frame.is_some() {
            self.describe_alerts(steps, first_finding, frame);
        }
        if has_file_news
            || first_finding < self.evaluator.findings.len()
            || (end.is_some() && self.flow.tx_log.files.is_some())
        {
            self.report_files(steps, first_finding, end.is_some());
        }
        if has_filed && self.job.stamp.vlans.layers() > 0 && self.reporting_plan.logs != Logs::default() {
            self.note_vlans();
        }
        if has_violations {
            self.log_packet_violations(frame);
        }
        if !has_flow {
            self.log_arp(frame);
        }
        let unlogged = if first_finding < self.evaluator.findings.len() {
            self.stop_logging(first_finding)
        } else {
            Vec::new()
        };
        if has_logged_message {
            let plan = self.reporting_plan;
            let is_logged = |part: &Part| {
                plan.logs.protocols.contains(part.protocol) && !unlogged.contains(&part.transaction)
            };
            for (part, record) in self.messages(steps, is_logged) {
                self.log_transaction(part.protocol, part.direction, part.transaction, record);
            }
        }
        if has_closed || end.is_some() || (has_filed && self.is_closing_due()) {
            // A closed flow lingers for a minute, but no raw rule is left to ask for its latest transaction.
            let is_quiet = has_closed
                && Direction::BOTH.iter().all(|&way| self.flow.windows.with_new_bytes(way).is_none());
            self.close_entries(end.is_some(), !is_quiet);
        }
        if let Some((end, summary)) = end.zip(summary) {
            self.log_flow(end, summary);
        }
        let has_captured =
            self.evaluator.recorder.as_ref().is_some_and(|recorder| !recorder.captured.is_empty());
        if first_finding < self.evaluator.findings.len() || has_captured {
            let of_packet = if has_captured { self.take_captures() } else { Vec::new() };
            self.describe_flow(first_finding, has_flow, &of_packet);
        }
    }

    /// Takes the transactions that `config` rules have matched out of the log, and returns them.
    fn stop_logging(&mut self, first_finding: usize) -> Vec<u64> {
        let transaction = |finding: &Finding| match (&finding.event, finding.conditional_rule()) {
            (Event::Alert(alert), Some(rule)) if rule.stops_logging => alert.context.transaction,
            _ => None,
        };
        let unlogged =
            Vec::from_iter(self.evaluator.findings[first_finding..].iter().filter_map(transaction));
        for transaction in &unlogged {
            let entries = self.flow.tx_log.entries.iter_mut();
            entries
                .filter(|entry| entry.transaction == *transaction)
                .for_each(|entry| entry.is_logged = true);
        }
        unlogged
    }

    /// The records of those of a job's parts that are whole messages. Flows need not keep these.
    pub(super) fn messages<'s, F: Fn(&Part) -> bool>(
        &self,
        steps: &'s [Step],
        is_wanted: F,
    ) -> impl Iterator<Item = (&'a Part, Record)> + use<'a, 's, F> {
        let (jobs, plan) = (self.jobs, self.reporting_plan);
        steps.iter().filter_map(move |step| {
            let Step::Part { part, .. } = step else { return None };
            let (part, mut values) = (&jobs.parts[*part as usize], RecordValues::default());
            let (record, kept) =
                plan.record_of(part).filter(|it| it.0.span == RecordSpan::Message && is_wanted(part))?;
            keep(&mut values, jobs.fields_of(part), kept, |_| true, jobs.batch.bytes());
            (values.memory() > 0).then(|| (part, Record::new(&record.kind, values)))
        })
    }

    /// With nothing to log, closing only frees memory, so a long list is not gone through for every part.
    fn is_closing_due(&mut self) -> bool {
        self.flow.filings = self.flow.filings.wrapping_add(1);
        self.flow.tx_log.entries.len() <= FEW_ENTRIES
            || usize::from(self.flow.filings).is_multiple_of(4 * FEW_ENTRIES)
            || !self.reporting_plan.logs.protocols.is_empty()
    }

    /// Logs the transactions that are over, and forgets them.
    fn close_entries(&mut self, is_flow_over: bool, keeps_latest: bool) {
        let mut entries = std::mem::take(&mut self.flow.tx_log.entries);
        let mut later = entries.len();
        // Where the server is never heard, no request need wait for its response.
        let most_open = if matches!(self.job.facts.packets, [sent, 0] if sent >= LONGEST_UNANSWERED_RUN) {
            1
        } else {
            MOST_OPEN
        };
        let unsettled = Direction::BOTH.map(|direction| self.flow.windows.unsettled_from(direction));
        entries.retain_mut(|entry| {
            later -= 1;
            let is_over = is_flow_over || later >= most_open || entry.is_complete();
            if is_over
                && !std::mem::replace(&mut entry.is_logged, true)
                && self.reporting_plan.logs.protocols.contains(entry.protocol)
                && let Some(record) = entry.record()
            {
                self.log_transaction(entry.protocol, Direction::ToServer, entry.transaction, record);
            }
            let may_alert =
                entry.stream_ends.iter().zip(unsettled).any(|(end, from)| end.is_some_and(|end| from < end));
            !is_over || (keeps_latest && later == 0) || (may_alert && !is_flow_over && later < MOST_UNSETTLED)
        });
        if !entries.is_empty() {
            self.flow.tx_log.entries = entries;
        }
    }

    #[cold]
    fn log_frame(&mut self, part: &Part) {
        let note = FrameNote::among(self.jobs.fields_of(part), self.jobs.batch.bytes());
        if let Some(note) = note.filter(|note| note.has_ended && self.reporting_plan.logs.frame) {
            let mut context = self.context(part.direction).context(None);
            (context.app_protocol, context.record) = (Some(part.protocol.into()), Some(note.record()));
            self.log(Event::Transaction(context));
        }
    }

    fn log_transaction(
        &mut self,
        protocol: ProtocolId,
        direction: Direction,
        transaction: u64,
        record: Record,
    ) {
        let mut context = self.context(direction).context(Some(transaction));
        (context.app_protocol, context.record) = (Some(protocol.into()), Some(record));
        self.log(Event::Transaction(context));
    }

    pub(super) fn log(&mut self, event: Event) {
        self.evaluator.findings.push(Finding::of_log(self.job, event));
    }
}
