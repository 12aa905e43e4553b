use nidsd_runtime::{FileScan, LiveCapture, RunStats};

use super::control::Control;

/// A sensor whose inputs and outputs are open, and which is ready to run.
#[derive(Debug)]
#[must_use]
pub struct Sensor {
    pub(super) input: Input,
    pub(super) control: Control,
}

#[derive(Debug)]
pub(super) enum Input {
    Files(Box<FileScan>),
    Live(Box<LiveCapture>),
}

impl Sensor {
    /// The way to reach it from other threads while it runs.
    pub fn control(&self) -> Control {
        self.control.clone()
    }

    /// Each interface with how it is captured, such as `eth2 (AF_XDP, 4 queues, zero-copy mode)`. `None` for files.
    pub fn description(&self) -> Option<String> {
        match &self.input {
            Input::Files(_) => None,
            Input::Live(capture) => Some(capture.description()),
        }
    }

    /// Starts its threads, and returns when the files end, it is [stopped](Control::stop), or it fails. Every flow
    /// has then ended, and every output is closed. Look at [`RunStats::failure`].
    ///
    /// For files, the events and their order don't depend on the number of workers.
    #[must_use]
    pub fn run(self) -> RunStats {
        match self.input {
            Input::Files(scan) => scan.run(),
            Input::Live(capture) => capture.run(),
        }
    }
}
