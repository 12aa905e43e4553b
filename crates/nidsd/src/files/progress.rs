//! The progress bar, on standard error when that is a terminal.

use std::io::{self, IsTerminal, Read};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use super::Listed;

const WITH_END: &str =
    "{wide_bar} {percent:>3}% of {decimal_total_bytes}, {decimal_bytes_per_sec:>11}, {eta:>3} left";
const ENDLESS: &str = "{decimal_bytes} read, {decimal_bytes_per_sec}, {elapsed}";
const DRAWS_PER_SECOND: u8 = 8;

/// Counts bytes as they are stored, before any decompression. It is wiped when dropped.
pub(super) struct Progress {
    bar: ProgressBar,
    events_share_terminal: bool,
}

impl Progress {
    pub fn new(files: &[Listed], is_wanted: bool) -> Self {
        let total: Option<u64> = files.iter().map(|file| file.size).sum();
        let style = ProgressStyle::with_template(if total.is_some() { WITH_END } else { ENDLESS });
        let target = match is_wanted {
            true => ProgressDrawTarget::stderr_with_hz(DRAWS_PER_SECOND),
            false => ProgressDrawTarget::hidden(),
        };
        let bar = ProgressBar::with_draw_target(total, target)
            .with_style(style.expect("the templates are valid"))
            .with_finish(ProgressFinish::AndClear);
        Self { bar, events_share_terminal: io::stdout().is_terminal() }
    }

    pub fn counting<R: Read + Send>(&self, reader: R) -> impl Read + Send + use<R> {
        self.bar.wrap_read(reader)
    }

    /// Keeps the bar out of the way of what `say` prints on standard error.
    pub fn around_message(&self, say: impl FnOnce()) {
        self.bar.suspend(say);
    }

    /// The same for standard output.
    pub fn around_events<T>(&self, write: impl FnOnce() -> T) -> T {
        if self.events_share_terminal { self.bar.suspend(write) } else { write() }
    }

    /// Whether events are read as they come, and so should not wait in a buffer.
    pub fn is_watched(&self) -> bool {
        self.events_share_terminal
    }
}
