//! The Initial packets of QUIC, which anyone can decrypt, for the TLS hellos in them.

pub mod buffers;
mod crypto_stream;
mod packet;
mod protection;
#[cfg(feature = "samples")]
pub mod samples;

use nidsd_types::Direction;

use self::crypto_stream::CryptoStream;
use self::packet::Packet;
use crate::buffer::BufferId;
use crate::output::Sink;
use crate::parser::{Handover, Opening, Parser, Transactions, Verdict, by_direction};
use crate::reader::Reader;
use crate::spec::{ProtocolSpec, Recognizer};
use crate::tls;
use crate::tls::fingerprint::{self, Carrier};
use crate::tls::hello::Hello;

pub const SPEC: ProtocolSpec = ProtocolSpec {
    title: "QUIC",
    recognised_by: "A long header of version 1, 2, drafts 23 to 34, or mvfst's `faceb002`. On port 443, any header of QUIC's shape",
    notes: "Only the TLS hellos in Initial packets are read, including those of a later connection on the same \
        ports. Google's pre-standard QUIC is not read.",
    buffers: buffers::ALL,
    extends: Some(&tls::SPEC),
    shares: tls::FINGERPRINTS,
    over_udp: Some(
        Recognizer::new(probe, |transactions| Box::new(Quic::new(transactions)))
            .ports(&[PORT])
            .starting_with(|flags| flags >= 0x80),
    ),
    ..ProtocolSpec::new("quic")
};

const PORT: u16 = 443;
/// RFC 9000, section 10.3.
const SHORTEST_PACKET: usize = 21;
/// Decryption is costly, so a side that has not said hello in this many Initial packets is left alone.
const PACKETS_READ: u8 = 16;

const BUFFERS: [&[BufferId]; 2] = [
    &[
        buffers::SNI,
        buffers::VERSION,
        tls::buffers::JA3_HASH,
        tls::buffers::JA3_STRING,
        tls::buffers::JA4_HASH,
    ],
    &[buffers::VERSION, tls::buffers::JA3S_HASH, tls::buffers::JA3S_STRING],
];

fn probe(opening: Opening<'_>) -> Verdict {
    // A long header of any version, a short one, or Google's.
    let has_shape = matches!(opening.bytes, [0x40..=0xff, ..] | [_, _, _, _, _, _, _, _, _, b'Q', b'0', ..]);
    let is_on_port = opening.server_port == PORT && opening.bytes.len() >= SHORTEST_PACKET && has_shape;
    Verdict::from_bool(is_on_port || Packet::parse(&mut Reader(opening.bytes)).is_some())
}

struct Quic {
    streams: [CryptoStream; 2],
    packets_left: [u8; 2],
    /// The destination id of the client's Initial, from which both sides' keys derive.
    connection_id: Option<Vec<u8>>,
    /// The id that the server chose, to which the client's later Initials go.
    server_id: Option<Vec<u8>>,
    transactions: Transactions,
}

impl Quic {
    pub fn new(transactions: Transactions) -> Self {
        Self {
            streams: Default::default(),
            packets_left: [PACKETS_READ; 2],
            connection_id: None,
            server_id: None,
            transactions,
        }
    }

    fn decrypt(&mut self, packet: &Packet<'_>, direction: Direction) -> Option<Vec<u8>> {
        let known = self.connection_id.as_ref().and_then(|id| protection::open(packet, id, direction));
        if known.is_some() || direction == Direction::ToClient {
            return known;
        }
        // This is the first packet, or the server has had the client start over with another id.
        let frames = protection::open(packet, packet.destination, direction)?;
        self.connection_id = Some(packet.destination.to_vec());
        Some(frames)
    }

    /// After the client's hello, an Initial under new keys follows a Retry, or opens another connection.
    fn look_for_new_keys(&mut self, packet: &Packet<'_>) -> Option<()> {
        let is_known =
            [&self.connection_id, &self.server_id].iter().any(|id| id.as_deref() == Some(packet.destination));
        protection::open(
            Some(packet).filter(|it| it.is_initial && !is_known)?,
            packet.destination,
            Direction::ToServer,
        )?;
        self.connection_id = Some(packet.destination.to_vec());
        let is_retry = packet.has_token && self.server_id.is_none();
        if !is_retry {
            (self.streams, self.packets_left, self.server_id) = (Default::default(), [PACKETS_READ; 2], None);
        }
        Some(())
    }

    fn read_initial(&mut self, packet: &Packet<'_>, direction: Direction, sink: &mut Sink<'_>) -> Option<()> {
        let frames = self.decrypt(packet, direction)?;
        let stream = &mut self.streams[direction.index()];
        stream.read_frames(&frames);
        let Some(body) = stream.first_message() else { return Some(()) };
        let hello = Hello::parse(body, direction)?;
        fingerprint::emit(&hello, Carrier::Quic, sink);
        if let Some(name) = hello.server_name().filter(|_| direction == Direction::ToServer) {
            sink.put(buffers::SNI, name);
        }
        sink.put(buffers::VERSION, &packet.version_number.to_be_bytes());
        self.transactions.emit(direction, sink);
        self.packets_left[direction.index()] = 0;
        Some(())
    }
}

impl Parser for Quic {
    fn feed(&mut self, direction: Direction, bytes: &[u8], sink: &mut Sink<'_>) -> Option<Handover> {
        if direction == Direction::ToServer
            && self.packets_left[direction.index()] == 0
            && let Some(packet) = Packet::parse(&mut Reader(bytes))
        {
            self.look_for_new_keys(&packet);
        }
        let reader = &mut Reader(bytes);
        while self.packets_left[direction.index()] > 0 {
            let packet = Packet::parse(reader)?;
            if !packet.is_initial {
                continue;
            }
            self.packets_left[direction.index()] -= 1;
            if direction == Direction::ToClient {
                self.server_id.get_or_insert_with(|| packet.source.to_vec());
            }
            if !sink.wants_any(by_direction(direction, BUFFERS[0], BUFFERS[1])) {
                if direction == Direction::ToServer {
                    self.connection_id.get_or_insert_with(|| packet.destination.to_vec());
                }
            } else if self.read_initial(&packet, direction, sink).is_none() {
                sink.unparsed(packet.bytes.len());
            }
        }
        self.streams[direction.index()] = CryptoStream::default();
        None
    }

    fn memory(&self) -> usize {
        self.streams.iter().map(CryptoStream::memory).sum::<usize>()
            + [&self.connection_id, &self.server_id].into_iter().flatten().map(Vec::capacity).sum::<usize>()
    }
}
