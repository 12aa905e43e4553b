//! The files in a `multipart/form-data` body (RFC 7578).

use memchr::memmem;
use nidsd_types::Buffer;
use smallvec::SmallVec;

use crate::output::{Sink, Span};
use crate::text::{after, chomp, lines, parameter};

/// Adds the name and data of each part that has a file name. `delimiter` is `--` and the boundary.
pub(super) fn emit_files(stored: Span, delimiter: &[u8], sink: &mut Sink<'_>) {
    if !sink.wants_any(&[Buffer::FileData, Buffer::FileName]) {
        return;
    }
    let body = sink.get(stored);
    let mut starts =
        memmem::find_iter(body, delimiter).filter(|&at| at == 0 || body[at - 1] == b'\n').peekable();
    let mut files = SmallVec::<[(Span, Span); 2]>::new();
    while let Some(start) = starts.next() {
        let part = starts.peek().map_or(&body[start..], |&end| chomp(&body[start..end]));
        if let Some((name, data)) = file_of(part) {
            files.push((stored.locate(body, name), stored.locate(body, data)));
        }
    }
    for (name, data) in files {
        sink.point(Buffer::FileName, name);
        sink.point(Buffer::FileData, data);
    }
}

fn file_of(part: &[u8]) -> Option<(&[u8], &[u8])> {
    let (mut name, mut head_length) = (None, 0);
    for line in lines(part) {
        head_length += line.len();
        if chomp(line).is_empty() {
            break;
        }
        name = name.or_else(|| parameter(after(chomp(line), "content-disposition:")?, "filename"));
    }
    Some((name.filter(|name| !name.is_empty())?, &part[head_length..]))
}
