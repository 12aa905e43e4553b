//! Inline, notes of each packet what a `drop` event would say.

use std::net::{Ipv6Addr, SocketAddr};

use nidsd_packet::{Packet, Transport};
use nidsd_types::{Context, Endpoint, Ether, LinkType, Origin};

use super::normalizer::Layer;
use super::tracker::Tracker;
use crate::inline::DropContext;

pub(super) fn socket(end: Endpoint, packet: &Packet<'_>) -> SocketAddr {
    match packet.ip.is_v6() {
        true => SocketAddr::new(Ipv6Addr::from_bits(end.address.0).into(), end.port),
        false => SocketAddr::new(end.address.into(), end.port),
    }
}

fn start_of(header: &[u8]) -> ([u8; 20], usize) {
    let (mut bytes, length) = ([0; 20], header.len().min(20));
    bytes[..length].copy_from_slice(&header[..length]);
    (bytes, length)
}

impl Tracker {
    pub(super) fn drop_context(
        &self,
        layer: &Layer<'_>,
        slot: Option<nidsd_reassembly::Slot>,
    ) -> DropContext {
        let &Layer { packet, frame, meta, side, .. } = layer;
        let (source, destination) = packet.endpoints();
        let mut context =
            Context::new(packet.ip.protocol, socket(source, packet), socket(destination, packet));
        (context.time, context.packet_number) = (meta.stamp.time, meta.stamp.packet_number);
        (context.input, context.vlan) = (meta.stamp.input, meta.stamp.vlans.ids().to_vec());
        context.packet_length = (packet.ip.header().len() + packet.ip.body.len()) as u32;
        context.origin = if meta.is_rebuilt() { Origin::Fragments } else { Origin::Wire };
        context.tunnel = self.jobs.current_tunnel.map(Box::new);
        if let Transport::Icmp(icmp) = packet.transport {
            context.icmp = Some((icmp.kind(), icmp.code()));
        }
        if let Some(flow) = slot.and_then(|slot| self.flows.peek(slot)) {
            (context.flow_id, context.direction) = (flow.id, flow.direction_of(side));
        }
        if self.settings.reporting.ethernet
            && meta.link == LinkType::ETHERNET
            && let [destination, source, [high, low, ..], ..] = *frame.as_chunks::<6>().0
        {
            let mut ether = Ether::default();
            (ether.sources, ether.destinations) = (vec![source], vec![destination]);
            ether.ether_type = Some(u16::from_be_bytes([high, low]));
            context.ether = Some(ether.into());
        }
        DropContext { context, headers: [packet.ip.header(), packet.transport.header()].map(start_of) }
    }
}
