//! What the kernel knows of an interface.

use std::io;

use netlink_packet_core::{Emitable, NlasIterator, ParseableParametrized};
use netlink_packet_route::RouteNetlinkMessage;
use netlink_packet_route::link::{
    LinkAttribute, LinkFlags, LinkHeader, LinkInfo, LinkMessage, LinkXdp, XdpAttached,
};
use nidsd_pinner::card::{Card, LinkDrops};

use super::error::Problem;
use super::{netlink, sys};

#[derive(Clone, Default)]
pub struct Link {
    pub name: String,
    pub index: u32,
    /// An `ARPHRD_` number.
    pub hardware: u16,
    pub mtu: u32,
    /// The receive queues that it has room for. It may use fewer.
    pub max_queues: u32,
    pub is_up: bool,
    pub has_carrier: bool,
    pub has_xdp_program: bool,
    drops: LinkDrops,
    /// The frames that the card has dropped as too long or too short.
    pub wrong_length: u64,
    /// Zeros unless it is Ethernet.
    pub address: [u8; 6],
    pub master: Option<u32>,
    /// The link, in this namespace, that it is stacked on.
    parent: Option<u32>,
    /// Such as `vlan`. Empty for a card.
    pub kind: String,
}

impl Link {
    pub fn find(name: &str) -> Result<Self, Problem> {
        let problem = Problem::during("list the interfaces");
        sys::interface_index(name).and_then(Self::numbered).map_err(problem)
    }

    pub fn numbered(index: u32) -> io::Result<Self> {
        let link = Self::all()?.into_iter().find(|link| link.index == index);
        link.ok_or(io::Error::from_raw_os_error(libc::ENODEV))
    }

    /// The frames that its card has dropped for want of buffers, since the driver was loaded.
    pub fn card_drops(&self) -> io::Result<u64> {
        Ok(Card::open(&self.name)?.drops(self.drops))
    }

    pub fn is_loopback(&self) -> bool {
        self.hardware == libc::ARPHRD_LOOPBACK
    }

    pub fn has_ethernet_headers(&self) -> bool {
        self.hardware == libc::ARPHRD_ETHER || self.is_loopback()
    }

    /// Why AF_XDP doesn't suit it, whoever uses it.
    pub fn why_not_xdp(&self) -> Option<&'static str> {
        match () {
            () if !self.has_ethernet_headers() => Some("it is no Ethernet interface"),
            () => self.is_loopback().then_some("it is the loopback interface"),
        }
    }

    /// The bond, bridge or VLAN among `links` that its frames go on to, which may be itself.
    pub fn upper<'a>(&'a self, links: &'a [Self]) -> Option<&'a Self> {
        if matches!(&*self.kind, "bond" | "team" | "bridge" | "openvswitch" | "vlan") {
            return Some(self);
        }
        // A veth end names its peer as its parent.
        let is_stacked = |upper: &Self| upper.parent == Some(self.index) && upper.kind != "veth";
        links.iter().find(|upper| Some(upper.index) == self.master || is_stacked(upper))
    }

    pub fn all() -> io::Result<Vec<Self>> {
        netlink::dump(RouteNetlinkMessage::GetLink(LinkMessage::default()), Self::parse)
    }

    fn parse(body: &[u8]) -> Option<Self> {
        let header = LinkHeader::parse(body).ok()?;
        let mut link = Self {
            index: header.index,
            hardware: header.link_layer_type.into(),
            max_queues: 1,
            is_up: header.flags.contains(LinkFlags::Up),
            has_carrier: header.flags.contains(LinkFlags::LowerUp),
            ..Self::default()
        };
        let mut is_parent_elsewhere = false;
        // One by one, so that an attribute which a newer kernel has changed doesn't hide the whole link.
        for attribute in NlasIterator::new(body.get(header.buffer_len()..)?).map_while(Result::ok) {
            match LinkAttribute::parse_with_param(&attribute, header.interface_family) {
                Ok(LinkAttribute::IfName(name)) => link.name = name,
                Ok(LinkAttribute::Mtu(mtu)) => link.mtu = mtu,
                Ok(LinkAttribute::NumRxQueues(count)) => link.max_queues = count,
                Ok(LinkAttribute::Address(bytes)) => link.address = bytes.try_into().unwrap_or_default(),
                Ok(LinkAttribute::Controller(index)) => link.master = Some(index),
                Ok(LinkAttribute::Link(index)) => link.parent = Some(index),
                Ok(LinkAttribute::LinkNetNsId(_)) => is_parent_elsewhere = true,
                Ok(LinkAttribute::Stats64(counts)) => {
                    let (missed, fifo, dropped) =
                        (counts.rx_missed_errors, counts.rx_fifo_errors, counts.rx_dropped);
                    (link.drops, link.wrong_length) =
                        (LinkDrops { missed, fifo, dropped }, counts.rx_length_errors);
                }
                Ok(LinkAttribute::Xdp(facts)) => {
                    let is_attached =
                        |fact: &_| matches!(fact, LinkXdp::Attached(mode) if *mode != XdpAttached::None);
                    link.has_xdp_program = facts.iter().any(is_attached);
                }
                Ok(LinkAttribute::LinkInfo(facts)) => {
                    let kind =
                        |fact| if let LinkInfo::Kind(kind) = fact { Some(kind.to_string()) } else { None };
                    link.kind = facts.into_iter().find_map(kind).unwrap_or_default();
                }
                _ => {}
            }
        }
        Some(Self { parent: link.parent.filter(|_| !is_parent_elsewhere), ..link })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_is_read_past_an_attribute_that_makes_no_sense() {
        let mut message = LinkMessage::default();
        (message.header.index, message.header.flags) = (7, LinkFlags::Up);
        message.attributes = vec![
            LinkAttribute::Other(netlink_packet_core::DefaultNla::new(libc::IFLA_TXQLEN, vec![1])),
            LinkAttribute::IfName("tap0".into()),
            LinkAttribute::Link(2),
            LinkAttribute::LinkNetNsId(0),
        ];
        let mut body = vec![0; message.buffer_len()];
        message.emit(&mut body);
        let link = Link::parse(&body).unwrap();
        assert_eq!(
            (link.index, &*link.name, link.is_up, link.has_carrier, link.parent),
            (7, "tap0", true, false, None)
        );
    }

    #[test]
    fn bonds_bridges_and_vlans_are_stacked_but_a_veth_peer_is_not() {
        let card = Link { index: 2, ..Link::default() };
        let upper = |kind: &str| Link { index: 3, parent: Some(2), kind: kind.into(), ..Link::default() };
        assert!(card.upper(&[upper("veth")]).is_none());
        assert!(card.upper(&[upper("vlan")]).is_some());
        assert!(card.upper(&[upper("macvlan")]).is_some());
        assert!(upper("bridge").upper(&[]).is_some());
        let bond = Link { index: 7, ..Link::default() };
        assert_eq!(Link { master: Some(7), ..card }.upper(&[bond]).map(|link| link.index), Some(7));
    }
}
