//! A feed's `.tar.gz` or `.zip`, unpacked in memory.

use std::collections::BTreeMap;
use std::io::{self, Cursor, Read};
use std::path::{Component, Path, PathBuf};

/// Several times the largest public feed, and a stop to a decompression bomb or an endless device.
const LARGEST_FILE: u64 = 1 << 30;

/// The plain files of an archive, by their paths. Links are left out.
pub(crate) type Members = BTreeMap<PathBuf, Vec<u8>>;

pub(super) enum Unpacked {
    File(Vec<u8>),
    Archive(Members),
}

pub(super) fn read_bounded(reader: impl Read, expected: u64) -> io::Result<Vec<u8>> {
    read_within(reader, expected, &mut { LARGEST_FILE })
}

fn read_within(reader: impl Read, expected: u64, room: &mut u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(expected.min(*room) as usize);
    *room -= reader.take(*room).read_to_end(&mut bytes)? as u64;
    if *room == 0 { Err(io::Error::other("it holds more than 1 GiB")) } else { Ok(bytes) }
}

/// The path without its `.` parts.
pub(super) fn plain(path: &Path) -> PathBuf {
    path.components().filter(|part| *part != Component::CurDir).collect()
}

pub(super) fn unpack(mut bytes: Vec<u8>) -> io::Result<Unpacked> {
    if bytes.starts_with(&[0x1f, 0x8b]) {
        // gzip allows zeros after its last member.
        let (mut rest, mut room, mut all) = (&bytes[..], LARGEST_FILE, Vec::new());
        while rest.iter().any(|&byte| byte != 0) {
            all.push(read_within(flate2::bufread::GzDecoder::new(&mut rest), 0, &mut room)?);
        }
        bytes = if all.len() == 1 { all.remove(0) } else { all.concat() };
    }
    let (mut members, mut room) = (Members::new(), LARGEST_FILE);
    if bytes.starts_with(b"PK\x03\x04") {
        let mut archive = zip::ZipArchive::new(Cursor::new(bytes))?;
        for at in 0..archive.len() {
            let entry = archive.by_index(at)?;
            if let Some(path) = entry.enclosed_name().filter(|_| entry.is_file()) {
                members.insert(plain(&path), read_within(entry, 0, &mut room)?);
            }
        }
    } else if bytes.get(257..262) == Some(b"ustar") {
        for entry in tar::Archive::new(&bytes[..]).entries()? {
            let entry = entry?;
            if entry.header().entry_type().is_file() {
                members.insert(plain(&entry.path()?), read_within(entry, 0, &mut room)?);
            }
        }
    } else {
        return Ok(Unpacked::File(bytes));
    }
    Ok(Unpacked::Archive(members))
}
