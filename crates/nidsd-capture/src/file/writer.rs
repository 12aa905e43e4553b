//! Writes frames as pcap or pcapng, with times in nanoseconds.

use std::io::{self, Write};

use nidsd_types::{Frame, LinkType};
use pcap_parser::{EPB_MAGIC, IDB_MAGIC, SHB_MAGIC};

use super::pcapng::BYTE_ORDER_MARK;

const PCAP_NANOSECONDS: u32 = 0xa1b2_3c4d;
/// The largest that libpcap accepts for most link types. Longer frames are written whole all the same.
const SNAP_LENGTH: u32 = 256 << 10;

pub struct CaptureWriter<W> {
    out: W,
    is_pcapng: bool,
    /// Those that the file has described so far. A pcap file has one.
    links: Vec<LinkType>,
}

impl<W: Write> CaptureWriter<W> {
    pub fn pcap(out: W) -> Self {
        Self { out, is_pcapng: false, links: Vec::new() }
    }

    pub fn pcapng(out: W) -> Self {
        Self { is_pcapng: true, ..Self::pcap(out) }
    }

    /// Returns false, and writes nothing, if a pcap file has begun with another link type.
    pub fn write(&mut self, frame: Frame<'_>) -> io::Result<bool> {
        let interface = match self.links.iter().position(|&link| link == frame.link) {
            Some(interface) => interface,
            None if self.is_pcapng || self.links.is_empty() => self.describe(frame.link)?,
            None => return Ok(false),
        };
        let (nanos, length) = (frame.time.nanos(), frame.bytes.len() as u32);
        if self.is_pcapng {
            let fields = [interface as u32, (nanos >> 32) as u32, nanos as u32, length, frame.wire_length];
            self.block(EPB_MAGIC, &fields, frame.bytes)?;
        } else {
            self.words(&[
                frame.time.seconds() as u32,
                (nanos % 1_000_000_000) as u32,
                length,
                frame.wire_length,
            ])?;
            self.out.write_all(frame.bytes)?;
        }
        Ok(true)
    }

    /// A file with no frames still gets its header.
    pub fn finish(mut self) -> io::Result<()> {
        if self.links.is_empty() {
            self.describe(LinkType::ETHERNET)?;
        }
        self.out.flush()
    }

    fn describe(&mut self, link: LinkType) -> io::Result<usize> {
        const VERSION_2_4: u32 = 4 << 16 | 2;
        const VERSION_1_0: u32 = 1;
        /// `if_tsresol` of 10^-9, then the end of the options.
        const NANOSECONDS: [u8; 12] = [9, 0, 1, 0, 9, 0, 0, 0, 0, 0, 0, 0];
        if self.is_pcapng {
            if self.links.is_empty() {
                self.block(SHB_MAGIC, &[BYTE_ORDER_MARK, VERSION_1_0, u32::MAX, u32::MAX], &[])?;
            }
            self.block(IDB_MAGIC, &[link.0.into(), 0], &NANOSECONDS)?;
        } else {
            self.words(&[PCAP_NANOSECONDS, VERSION_2_4, 0, 0, SNAP_LENGTH, link.0.into()])?;
        }
        self.links.push(link);
        Ok(self.links.len() - 1)
    }

    fn block(&mut self, kind: u32, fields: &[u32], data: &[u8]) -> io::Result<()> {
        let padded = data.len().next_multiple_of(4);
        let length = (12 + 4 * fields.len() + padded) as u32;
        self.words(&[kind, length])?;
        self.words(fields)?;
        self.out.write_all(data)?;
        self.out.write_all(&[0; 3][..padded - data.len()])?;
        self.words(&[length])
    }

    fn words(&mut self, words: &[u32]) -> io::Result<()> {
        words.iter().try_for_each(|word| self.out.write_all(&word.to_le_bytes()))
    }
}
