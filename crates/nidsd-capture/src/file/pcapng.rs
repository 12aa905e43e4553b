//! The pcapng format: sections, each with its own byte order and interfaces.

use nidsd_types::{LinkType, Timestamp};
use pcap_parser::{
    EPB_MAGIC, IDB_MAGIC, SHB_MAGIC, SPB_MAGIC, parse_interfacedescriptionblock_be,
    parse_interfacedescriptionblock_le, parse_sectionheaderblock, parse_simplepacketblock_be,
    parse_simplepacketblock_le,
};

use super::clock::Clock;
use super::record::{ByteOrder, Damage, Packet, Record, TOO_LONG, link_type};

const OBSOLETE_PACKET_MAGIC: u32 = 2;
/// A systemd journal entry, sysdig's events, and custom blocks.
const NUMBERED_BLOCKS: [u32; 6] = [9, 0x204, 0x216, 0x221, 0xbad, 0x4000_0bad];
pub(super) const BYTE_ORDER_MARK: u32 = 0x1a2b_3c4d;
/// A block's type and its length, which it gives twice.
const MIN_BLOCK: usize = 12;
/// For the blocks that hold no packet, such as TLS keys. It is libpcap's limit too.
const MAX_OTHER_BLOCK: u32 = 16 << 20;
const MAX_INTERFACES: usize = 1 << 16;
const PACKET_DATA_AT: u32 = 28;
const SIMPLE_PACKET_DATA_AT: u32 = 12;

#[derive(Clone)]
struct Interface {
    link: LinkType,
    snap_length: u32,
    clock: Clock,
}

#[derive(Clone, Default)]
pub struct Pcapng {
    order: ByteOrder,
    interfaces: Vec<Interface>,
    /// Stands in for the time that simple packet blocks lack.
    last_time: Timestamp,
}

impl Pcapng {
    #[inline]
    pub fn parse(&mut self, bytes: &[u8], max_record: u32) -> Result<Record, Damage> {
        let (Some(kind), Some(mark)) = (self.order.u32_at(bytes, 0), ByteOrder::Big.u32_at(bytes, 8)) else {
            return Ok(Record::Incomplete);
        };
        let order = match kind {
            SHB_MAGIC if mark == BYTE_ORDER_MARK => ByteOrder::Big,
            SHB_MAGIC if mark.swap_bytes() == BYTE_ORDER_MARK => ByteOrder::Little,
            SHB_MAGIC => return Err("is a section header with no byte-order mark"),
            _ => self.order,
        };
        let is_packet = matches!(kind, EPB_MAGIC | OBSOLETE_PACKET_MAGIC | SPB_MAGIC);
        let longest = if is_packet { max_record } else { max_record.max(MAX_OTHER_BLOCK) };
        let Some(block) = whole_block(bytes, order, longest)? else { return Ok(Record::Incomplete) };
        let packet = match kind {
            EPB_MAGIC => Some(self.packet(block, order.u32_at(block, 8))?),
            OBSOLETE_PACKET_MAGIC => Some(self.packet(block, order.u16_at(block, 8).map(u32::from))?),
            SPB_MAGIC => Some(self.simple_packet(block)?),
            SHB_MAGIC => self.start_section(block, order).map(|()| None)?,
            IDB_MAGIC => self.add_interface(block).map(|()| None)?,
            _ if NUMBERED_BLOCKS.contains(&kind) => return Ok(Record::Numbered { length: block.len() }),
            _ => None,
        };
        Ok(Record::Whole { length: block.len(), packet })
    }

    fn start_section(&mut self, block: &[u8], order: ByteOrder) -> Result<(), Damage> {
        let (_, header) = parse_sectionheaderblock(block).map_err(|_| "is a malformed section header")?;
        if header.major_version != 1 {
            return Err("starts a section in an unknown version of pcapng");
        }
        self.order = order;
        self.interfaces.clear();
        Ok(())
    }

    fn add_interface(&mut self, block: &[u8]) -> Result<(), Damage> {
        if self.interfaces.len() == MAX_INTERFACES {
            return Err("describes more than 65,536 interfaces");
        }
        let parsed = match self.order {
            ByteOrder::Little => parse_interfacedescriptionblock_le(block),
            ByteOrder::Big => parse_interfacedescriptionblock_be(block),
        };
        let (_, description) = parsed.map_err(|_| "is a malformed interface description")?;
        // `pcap-parser` reads the offset as little-endian in either order.
        let offset = match self.order {
            ByteOrder::Little => description.if_tsoffset,
            ByteOrder::Big => description.if_tsoffset.swap_bytes(),
        };
        self.interfaces.push(Interface {
            link: link_type(description.linktype),
            snap_length: if description.snaplen == 0 { u32::MAX } else { description.snaplen },
            clock: Clock::new(description.if_tsresol, offset),
        });
        Ok(())
    }

    fn interface(&self, id: u32) -> Result<&Interface, Damage> {
        self.interfaces.get(id as usize).ok_or("is a packet from an interface that was never described")
    }

    /// Enhanced and obsolete packet blocks differ only in the width of the interface id. They are read
    /// here because `pcap-parser` lacks the one and allocates for the options of the other.
    #[inline]
    fn packet(&mut self, block: &[u8], interface: Option<u32>) -> Result<Packet, Damage> {
        const TOO_SHORT: Damage = "is too short for the packet that it claims";
        let field = |at| self.order.u32_at(block, at).ok_or(TOO_SHORT);
        let (high, low, length, wire_length) = (field(12)?, field(16)?, field(20)?, field(24)?);
        if u64::from(length) + u64::from(PACKET_DATA_AT) + 4 > block.len() as u64 {
            return Err(TOO_SHORT);
        }
        let &Interface { link, clock, .. } = self.interface(interface.ok_or(TOO_SHORT)?)?;
        self.last_time = clock.time(u64::from(high) << 32 | u64::from(low));
        Ok(Packet { time: self.last_time, start: PACKET_DATA_AT, length, wire_length, link })
    }

    fn simple_packet(&self, block: &[u8]) -> Result<Packet, Damage> {
        let parsed = match self.order {
            ByteOrder::Little => parse_simplepacketblock_le(block),
            ByteOrder::Big => parse_simplepacketblock_be(block),
        };
        let (_, simple) = parsed.map_err(|_| "is a malformed simple packet")?;
        let interface = self.interface(0)?;
        // Only the snap length tells a cut packet from its padding, unless the writer ignored it.
        let stored = simple.data.len() as u32;
        let was_cut = stored.saturating_sub(interface.snap_length) < 4;
        let captured = if was_cut { stored.min(interface.snap_length) } else { stored };
        Ok(Packet {
            time: self.last_time,
            start: SIMPLE_PACKET_DATA_AT,
            length: captured.min(simple.origlen),
            wire_length: simple.origlen,
            link: interface.link,
        })
    }
}

#[inline]
fn whole_block(bytes: &[u8], order: ByteOrder, longest: u32) -> Result<Option<&[u8]>, Damage> {
    let Some(stated) = order.u32_at(bytes, 4) else { return Ok(None) };
    let length = stated as usize;
    match bytes.get(..length) {
        _ if length < MIN_BLOCK => Err("claims a length under 12 bytes"),
        _ if stated > longest => Err(TOO_LONG),
        Some(block) if order.u32_at(block, length - 4) != Some(stated) => Err("gives two different lengths"),
        block => Ok(block),
    }
}
