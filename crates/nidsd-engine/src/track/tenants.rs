//! TCP connections that have the same addresses and ports, on different VLANs or overlay networks.
//!
//! A tag is no part of a flow's key, since mirror ports often tag one direction only, and a router sends one
//! connection on under another tag. But a second handshake under another tag starts a flow of its own, whose
//! key has that tag in its scope. Later segments go to the flow that their tag and numbers fit best.

use std::net::SocketAddr;

use foldhash::HashMap;
use nidsd_packet::Tcp;
use nidsd_packet::tcp_flag::SYN;
use nidsd_reassembly::{FlowTable, Slot};
use nidsd_types::{Endpoint, FlowKey, ip_protocol};

use super::flow::{Flow, Side, is_syn_ack};
use super::hash::mix;
use super::network::Network;

/// How many of a family's latest flows a segment is compared with, besides the one that its tag names.
const COMPARED: usize = 16;
/// A segment further than this from a flow's numbers is no part of it, unless its tag says so.
const NEAR: u64 = 1 << 24;

/// A segment that is looking for its flow.
#[derive(Clone, Copy)]
pub(super) struct Segment<'a> {
    pub tcp: Tcp<'a>,
    pub side: usize,
    pub network: Network,
    pub hop_limit: u8,
}

impl Segment<'_> {
    fn has_tag_of(&self, side: &Side) -> bool {
        side.packets > 0 && side.network == self.network
    }

    fn answers(&self, flow: &Flow) -> bool {
        // A SYN may carry data, which the answer covers.
        let origin = flow.sides[1 - self.side].stream.origin();
        is_syn_ack(&self.tcp)
            && origin.is_some_and(|origin| self.tcp.acknowledgement().wrapping_sub(origin) < 1 << 16)
    }

    /// For a SYN: whether it is of this flow's handshake or network, and so no sign of another tenant.
    fn belongs_to(&self, flow: &Flow) -> bool {
        let (own, peer) = (&flow.sides[self.side], &flow.sides[1 - self.side]);
        let is_repeated = own.stream.origin() == Some(self.tcp.sequence().wrapping_add(1));
        match own.packets {
            0 => self.has_tag_of(peer) || self.answers(flow) || is_repeated,
            // A router has lowered the hop limit of its copy.
            _ => self.has_tag_of(own) || (is_repeated && own.hop_limit != self.hop_limit),
        }
    }

    fn distance_to(&self, flow: &Flow) -> u64 {
        let ahead = |side: usize, number| flow.sides[side].stream.ahead_by(number).unsigned_abs();
        ahead(self.side, self.tcp.sequence()) + ahead(1 - self.side, self.tcp.acknowledgement())
    }

    /// `None` if it doesn't fit at all. Less is better.
    fn misfit(&self, flow: &Flow, is_first_flow: bool) -> Option<impl Ord + use<>> {
        let tags = [self.side, 1 - self.side].map(|side| self.has_tag_of(&flow.sides[side]));
        let is_exact_answer = is_syn_ack(&self.tcp)
            && flow.sides[1 - self.side].stream.origin() == Some(self.tcp.acknowledgement());
        let fits = match self.tcp.flags() & SYN {
            0 => is_first_flow || tags != [false; 2] || self.distance_to(flow) < NEAR,
            _ => self.belongs_to(flow),
        };
        fits.then(|| (!is_exact_answer, !tags[0], !tags[1], self.distance_to(flow)))
    }
}

/// The flows that were separated from the first one with their endpoints.
#[derive(Default)]
struct Family {
    latest: Vec<Slot>,
    size: usize,
}

#[derive(Default)]
pub(super) struct Tenants {
    /// By the key that has no tag in it.
    families: HashMap<FlowKey, Family>,
    /// That key, by the slot of each separated flow.
    family_of: HashMap<usize, FlowKey>,
}

impl Tenants {
    /// Whether [`Self::find`] has to be asked. `first` is the flow under the plain key.
    #[inline(always)]
    pub fn is_in_doubt(&self, first: Option<&Flow>, tcp: &Tcp<'_>, side: usize, network: Network) -> bool {
        match first {
            Some(flow) => {
                flow.shares_endpoints || (tcp.flags() & SYN != 0 && flow.sides[side].network != network)
            }
            None => !self.families.is_empty(),
        }
    }

    /// The segment's flow, or else the key for a new one.
    #[cold]
    pub fn find(
        &self,
        flows: &FlowTable<Flow>,
        key: FlowKey,
        first: Option<Slot>,
        segment: Segment<'_>,
    ) -> Result<Slot, FlowKey> {
        let scope = (mix(key.scope().into(), segment.network.0.into()) as u32) << 1 | key.scope() & 1;
        let own_key = key.with_scope(scope);
        let own = flows.find(&own_key);
        let latest = self.families.get(&key).into_iter().flat_map(|family| family.latest.iter().copied());
        let ranked = (own.into_iter().chain(first).chain(latest))
            .filter_map(|slot| Some((segment.misfit(flows.peek(slot)?, Some(slot) == first)?, slot)));
        let best = ranked.min_by(|a, b| a.0.cmp(&b.0)).map(|(_, slot)| slot);
        best.or(own).ok_or(if first.is_some() { own_key } else { key })
    }

    /// Notes a new flow whose endpoints are those of `key`. Returns whether others have them too.
    pub fn add(&mut self, key: FlowKey, slot: Slot, is_separated: bool) -> bool {
        if is_separated {
            let family = self.families.entry(key).or_default();
            family.latest.drain(..family.latest.len().saturating_sub(COMPARED - 1));
            family.latest.push(slot);
            family.size += 1;
            self.family_of.insert(slot.index(), key);
        }
        self.families.contains_key(&key)
    }

    pub fn remove(&mut self, slot: Slot) {
        let Some(key) = self.family_of.remove(&slot.index()) else { return };
        let Some(family) = self.families.get_mut(&key) else { return };
        family.latest.retain(|&other| other != slot);
        family.size -= 1;
        if family.size == 0 {
            self.families.remove(&key);
        }
    }

    /// Whether several connections have these endpoints.
    pub fn has_family(&self, ends: [SocketAddr; 2]) -> bool {
        let [a, b] = ends.map(|end| Endpoint { address: end.ip().into(), port: end.port() });
        self.families.contains_key(&FlowKey::new(ip_protocol::TCP, a, b, ends[0].is_ipv6().into()).0)
    }
}
