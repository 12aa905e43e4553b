//! From the configuration to the open outputs.

use std::io::{self, IsTerminal};
use std::os::unix::fs::lchown;
use std::path::PathBuf;

use nids::output::{Format, Style};
use nids::sensor::{Destination, Output, OutputSettings};
use nids::{FileStore, Reporting, StoreSettings};

use crate::config::{Config, OutputConfig, event_types};
use crate::failure::Failure;
use crate::replacement::{LOG_MODE, PACKET_MODE};
use crate::service::Identity;

fn is_terminal(config: &Config, output: &OutputConfig) -> bool {
    config.destination_of(output) == Destination::StandardOutput && io::stdout().is_terminal()
}

fn format_of(config: &Config, output: &OutputConfig) -> Format {
    output.format.unwrap_or(if is_terminal(config, output) { Format::Fast } else { Format::Eve })
}

/// Has the engine gather just what the outputs can show. It writes nothing.
pub fn fit(config: &mut Config) -> Result<(), Failure> {
    config.fit_to(&Vec::from_iter(config.all_outputs().iter().map(|output| format_of(config, output))))
}

/// The folders that were made for `--extract`, innermost first. Unless they are kept, those that are empty go again.
#[must_use]
pub struct NewFolders(Vec<PathBuf>);

impl NewFolders {
    pub fn keep(mut self) {
        self.0.clear();
    }
}

impl Drop for NewFolders {
    fn drop(&mut self) {
        self.0.iter().for_each(|folder| drop(std::fs::remove_dir(folder)));
    }
}

/// Gives the engine the store for files, if there is to be one.
pub fn open_store(config: &mut Config) -> Result<NewFolders, Failure> {
    let Some(folder) = config.extract.folder.as_deref().map(|folder| config.in_log_folder(folder)) else {
        return Ok(NewFolders(Vec::new()));
    };
    let name = folder.display().to_string();
    // A later run would read the stored files as captures, which a sender could then choose.
    let absolute = std::path::absolute(&folder).unwrap_or_default();
    let nearest = absolute.ancestors().find_map(|path| path.canonicalize().ok()).unwrap_or_default();
    let holds_it = |input: &&PathBuf| input.canonicalize().is_ok_and(|input| nearest.starts_with(input));
    if let Some(input) = config.captures.iter().find(holds_it) {
        return Err(Failure::Usage(format!(
            "--extract {name} lies within {}, which is an input",
            input.display()
        )));
    }
    // A sensor writes the files after it has become that user.
    let owner = if config.captures.is_empty() { Identity::find(config)?.uid() } else { None };
    let new = NewFolders(absolute.ancestors().take_while(|path| !path.exists()).map(PathBuf::from).collect());
    let blame = |error| Failure::Run(format!("can't store files in {name}: {error}"));
    let settings = StoreSettings { folder, ..config.extract.store.clone() };
    config.engine.files.store = Some(FileStore::open(settings).map_err(blame)?);
    if let Some(owner) = owner {
        new.0.iter().try_for_each(|folder| lchown(folder, Some(owner.as_raw()), None)).map_err(blame)?;
    }
    Ok(new)
}

pub fn open_all(config: &Config) -> Result<Vec<Output>, Failure> {
    config.all_outputs().iter().map(|output| open(config, output)).collect()
}

/// `None` is all that the engine raises, which may be more than this output asks for.
fn kinds(config: &Config, output: &OutputConfig) -> Option<Vec<String>> {
    if output.types.is_some() || config.outputs.iter().all(|other| other.types.is_none()) {
        return output.types.clone();
    }
    let logs = config.events.kinds();
    let is_wanted = |kind: &&str| {
        *kind == "alert"
            || logs.contains(kind)
            || *kind == "stats" && config.is_live() && config.events.stats_interval > 0
    };
    Some(event_types().into_iter().filter(is_wanted).map(String::from).collect())
}

fn open(config: &Config, output: &OutputConfig) -> Result<Output, Failure> {
    let Reporting { payload, packet, excerpts, .. } = config.engine.reporting;
    let wants_colour = || std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    let own_name = || nix::unistd::gethostname().ok()?.into_string().ok();
    let mut settings = OutputSettings::new(config.destination_of(output), format_of(config, output));
    settings.mode =
        output.mode.0.unwrap_or(if payload || packet || excerpts { PACKET_MODE } else { LOG_MODE });
    (settings.kinds, settings.truncates) = (kinds(config, output), !output.append);
    settings.prefix = output.prefix.clone().unwrap_or_default();
    settings.syslog = output.syslog().map_err(Failure::Usage)?;
    // A sensor may well start before its log shipper.
    settings.may_connect_later = config.is_live();
    settings.style = Style {
        host: config.events.host.clone().or_else(|| own_name().filter(|_| config.is_live())),
        versions: vec![("dns", output.dns.unwrap_or(config.events.dns).0)],
        is_coloured: config.events.colour.0.unwrap_or_else(|| is_terminal(config, output) && wants_colour()),
        options: config.options_of(output),
    };
    Ok(Output::open(settings)?)
}
