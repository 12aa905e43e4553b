//! The engine's settings and the logs' options, by the program's keys.

use nids::output::Style;
use nids::sensor::Filter;
use nids::settings::{self, ROWS, choose};
use nids::{Logs, Settings as EngineSettings};
use pyo3::prelude::*;

use crate::errors::SettingError;

#[pyclass(frozen, module = "nidsd._native")]
pub struct Settings {
    pub engine: EngineSettings,
    pub style: Style,
}

impl Settings {
    fn set(&mut self, key: &str, text: &str) -> Result<(), String> {
        let value = settings::value_of(text);
        if let Some(option) = key.strip_prefix("log-options.") {
            return settings::set_log_option(&mut self.style.options, option, &value);
        }
        settings::set(&mut self.engine, key, &value).unwrap_or_else(|| {
            Err(match settings::nearest_key(key, ROWS.iter().map(|row| row.key)) {
                Some(nearest) => format!("{key}: the engine has no such setting; did you mean {nearest}?"),
                None => format!("{key}: the engine has no such setting; docs/python.md says which it has"),
            })
        })
    }

    fn log(&mut self, kind: &str) -> Result<(), String> {
        let one = |(name, _)| Some((name, Logs::default().with(name)?));
        let kinds = Vec::from_iter(Logs::kinds().into_iter().filter_map(one).chain([("all", Logs::all())]));
        let logs = &mut self.engine.reporting.logs;
        *logs = logs.union(choose(kind, &kinds).map_err(|reason| format!("log: {reason}"))?);
        Ok(())
    }
}

#[pymethods]
impl Settings {
    #[new]
    fn new(log: Vec<String>, pairs: Vec<(String, String)>) -> PyResult<Self> {
        let mut all = Self { engine: EngineSettings::default(), style: Style::default() };
        log.iter().try_for_each(|kind| all.log(kind)).map_err(SettingError::new_err)?;
        pairs.iter().try_for_each(|(key, text)| all.set(key, text)).map_err(SettingError::new_err)?;
        if all.engine.inline.is_some() {
            return Err(SettingError::new_err("the package is passive, so it takes no inline settings"));
        }
        all.engine.reporting.cover(&all.style.options);
        Ok(all)
    }

    fn logs(&self, kind: &str) -> bool {
        self.engine.reporting.logs.contains(kind)
    }

    #[getter]
    fn shows_traffic(&self) -> bool {
        let reporting = &self.engine.reporting;
        reporting.payload || reporting.packet || reporting.excerpts
    }
}

pub fn filter(expression: Option<&str>) -> PyResult<Option<Filter>> {
    expression.map(Filter::new).transpose().map_err(|error| SettingError::new_err(error.to_string()))
}

#[pyfunction]
pub fn check_filter(expression: Option<&str>) -> PyResult<()> {
    filter(expression).map(drop)
}
