//! A parser, with the finding of frames beside it.

use nidsd_types::Direction;

use super::open::{OpenFrame, Progress};
use super::{Cut, Cutter, Frames, Head, STREAM};
use crate::expectation::Transport;
use crate::output::{Mark, ProtocolId, Sink};
use crate::parser::{Handover, Parser, UNKNOWN_GAP, UpgradeRequest};

/// A cutter gets a longer line in pieces.
const LONGEST_LINE: usize = 4096;
/// A stream's frame has no end to wait for, so it is passed on in stretches of this size, as in Suricata.
const STREAM_STRETCH: usize = 2560;

/// The same parser, which now finds frames too.
#[cold]
pub(crate) fn follow(parser: Box<dyn Parser>, protocol: ProtocolId, transport: Transport) -> Box<dyn Parser> {
    if parser.finds_frames() {
        return parser;
    }
    let spec = protocol.spec().frames;
    Box::new(Framed {
        parser,
        transport,
        cutter: spec.and_then(|spec| spec.cutter).map(|start| start(transport)),
        follows_messages: spec.is_some_and(|spec| spec.cutter.is_none()),
        latest: None,
        sides: Direction::BOTH.map(|direction| Side::new(protocol, direction)),
    })
}

struct Framed {
    parser: Box<dyn Parser>,
    transport: Transport,
    cutter: Option<Box<dyn Cutter>>,
    /// Its frames are the parser's messages.
    follows_messages: bool,
    /// The parser's latest transaction.
    latest: Option<u64>,
    sides: [Side; 2],
}

/// One direction's frames.
struct Side {
    protocol: ProtocolId,
    direction: Direction,
    /// The stream's offset after the bytes that frames have taken, once there were any. Datagrams have none.
    offset: Option<u64>,
    last_id: u64,
    /// The bytes after those, which the cutter is to see or has just seen.
    head: Vec<u8>,
    /// What is left of the last cut.
    cut: Option<Cut>,
    open: Vec<OpenFrame>,
    /// Bytes since the stream's frame was last passed on.
    unflushed: usize,
}

impl Side {
    fn new(protocol: ProtocolId, direction: Direction) -> Self {
        Self {
            protocol,
            direction,
            offset: None,
            last_id: 0,
            head: Vec::new(),
            cut: None,
            open: Vec::new(),
            unflushed: 0,
        }
    }

    /// Gives each of `frames` to `add`, having opened it if need be.
    fn extend(&mut self, frames: Frames, sink: &mut Sink<'_>, add: impl Fn(&mut OpenFrame, &Sink<'_>)) {
        let frames = frames & sink.frames();
        for kind @ (bit, _) in self.protocol.frame_bits().filter(|(bit, _)| frames & bit != 0) {
            let at = self.open.iter().position(|frame| frame.bit == bit).unwrap_or_else(|| {
                self.last_id += 1;
                self.open.push(OpenFrame::new(
                    self.protocol,
                    kind,
                    self.direction,
                    self.last_id,
                    self.offset,
                ));
                self.open.len() - 1
            });
            add(&mut self.open[at], sink);
            if self.open[at].is_full() {
                self.open[at].flush(Progress::GoesOn, None, sink);
            }
        }
    }

    fn take(&mut self, bytes: &[u8], inside: Frames, sink: &mut Sink<'_>) {
        if !bytes.is_empty() {
            self.extend(inside, sink, |frame, sink| frame.append(bytes, sink));
            self.pass(bytes.len() as u64);
        }
    }

    /// As [`Self::take`], but for the empty lines before a message.
    fn take_of_message(&mut self, bytes: &[u8], frame: Frames, sink: &mut Sink<'_>) {
        let is_open = self.open.iter().any(|open| open.bit == frame);
        let blank = bytes.iter().take_while(|byte| !is_open && matches!(byte, b'\r' | b'\n')).count();
        self.pass(blank as u64);
        self.take(&bytes[blank..], frame, sink);
    }

    fn pass(&mut self, length: u64) {
        self.offset = self.offset.map(|offset| offset.saturating_add(length));
    }

    fn flush(&mut self, frames: Frames, progress: Progress, transaction: Option<u64>, sink: &mut Sink<'_>) {
        self.open.retain_mut(|frame| {
            let is_chosen = frames & frame.bit != 0;
            if is_chosen {
                frame.flush(progress, transaction, sink);
            }
            !is_chosen || progress == Progress::GoesOn
        });
    }

    /// Adds to the head from `input`, and says whether that is then whole.
    fn gather(&mut self, wanted: Head, input: &mut &[u8]) -> Option<usize> {
        let (most, is_line) = match wanted {
            Head::Bytes(length) => (length, false),
            Head::Line => (LONGEST_LINE, true),
        };
        let room = &input[..input.len().min(most.saturating_sub(self.head.len()))];
        let line_end = memchr::memchr(b'\n', room).filter(|_| is_line);
        let taken = line_end.map_or(room.len(), |at| at + 1);
        self.head.extend_from_slice(&room[..taken]);
        *input = &input[taken..];
        (line_end.is_some() || self.head.len() >= most).then_some(self.head.len().min(most))
    }

    /// Gives the frames what the head and `input` have of the last cut. If that is all, returns those that end.
    fn follow_cut(&mut self, input: &mut &[u8], sink: &mut Sink<'_>) -> Option<Frames> {
        let (mut cut, mut head) = (self.cut.take()?, std::mem::take(&mut self.head));
        let (mut unused, mut unread) = (&head[..], *input);
        for (left, inside) in &mut cut.stretches {
            for source in [&mut unused, &mut unread] {
                let (bytes, rest) = source.split_at((*left).min(source.len() as u64) as usize);
                (*left, *source) = (*left - bytes.len() as u64, rest);
                self.take(bytes, *inside, sink);
            }
        }
        *input = &input[input.len() - unread.len()..];
        head.drain(..head.len() - unused.len());
        (self.head, self.cut) =
            (head, Some(cut).filter(|cut| cut.stretches.iter().any(|(left, _)| *left > 0)));
        self.cut.is_none().then_some(cut.ends)
    }

    /// Takes lost bytes off the last cut. Says whether they all lay in it.
    fn lose(&mut self, mut length: u64, sink: &mut Sink<'_>) -> bool {
        let Some(mut cut) = self.cut else { return false };
        if cut.stretches[0].0.saturating_add(cut.stretches[1].0) < length {
            return false;
        }
        for (left, inside) in &mut cut.stretches {
            let lost = length.min(*left);
            if lost > 0 {
                self.extend(*inside, sink, |frame, _| frame.gap(lost));
                self.pass(lost);
            }
            (*left, length) = (*left - lost, length - lost);
        }
        self.cut = Some(cut);
        true
    }

    /// Ends every frame but the stream, and forgets where it was among the messages.
    fn abandon(&mut self, progress: Progress, transaction: Option<u64>, sink: &mut Sink<'_>) {
        self.flush(!STREAM, progress, transaction, sink);
        let unused = std::mem::take(&mut self.head).len();
        self.pass(unused as u64);
        self.cut = None;
    }
}

impl Framed {
    /// Has the parser work, and notes its latest transaction.
    fn parse<T>(
        &mut self,
        sink: &mut Sink<'_>,
        work: impl FnOnce(&mut dyn Parser, &mut Sink<'_>) -> T,
    ) -> (T, Mark) {
        let mark = sink.mark();
        let outcome = work(&mut *self.parser, sink);
        self.latest = sink.parts_since(mark).iter().map(|part| part.transaction).max().max(self.latest);
        (outcome, mark)
    }

    /// Feeds the parser up to each frame's end before that is passed on, so that it is in the right transaction.
    fn feed_and_cut(&mut self, direction: Direction, bytes: &[u8], sink: &mut Sink<'_>) -> Option<Handover> {
        let (mut input, mut unfed) = (bytes, bytes);
        loop {
            let ends = self.next_end(direction, &mut input, sink);
            let due = if self.transport == Transport::Udp {
                unfed.len()
            } else {
                unfed.len().saturating_sub(input.len())
            };
            let piece;
            (piece, unfed) = unfed.split_at(due);
            let handover = match piece {
                [] => None,
                _ => self.parse(sink, |parser, sink| parser.feed(direction, piece, sink)).0,
            };
            if let (Some(ends), Some(cutter)) = (ends, &mut self.cutter) {
                let transaction = cutter.transaction(direction, self.latest);
                let side = &mut self.sides[direction.index()];
                side.flush(ends & cutter.outside_transactions(), Progress::Ended, None, sink);
                side.flush(ends, Progress::Ended, transaction, sink);
            }
            if handover.is_some() || ends.is_none() {
                return handover
                    .map(|handover| Handover { unread: handover.unread + unfed.len(), ..handover });
            }
        }
    }

    /// Takes `input` up to where frames end, and returns those, or takes all of it.
    fn next_end(&mut self, direction: Direction, input: &mut &[u8], sink: &mut Sink<'_>) -> Option<Frames> {
        let (side, cutter) = (&mut self.sides[direction.index()], self.cutter.as_mut()?);
        loop {
            if side.cut.is_none() {
                let length = side.gather(cutter.head(direction), input)?;
                side.cut = cutter.cut(direction, &side.head[..length]);
            }
            if side.cut.is_none() {
                // The next segment may start a message.
                sink.unparsed(side.head.len() + input.len());
                side.abandon(Progress::Cut, self.latest, sink);
                side.pass(std::mem::take(input).len() as u64);
                cutter.restart(direction);
                return None;
            }
            match side.follow_cut(input, sink)? {
                0 => {}
                ends => return Some(ends),
            }
        }
    }

    /// Gives `bytes` to the frames of the messages that the parser has found since `mark`. `unread` more followed.
    fn follow_messages(
        &mut self,
        direction: Direction,
        bytes: &[u8],
        unread: usize,
        mark: Mark,
        sink: &mut Sink<'_>,
    ) {
        let stream_end = sink.stream_end(direction);
        let parts = sink.parts_since(mark).iter().filter(|part| part.last && part.direction == direction);
        let ends = Vec::from_iter(parts.map(|part| {
            let after = stream_end.saturating_sub(part.stream_end) as usize;
            ((bytes.len() + unread).saturating_sub(after), part.transaction, part.is_cut)
        }));
        let (side, frame, mut start) = (&mut self.sides[direction.index()], 1 << direction.index(), 0);
        for (end, transaction, is_cut) in ends {
            let end = end.clamp(start, bytes.len());
            side.take_of_message(&bytes[std::mem::replace(&mut start, end)..end], frame, sink);
            side.flush(frame, if is_cut { Progress::Cut } else { Progress::Ended }, Some(transaction), sink);
        }
        side.take_of_message(&bytes[start..], frame, sink);
    }

    /// Ends the frames of a datagram, or of a stream that is over.
    fn finish(&mut self, direction: Direction, sink: &mut Sink<'_>) {
        let side = &mut self.sides[direction.index()];
        if let Some(cutter) = &mut self.cutter {
            if !side.head.is_empty() && matches!(cutter.head(direction), Head::Line) {
                side.cut = cutter.cut(direction, &side.head);
                side.follow_cut(&mut &[][..], sink);
            }
            cutter.restart(direction);
        }
        let is_cut = sink.is_interrupted || (self.transport == Transport::Tcp && side.cut.is_some());
        side.abandon(if is_cut { Progress::Cut } else { Progress::Ended }, self.latest, sink);
    }
}

impl Parser for Framed {
    fn feed(&mut self, direction: Direction, bytes: &[u8], sink: &mut Sink<'_>) -> Option<Handover> {
        let side = &mut self.sides[direction.index()];
        // The flow may have another name by now.
        sink.enter(side.protocol);
        if self.transport == Transport::Tcp {
            side.offset.get_or_insert(sink.stream_end(direction).saturating_sub(bytes.len() as u64));
            side.extend(STREAM, sink, |frame, sink| frame.append(bytes, sink));
        }
        let handover = if self.cutter.is_some() {
            self.feed_and_cut(direction, bytes, sink)
        } else {
            let (handover, mark) = self.parse(sink, |parser, sink| parser.feed(direction, bytes, sink));
            let unread = handover.as_ref().map_or(0, |handover| handover.unread);
            if self.follows_messages {
                self.follow_messages(direction, &bytes[..bytes.len() - unread], unread, mark, sink);
            }
            handover
        };
        match self.transport {
            Transport::Udp => self.finish(direction, sink),
            Transport::Tcp => {
                let side = &mut self.sides[direction.index()];
                side.unflushed += bytes.len();
                if side.unflushed >= STREAM_STRETCH {
                    side.unflushed = 0;
                    side.flush(STREAM, Progress::GoesOn, self.latest, sink);
                }
            }
        }
        handover
    }

    fn gap(&mut self, direction: Direction, length: u64, sink: &mut Sink<'_>) {
        let ((), mark) = self.parse(sink, |parser, sink| parser.gap(direction, length, sink));
        let side = &mut self.sides[direction.index()];
        let length = if length == UNKNOWN_GAP { 0 } else { length };
        let unaffected = if self.follows_messages { 0 } else { !STREAM };
        side.open.iter_mut().filter(|frame| frame.bit & unaffected == 0).for_each(|frame| frame.gap(length));
        if length == 0 || !side.lose(length, sink) {
            side.pass(length);
            match &mut self.cutter {
                Some(cutter) => {
                    side.abandon(Progress::Cut, self.latest, sink);
                    cutter.restart(direction);
                }
                None if self.follows_messages => self.follow_messages(direction, &[], 0, mark, sink),
                None => {}
            }
        }
    }

    fn close(&mut self, direction: Direction, sink: &mut Sink<'_>) {
        let ((), mark) = self.parse(sink, |parser, sink| parser.close(direction, sink));
        if self.follows_messages {
            self.follow_messages(direction, &[], 0, mark, sink);
        }
        self.finish(direction, sink);
        let progress = if sink.is_interrupted { Progress::Cut } else { Progress::Ended };
        self.sides[direction.index()].flush(STREAM, progress, None, sink);
    }

    fn inherit_request(&mut self, request: &UpgradeRequest, sink: &mut Sink<'_>) {
        self.parser.inherit_request(request, sink);
    }

    fn note_unseen(&mut self, direction: Direction, offset: u64) {
        self.parser.note_unseen(direction, offset);
    }

    fn is_encrypted(&self) -> bool {
        self.parser.is_encrypted() && !self.cutter.as_ref().is_some_and(|cutter| cutter.outlasts_handshake())
    }

    fn finds_frames(&self) -> bool {
        true
    }

    fn memory(&self) -> usize {
        let of_side = |side: &Side| {
            side.head.capacity()
                + side.open.capacity() * size_of::<OpenFrame>()
                + side.open.iter().map(OpenFrame::memory).sum::<usize>()
        };
        let boxed =
            size_of_val(&*self.parser) + self.cutter.as_deref().map_or(0, |it| size_of_val(it) + it.memory());
        boxed + self.parser.memory() + self.sides.iter().map(of_side).sum::<usize>()
    }
}
