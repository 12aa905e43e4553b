//! The Ethernet types by which one header names the next.

/// IP of either version: its first nibble tells which.
pub(crate) const IP: u16 = 0x0800;
pub(crate) const ETHERNET: u16 = 0x6558;
pub(crate) const IPV6: u16 = 0x86dd;
pub(crate) const PPP: u16 = 0x880b;
pub(crate) const PPPOE: u16 = 0x8864;
pub(crate) const MPLS: u16 = 0x8847;
/// 802.11, by the type that Aruba's GRE tunnels give it.
pub(crate) const WIFI: u16 = 0x8200;
/// Stands for any protocol that leads to no IP header.
pub(crate) const NOT_IP: u16 = 0xffff;
/// Smaller values are an 802.3 length, or one of Linux's codes for LLC.
pub(crate) const SMALLEST_ETHER_TYPE: u16 = 0x0600;
/// One of those, for a link that has LLC and no length.
pub(crate) const LLC: u16 = 4;
/// Stands for an encrypted 802.11 frame.
pub(crate) const PROTECTED_WIFI: u16 = 0xfffe;
pub(crate) const MACSEC: u16 = 0x88e5;
