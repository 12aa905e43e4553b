//! The classic pcap format: one header, then packets.

use nidsd_types::Timestamp;
use pcap_parser::{
    PcapHeader, nom, parse_pcap_frame, parse_pcap_frame_be, parse_pcap_frame_modified, parse_pcap_header,
};

use super::record::{ByteOrder, Damage, Packet, Record, TOO_LONG, link_type};

const CAPTURED_LENGTH_AT: usize = 8;

#[derive(Clone, Default)]
pub struct Pcap {
    header: Option<PcapHeader>,
}

impl Pcap {
    /// Microseconds and nanoseconds in each byte order, and the format with longer record headers.
    pub const MAGICS: [u32; 5] = [0xa1b2_c3d4, 0xd4c3_b2a1, 0xa1b2_3c4d, 0x4d3c_b2a1, 0xa1b2_cd34];

    #[inline]
    pub fn parse(&mut self, bytes: &[u8], max_record: u32) -> Result<Record, Damage> {
        match &self.header {
            Some(header) => parse_packet(header, bytes, max_record),
            None => self.parse_header(bytes),
        }
    }

    fn parse_header(&mut self, bytes: &[u8]) -> Result<Record, Damage> {
        match parse_pcap_header(bytes) {
            Ok((_, header)) => Ok(Record::Whole { length: self.header.insert(header).size(), packet: None }),
            Err(nom::Err::Incomplete(_)) => Ok(Record::Incomplete),
            Err(_) => Err("is not a pcap header"),
        }
    }
}

#[inline]
fn parse_packet(header: &PcapHeader, bytes: &[u8], max_record: u32) -> Result<Record, Damage> {
    let order = if header.is_bigendian() { ByteOrder::Big } else { ByteOrder::Little };
    if order.u32_at(bytes, CAPTURED_LENGTH_AT).is_some_and(|length| length > max_record) {
        return Err(TOO_LONG);
    }
    let parsed = match order {
        ByteOrder::Big => parse_pcap_frame_be(bytes),
        ByteOrder::Little if header.is_modified_format() => parse_pcap_frame_modified(bytes),
        ByteOrder::Little => parse_pcap_frame(bytes),
    };
    // These parsers fail only for want of bytes.
    let Ok((rest, block)) = parsed else { return Ok(Record::Incomplete) };
    let length = bytes.len() - rest.len();
    let tick = if header.is_nanosecond_precision() { 1 } else { 1_000 };
    let packet = Packet {
        time: Timestamp::from_nanos(
            u64::from(block.ts_sec) * 1_000_000_000 + u64::from(block.ts_usec) * tick,
        ),
        start: length as u32 - block.caplen,
        length: block.caplen,
        wire_length: block.origlen,
        link: link_type(header.network),
    };
    Ok(Record::Whole { length, packet: Some(packet) })
}
