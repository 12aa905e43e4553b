//! A quick guess at a frame's flow, for fetching its state ahead of time.

use nidsd_types::{Address, Endpoint, Frame};

use crate::{u16_at, u32_at};

const ETHERNET_HEADER: usize = 14;

/// A frame's flow, if it is plain TCP or UDP over Ethernet. For other frames it is wrong.
pub struct LikelyFlow {
    pub ends: [Endpoint; 2],
    pub is_v6: bool,
    pub vlan: Option<u16>,
}

impl LikelyFlow {
    #[inline(always)]
    pub fn of(Frame { bytes, .. }: &Frame<'_>) -> Option<Self> {
        let vlan = if u16_at(bytes, 12)? == 0x8100 { Some(u16_at(bytes, 14)? & 0x0fff) } else { None };
        let ip = bytes.get(ETHERNET_HEADER + if vlan.is_some() { 4 } else { 0 }..)?;
        let is_v6 = ip.first()? >> 4 == 6;
        let (addresses, ports) = if is_v6 {
            let address = |at: usize| Some(Address(u128::from_be_bytes(*ip.get(at..)?.first_chunk()?)));
            ([address(8)?, address(24)?], u32_at(ip, 40)?)
        } else {
            ([Address::v4(u32_at(ip, 12)?), Address::v4(u32_at(ip, 16)?)], u32_at(ip, 20)?)
        };
        let source = Endpoint { address: addresses[0], port: (ports >> 16) as u16 };
        Some(Self { ends: [source, Endpoint { address: addresses[1], port: ports as u16 }], is_v6, vlan })
    }
}
