//! Brings the flows of coming frames into the cache.

use nidsd_packet::LikelyFlow;
use nidsd_reassembly::{FlowHash, FlowTable, Slot};
use nidsd_types::Frame;

use super::flow::Flow;
use super::hash::scope_of;
use crate::Settings;

/// Frames between one step of fetching a flow and the next.
const STEP: usize = 4;
pub(crate) const ANTICIPATED: usize = 3 * STEP;
const RING: usize = (2 * STEP + 1).next_power_of_two();
/// A shorter frame hardly has a payload for a parser.
const LONGEST_BARE: usize = 66;

/// The frames that are between steps.
#[derive(Default)]
pub(super) struct FlowPrefetcher {
    /// With whether the frame may have a payload.
    hashes: [Option<(FlowHash, bool)>; STEP],
    /// The same for the two later steps, and for the frame that is due.
    slots: [Option<(Slot, bool)>; RING],
    turn: usize,
}

impl FlowPrefetcher {
    /// Where the flow of the frame that is due was found. It is only a guess.
    #[inline(always)]
    pub fn likely_slot(&self) -> Option<Slot> {
        self.slots[self.turn.wrapping_sub(2 * STEP) % RING].map(|(slot, _)| slot)
    }

    /// Takes three frames a step further each: to the index, to the flow, and to its parser.
    #[inline(always)]
    pub fn advance(&mut self, frame: Option<Frame<'_>>, flows: &FlowTable<Flow>, settings: &Settings) {
        let Self { hashes, slots, turn } = self;
        *turn += 1;
        let hash = &mut hashes[*turn % STEP];
        if let Some((slot, true)) = slots[turn.wrapping_sub(STEP) % RING]
            && let Some(flow) = flows.peek(slot)
        {
            flow.session.prefetch();
        }
        slots[*turn % RING] =
            hash.take().and_then(|(hash, has_payload)| Some((flows.prefetch_flow(hash)?, has_payload)));
        if let Some(frame) = frame
            && let Some(LikelyFlow { ends, is_v6, vlan }) = LikelyFlow::of(&frame)
        {
            let scope = scope_of(settings, 0, vlan.as_slice(), is_v6);
            *hash = Some((flows.prefetch_place(ends, scope), frame.bytes.len() > LONGEST_BARE));
        }
    }
}
