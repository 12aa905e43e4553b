//! The start of a Remote Desktop connection (MS-RDPBCGR). Each message is a transaction of its own, as in Suricata.

pub mod buffers;
mod client;
mod locale;
mod message;
mod record;
#[cfg(feature = "samples")]
pub mod samples;
mod tls;

use nidsd_types::Direction;

use self::message::{
    CONNECTION_CONFIRM, CONNECTION_REQUEST, COOKIE, DATA, HEADER_BYTES, Message, NEGOTIATION_REQUEST,
};
use self::tls::{Outcome, ServerFlight};
use crate::assembler::Assembler;
use crate::output::Sink;
use crate::parser::{Handover, Opening, Parser, Transactions, Verdict};
use crate::reader::big_endian;
use crate::spec::{ProtocolSpec, Recognizer};

pub const SPEC: ProtocolSpec = ProtocolSpec {
    title: "RDP",
    recognised_by: "An X.224 connection request with RDP's cookie or negotiation. On port 3389, any X.224 message",
    notes: "It is read up to the client's settings, or to the server's certificates if it switches to TLS. The flow \
        stays `rdp`, as in Suricata, so rules for `tls` don't apply to it.",
    buffers: buffers::ALL,
    record: Some(&record::SPEC),
    is_parsed_on_demand: true,
    over_tcp: Some(
        Recognizer::new(probe, |transactions| Box::new(Rdp { sides: Default::default(), transactions }))
            .ports(&[PORT]),
    ),
    ..ProtocolSpec::new("rdp")
};

const PORT: u16 = 3389;
/// TPKT's header (RFC 1006).
const TPKT_BYTES: usize = 4;

fn probe(Opening { bytes, direction, server_port }: Opening<'_>) -> Verdict {
    let is_client = direction == Direction::ToServer;
    match *bytes {
        [3, 0, _, _, _, kind, ..] if server_port == PORT => Verdict::from_bool(match kind & 0xf0 {
            CONNECTION_REQUEST => is_client,
            CONNECTION_CONFIRM => !is_client,
            other => other == DATA,
        }),
        _ if !is_client && server_port != PORT => Verdict::No,
        [3, 0, high, low, _, CONNECTION_REQUEST, ..] => {
            // Other protocols use X.224 too, and their shortest requests must not be waited on.
            let length = big_endian(&[high, low]).saturating_sub(TPKT_BYTES + HEADER_BYTES);
            match bytes.get(TPKT_BYTES + HEADER_BYTES..).unwrap_or_default() {
                _ if length < 8 => Verdict::No,
                [NEGOTIATION_REQUEST, _, 8, 0, ..] => Verdict::Yes,
                [NEGOTIATION_REQUEST] | [NEGOTIATION_REQUEST, _] | [NEGOTIATION_REQUEST, _, 8] => {
                    Verdict::NeedMore
                }
                rest if rest.starts_with(COOKIE) => Verdict::Yes,
                rest if COOKIE.starts_with(rest) => Verdict::NeedMore,
                _ => Verdict::No,
            }
        }
        [3] | [3, 0, ..] if bytes.len() < 6 => Verdict::NeedMore,
        _ => Verdict::No,
    }
}

enum Side {
    Packets(Assembler),
    Tls(ServerFlight),
    /// All that is logged has been read.
    Over,
    Lost,
}

impl Default for Side {
    fn default() -> Self {
        Self::Packets(Assembler::default())
    }
}

struct Rdp {
    sides: [Side; 2],
    transactions: Transactions,
}

impl Rdp {
    fn read(&mut self, direction: Direction, input: &mut &[u8], sink: &mut Sink<'_>) -> Option<()> {
        let side = &mut self.sides[direction.index()];
        match side {
            Side::Packets(assembler)
                if assembler.held().is_empty() && input.first() == Some(&tls::HANDSHAKE) =>
            {
                *side = if direction == Direction::ToClient {
                    Side::Tls(ServerFlight::default())
                } else {
                    Side::Over
                };
            }
            Side::Packets(assembler) => {
                let [version, _, length @ ..] = assembler.peek::<TPKT_BYTES>(input)?;
                if version != 3 || big_endian(&length) <= TPKT_BYTES {
                    sink.unparsed(assembler.held().len());
                    *side = Side::Lost;
                    return Some(());
                }
                let whole = assembler.exact(input, big_endian(&length))?;
                let message = Message::parse(&whole[TPKT_BYTES..]);
                if message.is_some() {
                    sink.put(buffers::PACKET, &whole[TPKT_BYTES..]);
                    self.transactions.emit(direction, sink);
                }
                if !matches!(message, Some(Message::InitialRequest { .. } | Message::InitialResponse(_))) {
                    *side = Side::Over;
                }
            }
            Side::Tls(flight) => {
                *side = match flight.read(input)? {
                    Outcome::Certificates(body) => {
                        sink.put(buffers::CERTIFICATES, &body);
                        self.transactions.emit(direction, sink);
                        Side::Over
                    }
                    Outcome::NoCertificates => Side::Over,
                    Outcome::TooLong => Side::Lost,
                }
            }
            Side::Over => return None,
            Side::Lost => {
                sink.unparsed(input.len());
                return None;
            }
        }
        Some(())
    }
}

impl Parser for Rdp {
    fn feed(&mut self, direction: Direction, mut bytes: &[u8], sink: &mut Sink<'_>) -> Option<Handover> {
        if !sink.wants_anything() {
            self.sides[direction.index()] = Side::Over;
        }
        while self.read(direction, &mut bytes, sink).is_some() {}
        None
    }

    /// Each message is sent alone, so the bytes after a gap may well start one.
    fn gap(&mut self, direction: Direction, _length: u64, sink: &mut Sink<'_>) {
        let side = &mut self.sides[direction.index()];
        match side {
            Side::Packets(assembler) => sink.unparsed(assembler.take().len()),
            Side::Tls(flight) => {
                sink.unparsed(flight.held());
                *side = Side::Lost;
            }
            Side::Over | Side::Lost => {}
        }
    }

    fn close(&mut self, direction: Direction, sink: &mut Sink<'_>) {
        self.gap(direction, 0, sink);
    }

    fn memory(&self) -> usize {
        let of_side = |side: &Side| match side {
            Side::Packets(assembler) => assembler.memory(),
            Side::Tls(flight) => flight.memory(),
            Side::Over | Side::Lost => 0,
        };
        self.sides.iter().map(of_side).sum()
    }
}
