//! What the kernel knows of an interface.

use std::ffi::CStr;
use std::io;

use super::error::Problem;
use super::netlink::{self, attribute, u16_at, u32_at};
use super::sys;

pub const LINK_HEADER_BYTES: usize = 16;
const IFLA_XDP_ATTACHED: u16 = 2;

/// The driver's counts of frames since it was loaded.
#[derive(Clone, Copy, Debug, Default)]
pub struct Statistics {
    /// Dropped by the card for want of buffers.
    pub missed: u64,
    /// Dropped by the card as too long or too short.
    pub wrong_length: u64,
}

impl Statistics {
    /// From a `struct rtnl_link_stats64`.
    fn parse(bytes: &[u8]) -> Option<Self> {
        let field = |index: usize| Some(u64::from_ne_bytes(*bytes.get(8 * index..)?.first_chunk()?));
        Some(Self { missed: field(14)? + field(15)?, wrong_length: field(10)? })
    }
}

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
    pub statistics: Statistics,
    /// Zeros unless it is Ethernet.
    pub address: [u8; 6],
    master: Option<u32>,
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
        Ok(netlink::dump(libc::RTM_GETLINK, &[0; LINK_HEADER_BYTES])?
            .iter()
            .filter_map(|b| Self::parse(b))
            .collect())
    }

    fn parse(body: &[u8]) -> Option<Self> {
        let attributes = body.get(LINK_HEADER_BYTES..)?;
        let number = |kind| u32_at(attribute(attributes, kind)?, 0);
        let text = |bytes| Some(CStr::from_bytes_until_nul(bytes).ok()?.to_string_lossy().into_owned());
        let kind = || text(attribute(attribute(attributes, libc::IFLA_LINKINFO)?, libc::IFLA_INFO_KIND)?);
        let xdp_mode = || attribute(attribute(attributes, libc::IFLA_XDP)?, IFLA_XDP_ATTACHED);
        Some(Self {
            name: text(attribute(attributes, libc::IFLA_IFNAME)?)?,
            index: u32_at(body, 4)?,
            hardware: u16_at(body, 2)?,
            mtu: number(libc::IFLA_MTU)?,
            max_queues: number(libc::IFLA_NUM_RX_QUEUES).unwrap_or(1),
            is_up: u32_at(body, 8)? & libc::IFF_UP as u32 != 0,
            has_carrier: u32_at(body, 8)? & libc::IFF_LOWER_UP as u32 != 0,
            has_xdp_program: xdp_mode().is_some_and(|mode| mode != [0]),
            statistics: attribute(attributes, libc::IFLA_STATS64)
                .and_then(Statistics::parse)
                .unwrap_or_default(),
            address: attribute(attributes, libc::IFLA_ADDRESS)
                .and_then(|bytes| bytes.try_into().ok())
                .unwrap_or_default(),
            master: number(libc::IFLA_MASTER),
            parent: number(libc::IFLA_LINK).filter(|_| number(libc::IFLA_LINK_NETNSID).is_none()),
            kind: kind().unwrap_or_default(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
