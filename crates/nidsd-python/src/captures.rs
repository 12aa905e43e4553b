//! Captures that Python has listed: local files, or URLs that it opens.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use nids::sensor::{Captures, Grouping, ScanSettings};
use nids::split::CaptureStore;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::background;
use crate::running::Notices;
use crate::settings::Settings;

#[derive(Debug, FromPyObject)]
pub enum Place {
    Local(PathBuf),
    /// A function that opens it as a binary file, at an offset.
    Opener(Py<PyAny>),
}

impl Place {
    pub fn open(&self, offset: u64) -> io::Result<Box<dyn Read + Send>> {
        match self {
            Self::Local(path) => {
                let mut file = File::open(path)?;
                file.seek(SeekFrom::Start(offset))?;
                Ok(Box::new(file))
            }
            Self::Opener(open) => Ok(Box::new(PythonFile(call_python(|py| open.call1(py, (offset,)))?))),
        }
    }
}

fn call_python<T>(call: impl FnOnce(Python<'_>) -> PyResult<T>) -> io::Result<T> {
    let outcome = Python::try_attach(|py| call(py).map_err(|error| error.value(py).to_string()));
    outcome.unwrap_or_else(|| Err("Python is shutting down".into())).map_err(io::Error::other)
}

struct PythonFile(Py<PyAny>);

impl Read for PythonFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        call_python(|py| {
            let bytes: PyBackedBytes = self.0.bind(py).call_method1("read", (buffer.len(),))?.extract()?;
            Ok((&*bytes).read(buffer)?)
        })
    }
}

impl Drop for PythonFile {
    fn drop(&mut self) {
        // All that was wanted has been read, so a failure loses nothing.
        let _ = call_python(|py| self.0.call_method0(py, "close").map(drop));
    }
}

/// Its name in events, its size, and where it is.
pub type Capture = (PathBuf, u64, Place);

#[derive(Debug)]
struct Store(HashMap<PathBuf, Place>);

impl CaptureStore for Store {
    fn open(&self, name: &Path, offset: u64) -> io::Result<Box<dyn Read + Send>> {
        self.0.get(name).ok_or(io::ErrorKind::NotFound)?.open(offset)
    }
}

pub fn listed(captures: Vec<Capture>) -> Captures {
    let sizes = Vec::from_iter(captures.iter().map(|(name, size, _)| (name.clone(), *size)));
    let store = Store(captures.into_iter().map(|(name, _, place)| (name, place)).collect());
    Captures::in_store(Arc::new(store), sizes)
}

pub fn scan_settings(captures: Vec<Capture>, one_stream: Option<bool>) -> ScanSettings {
    let mut scan = ScanSettings::new(listed(captures));
    scan.grouping = match one_stream {
        None => Grouping::Auto,
        Some(true) => Grouping::OneStream,
        Some(false) => Grouping::Separate,
    };
    scan
}

fn names(captures: &Captures) -> Vec<OsString> {
    captures.paths().map(Into::into).collect()
}

#[pyfunction]
pub fn list_files(py: Python<'_>, path: PathBuf) -> PyResult<Vec<OsString>> {
    background::run(py, move || names(&Captures::list([path])))
}

#[pyfunction]
pub fn streams(
    py: Python<'_>,
    captures: Vec<Capture>,
    one_stream: Option<bool>,
    settings: &Settings,
) -> PyResult<(Vec<Vec<OsString>>, Vec<String>)> {
    let (scan, settings) = (scan_settings(captures, one_stream), settings.engine.clone());
    background::run(py, move || {
        let notices = Notices::default();
        let streams = nids::split::streams(scan, &settings, &notices);
        (streams.iter().map(names).collect(), notices.take().iter().map(ToString::to_string).collect())
    })
}
