//! The `nfs` event, and the `rpc` object beside it.

use nidsd_types::{RecordKind, RecordValues, RecordWriter};

use super::buffers::*;
use super::names::{AUTHENTICATION_FLAVORS, OPERATIONS_V4, PROCEDURES_V2, PROCEDURES_V3, STATUSES};
use super::rpc::AUTH_UNIX;
use super::transfer::Progress;
use super::xdr::Xdr;
use super::{handles, procedures};
use crate::buffer::{self, BufferSet, name_of};
use crate::reader::Reader;
use crate::spec::{RecordSpan, RecordSpec};

pub(super) const SPEC: RecordSpec = RecordSpec {
    kind: RecordKind { name: "nfs", find_buffer: |keyword| buffer::find(ALL, keyword), write },
    help: "An NFS call with its reply, or a file that is read or written",
    span: RecordSpan::InterleavedExchange,
    buffers: [SET; 2],
    only_for_log: BufferSet::NONE,
    additions: SET.without(BufferSet::of(&[VERSION])),
};

fn write(values: &RecordValues, event: &mut dyn RecordWriter) {
    let version = values.number(VERSION).unwrap_or_default();
    // A file's COMMIT comes after its WRITE.
    let procedure =
        values.first(PROCEDURE).and_then(|value| Reader(value).array()).map_or(0, u64::from_be_bytes);
    if event.event_type() == "nfs" && version < 4 && procedure == u64::from(procedures::GETATTR) {
        return event.skip();
    }
    let names = match version {
        2 => PROCEDURES_V2,
        3 => PROCEDURES_V3,
        _ => OPERATIONS_V4,
    };
    let (name, progress) =
        (values.get(NAME).unwrap_or_default(), values.get(PROGRESS).and_then(Progress::parse));
    // A file's event doesn't wait for the last reply.
    let result = |buffer| values.number(buffer).or(progress.map(|_| 0));
    event.number("version", version);
    write_name("procedure", procedure, names, event);
    event.bytes("filename", name);
    values.get(HANDLE).inspect(|handle| event.text("hhash", format_args!("{:08x}", handles::hash(handle))));
    event.transaction().inspect(|transaction| event.number("id", transaction + 1));
    event.flag("file_tx", progress.is_some());
    event.bytes("type", b"response");
    result(STATUS).inspect(|&status| write_name("status", status, STATUSES, event));
    match (name_of(names, procedure), values.get(NEW_NAME)) {
        // Suricata counts the first call too, but only here.
        (Some("READ"), _) => write_progress("read", progress, (version == 3).into(), event),
        (Some("WRITE"), _) => write_progress("write", progress, 0, event),
        (_, Some(new_name)) => event.object("rename", |event| {
            event.bytes("from", name);
            event.bytes("to", new_name);
        }),
        _ => {}
    }
    event.beside("rpc", |event| {
        values.number(CALL_ID).inspect(|&id| event.number("xid", id));
        result(IS_DENIED)
            .inspect(|&denied| event.bytes("status", if denied == 0 { b"ACCEPTED" } else { b"DENIED" }));
        write_credentials(Xdr(values.get(CREDENTIALS).unwrap_or_default()), event);
    });
}

fn write_name(key: &'static str, number: u64, names: &[(&'static str, u64)], event: &mut dyn RecordWriter) {
    match name_of(names, number) {
        Some(name) => event.bytes(key, name.as_bytes()),
        None => event.text(key, number),
    }
}

fn write_progress(
    key: &'static str,
    progress: Option<Progress>,
    first_calls: u64,
    event: &mut dyn RecordWriter,
) {
    event.object(key, |event| {
        event.flag("first", progress.is_some());
        event.flag("last", progress.is_some_and(|progress| progress.has_ended));
        if let Some(progress) = progress {
            event.number("last_xid", progress.last_call.into());
            event.number("chunks", first_calls + u64::from(progress.further_calls));
        }
    });
}

fn write_credentials(mut credentials: Xdr<'_>, event: &mut dyn RecordWriter) {
    let flavor = credentials.word().unwrap_or_default();
    write_name("auth_type", flavor.into(), AUTHENTICATION_FLAVORS, event);
    let mut read = || {
        let mut body = Xdr(credentials.opaque().filter(|_| flavor == AUTH_UNIX)?);
        body.skip("w")?;
        Some((body.name()?, body.word()?, body.word()?))
    };
    if let Some((machine, user, group)) = read() {
        event.object("creds", |event| {
            event.bytes("machine_name", machine);
            event.number("uid", user.into());
            event.number("gid", group.into());
        });
    }
}
