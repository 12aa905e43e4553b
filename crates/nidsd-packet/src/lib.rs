//! Borrowed views of link, tunnel, IP and transport headers. Internal: embedders use the `nids` crate.
//!
//! [`Packet::parse`] checks a frame's lengths once; every accessor after it is infallible.

mod checksum;
mod ip;
mod link;
mod options;
mod peek;
mod transport;
mod tunnel;
mod wifi;

use nidsd_types::{Endpoint, LinkType};

pub use checksum::{Checksum, internet_checksum};
pub use ip::{Fragment, Ip};
pub use link::Vlans;
pub use options::options;
pub use peek::LikelyFlow;
pub use transport::{Icmp, Tcp, Transport, tcp_flag};

/// Why a frame yields no [`Packet`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Undecoded {
    UnknownLink,
    NotIp,
    /// A link or IP header is cut off or contradicts itself.
    Malformed,
}

/// One IP layer of a frame, with the transport header above it.
#[derive(Clone, Copy, Debug)]
pub struct Packet<'a> {
    pub vlans: Vlans,
    pub ip: Ip<'a>,
    pub transport: Transport<'a>,
    /// What rules call the payload: the bytes after the transport header.
    pub payload: &'a [u8],
}

impl<'a> Packet<'a> {
    /// Decodes a frame down to its outermost IP layer.
    pub fn parse(link: LinkType, frame: &'a [u8]) -> Result<Self, Undecoded> {
        let (ether_type, rest) = link::first_header(link, frame)?;
        match Self::from_ether_type(ether_type, rest, Vlans::default()) {
            Err(reason) if link == LinkType::ETHERNET => Self::from_mislabelled_wifi(frame).ok_or(reason),
            outcome => outcome,
        }
    }

    /// Windows' pktmon saves 802.11 frames as Ethernet.
    #[cold]
    fn from_mislabelled_wifi(frame: &'a [u8]) -> Option<Self> {
        Self::from_ether_type(link::WIFI, frame, Vlans::default()).ok()
    }

    /// What [`Self::parse`] gives for the commonest frame: whole TCP over IPv4 without options, over bare Ethernet.
    /// Code that is inlined after it loses its branches for all other kinds.
    #[inline(always)]
    pub fn parse_common(link: LinkType, frame: &'a [u8]) -> Option<Self> {
        let (&[.., 8, 0], rest) = frame.split_first_chunk::<14>().filter(|_| link == LinkType::ETHERNET)?
        else {
            return None;
        };
        let ip = Ip::common(rest)?;
        let (tcp, payload) = Tcp::parse(ip.body)?;
        Some(Self { vlans: Vlans::default(), ip, transport: Transport::Tcp(tcp), payload })
    }

    #[inline(always)]
    fn from_ether_type(ether_type: u16, bytes: &'a [u8], mut vlans: Vlans) -> Result<Self, Undecoded> {
        let ip = Ip::parse(link::find_ip(ether_type, bytes, &mut vlans)?)?;
        let (transport, payload) = Transport::parse(&ip);
        Ok(Self { vlans, ip, transport, payload })
    }

    /// The packet that this one carries, if it is a tunnel.
    pub fn inner(&self) -> Option<Packet<'a>> {
        let Some((ether_type, bytes)) = tunnel::contents(self) else {
            let ip = self.ip.after_authentication()?;
            let (transport, payload) = Transport::parse(&ip);
            return Some(Self { vlans: self.vlans, ip, transport, payload });
        };
        Self::from_ether_type(ether_type, bytes, self.vlans).ok()
    }

    /// For a tunnel into a virtual network, that network's number, such as a VNI.
    pub fn network_id(&self) -> Option<u32> {
        tunnel::network_id(self)
    }

    /// How many bytes of the payload the headers state and the capture lacks.
    #[inline(always)]
    pub fn missing_payload(&self) -> usize {
        let missing = usize::from(self.ip.missing);
        match self.transport {
            _ if missing == 0 => 0,
            Transport::Tcp(tcp) => missing - tcp.missing(),
            Transport::Udp(header) => {
                let stated = usize::from(u16::from_be_bytes([header[4], header[5]]));
                stated.checked_sub(8 + self.payload.len()).map_or(missing, |stated| stated.min(missing))
            }
            _ => missing,
        }
    }

    /// The payload's length as it was sent.
    #[inline(always)]
    pub fn payload_size(&self) -> usize {
        self.payload.len() + self.missing_payload()
    }

    /// The sender and the receiver.
    #[inline(always)]
    pub fn endpoints(&self) -> (Endpoint, Endpoint) {
        let (source, destination) = self.transport.ports();
        (
            Endpoint { address: self.ip.source(), port: source },
            Endpoint { address: self.ip.destination(), port: destination },
        )
    }
}

#[inline]
fn u16_at(bytes: &[u8], at: usize) -> Option<u16> {
    Some(u16::from_be_bytes(*bytes.get(at..)?.first_chunk()?))
}

#[inline]
fn u32_at(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_be_bytes(*bytes.get(at..)?.first_chunk()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_short_cut_decodes_as_the_long_way_does() {
        let ip = [0x45, 0, 0, 44, 0, 1, 0x40, 0, 64, 6, 0, 0, 10, 0, 0, 1, 10, 0, 0, 2];
        let tcp = [4, 0, 0, 80, 0, 0, 0, 1, 0, 0, 0, 2, 0x50, 0x18, 1, 0, 0, 0, 0, 0];
        let common = [&[0; 12][..], &[8, 0], &ip, &tcp, b"data", b"padding"].concat();
        assert_eq!(Packet::parse_common(LinkType::ETHERNET, &common).unwrap().payload, b"data");
        assert!(Packet::parse_common(LinkType::RAW, &common).is_none());

        let changes = (0..common.len()).flat_map(|at| (0..=u8::MAX).map(move |byte| (at, byte)));
        let changed = changes.map(|(at, byte)| [&common[..at], &[byte], &common[at + 1..]].concat());
        for frame in changed.chain((0..common.len()).map(|length| common[..length].to_vec())) {
            if let Some(short) = Packet::parse_common(LinkType::ETHERNET, &frame) {
                let long = Packet::parse(LinkType::ETHERNET, &frame).unwrap();
                assert_eq!(format!("{short:?}"), format!("{long:?}"));
            }
        }
    }
}
