//! The files in a `multipart/form-data` body (RFC 7578).

use memchr::memmem;
use smallvec::SmallVec;

use crate::body_buffer::Window;
use crate::buffer::ValueInfo;
use crate::common;
use crate::output::Sink;
use crate::text::{after, chomp, lines, parameter};

pub(super) struct Multipart {
    /// `--` and the boundary.
    delimiter: Vec<u8>,
    /// The name of the file that the next window starts in, if it is in one.
    open_file: Option<Vec<u8>>,
}

impl Multipart {
    pub fn new(boundary: &[u8]) -> Self {
        Self { delimiter: [b"--", boundary].concat(), open_file: None }
    }

    /// Adds the name and data of each part that has a file name.
    pub fn emit_files(&mut self, Window { span, info, has_holes, advance }: Window, sink: &mut Sink<'_>) {
        if !sink.wants_any(&[common::FILE_DATA, common::FILE_NAME]) {
            return;
        }
        let carried = self.open_file.as_deref().map(|name| sink.store(name));
        let body = sink.get(span);
        let is_at_line_start = |&at: &usize| at == 0 || body[at - 1] == b'\n';
        let mut delimiters = memmem::find_iter(body, &self.delimiter).filter(is_at_line_start).peekable();
        let (mut files, mut start) = (SmallVec::<[_; 2]>::new(), None);
        loop {
            let end = delimiters.peek().copied();
            let rest = &body[start.unwrap_or(0)..];
            let part = end.map_or(rest, |end| chomp(&rest[..end - start.unwrap_or(0)]));
            let file = match start {
                None => carried.map(|name| (name, part)),
                Some(_) => file_of(part).map(|(name, data)| (span.locate(body, name), data)),
            };
            if start.is_some_and(|start| start < advance) {
                self.open_file = file.map(|(name, _)| sink.get(name).to_vec());
            }
            let is_cut = has_holes || (end.is_none() && info.lacks_end);
            let info = ValueInfo { lacks_start: start.is_none(), ..ValueInfo::cut_if(is_cut) };
            files.extend(file.map(|(name, data)| (name, span.locate(body, data), info)));
            start = delimiters.next();
            if start.is_none() {
                break;
            }
        }
        for (name, data, info) in files {
            sink.point(common::FILE_NAME, name);
            sink.point_with(common::FILE_DATA, data, info);
        }
    }

    pub fn memory(&self) -> usize {
        size_of::<Self>() + self.delimiter.capacity() + self.open_file.as_ref().map_or(0, Vec::capacity)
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
