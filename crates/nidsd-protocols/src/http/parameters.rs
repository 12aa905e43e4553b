//! The `name=value` pairs of a query or a form, for Snort 3's `http_param`.

use memchr::{memchr, memrchr};

use super::uri::percent_decode_twice;
use crate::buffer::ValueInfo;
use crate::common::{EXTRACT, Extract};
use crate::output::{MessageId, Sink};

/// A form is read in steps of this size, so that its values don't depend on how it was cut.
const STEP: usize = 64 << 10;
/// A longer pair comes in stretches. Each repeats the name, and this much of the stretch before.
const OVERLAP: usize = 2 << 10;
const LONGEST_NAME: usize = 1 << 10;

/// `ends` says whether the first pair lacks its start, and the last its end.
pub(super) fn emit(pairs: &[u8], ends: ValueInfo, sink: &mut Sink<'_>) {
    for pair in pairs.split(|&byte| byte == b'&').filter(|pair| pair.contains(&b'=')) {
        let (whole, own) = (pairs.as_ptr_range(), pair.as_ptr_range());
        let lacks_start = ends.lacks_start && own.start == whole.start;
        let span = sink.write(|arena| {
            arena.push(Extract::Parameter as u8);
            let start = arena.len();
            arena.extend(pair.iter().map(|&byte| if byte == b'+' { b' ' } else { byte }));
            percent_decode_twice(arena, start);
        });
        sink.point_with(
            EXTRACT,
            span,
            ValueInfo { lacks_start, ..ValueInfo::cut_if(ends.lacks_end && own.end == whole.end) },
        );
    }
}

/// A request's body, whatever type it claims.
#[derive(Default)]
pub(super) struct Form {
    unread: Vec<u8>,
    lacks_start: bool,
}

impl Form {
    pub fn push(&mut self, mut bytes: &[u8], message: MessageId, sink: &mut Sink<'_>) {
        while let Some(piece) = bytes.split_off(..STEP - self.unread.len()) {
            self.unread.extend_from_slice(piece);
            let end = memrchr(b'&', &self.unread).filter(|&end| end > STEP / 2);
            self.emit(end.unwrap_or(STEP), end.is_none(), sink);
            message.end_part(sink);
            if let Some(end) = end {
                self.unread.drain(..=end);
                self.lacks_start = false;
            } else {
                self.unread.drain(..memrchr(b'&', &self.unread).map_or(0, |at| at + 1));
                let name = memchr(b'=', &self.unread[..LONGEST_NAME]).map_or(0, |at| at + 1);
                self.unread.drain(name..self.unread.len() - OVERLAP);
                self.lacks_start = true;
            }
        }
        self.unread.extend_from_slice(bytes);
    }

    /// Ends it, or the bytes before a gap. Leaves the part for the caller to end.
    pub fn close(&mut self, is_cut: bool, sink: &mut Sink<'_>) {
        self.emit(self.unread.len(), is_cut, sink);
        *self = Self { unread: Vec::new(), lacks_start: true };
    }

    pub fn memory(&self) -> usize {
        size_of::<Self>() + self.unread.capacity()
    }

    fn emit(&self, end: usize, lacks_end: bool, sink: &mut Sink<'_>) {
        emit(
            &self.unread[..end],
            ValueInfo { lacks_start: self.lacks_start, ..ValueInfo::cut_if(lacks_end) },
            sink,
        );
    }
}
