//! What a flow has shown of itself, for its alerts to carry and for the protocol logs.

use nidsd_protocols::{Field, Part};
use nidsd_types::{AppProtocol, Buffer, BufferSet, Context, Direction, Event, Fields, FlowEnd, LinkType};

use super::{DetectContext, Finding};
use crate::jobs::Step;
use crate::{Logs, Reporting};

/// Unanswered requests beyond this are logged without their responses.
const MOST_OPEN: usize = 64;
/// More messages than fit in a window.
const MOST_UNSETTLED: usize = 512;
const LONGEST_VALUE: u32 = 8 << 10;

/// A [`Reporting`], in the form that each job consults.
pub(super) struct ReportingPlan {
    kept: [BufferSet; 2],
    has_context: bool,
    pub logs: Logs,
}

impl ReportingPlan {
    pub fn new(reporting: &Reporting) -> Self {
        let kept = Direction::BOTH.map(|direction| reporting.kept(direction));
        Self { kept, has_context: reporting.context, logs: reporting.logs }
    }
}

type KeptFrame = (LinkType, Vec<u8>);

/// One HTTP or TLS transaction. The arrays are by direction.
#[derive(Default)]
struct Entry {
    transaction: u64,
    has_begun: [bool; 2],
    has_ended: [bool; 2],
    /// The stream's offset after the message, once it has ended.
    stream_ends: [Option<u64>; 2],
    is_logged: bool,
    fields: Fields,
}

impl Entry {
    /// A response may have had no request.
    fn is_complete(&self) -> bool {
        let ([request_began, _], [request_ended, response_ended]) = (self.has_begun, self.has_ended);
        response_ended && (request_ended || !request_began)
    }
}

#[derive(Default)]
pub(super) struct TxLog {
    /// The open transactions, those that raw rules may yet alert on, and the latest. Oldest first.
    entries: Vec<Entry>,
    /// By direction, the last frame that had a payload: a stream's alerts may be settled after it.
    frames: Option<Box<[Option<KeptFrame>; 2]>>,
}

impl TxLog {
    #[inline]
    pub fn memory(&self) -> usize {
        let frames = self.frames.iter().flat_map(|frames| frames.iter().flatten());
        self.entries.capacity() * size_of::<Entry>()
            + self.entries.iter().map(|entry| entry.fields.memory()).sum::<usize>()
            + frames.map(|(_, frame)| frame.capacity()).sum::<usize>()
    }

    fn add(&mut self, part: &Part, fields: &[Field], kept: &BufferSet, arena: &[u8]) {
        let values = || {
            let value =
                |field: &Field| field.start as usize..field.end.min(field.start + LONGEST_VALUE) as usize;
            fields
                .iter()
                .filter(|field| kept.contains(field.buffer))
                .map(move |field| (field.buffer, value(field)))
        };
        let at = match self.entries.iter().rposition(|entry| entry.transaction == part.transaction) {
            Some(at) => at,
            None if values().all(|(buffer, _)| buffer == Buffer::HttpBodyLength) => return,
            None => {
                self.entries.reserve_exact(usize::from(self.entries.len() < 2));
                self.entries.push(Entry { transaction: part.transaction, ..Entry::default() });
                self.entries.len() - 1
            }
        };
        let entry = &mut self.entries[at];
        entry.has_begun[part.direction.index()] = true;
        entry.has_ended[part.direction.index()] |= part.last;
        entry.stream_ends[part.direction.index()] = part.last.then_some(part.stream_end);
        entry.fields.reserve(values().map(|(_, value)| value.len()));
        values().for_each(|(buffer, value)| entry.fields.push(buffer, &arena[value]));
    }

    /// The alert's own transaction, or for a rule on raw bytes the one that those bytes belong to.
    fn fields_for(&self, alert: &Context, stream_offset: Option<u64>) -> Option<&Fields> {
        let way = alert.direction.index();
        let mut begun = self.entries.iter().filter(|entry| entry.has_begun[way]);
        let entry = match (alert.transaction, alert.app_protocol, stream_offset) {
            (Some(transaction), ..) => self.entries.iter().rfind(|entry| entry.transaction == transaction),
            (None, Some(AppProtocol::Http), Some(offset)) => {
                begun.find(|entry| entry.stream_ends[way].is_none_or(|end| offset < end))
            }
            // The frames of several streams interleave, so only a lone one is sure.
            (None, Some(AppProtocol::Http2), _) => begun.next().filter(|_| begun.next().is_none()),
            (None, ..) => begun.next_back(),
        };
        entry.map(|entry| &entry.fields)
    }
}

impl<'a> DetectContext<'a, '_> {
    /// Files a job's transactions, gives its alerts from `first_finding` on their context, and logs what ended.
    #[inline]
    pub(super) fn report(&mut self, steps: &[Step], first_finding: usize) {
        let is_filed =
            matches!(self.job.facts.app, Some(AppProtocol::Http | AppProtocol::Http2 | AppProtocol::Tls));
        let (mut has_filed, mut has_closed, mut frame, mut end) = (false, false, None, None);
        for step in steps {
            match step {
                Step::Part { part, .. } if is_filed => {
                    let part = &self.jobs.parts[*part as usize];
                    let kept = &self.reporting_plan.kept[part.direction.index()];
                    self.flow.tx_log.add(part, self.jobs.fields_of(part), kept, self.jobs.batch.bytes());
                    has_filed = true;
                }
                Step::Frame { link, bytes } => frame = Some((*link, self.jobs.bytes(bytes))),
                Step::Break { gap: 0, direction } => {
                    self.flow
                        .tx_log
                        .entries
                        .iter_mut()
                        .for_each(|entry| entry.has_ended[direction.index()] = true);
                    has_closed = true;
                }
                Step::EndFlow(how) => end = Some(*how),
                _ => {}
            }
        }
        if first_finding < self.evaluator.findings.len() || frame.is_some() {
            self.describe_alerts(steps, first_finding, frame);
        }
        if self.reporting_plan.logs.dns && self.job.facts.app == Some(AppProtocol::Dns) {
            for (part, message) in self.dns_messages(steps) {
                self.log_transaction(part.direction, part.transaction, message);
            }
        }
        if has_filed || has_closed || end.is_some() {
            // A closed flow lingers for a minute, but no raw rule is left to ask for its latest transaction.
            let is_quiet = has_closed
                && Direction::BOTH.iter().all(|&way| self.flow.windows.with_new_bytes(way).is_none());
            self.close_entries(end.is_some(), !is_quiet);
        }
        if let Some(end) = end.filter(|_| self.reporting_plan.logs.flow) {
            self.log_flow(end);
        }
    }

    /// A DNS message is whole in one job, so flows need not keep it.
    fn dns_messages<'s>(&self, steps: &'s [Step]) -> impl Iterator<Item = (&'a Part, Fields)> + use<'a, 's> {
        let jobs = self.jobs;
        steps.iter().filter_map(move |step| {
            let Step::Part { part, .. } = step else { return None };
            let part = &jobs.parts[*part as usize];
            let message = jobs.fields_of(part).iter().find(|field| field.buffer == Buffer::DnsMessage)?;
            let mut copy = Fields::default();
            copy.push(Buffer::DnsMessage, jobs.bytes(&(message.start..message.end)));
            Some((part, copy))
        })
    }

    #[inline(never)]
    fn describe_alerts(&mut self, steps: &[Step], first_finding: usize, frame: Option<(LinkType, &[u8])>) {
        let frame = frame.map(|(link, bytes)| (link, bytes.to_vec()));
        let mut findings = std::mem::take(self.evaluator.findings);
        for finding in &mut findings[first_finding..] {
            let Event::Alert(alert) = &mut finding.event else { continue };
            if self.reporting_plan.has_context {
                let fits = |part: &Part| {
                    part.direction == alert.direction
                        && alert.transaction.is_none_or(|id| id == part.transaction)
                };
                let message =
                    self.dns_messages(steps).find(|(part, _)| fits(part)).map(|(_, message)| message);
                let fields =
                    message.or_else(|| self.flow.tx_log.fields_for(alert, finding.stream_offset).cloned());
                alert.context.fields = fields.unwrap_or_default();
            }
            let own = frame.as_ref().filter(|_| alert.packet_number == self.job.stamp.packet_number);
            let earlier = || self.flow.tx_log.frames.as_ref()?[alert.direction.index()].as_ref();
            if let Some(packet) = own.or_else(earlier).cloned() {
                alert.evidence.get_or_insert_default().packet = Some(packet);
            }
        }
        *self.evaluator.findings = findings;
        if let Some(packet) = self.job.packet.as_ref().filter(|packet| packet.size > 0 && frame.is_some()) {
            self.flow.tx_log.frames.get_or_insert_default()[packet.direction.index()] = frame;
        }
    }

    /// Logs the transactions that are over, and forgets them.
    fn close_entries(&mut self, is_flow_over: bool, keeps_latest: bool) {
        let mut entries = std::mem::take(&mut self.flow.tx_log.entries);
        let mut later = entries.len();
        // Where the server is never heard, no request need wait for its response.
        let most_open = if self.job.facts.packets[Direction::ToClient.index()] == 0 { 1 } else { MOST_OPEN };
        let unsettled = Direction::BOTH.map(|direction| self.flow.windows.unsettled_from(direction));
        entries.retain_mut(|entry| {
            later -= 1;
            let is_over = is_flow_over || later >= most_open || entry.is_complete();
            if is_over
                && !std::mem::replace(&mut entry.is_logged, true)
                && self.reporting_plan.logs.includes(entry.fields.protocol())
            {
                self.log_transaction(Direction::ToServer, entry.transaction, entry.fields.clone());
            }
            let may_alert =
                entry.stream_ends.iter().zip(unsettled).any(|(end, from)| end.is_some_and(|end| from < end));
            !is_over || (keeps_latest && later == 0) || (may_alert && !is_flow_over && later < MOST_UNSETTLED)
        });
        if !entries.is_empty() {
            self.flow.tx_log.entries = entries;
        }
    }

    fn log_transaction(&mut self, direction: Direction, transaction: u64, fields: Fields) {
        let mut context = self.context(direction).context(Some(transaction));
        context.fields = fields;
        self.log(Event::Transaction(context));
    }

    fn log_flow(&mut self, end: FlowEnd) {
        self.log(Event::Flow(self.context(Direction::ToServer).context(None), end));
    }

    fn log(&mut self, event: Event) {
        let (order, clock) = (self.job.order, self.job.stamp.clock);
        self.evaluator.findings.push(Finding { order, event, clock, stream_offset: None, rule: None });
    }
}
