//! The multi-pattern search by itself.

use nids::matcher::{BackendError, Case, CpuBackend, CpuMatcher, Layout, PatternSet, Scanner};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::background;
use crate::errors::{Error, SettingError};
use crate::pool::Pool;

/// The search looks for Ctrl-C after this many bytes.
const PIECE_BYTES: usize = 1 << 20;

#[pyclass(frozen, module = "nidsd._native")]
pub struct Matcher {
    matcher: CpuMatcher,
    lengths: Vec<u64>,
    scanners: Pool<Scanner<CpuBackend>>,
}

#[pymethods]
impl Matcher {
    #[new]
    fn new(py: Python<'_>, patterns: Vec<PyBackedBytes>, ignore_case: bool) -> PyResult<Self> {
        let case = if ignore_case { Case::Insensitive } else { Case::Sensitive };
        let lengths = patterns.iter().map(|pattern| pattern.len() as u64).collect();
        let group = Vec::from_iter(patterns.iter().map(|pattern| (pattern.to_vec(), case)));
        let matcher = background::run(py, || {
            PatternSet::compile_with_case(&[group], Layout::Auto).map(CpuMatcher::new)
        })?;
        let matcher = matcher.map_err(|error| SettingError::new_err(error.to_string()))?;
        Ok(Self { matcher, lengths, scanners: Pool::new() })
    }

    /// Each match's start, end and pattern, sorted.
    fn find(&self, py: Python<'_>, data: PyBackedBytes) -> PyResult<Vec<(u64, u64, u32)>> {
        let blame = |error: BackendError| Error::new_err(error.to_string());
        let search = |scanner: &mut Scanner<CpuBackend>| {
            let (mut stream, mut found) = (scanner.stream(0).map_err(blame)?, Vec::new());
            for piece in data.chunks(PIECE_BYTES) {
                let search_piece = || {
                    let matches = scanner.scan_stream(&mut stream, piece)?;
                    found.extend(
                        matches.map(|it| (it.end - self.lengths[it.pattern as usize], it.end, it.pattern)),
                    );
                    Ok(())
                };
                py.detach(search_piece).map_err(blame)?;
                py.check_signals()?;
            }
            found.sort_unstable();
            Ok(found)
        };
        self.scanners.with(|| Scanner::new(self.matcher.backend()), search)
    }
}
