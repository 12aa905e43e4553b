//! What the kernel knows of an interface, and whether the host depends on it.

use std::ffi::CStr;
use std::io;

use super::error::Problem;
use super::netlink::{self, attribute, u16_at, u32_at};
use super::sys;

const LINK_HEADER_BYTES: usize = 16;
const ADDRESS_HEADER_BYTES: usize = 8;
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
    has_master: bool,
    /// The link, in this namespace, that it is stacked on.
    parent: Option<u32>,
    /// Such as `vlan`. Empty for a card.
    kind: String,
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

    /// Why AF_XDP can't be used, or could cut the host off by taking its frames away.
    pub fn why_not_xdp(&self) -> io::Result<Option<&'static str>> {
        if !self.has_ethernet_headers() {
            return Ok(Some("it is no Ethernet interface"));
        }
        if self.is_loopback() {
            return Ok(Some("it is the loopback interface"));
        }
        let is_routable = |address: &Vec<u8>| {
            u32_at(address, 4) == Some(self.index) && address.get(3).is_some_and(|&s| s < libc::RT_SCOPE_LINK)
        };
        if netlink::dump(libc::RTM_GETADDR, ADDRESS_HEADER_BYTES)?.iter().any(is_routable) {
            return Ok(Some("it has a routable address"));
        }
        Ok(self.is_stacked(&Self::all()?).then_some("it is part of a bond, bridge or VLAN"))
    }

    fn is_stacked(&self, links: &[Self]) -> bool {
        // A veth end names its peer as its parent.
        let carries = |upper: &Self| upper.parent == Some(self.index) && upper.kind != "veth";
        self.has_master
            || matches!(&*self.kind, "bond" | "team" | "bridge" | "openvswitch" | "vlan")
            || links.iter().any(carries)
    }

    fn all() -> io::Result<Vec<Self>> {
        Ok(netlink::dump(libc::RTM_GETLINK, LINK_HEADER_BYTES)?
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
            has_master: number(libc::IFLA_MASTER).is_some(),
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
        assert!(!card.is_stacked(&[upper("veth")]));
        assert!(card.is_stacked(&[upper("vlan")]));
        assert!(card.is_stacked(&[upper("macvlan")]));
        assert!(upper("bridge").is_stacked(&[]));
        assert!(Link { has_master: true, ..card }.is_stacked(&[]));
    }
}
