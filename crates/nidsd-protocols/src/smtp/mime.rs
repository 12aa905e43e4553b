//! The structure of a mail message, read a line at a time (RFC 2045 and 2046).

use md5::{Digest, Md5};
use nidsd_types::Counter;

use super::buffers;
use super::content::{Content, Encoding};
use crate::buffer::BufferId;
use crate::header_text::{decode_words, file_name};
use crate::output::{MessageId, Sink};
use crate::text::{after, chomp, is, is_blank, lines, parameter, split_once};

const NESTING_LIMIT: usize = 32;
const BOUNDARY_LIMIT: usize = 256;

const HEADER_BUFFERS: &[(&str, BufferId)] = &[
    ("from", buffers::EMAIL_FROM),
    ("to", buffers::EMAIL_TO),
    ("cc", buffers::EMAIL_CC),
    ("subject", buffers::EMAIL_SUBJECT),
    ("date", buffers::EMAIL_DATE),
    ("message-id", buffers::EMAIL_MESSAGE_ID),
    ("x-mailer", buffers::EMAIL_MAILER),
    ("received", buffers::EMAIL_RECEIVED),
];

/// The names and values in a block of unfolded headers.
pub(super) fn headers(block: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    lines(block).filter_map(|line| split_once(line, b':')).map(|(name, value)| (name, value.trim_ascii()))
}

#[derive(Default)]
pub(crate) struct Message {
    /// The current entity's headers so far, unfolded, one a line.
    headers: Vec<u8>,
    has_cut_headers: bool,
    is_in_body: bool,
    /// Since the caller last took them.
    pub ended_entities: usize,
    is_past_top_headers: bool,
    /// Those of the enclosing multiparts, outermost first.
    boundaries: Vec<Vec<u8>>,
    content: Option<Content>,
    body_md5: Option<Box<Md5>>,
}

impl Message {
    pub fn read_line(&mut self, id: MessageId, line: &[u8], sink: &mut Sink<'_>) {
        self.body_md5.iter_mut().for_each(|hash| hash.update(line));
        if let Some(rest) = line.strip_prefix(b"--").map(<[u8]>::trim_ascii_end)
            && let Some(depth) = self
                .boundaries
                .iter()
                .rposition(|boundary| matches!(rest.strip_prefix(boundary.as_slice()), Some(b"" | b"--")))
        {
            self.end_entity(id, true, sink);
            let is_closing = rest.len() > self.boundaries[depth].len();
            self.boundaries.truncate(depth + usize::from(!is_closing));
            self.is_in_body = is_closing;
        } else if self.is_in_body {
            if let Some(content) = &mut self.content {
                content.push(line, sink);
            }
        } else if chomp(line).is_empty() {
            self.read_headers(id, sink);
        } else if self.headers.len() + line.len() > sink.header_limit() {
            sink.count(Counter::HeaderLimit, (!std::mem::replace(&mut self.has_cut_headers, true)).into());
            sink.unparsed(line.len());
        } else {
            if !is_blank(line[0]) {
                self.headers.push(b'\n');
            }
            self.headers.extend_from_slice(chomp(line));
        }
    }

    fn read_headers(&mut self, id: MessageId, sink: &mut Sink<'_>) {
        let block = std::mem::take(&mut self.headers);
        if std::mem::take(&mut self.has_cut_headers) {
            sink.cut_part();
        }
        let headers = || headers(&block);
        if !std::mem::replace(&mut self.is_past_top_headers, true) {
            sink.put(buffers::HEADERS, &block);
            self.body_md5 = sink.wants(buffers::BODY_MD5).then(Box::default);
            for (name, value) in headers() {
                if let Some(&(_, buffer)) = HEADER_BUFFERS.iter().find(|(known, _)| is(name, known)) {
                    // Rules for Suricata may look for the text as it was sent.
                    sink.put(buffer, value);
                    decode_words(value).inspect(|plain| sink.put(buffer, plain));
                }
            }
        }
        let header =
            |wanted| headers().find(|(name, _)| is(name, wanted)).map_or(&block[..0], |(_, value)| value);
        let kind = header("content-type");
        let disposition = header("content-disposition");
        let is_text =
            kind.is_empty() || ["text/", "multipart/", "message/"].iter().any(|it| after(kind, it).is_some());
        let unnamed = (!is_text || after(disposition, "attachment").is_some()).then(Default::default);
        let name = file_name(disposition, "filename").or_else(|| file_name(kind, "name")).or(unnamed);
        let encoding = Encoding::parse(header("content-transfer-encoding"));
        let boundary = after(kind, "multipart/").and_then(|rest| parameter(rest, "boundary"));
        // An enclosed message starts with headers of its own.
        self.is_in_body = after(kind, "message/rfc822").is_none() || encoding != Encoding::Plain;
        if boundary.is_some_and(|boundary| boundary.len() > BOUNDARY_LIMIT) {
            sink.event(buffers::LONG_BOUNDARY);
        }
        match boundary {
            Some(boundary) if self.boundaries.len() < NESTING_LIMIT && boundary.len() <= BOUNDARY_LIMIT => {
                self.boundaries.push(boundary.to_vec());
            }
            _ if self.is_in_body => self.content = Content::new(id, name.as_deref(), encoding, sink),
            _ => {}
        }
    }

    /// Notes that bytes are missing here.
    pub fn lose(&mut self, sink: &Sink<'_>) {
        self.content.iter_mut().for_each(|content| content.lose(sink));
    }

    /// Passes on the lines of a file that have been gathered.
    pub fn flush(&mut self, sink: &mut Sink<'_>) {
        self.content.iter_mut().for_each(|content| content.flush(sink));
    }

    pub fn is_in_content(&self) -> bool {
        self.content.is_some()
    }

    /// `is_whole` says that the message's end was seen.
    pub fn finish(mut self, id: MessageId, is_whole: bool, sink: &mut Sink<'_>) {
        self.end_entity(id, is_whole, sink);
        self.body_md5.into_iter().for_each(|hash| sink.put(buffers::BODY_MD5, &hash.finalize()));
    }

    fn end_entity(&mut self, id: MessageId, is_whole: bool, sink: &mut Sink<'_>) {
        if !self.headers.is_empty() {
            let mark = sink.mark();
            self.read_headers(id, sink);
            if sink.is_interrupted {
                sink.cut_since(mark);
            }
        }
        if let Some(mut content) = self.content.take() {
            self.ended_entities += 1;
            content.finish(is_whole, sink);
        }
    }

    pub fn memory(&self) -> usize {
        self.headers.capacity()
            + self.boundaries.capacity() * size_of::<Vec<u8>>()
            + self.boundaries.len() * BOUNDARY_LIMIT
            + self.body_md5.as_deref().map_or(0, size_of_val)
            + self.content.as_ref().map_or(0, Content::memory)
    }
}
