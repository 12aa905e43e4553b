//! A body's plain bytes, on their way to its buffers and files.

use nidsd_types::Direction;

use super::buffers::{REQUEST_BODY, SNORT3_BODY, SNORT3_CLIENT_BODY};
use super::multipart::Multipart;
use super::parameters::Form;
use super::uri::PercentDecoder;
use crate::buffer::BufferSet;
use crate::common;
use crate::file::{File, FileRange};
use crate::output::{MessageId, Sink, Span};
use crate::parser::by_direction;
use crate::value_stream::ValueStream;

/// Which files a body holds.
#[derive(Default)]
pub(super) enum Files {
    #[default]
    None,
    Whole {
        name: Vec<u8>,
        range: Option<Box<FileRange>>,
    },
    Multipart {
        boundary: Vec<u8>,
    },
}

impl Files {
    pub fn memory(&self) -> usize {
        match self {
            Self::None => 0,
            Self::Whole { name, range, .. } => {
                let held =
                    |range: &FileRange| size_of_val(range) + range.of.as_ref().map_or(0, |of| of.1.len());
                name.capacity() + range.as_deref().map_or(0, held)
            }
            Self::Multipart { boundary } => boundary.capacity(),
        }
    }
}

/// Snort 3's `http_client_body`, which is percent-decoded twice.
struct Decoded {
    decoders: [PercentDecoder; 2],
    stream: ValueStream,
}

impl Decoded {
    fn push(&mut self, bytes: &[u8], is_last: bool, sink: &mut Sink<'_>) {
        let once = self.decoders[0].decode(bytes, is_last);
        self.stream.push(&self.decoders[1].decode(&once, is_last), false, sink);
    }
}

pub(super) struct PlainBody {
    whole: File,
    multipart: Option<Box<Multipart>>,
    decoded: Option<Box<Decoded>>,
    form: Option<Box<Form>>,
}

impl PlainBody {
    pub fn new(message: MessageId, files: Files, sink: &mut Sink<'_>) -> Self {
        let buffers = by_direction(message.direction, &[REQUEST_BODY, SNORT3_BODY][..], &[SNORT3_BODY]);
        let buffers = BufferSet::of(buffers);
        let mut multipart = None;
        let whole = match files {
            Files::Whole { name, range } => {
                File::open_range(message, &name, range.map(|it| *it), buffers, sink)
            }
            Files::Multipart { boundary } if !sink.wanted_of(common::FILES).is_empty() => {
                multipart = Some(Box::new(Multipart::new(message, &boundary)));
                File::body(message, buffers)
            }
            _ => File::body(message, buffers),
        };
        let decoded =
            (message.direction == Direction::ToServer && sink.wants(SNORT3_CLIENT_BODY)).then(|| {
                let stream = ValueStream::new(message, BufferSet::of(&[SNORT3_CLIENT_BODY]), false);
                Box::new(Decoded { decoders: Default::default(), stream })
            });
        let is_form = message.direction == Direction::ToServer && multipart.is_none();
        let form = (is_form && sink.wants(common::EXTRACT)).then(Box::default);
        Self { whole, multipart, decoded, form }
    }

    pub fn message(&self) -> MessageId {
        self.whole.message()
    }

    pub fn is_wanted(&self, sink: &Sink<'_>) -> bool {
        self.has_readers()
            || sink.wants(SNORT3_BODY)
            || self.whole.is_read(sink)
            || (self.message().direction == Direction::ToServer && sink.wants(REQUEST_BODY))
    }

    /// Whether anything reads the bytes besides the matcher.
    fn has_readers(&self) -> bool {
        self.multipart.is_some() || self.decoded.is_some() || self.form.is_some()
    }

    /// How many more bytes are of use.
    pub fn room(&self, sink: &Sink<'_>) -> usize {
        if self.multipart.is_some() && sink.examines_files() { usize::MAX } else { self.whole.room(sink) }
    }

    #[inline]
    pub fn push(&mut self, bytes: &[u8], is_last: bool, sink: &mut Sink<'_>) {
        if self.has_readers() {
            let (kept, excess) = bytes.split_at(bytes.len().min(self.room(sink)));
            self.multipart.iter_mut().for_each(|multipart| multipart.push(kept, sink));
            self.decoded.iter_mut().for_each(|decoded| decoded.push(kept, false, sink));
            self.form.iter_mut().for_each(|form| form.push(kept, self.whole.message(), sink));
            if is_last || !excess.is_empty() {
                self.close_readers(!excess.is_empty(), sink);
            }
        }
        self.whole.append(bytes, is_last, sink);
    }

    /// Where `write` appends the next bytes to the arena, for [`Self::push_stored`].
    pub fn store(&self, sink: &mut Sink<'_>, write: impl FnOnce(&mut Vec<u8>)) -> Span {
        self.whole.store(sink, write)
    }

    /// Takes the bytes that [`Self::store`] has just written, which are within [`Self::room`].
    pub fn push_stored(&mut self, span: Span, is_last: bool, sink: &mut Sink<'_>) {
        match self.has_readers() {
            true => {
                let bytes = Vec::from(sink.get(span));
                if sink.arena.len() == span.range().end {
                    sink.arena.truncate(span.range().start);
                }
                self.push(&bytes, is_last, sink)
            }
            false => self.whole.append_stored(span, is_last, sink),
        }
    }

    /// Notes that `length` bytes are missing here, or with 0 an unknown number.
    pub fn lose(&mut self, length: u64, sink: &mut Sink<'_>) {
        self.multipart.iter_mut().for_each(|multipart| multipart.lose(length, sink));
        if let Some(decoded) = &mut self.decoded {
            decoded.push(&[], true, sink);
            decoded.stream.has_lost_bytes = true;
        }
        if let Some(form) = &mut self.form {
            form.close(true, sink);
            self.message().end_part(sink);
        }
        self.whole.lose(length, sink);
    }

    /// Notes that the bytes which pass are not all of its file.
    pub fn note_incomplete(&mut self) {
        self.whole.note_incomplete();
    }

    pub fn append_unseen(&mut self, bytes: &[u8], sink: &mut Sink<'_>) {
        self.whole.append_unseen(bytes, sink);
    }

    fn close_readers(&mut self, is_cut: bool, sink: &mut Sink<'_>) {
        if let Some(mut multipart) = self.multipart.take() {
            multipart.close(is_cut, sink);
        }
        if let Some(mut form) = self.form.take() {
            form.close(is_cut, sink);
            self.message().end_part(sink);
        }
        if let Some(mut decoded) = self.decoded.take() {
            decoded.push(&[], true, sink);
            decoded.stream.close(is_cut, sink);
            self.message().end_part(sink);
        }
    }

    /// Leaves the part for the caller to end. Calling it again does nothing.
    pub fn close(&mut self, is_cut: bool, sink: &mut Sink<'_>) {
        self.close_readers(is_cut, sink);
        self.whole.close(is_cut, sink);
    }

    pub fn memory(&self) -> usize {
        let decoded =
            self.decoded.as_deref().map_or(0, size_of_val) + self.form.as_deref().map_or(0, Form::memory);
        self.multipart.as_deref().map_or(0, Multipart::memory) + decoded + self.whole.memory()
    }
}
