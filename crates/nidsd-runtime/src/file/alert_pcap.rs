//! Copies every frame of the flows that alerted, by reading each input again at its end.

use std::fs::File;
use std::io::{BufWriter, Seek};
use std::path::Path;

use foldhash::HashSet;
use nidsd_capture::Filter;
use nidsd_capture::file::{CaptureFile, CaptureWriter, Chunk, FileError};
use nidsd_engine::{Admitted, Intake, Settings, Worker};
use nidsd_packet::{Packet, Tunnels};
use nidsd_types::{Address, Alert, Counter, Counters, Endpoint, FlowKey, Frame};

use super::message::Opened;
use crate::error::SensorError;
use crate::setup::{Detection, new_workers};

/// What the fragments of one datagram share: their addresses and id.
type Datagram = (Address, Address, u32);

/// Where a scan copies the frames of the flows that alert.
#[derive(Debug)]
pub struct AlertPcapFile {
    file: File,
    name: String,
}

impl AlertPcapFile {
    /// Errors call `file` by `name`. It gets pcapng if that ends in `.pcapng`, and pcap otherwise.
    pub fn new(file: File, name: impl Into<String>) -> Self {
        Self { file, name: name.into() }
    }
}

pub(super) struct AlertPcap {
    name: String,
    /// It has no rules, and only tells flows apart.
    worker: Worker,
    writer: CaptureWriter<BufWriter<File>>,
    reader: Rereader,
    /// The endpoints and ids of the current input's flows that have alerted.
    flows: HashSet<FlowKey>,
    flow_ids: HashSet<u64>,
    frames_left_out: u64,
}

/// Reads an input as the scan did.
struct Rereader {
    settings: Settings,
    filter: Option<Filter>,
    max_record: u32,
}

impl AlertPcap {
    pub fn new(
        AlertPcapFile { file, name }: AlertPcapFile,
        no_rules: &dyn Detection,
        settings: &Settings,
        filter: Option<Filter>,
        max_record: u32,
    ) -> Self {
        let is_pcapng = Path::new(&name).extension().is_some_and(|extension| extension == "pcapng");
        let out = BufWriter::new(file);
        Self {
            name,
            worker: new_workers(no_rules, settings, 1).remove(0),
            writer: if is_pcapng { CaptureWriter::pcapng(out) } else { CaptureWriter::pcap(out) },
            reader: Rereader { settings: settings.clone(), filter, max_record },
            flows: HashSet::default(),
            flow_ids: HashSet::default(),
            frames_left_out: 0,
        }
    }

    pub fn add_flow(&mut self, alert: &Alert) {
        let [source, destination] = [alert.source, alert.destination]
            .map(|end| Endpoint { address: end.ip().into(), port: end.port() });
        self.flows.insert(FlowKey::new(alert.protocol, source, destination, 0).0);
        self.flow_ids.insert(alert.flow_id);
    }

    /// Writes the frames of the flows added since the last call, which came from `files` and gave `counters`.
    pub fn copy_flows(&mut self, files: &[Opened], counters: &Counters) -> Result<(), SensorError> {
        let (flows, ids) = (std::mem::take(&mut self.flows), std::mem::take(&mut self.flow_ids));
        if flows.is_empty() {
            return Ok(());
        }
        let is_alerting = |packet: &Packet<'_>| {
            let (source, destination) = packet.endpoints();
            flows.contains(&FlowKey::new(packet.ip.protocol, source, destination, 0).0)
        };
        let datagrams = match counters[Counter::Defragmented] {
            0 => HashSet::default(),
            _ => self.reader.find_datagrams(files, is_alerting)?,
        };
        // Other connections may have the same endpoints, earlier, later or on another VLAN. Following them again
        // tells them apart, unless the scan ended some early, which can't be repeated.
        let are_ids_repeatable = counters[Counter::FlowsEvicted] + counters[Counter::FlowsShed] == 0;
        let (worker, tunnels) = (&mut self.worker, Tunnels::new(&self.reader.settings.tunnel_ports));
        self.reader.read(files, |packet| {
            let frame = packet.frame();
            let mut is_wanted =
                layers(frame, &tunnels).filter_map(datagram).any(|id| datagrams.contains(&id));
            if let Some(layer) = layers(frame, &tunnels).find(is_alerting) {
                worker.inspect(packet);
                worker.take_findings();
                let is_another = worker.last_flow_id().is_some_and(|id| !ids.contains(&id));
                is_wanted |= !(is_another && are_ids_repeatable && layer.inner(&tunnels).is_none());
            }
            if is_wanted && !packet.meta.is_rebuilt() {
                let is_written =
                    self.writer.write(frame).map_err(|error| SensorError::of_write(&self.name, &error))?;
                self.frames_left_out += u64::from(!is_written);
            }
            Ok(())
        })?;
        worker.finish();
        worker.take_findings();
        Ok(())
    }

    /// Returns how many frames were left out for their link type.
    pub fn finish(self) -> Result<u64, SensorError> {
        self.writer.finish().map_err(|error| SensorError::of_write(&self.name, &error))?;
        Ok(self.frames_left_out)
    }
}

impl Rereader {
    /// A fragment doesn't show its flow, so this joins them to learn which datagrams belong to which.
    fn find_datagrams(
        &mut self,
        files: &[Opened],
        is_alerting: impl Fn(&Packet<'_>) -> bool,
    ) -> Result<HashSet<Datagram>, SensorError> {
        let tunnels = Tunnels::new(&self.settings.tunnel_ports);
        let (mut datagrams, mut completed) = (HashSet::default(), Vec::new());
        self.read(files, |packet| {
            let is_rebuilt = packet.meta.is_rebuilt();
            if !is_rebuilt {
                completed.clear();
            }
            for layer in layers(packet.frame(), &tunnels) {
                if is_rebuilt && is_alerting(&layer) {
                    datagrams.extend(completed.drain(..));
                }
                completed.extend(datagram(layer));
            }
            Ok(())
        })?;
        Ok(datagrams)
    }

    fn read(
        &mut self,
        files: &[Opened],
        mut each: impl FnMut(&Admitted<'_>) -> Result<(), SensorError>,
    ) -> Result<(), SensorError> {
        let (mut intake, mut chunk, mut outcome) = (Intake::new(&self.settings), Chunk::default(), Ok(()));
        let mut each = |packet: &Admitted<'_>| {
            if outcome.is_ok() {
                outcome = each(packet);
            }
        };
        for Opened { path, copy, .. } in files {
            let file = match copy.as_ref() {
                Some(mut copy) => copy.rewind().and_then(|()| copy.try_clone()),
                None => File::open(path),
            };
            let capture = file.map_err(FileError::Open).and_then(CaptureFile::from_reader);
            let blame =
                |error| SensorError::Io(format!("{}, read again for --alert-pcap: {error}", path.display()));
            let mut capture = capture.map_err(blame)?.with_max_record(self.max_record);
            // The scan stopped at the same damage, and has reported it.
            while capture.read(&mut chunk).unwrap_or(false) {
                for frame in chunk.frames() {
                    match self.filter.as_mut().is_none_or(|filter| filter.matches(&frame).unwrap_or(false)) {
                        true => intake.admit(frame, &mut each),
                        false => intake.skip(frame, &mut each),
                    }
                }
            }
        }
        intake.flush(&mut each);
        outcome
    }
}

fn layers<'a>(frame: Frame<'a>, tunnels: &Tunnels) -> impl Iterator<Item = Packet<'a>> {
    Packet::parse(frame.link, frame.bytes).into_iter().flat_map(|packet| packet.layers(tunnels))
}

fn datagram(packet: Packet<'_>) -> Option<Datagram> {
    Some((packet.ip.source(), packet.ip.destination(), packet.ip.fragment?.id))
}
