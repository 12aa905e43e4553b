//! The modules of the VBA projects in an OLE file (MS-OVBA).

use std::io::{Cursor, Read, Seek, SeekFrom};
use std::path::Path;

use cfb::CompoundFile;

const MOST_STREAMS: usize = 4096;
const CHUNK: usize = 4096;
/// What opening a stream is charged, in bytes.
const OPENING_COST: usize = 512;

const PROJECT_VERSION: u16 = 0x09;
const MODULE_OFFSET: u16 = 0x31;
const MODULE_STREAM_NAME: u16 = 0x32;

/// Appends each module's source. All that it decompresses is taken from `room`.
pub(super) fn read_modules(ole: &[u8], source: &mut Vec<u8>, room: &mut usize) {
    let Ok(mut file) = CompoundFile::open(Cursor::new(ole)) else { return };
    let streams = file.walk().take(MOST_STREAMS).filter(|it| it.name().eq_ignore_ascii_case("dir"));
    for directory in Vec::from_iter(streams.map(|it| it.path().to_owned())) {
        let records = read_stream(&mut file, &directory, 0, room).unwrap_or_default();
        for (name, offset) in modules(&records) {
            source.extend(
                read_stream(&mut file, &directory.with_file_name(name), offset, room).unwrap_or_default(),
            );
        }
    }
}

fn read_stream(
    file: &mut CompoundFile<Cursor<&[u8]>>,
    path: &Path,
    at: u32,
    room: &mut usize,
) -> Option<Vec<u8>> {
    *room = room.saturating_sub(OPENING_COST);
    if *room == 0 {
        return None;
    }
    let (mut stream, mut container) = (file.open_stream(path).ok()?, Vec::new());
    stream.seek(SeekFrom::Start(at.into())).ok()?;
    // What comes before a fault is kept.
    let _ = stream.take(*room as u64).read_to_end(&mut container);
    let text = decompress(&container, *room);
    *room = room.saturating_sub(text.len().max(container.len()));
    Some(text)
}

/// Each module's stream, and where its source starts there (2.3.4.2).
fn modules(mut records: &[u8]) -> impl Iterator<Item = (String, u32)> {
    let mut name = String::new();
    std::iter::from_fn(move || {
        loop {
            let &[low, high, ref size @ ..] = records.split_off(..6)? else { return None };
            let (id, size) = (u16::from_le_bytes([low, high]), u32::from_le_bytes(size.try_into().ok()?));
            // This one record states two bytes too few.
            let body = records.split_off(..if id == PROJECT_VERSION { 6 } else { size as usize })?;
            match id {
                MODULE_STREAM_NAME => {
                    let units =
                        Vec::from_iter(body.as_chunks().0.iter().map(|&unit| u16::from_le_bytes(unit)));
                    name = String::from_utf16_lossy(&units);
                }
                MODULE_OFFSET => {
                    return Some((std::mem::take(&mut name), u32::from_le_bytes(*body.first_chunk()?)));
                }
                _ => {}
            }
        }
    })
}

/// A compressed container (2.4.1), up to its first fault or about `most` bytes.
fn decompress(container: &[u8], most: usize) -> Vec<u8> {
    let (mut rest, mut text) = (container.strip_prefix(&[1]).unwrap_or_default(), Vec::new());
    while let [low, high, after @ ..] = rest
        && text.len() < most
    {
        let header = u16::from_le_bytes([*low, *high]);
        let chunk;
        (chunk, rest) = after.split_at(after.len().min(usize::from(header & 0xfff) + 1));
        if header >> 15 == 0 {
            text.extend_from_slice(chunk);
        } else if expand(chunk, &mut text).is_none() {
            break;
        }
    }
    text
}

fn expand(mut chunk: &[u8], text: &mut Vec<u8>) -> Option<()> {
    let start = text.len();
    while let Some(flags) = chunk.split_off_first() {
        for is_copy in (0..8).map(|bit| flags >> bit & 1 != 0) {
            let Some(&first) = chunk.split_off_first() else { break };
            if !is_copy {
                text.push(first);
                continue;
            }
            let token = usize::from(u16::from_le_bytes([first, *chunk.split_off_first()?]));
            let written = Some(text.len() - start).filter(|&it| it <= CHUNK)?;
            let length_bits = 16 - written.next_power_of_two().ilog2().max(4);
            let (distance, length) = ((token >> length_bits) + 1, (token & ((1 << length_bits) - 1)) + 3);
            let from = start + written.checked_sub(distance)?;
            (from..from + length).for_each(|at| text.push(text[at]));
        }
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_may_overlap_itself_but_not_start_before_its_chunk() {
        assert_eq!(decompress(b"\x01\x03\xb0\x02a\x45\0", 999), [b'a'; 73]);
        assert_eq!(decompress(b"\x01\x05\xb0\x04ab\x01\x10c", 999), b"abababc");
        assert_eq!(decompress(b"\x01\x04\xb0\x04ab\x01\x20", 999), b"ab");
    }
}
