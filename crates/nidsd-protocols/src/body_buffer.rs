//! The bytes of a body or file on their way to rules, in windows.
//!
//! Rules see the first 100 KiB as soon as more follows, so that alerts and flowbits don't wait for a long
//! transfer. They see the whole at its end. A body too large to hold is cut into windows that overlap.
//! The windows follow from the length alone, never from how the bytes arrived.

use nidsd_types::Counter;

use crate::blocks::Blocks;
use crate::buffer::ValueInfo;
use crate::output::{Sink, Span};

/// The first window, and the overlap between later ones.
pub(crate) const REACH: usize = 100 << 10;
/// With less, most of each window would be overlap.
pub const SMALLEST_BODY_WINDOW: usize = 4 * REACH;

/// A stretch of a body, in the arena.
#[derive(Clone, Copy)]
pub(crate) struct Window {
    pub span: Span,
    pub info: ValueInfo,
    /// Bytes are missing from within it.
    pub has_holes: bool,
    /// How many of its first bytes the next window lacks.
    pub advance: usize,
}

#[derive(Default)]
pub(crate) struct BodyBuffer {
    held: Blocks,
    /// Bytes taken so far.
    length: usize,
    lacks_start: bool,
    has_holes: bool,
    /// Rules have seen all that they will.
    is_closed: bool,
}

impl BodyBuffer {
    /// How many more bytes it would keep.
    pub fn room(&self, sink: &Sink<'_>) -> usize {
        if self.is_closed { 0 } else { sink.body_limit - self.length }
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    /// Notes that bytes are missing here.
    pub fn lose(&mut self) {
        self.has_holes = true;
    }

    pub fn lose_start(&mut self) {
        self.lacks_start = true;
    }

    /// Takes the next bytes, and passes each window that falls due to `emit`. `coming` is how many more bytes
    /// are likely, at most. Returns how many of `bytes` lie past the limit.
    #[inline]
    pub fn push(
        &mut self,
        mut bytes: &[u8],
        coming: usize,
        sink: &mut Sink<'_>,
        mut emit: impl FnMut(Window, &mut Sink<'_>),
    ) -> usize {
        while !bytes.is_empty() && !self.is_closed {
            if self.length == sink.body_limit {
                emit(self.close(&[], true, sink), sink);
                break;
            }
            if self.length == REACH {
                emit(self.window(&[], true, sink), sink);
            } else if self.held.len() >= sink.body_window {
                emit(self.slide(sink), sink);
            }
            let until_due =
                if self.length < REACH { REACH - self.length } else { sink.body_window - self.held.len() };
            let room = until_due.min(self.room(sink));
            let (piece, rest) = bytes.split_at(bytes.len().min(room));
            self.held.push(piece, coming.saturating_add(rest.len()).min(room - piece.len()));
            self.length += piece.len();
            bytes = rest;
        }
        bytes.len()
    }

    /// Whether `count` last bytes could go straight to [`Self::finish`].
    pub fn can_finish_with(&self, count: usize, sink: &Sink<'_>) -> bool {
        !self.is_closed && self.length + count <= REACH.min(sink.body_limit)
    }

    /// The last window, unless it is out already. `last` spares a copy: see [`Self::can_finish_with`].
    #[inline]
    pub fn finish(&mut self, last: &[u8], is_cut: bool, sink: &mut Sink<'_>) -> Option<Window> {
        (!self.is_closed).then(|| self.close(last, is_cut, sink))
    }

    fn close(&mut self, last: &[u8], is_cut: bool, sink: &mut Sink<'_>) -> Window {
        let window = self.window(last, is_cut, sink);
        (self.held, self.is_closed) = (Blocks::default(), true);
        window
    }

    fn window(&self, last: &[u8], is_cut: bool, sink: &mut Sink<'_>) -> Window {
        let span = sink.write(|arena| {
            arena.reserve(self.held.len() + last.len());
            self.held.append_to(arena);
            arena.extend_from_slice(last);
        });
        let info = ValueInfo { lacks_start: self.lacks_start, ..ValueInfo::cut_if(is_cut || self.has_holes) };
        Window { span, info, has_holes: self.has_holes, advance: 0 }
    }

    #[cold]
    fn slide(&mut self, sink: &mut Sink<'_>) -> Window {
        sink.count(Counter::BodyWindows, 1);
        let window = Window { advance: self.held.len() - REACH, ..self.window(&[], true, sink) };
        (self.held, self.lacks_start) = (Blocks::default(), true);
        self.held.push(&sink.get(window.span)[window.advance..], 0);
        window
    }

    pub fn memory(&self) -> usize {
        self.held.memory()
    }
}
