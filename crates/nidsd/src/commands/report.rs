//! `nidsd report`: one HTML page about captures, or about an eve.json.

use std::io::BufWriter;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use nids::output::{Format, Formatter, Source, Style};
use nids::sensor::{Captures, Destination, counted};
use nids::{Counter, Logs, Rules, summary};
use nidsd_report::{IsInside, Report};

use super::run::write_stats;
use crate::config::Config;
use crate::failure::Failure;
use crate::overlap::RuleFiles;
use crate::replacement::{LOG_MODE, PACKET_MODE, Replacement};
use crate::{console, eve_file, output, overlap, rules, sensor};

#[derive(clap::Args)]
pub struct Arguments {
    /// Read these eve.json files, nidsd's or Suricata's (plain or gzip), instead of scanning; - is standard input
    #[arg(long, value_name = "PATH", num_args = 1..)]
    eve: Vec<PathBuf>,
}

impl Arguments {
    pub fn scans(&self) -> bool {
        self.eve.is_empty()
    }
}

/// What the page shows beyond the logs' defaults: a kind of event, an option, and its values.
const LOG_OPTIONS: [(&str, &str, &[&str]); 2] =
    [("alert", "metadata.rule.raw", &["yes"]), ("alert", "payload", &["yes"])];

pub fn run(config: &Config, Arguments { eve }: &Arguments) -> Result<(), Failure> {
    if eve.is_empty() == config.captures.is_empty() {
        return Err(Failure::Usage("report needs either --pcap PATH or --eve PATH".into()));
    }
    let (mut config, style) = gathering_everything(config)?;
    let path = match &config.output[..] {
        [path] if matches!(Destination::parse(path), Destination::File(_)) => path.clone(),
        _ => return Err(Failure::Usage("report needs one --output FILE.html".into())),
    };
    config.outputs.clear();
    let (loaded, captures) = (rules::builder(&config).load()?, Captures::list(&config.captures));
    overlap::check(
        &config,
        &RuleFiles::of(&loaded),
        captures.paths().chain(eve.iter().map(PathBuf::as_path)),
    )?;
    let page = Replacement::prepare(&path, PACKET_MODE)?;

    let mut report = Report::new(is_inside(&loaded));
    let failures;
    (report, failures) = match eve.is_empty() {
        true => scan(&mut config, style, loaded, captures, report)?,
        false => read(eve, report)?,
    };
    failures.iter().for_each(|failure| report.warn(&failure.to_string(), std::iter::empty()));
    let events = counted(report.events(), "event");
    report
        .write(&title(config.captures.iter().chain(eve)), BufWriter::new(page.file()?))
        .map_err(|error| page.blame(&error))?;
    page.commit()?;
    console::say(format_args!("wrote {}, from {events}", path.display()));
    failures.iter().for_each(console::error);
    if failures.is_empty() { Ok(()) } else { Err(Failure::Reported) }
}

fn gathering_everything(config: &Config) -> Result<(Config, Style), Failure> {
    let (mut config, mut style) = (config.clone(), Style::default());
    for (kind, name, values) in LOG_OPTIONS {
        Logs::set_option(&mut style.options, kind, name, values).map_err(Failure::Run)?;
    }
    let reporting = &mut config.engine.reporting;
    let kinds = Logs::kinds().into_iter().filter(|(kind, _)| !matches!(*kind, "netflow" | "arp" | "frame"));
    reporting.logs = kinds.fold(Logs::default(), |logs, (kind, _)| logs.with(kind).unwrap_or(logs));
    (reporting.context, reporting.excerpts) = (true, true);
    reporting.cover(&style.options);
    Ok((config, style))
}

/// By `$HOME_NET`, unless that is `any`.
fn is_inside(rules: &Rules) -> IsInside {
    match rules.home_net() {
        Some(home_net) => Box::new(home_net),
        None => Box::new(|address| match address {
            IpAddr::V4(address) => address.is_private() || address.is_link_local(),
            IpAddr::V6(address) => address.is_unique_local() || address.is_unicast_link_local(),
        }),
    }
}

fn title<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> String {
    let name = |path: &'a Path| path.file_name().unwrap_or(path.as_os_str()).to_string_lossy();
    Vec::from_iter(paths.map(|path| name(path))).join(", ")
}

/// With what could not be read. It fails if that is everything.
fn scan(
    config: &mut Config,
    style: Style,
    loaded: Rules,
    captures: Captures,
    mut report: Report,
) -> Result<(Report, Vec<Failure>), Failure> {
    let new_folders = output::open_store(config)?;
    let stats_file = config.stats.as_deref().map(|path| Replacement::prepare(path, LOG_MODE)).transpose()?;
    rules::announce(config, loaded.report())?;
    if let skipped @ [_, ..] = &loaded.report().skipped[..] {
        report.warn(
            &format!("{} skipped", counted(skipped.len(), "rule")),
            skipped.iter().map(ToString::to_string),
        );
    }
    if config.rules.is_empty() {
        report.warn(
            "Only the starter rules were loaded; a feed such as ET Open finds far more",
            std::iter::empty(),
        );
    }
    let builder =
        sensor::builder(config, rules::engine_builder(config).build(loaded)?, sensor::filter(config)?);
    let shared = Arc::new(Mutex::new(Some(report)));
    let (receiver, mut formatter, mut lines) =
        (shared.clone(), Formatter::new(Format::Eve, style), Vec::new());
    let builder = builder.on_event(move |event| {
        lines.clear();
        formatter.write(event, Source::default(), &mut lines);
        if let Ok(Some(report)) = receiver.lock().as_deref_mut() {
            lines.split(|&byte| byte == b'\n').for_each(|line| report.add(line));
        }
    });
    let (sensor, started) = (sensor::open_files(config, builder, captures, None)?, Instant::now());
    new_folders.keep();
    let stats = sensor.run();
    let mut report = shared.lock().ok().and_then(|mut report| report.take()).expect("only this takes it");
    report.set_counters(&stats.counters);
    summary::warnings(&stats.counters).iter().for_each(|warning| report.warn(warning, std::iter::empty()));
    match stats.failure.map(Failure::from) {
        Some(failure) if stats.counters[Counter::Frames] == 0 => Err(failure),
        failure => {
            write_stats(stats_file, &stats.counters, started)?;
            Ok((report, Vec::from_iter(failure)))
        }
    }
}

/// The same, for logs.
fn read(paths: &[PathBuf], mut report: Report) -> Result<(Report, Vec<Failure>), Failure> {
    let mut failures = Vec::new();
    for path in paths {
        let before = (report.events(), report.unreadable_lines());
        failures.extend(eve_file::for_each_line(path, |_, line| report.add(line)).err());
        if report.events() == before.0 && report.unreadable_lines() > before.1 {
            failures.push(Failure::Run(format!("{} holds no EVE event", path.display())));
        }
    }
    if report.events() == 0 && !failures.is_empty() {
        failures.iter().for_each(console::error);
        return Err(Failure::Reported);
    }
    Ok((report, failures))
}
