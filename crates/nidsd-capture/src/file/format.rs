use super::pcap::Pcap;
use super::pcapng::Pcapng;
use super::record::{Damage, Record};

/// The parser for a file's container format.
#[derive(Clone)]
pub enum Format {
    Pcap(Pcap),
    Pcapng(Pcapng),
}

impl Format {
    pub fn from_magic(magic: &[u8]) -> Option<Self> {
        match u32::from_le_bytes(*magic.first_chunk()?) {
            pcap_parser::SHB_MAGIC => Some(Self::Pcapng(Pcapng::default())),
            magic if Pcap::MAGICS.contains(&magic) => Some(Self::Pcap(Pcap::default())),
            _ => None,
        }
    }

    /// Parses the record at the start of `bytes`. Only a whole record changes the parser's state.
    #[inline(always)]
    pub fn parse(&mut self, bytes: &[u8], max_record: u32) -> Result<Record, Damage> {
        match self {
            Self::Pcap(pcap) => pcap.parse(bytes, max_record),
            Self::Pcapng(pcapng) => pcapng.parse(bytes, max_record),
        }
    }
}
