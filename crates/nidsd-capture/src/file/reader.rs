use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::format::Format;
use super::input::Input;
use super::record::{Packet, Record};
use super::{Chunk, FileError};

/// Large enough to make system calls rare, and small enough to stay in a core's own cache.
const CHUNK_BYTES: usize = 128 << 10;
const TAIL_BYTES: usize = 256 << 10;

/// Twice the largest packet that Linux's segmentation offload builds. A file's snap length is no guide,
/// since many writers exceed it.
pub const DEFAULT_MAX_RECORD: u32 = 1 << 20;
/// Offsets into a chunk have 32 bits.
const LARGEST_MAX_RECORD: u32 = 1 << 30;

/// An open capture.
pub struct CaptureFile {
    input: Input,
    /// `None` once there is nothing more to read.
    format: Option<Format>,
    /// Bytes that were read but are in no delivered record.
    leftover: Vec<u8>,
    /// Where the first undelivered record starts, in decompressed bytes.
    offset: u64,
    cut_off_at: Option<u64>,
    max_record: u32,
}

impl CaptureFile {
    pub fn open(path: &Path) -> Result<Self, FileError> {
        Self::from_reader(File::open(path).map_err(FileError::Open)?)
    }

    /// Reads just enough to tell that `reader` holds a capture.
    pub fn from_reader(reader: impl Read + Send + 'static) -> Result<Self, FileError> {
        let mut input = Input::new(Box::new(reader))?;
        let magic = input.read_magic()?;
        let format = Format::from_magic(&magic);
        if format.is_none() && !input.truncated {
            return Err(if magic.is_empty() { FileError::Empty } else { FileError::NotACapture });
        }
        Ok(Self {
            cut_off_at: input.truncated.then_some(0),
            input,
            format,
            leftover: magic,
            offset: 0,
            max_record: DEFAULT_MAX_RECORD,
        })
    }

    pub fn is_compressed(&self) -> bool {
        self.input.compression.is_some()
    }

    /// Takes a packet's record of more than `bytes` for corrupt.
    #[must_use]
    pub fn with_max_record(self, bytes: u32) -> Self {
        Self { max_record: bytes.min(LARGEST_MAX_RECORD), ..self }
    }

    /// Refills `chunk` with the next whole frames, waiting for one at most. Returns `false` at the end.
    ///
    /// The frames before a corrupt record are delivered first. An error ends the file.
    pub fn read(&mut self, chunk: &mut Chunk) -> Result<bool, FileError> {
        chunk.clear();
        let Some(mut format) = self.format.take() else { return Ok(false) };
        let more = self.fill(&mut format, chunk)?;
        self.format = more.then_some(format);
        Ok(more)
    }

    /// Fills `chunk` with the file's last frames, without reading those in between. It must have read a chunk
    /// already. `open_at` opens the same file, of `size` bytes, at an offset. False if that can't be done, as when
    /// the file is short, compressed or cut off.
    pub fn read_tail<R: Read>(
        &self,
        size: u64,
        open_at: impl FnOnce(u64) -> io::Result<R>,
        chunk: &mut Chunk,
    ) -> bool {
        let start = size.checked_sub(TAIL_BYTES as u64);
        let start = start.filter(|&start| start > self.offset && !self.is_compressed());
        let Some((format, start)) = self.format.as_ref().zip(start) else { return false };
        chunk.bytes.resize(chunk.bytes.len().max(TAIL_BYTES), 0);
        if open_at(start).and_then(|mut tail| tail.read_exact(&mut chunk.bytes[..TAIL_BYTES])).is_err() {
            return false;
        }
        // Records have no marker, but only from a true start do their lengths lead exactly to the end.
        (0..TAIL_BYTES / 2).any(|mut at| {
            let mut format = format.clone();
            chunk.clear();
            while at < TAIL_BYTES {
                match format.parse(&chunk.bytes[at..TAIL_BYTES], self.max_record) {
                    Ok(Record::Whole { length, packet: Some(packet) }) if packet.length > 0 => {
                        chunk.packets.push(Packet { start: packet.start + at as u32, ..packet });
                        at += length;
                    }
                    Ok(Record::Whole { length, packet: None } | Record::Numbered { length }) => at += length,
                    _ => return false,
                }
            }
            chunk.len() > 1
        })
    }

    /// Where the file's last, incomplete record starts, in decompressed bytes. Known at the end.
    pub fn cut_off_at(&self) -> Option<u64> {
        self.cut_off_at
    }

    fn fill(&mut self, format: &mut Format, chunk: &mut Chunk) -> Result<bool, FileError> {
        let mut filled = self.leftover.len();
        make_room(&mut chunk.bytes, filled);
        chunk.bytes[..filled].copy_from_slice(&self.leftover);
        loop {
            let parsed = self.parse(format, chunk, filled)?;
            if !chunk.is_empty() {
                self.leftover.clear();
                self.leftover.extend_from_slice(&chunk.bytes[parsed..filled]);
                return Ok(true);
            }
            if parsed > 0 {
                chunk.bytes.copy_within(parsed..filled, 0);
                filled -= parsed;
            }
            let limit = make_room(&mut chunk.bytes, filled);
            match self.input.read(&mut chunk.bytes[filled..limit])? {
                0 => break,
                count => filled += count,
            }
        }
        self.cut_off_at = (filled > 0 || self.input.truncated).then_some(self.offset);
        Ok(false)
    }

    /// Lists the packets of the whole records in the first `filled` bytes, and returns those records' length.
    fn parse(&mut self, format: &mut Format, chunk: &mut Chunk, filled: usize) -> Result<usize, FileError> {
        let (bytes, packets, mut parsed) = (&chunk.bytes[..filled], &mut chunk.packets, 0);
        if let Format::Pcap(pcap) = format {
            parsed = pcap.parse_common(bytes, self.max_record, packets);
        }
        loop {
            match format.parse(&bytes[parsed..], self.max_record) {
                Ok(Record::Whole { length, packet }) => {
                    if let Some(packet) = packet {
                        packets.push(Packet { start: packet.start + parsed as u32, ..packet });
                    }
                    parsed += length;
                }
                Ok(Record::Numbered { length }) if packets.is_empty() => {
                    chunk.numbers_skipped += 1;
                    parsed += length;
                }
                Err(damage) if packets.is_empty() => {
                    return Err(FileError::Corrupt { offset: self.offset + parsed as u64, damage });
                }
                // The next read starts at a corrupt or numbered record, and reports it.
                Err(_) | Ok(Record::Incomplete | Record::Numbered { .. }) => break,
            }
        }
        self.offset += parsed as u64;
        Ok(parsed)
    }
}

/// Makes room after `filled` bytes and returns where it ends. The formats' record caps bound it.
fn make_room(buffer: &mut Vec<u8>, filled: usize) -> usize {
    let limit = CHUNK_BYTES.max(filled + CHUNK_BYTES / 2);
    if buffer.len() < limit {
        buffer.resize(limit, 0);
    }
    limit
}
