//! The VLANs and overlay networks that a packet travels in.

use nidsd_packet::Vlans;

use super::hash::mix;

/// A packet's VLAN tags and overlay networks, as one number. 0 is none.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Network(pub u32);

impl Network {
    const OUTER_TAG_BITS: u32 = 13;

    /// `overlay` stands for the VNIs around it, and is 0 if there are none.
    #[inline(always)]
    pub fn new(vlans: &Vlans, overlay: u32) -> Self {
        if vlans.layers() == 0 && overlay == 0 {
            return Self(0);
        }
        let ids = vlans.ids();
        let rest = ids.iter().skip(1).fold(overlay, |hash, &id| mix(hash.into(), id.into()) as u32);
        Self(rest << Self::OUTER_TAG_BITS | ids.first().map_or(0, |&id| u32::from(id) + 1))
    }

    pub fn has_outer_tag_of(self, other: Self) -> bool {
        (self.0 ^ other.0).trailing_zeros() >= Self::OUTER_TAG_BITS
    }
}

#[cfg(test)]
mod tests {
    use nidsd_packet::Packet;
    use nidsd_testkit::traffic::end;
    use nidsd_testkit::wire;
    use nidsd_types::LinkType;

    use super::*;

    fn network(tags: &[u16], overlay: u32) -> Network {
        let frame = wire::ethernet(&wire::udp(end("10.0.0.1:1"), end("10.0.0.2:2"), b""));
        let frame = tags.iter().rev().fold(frame, |frame, &tag| wire::tagged(&frame, tag));
        Network::new(&Packet::parse(LinkType::ETHERNET, &frame).unwrap().vlans, overlay)
    }

    #[test]
    fn every_tag_and_overlay_counts_and_the_outer_tag_can_be_compared_alone() {
        let all =
            [network(&[], 0), network(&[5], 0), network(&[5, 6], 0), network(&[5], 9), network(&[6, 5], 0)];
        assert!(all.iter().all(|one| all.iter().filter(|&other| other == one).count() == 1));
        assert_eq!(all.map(|one| one.has_outer_tag_of(all[1])), [false, true, true, true, false]);
    }
}
