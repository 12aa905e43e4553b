//! What tracking hands to verification: a batch of jobs, with their bytes and the searches over them.

use std::ops::Range;

use nidsd_automaton::Batch;
use nidsd_packet::Packet;
use nidsd_protocols::{Field, FileNote, OVERLAP, Part};
use nidsd_types::{Direction, EndReason, Ether, FlowStage, FlowSummary, LinkType, PacketEvents, Tunnel};

use crate::Ruleset;
use crate::job::{Job, Order, PacketJob, Place, Plan, Span};

#[derive(Clone, Debug)]
pub(crate) enum Step {
    /// The stream goes on with these bytes, which are the job's payload if `is_payload`.
    Bytes {
        direction: Direction,
        span: Span,
        is_payload: bool,
    },
    /// The stream has a gap of this length, or ends.
    Break {
        direction: Direction,
        gap: u64,
    },
    /// The stream goes on with bytes that won't be seen.
    Cut(Direction),
    /// A transaction's part, with the first of the searches over its fields.
    Part {
        part: u32,
        first_search: u32,
    },
    /// The flow has gone quiet, so its open windows are checked as they stand.
    Settle,
    /// The job's payload is a stretch of its stream that is out of order. It is the only step.
    Stretch,
    /// A copy of the job's frame, for its alerts.
    Frame {
        link: LinkType,
        bytes: Range<u32>,
    },
    /// The job's packet came through the tunnel at this place of [`Jobs::tunnels`].
    Tunnel {
        direction: Direction,
        at: u32,
    },
    /// The job's packet is an ICMP error about the flow in this slot, whose bits it shares. It is the first step.
    Quote(u32),
    /// The ends turn out to be the other way round. Both streams have just had a break.
    SwapEnds,
    /// The flow has reached the limit at this place of [`nidsd_types::Counter::OF_FLOW_LIMITS`].
    Limit(u8),
    /// The events of the job's packet are to be logged.
    Anomalies,
    /// The job's frame has no IP packet, and so no flow.
    Flowless,
    /// A rule's `tag` may ask for the job's frame, which went this way.
    MayBeTagged(Direction),
    /// The flow is about to end, with the summary at this place of [`Jobs::summaries`].
    Summary(u32),
    EndFlow((FlowStage, EndReason)),
}

/// The last bytes of a stream, searched again with the next so that no fast pattern is lost at the seam.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tail {
    bytes: [u8; OVERLAP],
    length: u8,
}

/// One batch of jobs.
#[derive(Default)]
pub struct Jobs {
    pub batch: Batch,
    pub fields: Vec<Field>,
    pub parts: Vec<Part>,
    pub files: Vec<FileNote>,
    pub(crate) jobs: Vec<Job>,
    pub(crate) steps: Vec<Step>,
    pub(crate) tunnels: Vec<Tunnel>,
    pub(crate) summaries: Vec<(FlowSummary, Option<Box<Ether>>)>,
    /// That of the packet being tracked.
    pub current_tunnel: Option<Tunnel>,
    parts_added: usize,
    /// How many steps belong to jobs.
    steps_taken: usize,
}

impl Jobs {
    pub fn clear(&mut self) {
        self.batch.clear();
        self.fields.clear();
        self.parts.clear();
        self.files.clear();
        self.jobs.clear();
        self.steps.clear();
        self.tunnels.clear();
        self.summaries.clear();
        (self.parts_added, self.steps_taken) = (0, 0);
    }

    pub fn len(&self) -> usize {
        self.jobs.len()
    }

    pub fn is_empty(&self) -> bool {
        self.jobs.is_empty()
    }

    pub fn first_order(&self) -> Option<Order> {
        self.jobs.first().map(|job| job.order)
    }

    /// The latest job, if it has this order.
    pub fn last_of(&mut self, order: Order) -> Option<&mut Job> {
        self.jobs.last_mut().filter(|job| job.order == order)
    }

    /// Whether steps were added since the last job.
    #[inline]
    pub fn has_loose_steps(&self) -> bool {
        self.steps.len() > self.steps_taken
    }

    /// Adds a job, which takes the steps added since the last one. It is large, so it is made in place.
    #[inline(always)]
    pub fn push(&mut self, job: impl FnOnce() -> Job) {
        self.steps_taken = self.steps.len();
        self.jobs.reserve(1);
        // Knowing this, the compiler drops the path that grows, and with it a copy on the stack.
        assert!(self.jobs.len() < self.jobs.capacity());
        self.jobs.push(Job { steps_end: self.steps_taken as u32, ..job() });
    }

    #[inline]
    pub(crate) fn bytes(&self, range: &Range<u32>) -> &[u8] {
        &self.batch.bytes()[range.start as usize..range.end as usize]
    }

    #[inline]
    pub(crate) fn fields_of(&self, part: &Part) -> &[Field] {
        &self.fields[part.fields.start as usize..part.fields.end as usize]
    }

    #[inline(always)]
    fn store(&mut self, bytes: &[u8]) -> Range<u32> {
        let arena = self.batch.bytes_mut();
        let start = arena.len() as u32;
        arena.extend_from_slice(bytes);
        start..arena.len() as u32
    }

    /// A copy of a known length needs no call, and most headers have one of these.
    #[inline(always)]
    fn store_header(&mut self, header: &[u8]) -> Range<u32> {
        match header.len() {
            8 => self.store(&header[..8]),
            20 => self.store(&header[..20]),
            32 => self.store(&header[..32]),
            _ => self.store(header),
        }
    }

    /// For a payload that rules see by itself.
    #[inline]
    fn store_and_search_whole(&mut self, group: Option<u32>, payload: &[u8], at: Option<u32>) -> Span {
        let bytes = at.map_or_else(|| self.store(payload), |at| at..at + payload.len() as u32);
        let range = bytes.start as usize..bytes.end as usize;
        Span { bytes, search: group.map(|group| self.batch.add_guarded_search(group, range)) }
    }

    #[inline]
    fn store_and_search(&mut self, group: Option<u32>, tail: &Tail, bytes: &[u8]) -> Span {
        let start = self.store(&tail.bytes).end - u32::from(tail.length);
        let bytes = self.store(bytes);
        let range = start as usize..bytes.end as usize;
        let search = group.map(|group| self.batch.add_search_with_lead(group, range, Some(tail.length)));
        Span { bytes, search }
    }

    /// Stores the current packet's payload for its parser and its job to share, and returns where it is.
    #[inline]
    pub fn add_datagram(&mut self, payload: &[u8]) -> u32 {
        self.store(payload).start
    }

    /// Copies a packet in, unless [`Self::add_datagram`] has put its payload at `payload_at`. If that was just
    /// given whole to [`Self::add_stream_bytes`], the two share one copy and one search.
    #[inline(always)]
    pub fn packet_job(
        &mut self,
        rules: &Ruleset,
        plan: Plan,
        packet: &Packet<'_>,
        direction: Direction,
        place: Place,
        payload_at: Option<u32>,
    ) -> PacketJob {
        let ip = self.store_header(packet.ip.header());
        let headers = ip.start..self.store_header(packet.transport.header()).end;
        let loose_steps = &self.steps[self.steps_taken..];
        let shared = loose_steps.iter().find_map(|step| match step {
            Step::Bytes { span, is_payload: true, .. } => Some(span.clone()),
            _ => None,
        });
        let payload = match shared {
            Some(span) => span,
            None if place == Place::Hidden || packet.payload.is_empty() => Span::default(),
            None => {
                let group = rules.packet_group(plan, direction).index.search_group;
                self.store_and_search_whole(group, packet.payload, payload_at)
            }
        };
        PacketJob {
            direction,
            is_first: false,
            is_defragmented: false,
            checksums: [true; 2],
            events: PacketEvents::default(),
            place,
            class: crate::compile::packet_class(packet, place),
            size: packet.payload_size() as u32,
            is_cut: packet.missing_payload() > 0,
            headers,
            transport_at: ip.end,
            payload,
        }
    }

    /// Continues a stream, and returns where in the batch `bytes` are. `is_payload` says that they are all of the
    /// current packet's payload.
    #[inline]
    pub fn add_stream_bytes(
        &mut self,
        rules: &Ruleset,
        plan: Plan,
        direction: Direction,
        tail: &mut Tail,
        bytes: &[u8],
        is_payload: bool,
    ) -> u32 {
        let span = self.store_and_search(rules.packet_group(plan, direction).index.search_group, tail, bytes);
        tail.bytes = *self.batch.bytes().last_chunk().expect("the old tail was just stored");
        tail.length = (usize::from(tail.length) + bytes.len()).min(tail.bytes.len()) as u8;
        let start = span.bytes.start;
        self.steps.push(Step::Bytes { direction, span, is_payload });
        start
    }

    /// Notes a gap in a stream, or with a `gap` of 0 the stream's end.
    pub fn add_break(&mut self, direction: Direction, tail: &mut Tail, gap: u64) {
        tail.length = 0;
        self.steps.push(Step::Break { direction, gap });
    }

    /// Notes that a stream's bytes so far are followed by unseen ones.
    pub fn add_cut(&mut self, direction: Direction) {
        self.steps.push(Step::Cut(direction));
    }

    /// Queues the searches over the parts that a parser has appended since the last call.
    #[inline]
    pub fn add_new_parts(&mut self, rules: &Ruleset) {
        for (at, part) in self.parts.iter().enumerate().skip(self.parts_added) {
            self.steps.push(Step::Part { part: at as u32, first_search: self.batch.searches().len() as u32 });
            let asked = rules.buffer_groups.of_protocol(part.protocol);
            for field in &self.fields[part.fields.start as usize..part.fields.end as usize] {
                if let Some(group) =
                    rules.buffer_groups.get(asked, field.buffer, part.direction).index.search_group
                {
                    self.batch.add_guarded_search(group, field.range());
                }
            }
            let Some(piece) = part.piece.as_ref().filter(|piece| !piece.bytes.is_empty()) else { continue };
            for id in piece.buffers.iter() {
                if let Some(group) = rules.buffer_groups.get(asked, id, part.direction).index.search_group {
                    self.batch.add_search(
                        group,
                        piece.bytes.start as usize - usize::from(piece.overlap)..piece.bytes.end as usize,
                    );
                }
            }
        }
        self.parts_added = self.parts.len();
    }

    pub fn add_stretch(&mut self) {
        self.steps.push(Step::Stretch);
    }

    pub fn add_settling(&mut self) {
        self.steps.push(Step::Settle);
    }

    pub fn add_frame(&mut self, link: LinkType, frame: &[u8]) {
        let bytes = self.store(frame);
        self.steps.push(Step::Frame { link, bytes });
    }

    /// Notes the current packet's tunnel, if it has one.
    #[inline(always)]
    pub fn add_tunnel(&mut self, direction: Direction) {
        if let Some(tunnel) = &self.current_tunnel {
            self.steps.push(Step::Tunnel { direction, at: self.tunnels.len() as u32 });
            self.tunnels.push(*tunnel);
        }
    }

    /// Has the next job, which has no step yet, share the bits of the flow in this slot.
    pub fn add_quote(&mut self, slot: usize) {
        self.steps.push(Step::Quote(slot as u32));
    }

    pub fn add_swap(&mut self) {
        self.steps.push(Step::SwapEnds);
    }

    /// `place` is in [`nidsd_types::Counter::OF_FLOW_LIMITS`].
    pub fn add_limit(&mut self, place: usize) {
        self.steps.push(Step::Limit(place as u8));
    }

    /// Has the events of the next job's packet logged.
    pub fn add_anomalies(&mut self) {
        self.steps.push(Step::Anomalies);
    }

    /// Copies in a frame that has no IP packet. Only rules on its `events` are checked.
    pub fn add_flowless(&mut self, link: LinkType, frame: &[u8], events: PacketEvents) -> PacketJob {
        self.add_frame(link, frame);
        self.steps.push(Step::Flowless);
        PacketJob {
            direction: Direction::ToServer,
            is_first: false,
            is_defragmented: false,
            checksums: [true; 2],
            events,
            place: Place::Alone,
            class: PacketJob::NO_CLASS,
            size: 0,
            is_cut: false,
            headers: 0..0,
            transport_at: 0,
            payload: Span::default(),
        }
    }

    /// Offers a frame to the rules' tags.
    pub fn add_taggable(&mut self, direction: Direction, link: LinkType, frame: &[u8]) {
        self.add_frame(link, frame);
        self.steps.push(Step::MayBeTagged(direction));
    }

    /// For the logs of a flow that is about to end.
    pub fn add_summary(&mut self, summary: FlowSummary, ether: Option<Box<Ether>>) {
        self.steps.push(Step::Summary(self.summaries.len() as u32));
        self.summaries.push((summary, ether));
    }

    pub fn add_flow_end(&mut self, stage: FlowStage, reason: EndReason) {
        self.steps.push(Step::EndFlow((stage, reason)));
    }
}
