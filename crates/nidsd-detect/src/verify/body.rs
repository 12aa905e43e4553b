//! A streamed buffer's value, such as a body or a file, as the verifier holds it.

use nidsd_protocols::{BODY_REACH, BufferSet, Piece, ValueInfo};
use nidsd_types::Direction;

use super::history::History;
use super::matcher::{Beyond, StreamMatcher, Text};
use super::window::Window;
use crate::check::Bounds;
use crate::{RuleId, Ruleset};

enum Storage {
    Own(History),
    /// It lies in its direction's raw stream as it is, from this offset, so the window's bytes serve.
    Shared {
        origin: u64,
    },
}

pub(super) struct Body {
    pub buffers: BufferSet,
    /// A response may keep the bodies of its request.
    pub direction: Direction,
    pub is_open: bool,
    info: ValueInfo,
    storage: Storage,
    length: u64,
    pub matcher: StreamMatcher,
    /// The candidates whose fast pattern is not in this value, so the matcher looks for their anchors itself. Each has
    /// the offset up to which it has.
    pub followed: Vec<(RuleId, u64)>,
    /// The rules that have matched within their reach, but negate something to the value's end. Each has the offset
    /// up to which that is known to be absent.
    pub provisional: Vec<(RuleId, u64)>,
}

impl Body {
    pub fn new(piece: &Piece, direction: Direction) -> Self {
        Self {
            buffers: piece.buffers,
            direction,
            is_open: true,
            info: ValueInfo { lacks_start: piece.info.lacks_start || !piece.is_first, ..piece.info },
            storage: Storage::Own(History::default()),
            length: 0,
            matcher: StreamMatcher::default(),
            followed: Vec::new(),
            provisional: Vec::new(),
        }
    }

    pub fn len(&self) -> u64 {
        self.length
    }

    /// Takes the next bytes. `in_stream` is their offset in `window`, if they are there.
    pub fn extend(
        &mut self,
        bytes: &[u8],
        in_stream: Option<u64>,
        window: Option<&mut Window>,
        rules: &Ruleset,
    ) {
        if bytes.is_empty() {
            return;
        }
        let length = self.length + bytes.len() as u64;
        if let Some(window) = window {
            match (&self.storage, in_stream) {
                (_, Some(origin)) if self.length == 0 && window.shared.is_none() => {
                    self.storage = Storage::Shared { origin };
                }
                (Storage::Shared { origin }, at) if at != Some(origin + self.length) => {
                    self.stop_sharing(window)
                }
                _ => {}
            }
            if let Storage::Shared { origin } = self.storage {
                window.shared = Some(origin + self.oldest_needed(rules)..origin + length);
            }
        }
        if matches!(&self.storage, Storage::Own(history) if !history.has_room(bytes.len())) {
            let oldest = self.oldest_needed(rules);
            if let Storage::Own(history) = &mut self.storage {
                history.make_room(bytes.len(), oldest, true);
            }
        }
        if let Storage::Own(history) = &mut self.storage {
            history.extend(bytes);
        }
        self.length = length;
    }

    fn oldest_needed(&self, rules: &Ruleset) -> u64 {
        match self.length.checked_sub(BODY_REACH as u64) {
            Some(oldest) => {
                oldest.min(self.matcher.oldest_needed(|rule| rules.rules[rule as usize].reach_in_body()))
            }
            None => 0,
        }
    }

    /// Takes a copy of its bytes, if they are the window's.
    pub fn stop_sharing(&mut self, window: &mut Window) {
        if matches!(self.storage, Storage::Shared { .. }) {
            let text = self.text(Some(window));
            self.storage = Storage::Own(History::starting_at(text.base, text.bytes));
            window.shared = None;
        }
    }

    pub fn is_shared(&self) -> bool {
        matches!(self.storage, Storage::Shared { .. })
    }

    pub fn close(&mut self, is_cut: bool) {
        (self.is_open, self.info.lacks_end) = (false, is_cut);
    }

    /// It has ended, and its end was seen.
    pub fn is_whole(&self) -> bool {
        !self.is_open && !self.info.lacks_end
    }

    /// `window` is that of its direction.
    #[inline]
    pub fn text<'a>(&'a self, window: Option<&'a Window>) -> Text<'a> {
        let (bytes, base) = match (&self.storage, window) {
            (Storage::Own(history), _) => (history.bytes(), history.base()),
            (&Storage::Shared { origin }, Some(Window { history, .. })) => {
                let base = history.base().saturating_sub(origin);
                (&history.from(origin)[..(self.length - base) as usize], base)
            }
            (Storage::Shared { .. }, None) => unreachable!("a body stops sharing before its window goes"),
        };
        Text { bytes, base, reach: BODY_REACH }
    }

    /// For a view that starts at this offset.
    #[inline]
    pub fn bounds(&self, start: u64, beyond: Beyond) -> Bounds {
        let lacks_end = self.is_open || self.info.lacks_end;
        let bounds = Bounds::from(ValueInfo { lacks_end, ..self.info }).skipping(start);
        if beyond == Beyond::OutOfReach { bounds.to_reach() } else { bounds }
    }

    #[inline]
    pub fn memory(&self) -> usize {
        let bytes = if let Storage::Own(history) = &self.storage { history.memory() } else { 0 };
        bytes + self.matcher.memory() + size_of_val(&self.followed[..]) + size_of_val(&self.provisional[..])
    }
}
