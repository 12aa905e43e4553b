//! Builds the headers that the unit tests decode. Checksums are left at zero.

const V4_ADDRESSES: [u8; 8] = [10, 0, 0, 1, 10, 0, 0, 2];

pub fn join(first: &[u8], second: &[u8]) -> Vec<u8> {
    [first, second].concat()
}

/// `bytes` with those from `at` on overwritten.
pub fn patched(bytes: &[u8], at: usize, new: &[u8]) -> Vec<u8> {
    [&bytes[..at], new, &bytes[at + new.len()..]].concat()
}

pub fn ethernet(ether_type: u16, body: &[u8]) -> Vec<u8> {
    [&[0x22; 12][..], &ether_type.to_be_bytes(), body].concat()
}

/// From 10.0.0.1 to 10.0.0.2, with id 7 and a TTL of 64.
pub fn ipv4(protocol: u8, body: &[u8]) -> Vec<u8> {
    let [high, low] = (20 + body.len() as u16).to_be_bytes();
    [&[0x45, 0, high, low, 0, 7, 0, 0, 64, protocol, 0, 0][..], &V4_ADDRESSES, body].concat()
}

/// From ::1 to ::2, with a hop limit of 32.
pub fn ipv6(next_header: u8, body: &[u8]) -> Vec<u8> {
    let [high, low] = (body.len() as u16).to_be_bytes();
    [&[0x60, 0, 0, 0, high, low, next_header, 32][..], &1_u128.to_be_bytes(), &2_u128.to_be_bytes(), body]
        .concat()
}

/// From port 1024.
pub fn udp(port: u16, payload: &[u8]) -> Vec<u8> {
    [&[4, 0][..], &port.to_be_bytes(), &(8 + payload.len() as u16).to_be_bytes(), &[0, 0], payload].concat()
}

/// From port 1024 to 80, with PSH and ACK, sequence number 1, acknowledgement 2 and a window of 256.
pub fn tcp(options: &[u8], payload: &[u8]) -> Vec<u8> {
    let words = 5 + options.len() as u8 / 4;
    [&[4, 0, 0, 80, 0, 0, 0, 1, 0, 0, 0, 2, words << 4, 0x18, 1, 0, 0, 0, 0, 0][..], options, payload]
        .concat()
}
