//! `--alert-pcap`: every frame of the flows that alerted, found by reading each input again at its end.

use std::fs::File;
use std::io::{BufWriter, Seek};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use foldhash::HashSet;
use nids::{Alert, Frame, LinkType, Settings};
use nidsd_capture::file::{CaptureFile, CaptureWriter, Chunk, FileError};
use nidsd_engine::Intake;
use nidsd_packet::Packet;
use nidsd_types::{Address, Endpoint, FlowKey};

use super::Listed;
use super::report::Opened;
use crate::config::Config;
use crate::console::counted;
use crate::failure::Failure;

/// What the fragments of one datagram share: their addresses and id.
type Datagram = (Address, Address, u32);

pub(super) struct AlertPcap {
    writer: CaptureWriter<BufWriter<File>>,
    name: String,
    settings: Settings,
    max_record: u32,
    /// Those of the current input that have alerted.
    flows: HashSet<FlowKey>,
    frames_left_out: u64,
}

impl AlertPcap {
    pub fn create(path: &Path, config: &Config, inputs: &[Listed]) -> Result<Self, Failure> {
        let name = path.display().to_string();
        let identity = |path: &Path| path.metadata().ok().map(|metadata| (metadata.dev(), metadata.ino()));
        let own = identity(path);
        if own.is_some() && inputs.iter().any(|input| identity(input.stored_at()) == own) {
            return Err(Failure::Usage(format!("--alert-pcap would overwrite {name}, which is an input")));
        }
        let file = BufWriter::new(File::create(path).map_err(|error| Failure::of_write(&name, &error))?);
        let is_pcapng = path.extension().is_some_and(|extension| extension == "pcapng");
        Ok(Self {
            writer: if is_pcapng { CaptureWriter::pcapng(file) } else { CaptureWriter::pcap(file) },
            name,
            settings: config.engine.clone(),
            max_record: config.scan.max_record,
            flows: HashSet::default(),
            frames_left_out: 0,
        })
    }

    pub fn add_flow(&mut self, alert: &Alert) {
        let [source, destination] = [alert.source, alert.destination]
            .map(|end| Endpoint { address: end.ip().into(), port: end.port() });
        self.flows.insert(FlowKey::new(alert.protocol, source, destination, 0).0);
    }

    /// Writes the frames of the flows added since the last call, which came from `files`.
    pub fn copy_flows(&mut self, files: &[Opened], has_fragments: bool) -> Result<(), Failure> {
        let flows = std::mem::take(&mut self.flows);
        if flows.is_empty() {
            return Ok(());
        }
        let is_alerting = |packet: &Packet<'_>| {
            let (source, destination) = packet.endpoints();
            flows.contains(&FlowKey::new(packet.ip.protocol, source, destination, 0).0)
        };
        let datagrams =
            if has_fragments { self.find_datagrams(files, is_alerting)? } else { HashSet::default() };
        let is_wanted = |packet: Packet<'_>| {
            is_alerting(&packet) || datagram(packet).is_some_and(|id| datagrams.contains(&id))
        };
        read_again(files, self.max_record, |frame| {
            if layers(frame.link, frame.bytes).any(is_wanted) {
                let is_written =
                    self.writer.write(frame).map_err(|error| Failure::of_write(&self.name, &error))?;
                self.frames_left_out += u64::from(!is_written);
            }
            Ok(())
        })
    }

    /// A fragment doesn't show its flow, so this joins them to learn which datagrams belong to which.
    fn find_datagrams(
        &self,
        files: &[Opened],
        is_alerting: impl Fn(&Packet<'_>) -> bool,
    ) -> Result<HashSet<Datagram>, Failure> {
        let (mut intake, mut datagrams) = (Intake::new(&self.settings), HashSet::default());
        read_again(files, self.max_record, |frame| {
            let mut completed = Vec::new();
            intake.admit(frame, |packet| {
                let is_rebuilt = packet.ticket.is_rebuilt();
                for layer in layers(if is_rebuilt { LinkType::RAW } else { frame.link }, packet.bytes) {
                    if is_rebuilt && is_alerting(&layer) {
                        datagrams.extend(completed.drain(..));
                    }
                    completed.extend(datagram(layer));
                }
            });
            Ok(())
        })?;
        Ok(datagrams)
    }

    pub fn finish(self) -> Result<(), Failure> {
        self.writer.finish().map_err(|error| Failure::of_write(&self.name, &error))?;
        match self.frames_left_out {
            0 => Ok(()),
            count => Err(Failure::Run(format!(
                "{} lacks {} of other link types than its first; a name that ends in .pcapng holds them all",
                self.name,
                counted(count, "frame")
            ))),
        }
    }
}

fn layers(link: LinkType, bytes: &[u8]) -> impl Iterator<Item = Packet<'_>> {
    std::iter::successors(Packet::parse(link, bytes).ok(), Packet::inner)
}

fn datagram(packet: Packet<'_>) -> Option<Datagram> {
    Some((packet.ip.source(), packet.ip.destination(), packet.ip.fragment?.id))
}

fn read_again(
    files: &[Opened],
    max_record: u32,
    mut each: impl FnMut(Frame<'_>) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let mut chunk = Chunk::default();
    for Opened { path, copy, .. } in files {
        let file = match copy.as_ref() {
            Some(mut copy) => copy.rewind().and_then(|()| copy.try_clone()),
            None => File::open(path),
        };
        let capture = file.map_err(FileError::Open).and_then(CaptureFile::from_reader);
        let blame = |error| Failure::Run(format!("{}, read again for --alert-pcap: {error}", path.display()));
        let mut capture = capture.map_err(blame)?.with_max_record(max_record);
        // The scan stopped at the same damage, and has reported it.
        while capture.read(&mut chunk).unwrap_or(false) {
            chunk.frames().try_for_each(&mut each)?;
        }
    }
    Ok(())
}
