//! Joins the segments in frames into fragments, and hands those to the rules.

use nidsd_types::Direction;

use super::buffers::{self, DATA, ENVELOPE, FUNCTION, INDICATIONS, OBJECT};
use super::envelope::Envelope;
use super::fragment::{self, Fault, Fragment, Limits};
use super::link::{self, HEADER_SIZE, LEAST_LENGTH, Link, START};
use crate::common;
use crate::message_stream::Messages;
use crate::output::Sink;
use crate::parser::Transactions;
use crate::parser_option::ParserOption;

const MAX_TX: ParserOption =
    ParserOption::new("max-tx", 32, "More requests than this with no frame in return raise `dnp3.flooded`.");
const MAX_POINTS: ParserOption =
    ParserOption::new("max-points", 16384, "This many points of one fragment are read.");
const MAX_OBJECTS: ParserOption =
    ParserOption::new("max-objects", 2048, "This many objects of one fragment are read.");
pub(super) const OPTIONS: &[ParserOption] = &[MAX_TX, MAX_POINTS, MAX_OBJECTS];

// The bits of a segment's header.
const IS_LAST: u8 = 0x80;
const IS_FIRST: u8 = 0x40;

/// As in Suricata. Devices usually take 2,048 bytes.
const FRAGMENT_LIMIT: usize = 63 * 255;
/// One connection may serve several stations, whose segments can interleave.
const MOST_UNFINISHED: usize = 8;

/// A fragment whose last segment is still to come.
struct Unfinished {
    link: Link,
    last_header: u8,
    bytes: Vec<u8>,
    is_flooding: bool,
}

#[derive(Default)]
struct Side {
    /// Oldest first.
    unfinished: Vec<Unfinished>,
    /// Requests since the other side's last frame.
    unanswered: usize,
}

pub(super) struct Dnp3 {
    transactions: Transactions,
    sides: [Side; 2],
}

impl Dnp3 {
    pub fn new(transactions: Transactions) -> Self {
        Self { transactions, sides: Default::default() }
    }

    fn raise(&mut self, anomaly: &'static str, direction: Direction, sink: &mut Sink<'_>) {
        sink.event(anomaly);
        self.transactions.emit(direction, sink);
    }

    fn add_segment(
        &mut self,
        direction: Direction,
        frame: &[u8],
        is_cut: bool,
        sink: &mut Sink<'_>,
    ) -> Option<()> {
        let (link, mut data): (Link, _) = (*frame[3..].first_chunk()?, link::data(frame));
        let (header, side) = (data.next()?, &mut self.sides[direction.index()]);
        let is_first = header & IS_FIRST != 0;
        let found = side.unfinished.iter().position(|it| it.link[1..] == link[1..]);
        let evicted = (is_first && side.unfinished.len() == MOST_UNFINISHED).then_some(0);
        let mut fragment = match found.or(evicted).map(|at| side.unfinished.remove(at)) {
            Some(earlier) if !is_first => earlier,
            _ if !is_first => return None,
            abandoned => {
                abandoned.inspect(|abandoned| self.emit(direction, abandoned, false, sink));
                Unfinished { link, last_header: !header, bytes: Vec::new(), is_flooding: false }
            }
        };
        // The link layer sends a frame again if it is not confirmed.
        if std::mem::replace(&mut fragment.last_header, header) != header {
            fragment.bytes.extend(data);
        }
        let side = &mut self.sides[direction.index()];
        if is_first && fragment.bytes.get(1).is_none_or(|&function| fragment::is_answered(function)) {
            fragment.is_flooding = side.unanswered == sink.option(&MAX_TX);
            side.unanswered += 1;
        }
        if is_cut || header & IS_LAST != 0 || fragment.bytes.len() > FRAGMENT_LIMIT {
            self.emit(direction, &fragment, !is_cut, sink);
        } else {
            side.unfinished.push(fragment);
        }
        Some(())
    }

    fn emit(&mut self, direction: Direction, whole: &Unfinished, is_finished: bool, sink: &mut Sink<'_>) {
        let (mark, is_too_long) = (sink.mark(), whole.bytes.len() > FRAGMENT_LIMIT);
        let [objects, points] =
            [MAX_OBJECTS, MAX_POINTS].map(|it| sink.option(&it).try_into().unwrap_or(u32::MAX));
        let limits = Limits { objects, points };
        sink.put(DATA, &whole.bytes);
        if is_too_long {
            sink.cut_since(mark);
            sink.event(buffers::TOO_LONG_REASSEMBLY);
        }
        if whole.is_flooding {
            sink.event(buffers::FLOODED);
        }
        if let Some(fragment) = Fragment::parse(&whole.bytes) {
            sink.number(FUNCTION, fragment.function);
            fragment.indications.inspect(|&bits| sink.number(INDICATIONS, bits));
            let logged = if is_too_long { Limits { objects: 0, ..limits } } else { limits };
            sink.build(ENVELOPE, |arena| {
                Envelope { link: whole.link, is_finished, limits: logged }.write(arena)
            });
            emit_objects(&fragment, limits, is_finished && !is_too_long, sink);
        } else if is_finished {
            sink.event(buffers::LEN_TOO_SMALL);
        }
        self.transactions.emit(direction, sink);
    }
}

fn emit_objects(fragment: &Fragment<'_>, limits: Limits, is_whole: bool, sink: &mut Sink<'_>) {
    if !sink.wants_any(&[OBJECT, common::EVENT]) {
        return;
    }
    let mut objects = fragment.objects(limits);
    objects.by_ref().for_each(|it| sink.number(OBJECT, u16::from_be_bytes([it.group, it.variation])));
    sink.unparsed(objects.unread());
    if let Some(Fault::Anomaly(anomaly)) = objects.fault.filter(|_| is_whole) {
        sink.event(anomaly);
    }
}

impl Messages<HEADER_SIZE> for Dnp3 {
    fn measure(header: &[u8; HEADER_SIZE], _: bool) -> Option<usize> {
        link::measure(header)
    }

    fn read(&mut self, direction: Direction, frame: &[u8], is_cut: bool, sink: &mut Sink<'_>) {
        self.sides[direction.reverse().index()].unanswered = 0;
        let (length, has_data) = (frame[2], link::announces_data(frame[3]));
        if length < LEAST_LENGTH + u8::from(has_data) {
            return self.raise(buffers::LEN_TOO_SMALL, direction, sink);
        }
        let is_intact = is_cut || link::blocks(frame).all(link::is_intact);
        if !is_intact {
            self.raise(buffers::BAD_TRANSPORT_CRC, direction, sink);
        }
        if !is_intact || self.add_segment(direction, frame, is_cut, sink).is_none() {
            sink.unparsed(frame.len() - HEADER_SIZE);
        }
    }

    fn refuse(&mut self, direction: Direction, header: &[u8; HEADER_SIZE], sink: &mut Sink<'_>) {
        if header.starts_with(&START) {
            self.raise(buffers::BAD_LINK_CRC, direction, sink);
        }
    }

    fn interrupt(&mut self, direction: Direction, sink: &mut Sink<'_>) {
        for fragment in std::mem::take(&mut self.sides[direction.index()].unfinished) {
            self.emit(direction, &fragment, false, sink);
        }
    }

    fn memory(&self) -> usize {
        let of_side = |Side { unfinished, .. }: &Side| {
            unfinished.capacity() * size_of::<Unfinished>()
                + unfinished.iter().map(|it| it.bytes.capacity()).sum::<usize>()
        };
        self.sides.iter().map(of_side).sum()
    }
}
