//! Capture files: the frames and the verdict are the same when the bytes come a few at a time.

use std::io::{self, Cursor, Read, Write};

use nidsd_capture::file::{CaptureFile, Chunk};
use nidsd_testkit::capture_writer::Writer;
use nidsd_types::{LinkType, Timestamp};

use crate::Target;

pub const CAPTURES: Target = Target { name: "captures", check, seeds };

struct Trickle(Cursor<Vec<u8>>, u64);

impl Read for Trickle {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&mut self.0).take(self.1).read(buffer)
    }
}

type Seen = (LinkType, Timestamp, Vec<u8>);

fn read(input: &[u8], at_a_time: u64, chunk: &mut Chunk) -> (Vec<Seen>, Result<Option<u64>, String>) {
    let mut seen = Vec::new();
    let end = CaptureFile::from_reader(Trickle(Cursor::new(input.into()), at_a_time)).and_then(|mut file| {
        while file.read(chunk)? {
            for frame in chunk.frames() {
                assert!(frame.wire_length as usize >= frame.bytes.len());
                seen.push((frame.link, frame.time, frame.bytes.to_vec()));
            }
        }
        Ok(file.cut_off_at())
    });
    (seen, end.map_err(|error| error.to_string()))
}

fn check(input: &[u8]) {
    let chunk = &mut Chunk::default();
    let whole = read(input, u64::MAX, chunk);
    // How much a decompressor yields before it meets damage is its own affair.
    if matches!(input, [0xa1 | 0xd4 | 0x4d | 0x34 | 0x0a, ..]) {
        assert!(whole.0.iter().map(|frame| frame.2.len()).sum::<usize>() < input.len());
        assert_eq!(read(input, 7, chunk), whole);
    }
}

fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for big_endian in [false, true] {
        for magic in [0xa1b2_c3d4, 0xa1b2_3c4d, 0xa1b2_cd34] {
            let mut pcap = Writer::pcap(big_endian, magic, 1);
            pcap.record(1, 2, b"a frame");
            pcap.record(3, 4, &[5; 70]);
            seeds.push(pcap.bytes);
        }
        let mut pcapng = Writer::pcapng(big_endian);
        pcapng.interface(1, 6, 0x8a, 100);
        pcapng.interface(113, 0, 12, -1);
        pcapng.enhanced(1, 1536, b"enhanced");
        pcapng.block(2, &[pcapng.halves(1, 9), 0, 0, 3, 3], b"old");
        pcapng.block(3, &[50], b"simple");
        pcapng.block(0xbad, &[1], b"custom");
        seeds.push(pcapng.bytes);
    }
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
    gzip.write_all(&seeds[0]).unwrap();
    // One raw block in a zstd frame.
    let length = seeds[0].len() as u32;
    let zstd =
        [&[0x28, 0xb5, 0x2f, 0xfd, 0x20, length as u8], &(length << 3 | 1).to_le_bytes()[..3], &seeds[0]];
    seeds.extend([gzip.finish().unwrap(), zstd.concat()]);
    seeds
}
