//! CIP's requests, responses and paths (The CIP Networks Library, volume 1, chapters 2 and 3, appendix C).

use super::message::{u16, u32};
use crate::reader::Reader;

// The kinds of logical segment, without the bits that give a value's size.
pub(super) const CLASS: u8 = 0x20;
pub(super) const INSTANCE: u8 = 0x24;
pub(super) const ATTRIBUTE: u8 = 0x30;

const IS_RESPONSE: u8 = 0x80;
const GET_ATTRIBUTE_LIST: u8 = 3;
const SET_ATTRIBUTE_LIST: u8 = 4;
const MULTIPLE_SERVICES: u8 = 0x0a;
// The class of the connection manager, and its services.
const CONNECTION_MANAGER: u32 = 6;
const FORWARD_CLOSE: u8 = 0x4e;
const UNCONNECTED_SEND: u8 = 0x52;
const FORWARD_OPEN: u8 = 0x54;
const LARGE_FORWARD_OPEN: u8 = 0x5b;

#[derive(Clone, Copy)]
pub(super) struct Cip<'a> {
    pub service: u8,
    pub head: Head<'a>,
    data: &'a [u8],
}

#[derive(Clone, Copy)]
pub(super) enum Head<'a> {
    Request(Path<'a>),
    Response { status: u8, extended: &'a [u8] },
}

impl<'a> Cip<'a> {
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let reader = &mut Reader(bytes);
        let service = reader.u8()?;
        let head = if service & IS_RESPONSE == 0 {
            Head::Request(Path(words(reader)?))
        } else {
            let [_, status] = reader.array()?;
            Head::Response { status, extended: words(reader)? }
        };
        Some(Self { service: service & !IS_RESPONSE, head, data: reader.0 })
    }

    pub fn class(&self) -> Option<u32> {
        let Head::Request(path) = self.head else { return None };
        path.values(CLASS).last()
    }

    /// The attributes that a request lists in its data. Only the first of those to be set can be found, since
    /// their values state no size.
    pub fn listed_attributes(&self) -> impl Iterator<Item = u32> {
        let mut reader = Reader(self.data);
        let count = u16(&mut reader).unwrap_or(0);
        let count = match self.service {
            GET_ATTRIBUTE_LIST => count,
            SET_ATTRIBUTE_LIST => count.min(1),
            _ => 0,
        };
        (0..count).map_while(move |_| u16(&mut reader).map(u32::from))
    }

    /// The messages in a Multiple Service Packet. They must not overlap: one out of order is empty, and the last.
    pub fn bundled(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let data = if self.service == MULTIPLE_SERVICES { self.data } else { &[] };
        let mut offsets = Reader(data);
        let mut left = u16(&mut offsets).unwrap_or(0);
        std::iter::from_fn(move || {
            left = left.checked_sub(1)?;
            let start = u16(&mut offsets).map_or(usize::MAX, usize::from);
            let next = u16(&mut { offsets }).filter(|_| left > 0);
            let message = data.get(start..next.map_or(data.len(), |end| data.len().min(end.into())));
            left = if message.is_some() { left } else { 0 };
            Some(message.unwrap_or_default())
        })
    }

    /// The request that an Unconnected Send passes on to another device.
    pub fn routed(&self) -> Option<&'a [u8]> {
        let is_routing = self.service == UNCONNECTED_SEND && self.class() == Some(CONNECTION_MANAGER);
        let reader = &mut Reader(self.data.get(2..).filter(|_| is_routing)?);
        let length = usize::from(u16(reader)?);
        reader.bytes(length.min(reader.0.len()))
    }

    /// Where the connection that a request opens or closes leads.
    pub fn connection_path(&self) -> Option<Path<'a>> {
        let (size_at, path_at) = match (self.class()?, self.service) {
            (CONNECTION_MANAGER, FORWARD_OPEN) => (35, 36),
            (CONNECTION_MANAGER, LARGE_FORWARD_OPEN) => (39, 40),
            (CONNECTION_MANAGER, FORWARD_CLOSE) => (10, 12),
            _ => return None,
        };
        crate::reader::data_at(self.data, path_at, 2 * usize::from(*self.data.get(size_at)?)).map(Path)
    }
}

/// A count of 16-bit words, and then those.
fn words<'a>(reader: &mut Reader<'a>) -> Option<&'a [u8]> {
    let count = reader.u8()?;
    reader.bytes(2 * usize::from(count))
}

#[derive(Clone, Copy)]
pub(super) struct Path<'a>(&'a [u8]);

impl Path<'_> {
    /// Each logical segment's kind and value, up to one of a kind whose size is not known.
    pub fn segments(self) -> impl Iterator<Item = (u8, u32)> {
        let mut reader = Reader(self.0);
        std::iter::from_fn(move || segment(&mut reader)).flatten()
    }

    pub fn values(self, wanted: u8) -> impl Iterator<Item = u32> {
        self.segments().filter(move |&(kind, _)| kind == wanted).map(|(_, value)| value)
    }
}

/// Passes over a segment, and gives its kind and value if it is a logical one.
fn segment(reader: &mut Reader<'_>) -> Option<Option<(u8, u32)>> {
    let [first, second] = reader.array()?;
    let kind = first & !3;
    let rest = match (first, first & 3) {
        // An electronic key.
        (0x34, _) if second == 4 => 8,
        (0x20..=0x3f, 0) => return Some(Some((kind, second.into()))),
        (0x20..=0x3f, 1) => return Some(Some((kind, u16(reader)?.into()))),
        (0x20..=0x3f, 2) => return Some(Some((kind, u32(reader)?))),
        // A port, and perhaps a long number of it or a long address.
        (0..=0x1f, _) => {
            let long_address = if first & 0x10 == 0 { 0 } else { second.into() };
            long_address + if first & 0x0f == 0x0f { 2 } else { 0 }
        }
        // A network's parameter.
        (0x40..=0x4f, _) => 0,
        (0x50..=0x5f | 0x80, _) => 2 * usize::from(second),
        // A name.
        (0x61..=0x7f, _) => usize::from(first & 0x1f) - 1,
        (0x91, _) => second.into(),
        _ => return None,
    };
    reader.bytes(usize::next_multiple_of(rest, 2)).map(|_| None)
}
