//! Borrowed views of link, tunnel, IP and transport headers. Internal: embedders use the `nids` crate.
//!
//! ```
//! use nidsd_packet::Packet;
//! use nidsd_types::{Address, LinkType};
//!
//! let ip = [0x45, 0, 0, 30, 0, 1, 0, 0, 64, 17, 0, 0, 10, 0, 0, 1, 10, 0, 0, 2];
//! let udp = [4, 0, 0, 53, 0, 10, 0, 0];
//! let frame = [&ip[..], &udp, b"hi"].concat();
//!
//! let packet = Packet::parse(LinkType::RAW, &frame).unwrap();
//! let (_, server) = packet.endpoints();
//! assert_eq!((server.address, server.port), (Address::v4(0x0a00_0002), 53));
//! assert_eq!(packet.payload, b"hi");
//! ```
//!
//! [`Packet::parse`] checks a frame's lengths once; every accessor after it is infallible.

mod anomalies;
mod bytes;
mod checksum;
mod ether_type;
mod gtp;
mod internet_checksum;
mod ip;
mod likely_flow;
mod link;
mod options;
mod packet;
mod rare_link;
#[cfg(test)]
mod test_packets;
mod transport;
mod tunnel;
mod tunnel_ports;
mod undecoded;
mod wifi;

pub use anomalies::link_anomalies;
pub use checksum::Checksum;
pub use gtp::gtp_element;
pub use internet_checksum::internet_checksum;
pub use ip::{Fragment, Ip};
pub use likely_flow::LikelyFlow;
pub use link::{Vlans, arp_message};
pub use options::options;
pub use packet::Packet;
pub use transport::{Icmp, Tcp, Transport, tcp_flag};
pub use tunnel_ports::{TunnelPorts, Tunnels};
pub use undecoded::Undecoded;
