//! Frames from Python.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use nids::output::{Formatter, Source};
use nids::summary::{RuleCount, Summary};
use nids::{Event, Frame, LinkType, Timestamp};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::summary::Outcome;

struct State {
    scanner: nids::Scanner,
    formatter: Formatter,
    /// For `pcap_filename`. Without one, events have no frame numbers either.
    name: String,
    /// By gid and sid.
    alerts: BTreeMap<(u32, u32), RuleCount>,
}

impl State {
    fn take_lines(&mut self) -> Vec<u8> {
        let (source, mut lines) = (Source { capture_file: Some(&self.name), interface: None }, Vec::new());
        for event in self.scanner.events() {
            if let Event::Alert(alert) = &event {
                let rule = &alert.signature;
                self.alerts.entry((rule.gid, rule.sid)).or_insert_with(|| RuleCount::new(rule, 0)).count += 1;
            }
            self.formatter.write(&event, source, &mut lines);
        }
        lines
    }
}

#[pyclass(frozen, module = "nidsd._native")]
pub struct Scanner(Mutex<State>);

impl Scanner {
    pub fn new(scanner: nids::Scanner, formatter: Formatter, name: String) -> Self {
        Self(Mutex::new(State { scanner, formatter, name, alerts: BTreeMap::new() }))
    }

    fn detached<T: Send>(&self, py: Python<'_>, work: impl FnOnce(&mut State) -> T + Send) -> T {
        py.detach(|| work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner)))
    }
}

#[pymethods]
impl Scanner {
    fn push(&self, py: Python<'_>, frames: Vec<(u64, PyBackedBytes)>, link_type: u16) -> Vec<u8> {
        self.detached(py, |state| {
            for (nanos, bytes) in &frames {
                state.scanner.push(Frame::new(LinkType(link_type), Timestamp::from_nanos(*nanos), bytes));
            }
            state.take_lines()
        })
    }

    fn flush(&self, py: Python<'_>) -> Vec<u8> {
        self.detached(py, |state| {
            state.scanner.flush();
            state.take_lines()
        })
    }

    fn finish(&self, py: Python<'_>) -> (Vec<u8>, Outcome) {
        self.detached(py, |state| {
            let mut summary = Summary::default();
            summary.counters = state.scanner.finish();
            let lines = state.take_lines();
            summary.rules.extend(std::mem::take(&mut state.alerts).into_values());
            (lines, Outcome::new(summary))
        })
    }
}
