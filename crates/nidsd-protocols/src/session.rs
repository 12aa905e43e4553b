//! One flow's way from unknown bytes to a parser, and from one parser to the next.

use std::mem;

use nidsd_types::{Direction, Directions, prefetch};

use crate::expectation::{Expectation, Transport};
use crate::foreign::Foreign;
use crate::frames;
use crate::output::{Config, Output, ProtocolId, Sink};
use crate::parser::{Handover, Opening, Parser, Transactions, UNKNOWN_GAP};
use crate::preamble::{self, Due, Preamble};
use crate::recognition::{OPENING_LIMIT, Recognition, recognizer};

/// The commonest parsers are about this large.
const PREFETCHED_BYTES: usize = 320;
/// A datagram stands alone, so later ones are probed after one that no probe took, up to this many bytes. On a
/// protocol's own port they always are.
const LATER_DATAGRAM_BYTES: u16 = 4096;

/// What is kept between calls while the protocol is undecided.
#[derive(Default)]
struct Openings {
    held: [Vec<u8>; 2],
    transactions: Transactions,
    due: [Due; 2],
}

/// Why a flow has no protocol.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unrecognised {
    /// Its next bytes may show one.
    #[default]
    Undecided,
    Failed,
}

/// The application layer of one flow.
pub struct Session {
    parser: Option<Box<dyn Parser>>,
    openings: Option<Box<Openings>>,
    server_port: u16,
    /// How many more unrecognised bytes may pass before the wait for the other direction ends.
    patience: u16,
    protocol: Option<ProtocolId>,
    transport: Transport,
    /// The directions whose opening no probe took.
    failed: Directions,
}

impl Session {
    /// The session of a flow that another one announced.
    pub fn expected(expectation: Expectation) -> Self {
        let (session, protocol) =
            (Self::new(expectation.transport, expectation.port), ProtocolId::named(expectation.protocol));
        let start = protocol.and_then(|protocol| protocol.spec().when_expected);
        Self { parser: start.map(|start| start(expectation)), protocol, ..session }
    }

    /// The session of a flow that had no handshake, and the direction of its first payload if the content shows
    /// it. `ports` are that payload's source and destination. It is still to be fed.
    pub fn picked_up(
        config: &Config,
        transport: Transport,
        ports: (u16, u16),
        payload: &[u8],
    ) -> (Self, Option<Direction>) {
        // A flow's first datagram is a request if it can be one. A stream may have been joined anywhere.
        let found = identify(config, transport, ports, payload, transport == Transport::Udp);
        let direction = found.and_then(|(_, direction)| direction);
        let mut session =
            Self::new(transport, if direction == Some(Direction::ToClient) { ports.0 } else { ports.1 });
        if transport == Transport::Udp {
            session.protocol = found.map(|(protocol, _)| protocol);
            session.parser =
                session.protocol.map(|it| session.new_parser(config, it, Transactions::default()));
        }
        (session, direction)
    }

    /// The direction of a message that starts with `bytes`, if they show it. `ports` are their source and
    /// destination.
    pub fn direction_of(
        config: &Config,
        transport: Transport,
        ports: (u16, u16),
        bytes: &[u8],
    ) -> Option<Direction> {
        identify(config, transport, ports, bytes, false)?.1
    }

    /// The protocol of a message that starts with `bytes`, whichever way it goes.
    pub fn protocol_of(
        config: &Config,
        transport: Transport,
        ports: (u16, u16),
        bytes: &[u8],
    ) -> Option<ProtocolId> {
        Some(identify(config, transport, ports, bytes, false)?.0)
    }

    /// The session of a stream whose next bytes in `direction` start a message, while the other direction may be in
    /// the midst of one.
    pub fn resumed(server_port: u16, direction: Direction) -> Self {
        Self { failed: Directions::NONE.with(direction.reverse()), ..Self::new(Transport::Tcp, server_port) }
    }

    /// Whether a datagram to this port is a request in one of the port's own protocols, and that is not the session's.
    pub fn is_request_in_other_protocol(&self, config: &Config, port: u16, bytes: &[u8]) -> bool {
        config.recognizers.own_request(port, bytes).is_some_and(|own| Some(own) != self.protocol)
    }

    /// Whether this direction has sent bytes that showed no protocol.
    pub fn has_unrecognised_bytes(&self, direction: Direction) -> bool {
        self.failed.contains(direction) || !self.held(direction).is_empty()
    }

    /// Notes that the other side's next bytes were sent once it had this direction's up to `offset`, which are not
    /// all seen.
    pub fn note_unseen(&mut self, direction: Direction, offset: u64) {
        self.parser.iter_mut().for_each(|parser| parser.note_unseen(direction, offset));
    }

    /// Says which end turned out to be the server, before any bytes are fed.
    pub fn set_server_port(&mut self, port: u16) {
        self.server_port = port;
    }

    pub fn new(transport: Transport, server_port: u16) -> Self {
        Self {
            parser: None,
            openings: None,
            server_port,
            patience: u16::MAX,
            protocol: None,
            transport,
            failed: Directions::NONE,
        }
    }

    /// Takes in-order stream bytes cut anywhere, or one whole datagram.
    #[inline]
    pub fn feed(&mut self, direction: Direction, bytes: &[u8], out: &mut Output<'_>) {
        if self.parser.is_some() || self.is_probing() || self.probes_later_datagrams() {
            self.consume(direction, bytes, &mut self.sink(out, bytes));
        }
    }

    /// Takes a datagram whose end is missing from the capture.
    pub fn feed_cut_datagram(&mut self, direction: Direction, bytes: &[u8], out: &mut Output<'_>) {
        let sink = &mut self.sink(out, bytes);
        sink.is_interrupted = true;
        self.consume(direction, bytes, sink);
    }

    /// Notes that `length` bytes of the stream are lost.
    pub fn gap(&mut self, direction: Direction, length: u64, out: &mut Output<'_>) {
        self.lose(direction, length, &mut self.sink(out, &[]));
    }

    /// As [`Self::gap`], for a hole that was given up when the stream closed.
    pub fn unreceived_gap(&mut self, direction: Direction, length: u64, out: &mut Output<'_>) {
        let sink = &mut self.sink(out, &[]);
        sink.is_unreceived = true;
        self.lose(direction, length, sink);
    }

    fn lose(&mut self, direction: Direction, length: u64, sink: &mut Sink<'_>) {
        self.end_opening(direction, sink);
        sink.is_interrupted = true;
        if let Some(parser) = &mut self.parser {
            parser.gap(direction, length, sink);
        }
    }

    /// Emits whatever is held of a direction that has ended. Calling it again does nothing.
    ///
    /// `is_interrupted` says that the sender was not seen to stop, so an unfinished message may have gone on.
    pub fn close(&mut self, direction: Direction, is_interrupted: bool, out: &mut Output<'_>) {
        let sink = &mut self.sink(out, &[]);
        self.end_opening(direction, sink);
        sink.is_interrupted = is_interrupted;
        if let Some(parser) = &mut self.parser {
            parser.close(direction, sink);
        }
    }

    /// After a change of protocol this is the old one until the new one is recognised or given up on.
    pub fn protocol(&self) -> Option<ProtocolId> {
        self.protocol
    }

    /// It means something only while there is no [`Self::protocol`].
    #[inline]
    pub fn unrecognised(&self) -> Unrecognised {
        if self.is_undecided() { Unrecognised::Undecided } else { Unrecognised::Failed }
    }

    /// False once the protocol is recognised or given up on. One unrecognised datagram settles that, since many
    /// never get an answer.
    #[inline]
    pub fn is_undecided(&self) -> bool {
        self.is_probing() && (self.transport == Transport::Tcp || self.failed == Directions::NONE)
    }

    #[inline]
    fn is_probing(&self) -> bool {
        self.parser.is_none() && self.failed != Directions::BOTH
    }

    /// Whether the flow is TLS or SSH past its handshake.
    pub fn is_encrypted(&self) -> bool {
        self.parser.as_ref().is_some_and(|parser| parser.is_encrypted())
    }

    /// Starts loading the parser into the cache.
    #[inline(always)]
    pub fn prefetch(&self) {
        if let Some(parser) = &self.parser {
            prefetch((&raw const **parser).cast::<u8>(), PREFETCHED_BYTES);
        }
    }

    /// Heap bytes held.
    #[inline]
    pub fn memory(&self) -> usize {
        let parser = self.parser.as_deref().map_or(0, |parser| size_of_val(parser) + parser.memory());
        let openings = self.openings.as_deref().map_or(0, |openings| {
            size_of::<Openings>() + openings.held.iter().map(Vec::capacity).sum::<usize>()
        });
        parser + openings
    }

    #[inline]
    fn sink<'a>(&self, out: &'a mut Output<'_>, input: &[u8]) -> Sink<'a> {
        let mut sink = Sink::new(out, input);
        self.protocol.inspect(|&protocol| _ = sink.enter(protocol));
        sink
    }

    fn consume(&mut self, direction: Direction, mut bytes: &[u8], sink: &mut Sink<'_>) {
        while !bytes.is_empty() {
            if sink.frames() != 0 {
                self.find_frames();
            }
            let Some(parser) = &mut self.parser else {
                bytes = self.probe(direction, bytes, sink);
                continue;
            };
            let Some(handover) = parser.feed(direction, bytes, sink) else {
                self.protocol = sink.flow_protocol.or(self.protocol);
                return;
            };
            bytes = &bytes[bytes.len() - handover.unread..];
            self.hand_over(direction, handover, sink);
        }
    }

    #[cold]
    fn find_frames(&mut self) {
        let parser = self.parser.take().zip(self.protocol);
        self.parser = parser.map(|(parser, protocol)| frames::follow(parser, protocol, self.transport));
    }

    fn probes_later_datagrams(&self) -> bool {
        self.transport == Transport::Udp && u16::MAX - self.patience < LATER_DATAGRAM_BYTES
    }

    /// Returns the bytes that are still to be consumed.
    fn probe<'a>(&mut self, direction: Direction, bytes: &'a [u8], sink: &mut Sink<'_>) -> &'a [u8] {
        if self.failed.contains(direction) {
            if self.probes_later_datagrams()
                && let Recognition::Found(protocol) = self.recognise(sink.config, direction, bytes, true)
            {
                self.start(protocol, direction, sink);
                return bytes;
            }
            return self.pass_over(sink.config, direction, bytes);
        }
        let is_datagram = self.transport == Transport::Udp;
        let held = self.held(direction).len();
        if held == OPENING_LIMIT {
            self.fail(direction);
            return bytes;
        }
        let room = if is_datagram { bytes.len() } else { OPENING_LIMIT - held };
        let (head, tail) = bytes.split_at(bytes.len().min(room));
        if held > 0 {
            self.hold(direction, head);
        }
        let opening = if held > 0 { self.held(direction) } else { head };
        let is_complete = is_datagram || opening.len() == OPENING_LIMIT;
        let due = self.openings.as_ref().map_or_else(Default::default, |openings| openings.due);
        let preamble = match is_datagram {
            true => Preamble::None,
            false => {
                preamble::probe(Opening { bytes: opening, direction, server_port: self.server_port }, due)
            }
        };
        let recognition = match preamble {
            Preamble::Message(length, due) if length > held => {
                let openings = self.openings.get_or_insert_default();
                (openings.held[direction.index()], openings.due) = (Vec::new(), due);
                return &bytes[length - held..];
            }
            Preamble::NeedMore if !is_complete => Recognition::Pending,
            _ => self.recognise(sink.config, direction, opening, is_complete),
        };
        match recognition {
            Recognition::Found(protocol) => {
                self.start(protocol, direction, sink);
                if held > 0 { tail } else { bytes }
            }
            Recognition::Pending if !is_datagram => {
                if held == 0 {
                    self.hold(direction, head);
                }
                tail
            }
            Recognition::Pending | Recognition::Failed => {
                self.fail(direction);
                self.pass_over(sink.config, direction, bytes)
            }
        }
    }

    fn pass_over(&mut self, config: &Config, direction: Direction, bytes: &[u8]) -> &'static [u8] {
        if self.is_on_port_of_others(config, None) {
            return &[];
        }
        self.patience = self.patience.saturating_sub(u16::try_from(bytes.len()).unwrap_or(u16::MAX));
        if self.patience == 0 {
            self.fail(direction.reverse());
        }
        &[]
    }

    fn recognise(
        &self,
        config: &Config,
        direction: Direction,
        bytes: &[u8],
        is_complete: bool,
    ) -> Recognition {
        let opening = Opening { bytes, direction, server_port: self.server_port };
        config.recognizers.recognise(self.transport, opening, is_complete)
    }

    fn held(&self, direction: Direction) -> &[u8] {
        self.openings.as_ref().map_or(&[], |openings| &openings.held[direction.index()])
    }

    fn hold(&mut self, direction: Direction, bytes: &[u8]) {
        self.openings.get_or_insert_default().held[direction.index()].extend_from_slice(bytes);
    }

    /// Decides on the held bytes of a direction, since no more will join them.
    fn end_opening(&mut self, direction: Direction, sink: &mut Sink<'_>) {
        if !self.held(direction).is_empty() {
            match self.recognise(sink.config, direction, self.held(direction), true) {
                Recognition::Found(protocol) => self.start(protocol, direction, sink),
                Recognition::Pending | Recognition::Failed => self.fail(direction),
            }
        }
    }

    fn fail(&mut self, direction: Direction) {
        self.failed = self.failed.with(direction);
        if !self.is_probing() {
            (self.openings, self.protocol) = (None, None);
        } else if let Some(openings) = &mut self.openings {
            openings.held[direction.index()] = Vec::new();
        }
    }

    fn new_parser(
        &self,
        config: &Config,
        protocol: ProtocolId,
        transactions: Transactions,
    ) -> Box<dyn Parser> {
        let row = recognizer(protocol, self.transport).expect("it has a parser for the transport");
        let (parser, server_port) = ((row.start)(transactions), self.server_port);
        match self.is_on_port_of_others(config, Some(protocol)) {
            true => Box::new(Foreign { parser, server_port, transactions }),
            false => parser,
        }
    }

    fn is_on_port_of_others(&self, config: &Config, protocol: Option<ProtocolId>) -> bool {
        self.transport == Transport::Udp && config.recognizers.belongs_to_others(self.server_port, protocol)
    }

    /// Replays what is held, with the direction that showed the protocol last, since it spoke last.
    fn start(&mut self, protocol: ProtocolId, shown_by: Direction, sink: &mut Sink<'_>) {
        let openings = self.openings.take().map_or_else(Openings::default, |openings| *openings);
        let mut parser = self.new_parser(sink.config, protocol, openings.transactions);
        let sink = sink.enter(protocol);
        let failed = mem::replace(&mut self.failed, Directions::NONE);
        // A datagram starts with a message, whatever came before it.
        if self.transport == Transport::Tcp {
            failed.iter().for_each(|direction| parser.gap(direction, UNKNOWN_GAP, sink));
        }
        (self.parser, self.protocol) = (Some(parser), Some(protocol));
        for direction in [shown_by.reverse(), shown_by] {
            self.consume(direction, &openings.held[direction.index()], sink);
        }
    }

    fn hand_over(&mut self, direction: Direction, handover: Handover, sink: &mut Sink<'_>) {
        if let Some(mut parser) = self.parser.take() {
            Direction::BOTH.into_iter().for_each(|direction| parser.close(direction, sink));
        }
        self.openings =
            Some(Box::new(Openings { transactions: handover.transactions, ..Openings::default() }));
        let is_enabled = |&protocol: &ProtocolId| sink.config.parsers.allows(protocol, self.transport);
        if let Some(protocol) = handover.next.and_then(ProtocolId::named).filter(is_enabled) {
            self.start(protocol, direction, sink);
        }
        if let Some((parser, request)) = self.parser.as_mut().zip(handover.request) {
            parser.inherit_request(&request, sink);
        }
        self.consume(direction.reverse(), &handover.early, sink);
    }
}

/// The protocol of a message that starts with `bytes`, and its direction if only one fits.
#[inline]
fn identify(
    config: &Config,
    transport: Transport,
    ports: (u16, u16),
    bytes: &[u8],
    prefers_request: bool,
) -> Option<(ProtocolId, Option<Direction>)> {
    let read_as = |direction, server_port| match config.recognizers.recognise(
        transport,
        Opening { bytes, direction, server_port },
        true,
    ) {
        Recognition::Found(protocol) => Some(protocol),
        Recognition::Pending | Recognition::Failed => None,
    };
    let as_request = read_as(Direction::ToServer, ports.1);
    let is_settled = prefers_request && as_request.is_some();
    match (as_request, if is_settled { None } else { read_as(Direction::ToClient, ports.0) }) {
        (Some(protocol), None) => Some((protocol, Some(Direction::ToServer))),
        (None, Some(protocol)) => Some((protocol, Some(Direction::ToClient))),
        (either, _) => either.map(|protocol| (protocol, None)),
    }
}
