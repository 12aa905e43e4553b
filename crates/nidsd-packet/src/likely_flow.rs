//! A quick guess at a frame's flow, for prefetching its entry in the flow table.

use nidsd_types::{Address, Endpoint, Frame};

use crate::bytes::{u16_at, u32_at};

const ETHERNET_HEADER: usize = 14;

/// A frame's flow, if it is plain TCP or UDP over Ethernet. For other frames it is wrong, which only
/// wastes a prefetch.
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

#[cfg(test)]
mod tests {
    use nidsd_types::{LinkType, Timestamp};

    use super::*;
    use crate::packet::Packet;
    use crate::test_packets::*;

    #[test]
    fn the_guess_agrees_with_the_decoder_on_plain_frames() {
        let (v4, v6) = (ipv4(6, &tcp(&[], b"")), ipv6(17, &udp(53, b"")));
        for (bytes, is_v6, vlan) in [
            (ethernet(0x0800, &v4), false, None),
            (ethernet(0x86dd, &v6), true, None),
            (ethernet(0x8100, &join(&[0xe0, 5, 8, 0], &v4)), false, Some(5)),
        ] {
            let guess =
                LikelyFlow::of(&Frame::new(LinkType::ETHERNET, Timestamp::default(), &bytes)).unwrap();
            let ends = Packet::parse(LinkType::ETHERNET, &bytes).unwrap().endpoints();
            assert_eq!((guess.ends, guess.is_v6, guess.vlan), (ends.into(), is_v6, vlan));
        }
    }
}
