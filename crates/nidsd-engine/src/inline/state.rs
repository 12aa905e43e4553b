//! What tracking and the verdict stage tell each other.

use std::ops::Range;

use foldhash::HashMap;
use nidsd_detect::Order;
use nidsd_reassembly::{DatagramKey, Slot};
use nidsd_types::{Context, DropReason, FlowKey, Timestamp, Verdict};

use crate::ordered::{Table, after};

/// A blocked connection that has left the flow table stays blocked for this many seconds. Hosts give up sooner.
const REMEMBERED_SECONDS: u32 = 3600;

/// How far a verdict reaches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Scope {
    #[default]
    Frame,
    /// Any segment with the same bytes too.
    Bytes,
    /// The rest of the flow. If the verdict forwards, the flow is passed.
    Flow,
}

/// What rules or a policy make of a packet.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct PacketAction {
    pub verdict: Verdict,
    pub scope: Scope,
}

impl PacketAction {
    pub fn new(reason: DropReason, scope: Scope) -> Self {
        Self { verdict: reason.into(), scope }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct FragmentNote {
    pub key: DatagramKey,
    pub hop_limit: u8,
    pub overlaps: bool,
}

/// What a `drop` event would say of a packet.
pub(crate) struct DropContext {
    pub context: Context,
    /// The start of its IP header and of its transport header, each with its length.
    pub headers: [([u8; 20], usize); 2],
}

/// One layer of a frame, once it has been tracked.
pub(crate) struct PacketNote {
    pub order: Order,
    /// Its flow's id and slot, unless it was turned away before it had one.
    pub flow: Option<(u64, Slot)>,
    pub side: usize,
    /// The offsets of its payload, if that is in a stream.
    pub bytes: Range<i64>,
    pub action: Option<PacketAction>,
    pub fragment: Option<FragmentNote>,
}

/// What has been decided about a flow. The arrays are by side.
#[derive(Default)]
pub(crate) struct FlowAction {
    pub blocked: Option<DropReason>,
    pub is_passed: bool,
    /// Bytes that were dropped. The receiver can't get past the first, so one range covers them all.
    pub dropped: [Option<(Range<i64>, DropReason)>; 2],
    pub has_logged_drop: [bool; 2],
}

impl FlowAction {
    /// Whether rules still apply to the flow.
    pub fn is_inspected(&self) -> bool {
        self.blocked.is_none() && !self.is_passed
    }

    /// Records what an action means for later packets.
    pub fn apply(&mut self, PacketAction { verdict, scope }: PacketAction, note: Option<&PacketNote>) {
        match (scope, verdict.drop, note) {
            (Scope::Flow, None, _) => self.is_passed = true,
            (Scope::Flow, Some(reason), _) => {
                let reason =
                    if reason.is_by_rule() { DropReason::BlockedFlow } else { DropReason::ClosedFlow };
                self.blocked.get_or_insert(reason);
            }
            (Scope::Bytes, Some(reason), Some(PacketNote { bytes, side, .. })) if !bytes.is_empty() => {
                let (range, _) = self.dropped[*side].get_or_insert((bytes.clone(), reason));
                *range = range.start.min(bytes.start)..range.end.max(bytes.end);
            }
            _ => {}
        }
    }

    /// Why this packet repeats bytes that were dropped, if it does.
    pub fn repeats(&self, PacketNote { bytes, side, .. }: &PacketNote) -> Option<DropReason> {
        let (range, reason) = self.dropped[*side].as_ref()?;
        (bytes.start.max(range.start) < bytes.end.min(range.end)).then_some(*reason)
    }
}

/// The packets that wait for their verdicts, and the flows that are blocked or passed.
pub(crate) struct InlineState {
    pub notes: Vec<PacketNote>,
    /// One for each note, if drops are logged.
    pub drop_contexts: Vec<DropContext>,
    /// By flow id. Most flows have none.
    pub flow_actions: HashMap<u64, FlowAction>,
    /// The flows that have ended since the last verdicts: each id, and for TCP the key and its last packet's time.
    ended: Vec<(u64, Option<(FlowKey, Timestamp)>)>,
    /// The blocked connections that are in the flow table no more.
    closed: Table<FlowKey, Option<DropReason>>,
}

impl InlineState {
    pub fn new(capacity: usize) -> Self {
        Self {
            notes: Vec::new(),
            drop_contexts: Vec::new(),
            flow_actions: HashMap::default(),
            ended: Vec::new(),
            closed: Table::new(capacity),
        }
    }

    pub fn flow_action_of(&self, note: &PacketNote) -> Option<&FlowAction> {
        self.flow_actions.get(&note.flow?.0)
    }

    pub fn remember(&mut self, key: FlowKey, reason: DropReason, now: Timestamp) {
        *self.closed.entry(key, now, after(now, REMEMBERED_SECONDS)) = Some(reason);
    }

    /// Why the last connection with this key was blocked, if it was. It is then forgotten.
    pub fn recall(&mut self, key: &FlowKey, now: Timestamp) -> Option<DropReason> {
        let reason = *self.closed.get_mut(key, now)?;
        self.closed.remove(key);
        reason
    }

    /// Call it once every note has its verdict.
    pub fn clear(&mut self) {
        self.notes.clear();
        self.drop_contexts.clear();
        while let Some((id, connection)) = self.ended.pop() {
            self.remember_if_blocked(id, connection);
            self.flow_actions.remove(&id);
        }
    }

    /// Notes that a flow has ended. `connection` is its key and its last packet's time, if that may go on.
    pub fn end(&mut self, id: u64, connection: Option<(FlowKey, Timestamp)>) {
        // Its next packet may be the one at hand, or its verdicts may be still to come.
        let is_remembered = self.remember_if_blocked(id, connection);
        self.ended.push((id, connection.filter(|_| !is_remembered)));
    }

    fn remember_if_blocked(&mut self, id: u64, connection: Option<(FlowKey, Timestamp)>) -> bool {
        let reason = |it: &FlowAction| it.blocked.or_else(|| Some(it.dropped.iter().flatten().next()?.1));
        let blocked = self.flow_actions.get(&id).and_then(reason).zip(connection);
        blocked.inspect(|&(reason, (key, now))| self.remember(key, reason, now)).is_some()
    }

    /// For a new input.
    pub fn forget(&mut self) {
        self.closed.clear();
    }
}
