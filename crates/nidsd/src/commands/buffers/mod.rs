//! `nidsd buffers`: what rules could see in a capture.

mod flow_choice;
mod layout;

use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use nids::sensor::{Captures, Control, Notice, Observer, counted};
use nids::{Backend, BufferListing, BufferValues, Counter, Dialect, RulesBuilder, summary};

use crate::config::Config;
use crate::failure::Failure;
use crate::{console, rules, sensor};
use flow_choice::FlowChoice;
use layout::Layout;

#[derive(clap::Args)]
pub struct Arguments {
    /// Show only these flows: a port, an address, ADDRESS:PORT, an event's flow_id, or a tcpdump filter on those
    #[arg(long, value_name = "FILTER")]
    flow: Option<String>,
    /// Show only this buffer, such as http.uri, pkt_data or tcp.hdr; repeat it for several [default: all but headers]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    buffer: Vec<String>,
    /// Print each value as options to paste into a rule of --dialect
    #[arg(long)]
    as_content: bool,
    /// Print one JSON object for each message
    #[arg(long, conflicts_with = "as_content")]
    json: bool,
}

#[derive(Default)]
struct Printed {
    /// The files of the input at hand, each with the number of packets before it.
    files: Vec<(String, u64)>,
    messages: u64,
    failure: Option<Failure>,
    control: Option<Control>,
}

#[derive(Clone, Default)]
struct Printer(Arc<Mutex<Printed>>);

impl Printer {
    fn lock(&self) -> MutexGuard<'_, Printed> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn print(&self, buffers: &BufferValues, layout: Layout) {
        let mut printed = self.lock();
        if printed.failure.is_some() {
            return;
        }
        let file = printed.files.iter().rfind(|(_, before)| *before < buffers.packet_number);
        let (name, before) = file.map_or(("", 0), |(name, before)| (name, *before));
        printed.failure =
            console::print_verbatim(&layout.write(buffers, name, buffers.packet_number - before)).err();
        printed.messages += 1;
        printed.control.iter().filter(|_| printed.failure.is_some()).for_each(Control::stop);
    }
}

impl Observer for Printer {
    fn notice(&self, notice: Notice) {
        console::say(notice);
    }

    fn file_opened(&self, name: &str, packets_before: u64) {
        let files = &mut self.lock().files;
        files.truncate(if packets_before == 0 { 0 } else { files.len() });
        files.push((name.into(), packets_before));
    }
}

pub fn run(config: &Config, Arguments { flow, buffer, as_content, json }: &Arguments) -> Result<(), Failure> {
    if config.captures.is_empty() {
        return Err(Failure::Usage("buffers needs --pcap PATH".into()));
    }
    let layout = match (as_content, json) {
        (true, _) => Layout::Contents,
        (_, true) => Layout::Json,
        _ => Layout::Offsets,
    };
    // `--show-match` and `explain` call it the payload.
    let keywords = Vec::from_iter(
        buffer.iter().map(|name| if name == "payload" { "pkt_data".into() } else { name.clone() }),
    );
    let (printer, dialect) = (Printer::default(), config.dialect.unwrap_or(Dialect::Suricata));
    let own = printer.clone();
    let mut listing = BufferListing::new(dialect, &keywords, move |buffers| own.print(&buffers, layout))
        .map_err(|error| {
            Failure::Usage(format!("--buffer: {error} in {dialect}; `nidsd keywords` lists them"))
        })?;
    if let Some(choice) = flow.as_deref().map(FlowChoice::parse).transpose()? {
        listing = listing.flows(move |flow, id| choice.has(flow, id));
    }
    let engine = rules::engine_builder(config).backend(Backend::Cpu).list_buffers(listing);
    // One worker prints in the order of the packets.
    let sensor = sensor::builder(config, engine.build(RulesBuilder::new().load()?)?, sensor::filter(config)?)
        .workers(NonZeroUsize::MIN)
        .observer(printer.clone())
        .open_files(sensor::scan_settings(config, Captures::list(&config.captures)))?;
    printer.lock().control = Some(sensor.control());
    let stats = sensor.run();

    let Printed { messages, failure, .. } = std::mem::take(&mut *printer.lock());
    failure.map_or(Ok(()), Err)?;
    if messages == 0 && stats.failure.is_none() {
        let flows = counted(stats.counters[Counter::Flows], "flow");
        console::warn(format_args!("nothing to show: of {flows}, none that was chosen has such a buffer"));
    }
    if let blind_spots @ [_, ..] = &summary::blind_spots(&stats.counters)[..] {
        console::say("not fully inspected:");
        blind_spots.iter().for_each(console::say);
    }
    stats.failure.map_or(Ok(()), |error| Err(error.into()))
}
