//! HTTP/2 in the clear (RFC 9113): frames, and the header blocks that they carry.

pub mod buffers;
mod frame;
mod head;
mod hpack;
mod keywords;
mod record;
#[cfg(feature = "samples")]
pub mod samples;
mod streams;

use nidsd_types::Direction;

use self::frame::{CONTINUATION, DATA, Frame, HEADERS, PUSH_PROMISE, RESET, SETTINGS};
use self::head::Head;
use self::hpack::Decoder;
use self::streams::Streams;
use crate::assembler::take_counted;
use crate::buffer::BufferSet;
use crate::metered::Metered;
use crate::output::{ProtocolId, Sink};
use crate::parser::{Handover, Opening, Parser, Transactions, UpgradeRequest, Verdict};
use crate::reader::big_endian;
use crate::records::Records;
use crate::spec::{ProtocolSpec, Recognizer};
use crate::{common, http};

pub const SPEC: ProtocolSpec = ProtocolSpec {
    title: "HTTP/2",
    recognised_by: "The client's preface, or an `h2c` upgrade",
    notes: "It fills the `http.*` buffers too. Pseudo-headers, such as `:path`, count among the headers.",
    covered_by: &["http"],
    buffers: buffers::ALL,
    extends: Some(&http::SPEC),
    shares: common::FILES.union(http::buffers::SET).without(BufferSet::of(&[http::buffers::START])),
    events: buffers::EVENTS,
    keywords: keywords::ALL,
    record: Some(&record::SPEC),
    frames: Some(&crate::frames::binary::HTTP2),
    over_tcp: Some(Recognizer::new(probe, start)),
    ..ProtocolSpec::new("http2")
};

const ID: ProtocolId = ProtocolId::named("http2").expect("it is registered");
const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
const HEADER_SIZE: usize = 9;
/// Room in a frame for what comes with a header block.
const FRAME_SLACK: usize = 512;

const END_STREAM: u8 = 0x01;
const END_HEADERS: u8 = 0x04;
const PADDED: u8 = 0x08;
const HAS_PRIORITY: u8 = 0x20;

pub(crate) fn start(transactions: Transactions) -> Box<dyn Parser> {
    Box::new(Metered::new(Http2::new, transactions))
}

fn probe(opening: Opening<'_>) -> Verdict {
    match (opening.direction, opening.bytes) {
        (Direction::ToServer, bytes) => Verdict::from_prefixes(bytes, &["PRI * HTTP/2.0\r\n"]),
        (Direction::ToClient, [0, 0, length, SETTINGS, 0, 0, 0, 0, 0, ..]) if length % 6 == 0 => {
            Verdict::IfPeerAgrees
        }
        (Direction::ToClient, [0, ..]) if opening.bytes.len() < HEADER_SIZE => Verdict::NeedMore,
        _ => Verdict::No,
    }
}

fn measure(header: &[u8; HEADER_SIZE]) -> Option<usize> {
    Some(if PREFACE.starts_with(header) { PREFACE.len() } else { HEADER_SIZE + big_endian(&header[..3]) })
}

/// Any nine bytes are a frame header, so the search after a gap takes only the usual ones.
fn measure_strictly(header: &[u8; HEADER_SIZE]) -> Option<usize> {
    let is_usual =
        matches!(header, [0, 0..=0x40, _, DATA | HEADERS, flags, 0, 0, _, 1..=0xff] if flags & 0xd2 == 0);
    measure(header).filter(|&length| is_usual && length > HEADER_SIZE)
}

/// A header block that may run on in CONTINUATION frames.
struct Block {
    /// The frame that began it. For a promise, `stream` is the promised one.
    frame: Frame,
    weight: Option<u8>,
    is_end: bool,
    bytes: Vec<u8>,
}

/// A DATA frame whose payload is passed on as it arrives.
struct OpenData {
    stream: usize,
    remaining: u64,
    is_end: bool,
}

#[derive(Default)]
struct Side {
    data: Option<OpenData>,
    records: Records,
    is_lost: bool,
    decoder: Decoder,
    block: Option<Block>,
}

struct Http2 {
    sides: [Side; 2],
    streams: Streams,
}

impl Http2 {
    pub fn new(transactions: Transactions) -> Self {
        Self { sides: Default::default(), streams: Streams::new(transactions) }
    }

    fn read_frame(&mut self, direction: Direction, bytes: &[u8], sink: &mut Sink<'_>) -> Option<()> {
        let (header, mut payload) = bytes.split_first_chunk::<HEADER_SIZE>()?;
        if PREFACE.starts_with(header) {
            if !PREFACE.starts_with(bytes) {
                sink.event("http2.invalid_client_magic");
                self.emit_anomalies(direction, sink);
            }
            return Some(());
        }
        let (kind, flags, stream) = (header[3], header[4], big_endian(&header[5..]) & 0x7fff_ffff);
        let (frame, mut length) = (Frame { sender: direction, kind, stream }, big_endian(&header[..3]));
        frame.check(length, sink);
        if kind == CONTINUATION && self.sides[direction.index()].block.is_none() {
            sink.event("http2.continuation_without_headers");
        }
        self.emit_anomalies(direction, sink);
        if flags & PADDED != 0 && matches!(kind, DATA | HEADERS | PUSH_PROMISE) {
            length = length.checked_sub(1 + usize::from(*payload.split_off_first()?))?;
            payload = &payload[..payload.len().min(length)];
        }
        // A HEADERS frame's fields go with its headers.
        if kind != HEADERS {
            self.emit_alone(frame, frame.detail(payload), sink);
        }

        let is_end = flags & END_STREAM != 0;
        let block = match kind {
            HEADERS => {
                let priority = payload.split_off(..if flags & HAS_PRIORITY != 0 { 5 } else { 0 })?;
                Block { frame, weight: priority.last().copied(), is_end, bytes: Vec::new() }
            }
            PUSH_PROMISE => {
                let stream = big_endian(payload.split_off(..4)?) & 0x7fff_ffff;
                Block { frame: Frame { stream, ..frame }, weight: None, is_end: true, bytes: Vec::new() }
            }
            CONTINUATION => self.sides[direction.index()].block.take()?,
            _ => {
                if kind == DATA {
                    self.sides[direction.index()].data =
                        Some(OpenData { stream, remaining: length as u64, is_end });
                } else if kind == RESET {
                    self.streams.reset(stream, direction, sink);
                }
                return Some(());
            }
        };
        self.end_block(direction, sink);
        let block = self.sides[direction.index()].block.insert(block);
        let kept = payload.len().min(sink.header_limit() - block.bytes.len());
        block.bytes.extend_from_slice(&payload[..kept]);
        sink.unparsed(payload.len() - kept);
        if flags & END_HEADERS != 0 {
            self.end_block(direction, sink);
        }
        Some(())
    }

    /// Makes a transaction of the anomalies raised so far, if any.
    fn emit_anomalies(&mut self, direction: Direction, sink: &mut Sink<'_>) {
        if sink.has_fields() {
            self.streams.transactions.emit(direction, sink);
        }
    }

    /// Makes a transaction of a frame's fields, if any is wanted.
    fn emit_alone(&mut self, frame: Frame, detail: &[u8], sink: &mut Sink<'_>) {
        let has_event = frame.emit(detail, sink);
        if sink.has_fields() {
            let transaction = self.streams.transactions.open(sink);
            sink.end_part(transaction, frame.sender, true);
            if has_event {
                // No answer is to be waited for.
                sink.end_part(transaction, frame.sender.reverse(), true);
            }
        }
    }

    fn end_block(&mut self, direction: Direction, sink: &mut Sink<'_>) {
        let side = &mut self.sides[direction.index()];
        if let Some(block) = side.block.take() {
            let head = Head::decode(block.frame, block.weight, &block.bytes, &mut side.decoder, sink);
            if !self.streams.read_head(&head, block.is_end, sink) && block.frame.kind == HEADERS {
                self.emit_alone(block.frame, block.weight.as_slice(), sink);
            }
        }
    }
}

impl Parser for Http2 {
    fn inherit_request(&mut self, request: &UpgradeRequest, sink: &mut Sink<'_>) {
        self.streams.inherit_request(request, sink);
    }

    fn feed(&mut self, direction: Direction, mut bytes: &[u8], sink: &mut Sink<'_>) -> Option<Handover> {
        // The flow is `doh2` once it has carried DNS.
        sink.enter(ID);
        loop {
            let side = &mut self.sides[direction.index()];
            if let Some(data) = &mut side.data {
                let payload = take_counted(&mut side.records.rest(&mut bytes), &mut data.remaining);
                if !payload.is_empty() || data.remaining == 0 {
                    self.streams.read_data(
                        data.stream,
                        direction,
                        payload,
                        data.is_end && data.remaining == 0,
                        sink,
                    );
                }
                side.data.take_if(|data| data.remaining == 0)?;
            }
            let length = side.records.length(
                &mut bytes,
                if side.is_lost { measure_strictly } else { measure },
                sink,
            )?;
            let limit = match side.records.peek::<HEADER_SIZE>(&mut bytes)? {
                [_, _, _, DATA, flags, ..] => HEADER_SIZE + usize::from(flags & PADDED != 0),
                _ => sink.header_limit().saturating_add(FRAME_SLACK),
            };
            let frame = side.records.take(&mut bytes, limit)?;
            side.is_lost = false;
            sink.unparsed(if frame[3] == DATA { 0 } else { length - frame.len() });
            if self.read_frame(direction, &frame, sink).is_none() {
                sink.unparsed(frame.len());
            }
        }
    }

    fn gap(&mut self, direction: Direction, length: u64, sink: &mut Sink<'_>) {
        sink.enter(ID);
        let side = &mut self.sides[direction.index()];
        let is_within_frame = side.records.spans(length);
        side.is_lost |= !is_within_frame;
        if let Some(start) = side.records.gap(length, sink) {
            self.read_frame(direction, &start, sink);
        }
        let open = &mut self.sides[direction.index()].data;
        if sink.is_interrupted && (open.is_some() || !is_within_frame) {
            let only = open.as_ref().filter(|_| is_within_frame).map(|data| data.stream);
            self.streams.lose(only, direction, sink);
        }
        open.iter_mut().for_each(|data| data.remaining = data.remaining.saturating_sub(length));
        if let Some(data) = open.take_if(|data| data.remaining == 0) {
            self.streams.read_data(data.stream, direction, &[], data.is_end, sink);
        }
        self.end_block(direction, sink);
    }

    fn close(&mut self, direction: Direction, sink: &mut Sink<'_>) {
        self.gap(direction, u64::MAX, sink);
        self.streams.close(direction, sink);
    }

    fn memory(&self) -> usize {
        let side_memory = |side: &Side| {
            side.records.memory()
                + side.decoder.memory()
                + side.block.as_ref().map_or(0, |block| block.bytes.capacity())
        };
        self.sides.iter().map(side_memory).sum::<usize>() + self.streams.memory()
    }
}
