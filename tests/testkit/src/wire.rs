//! Headers with right checksums. It shares no code with the decoder that it tests.

use std::net::{IpAddr, SocketAddr};

pub const FIN: u8 = 0x01;
pub const SYN: u8 = 0x02;
pub const RST: u8 = 0x04;
pub const PSH: u8 = 0x08;
pub const ACK: u8 = 0x10;
pub const URG: u8 = 0x20;

/// Where the IP header starts in an untagged Ethernet frame.
pub const IP_AT: usize = 14;

fn checksum(bytes: &[u8]) -> [u8; 2] {
    let word = |pair: &[u8]| u64::from(pair[0]) << 8 | u64::from(*pair.get(1).unwrap_or(&0));
    let sum: u64 = bytes.chunks(2).map(word).sum();
    (!((sum.max(1) - 1) % 0xffff + 1) as u16).to_be_bytes()
}

fn octets(address: IpAddr) -> Vec<u8> {
    match address {
        IpAddr::V4(address) => address.octets().into(),
        IpAddr::V6(address) => address.octets().into(),
    }
}

fn length(bytes: usize) -> [u8; 2] {
    u16::try_from(bytes).expect("it fits a packet").to_be_bytes()
}

/// An IP packet. IPv4's has the id 7 and the don't-fragment bit; both have 64 hops to live.
pub fn ip(source: IpAddr, destination: IpAddr, protocol: u8, body: &[u8]) -> Vec<u8> {
    let addresses = [octets(source), octets(destination)].concat();
    if source.is_ipv6() {
        return [&[0x60, 0, 0, 0][..], &length(body.len()), &[protocol, 64], &addresses, body].concat();
    }
    let header = [&[0x45, 0][..], &length(20 + body.len()), &[0, 7, 0x40, 0, 64, protocol, 0, 0], &addresses];
    sealed([&header.concat(), body].concat())
}

/// An IPv4 packet with its header's checksum made right.
pub fn sealed(mut packet: Vec<u8>) -> Vec<u8> {
    packet[10..12].fill(0);
    let sum = checksum(&packet[..usize::from(packet[0] & 15) * 4]);
    packet[10..12].copy_from_slice(&sum);
    packet
}

fn transport(from: SocketAddr, to: SocketAddr, protocol: u8, rest: &[u8], checksum_at: usize) -> Vec<u8> {
    let mut body = [&from.port().to_be_bytes()[..], &to.port().to_be_bytes(), rest].concat();
    let sum = checksum(
        &[&octets(from.ip()), &octets(to.ip()), &[0, protocol][..], &length(body.len()), &body].concat(),
    );
    body[checksum_at..checksum_at + 2].copy_from_slice(&sum);
    ip(from.ip(), to.ip(), protocol, &body)
}

pub fn udp(from: SocketAddr, to: SocketAddr, payload: &[u8]) -> Vec<u8> {
    transport(from, to, 17, &[&length(8 + payload.len())[..], &[0, 0], payload].concat(), 6)
}

/// The window is 8,192. A SYN offers an MSS of 1,460 and a window scale of 7; URG marks the last byte.
pub fn tcp(
    from: SocketAddr,
    to: SocketAddr,
    [sequence, acknowledgement]: [u32; 2],
    flags: u8,
    payload: &[u8],
) -> Vec<u8> {
    let options: &[u8] = if flags & SYN == 0 { &[] } else { &[2, 4, 5, 0xb4, 1, 3, 3, 7] };
    let fixed = [(5 + options.len() as u8 / 4) << 4, flags, 0x20, 0, 0, 0];
    let urgent = length(if flags & URG == 0 { 0 } else { payload.len() });
    let rest =
        [&sequence.to_be_bytes()[..], &acknowledgement.to_be_bytes(), &fixed, &urgent, options, payload];
    transport(from, to, 6, &rest.concat(), 16)
}

/// `rest` follows the checksum, which is right for IPv4 only.
pub fn icmp(source: IpAddr, destination: IpAddr, [kind, code]: [u8; 2], rest: &[u8]) -> Vec<u8> {
    let sum = checksum(&[&[kind, code], rest].concat());
    ip(source, destination, if source.is_ipv6() { 58 } else { 1 }, &[&[kind, code], &sum, rest].concat())
}

/// An IP packet cut into fragments of `size` bytes, a multiple of 8.
pub fn fragments(packet: &[u8], size: usize) -> Vec<Vec<u8>> {
    let is_v6 = packet[0] >> 4 == 6;
    let (header, body) = packet.split_at(if is_v6 { 40 } else { 20 });
    let fragment = |(nth, piece): (usize, &[u8])| {
        let (offset, has_more) = ((nth * size) as u16, u16::from((nth + 1) * size < body.len()));
        if is_v6 {
            let extension = [&[header[6], 0][..], &(offset | has_more).to_be_bytes(), &[0, 0, 0, 7]].concat();
            return [&header[..4], &length(8 + piece.len()), &[44], &header[7..], &extension, piece].concat();
        }
        let place = (offset >> 3 | has_more << 13).to_be_bytes();
        sealed([&header[..2], &length(20 + piece.len()), &header[4..6], &place, &header[8..], piece].concat())
    };
    body.chunks(size).enumerate().map(fragment).collect()
}

/// An Ethernet frame of the given type.
pub fn ethernet_of(ether_type: u16, body: &[u8]) -> Vec<u8> {
    [&[2, 0, 0, 0, 0, 2, 2, 0, 0, 0, 0, 1][..], &ether_type.to_be_bytes(), body].concat()
}

pub fn ethernet(packet: &[u8]) -> Vec<u8> {
    ethernet_of(if packet[0] >> 4 == 6 { 0x86dd } else { 0x0800 }, packet)
}

/// An Ethernet frame with one more VLAN tag, outermost.
pub fn tagged(frame: &[u8], vlan: u16) -> Vec<u8> {
    [&frame[..12], &[0x81, 0], &vlan.to_be_bytes(), &frame[12..]].concat()
}
