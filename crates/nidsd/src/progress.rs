//! Shows a sensor's notices on standard error and, when that is a terminal, a scan's progress bar.

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use nids::sensor::{Captures, Notice, Observer};

use crate::console;

const WITH_END: &str =
    "{wide_bar} {percent:>3}% of {decimal_total_bytes}, {decimal_bytes_per_sec:>11}, {eta:>3} left";
const ENDLESS: &str = "{decimal_bytes} read, {decimal_bytes_per_sec}, {elapsed}";
const DRAWS_PER_SECOND: u8 = 8;

/// The bar is wiped when this is dropped.
pub struct Progress(ProgressBar);

impl Progress {
    pub fn new(captures: &Captures, is_wanted: bool) -> Self {
        let total = captures.total_bytes();
        let style = ProgressStyle::with_template(if total.is_some() { WITH_END } else { ENDLESS });
        let target = match is_wanted {
            true => ProgressDrawTarget::stderr_with_hz(DRAWS_PER_SECOND),
            false => ProgressDrawTarget::hidden(),
        };
        let bar =
            ProgressBar::with_draw_target(total, target).with_style(style.expect("the templates are valid"));
        Self(bar.with_finish(ProgressFinish::AndClear))
    }
}

impl Observer for Progress {
    fn notice(&self, notice: Notice) {
        self.0.suspend(|| console::say(notice));
    }

    fn bytes_read(&self, count: u64) {
        self.0.inc(count);
    }

    fn around_terminal_write(&self, write: &mut dyn FnMut()) {
        self.0.suspend(write);
    }
}
