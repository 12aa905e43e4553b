//! Loading rules.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use nids::settings::Word;
use nids::{Diagnostic, Dialect, IndicatorFiles, RulesBuilder, summary};
use pyo3::prelude::*;

use crate::background;
use crate::errors::{self, SettingError};

/// The attributes of a `nidsd.RuleSource`.
#[derive(FromPyObject)]
struct Source {
    paths: Vec<PathBuf>,
    text: Option<String>,
    variables: Vec<(String, String)>,
    dialect: String,
    enable: Vec<String>,
    disable: Vec<String>,
    policy: Option<String>,
    selection: Vec<PathBuf>,
    config_files: Vec<PathBuf>,
    datasets: Vec<String>,
    iprep_categories: Option<PathBuf>,
    iprep_files: Vec<PathBuf>,
    geoip: Option<PathBuf>,
}

impl Source {
    fn builder(self, dialect: Option<Dialect>) -> RulesBuilder {
        let mut files = IndicatorFiles::default();
        (files.datasets, files.countries) = (self.datasets, self.geoip);
        (files.reputation_categories, files.reputations) = (self.iprep_categories, self.iprep_files);
        let mut builder =
            self.paths.into_iter().fold(RulesBuilder::new().indicator_files(files), RulesBuilder::path);
        builder = self.text.into_iter().fold(builder, |builder, text| builder.text("<text>", text));
        builder = self.config_files.into_iter().fold(builder, RulesBuilder::config_file);
        builder = self.selection.into_iter().fold(builder, RulesBuilder::selection_file);
        builder = self.policy.into_iter().fold(builder, RulesBuilder::policy);
        builder = self.disable.into_iter().fold(builder, RulesBuilder::disable);
        builder = self.enable.into_iter().fold(builder, RulesBuilder::enable);
        builder = dialect.into_iter().fold(builder, RulesBuilder::dialect);
        builder.variables_in_either_case(&self.variables)
    }
}

/// The file, line, column, sid and reason.
type Problem = (String, u32, u32, Option<u32>, String);

fn problems(diagnostics: &[Diagnostic]) -> Vec<Problem> {
    let row = |Diagnostic { location: at, sid, reason, .. }: &Diagnostic| {
        (at.file.to_string(), at.line, at.column, *sid, reason.clone())
    };
    diagnostics.iter().map(row).collect()
}

#[pyclass(frozen, module = "nidsd._native")]
pub struct Rules {
    builder: RulesBuilder,
    /// Compiling uses them up.
    unused: Mutex<Option<nids::Rules>>,
    #[pyo3(get)]
    loaded: usize,
    #[pyo3(get)]
    skipped: Vec<Problem>,
    #[pyo3(get)]
    warnings: Vec<Problem>,
    #[pyo3(get)]
    files: Vec<OsString>,
    #[pyo3(get)]
    report: Vec<String>,
    #[pyo3(get)]
    refusal: Option<String>,
    #[pyo3(get)]
    strict_refusal: Option<String>,
    #[pyo3(get)]
    changing_dataset: Option<u32>,
    #[pyo3(get)]
    tagging_hosts: Option<u32>,
}

impl Rules {
    /// What gives the rules for an engine. Only the first engine is spared reading them again.
    pub fn loader(&self, with_text: bool) -> impl FnOnce() -> Result<nids::Rules, nids::Error> + use<> {
        let unused = self.unused.lock().unwrap_or_else(PoisonError::into_inner).take().filter(|_| !with_text);
        let builder = if with_text { self.builder.clone().keep_text() } else { self.builder.clone() };
        move || unused.map_or_else(|| builder.load(), Ok)
    }
}

#[pymethods]
impl Rules {
    #[new]
    fn new(py: Python<'_>, source: Source) -> PyResult<Self> {
        let dialect: Option<Dialect> = Word::parse(&source.dialect)
            .map_err(|reason| SettingError::new_err(format!("dialect: {reason}")))?;
        let builder = source.builder(dialect);
        let copy = builder.clone();
        let rules = background::run(py, || copy.load())?.map_err(errors::of_library)?;
        let report = rules.report();
        let lines = summary::loading(report, dialect.is_none()).into_iter().map(|line| line.to_string());
        Ok(Self {
            builder,
            loaded: report.loaded,
            skipped: problems(&report.skipped),
            warnings: problems(&report.warnings),
            files: rules.files().iter().map(Into::into).collect(),
            report: lines.chain([summary::totals(report)]).collect(),
            refusal: summary::refusal_of_none(report),
            strict_refusal: summary::strict_refusal(report),
            changing_dataset: rules.changing_dataset().map(|rule| rule.sid),
            tagging_hosts: rules.tagging_hosts().map(|rule| rule.sid),
            unused: Mutex::new(Some(rules)),
        })
    }
}
