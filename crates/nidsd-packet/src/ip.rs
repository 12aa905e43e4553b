//! IPv4 and IPv6 headers.

use nidsd_types::Address;

use crate::bytes::{u16_at, u32_at};
use crate::internet_checksum::internet_checksum;
use crate::undecoded::Undecoded;

pub(crate) const V4_HEADER: usize = 20;
pub(crate) const V6_HEADER: usize = 40;
pub(crate) const V6_FRAGMENT: u8 = 44;
pub(crate) const AUTHENTICATION: u8 = 51;

/// Where a fragment belongs in its datagram.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fragment {
    pub id: u32,
    pub offset: u16,
    pub more: bool,
}

/// An IPv4 or IPv6 header and what follows it.
#[derive(Clone, Copy, Debug)]
pub struct Ip<'a> {
    /// With IPv4's options or IPv6's extension headers.
    header: &'a [u8],
    pub body: &'a [u8],
    /// The protocol of `body`.
    pub protocol: u8,
    /// How many bytes that the header states are not in the capture.
    pub missing: u16,
    pub fragment: Option<Fragment>,
    is_v6: bool,
}

impl<'a> Ip<'a> {
    pub(crate) const NONE: Self =
        Self { header: &[0; V4_HEADER], body: &[], protocol: 0, missing: 0, fragment: None, is_v6: false };

    #[inline(always)]
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Undecoded> {
        match bytes.first().map(|first| first >> 4) {
            Some(4) => Self::v4(bytes),
            Some(6) => Self::v6(bytes),
            _ => None,
        }
        .ok_or(Undecoded::Malformed)
    }

    /// A whole IPv4 datagram of this protocol, without options.
    #[inline(always)]
    pub(crate) fn common(bytes: &'a [u8], protocol: u8) -> Option<Self> {
        let header = bytes.first_chunk::<V4_HEADER>()?;
        let body = bytes.get(V4_HEADER..u16_at(header, 2)?.into())?;
        let is_common = header[0] == 0x45 && header[9] == protocol && u16_at(header, 6)? & 0x3fff == 0;
        is_common.then_some(Self { header, body, protocol, missing: 0, fragment: None, is_v6: false })
    }

    #[inline]
    fn v4(bytes: &'a [u8]) -> Option<Self> {
        let fixed: &[u8; V4_HEADER] = bytes.first_chunk()?;
        let header_length = usize::from(fixed[0] & 15) * 4;
        let (whole, missing) = trim_padding(bytes, u16_at(fixed, 2)?, 0);
        let (header, body) = whole.split_at_checked(header_length).filter(|_| header_length >= V4_HEADER)?;
        let flags_and_offset = u16_at(fixed, 6)?;
        let id = u16_at(fixed, 4)?.into();
        let fragment = (flags_and_offset & 0x3fff != 0).then_some(Fragment {
            id,
            offset: flags_and_offset << 3,
            more: flags_and_offset & 0x2000 != 0,
        });
        Some(Self { header, body, protocol: fixed[9], missing, fragment, is_v6: false })
    }

    fn v6(bytes: &'a [u8]) -> Option<Self> {
        let fixed: &[u8; V6_HEADER] = bytes.first_chunk()?;
        let (whole, missing) = trim_padding(bytes, u16_at(fixed, 4)?, V6_HEADER);
        let (mut protocol, mut at, mut fragment) = (fixed[6], V6_HEADER, None);
        while fragment.is_none() {
            let Some(length) = extension_length(protocol) else { break };
            let length = length(*whole.get(at + 1)?);
            if protocol == V6_FRAGMENT {
                let (flags_and_offset, id) = (u16_at(whole, at + 2)?, u32_at(whole, at + 4)?);
                // A datagram that is its own only fragment needs no reassembly (RFC 6946).
                fragment = (flags_and_offset & 0xfff9 != 0).then_some(Fragment {
                    id,
                    offset: flags_and_offset & !7,
                    more: flags_and_offset & 1 != 0,
                });
            }
            protocol = whole[at];
            at += length;
        }
        let (header, body) = whole.split_at_checked(at)?;
        Some(Self { header, body, protocol, missing, fragment, is_v6: true })
    }

    /// The datagram with its body moved past IPv4's authentication header (RFC 4302), which encrypts nothing.
    #[inline]
    pub(crate) fn after_authentication(&self) -> Option<Self> {
        let [protocol, words] = *self.body.first_chunk().filter(|_| self.protocol == AUTHENTICATION)?;
        let body = self.body.get((usize::from(words) + 2) * 4..).filter(|_| self.fragment.is_none())?;
        Some(Self { body, protocol, ..*self })
    }

    #[inline]
    pub fn header(&self) -> &'a [u8] {
        self.header
    }

    #[inline]
    pub fn is_v6(&self) -> bool {
        self.is_v6
    }

    /// IPv4's time to live, or IPv6's hop limit.
    #[inline]
    pub fn hop_limit(&self) -> u8 {
        self.header[if self.is_v6 { 7 } else { 8 }]
    }

    #[inline]
    pub fn source(&self) -> Address {
        self.address(12, 8)
    }

    #[inline]
    pub fn destination(&self) -> Address {
        self.address(16, 24)
    }

    #[inline(always)]
    fn address(&self, v4_at: usize, v6_at: usize) -> Address {
        if self.is_v6() {
            Address(self.header[v6_at..].first_chunk().map_or(0, |bytes| u128::from_be_bytes(*bytes)))
        } else {
            Address::v4(u32_at(self.header, v4_at).unwrap_or_default())
        }
    }

    /// The whole datagram for which this is the first fragment, given its reassembled body.
    /// `None` if it would be longer than IP can say.
    pub fn with_whole_body(&self, body: &[u8]) -> Option<Vec<u8>> {
        let mut datagram = [self.header, body].concat();
        if self.is_v6() {
            // The header before the fragment header takes over its word on what follows.
            let (fragment_at, mut next_at, mut at) = (self.header.len() - 8, 6, V6_HEADER);
            while at < fragment_at {
                (next_at, at) = (at, at + extension_length(datagram[next_at])?(datagram[at + 1]));
            }
            datagram[next_at] = datagram[fragment_at];
            datagram.drain(fragment_at..self.header.len());
            let length = u16::try_from(datagram.len() - V6_HEADER).ok()?;
            datagram[4..6].copy_from_slice(&length.to_be_bytes());
        } else {
            let length = u16::try_from(datagram.len()).ok()?;
            datagram[2..4].copy_from_slice(&length.to_be_bytes());
            datagram[6..8].fill(0);
            datagram[10..12].fill(0);
            let checksum = internet_checksum(&[&datagram[..self.header.len()]]);
            datagram[10..12].copy_from_slice(&checksum.to_be_bytes());
        }
        Some(datagram)
    }
}

/// For one of IPv6's extension headers, how its second byte gives its length.
#[inline(always)]
pub(crate) fn extension_length(protocol: u8) -> Option<fn(u8) -> usize> {
    match protocol {
        // Hop-by-hop, routing, destination options, mobility, HIP and Shim6 share one shape.
        0 | 43 | 60 | 135 | 139 | 140 => Some(|units| (usize::from(units) + 1) * 8),
        AUTHENTICATION => Some(|words| (usize::from(words) + 2) * 4),
        V6_FRAGMENT => Some(|_| 8),
        _ => None,
    }
}

/// Drops link padding, and says how many bytes are missing. `uncounted` is the part of the header that the
/// stated length leaves out. A stated length of 0 means that segmentation was left to the card.
#[inline]
fn trim_padding(bytes: &[u8], stated: u16, uncounted: usize) -> (&[u8], u16) {
    match bytes.get(..usize::from(stated) + uncounted) {
        _ if stated == 0 => (bytes, 0),
        Some(whole) => (whole, 0),
        None => (bytes, stated - (bytes.len() - uncounted) as u16),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_packets::*;

    #[test]
    fn both_versions_give_their_fields() {
        let fields = |bytes: &[u8]| {
            let ip = Ip::parse(bytes).unwrap();
            (ip.is_v6(), ip.source(), ip.destination(), ip.hop_limit(), ip.protocol)
        };
        assert_eq!(
            fields(&ipv4(17, b"")),
            (false, Address::v4(0x0a00_0001), Address::v4(0x0a00_0002), 64, 17)
        );
        assert_eq!(fields(&ipv6(6, b"")), (true, Address(1), Address(2), 32, 6));
    }

    #[test]
    fn the_stated_length_bounds_the_body() {
        let (v4, v6) = (ipv4(17, b"12345678"), ipv6(17, b"12345678"));
        for (what, bytes, body, missing) in [
            ("padded", join(&v4, b"pad"), "12345678", 0),
            ("padded", join(&v6, b"pad"), "12345678", 0),
            ("cut", v4[..25].to_vec(), "12345", 3),
            ("cut", v6[..45].to_vec(), "12345", 3),
            ("length left to the card", patched(&v4, 2, &[0, 0]), "12345678", 0),
            ("length left to the card", patched(&v6, 4, &[0, 0]), "12345678", 0),
            ("options", patched(&v4, 0, &[0x46]), "5678", 0),
        ] {
            let ip = Ip::parse(&bytes).unwrap();
            assert_eq!((ip.body, ip.missing), (body.as_bytes(), missing), "{what}");
        }
    }

    #[test]
    fn a_header_that_is_cut_or_contradicts_itself_is_malformed() {
        let v4 = ipv4(17, b"1234");
        for bytes in [
            vec![],
            v4[..19].to_vec(),
            patched(&v4, 0, &[0x55]),
            patched(&v4, 0, &[0x44]),
            patched(&v4, 0, &[0x47]),
            patched(&v4, 2, &[0, 19]),
            ipv6(17, b"")[..39].to_vec(),
            ipv6(0, &[17]),
            ipv6(0, &[17, 1, 0, 0, 0, 0, 0, 0]),
            ipv6(V6_FRAGMENT, &[17, 0, 0, 8]),
        ] {
            assert_eq!(Ip::parse(&bytes).err(), Some(Undecoded::Malformed), "{bytes:x?}");
        }
    }

    #[test]
    fn extension_headers_belong_to_the_header() {
        let hop_by_hop = [43, 0, 0, 0, 0, 0, 0, 0];
        let routing = join(&[AUTHENTICATION, 1], &[0; 14]);
        let authentication = join(&[17, 1], &[0; 10]);
        let bytes = ipv6(0, &[&hop_by_hop[..], &routing, &authentication, b"body"].concat());
        let ip = Ip::parse(&bytes).unwrap();
        assert_eq!((ip.header().len(), ip.protocol, ip.body), (76, 17, &b"body"[..]));
    }

    fn v4_fragment(flags_and_offset: u16) -> Vec<u8> {
        patched(&ipv4(17, b"12345678"), 6, &flags_and_offset.to_be_bytes())
    }

    fn v6_fragment(offset_and_flag: u16) -> Vec<u8> {
        ipv6(
            V6_FRAGMENT,
            &[&[17, 0][..], &offset_and_flag.to_be_bytes(), &[0, 0, 0, 7], b"12345678"].concat(),
        )
    }

    #[test]
    fn a_fragment_gives_its_offset_in_bytes() {
        let at = |offset, more| Some(Fragment { id: 7, offset, more });
        for (bytes, fragment) in [
            (v4_fragment(0x4000), None),
            (v4_fragment(0x2000), at(0, true)),
            (v4_fragment(0x0003), at(24, false)),
            (v4_fragment(0x3fff), at(65_528, true)),
            (v6_fragment(0), None),
            (v6_fragment(1), at(0, true)),
            (v6_fragment(24), at(24, false)),
        ] {
            assert_eq!(Ip::parse(&bytes).unwrap().fragment, fragment, "{bytes:x?}");
        }
    }

    #[test]
    fn a_reassembled_datagram_is_no_fragment() {
        for first in [v4_fragment(0x2000), v6_fragment(1)] {
            let first = Ip::parse(&first).unwrap();
            let whole = first.with_whole_body(b"1234567890").unwrap();
            let ip = Ip::parse(&whole).unwrap();
            assert_eq!((ip.fragment, ip.protocol, ip.body, ip.missing), (None, 17, &b"1234567890"[..], 0));
            assert!(ip.is_v6() || internet_checksum(&[ip.header()]) == 0);
            assert_eq!(first.with_whole_body(&[0; 65_536]), None);
        }
    }
}
