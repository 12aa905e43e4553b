//! MQTT 3.1, 3.1.1 and 5. A transaction is a packet with its acknowledgements, as in Suricata.

pub mod buffers;
mod exchanges;
mod frames;
mod packet;
mod properties;
mod record;
#[cfg(feature = "samples")]
pub mod samples;

use nidsd_types::Direction;

use self::buffers::*;
use self::exchanges::Exchanges;
use self::packet::{Body, CONNECT, Header, Packet, SUBSCRIBE, UNASSIGNED, USUAL_START, is_usual, version_of};
use self::properties::{MOST_PROPERTIES, Properties};
use crate::buffer::ValueInfo;
use crate::common;
use crate::output::Sink;
use crate::parser::{Handover, Opening, Parser, Transactions, UNKNOWN_GAP, Verdict};
use crate::parser_option::ParserOption;
use crate::records::{Extent, Records};
use crate::spec::{ProtocolSpec, Recognizer};

pub const SPEC: ProtocolSpec = ProtocolSpec {
    title: "MQTT",
    recognised_by: "A CONNECT. On port 1883, any usual packet",
    notes: "Versions 3.1, 3.1.1 and 5. A packet and its acknowledgements are one transaction, and rules see them \
        all in the direction of the first: a CONNACK matches `to_server`.",
    buffers: ALL,
    keywords: KEYWORDS,
    events: EVENTS,
    record: Some(&record::SPEC),
    log_options: record::OPTIONS,
    options: &[LONGEST_PACKET, exchanges::MOST_OPEN, exchanges::MOST_PACKETS],
    frames: Some(&frames::SPEC),
    is_parsed_on_demand: true,
    over_tcp: Some(Recognizer::new(probe, |transactions| Box::new(Mqtt::new(transactions))).ports(&[PORT])),
    ..ProtocolSpec::new("mqtt")
};

const PORT: u16 = 1883;
const LONGEST_PACKET: ParserOption = ParserOption::new(
    "max-msg-length",
    1 << 20,
    "Rules see this many bytes of a packet. A longer one is logged as `truncated`. 0 is no limit.",
);

fn probe(Opening { bytes, direction, server_port }: Opening<'_>) -> Verdict {
    let may_connect = direction == Direction::ToServer && bytes.first() == Some(&(CONNECT << 4));
    if may_connect || server_port == PORT { is_usual(bytes) } else { Verdict::No }
}

fn measure(bytes: &[u8], is_lost: bool) -> Extent {
    match (if is_lost { is_usual(bytes) } else { Verdict::Yes }, Header::parse(bytes)) {
        (Verdict::Yes, Some(header)) => Extent::Length(header.length()),
        // The length runs on too long, which is reported.
        (Verdict::Yes, None) if bytes.len() >= Header::LONGEST => Extent::Length(Header::LONGEST),
        (Verdict::No, _) => Extent::NoHeader,
        _ => Extent::NeedMore,
    }
}

struct Mqtt {
    records: [Records; 2],
    /// By direction, where the next packet starts is not known.
    is_lost: [bool; 2],
    /// 0 until a CONNECT is seen.
    version: u8,
    exchanges: Exchanges,
}

impl Mqtt {
    fn new(transactions: Transactions) -> Self {
        Self {
            records: Default::default(),
            is_lost: [false; 2],
            version: 0,
            exchanges: Exchanges::new(transactions),
        }
    }

    /// `bytes` may be only the packet's start.
    fn read(&mut self, direction: Direction, bytes: &[u8], sink: &mut Sink<'_>) {
        let header = Header::parse(bytes);
        self.is_lost[direction.index()] = header.is_none();
        let Some(header) = header else {
            sink.event(MALFORMED);
            sink.unparsed(bytes.len());
            return self.exchanges.transactions.emit(direction, sink);
        };
        let (body, is_cut) = (&bytes[header.size..], bytes.len() < header.length());
        if header.kind == CONNECT {
            self.version = version_of(body).unwrap_or(0);
        }
        let packet = Packet::parse(header, body, self.version);
        let place = self.exchanges.place(direction, header, packet.as_ref(), sink);
        sink.put(CONTEXT, &[direction.index() as u8, self.version]);
        sink.put(PACKET, bytes);
        sink.number(TYPE, header.kind);
        sink.number(FLAGS, header.flags);
        sink.number(QOS, header.qos());
        if self.version != 0 && place.is_first {
            sink.number(VERSION, self.version);
        }
        if sink.wants(common::EVENT) {
            check(header, packet.as_ref(), is_cut, sink);
        }
        match packet {
            Some(packet) => emit(header, packet.body, is_cut, sink),
            None => sink.unparsed(body.len()),
        }
        if is_cut {
            sink.cut_part();
        }
        place.end_part(sink);
    }
}

/// Raises the anomalies that a packet has in itself.
fn check(header: Header, packet: Option<&Packet<'_>>, is_cut: bool, sink: &mut Sink<'_>) {
    let mut properties = Properties(packet.map_or(&[], |packet| packet.properties));
    let count = properties.by_ref().count();
    let is_sound = packet.is_some_and(|packet| match packet.body {
        Body::Filters(filters) => filters.is_whole(),
        _ => true,
    });
    let anomalies = [
        (header.kind == UNASSIGNED, UNASSIGNED_TYPE),
        (header.qos() == 3 && header.kind != UNASSIGNED, INVALID_QOS),
        (packet.is_some_and(|packet| packet.id == Some(0)), MISSING_ID),
        (count > MOST_PROPERTIES, MANY_PROPERTIES),
        (!(is_sound || is_cut) || !properties.0.is_empty(), MALFORMED),
    ];
    anomalies.into_iter().filter(|&(is_found, _)| is_found).for_each(|(_, event)| sink.event(event));
}

fn emit(header: Header, body: Body<'_>, is_cut: bool, sink: &mut Sink<'_>) {
    match body {
        Body::Connect(connect) => {
            sink.put(PROTOCOL_NAME, connect.protocol);
            sink.number(CONNECT_FLAGS, connect.flags);
            sink.put(CLIENT_ID, connect.client);
            connect.user.inspect(|user| sink.put(USER, user));
            connect.password.inspect(|password| sink.put(PASSWORD, password));
            if let Some(will) = connect.will {
                sink.put(WILL_TOPIC, will.topic);
                sink.put(WILL_MESSAGE, will.message);
            }
        }
        Body::Connected { has_session, code } => {
            sink.number(SESSION_PRESENT, has_session);
            sink.number(REASON_CODE, code);
        }
        Body::Publish { topic, message } => {
            sink.put(TOPIC, topic);
            if sink.wants(MESSAGE) {
                let span = sink.store(message);
                sink.point_with(MESSAGE, span, ValueInfo::cut_if(is_cut));
            }
        }
        Body::Filters(filters) => {
            let buffer = if header.kind == SUBSCRIBE { SUBSCRIBED } else { UNSUBSCRIBED };
            filters.for_each(|(topic, _)| sink.put(buffer, topic));
        }
        Body::Codes(codes) => {
            // A list may repeat one many times over.
            let mut is_seen = [false; 256];
            let distinct =
                codes.iter().filter(|&&code| !std::mem::replace(&mut is_seen[usize::from(code)], true));
            distinct.for_each(|&code| sink.number(REASON_CODE, code));
        }
    }
}

impl Parser for Mqtt {
    fn feed(&mut self, direction: Direction, mut bytes: &[u8], sink: &mut Sink<'_>) -> Option<Handover> {
        let way = direction.index();
        if !sink.wants_anything() {
            // A reload may make rules want the rest.
            (self.records[way], self.is_lost[way]) = (Records::default(), true);
            self.exchanges.has_missed_packets = true;
            return None;
        }
        let limit = match sink.option(&LONGEST_PACKET) {
            0 => usize::MAX,
            // With the header that so many bytes would have.
            limit => limit.saturating_add(2 + limit.ilog2() as usize / 7).max(USUAL_START),
        };
        loop {
            let is_lost = self.is_lost[way];
            let length =
                self.records[way].variable_length(&mut bytes, |start| measure(start, is_lost), sink)?;
            let packet = self.records[way].take(&mut bytes, limit)?;
            sink.unparsed(length - packet.len());
            self.read(direction, &packet, sink);
        }
    }

    fn gap(&mut self, direction: Direction, length: u64, sink: &mut Sink<'_>) {
        let is_within_packet = self.records[direction.index()].spans(length);
        if let Some(start) = self.records[direction.index()].gap(length, sink) {
            self.read(direction, &start, sink);
        }
        self.is_lost[direction.index()] |= !is_within_packet;
        self.exchanges.has_missed_packets |= !is_within_packet && length != UNKNOWN_GAP;
    }

    fn close(&mut self, direction: Direction, sink: &mut Sink<'_>) {
        self.gap(direction, UNKNOWN_GAP, sink);
        self.exchanges.close(direction, sink);
    }

    fn memory(&self) -> usize {
        self.records.iter().map(Records::memory).sum::<usize>() + self.exchanges.memory()
    }
}
