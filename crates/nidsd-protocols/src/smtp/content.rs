//! The body of one MIME entity: an attachment, or text to look for links in.

use base64::Engine;
use memchr::memmem;
use nidsd_types::Counter;

use super::buffers;
use crate::body_buffer::{BodyBuffer, Window};
use crate::buffer::ValueInfo;
use crate::common;
use crate::header_text::{BASE64, decode_words, unescape};
use crate::output::Sink;
use crate::text::{chomp, is};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Encoding {
    Plain,
    Base64,
    QuotedPrintable,
}

impl Encoding {
    pub fn parse(header: &[u8]) -> Self {
        if is(header, "base64") {
            Self::Base64
        } else if is(header, "quoted-printable") {
            Self::QuotedPrintable
        } else {
            Self::Plain
        }
    }
}

pub(super) struct Content {
    file_name: Option<Vec<u8>>,
    encoding: Encoding,
    buffer: BodyBuffer,
    /// The latest line. Its ending waits here for the next, since the last one belongs to the boundary.
    decoded: Vec<u8>,
    /// Base64 digits that don't make a group of four yet.
    digits: Vec<u8>,
}

impl Content {
    /// `None` if no wanted buffer would come of it.
    pub fn new(file_name: Option<&[u8]>, encoding: Encoding, sink: &Sink<'_>) -> Option<Self> {
        let buffers: &[_] =
            if file_name.is_some() { &[common::FILE_NAME, common::FILE_DATA] } else { &[buffers::EMAIL_URL] };
        sink.wants_any(buffers).then(|| Self {
            file_name: file_name.map(<[u8]>::to_vec),
            encoding,
            buffer: BodyBuffer::default(),
            decoded: Vec::new(),
            digits: Vec::new(),
        })
    }

    pub fn push(&mut self, line: &[u8], sink: &mut Sink<'_>) {
        if self.buffer.is_closed() {
            return sink.count(Counter::BodyPastLimitBytes, line.len());
        }
        match self.encoding {
            Encoding::Plain => self.decoded.extend_from_slice(line),
            Encoding::Base64 => self.push_base64(chomp(line)),
            Encoding::QuotedPrintable => self.push_quoted(line),
        }
        self.pass_on(sink);
    }

    fn pass_on(&mut self, sink: &mut Sink<'_>) {
        let ready = if self.encoding == Encoding::Base64 { &self.decoded } else { chomp(&self.decoded) };
        let name = self.file_name.as_deref();
        let excess = self.buffer.push(ready, usize::MAX, sink, |window, sink| emit(name, window, sink));
        sink.count(Counter::BodyPastLimitBytes, excess);
        self.decoded.drain(..ready.len());
    }

    /// Notes that bytes are missing here.
    pub fn lose(&mut self) {
        self.buffer.lose();
    }

    fn push_base64(&mut self, line: &[u8]) {
        let length = self.decoded.len();
        if self.digits.is_empty()
            && line.len().is_multiple_of(4)
            && BASE64.decode_vec(line, &mut self.decoded).is_ok()
        {
            return;
        }
        self.decoded.truncate(length);
        for &byte in line {
            if byte.is_ascii_alphanumeric() || byte == b'+' || byte == b'/' {
                self.digits.push(byte);
            }
            if byte == b'=' || self.digits.len() == 4 {
                self.flush_digits();
            }
        }
    }

    fn flush_digits(&mut self) {
        let mut group = [0; 3];
        let length = BASE64.decode_slice(&self.digits, &mut group).unwrap_or(0);
        self.decoded.extend_from_slice(&group[..length]);
        self.digits.clear();
    }

    fn push_quoted(&mut self, line: &[u8]) {
        unescape(line.trim_ascii_end().strip_suffix(b"=").unwrap_or(line), b'=', &mut self.decoded);
    }

    pub fn finish(&mut self, sink: &mut Sink<'_>) {
        if self.encoding == Encoding::Base64 {
            self.flush_digits();
            self.pass_on(sink);
        }
        if let Some(window) = self.buffer.finish(&[], sink.is_interrupted, sink) {
            emit(self.file_name.as_deref(), window, sink);
        }
    }

    pub fn memory(&self) -> usize {
        self.buffer.memory() + self.decoded.capacity() + self.file_name.as_ref().map_or(0, Vec::capacity)
    }
}

fn emit(file_name: Option<&[u8]>, Window { span, info, .. }: Window, sink: &mut Sink<'_>) {
    if let Some(name) = file_name {
        sink.put(common::FILE_NAME, name);
        decode_words(name).inspect(|plain| sink.put(common::FILE_NAME, plain));
        return sink.point_with(common::FILE_DATA, span, info);
    }
    sink.arena[span.range()].make_ascii_lowercase();
    let text = sink.get(span);
    let words = text.split(|byte| byte.is_ascii_whitespace() || b"\"'<>]".contains(byte));
    let links = words.filter_map(|word| {
        let is_web = |&at: &usize| word[..at].ends_with(b"http") || word[..at].ends_with(b"https");
        Some(&word[memmem::find_iter(word, b"://").find(is_web)? + "://".len()..])
    });
    for link in links.map(|link| span.locate(text, link)).collect::<Vec<_>>() {
        sink.point_with(
            buffers::EMAIL_URL,
            link,
            ValueInfo::cut_if(info.lacks_end && link.range().end == span.range().end),
        );
    }
}
