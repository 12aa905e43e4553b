//! Refuses a run in which an output is also an input or another output, by whatever path or link.

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use nids::Rules;
use nids::sensor::Destination;

use crate::config::Config;
use crate::failure::Failure;

/// As many as Linux follows.
const MOST_LINKS: usize = 40;
/// What messages call the outputs of events.
const LOGS: [&str; 2] = ["standard output", "--output"];

#[derive(PartialEq)]
enum Identity {
    File {
        device: u64,
        inode: u64,
        is_stream: bool,
    },
    /// It doesn't exist yet, and would be made in this folder under this name.
    New(PathBuf, OsString),
}

impl Identity {
    /// `None` where nothing can be harmed, as with a terminal or `/dev/null`.
    fn of(path: &Path) -> Option<Self> {
        let Ok(found) = fs::metadata(path) else {
            let path = follow_links(path);
            return Some(Self::New(folder_of(&path).canonicalize().ok()?, path.file_name()?.into()));
        };
        let kind = found.file_type();
        let file = Self::File { device: found.dev(), inode: found.ino(), is_stream: kind.is_fifo() };
        // Standard input and output may be one socket, whose two directions are apart.
        (!kind.is_char_device() && !kind.is_socket()).then_some(file)
    }

    /// Several writers can share it.
    fn is_stream(&self) -> bool {
        matches!(self, Self::File { is_stream: true, .. })
    }
}

/// Where a file would be made at `path`, even through links that lead to nothing yet.
pub fn follow_links(path: &Path) -> PathBuf {
    let next = |path: &PathBuf| Some(folder_of(path).join(fs::read_link(path).ok()?));
    std::iter::successors(Some(path.into()), next).take(MOST_LINKS).last().unwrap_or_default()
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The files that rules were read from, and those that their datasets are saved to.
pub struct RuleFiles {
    read: Vec<PathBuf>,
    saved: Vec<PathBuf>,
}

impl RuleFiles {
    pub fn of(rules: &Rules) -> Self {
        Self { read: rules.files().into(), saved: rules.saved_files().into() }
    }
}

pub fn check<'a>(
    config: &'a Config,
    rules: &'a RuleFiles,
    captures: impl Iterator<Item = &'a Path>,
) -> Result<(), Failure> {
    let (destinations, all) = (config.destinations(), config.all_outputs());
    // Syslog takes messages from anyone, and `/dev/null` stands for no output. A broker keeps messages apart, so
    // outputs that differ can share it.
    let may_repeat = |at: usize| match &destinations[at] {
        Destination::Syslog(_) => true,
        Destination::Broker(_) => !all[..at].contains(&all[at]),
        other => *other == Destination::File("/dev/null".into()),
    };
    if let Some((_, twice)) =
        destinations.iter().enumerate().find(|(at, it)| destinations[..*at].contains(it) && !may_repeat(*at))
    {
        return Err(Failure::Usage(format!("two outputs would both write to {twice}")));
    }
    let logs = destinations.into_iter().filter_map(|destination| match destination {
        Destination::StandardOutput => Some((LOGS[0], "/dev/stdout".into())),
        Destination::File(path) => Some((LOGS[1], path)),
        _ => None,
    });
    let others = [
        ("--stats", &config.stats),
        ("--rule-stats", &config.rule_stats),
        ("--alert-pcap", &config.scan.alert_pcap),
        ("--pid-file", &config.service.pid_file),
        ("--control-socket", &config.service.control_socket),
        ("the log of messages", &config.message_file.as_deref().map(|path| config.in_log_folder(path))),
    ];
    let named = logs.chain(others.into_iter().filter_map(|(flag, path)| Some((flag, path.clone()?))));
    let named = named.chain(rules.saved.iter().map(|path| ("a saved dataset", path.clone())));
    let outputs: Vec<_> = named.filter_map(|(flag, path)| Some((flag, Identity::of(&path)?, path))).collect();
    for (at, (flag, identity, path)) in outputs.iter().enumerate() {
        // A capture is no text, and two logs' long lines would mix, so neither can share even a pipe.
        let may_share = identity.is_stream() && *flag != "--alert-pcap" && !LOGS.contains(flag);
        if let Some((other, ..)) = outputs[..at].iter().find(|other| other.1 == *identity && !may_share) {
            let other = if other == flag && *flag == LOGS[1] { "another --output" } else { other };
            return Err(Failure::Usage(format!("{flag} and {other} would both write to {}", path.display())));
        }
    }
    let inputs =
        rules.read.iter().chain(&config.file).chain(&config.includes).map(PathBuf::as_path).chain(captures);
    for (input, identity) in inputs.filter_map(|path| Some((path, Identity::of(path)?))) {
        if let Some((flag, ..)) = outputs.iter().find(|output| output.1 == identity) {
            return Err(Failure::Usage(format!(
                "{flag} would overwrite {}, which is an input",
                input.display()
            )));
        }
    }
    Ok(())
}
