//! A quick guess at a frame's flow, for fetching its state ahead of time.

use nidsd_types::{Address, Endpoint, FlowKey, Frame, LinkType};

use crate::{u16_at, u32_at};

const ETHERNET_HEADER: usize = 14;

/// The key of a plain TCP or UDP frame's flow. For other frames it is `None`, or wrong.
#[inline]
pub fn likely_flow(frame: &Frame<'_>) -> Option<FlowKey> {
    let bytes = Some(frame.bytes).filter(|_| frame.link == LinkType::ETHERNET)?;
    let tag = if u16_at(bytes, 12)? == 0x8100 { 4 } else { 0 };
    let ip = bytes.get(ETHERNET_HEADER + tag..)?;
    let is_v6 = ip.first()? >> 4 == 6;
    let (protocol, addresses, ports) = if is_v6 {
        let address = |at: usize| Some(Address(u128::from_be_bytes(*ip.get(at..)?.first_chunk()?)));
        (*ip.get(6)?, [address(8)?, address(24)?], u32_at(ip, 40)?)
    } else {
        (*ip.get(9)?, [u32_at(ip, 12)?, u32_at(ip, 16)?].map(Address::v4), u32_at(ip, 20)?)
    };
    let source = Endpoint { address: addresses[0], port: (ports >> 16) as u16 };
    Some(
        FlowKey::new(protocol, source, Endpoint { address: addresses[1], port: ports as u16 }, is_v6.into())
            .0,
    )
}
