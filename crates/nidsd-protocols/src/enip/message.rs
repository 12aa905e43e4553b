//! The encapsulation: a header, and most often a list of items (The CIP Networks Library, volume 2, chapter 2).

use crate::reader::Reader;

pub(super) const HEADER_SIZE: usize = 24;
/// An item's type and length.
pub(super) const ITEM_HEADER_SIZE: usize = 4;

pub(super) const NOP: u16 = 0;
const LIST_SERVICES: u16 = 4;
const LIST_IDENTITY: u16 = 0x63;
const LIST_INTERFACES: u16 = 0x64;
pub(super) const REGISTER_SESSION: u16 = 0x65;
pub(super) const UNREGISTER_SESSION: u16 = 0x66;
pub(super) const SEND_RR_DATA: u16 = 0x6f;
pub(super) const SEND_UNIT_DATA: u16 = 0x70;

pub(super) fn u16(reader: &mut Reader<'_>) -> Option<u16> {
    reader.array().map(u16::from_le_bytes)
}

pub(super) fn u32(reader: &mut Reader<'_>) -> Option<u32> {
    reader.array().map(u32::from_le_bytes)
}

#[derive(Clone, Copy)]
pub(super) struct Message<'a> {
    pub command: u16,
    pub length: u16,
    pub session: u32,
    pub status: u32,
    pub options: u32,
    pub data: &'a [u8],
}

pub(super) enum Item<'a> {
    /// Its version and options. It is the whole of a message's data.
    Session(u16, u16),
    Identity(Identity<'a>),
    Service {
        version: u16,
        capabilities: u16,
        name: &'a [u8],
    },
    Cip(&'a [u8]),
    Other,
}

pub(super) struct Identity<'a> {
    pub version: u16,
    pub vendor: u16,
    pub device_type: u16,
    pub product_code: u16,
    pub revision: [u8; 2],
    pub status: u16,
    pub serial: u32,
    pub product_name: &'a [u8],
    pub state: u8,
}

impl<'a> Message<'a> {
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let reader = &mut Reader(bytes);
        let (command, length, session, status) = (u16(reader)?, u16(reader)?, u32(reader)?, u32(reader)?);
        let _context = reader.array::<8>()?;
        Some(Self { command, length, session, status, options: u32(reader)?, data: reader.0 })
    }

    /// Calls `found` with each item, and with its data if it is in a list. `None` if the message is malformed.
    pub fn read_items(&self, mut found: impl FnMut(Item<'a>, Option<&'a [u8]>)) -> Option<()> {
        let reader = &mut Reader(self.data);
        match self.command {
            // A failure has no data.
            _ if self.data.is_empty() && self.status != 0 => return Some(()),
            REGISTER_SESSION => {
                found(Item::Session(u16(reader)?, u16(reader)?), None);
                return Some(());
            }
            // They start with an interface and a timeout.
            SEND_RR_DATA | SEND_UNIT_DATA => _ = reader.array::<6>()?,
            LIST_SERVICES | LIST_IDENTITY | LIST_INTERFACES if !self.data.is_empty() => {}
            _ => return Some(()),
        }
        for _ in 0..u16(reader)? {
            let (kind, length) = (u16(reader)?, usize::from(u16(reader)?));
            // A device may act on an item that claims too much.
            let data = reader.bytes(length.min(reader.0.len()))?;
            found(item(kind, &mut Reader(data))?, Some(data));
            (data.len() == length).then_some(())?;
        }
        Some(())
    }
}

fn item<'a>(kind: u16, data: &mut Reader<'a>) -> Option<Item<'a>> {
    Some(match kind {
        0x0c => {
            let (version, _socket) = (u16(data)?, data.array::<16>()?);
            Item::Identity(Identity {
                version,
                vendor: u16(data)?,
                device_type: u16(data)?,
                product_code: u16(data)?,
                revision: data.array()?,
                status: u16(data)?,
                serial: u32(data)?,
                product_name: data.prefixed::<1>()?,
                state: data.u8()?,
            })
        }
        // On a connection, a sequence number comes first. Alone it keeps the connection alive.
        0xb1 if data.0.len() == 2 => Item::Other,
        0xb1 => Item::Cip(data.0.get(2..)?),
        0xb2 => Item::Cip(data.0),
        0x100 => Item::Service { version: u16(data)?, capabilities: u16(data)?, name: data.0 },
        _ => Item::Other,
    })
}
