use std::collections::BTreeMap;
use std::fmt;
use std::net::IpAddr;
use std::path::PathBuf;

pub use nidsd_rules::{
    Code, InactiveRule, IndicatorFiles, Indicators, Level, Selected, SelectionKind, keyword,
};
use nidsd_rules::{Dialect, LoadOptions, Loaded, Loader, Report, RuleLimits, Tag, TagSubject};
use nidsd_types::{Address, Signature};

use crate::error::Error;
use crate::{Parsers, Transport};

#[derive(Clone, Debug)]
enum Source {
    Path(PathBuf),
    ConfigFile(PathBuf),
    SelectionFile(PathBuf),
    Enable(String),
    Disable(String),
    Text { name: String, text: String },
}

/// Says where rules come from and how to read them.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct RulesBuilder {
    sources: Vec<Source>,
    dialect: Option<Dialect>,
    variables: Vec<(String, String)>,
    limits: RuleLimits,
    policy: Option<String>,
    lint: bool,
    keeps_text: bool,
    ignores_files_beside: bool,
    dataset_folder: Option<PathBuf>,
    indicator_files: IndicatorFiles,
}

impl RulesBuilder {
    /// No rules, the default variables, and each rule's dialect told from its text.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a rule file, a folder of `*.rules`, a feed's `.tar.gz` or `.zip`, a `snort.conf` or a `snort.lua`, with
    /// any `classification.config`, `threshold.config` and [selection files](Self::selection_file) beside it.
    pub fn path(mut self, path: impl Into<PathBuf>) -> Self {
        self.sources.push(Source::Path(path.into()));
        self
    }

    /// Adds a `classification.config`, `reference.config` or `threshold.config`, by any name.
    pub fn config_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.sources.push(Source::ConfigFile(path.into()));
        self
    }

    /// Adds suricata-update's `enable.conf`, `disable.conf`, `modify.conf` or `drop.conf`, one of PulledPork's sid
    /// files, or all of those that a folder holds. A file's name tells what its lines do.
    pub fn selection_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.sources.push(Source::SelectionFile(path.into()));
        self
    }

    /// Turns rules on, even if they are commented out. `which` is a line of an `enable.conf`, such as `2019401` or
    /// `group:emerging-dos`. It outranks [`Self::disable`], selection files and the policy.
    pub fn enable(mut self, which: impl Into<String>) -> Self {
        self.sources.push(Source::Enable(which.into()));
        self
    }

    /// Turns rules off. Those that set a flowbit which another rule tests still run, without alerting.
    pub fn disable(mut self, which: impl Into<String>) -> Self {
        self.sources.push(Source::Disable(which.into()));
        self
    }

    /// Of Talos's rules, keeps those of one policy: `connectivity`, `balanced`, `security` or `max-detect`.
    pub fn policy(mut self, name: impl Into<String>) -> Self {
        self.policy = Some(name.into());
        self
    }

    /// Gives each [`Signature`] its rule's text.
    pub fn keep_text(mut self) -> Self {
        self.keeps_text = true;
        self
    }

    /// Picks up no file for lying beside the rules, such as a `threshold.config`.
    pub fn ignore_files_beside(mut self) -> Self {
        self.ignores_files_beside = true;
        self
    }

    /// Adds rules from memory. Diagnostics call them `name`. An `include` among them is not followed.
    pub fn text(mut self, name: impl Into<String>, text: impl Into<String>) -> Self {
        self.sources.push(Source::Text { name: name.into(), text: text.into() });
        self
    }

    /// Reads every rule in this dialect.
    pub fn dialect(mut self, dialect: Dialect) -> Self {
        self.dialect = Some(dialect);
        self
    }

    /// Sets a variable such as `HOME_NET`, overriding any definition in the files.
    pub fn variable(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// Sets variables as `--var` does. Rules tell `$home_net` from `$HOME_NET`, but whoever sets only the first means
    /// the second too.
    pub fn variables_in_either_case(self, variables: &[(String, String)]) -> Self {
        variables.iter().fold(self, |builder, (name, value)| {
            let capitals = name.to_ascii_uppercase();
            let is_given = variables.iter().any(|(other, _)| *other == capitals);
            if is_given { builder } else { builder.variable(capitals, value) }.variable(name, value)
        })
    }

    /// Sets the limits on a rule's size and nesting.
    pub fn limits(mut self, limits: RuleLimits) -> Self {
        self.limits = limits;
        self
    }

    /// Where the files belong that a `dataset`'s `save` and `state` name. Without it, no set is offered for saving.
    pub fn dataset_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.dataset_folder = Some(folder.into());
        self
    }

    /// The lists that `iprep`, `geoip` and `dataset` may test, besides those that rules define.
    pub fn indicator_files(mut self, files: IndicatorFiles) -> Self {
        self.indicator_files = files;
        self
    }

    /// Also looks for rules that load but can't work, and lists them in [`Report::lints`]. It fills
    /// [`Report::inactive`] too, and [keeps the rules' text](Self::keep_text).
    pub fn lint(mut self) -> Self {
        self.lint = true;
        self
    }

    /// Reads the rules. Those that are bad or unsupported are skipped, and listed in the report.
    pub fn load(self) -> Result<Rules, Error> {
        let Self {
            sources,
            dialect,
            variables,
            limits,
            policy,
            lint,
            keeps_text,
            ignores_files_beside,
            dataset_folder,
            indicator_files,
        } = self;
        nidsd_rules::check_variables(&variables, limits).map_err(Error::Variable)?;
        let mut loader = Loader::new(LoadOptions {
            dialect,
            variables,
            lint,
            validate_regex: nidsd_detect::validate_regex,
        });
        loader.set_limits(limits);
        loader.set_dataset_folder(dataset_folder);
        loader.set_indicator_files(indicator_files);
        if ignores_files_beside {
            loader.ignore_files_beside();
        }
        if keeps_text {
            loader.keep_text();
        }
        policy.map_or(Ok(()), |name| loader.set_policy(&name)).map_err(Error::Selection)?;
        for source in sources {
            match source {
                Source::Path(path) => loader.add_path(&path)?,
                Source::ConfigFile(path) => loader.add_config_file(&path)?,
                Source::SelectionFile(path) => loader.add_selection(&path)?,
                Source::Enable(which) => loader.enable(&which).map_err(Error::Selection)?,
                Source::Disable(which) => loader.disable(&which).map_err(Error::Selection)?,
                Source::Text { name, text } => loader.add_text(&name, &text),
            }
        }
        let mut loaded = loader.finish();
        if lint {
            loaded.report.lints.extend(nidsd_detect::lint_fast_patterns(&loaded.rules));
        }
        Ok(Rules(loaded))
    }
}

/// Loaded rules, ready to be compiled into an [`Engine`](crate::Engine).
pub struct Rules(pub(crate) Loaded);

impl Rules {
    /// How many rules loaded, and what is wrong with the others.
    pub fn report(&self) -> &Report {
        &self.0.report
    }

    /// What alerts would say of each rule that loaded, in no particular order.
    pub fn signatures(&self) -> impl ExactSizeIterator<Item = &Signature> {
        self.0.rules.iter().map(|rule| &*rule.signature)
    }

    /// Tells whether `$HOME_NET` holds an address. It is `None` if that holds all.
    pub fn home_net(&self) -> Option<impl Fn(IpAddr) -> bool + Clone + Send + use<>> {
        let net = Some(self.0.home_net.clone()).filter(|net| !net.is_all())?;
        Some(move |address| net.contains(Address::from(address).0))
    }

    /// The datasets, reputations and countries that they test.
    pub fn indicators(&self) -> &Indicators {
        &self.0.indicators
    }

    /// Every file that they were read from, includes and datasets too.
    pub fn files(&self) -> &[PathBuf] {
        &self.0.files
    }

    /// The protocols that `parsers` turns off, each with the number of rules that therefore can't match.
    pub fn lacking_parsers(&self, parsers: &Parsers) -> BTreeMap<&'static str, usize> {
        let is_off = |name| Transport::BOTH.iter().all(|&over| !parsers.is_enabled(name, over));
        let off = Vec::from_iter(crate::protocols().filter(|&name| is_off(name)));
        let mut counts = BTreeMap::new();
        for rule in self.0.rules.iter().take_while(|_| !off.is_empty()) {
            let needed = if rule.reads_transactions() { Some(rule.buffer_protocols()) } else { rule.apps };
            let mut names = needed.unwrap_or_default().iter().map(|protocol| protocol.name());
            if let Some(first) = names.next().filter(|first| off.contains(first))
                && names.all(|other| off.contains(&other))
            {
                *counts.entry(first).or_default() += 1;
            }
        }
        counts
    }

    /// How many of them have `filestore`.
    pub fn storing_files(&self) -> usize {
        self.0.rules.iter().filter(|rule| rule.file_store.is_some()).count()
    }

    /// One of those that test a dataset which rules change. Such a set lasts from one input to the next.
    pub fn changing_dataset(&self) -> Option<&Signature> {
        self.0.rules.iter().find(|rule| rule.tests_changing_dataset()).map(|rule| &*rule.signature)
    }

    /// One of those whose `tag` asks for a host's packets, in any flow.
    pub fn tagging_hosts(&self) -> Option<&Signature> {
        let is_on_host = |tag: &Tag| tag.subject != TagSubject::Session;
        self.0.rules.iter().find(|rule| rule.tags.iter().any(is_on_host)).map(|rule| &*rule.signature)
    }

    /// The files that their datasets are to be saved as.
    pub fn saved_files(&self) -> &[PathBuf] {
        &self.0.saved_files
    }

    /// A hash of every file and variable that went into them, to tell whether a reload would change anything. It
    /// can be compared only within one process.
    pub fn digest(&self) -> u64 {
        self.0.digest
    }
}

impl fmt::Debug for Rules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rules")
            .field("loaded", &self.0.report.loaded)
            .field("files", &self.0.files)
            .finish_non_exhaustive()
    }
}
