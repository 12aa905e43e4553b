//! ClientHello and ServerHello, as TLS and QUIC carry them.

use nidsd_types::Direction;

use super::buffers;
use crate::output::Sink;
use crate::reader::Reader;

pub(super) const SERVER_NAME: u16 = 0;
pub(super) const SUPPORTED_GROUPS: u16 = 10;
pub(super) const POINT_FORMATS: u16 = 11;
pub(super) const SIGNATURE_ALGORITHMS: u16 = 13;
pub(super) const ALPN: u16 = 16;
const EARLY_DATA: u16 = 42;
const SUPPORTED_VERSIONS: u16 = 43;

pub(crate) struct Hello<'a> {
    pub(super) direction: Direction,
    pub(super) legacy_version: u16,
    random: &'a [u8],
    pub(super) ciphers: &'a [u8],
    extensions: &'a [u8],
}

/// The 16-bit values of a list, less the reserved ones that clients scatter at random (RFC 8701).
pub(super) fn values(list: &[u8]) -> impl Iterator<Item = u16> {
    list.as_chunks().0.iter().map(|&pair| u16::from_be_bytes(pair)).filter(|&value| !is_grease(value))
}

fn is_grease(value: u16) -> bool {
    value & 0x0f0f == 0x0a0a && value >> 8 == value & 0xff
}

impl<'a> Hello<'a> {
    pub fn parse(body: &'a [u8], direction: Direction) -> Option<Self> {
        let mut reader = Reader(body);
        let (legacy_version, random) = (reader.u16()?, reader.bytes(32_usize)?);
        let ciphers = match direction {
            // The drafts of TLS 1.3 had no session id and no compression method here.
            Direction::ToClient if legacy_version >> 8 == 0x7f => reader.bytes(2_usize)?,
            Direction::ToClient => &reader.prefixed::<1>().and_then(|_| reader.bytes(3_usize))?[..2],
            Direction::ToServer => {
                let ciphers = reader.prefixed::<1>().and_then(|_| reader.prefixed::<2>())?;
                reader.prefixed::<1>().map(|_| ciphers)?
            }
        };
        let length = reader.u16().map_or(0, usize::from);
        Some(Self {
            direction,
            legacy_version,
            random,
            ciphers,
            extensions: &reader.0[..length.min(reader.0.len())],
        })
    }

    pub(super) fn extensions(&self) -> impl Iterator<Item = (u16, &'a [u8])> + use<'a> {
        let mut reader = Reader(self.extensions);
        std::iter::from_fn(move || Some((reader.u16()?, reader.prefixed::<2>()?)))
            .filter(|(id, _)| !is_grease(*id))
    }

    pub(super) fn extension(&self, wanted: u16) -> Option<&'a [u8]> {
        self.extensions().find(|&(id, _)| id == wanted).map(|(_, data)| data)
    }

    /// The list that an extension holds behind a length of `N` bytes. Empty if there is none.
    pub(super) fn list<const N: usize>(&self, id: u16) -> &'a [u8] {
        self.extension(id).and_then(|data| Reader(data).prefixed::<N>()).unwrap_or_default()
    }

    /// A HelloRetryRequest is a ServerHello with a fixed random value (RFC 8446, section 4.1.3).
    pub(super) fn is_retry_request(&self) -> bool {
        self.direction == Direction::ToClient && self.random.starts_with(b"\xcf\x21\xad\x74\xe5\x9a\x61\x11")
    }

    pub(super) fn offers_early_data(&self) -> bool {
        self.extension(EARLY_DATA).is_some()
    }

    /// The versions of the TLS 1.3 extension, most preferred first.
    pub(super) fn versions(&self) -> impl Iterator<Item = u16> {
        values(match self.direction {
            Direction::ToServer => self.list::<1>(SUPPORTED_VERSIONS),
            Direction::ToClient => self.extension(SUPPORTED_VERSIONS).unwrap_or_default(),
        })
    }

    pub(super) fn protocols(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let mut reader = Reader(self.list::<2>(ALPN));
        std::iter::from_fn(move || reader.prefixed::<1>())
    }

    pub fn server_name(&self) -> Option<&'a [u8]> {
        let [_, _, 0, entry @ ..] = self.extension(SERVER_NAME)? else { return None };
        Reader(entry).prefixed::<2>().filter(|name| !name.is_empty())
    }

    pub(super) fn emit(&self, sink: &mut Sink<'_>) {
        if let (Some(name), Direction::ToServer) = (self.server_name(), self.direction) {
            sink.put(buffers::SNI, name);
        }
        if sink.wants(buffers::VERSION) {
            sink.number(buffers::VERSION, self.versions().next().unwrap_or(self.legacy_version));
        }
        if sink.wants(buffers::ALPN) {
            self.protocols().for_each(|protocol| sink.put(buffers::ALPN, protocol));
        }
        sink.put(buffers::RANDOM, self.random);
        sink.put(buffers::RANDOM_TIME, &self.random[..4]);
        sink.put(buffers::RANDOM_BYTES, &self.random[4..]);
    }
}
