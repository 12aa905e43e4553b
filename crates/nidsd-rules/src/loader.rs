//! The first pass of loading: reads every file, with its variables, classes and signs of a dialect.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};

use foldhash::quality::{FixedState, FoldHasher};
use foldhash::{HashSet, SharedSeed};
use nidsd_types::RangeSet;

use crate::check::RegexValidator;
use crate::code::Code;
use crate::datasets::{Datasets, IndicatorFiles, Indicators};
use crate::definitions::Definitions;
use crate::dialect::{Dialect, Dialects};
use crate::dialect_markers::possible_dialects;
use crate::evidence::Evidence;
use crate::limits::RuleLimits;
use crate::lint;
use crate::lowering::{FileContext, Lowering};
use crate::report::{Diagnostic, Report, RuleSource};
use crate::rule::Rule;
use crate::rule_states::RuleStates;
use crate::saved_syntax::SavedSyntax;
use crate::selection::{Catalog, Chosen, Selection, selection_files};
use crate::snort_lua;
use crate::source::{self, Origin, SourceFile};
use crate::statement_kind::{SNORT_DIRECTIVES, first_word, starts_rule};
use crate::syntax::RuleSyntax;
use crate::variables::Variables;

/// Memory is spent ahead on no more rules than this, since a junk feed's lines may all begin as rules do.
const MOST_EXPECTED_RULES: usize = 1 << 17;

#[derive(Clone)]
pub struct LoadOptions {
    /// Reads every rule in this dialect, instead of telling each one's.
    pub dialect: Option<Dialect>,
    pub variables: Vec<(String, String)>,
    /// Also fills [`Report::lints`].
    pub lint: bool,
    pub validate_regex: RegexValidator,
}

/// A rule path that could not be read, or a mistake in a `snort.lua` or a selection file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub struct LoadError {
    /// The file or folder.
    pub path: PathBuf,
    /// The line with the mistake.
    pub line: Option<u32>,
    /// What went wrong.
    pub source: io::Error,
}

impl LoadError {
    pub(crate) fn new(path: &Path, source: io::Error) -> Self {
        Self { path: path.into(), line: None, source }
    }

    pub(crate) fn at(path: &Path, line: u32, reason: String) -> Self {
        Self {
            path: path.into(),
            line: Some(line),
            source: io::Error::new(io::ErrorKind::InvalidData, reason),
        }
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.path.display(), self.source),
            None => write!(f, "can't read rules from {}: {}", self.path.display(), self.source),
        }
    }
}

pub struct Loaded {
    pub rules: Vec<Rule>,
    pub report: Report,
    pub home_net: RangeSet<u128>,
    /// A hash of all that was read.
    pub digest: u64,
    /// Every file that was read, includes and datasets too.
    pub files: Vec<PathBuf>,
    /// Where datasets are to be saved.
    pub saved_files: Vec<PathBuf>,
    pub indicators: Indicators,
}

struct File {
    source: SourceFile,
    /// Which call to `add_path` or `add_text` it came by.
    feed: usize,
    /// Its dialect, if that need not be told from the evidence.
    dialect: Option<Dialect>,
    evidence: Evidence,
    /// In the order of its rules, though some may lack one.
    saved: Vec<SavedSyntax>,
}

impl File {
    fn context(&self, feeds: &[Evidence]) -> FileContext<'_> {
        let &Self { source: ref file, feed, dialect, evidence, .. } = self;
        FileContext { file, feed, dialect, evidence: [evidence, feeds[feed]] }
    }
}

pub struct Loader {
    options: LoadOptions,
    files: Vec<File>,
    feeds: Vec<Evidence>,
    paths_read: Vec<PathBuf>,
    seen: HashSet<PathBuf>,
    /// How many includes led to the file being read.
    include_depth: u8,
    /// That of the files being read: the options', or Snort 3 below a `snort.lua`.
    dialect: Option<Dialect>,
    definitions: Definitions,
    selection: Selection,
    /// Of what is read besides `files`.
    hasher: FoldHasher<'static>,
    keeps_text: bool,
    dataset_folder: Option<PathBuf>,
    indicator_files: IndicatorFiles,
    reads_files_beside: bool,
    /// How many statements begin as rules do.
    rule_count: usize,
    report: Report,
}

impl Loader {
    pub fn new(options: LoadOptions) -> Self {
        Self {
            definitions: Definitions::new(Variables::new(&options.variables)),
            dialect: options.dialect,
            options,
            files: Vec::new(),
            feeds: Vec::new(),
            paths_read: Vec::new(),
            seen: HashSet::default(),
            include_depth: 0,
            selection: Selection::default(),
            hasher: FoldHasher::with_seed(0, SharedSeed::global_fixed()),
            keeps_text: false,
            dataset_folder: None,
            indicator_files: IndicatorFiles::default(),
            reads_files_beside: true,
            rule_count: 0,
            report: Report::default(),
        }
    }

    /// Call it before adding rules.
    pub fn set_limits(&mut self, limits: RuleLimits) {
        self.definitions.variables.limits = limits;
    }

    /// Says where the datasets that rules `save` may be written.
    pub fn set_dataset_folder(&mut self, folder: Option<PathBuf>) {
        self.dataset_folder = folder;
    }

    pub fn set_indicator_files(&mut self, files: IndicatorFiles) {
        self.indicator_files = files;
    }

    /// Picks up no file for lying beside the rules. Call it before adding rules.
    pub fn ignore_files_beside(&mut self) {
        self.reads_files_beside = false;
    }

    /// Adds a file of classes, references or thresholds.
    pub fn add_config_file(&mut self, path: &Path) -> Result<(), LoadError> {
        self.begin_feed(&path.to_string_lossy());
        self.read(path, &Origin::Named)
    }

    /// Gives each signature its rule's text. Linting does so too.
    pub fn keep_text(&mut self) {
        self.keeps_text = true;
    }

    /// Turns on the rules that a line of an `enable.conf` would.
    pub fn enable(&mut self, which: &str) -> Result<(), String> {
        ("enable", which).hash(&mut self.hasher);
        self.selection.enable(which)
    }

    /// Turns off the rules that a line of a `disable.conf` would.
    pub fn disable(&mut self, which: &str) -> Result<(), String> {
        ("disable", which).hash(&mut self.hasher);
        self.selection.disable(which)
    }

    /// Keeps those of Talos's rules that name this policy.
    pub fn set_policy(&mut self, name: &str) -> Result<(), String> {
        ("policy", name).hash(&mut self.hasher);
        self.selection.set_policy(name)
    }

    /// Adds one of suricata-update's or PulledPork's files, or those in a folder.
    pub fn add_selection(&mut self, path: &Path) -> Result<(), LoadError> {
        let files = if path.is_dir() { selection_files(path) } else { vec![path.into()] };
        if files.is_empty() {
            return Err(LoadError::new(
                path,
                io::Error::other("it holds no enable.conf, disable.conf or the like"),
            ));
        }
        files.iter().try_for_each(|file| self.read_selection(file, &Origin::Named))
    }

    fn read_selection(&mut self, path: &Path, origin: &Origin) -> Result<(), LoadError> {
        for file in self.open(path, origin)? {
            (&file.name, &file.bytes).hash(&mut self.hasher);
            self.selection.add_file(path, &file)?;
        }
        Ok(())
    }

    /// Adds a rule file, a folder of them, a feed's archive, a `snort.conf` or a `snort.lua`.
    pub fn add_path(&mut self, path: &Path) -> Result<(), LoadError> {
        self.begin_feed(&path.to_string_lossy());
        if let Some(feed) = self.feeds.last_mut().filter(|_| source::has_et_snort_label(path)) {
            feed.add_et_snort_label();
        }
        let is_lua = snort_lua::is_snort_lua(path);
        if is_lua { self.read_snort_lua(path) } else { self.read(path, &Origin::Named) }?;
        if !self.reads_files_beside {
            return Ok(());
        }
        let origin = Origin::Named.within(path);
        // Snort 3 has its classes and thresholds in Lua, and would not read these.
        source::config_files(path)
            .iter()
            .filter(|_| !is_lua)
            .try_for_each(|config| self.read(config, &origin))?;
        selection_files(source::folder_at(path)).iter().try_for_each(|file| {
            // An error quotes its line, and a feed's link could lead to any file.
            if path.is_dir() {
                source::check_inside(file, path).map_err(|error| LoadError::new(file, error))?;
            }
            self.read_selection(file, &origin)
        })
    }

    fn read_snort_lua(&mut self, path: &Path) -> Result<(), LoadError> {
        if !self.is_new(path) {
            return Ok(());
        }
        let mut lua = snort_lua::read(path)?;
        self.definitions.add_snort_lua(&mut lua);
        lua.scripts.hash(&mut self.hasher);
        self.paths_read.extend(lua.scripts.into_iter().map(|(path, _)| path));
        self.report.not_applied.extend(lua.not_applied.into_iter().map(|name| (name, 1)));
        self.dialect = self.options.dialect.or(Some(Dialect::Snort3));
        lua.rules.into_iter().for_each(|rules| self.first_pass(rules));
        self.dialect = self.options.dialect;
        Ok(())
    }

    pub fn add_text(&mut self, name: &str, text: impl AsRef<[u8]>) {
        self.begin_feed(name);
        self.first_pass(SourceFile::new(name, Path::new("."), text.as_ref().into(), Origin::Text));
    }

    fn begin_feed(&mut self, name: &str) {
        self.feeds.push(Evidence::default());
        self.report.sources.push(RuleSource { name: name.into(), ..RuleSource::default() });
    }

    fn read(&mut self, path: &Path, origin: &Origin) -> Result<(), LoadError> {
        self.open(path, origin)?.into_iter().for_each(|file| self.first_pass(file));
        Ok(())
    }

    /// Gives nothing for a path that was opened before.
    fn open(&mut self, path: &Path, origin: &Origin) -> Result<Vec<SourceFile>, LoadError> {
        if !self.is_new(path) {
            return Ok(Vec::new());
        }
        source::read_path(path, origin, &mut self.paths_read)
            .map_err(|(path, error)| LoadError::new(&path, error))
    }

    fn is_new(&mut self, path: &Path) -> bool {
        self.seen.insert(path.canonicalize().unwrap_or_else(|_| path.to_owned()))
    }

    /// Follows a file's directives and gathers the evidence of its dialect.
    fn first_pass(&mut self, source: SourceFile) {
        let (feed, mut evidence, mut saved) = (self.feeds.len() - 1, Evidence::default(), Vec::new());
        // The second pass reports the statements that are too long.
        let longest = self.definitions.variables.limits.size;
        for statement in source::statements(&source.bytes).filter(|statement| statement.text.len() <= longest)
        {
            if !starts_rule(&statement.text) {
                // Suricata shares `config classification` and `config reference`.
                let (word, rest) = first_word(&statement.text);
                if matches!(word, "ipvar" | "portvar")
                    || (word != "config" && SNORT_DIRECTIVES.contains(&word))
                {
                    evidence.add_snort_directive();
                }
                let outcome = match word {
                    "include" => self.include(rest, &source),
                    _ => self.definitions.add_directive(&statement.text),
                };
                if let Err(reason) = outcome {
                    let location = statement.locate(&source.name, 0);
                    self.report.warn(Diagnostic::new(Code::DirectiveLeftOut, location, None, reason));
                }
            } else {
                self.rule_count += 1;
                if self.dialect.is_none()
                    && let Some((syntax, possible)) = add_evidence(&mut evidence, &statement.text)
                    && self.rule_count <= MOST_EXPECTED_RULES
                {
                    saved.extend(SavedSyntax::new(statement.line, &syntax, possible));
                }
            }
        }
        self.feeds[feed].add_file(&evidence);
        self.files.push(File { source, feed, dialect: self.dialect, evidence, saved });
    }

    fn include(&mut self, path: &str, source: &SourceFile) -> Result<(), String> {
        let path = source
            .include(&self.definitions.expand_path(path.trim_matches('"'))?)
            .map_err(|reason| format!("the include is left out: {reason}"))?;
        if self.include_depth == self.definitions.variables.limits.nesting {
            return Err("the include is left out: it nests too deeply (rule.max-nesting)".into());
        }
        self.include_depth += 1;
        let outcome = self.read(&path, &source.origin);
        self.include_depth -= 1;
        outcome.map_err(|error| format!("the include is left out: {error}"))
    }

    pub fn finish(self) -> Loaded {
        let Self { options, files, feeds, paths_read, definitions, selection, report, mut hasher, .. } = self;
        files.iter().for_each(|file| file.source.bytes.hash(&mut hasher));
        (&options.variables, options.dialect).hash(&mut hasher);

        let datasets = Datasets::new(self.dataset_folder).with_files(self.indicator_files);
        let mut lowering = Lowering::new(&options, &definitions, datasets, report);
        lowering.reserve(self.rule_count.min(MOST_EXPECTED_RULES));
        lowering.keeps_text = self.keeps_text || options.lint;
        if selection.is_given || options.lint {
            let comments =
                Vec::from_iter(files.iter().map(|file| source::commented_rules(&file.source.bytes)));
            let mut catalog = Catalog::new(
                files.iter().zip(&comments).map(|(file, comments)| (&file.source, &comments[..])),
                RuleStates::new(definitions.is_on_by_default),
                definitions.variables.limits.size,
            );
            if selection.is_given {
                catalog.apply(&selection, &mut lowering.report);
            }
            if options.lint {
                catalog.list_inactive(&mut lowering.report);
            }
            for (file, statements) in files.iter().zip(catalog.finish(&mut lowering.report)) {
                let mut context = file.context(&feeds);
                for new in statements.iter().filter(|it| it.is_revived || it.modified_by.is_some()) {
                    add_evidence(&mut context.evidence[0], &new.statement.text);
                }
                lowering.add_file(&context, statements.into_iter());
            }
        } else {
            for mut file in files {
                let mut saved = std::mem::take(&mut file.saved).into_iter().peekable();
                let statements = source::statements(&file.source.bytes).map(|statement| Chosen {
                    saved: saved.next_if(|saved| saved.line == statement.line),
                    ..Chosen::as_written(statement)
                });
                lowering.add_file(&file.context(&feeds), statements);
            }
        }
        let (rules, mut report, datasets) = lowering.finish();
        let digest = hasher.finish() ^ datasets.digest(&FixedState::default());
        if options.lint {
            lint::lint(&rules, &mut report);
        }
        let has_suricata_rules = rules.iter().any(|rule| rule.dialect == Dialect::Suricata);
        let narrowest = if has_suricata_rules { Dialect::Suricata } else { Dialect::Snort2 };
        let home_net = definitions.variables.addresses("$HOME_NET", narrowest).unwrap_or_default();
        let saved_files = datasets.sets.values().filter_map(|set| set.saved_as.clone()).collect();
        let indicators = datasets.indicators();
        Loaded {
            rules,
            report,
            home_net,
            digest,
            saved_files,
            indicators,
            files: [paths_read, datasets.files].concat(),
        }
    }
}

/// Returns the rule's syntax, and the dialects that it allows.
fn add_evidence<'a>(evidence: &mut Evidence, rule: &'a str) -> Option<(RuleSyntax<'a>, Dialects)> {
    let rule = RuleSyntax::parse(rule).ok()?;
    let possible = possible_dialects(&rule).ok()?;
    evidence.add_rule(&rule, possible);
    Some((rule, possible))
}
