//! The metadata that the XDP program writes in front of a frame: `struct note` in `kernels/xdp_redirect.c`.

use nidsd_types::{Address, Endpoint};

pub const BYTES: usize = 16;
/// Where a frame with no note has its Ethernet type.
const MARK: &[u8] = b"nids";

#[derive(Default)]
pub struct Note {
    /// On the monotonic clock. `None` unless times were asked for.
    pub arrived: Option<u64>,
    pub hint: Option<Hint>,
}

/// What the XDP program found in a plain TCP segment, which saves parsing it to find its worker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hint {
    /// As [`Pinner::fold`](nidsd_pinner::Pinner::fold) gives it.
    pub folded_addresses: u16,
    ip_at: u8,
    tcp_at: u8,
}

impl Note {
    /// Takes the note off a frame. There is none if the driver left no room for it.
    #[inline]
    pub fn split_off(frame: &mut &[u8]) -> Option<Self> {
        let (note, rest) = frame.split_at_checked(BYTES)?;
        let (arrived, &[high, low, ip_at, tcp_at]) = note.strip_suffix(MARK)?.split_first_chunk()? else {
            return None;
        };
        *frame = rest;
        let hint = Hint { folded_addresses: u16::from_be_bytes([high, low]), ip_at, tcp_at };
        Some(Self {
            arrived: Some(u64::from_ne_bytes(*arrived)).filter(|&nanos| nanos > 0),
            hint: (ip_at > 0).then_some(hint),
        })
    }
}

impl Hint {
    /// The sender and the receiver of the frame that it came with.
    #[inline]
    pub fn endpoints(self, frame: &[u8]) -> Option<(Endpoint, Endpoint)> {
        let (headers, tcp) = frame.split_at_checked(self.tcp_at.into())?;
        let ip = headers.get(self.ip_at.into()..)?;
        let endpoint = |side: usize| {
            let address = match ip.len() {
                20 => Address::v4(u32::from_be_bytes(*ip[12 + 4 * side..].first_chunk()?)),
                _ => Address(u128::from_be_bytes(*ip.get(8 + 16 * side..)?.first_chunk()?)),
            };
            Some(Endpoint { address, port: u16::from_be_bytes(*tcp.get(2 * side..)?.first_chunk()?) })
        };
        endpoint(0).zip(endpoint(1))
    }
}
