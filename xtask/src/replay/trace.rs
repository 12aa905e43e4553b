//! The capture to replay.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use nidsd_capture::file::{CaptureFile, Chunk};
use nidsd_packet::Packet;
use nidsd_pinner::Pinner;
use nidsd_testkit::traffic::Capture;

pub fn find(trace: &Path) -> Result<PathBuf> {
    let home = || Some(env::home_dir()?.join(".cache/nidsd-bench"));
    let cached = env::var_os("NIDSD_CACHE").map(PathBuf::from).or_else(home).map(|cache| cache.join(trace));
    let mut places = std::iter::once(trace.to_owned()).chain(cached.map(|path| path.with_extension("pcap")));
    places
        .find(|path| path.is_file())
        .with_context(|| format!("there is no trace {0}; `race {0}` makes it", trace.display()))
}

/// Writes the frames that belong to the first of `workers` to a file in `folder`.
pub fn skew(trace: &Path, workers: usize, folder: &Path) -> Result<PathBuf> {
    let (mut file, mut chunk) = (CaptureFile::open(trace)?, Chunk::default());
    let (pinner, mut kept) = (Pinner::new(workers), Capture::default());
    let is_first = |packet: Packet<'_>| pinner.owner(packet.ip.source(), packet.ip.destination()) == 0;
    while file.read(&mut chunk)? {
        let frames =
            chunk.frames().filter(|frame| Packet::parse(frame.link, frame.bytes).is_ok_and(is_first));
        kept.add_frames(frames.map(|frame| frame.bytes.to_vec()));
    }
    let path = folder.join("skewed.pcap");
    fs::write(&path, kept.to_pcap())?;
    Ok(path)
}
