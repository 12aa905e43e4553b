//! What a scan's readers and workers send to its event merger.

use std::fs::File;
use std::path::PathBuf;

use crate::observer::Notice;
use crate::stats::RunStats;
use crate::worker::{Findings, Sink};

/// Notices go this way too, so that they come in the order of their files.
pub(super) enum Message {
    /// An input begins, for this many workers.
    Begin {
        workers: usize,
    },
    Opened(Opened),
    Findings(Findings),
    Notice(Notice),
    /// The input has ended, and every worker has given its last findings.
    End(Box<RunStats>),
}

/// One of an input's files.
pub(super) struct Opened {
    pub path: PathBuf,
    /// The path as events show it.
    pub name: String,
    /// The number, in its input, of the last packet before it.
    pub packets_before: u64,
    /// Where the bytes of a pipe are kept, if they will be read again.
    pub copy: Option<File>,
}

/// Where messages are sent, from any thread.
#[derive(Clone, Copy)]
pub(super) struct Outbox<'a>(pub &'a (dyn Fn(Message) + Sync));

impl Outbox<'_> {
    pub fn send(&self, message: Message) {
        (self.0)(message);
    }
}

impl Sink for Outbox<'_> {
    fn findings(&self, findings: Findings) {
        self.send(Message::Findings(findings));
    }

    fn notice(&self, notice: Notice) {
        self.send(Message::Notice(notice));
    }
}
