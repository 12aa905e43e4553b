use std::fs;
use std::io::{self, Cursor, Read, Write};

use nidsd_capture::file::{CaptureFile, Chunk, FileError, capture_files};
use nidsd_testkit::capture_writer::Writer;

const MICROS: u32 = 0xa1b2_c3d4;
const NANOS: u32 = 0xa1b2_3c4d;

/// A frame's link type, time and bytes.
type Seen = (u16, u64, Vec<u8>);

/// The frames, then the cut-off offset or the error.
fn read_all(reader: impl Read + Send + 'static) -> (Vec<Seen>, Result<Option<u64>, FileError>) {
    let mut seen = Vec::new();
    let end = CaptureFile::from_reader(reader).and_then(|mut file| {
        let mut chunk = Chunk::default();
        while file.read(&mut chunk)? {
            seen.extend(chunk.frames().map(|frame| (frame.link.0, frame.time.nanos(), frame.bytes.to_vec())));
        }
        Ok(file.cut_off_at())
    });
    (seen, end)
}

fn read_whole(reader: impl Read + Send + 'static) -> Vec<Seen> {
    let (seen, end) = read_all(reader);
    assert_eq!(end.unwrap(), None);
    seen
}

/// The same random frames as pcap and as pcapng.
fn sample(lengths: impl Iterator<Item = usize>) -> ([Vec<u8>; 2], Vec<Seen>) {
    let mut random = fastrand::Rng::with_seed(1);
    let frames: Vec<Seen> = lengths.map(|n| (1, 7_000, (0..n).map(|_| random.u8(..)).collect())).collect();
    let (mut pcap, mut pcapng) = (Writer::pcap(false, MICROS, 1), Writer::pcapng(false));
    pcapng.interface(1, 0, 6, 0);
    for (_, _, data) in &frames {
        pcap.record(0, 7, data);
        pcapng.enhanced(0, 7, data);
    }
    ([pcap.bytes, pcapng.bytes], frames)
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn zstd(bytes: &[u8]) -> Vec<u8> {
    zstd::encode_all(bytes, 1).unwrap()
}

struct Trickle(Cursor<Vec<u8>>);

impl Read for Trickle {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&mut self.0).take(3).read(buffer)
    }
}

#[test]
fn pcap_is_read_in_each_byte_order_and_resolution() {
    for big_endian in [false, true] {
        for (magic, nanos) in [(MICROS, 5_000_009_000), (NANOS, 5_000_000_009)] {
            for (stated, link) in [(1, 1), (0x2400_0001, 1), (12, 101), (14, 101)] {
                let mut writer = Writer::pcap(big_endian, magic, stated);
                writer.record(5, 9, &[3; 100]);
                assert_eq!(read_whole(Cursor::new(writer.bytes)), [(link, nanos, vec![3; 100])]);
            }
        }
    }
}

#[test]
fn pcap_with_longer_record_headers_is_read_in_each_byte_order() {
    for big_endian in [false, true] {
        let mut writer = Writer::pcap(big_endian, 0xa1b2_cd34, 1);
        for byte in [3, 4] {
            writer.record(5, 9, &[byte; 100]);
            let header_end = writer.bytes.len() - 100;
            writer.bytes.splice(header_end..header_end, [0xee; 8]);
        }
        assert_eq!(
            read_whole(Cursor::new(writer.bytes)),
            [3, 4].map(|byte| (1, 5_000_009_000, vec![byte; 100]))
        );
    }
}

#[test]
fn zstd_with_a_long_window_and_gzip_with_zero_padding_are_read() {
    let ([file, _], frames) = sample([60, 1500].into_iter());
    let mut long = zstd::Encoder::new(Vec::new(), 1).unwrap();
    long.window_log(28).unwrap();
    long.write_all(&file).unwrap();
    for bytes in [long.finish().unwrap(), [gzip(&file), vec![0; 512]].concat()] {
        assert_eq!(read_whole(Cursor::new(bytes)), frames);
    }
}

#[test]
fn pcapng_sections_keep_their_own_order_links_and_clocks() {
    let (mut bytes, mut expected) = (Vec::new(), Vec::new());
    for (big_endian, link) in [(true, 1), (false, 276)] {
        let mut writer = Writer::pcapng(big_endian);
        writer.interface(link, 6, 0x80 | 10, 100);
        writer.interface(113, 0, 12, -1);
        writer.enhanced(0, 1024 + 512, b"binary clock");
        writer.block(0xbad, &[1, 2], b"custom");
        writer.enhanced(1, 3_000_000_004_000, b"picoseconds");
        writer.block(2, &[writer.halves(1, 9), 0, 0, 3, 3], b"old");
        writer.block(3, &[50], b"simple");
        bytes.extend(writer.bytes);
        expected.extend([
            (link, 101_500_000_000, b"binary clock".to_vec()),
            (113, 2_000_000_004, b"picoseconds".to_vec()),
            (113, 0, b"old".to_vec()),
            (link, 0, b"simple".to_vec()),
        ]);
    }
    assert_eq!(read_whole(Cursor::new(bytes)), expected);
}

#[test]
fn frames_survive_chunk_ends_compression_and_slow_pipes() {
    let (files, frames) = sample((0..400).chain([600_000, 0, 1500]));
    for file in files {
        let (front, back) = file.split_at(1001);
        for bytes in [[gzip(front), gzip(back)].concat(), [zstd(front), zstd(back)].concat(), file.clone()] {
            assert!(read_whole(Cursor::new(bytes.clone())) == frames);
            assert!(read_whole(Trickle(Cursor::new(bytes))) == frames);
        }
    }
}

#[test]
fn a_frame_is_delivered_without_waiting_for_the_next() {
    let (reader, mut writer) = io::pipe().unwrap();
    writer.write_all(&sample([60].into_iter()).0[0]).unwrap();
    let mut chunk = Chunk::default();
    assert!(CaptureFile::from_reader(reader).unwrap().read(&mut chunk).unwrap());
    assert_eq!((chunk.len(), chunk.frame(0).wire_length), (1, 60));
}

#[test]
fn a_cut_off_file_keeps_its_frames_and_gives_the_offset() {
    let (shorter, frames) = sample([60, 61].into_iter());
    for (file, shorter) in sample([60, 61, 62].into_iter()).0.iter().zip(shorter) {
        for cut in shorter.len() + 1..file.len() {
            let (seen, end) = read_all(Cursor::new(file[..cut].to_vec()));
            assert_eq!((&seen, end.unwrap()), (&frames, Some(shorter.len() as u64)));
        }
    }
}

#[test]
fn zeros_after_a_gzip_member_are_padding() {
    let ([file, _], frames) = sample([1000; 50].into_iter());
    let (seen, end) =
        read_all(Cursor::new([gzip(&file[..999]), gzip(&file[999..]), vec![0; 300_000]].concat()));
    assert_eq!((seen, end.unwrap()), (frames, None));
}

#[test]
fn a_cut_off_compressed_stream_is_a_cut_off_file() {
    let ([file, _], frames) = sample([1000; 500].into_iter());
    for packed in [gzip(&file), zstd(&file)] {
        for (cut, at_least) in [(6, 0), (packed.len() / 2, 100), (packed.len() - 1, 300)] {
            let (seen, end) = read_all(Cursor::new(packed[..cut].to_vec()));
            assert!(seen.len() >= at_least && frames.starts_with(&seen));
            assert!(end.unwrap().is_some());
        }
    }
}

#[test]
fn frames_before_a_corrupt_record_come_before_the_error() {
    let (files, frames) = sample([60, 61].into_iter());
    for file in files {
        let (seen, end) = read_all(Cursor::new([&file[..], &[0xff; 64]].concat()));
        assert_eq!(seen, frames);
        assert!(matches!(end, Err(FileError::Corrupt { offset, .. }) if offset == file.len() as u64));
    }
}

#[test]
fn other_files_are_refused_by_name() {
    let refusal = |bytes: &[u8]| read_all(Cursor::new(bytes.to_vec())).1.unwrap_err().to_string();
    assert!(refusal(b"").contains("empty"));
    assert!(refusal(b"hi").contains("not a pcap"));
    assert!(refusal(&gzip(b"alert tcp any any")).contains("not a pcap"));
    assert!(refusal(b"\xfd7zXZ\0").contains("xz -dc"));
    assert!(refusal(b"\x1f\x8b not really gzip").contains("gzip -t"));
}

#[test]
fn damaged_files_yield_no_more_bytes_than_they_hold() {
    let mut random = fastrand::Rng::with_seed(2);
    for file in sample([0, 5, 20].into_iter()).0 {
        for _ in 0..3000 {
            let mut damaged = file.clone();
            for _ in 0..3 {
                damaged[random.usize(..file.len())] = random.u8(..) >> random.u8(..8);
            }
            let (seen, _) = read_all(Cursor::new(damaged));
            assert!(seen.iter().map(|frame| frame.2.len()).sum::<usize>() < file.len());
        }
    }
}

#[test]
fn a_folder_lists_its_files_in_order() {
    let folder = tempfile::tempdir().unwrap();
    let files = ["a.pcap", "b/inner.pcap", "c.pcap"].map(|name| folder.path().join(name));
    fs::create_dir(folder.path().join("b")).unwrap();
    files.iter().rev().for_each(|file| fs::write(file, "").unwrap());
    assert_eq!(capture_files(folder.path()).unwrap(), files);
    assert_eq!(capture_files(&files[0]).unwrap(), files[..1]);
}
