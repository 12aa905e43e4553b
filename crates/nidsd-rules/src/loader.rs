//! Loads rules in two passes: first every file's variables, classes and dialect markers, then the rules.

use std::hash::BuildHasher;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashSet};

use crate::builder::{self, Remarks, Surroundings};
use crate::classification::Classes;
use crate::dialect::{self, Census, Dialects};
use crate::directives::AlertFilter;
use crate::header::HeaderParser;
use crate::keywords::Datasets;
use crate::report::Fault;
use crate::source::{self, SourceFile, Statement};
use crate::syntax::{RuleSyntax, find_sid, starts_rule};
use crate::variables::Variables;
use crate::{Diagnostic, Dialect, Location, RangeSet, RegexSource, Report, Rule, RuleLimits, lint};

/// Lines of a `snort.conf` that configure Snort itself.
const SNORT_DIRECTIVES: [&str; 9] = [
    "config",
    "preprocessor",
    "output",
    "dynamicpreprocessor",
    "dynamicengine",
    "dynamicdetection",
    "dynamicoutput",
    "attribute_table",
    "rate_filter",
];

/// Says why a regex doesn't compile. The regex engines live a crate further on.
pub type RegexValidator = fn(&RegexSource) -> Result<(), String>;

#[derive(Clone)]
pub struct LoadOptions {
    /// Reads every rule in this dialect, instead of telling each one's.
    pub dialect: Option<Dialect>,
    pub variables: Vec<(String, String)>,
    /// Also fills [`Report::lints`].
    pub lint: bool,
    pub validate_regex: RegexValidator,
}

/// A rule path that could not be read.
#[derive(Debug, thiserror::Error)]
#[error("can't read rules from {}: {source}", path.display())]
#[non_exhaustive]
pub struct LoadError {
    /// The file or folder.
    pub path: PathBuf,
    /// What went wrong.
    pub source: io::Error,
}

pub struct Loaded {
    pub rules: Vec<Rule>,
    pub report: Report,
    pub home_net: RangeSet<u128>,
    /// A hash of all that was read.
    pub digest: u64,
}

struct File {
    source: SourceFile,
    /// Which call to `add_path` or `add_text` it came by.
    feed: usize,
    census: Census,
}

pub struct Loader {
    options: LoadOptions,
    files: Vec<File>,
    feeds: Vec<Census>,
    seen: HashSet<PathBuf>,
    /// How many includes led to the file being read.
    include_depth: u8,
    variables: Variables,
    classes: Classes,
    report: Report,
}

/// The state of the second pass.
#[derive(Default)]
struct Lowering {
    headers: HeaderParser,
    datasets: Datasets,
    rules: Vec<Rule>,
    by_id: HashMap<(u32, u32), usize>,
    filters: Vec<AlertFilter>,
    metadata: HashSet<Arc<str>>,
    unknown_classes: HashSet<String>,
}

impl Loader {
    pub fn new(options: LoadOptions) -> Self {
        Self {
            variables: Variables::new(&options.variables),
            options,
            files: Vec::new(),
            feeds: Vec::new(),
            seen: HashSet::default(),
            include_depth: 0,
            classes: Classes::default(),
            report: Report::default(),
        }
    }

    /// Call it before adding rules.
    pub fn set_limits(&mut self, limits: RuleLimits) {
        self.variables.limits = limits;
    }

    /// Adds a rule file, a folder of them, a feed's archive or a `snort.conf`.
    pub fn add_path(&mut self, path: &Path) -> Result<(), LoadError> {
        self.feeds.push(Census::default());
        self.read(path)?;
        source::companions(path).iter().try_for_each(|companion| self.read(companion))
    }

    pub fn add_text(&mut self, name: &str, text: impl AsRef<[u8]>) {
        self.feeds.push(Census::default());
        self.survey(SourceFile {
            may_include: false,
            ..SourceFile::new(name, Path::new("."), text.as_ref().into())
        });
    }

    fn read(&mut self, path: &Path) -> Result<(), LoadError> {
        if self.seen.insert(path.canonicalize().unwrap_or_else(|_| path.to_owned())) {
            let files = source::read_path(path).map_err(|(path, source)| LoadError { path, source })?;
            files.into_iter().for_each(|file| self.survey(file));
        }
        Ok(())
    }

    fn survey(&mut self, source: SourceFile) {
        let (feed, mut census) = (self.feeds.len() - 1, Census::default());
        // The second pass reports the statements that are too long.
        let longest = self.variables.limits.size;
        for statement in source::statements(&source.bytes).filter(|statement| statement.text.len() <= longest)
        {
            if !starts_rule(&statement.text) {
                if let Err(reason) = self.configure(&statement.text, &source) {
                    self.report.warnings.push(Diagnostic {
                        location: statement.locate(&source.name, 0),
                        sid: None,
                        reason,
                    });
                }
            } else if self.options.dialect.is_none()
                && let Ok(possible) =
                    RuleSyntax::parse(&statement.text).and_then(|rule| dialect::possible(&rule))
            {
                census.count(possible);
                self.feeds[feed].count(possible);
            }
        }
        self.files.push(File { source, feed, census });
    }

    /// Follows the directives that rules depend on. The second pass sees to the rest.
    fn configure(&mut self, text: &str, source: &SourceFile) -> Result<(), String> {
        match first_word(text) {
            ("var" | "ipvar" | "portvar", definition) => {
                let (name, value) =
                    definition.split_once(char::is_whitespace).ok_or("expected a name and a value")?;
                self.variables.define(name, value.trim());
            }
            ("config", setting) if let Some(class) = setting.strip_prefix("classification") => {
                self.classes.define(class.trim_start().trim_start_matches(':'))?;
            }
            ("include", path) => {
                let path = source.folder.join(self.expand_path(path.trim_matches('"'))?);
                if !source.may_include {
                    return Err("the include is left out: only a file can include another".into());
                }
                if self.include_depth == self.variables.limits.nesting {
                    return Err("the include is left out: it nests too deeply (rule.max-nesting)".into());
                }
                self.include_depth += 1;
                let outcome = self.read(&path);
                self.include_depth -= 1;
                outcome.map_err(|error| format!("the include is left out: {error}"))?;
            }
            _ => {}
        }
        Ok(())
    }

    fn expand_path(&self, path: &str) -> Result<String, String> {
        let path = match path.strip_prefix('$') {
            Some(rest) => {
                let (name, tail) = rest.split_at(rest.find(['/', '\\']).unwrap_or(rest.len()));
                let value = self
                    .variables
                    .defined(name)
                    .ok_or_else(|| format!("the include is left out: ${name} is not defined"))?;
                [value.trim_matches('"'), tail].concat()
            }
            None => path.to_owned(),
        };
        Ok(path.replace('\\', "/"))
    }

    pub fn finish(mut self) -> Loaded {
        let hasher = FixedState::default();
        let texts: Vec<_> = self.files.iter().map(|file| &file.source.bytes).collect();
        let digest = hasher.hash_one((
            texts,
            &self.options.variables,
            self.options.dialect.map(|dialect| dialect as u8),
        ));
        let (mut lowering, longest) = (Lowering::default(), self.variables.limits.size);
        for file in std::mem::take(&mut self.files) {
            for statement in source::statements(&file.source.bytes) {
                let outcome = match starts_rule(&statement.text) {
                    _ if statement.text.len() > longest => Err(Fault {
                        offset: 0,
                        reason: format!("it is longer than {longest} bytes (rule.max-size)"),
                    }),
                    true => self.add_rule(&statement, &file, &mut lowering),
                    false => self.add_directive(&statement, &file, &mut lowering),
                };
                if let Err(Fault { offset, reason }) = outcome {
                    let location = statement.locate(&file.source.name, offset);
                    self.report.skipped.push(Diagnostic { location, sid: find_sid(&statement.text), reason });
                }
            }
        }
        let Lowering { mut rules, filters, datasets, .. } = lowering;
        let members = datasets.iter().flat_map(|(name, set)| set.iter().map(move |member| (name, member)));
        let digest = members.fold(digest, |digest, member| digest ^ hasher.hash_one(member));
        for filter in &filters {
            rules.iter_mut().for_each(|rule| filter.apply(rule));
        }
        if self.options.lint {
            self.report.lints.extend(lint::lint(&rules));
        }
        self.report.loaded = rules.len();
        let home_net = self.variables.addresses("$HOME_NET", Dialect::Suricata).unwrap_or_default();
        Loaded { rules, report: self.report, home_net, digest }
    }

    fn add_directive(
        &mut self,
        statement: &Statement<'_>,
        file: &File,
        lowering: &mut Lowering,
    ) -> Result<(), Fault> {
        let text = &*statement.text;
        match first_word(text) {
            ("var" | "ipvar" | "portvar" | "include", _) => {}
            ("config", setting)
                if setting.starts_with("classification") || setting.starts_with("reference") => {}
            (word @ ("suppress" | "threshold" | "event_filter"), arguments) => {
                let filter = AlertFilter::parse(
                    word,
                    arguments,
                    statement.locate(&file.source.name, 0),
                    &self.variables,
                );
                lowering
                    .filters
                    .push(filter.map_err(|reason| Fault::at(text, word, format!("{word}: {reason}")))?);
            }
            (word, _) if SNORT_DIRECTIVES.contains(&word) => {
                *self.report.not_applied.entry(word.into()).or_default() += 1
            }
            (word, _) => {
                let word: String = word.chars().take(40).collect();
                return Err(Fault::at(
                    text,
                    text.trim_start(),
                    format!("expected a rule's action, such as `alert`, found `{word}`"),
                ));
            }
        }
        Ok(())
    }

    fn add_rule(
        &mut self,
        statement: &Statement<'_>,
        file: &File,
        lowering: &mut Lowering,
    ) -> Result<(), Fault> {
        let syntax = RuleSyntax::parse(&statement.text)?;
        let (dialect, alternatives) = match self.options.dialect {
            Some(dialect) => (dialect, None),
            None => {
                let possible = dialect::possible(&syntax)?;
                match possible.only() {
                    Some(dialect) => (dialect, None),
                    None => {
                        let (dialect, is_guess) =
                            dialect::choose(&syntax, possible, &file.census, &self.feeds[file.feed]);
                        (dialect, (is_guess && self.options.lint).then_some(possible))
                    }
                }
            }
        };
        let mut read_as = |dialect| {
            let head = lowering.headers.parse(&syntax, dialect, &self.variables)?;
            let surroundings = Surroundings {
                classes: &self.classes,
                datasets: &mut lowering.datasets,
                folder: &file.source.folder,
                is_latin1: statement.is_latin1,
                validate_regex: self.options.validate_regex,
            };
            builder::lower(&syntax, head, dialect, statement.locate(&file.source.name, 0), surroundings)
        };
        let (rule, remarks) = read_as(dialect)?;
        let mut others = alternatives.into_iter().flat_map(Dialects::iter);
        if let Some(other) = others
            .find(|&other| read_as(other).is_ok_and(|(reading, _)| lint::read_differently(&rule, &reading)))
        {
            let reason =
                format!("read as {dialect}, but {other} would read it differently; --dialect chooses");
            self.report.lints.push(remark(&rule, reason));
        }
        self.note(&rule, remarks, lowering);
        self.keep(rule, lowering);
        Ok(())
    }

    fn note(&mut self, rule: &Rule, remarks: Remarks, lowering: &mut Lowering) {
        for keyword in remarks.not_applied {
            *self.report.not_applied.entry(keyword.into()).or_default() += 1;
        }
        if let Some(class) =
            remarks.unknown_class.filter(|class| lowering.unknown_classes.insert(class.clone()))
        {
            let reason = format!(
                "the classtype `{class}` is unknown; a classification.config beside the rules can define it"
            );
            self.report.warnings.push(remark(rule, reason));
        }
    }

    fn keep(&mut self, mut rule: Rule, lowering: &mut Lowering) {
        if let Some(signature) = Arc::get_mut(&mut rule.signature) {
            signature.share_metadata(&mut lowering.metadata);
        }
        let at =
            *lowering.by_id.entry((rule.signature.gid, rule.signature.sid)).or_insert(lowering.rules.len());
        let Some(kept) = lowering.rules.get_mut(at) else { return lowering.rules.push(rule) };
        let wins_tie = rule.dialect == Dialect::Snort3;
        if rule.signature.rev > kept.signature.rev || (rule.signature.rev == kept.signature.rev && wins_tie) {
            std::mem::swap(kept, &mut rule);
        }
        let Location { file, line, .. } = &kept.location;
        let reason =
            format!("rev {} gives way to rev {} at {file}:{line}", rule.signature.rev, kept.signature.rev);
        self.report.duplicates.push(remark(&rule, reason));
    }
}

fn remark(rule: &Rule, reason: String) -> Diagnostic {
    Diagnostic { location: rule.location.clone(), sid: Some(rule.signature.sid), reason }
}

fn first_word(text: &str) -> (&str, &str) {
    text.trim()
        .split_once(char::is_whitespace)
        .map_or((text.trim(), ""), |(word, rest)| (word, rest.trim_start()))
}
