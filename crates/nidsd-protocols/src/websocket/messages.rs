//! One direction's frames, and the messages that they make up.

use std::mem;

use nidsd_types::Direction;

use super::buffers::{BOMB, FLAGS, LONG_FRAME, LONG_MESSAGE, MASK, OPCODE, PAYLOAD};
use super::header::{COMPRESSED, CONTINUATION, Header};
use super::inflater::{Inflater, MESSAGE_END};
use super::{HIGHEST_RATIO, LONGEST_PAYLOAD};
use crate::buffer::ValueInfo;
use crate::common;
use crate::output::Sink;
use crate::parser::Transactions;

/// A frame whose payload is being read.
pub(super) struct Frame {
    header: Header,
    /// How much of its payload is to come.
    pub left: usize,
    /// What rules are to see, until they have.
    payload: Option<Vec<u8>>,
    /// They will not see all of it.
    is_cut: bool,
}

impl Frame {
    fn keep(&mut self, bytes: &[u8], limit: usize) -> usize {
        let kept = self.payload.as_mut().map_or(0, |payload| {
            let kept = bytes.len().min(limit.saturating_sub(payload.len()));
            payload.extend_from_slice(&bytes[..kept]);
            kept
        });
        self.is_cut |= kept < bytes.len();
        bytes.len() - kept
    }
}

/// A text or binary message.
#[derive(Default)]
struct Message {
    /// The payloads of its frames so far.
    fragments: Vec<u8>,
    /// Nothing may be joined to those.
    is_cut: bool,
    is_compressed: bool,
    is_bomb: bool,
}

#[derive(Default)]
pub(super) struct Messages {
    pub frame: Option<Frame>,
    message: Message,
    inflater: Inflater,
}

impl Messages {
    pub fn begin(&mut self, header: Header) {
        if !header.is_control() && header.opcode != CONTINUATION {
            self.message = Message { is_compressed: header.flags & COMPRESSED != 0, ..Message::default() };
            (self.inflater.read, self.inflater.written) = (0, 0);
        }
        self.frame = Some(Frame { header, left: header.length, payload: Some(Vec::new()), is_cut: false });
    }

    /// Takes the open frame's next bytes, which start a multiple of four bytes into its payload. With
    /// `is_interrupted`, no more of it will be read.
    pub fn push(
        &mut self,
        (direction, transactions): (Direction, &mut Transactions),
        bytes: &[u8],
        is_interrupted: bool,
        sink: &mut Sink<'_>,
    ) {
        let Some(mut frame) = self.frame.take() else { return };
        frame.left -= bytes.len();
        if sink.wants_any(&[PAYLOAD, common::EVENT]) {
            self.decode(&mut frame, bytes, sink);
        }
        frame.is_cut |= is_interrupted;
        // Rules don't wait for the end of a frame that they can't see more of.
        if (frame.left == 0 || frame.is_cut)
            && let Some(payload) = frame.payload.take()
        {
            self.emit(&frame, &payload, sink);
            transactions.emit(direction, sink);
        } else if sink.has_fields() {
            transactions.emit(direction, sink);
        }
        if frame.left > 0 && !is_interrupted {
            self.frame = Some(frame);
        } else if frame.header.is_final() && !frame.header.is_control() {
            self.message = Message::default();
        }
    }

    fn decode(&mut self, frame: &mut Frame, bytes: &[u8], sink: &mut Sink<'_>) {
        let (header, limit, mut unseen) = (frame.header, sink.option(&LONGEST_PAYLOAD), 0);
        let unmasked = header.mask.map(|mask| unmask(bytes, mask));
        let bytes = unmasked.as_deref().unwrap_or(bytes);
        if header.is_control() || !self.message.is_compressed {
            unseen = frame.keep(bytes, limit);
        } else {
            let ending = if frame.left == 0 && header.is_final() { MESSAGE_END } else { &[] };
            let mut inflate =
                |bytes| self.inflater.inflate(bytes, sink, |plain| unseen += frame.keep(plain, limit));
            if !(inflate(bytes) && inflate(ending)) {
                // The flag may be another extension's, so the rest is shown as it was sent.
                self.message.is_compressed = false;
                unseen += frame.keep(bytes, limit);
            }
            let usual = self.inflater.read.saturating_mul(sink.option(&HIGHEST_RATIO));
            if self.inflater.written > limit.max(usual) && !mem::replace(&mut self.message.is_bomb, true) {
                sink.event(BOMB);
            }
        }
        if sink.wants(PAYLOAD) {
            sink.unparsed(unseen);
        }
    }

    fn emit(&mut self, &Frame { header, is_cut, .. }: &Frame, payload: &[u8], sink: &mut Sink<'_>) {
        let limit = sink.option(&LONGEST_PAYLOAD);
        sink.number(FLAGS, header.flags);
        sink.number(OPCODE, header.opcode);
        header.mask.inspect(|&mask| sink.number(MASK, u32::from_be_bytes(mask)));
        if header.length > limit {
            sink.event(LONG_FRAME);
        }
        if is_cut {
            sink.cut_part();
        }
        let message = &mut self.message;
        let is_fragment = !header.is_control() && (!header.is_final() || header.opcode == CONTINUATION);
        let mut is_joined = false;
        if is_fragment && !message.is_cut {
            let kept = payload.len().min(limit.saturating_sub(message.fragments.len()));
            message.fragments.extend_from_slice(&payload[..kept]);
            is_joined = kept == payload.len();
            message.is_cut = is_cut || !is_joined;
            if !is_joined {
                sink.event(LONG_MESSAGE);
            }
        }
        let ends_message = is_fragment && header.is_final();
        if ends_message && (is_joined || !message.fragments.is_empty()) {
            put_payload(&message.fragments, message.is_cut, sink);
        }
        if !(ends_message && is_joined) {
            put_payload(payload, is_cut, sink);
        }
    }

    /// Notes that bytes are missing here.
    pub fn lose(&mut self) {
        (self.message.is_cut, self.message.is_compressed) = (true, false);
        self.inflater.forget();
    }

    pub fn memory(&self) -> usize {
        let payload = self.frame.as_ref().and_then(|frame| frame.payload.as_ref()).map_or(0, Vec::capacity);
        payload + self.message.fragments.capacity() + self.inflater.memory()
    }
}

fn put_payload(bytes: &[u8], is_cut: bool, sink: &mut Sink<'_>) {
    if sink.wants(PAYLOAD) {
        let span = sink.store(bytes);
        sink.point_with(PAYLOAD, span, ValueInfo::cut_if(is_cut));
    }
}

fn unmask(bytes: &[u8], mask: [u8; 4]) -> Vec<u8> {
    let mut plain = bytes.to_vec();
    let (words, rest) = plain.as_chunks_mut();
    words
        .iter_mut()
        .for_each(|word| *word = (u32::from_ne_bytes(*word) ^ u32::from_ne_bytes(mask)).to_ne_bytes());
    rest.iter_mut().zip(mask).for_each(|(byte, key)| *byte ^= key);
    plain
}
