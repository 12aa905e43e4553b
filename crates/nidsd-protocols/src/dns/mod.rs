//! DNS over UDP and TCP. Each message is a transaction of its own, as in Suricata.

pub mod buffers;
pub(crate) mod data;
pub(crate) mod message;
mod name;
pub(crate) mod record;
#[cfg(feature = "samples")]
pub mod samples;

use nidsd_types::Direction;

use self::message::Header;
use crate::output::Sink;
use crate::parser::{Handover, Opening, Parser, Transactions, Verdict};
use crate::reader::big_endian;
use crate::records::Records;
use crate::spec::{ProtocolSpec, Recognizer};

pub const SPEC: ProtocolSpec = ProtocolSpec {
    title: "DNS",
    recognised_by: "On port 53, a plausible header. Elsewhere, a message with one ordinary question and no \
        bytes left over",
    notes: "NetBIOS, mDNS and LLMNR share DNS's format, but their ports (137, 138, 5355 and UDP's 5353) \
        are never taken for DNS. Nor is DNSCrypt's opening query, except on port 53.",
    buffers: buffers::ALL,
    events: buffers::EVENTS,
    record: Some(&record::SPEC),
    frames: Some(&crate::frames::binary::DNS),
    log_options: record::OPTIONS,
    over_tcp: Some(
        Recognizer::new(probe_stream, |transactions| Box::new(DnsStream::new(transactions))).ports(&[PORT]),
    ),
    over_udp: Some(
        Recognizer::new(probe_datagram, |transactions| Box::new(DnsDatagrams::new(transactions)))
            .ports(&[PORT]),
    ),
    ..ProtocolSpec::new("dns")
};

const PORT: u16 = 53;
/// NetBIOS names and datagrams and LLMNR use the same format, but DNS rules are not meant for them.
const LOOK_ALIKE_PORTS: [u16; 3] = [137, 138, 5355];
/// So does mDNS, which runs over UDP alone.
const MDNS_PORT: u16 = 5353;
const LENGTH_SIZE: usize = 2;

/// What the header of a message of `length` bytes shows. `NeedMore` asks for a strict parse.
fn probe_header(bytes: &[u8], length: usize, opening: Opening<'_>) -> Verdict {
    let Some(header) = Header::parse(bytes) else { return Verdict::No };
    if header.direction() != opening.direction || !header.fits(length) {
        return Verdict::No;
    }
    match opening.server_port {
        PORT => Verdict::Yes,
        port if header.is_ordinary() && !LOOK_ALIKE_PORTS.contains(&port) => Verdict::NeedMore,
        _ => Verdict::No,
    }
}

/// DNSCrypt starts by asking for a certificate in DNS's format, and goes on in ciphertext.
fn opens_dnscrypt(message: &[u8]) -> bool {
    message[Header::SIZE..].starts_with(b"\x012\x0ddnscrypt-cert")
}

fn probe_datagram(opening: Opening<'_>) -> Verdict {
    match probe_header(opening.bytes, opening.bytes.len(), opening) {
        Verdict::Yes => Verdict::from_bool(message::has_sound_questions(opening.bytes)),
        Verdict::NeedMore if opening.server_port == MDNS_PORT => Verdict::No,
        Verdict::NeedMore => {
            Verdict::from_bool(message::is_exact(opening.bytes) && !opens_dnscrypt(opening.bytes))
        }
        verdict => verdict,
    }
}

fn probe_stream(opening: Opening<'_>) -> Verdict {
    let bytes = opening.bytes;
    if bytes.len() < LENGTH_SIZE + Header::SIZE {
        // A message that is held whole for a strict parse is shorter than 4 KiB.
        let may_fit = opening.server_port == PORT || bytes.first().is_none_or(|&high| high < 0x10);
        return if may_fit { Verdict::NeedMore } else { Verdict::No };
    }
    let (length, rest) = (big_endian(&bytes[..LENGTH_SIZE]), &bytes[LENGTH_SIZE..]);
    match (probe_header(rest, length, opening), rest.get(..length)) {
        (Verdict::NeedMore, _) if length >= 0x1000 => Verdict::No,
        (Verdict::NeedMore, Some(message)) => Verdict::from_bool(message::is_exact(message)),
        (verdict, _) => verdict,
    }
}

struct DnsDatagrams(Transactions);

impl DnsDatagrams {
    pub fn new(transactions: Transactions) -> Self {
        Self(transactions)
    }
}

impl Parser for DnsDatagrams {
    fn feed(&mut self, direction: Direction, bytes: &[u8], sink: &mut Sink<'_>) -> Option<Handover> {
        message::emit(bytes, direction, sink);
        // Only whole names are emitted, so no value is cut.
        if sink.is_interrupted {
            sink.cut_part();
        }
        self.0.emit(direction, sink);
        None
    }

    fn memory(&self) -> usize {
        0
    }
}

struct DnsStream {
    records: [Records; 2],
    datagrams: DnsDatagrams,
}

impl DnsStream {
    pub fn new(transactions: Transactions) -> Self {
        Self { records: Default::default(), datagrams: DnsDatagrams(transactions) }
    }
}

fn measure(start: &[u8; LENGTH_SIZE + Header::SIZE]) -> Option<usize> {
    let length = big_endian(&start[..LENGTH_SIZE]);
    Header::parse(&start[LENGTH_SIZE..])?.fits(length).then_some(LENGTH_SIZE + length)
}

impl Parser for DnsStream {
    fn feed(&mut self, direction: Direction, mut bytes: &[u8], sink: &mut Sink<'_>) -> Option<Handover> {
        loop {
            let record = self.records[direction.index()].next(&mut bytes, usize::MAX, measure, sink)?;
            self.datagrams.feed(direction, &record[LENGTH_SIZE..], sink);
        }
    }

    fn gap(&mut self, direction: Direction, length: u64, sink: &mut Sink<'_>) {
        if let Some(start) = self.records[direction.index()].gap(length, sink) {
            self.datagrams.feed(direction, &start[LENGTH_SIZE..], sink);
        }
    }

    fn close(&mut self, direction: Direction, sink: &mut Sink<'_>) {
        self.gap(direction, u64::MAX, sink);
    }

    fn memory(&self) -> usize {
        self.records.iter().map(Records::memory).sum()
    }
}
