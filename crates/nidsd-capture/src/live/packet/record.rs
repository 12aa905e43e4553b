//! One record of a TPACKET_V3 block: a header, the sender's address, some headroom, and the frame.

use std::mem::offset_of;

use libc::{sockaddr_ll, tpacket3_hdr};
use nidsd_types::{Frame, LinkType, Timestamp};

use crate::live::arrival::Arrival;

/// Room for a VLAN tag or a cooked header.
pub const HEADROOM: u32 = 16;
const ADDRESS_AT: usize = libc::TPACKET3_HDRLEN - size_of::<sockaddr_ll>();
pub const TAG_BYTES: usize = 4;
const MAC_ADDRESS_BYTES: usize = 12;

pub fn u16_at(bytes: &[u8], at: usize) -> Option<u16> {
    Some(u16::from_ne_bytes(*bytes.get(at..)?.first_chunk()?))
}

pub fn u32_at(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_ne_bytes(*bytes.get(at..)?.first_chunk()?))
}

/// Takes the first record off a block's unread bytes. The last one runs to the block's end.
#[inline]
pub fn split_off<'a>(bytes: &mut &'a mut [u8]) -> Option<&'a mut [u8]> {
    let next = u32_at(bytes, offset_of!(tpacket3_hdr, tp_next_offset))? as usize;
    let length = if next == 0 { bytes.len() } else { next };
    bytes.split_off_mut(..length)
}

/// The frame, with the headers that the kernel took off put back.
#[inline]
pub fn read(record: &mut [u8], link: LinkType) -> Option<Arrival<'_>> {
    let seconds = u32_at(record, offset_of!(tpacket3_hdr, tp_sec))?;
    let nanos = u32_at(record, offset_of!(tpacket3_hdr, tp_nsec))?;
    let length = u32_at(record, offset_of!(tpacket3_hdr, tp_snaplen))?;
    let wire_length = u32_at(record, offset_of!(tpacket3_hdr, tp_len))?;
    let status = u32_at(record, offset_of!(tpacket3_hdr, tp_status))?;
    let start = usize::from(u16_at(record, offset_of!(tpacket3_hdr, tp_mac))?);
    let is_outgoing =
        *record.get(ADDRESS_AT + offset_of!(sockaddr_ll, sll_pkttype))? == libc::PACKET_OUTGOING;
    let is_tag_offloaded = link == LinkType::ETHERNET && status & libc::TP_STATUS_VLAN_VALID != 0;

    let added = match link {
        _ if is_tag_offloaded => restore_vlan_tag(record, start, status)?,
        LinkType::LINUX_SLL => add_cooked_header(record, start)?,
        _ => 0,
    };
    let time = Timestamp::from_nanos(u64::from(seconds) * 1_000_000_000 + u64::from(nanos));
    let frame = Frame::new(link, time, record.get(start - added..start + length as usize)?);
    let frame = frame.with_wire_length(wire_length.saturating_add(added as u32));
    Some(Arrival { frame, hint: None, is_outgoing, is_tag_offloaded })
}

fn restore_vlan_tag(record: &mut [u8], start: usize, status: u32) -> Option<usize> {
    let control = u32_at(record, offset_of!(tpacket3_hdr, hv1.tp_vlan_tci))? as u16;
    let kind = match status & libc::TP_STATUS_VLAN_TPID_VALID {
        0 => libc::ETH_P_8021Q as u16,
        _ => u16_at(record, offset_of!(tpacket3_hdr, hv1.tp_vlan_tpid))?,
    };
    insert_vlan_tag(record.get_mut(start.checked_sub(TAG_BYTES)?..)?, 0, kind, control)?;
    Some(TAG_BYTES)
}

/// `bytes` hold room for a tag, `prefix` other bytes, and a frame. The room moves to behind the frame's addresses.
pub fn insert_vlan_tag(bytes: &mut [u8], prefix: usize, kind: u16, control: u16) -> Option<()> {
    let header = bytes.get_mut(..TAG_BYTES + prefix + MAC_ADDRESS_BYTES)?;
    header.copy_within(TAG_BYTES.., 0);
    *header.last_chunk_mut()? = (u32::from(kind) << 16 | u32::from(control)).to_be_bytes();
    Some(())
}

fn add_cooked_header(record: &mut [u8], start: usize) -> Option<usize> {
    let address: [u8; size_of::<sockaddr_ll>()] = *record.get(ADDRESS_AT..)?.first_chunk()?;
    let header = record.get_mut(..start)?.last_chunk_mut::<16>()?;
    header[..2].copy_from_slice(&[0, address[offset_of!(sockaddr_ll, sll_pkttype)]]);
    header[2..4].copy_from_slice(&u16_at(&address, offset_of!(sockaddr_ll, sll_hatype))?.to_be_bytes());
    header[4..6].copy_from_slice(&[0, address[offset_of!(sockaddr_ll, sll_halen)]]);
    header[6..14].copy_from_slice(&address[offset_of!(sockaddr_ll, sll_addr)..]);
    header[14..].copy_from_slice(&address[offset_of!(sockaddr_ll, sll_protocol)..][..2]);
    Some(header.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_hardware_gets_a_cooked_header() {
        let mut record = [0; 100];
        let mut set = |at: usize, bytes: &[u8]| record[at..][..bytes.len()].copy_from_slice(bytes);
        set(offset_of!(tpacket3_hdr, tp_snaplen), &4_u32.to_ne_bytes());
        set(offset_of!(tpacket3_hdr, tp_len), &40_u32.to_ne_bytes());
        set(offset_of!(tpacket3_hdr, tp_mac), &96_u16.to_ne_bytes());
        set(ADDRESS_AT + offset_of!(sockaddr_ll, sll_protocol), &[0x08, 0x00]);
        set(ADDRESS_AT + offset_of!(sockaddr_ll, sll_hatype), &libc::ARPHRD_PPP.to_ne_bytes());
        set(ADDRESS_AT + offset_of!(sockaddr_ll, sll_pkttype), &[libc::PACKET_OUTGOING, 1, 9]);
        set(96, b"data");

        assert_eq!(read(&mut record, LinkType::RAW).unwrap().frame.bytes, b"data");
        let frame = read(&mut record, LinkType::LINUX_SLL).unwrap().frame;
        assert_eq!(frame.bytes, b"\0\x04\x02\0\0\x01\x09\0\0\0\0\0\0\0\x08\0data");
        assert_eq!(frame.wire_length, 56);
    }
}
