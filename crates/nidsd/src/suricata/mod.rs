//! Translates Suricata's command line and suricata.yaml into nidsd's own settings.
//!
//! The files and `--set` make a tree of texts. Each part of the translation reads the keys that it can honour, and
//! `unread` sorts those that are left into the needless and the unsupported. Nothing outside this module knows which
//! command line was used.

mod arguments;
mod capture;
mod engine;
mod eve;
mod files;
mod info;
mod outputs;
mod rule_files;
mod translation;
mod tree;
mod unread;
mod yaml;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::Parser;
use nids::Checksums;

use crate::config::{Config, decode_text};
use crate::failure::Failure;
use crate::{commands, console, rules};
use arguments::{Arguments, ChecksumChoice};
use capture::Input;
use rule_files::Choice;
use translation::Translation;
use tree::{Node, Place};

const NAME: &str = "suricata";
const DATA_FOLDER: &str = "/var/lib/suricata/data";

/// A command line of Suricata's, from its program's name on.
pub struct CommandLine(Vec<OsString>);

impl CommandLine {
    /// This process's, if it was called as `nidsd suricata` or through a link named `suricata`.
    pub fn of_process() -> Option<Self> {
        let mut words = Vec::from_iter(std::env::args_os());
        if Path::new(words.first()?).file_name().is_none_or(|name| name != NAME) {
            words.get(1).filter(|word| *word == NAME)?;
            words.remove(0);
        }
        Some(Self(words))
    }

    pub fn config(&self) -> Result<Config, Failure> {
        translate(&Arguments::try_parse_from(&self.0).map_err(Failure::run)?).map_err(Failure::Run)
    }

    /// Calls `prepare` before any work begins. Suricata has one exit status for every kind of error.
    pub fn run(&self, prepare: impl FnOnce(&Config) -> Result<(), Failure>) -> Result<(), Failure> {
        let arguments = match Arguments::try_parse_from(&self.0) {
            Ok(arguments) => arguments,
            Err(error) => {
                let _ = error.print();
                return if error.use_stderr() { Err(Failure::Reported) } else { Ok(()) };
            }
        };
        run(&arguments, prepare).map_err(|failure| match failure {
            Failure::Usage(reason) => Failure::Run(reason),
            other => other,
        })
    }
}

fn run(arguments: &Arguments, prepare: impl FnOnce(&Config) -> Result<(), Failure>) -> Result<(), Failure> {
    if let Some(text) = info::text(arguments)? {
        return console::print_verbatim(&text);
    }
    if arguments.dump_config {
        let mut pairs = Vec::new();
        read_tree(arguments).map_err(Failure::Run)?.0.flatten(&mut pairs);
        let line =
            |(key, value): (_, Option<String>)| format!("{key} = {}\n", value.as_deref().unwrap_or("(null)"));
        return console::print(&String::from_iter(pairs.into_iter().map(line)));
    }
    if let Some(refusal) = arguments.others.refusal().filter(|_| !arguments.test) {
        return Err(Failure::run(refusal));
    }
    if input_of(arguments).is_none() && !arguments.test && !arguments.dump_toml {
        return Err(Failure::run(
            "give -r PATH, -i NAME, --af-packet, --af-xdp, -q N or --unix-socket; -h lists the options",
        ));
    }
    let config = translate(arguments).map_err(Failure::Run)?;
    if arguments.dump_toml {
        return console::print(&config.to_toml());
    }
    prepare(&config)?;
    match arguments.test {
        true => config.announce(true),
        false => config.begin_messages(arguments.verbosity > 0),
    }
    if let Some(missing) = config.loading.missing.first().filter(|_| config.loading.errors_are_fatal) {
        return Err(Failure::run(missing));
    }
    if !arguments.test {
        return commands::run(&config);
    }
    crate::sensor::filter(&config)?;
    rules::announce(&config, rules::builder(&config).load()?.report())?;
    console::say("the settings and the rules are in order");
    Ok(())
}

fn input_of(arguments: &Arguments) -> Option<Input<'_>> {
    let named = (!arguments.interfaces.is_empty()).then_some(&arguments.interfaces);
    let live = [
        ("af-packet", named.or(arguments.af_packet.as_ref())),
        ("af-xdp", arguments.af_xdp.as_ref()),
        ("pcap", arguments.pcap.as_ref()),
    ];
    let files = (!arguments.files.is_empty()).then_some(Input::Files(&arguments.files));
    let interfaces =
        live.into_iter().find_map(|(section, names)| Some(Input::Interfaces { section, names: names? }));
    let queues = (!arguments.queues.is_empty()).then_some(Input::Queues(&arguments.queues));
    files.or(interfaces).or(queues).or(arguments.unix_socket.is_some().then_some(Input::Socket))
}

/// With the files that were included.
fn read_tree(arguments: &Arguments) -> Result<(Node, Vec<PathBuf>), String> {
    let (mut root, mut reader) = (Node::default(), yaml::Reader::new(&arguments.config));
    let option = |name: &str| Place { source: name.into(), line: None };
    reader.read(&arguments.config, &mut root)?;
    for path in &arguments.include {
        reader.include(path, &mut root, &option("--include"))?;
    }
    let mut set = |flag: &str, key: &str, value: &str| {
        root.make(key.trim(), &option(flag)).map(|node| node.value = Some(value.trim().into()))
    };
    for pair in &arguments.set {
        let (key, value) =
            pair.split_once('=').ok_or(format!("--set {pair}: expected a key, `=` and a value"))?;
        set("--set", key, value)?;
    }
    let text = |path: Option<&PathBuf>| path.map(|path| path.to_string_lossy().into_owned());
    let filter = match &arguments.filter_file {
        Some(path) => Some(read_filter(path)?),
        None => Some(arguments.filter.join(" ")).filter(|filter| !filter.is_empty()),
    };
    for (flag, key, value) in [
        ("-l", "default-log-dir", text(arguments.log_folder.as_ref())),
        ("--data-dir", "default-data-dir", text(arguments.data_dir.as_ref())),
        ("--unix-socket", "unix-command.filename", text(arguments.unix_socket.iter().flatten().next())),
        ("--user", "run-as.user", arguments.user.clone()),
        ("--group", "run-as.group", arguments.group.clone()),
        ("--runmode", "runmode", arguments.runmode.clone()),
        ("the filter", "bpf-filter", filter),
    ] {
        value.map_or(Ok(()), |value| set(flag, key, &value))?;
    }
    Ok((root, reader.files.split_off(1)))
}

/// A file of `-F` may have comments, and spread its filter over lines.
fn read_filter(path: &Path) -> Result<String, String> {
    let bytes = std::fs::read(path).map_err(|error| format!("can't read {}: {error}", path.display()))?;
    let text = decode_text(&bytes);
    Ok(Vec::from_iter(text.lines().filter_map(|line| line.split('#').next())).join(" "))
}

fn translate(arguments: &Arguments) -> Result<Config, String> {
    let (root, includes) = read_tree(arguments)?;
    let input = input_of(arguments).unwrap_or(Input::Interfaces { section: "af-packet", names: &[] });
    // A scan of files writes where it is started, and leaves the sensor's folders alone.
    let here = matches!(input, Input::Files(_)).then(|| PathBuf::from("."));
    let mut translation = Translation { root: &root, config: Config::default() };
    translation.config.dataset_folder = here.clone().or(Some(DATA_FOLDER.into()));
    translation.config.simulates_inline = arguments.simulate_ips;
    translation.variables()?;
    translation.rule_files(match arguments.only_rules.is_empty() && !arguments.disable_detection {
        true => Choice::Besides(&arguments.more_rules),
        false => Choice::Only(&arguments.only_rules),
    })?;
    translation.indicators()?;
    translation.engine()?;
    translation.input(input)?;
    translation.service(input, arguments.daemon)?;
    translation.outputs(arguments.log_folder.clone().or(here))?;
    root.find("nidsd").map_or(Ok(()), |own| translation.own_settings(own))?;

    let mut config = translation.finish();
    (config.file, config.includes) = (Some(arguments.config.clone()), includes);
    config.warnings.extend(arguments.others.unsupported().map(String::from));
    config.loading.errors_are_fatal = arguments.init_errors_fatal || arguments.test;
    config.service.pid_file = arguments.pidfile.clone().or(config.service.pid_file);
    config.service.pid_file_in_scans = true;
    config.scan.forgives_damage = true;
    config.reload.on_hup = false;
    config.engine.checksums = match arguments.checksums {
        Some(ChecksumChoice::All) => Checksums::Verify,
        Some(ChecksumChoice::None) => Checksums::Ignore,
        None => config.engine.checksums,
    };
    Ok(config)
}

pub fn is_yaml(path: &Path) -> bool {
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case("yaml") || it.eq_ignore_ascii_case("yml"))
}

/// The settings for `nidsd -c suricata.yaml`, which depend on what nidsd's own options give as rules and input.
pub fn read_settings(
    path: &Path,
    has_rules: bool,
    files: &[PathBuf],
    names: &[String],
) -> Result<Config, String> {
    let mut arguments = Arguments::parse_from([NAME]);
    // The caller puts its own rules in the place of those under `rule-files`.
    (arguments.config, arguments.disable_detection) = (path.into(), has_rules);
    (arguments.files, arguments.interfaces) = (files.into(), names.into());
    let mut config = translate(&arguments)?;
    config.scan.forgives_damage = false;
    // Under its own name, nidsd doesn't run if all of the rules that it was given are missing.
    config.loading.is_required = has_rules || !config.rules.is_empty() || !config.loading.missing.is_empty();
    Ok(config)
}
