//! Finds the VBA projects of an Office file, which is an OLE file or a zip file with some inside.

mod project;

use flate2::{Decompress, FlushDecompress, Status};
use memchr::memmem;

const OLE: &[u8; 8] = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1";
const ZIP_ENTRY: &[u8] = b"PK\x03\x04";
const ZIP_HEADER: usize = 30;
const STORED: u8 = 0;

/// An OLE file can be read only when whole, so it is held.
const LARGEST_OLE_FILE: usize = 16 << 20;
const MOST_ENTRIES: u16 = 10_000;
const LONGEST_SOURCE: usize = 4 << 20;
/// The work on a file may be this many times its size.
const MOST_EXPANSION: usize = 64;
const INFLATER_MEMORY: usize = 48 << 10;

#[derive(Default)]
enum State {
    #[default]
    Start,
    /// In a file that is itself OLE.
    Ole,
    BetweenEntries,
    /// With the bytes that are left of the entry.
    Stored(usize),
    Deflated(Box<Decompress>),
    Done,
}

/// Takes a file's bytes in order, and gives the source of its macros.
#[derive(Default)]
pub struct Macros {
    state: State,
    unread: Vec<u8>,
    ole: Vec<u8>,
    source: Vec<u8>,
    entries: u16,
    /// How many more bytes may be decompressed.
    allowance: usize,
    is_cut: bool,
}

impl Macros {
    pub fn push(&mut self, bytes: &[u8]) {
        if matches!(self.state, State::Done) {
            return;
        }
        self.allowance = self.allowance.saturating_add(bytes.len().saturating_mul(MOST_EXPANSION));
        let mut unread = std::mem::take(&mut self.unread);
        unread.extend_from_slice(bytes);
        let mut rest = &unread[..];
        while self.advance(&mut rest).is_some() {}
        if !matches!(self.state, State::Done) {
            self.unread = rest.to_vec();
        }
    }

    /// The modules' source, one after another, and whether a limit kept any from being read.
    pub fn finish(mut self) -> (Vec<u8>, bool) {
        self.end_entry();
        (self.source, self.is_cut)
    }

    pub fn memory(&self) -> usize {
        let inflater = if matches!(self.state, State::Deflated(_)) { INFLATER_MEMORY } else { 0 };
        self.unread.capacity() + self.ole.capacity() + self.source.capacity() + inflater
    }

    /// `None` when it needs more bytes.
    fn advance(&mut self, rest: &mut &[u8]) -> Option<()> {
        let has_ended = match &mut self.state {
            State::Start => {
                self.state = match rest.first_chunk()? {
                    OLE => State::Ole,
                    start if start.starts_with(ZIP_ENTRY) => State::BetweenEntries,
                    _ => State::Done,
                };
                return Some(());
            }
            State::BetweenEntries => return self.open_entry(rest),
            State::Done => return None,
            _ if rest.is_empty() => return None,
            State::Ole => {
                self.ole.extend_from_slice(std::mem::take(rest));
                false
            }
            State::Stored(left) => {
                let wanted = if self.ole.len() < OLE.len() { OLE.len() - self.ole.len() } else { *left };
                let taken = rest.split_off(..wanted.min(*left).min(rest.len()))?;
                self.ole.extend_from_slice(taken);
                *left -= taken.len();
                *left == 0
            }
            State::Deflated(inflater) => {
                // An entry's first bytes say whether the rest is of use.
                self.ole.reserve(self.ole.len().max(OLE.len()));
                let (read, written) = (inflater.total_in(), self.ole.len());
                let status = inflater.decompress_vec(rest, &mut self.ole, FlushDecompress::None);
                *rest = &rest[(inflater.total_in() - read) as usize..];
                self.allowance = self.allowance.saturating_sub(self.ole.len() - written);
                !matches!(status, Ok(Status::Ok))
            }
        };
        if self.ole.len() > LARGEST_OLE_FILE || self.allowance == 0 {
            (self.state, self.ole, self.is_cut) = (State::Done, Vec::new(), true);
        } else if has_ended || self.ole.first_chunk().is_some_and(|start| start != OLE) {
            self.end_entry();
            self.state = State::BetweenEntries;
        }
        Some(())
    }

    /// A header need not state its entry's size, so the next one is searched for. Its name is no guide, since Office
    /// takes a project under any.
    fn open_entry(&mut self, rest: &mut &[u8]) -> Option<()> {
        let at = memmem::find(rest, ZIP_ENTRY);
        *rest = &rest[at.unwrap_or(rest.len().saturating_sub(ZIP_ENTRY.len() - 1))..];
        let header = rest.first_chunk::<ZIP_HEADER>()?;
        let length = |at: usize| usize::from(u16::from_le_bytes([header[at], header[at + 1]]));
        *rest = rest.get(ZIP_HEADER + length(26) + length(28)..)?;
        self.entries += 1;
        self.is_cut |= self.entries > MOST_ENTRIES;
        self.state = match header[8] {
            _ if self.entries > MOST_ENTRIES => State::Done,
            STORED => State::Stored(length(18) | length(20) << 16),
            _ => State::Deflated(Box::new(Decompress::new(false))),
        };
        Some(())
    }

    fn end_entry(&mut self) {
        let ole = std::mem::take(&mut self.ole);
        if ole.starts_with(OLE) {
            let before = self.allowance.min(LONGEST_SOURCE.saturating_sub(self.source.len()));
            let mut room = before;
            project::read_modules(&ole, &mut self.source, &mut room);
            self.allowance -= before - room;
            self.is_cut |= room == 0;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Cursor, Write};

    use zip::CompressionMethod::{Deflated, Stored};
    use zip::write::SimpleFileOptions;

    use super::*;

    const SOURCE: &[u8] = b"Sub AutoOpen()\r\nShell \"calc\"\r\nEnd Sub\r\n";

    /// A container of literals alone.
    fn compressed(text: &[u8]) -> Vec<u8> {
        let tokens = Vec::from_iter(text.chunks(8).flat_map(|run| [&[0], run].concat()));
        [&[1][..], &(0xb000 | (tokens.len() as u16 - 1)).to_le_bytes(), &tokens].concat()
    }

    fn document() -> Vec<u8> {
        let record = |id: u8, body: &[u8]| [&[id, 0, body.len() as u8, 0, 0, 0], body].concat();
        let records =
            [record(9, &[0; 4]), vec![0; 2], record(0x32, b"M\x001\0"), record(0x31, &[5, 0, 0, 0])];
        let module = [&b"cache"[..], &compressed(SOURCE)].concat();
        let mut file = cfb::CompoundFile::create(Cursor::new(Vec::new())).unwrap();
        file.create_storage_all("/Macros/VBA").unwrap();
        for (name, bytes) in [("dir", compressed(&records.concat())), ("M1", module)] {
            file.create_stream(format!("/Macros/VBA/{name}")).unwrap().write_all(&bytes).unwrap();
        }
        file.into_inner().into_inner()
    }

    fn zipped(method: zip::CompressionMethod, project: &[u8]) -> Vec<u8> {
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for (name, bytes) in
            [("empty", &[][..]), ("word/document.xml", &[b'x'; 999]), ("word/renamed", project)]
        {
            zip.start_file(name, SimpleFileOptions::default().compression_method(method)).unwrap();
            zip.write_all(bytes).unwrap();
        }
        zip.finish().unwrap().into_inner()
    }

    fn read(file: &[u8], step: usize) -> (Vec<u8>, bool) {
        let mut macros = Macros::default();
        file.chunks(step).for_each(|piece| macros.push(piece));
        macros.finish()
    }

    #[test]
    fn a_project_is_found_in_either_container_however_that_is_cut() {
        let mut padded = document();
        // Real documents don't shrink as far as these zeros would.
        padded.extend((0..4096_u32).map(|it| (it.wrapping_mul(it) >> 5) as u8));
        for file in [document(), zipped(Stored, &padded), zipped(Deflated, &padded)] {
            for step in [7, 1460, usize::MAX] {
                assert_eq!(read(&file, step), (SOURCE.to_vec(), false), "{step}");
            }
        }
        assert_eq!(read(SOURCE, 3), (Vec::new(), false));
    }

    #[test]
    fn a_bomb_is_given_up_and_said_to_be() {
        let bomb = zipped(Deflated, &[&OLE[..], &vec![0; 1 << 20]].concat());
        assert_eq!(read(&bomb, 1460), (Vec::new(), true));
    }

    #[test]
    fn damage_gives_at_most_a_bounded_text() {
        let (mut random, whole) = (fastrand::Rng::with_seed(1), document());
        let used = Vec::from_iter((0..whole.len()).filter(|&at| !matches!(whole[at], 0 | 0xff)));
        for _ in 0..500 {
            let mut file = whole.clone();
            (0..3).for_each(|_| file[used[random.usize(..used.len())]] = random.u8(..));
            assert!(read(&file, usize::MAX).0.len() <= MOST_EXPANSION * file.len());
        }
    }
}
