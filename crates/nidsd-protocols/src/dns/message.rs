//! One DNS message and its buffers.

use nidsd_types::Direction;

use super::buffers;
use super::name;
use crate::buffer::BufferId;
use crate::common;
use crate::output::Sink;
use crate::parser::by_direction;
use crate::reader::Reader;

const RESPONSE: u16 = 0x8000;
const RESERVED: u16 = 0x0040;
const INTERNET: u16 = 1;

pub(crate) struct Header {
    pub id: u16,
    pub flags: u16,
    /// Questions, answers, authorities and additionals.
    pub counts: [u16; 4],
}

impl Header {
    pub const SIZE: usize = 12;

    pub fn parse(message: &[u8]) -> Option<Self> {
        let bytes: &[u8; Self::SIZE] = message.first_chunk()?;
        let word = |index: usize| u16::from_be_bytes([bytes[2 * index], bytes[2 * index + 1]]);
        Some(Self { id: word(0), flags: word(1), counts: [word(2), word(3), word(4), word(5)] })
    }

    pub fn direction(&self) -> Direction {
        if self.flags & RESPONSE == 0 { Direction::ToServer } else { Direction::ToClient }
    }

    /// Its anomalies, but for its direction.
    pub fn anomalies(&self) -> impl Iterator<Item = &'static str> {
        let found =
            [(self.flags & RESERVED != 0, "dns.z_flag_set"), (self.opcode() >= 7, "dns.invalid_opcode")];
        found.into_iter().filter_map(|(is_found, event)| is_found.then_some(event))
    }

    pub fn opcode(&self) -> u16 {
        self.flags >> 11 & 0xf
    }

    /// Whether a message of `length` bytes could hold the records that are announced.
    pub fn fits(&self, length: usize) -> bool {
        let records: usize = self.counts.iter().copied().map(usize::from).sum();
        if records == 0 { length == Self::SIZE } else { Self::SIZE + 2 * records <= length }
    }

    /// Whether this is a standard query with one question, or the response to one.
    pub fn is_ordinary(&self) -> bool {
        let is_bare = self.direction() == Direction::ToClient || matches!(self.counts, [_, 0, 0, 0..=2]);
        self.opcode() == 0 && self.flags & RESERVED == 0 && self.counts[0] == 1 && is_bare
    }
}

/// `name` and `data` run on to the end of the message, since their pointers lead anywhere in it.
#[derive(Default)]
pub(crate) struct Record<'a> {
    pub name: &'a [u8],
    pub kind: u16,
    class: u16,
    pub time_to_live: u32,
    pub data: &'a [u8],
    /// The record's own part of `data`.
    pub value: &'a [u8],
}

impl<'a> Record<'a> {
    pub fn parse(reader: &mut Reader<'a>, is_question: bool) -> Option<Self> {
        let mut record =
            Self { name: name::skip(reader)?, kind: reader.u16()?, class: reader.u16()?, ..Self::default() };
        if !is_question {
            record.time_to_live = u32::from_be_bytes(reader.array()?);
            record.data = reader.0.get(2..)?;
            record.value = reader.prefixed::<2>()?;
        }
        Some(record)
    }

    /// The name that the data of an NS, CNAME, SOA, PTR or MX record points to.
    pub fn target(&self) -> Option<&'a [u8]> {
        match self.kind {
            2 | 5 | 6 | 12 => Some(self.data),
            15 => self.data.get(2..),
            _ => None,
        }
    }
}

pub(crate) fn has_sound_questions(message: &[u8]) -> bool {
    let Some(header) = Header::parse(message) else { return false };
    let reader = &mut Reader(&message[Header::SIZE..]);
    (0..header.counts[0]).all(|_| Record::parse(reader, true).is_some())
}

/// Whether an ordinary message asks for an Internet host name and ends exactly with its last record.
pub(super) fn is_exact(message: &[u8]) -> bool {
    let Some(header) = Header::parse(message) else { return false };
    let reader = &mut Reader(&message[Header::SIZE..]);
    // NetBIOS encodes every name as one label of 32 capitals.
    let is_netbios =
        |name: &[u8]| name[0] == 32 && name[1..=32].iter().all(|byte| (b'A'..=b'P').contains(byte));
    let is_host = |question: Record<'_>| question.class == INTERNET && !is_netbios(question.name);
    Record::parse(reader, true).is_some_and(is_host)
        && header.counts[1..]
            .iter()
            .flat_map(|&count| 0..count)
            .all(|_| Record::parse(reader, false).is_some())
        && reader.0.is_empty()
}

/// For each section, the event for a record that can't be read.
const UNREADABLE: [&str; 4] =
    ["dns.malformed_data", "dns.malformed_data", "dns.invalid_authorities", "dns.invalid_additionals"];
/// And the buffer of its names.
const NAMES: [BufferId; 4] =
    [buffers::QUERY_NAME, buffers::ANSWER_NAME, buffers::AUTHORITY_NAME, buffers::ADDITIONAL_NAME];

/// Gives `visit` each record with its section's place. Returns the event for one that can't be read.
#[inline(always)]
pub(crate) fn read_records<'a>(
    message: &'a [u8],
    header: &Header,
    sink: &mut Sink<'_>,
    mut visit: impl FnMut(usize, Record<'a>, &mut Sink<'_>),
) -> Option<&'static str> {
    let reader = &mut Reader(&message[Header::SIZE..]);
    for (section, count) in header.counts.into_iter().enumerate() {
        for _ in 0..count {
            let unread = reader.0.len();
            let Some(record) = Record::parse(reader, section == 0) else {
                sink.unparsed(unread);
                return Some(UNREADABLE[section]);
            };
            visit(section, record, sink);
        }
    }
    None
}

pub(crate) fn emit(message: &[u8], direction: Direction, sink: &mut Sink<'_>) {
    let Some(header) = Header::parse(message) else {
        sink.event("dns.malformed_data");
        return sink.unparsed(message.len());
    };
    if header.direction() != direction {
        sink.event(by_direction(direction, "dns.not_request", "dns.not_response"));
        if direction == Direction::ToServer {
            return sink.unparsed(message.len());
        }
    }
    header.anomalies().for_each(|event| sink.event(event));
    sink.put(buffers::MESSAGE, message);
    sink.number(buffers::OPCODE, header.opcode());
    sink.number(buffers::RCODE, header.flags & 0xf);

    let unreadable = read_records(message, &header, sink, |section, record, sink| {
        let shared = match direction {
            Direction::ToServer if section == 0 => buffers::QUERY,
            Direction::ToServer => NAMES[section],
            Direction::ToClient => buffers::RESPONSE_NAME,
        };
        emit_name(message, record.name, [NAMES[section], shared], sink).inspect(|event| sink.event(event));
        if section == by_direction(direction, 0, 1) {
            sink.number(buffers::RECORD_TYPE, record.kind);
        }
        if let (Some(target), Direction::ToClient) = (record.target(), direction) {
            emit_name(message, target, [shared; 2], sink).inspect(|event| sink.event(event));
        }
    });
    unreadable.inspect(|event| sink.event(event));
}

/// Gives both buffers the name that `rest` starts with. Returns the event for one that had to be cut short.
pub(crate) fn emit_name(
    message: &[u8],
    rest: &[u8],
    buffers: [BufferId; 2],
    sink: &mut Sink<'_>,
) -> Option<&'static str> {
    if !sink.wants_any(&buffers) && !sink.wants(common::EVENT) {
        return None;
    }
    let mut event = None;
    let text = sink.write(|arena| event = name::write(message, rest, arena));
    if text.len() > 0 {
        sink.point(buffers[0], text);
        if buffers[1] != buffers[0] {
            sink.point(buffers[1], text);
        }
    }
    event
}
