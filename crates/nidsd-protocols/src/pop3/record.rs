//! The `pop3` event.

use nidsd_types::{RecordKind, RecordValues, RecordWriter};

use super::buffers::{ALL, COMMAND, LINES, STATUS};
use super::line::{Command, Status};
use crate::buffer::{self, BufferSet};
use crate::log_option::LogOption;
use crate::spec::{RecordSpan, RecordSpec};
use crate::text::{chomp, lines};

pub(super) const SPEC: RecordSpec = RecordSpec {
    kind: RecordKind { name: "pop3", find_buffer: |keyword| buffer::find(ALL, keyword), write },
    help: "A POP3 command with its response",
    span: RecordSpan::Exchange,
    buffers: [BufferSet::of(&[COMMAND]), BufferSet::of(&[STATUS, LINES])],
    only_for_log: BufferSet::of(&[LINES]),
    additions: BufferSet::NONE,
};

pub(super) const OPTIONS: &[LogOption] =
    &[LogOption::flag("passwords", "Keeps the secret arguments of `PASS`, `APOP` and `AUTH`, in alerts too")
        .in_suricata("yes")];

/// EVE has these lists even when they are empty.
fn add_texts<'a>(key: &'static str, texts: impl Iterator<Item = &'a [u8]>, object: &mut dyn RecordWriter) {
    object.open_list(key);
    texts.for_each(|text| object.bytes("", text));
    object.close();
}

fn write(values: &RecordValues, event: &mut dyn RecordWriter) {
    if let Some(line) = values.get(COMMAND) {
        let command = Command::parse(line);
        let shown = if event.options().is_on("passwords") { usize::MAX } else { command.public_arguments() };
        event.object("request", |request| {
            request.bytes("command", if line.is_empty() { b"<SASL DATA>" } else { command.verb });
            add_texts("args", command.arguments().take(shown), request);
        });
    }
    if let Some((status, text)) = values.get(STATUS).and_then(Status::parse) {
        event.object("response", |response| {
            response.flag("success", status != Status::Error);
            response.text("status", if status == Status::Error { "ERR" } else { "OK" });
            response.bytes("header", text);
            add_texts("data", values.all(LINES).flat_map(lines).map(chomp), response);
        });
    }
}
