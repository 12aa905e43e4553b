//! Keywords that compare one number of a packet's headers. Each is one row here.

use nidsd_packet::tcp_flag::URG;
use nidsd_packet::{Icmp, Ip, Tcp, Transport};

use super::keyword::Keyword;
use crate::rule::{Fact, HeaderField};

const COMPARED: &[HeaderField] = &[
    field(&["ttl"], "the IPv4 TTL or IPv6 hop limit", |ip, _| {
        big_endian(v4(ip).map_or(&ip[7..8], |ip| &ip[8..9]))
    }),
    field(&["id"], "the IPv4 identification", |ip, _| big_endian(&v4(ip)?[4..6])),
    field(&["fragoffset"], "the fragment's offset in bytes", |ip, _| {
        Some(Ip::parse(ip).ok()?.fragment.map_or(0, |fragment| fragment.offset.into()))
    }),
    field(&["seq", "tcp.seq"], "the TCP sequence number", |_, it| Some(tcp(it)?.sequence().into())),
    field(&["ack", "tcp.ack"], "the TCP acknowledgement number", |_, it| {
        Some(tcp(it)?.acknowledgement().into())
    }),
    field(&["window", "tcp.window"], "the TCP window", |_, it| Some(tcp(it)?.window().into())),
    field(&["tcp.mss", "mss"], "the TCP maximum segment size option", |_, it| {
        big_endian(tcp(it)?.option(2)?)
    }),
    field(&["tcp.wscale", "wscale"], "the TCP window scale option", |_, it| big_endian(tcp(it)?.option(3)?)),
    field(&["urg"], "the TCP urgent pointer, if its flag is set", |_, it| {
        big_endian(it.header().get(18..20).filter(|_| tcp(it).is_some_and(|tcp| tcp.flags() & URG != 0))?)
    }),
    field(&["itype"], "the ICMP type", |_, it| Some(icmp(it)?.kind().into())),
    field(&["icode"], "the ICMP code", |_, it| Some(icmp(it)?.code().into())),
    field(&["icmp_id"], "the ICMP identifier", |_, it| Some(icmp(it)?.id_and_sequence()?.0.into())),
    field(&["icmp_seq"], "the ICMP sequence number", |_, it| Some(icmp(it)?.id_and_sequence()?.1.into())),
    field(&["icmpv6.mtu"], "the MTU in an ICMPv6 Packet Too Big", |ip, it| {
        big_endian(
            it.header()
                .get(4..8)
                .filter(|_| v4(ip).is_none() && icmp(it).is_some_and(|icmp| icmp.kind() == 2))?,
        )
    }),
];

/// These two have a syntax of their own, in `packet.rs`.
pub(super) const TYPE_OF_SERVICE: HeaderField =
    field(&["tos"], "the IPv4 type of service", |ip, _| Some(v4(ip)?[1].into()));
pub(super) const FRAGMENT_BITS: HeaderField =
    field(&["fragbits"], "the IPv4 bits R, D and M", |ip, _| Some((v4(ip)?[6] >> 5).into()));

pub(super) fn keywords() -> Vec<Keyword> {
    COMPARED.iter().map(|field| Keyword::number(field.names, field.what, Fact::Header(field))).collect()
}

const fn field(
    names: &'static [&'static str],
    what: &'static str,
    read: fn(&[u8], Transport<'_>) -> Option<u64>,
) -> HeaderField {
    HeaderField { names, what, read }
}

fn v4(ip: &[u8]) -> Option<&[u8]> {
    Some(ip).filter(|ip| ip[0] >> 4 == 4)
}

fn tcp(transport: Transport<'_>) -> Option<Tcp<'_>> {
    if let Transport::Tcp(tcp) = transport { Some(tcp) } else { None }
}

fn icmp(transport: Transport<'_>) -> Option<Icmp<'_>> {
    if let Transport::Icmp(icmp) = transport { Some(icmp) } else { None }
}

fn big_endian(bytes: &[u8]) -> Option<u64> {
    Some(bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte)))
}
