//! A DNS message as the logs show it.

use std::net::IpAddr;

use super::message::{Header, Record};
use super::name;
use crate::reader::Reader;

const A: u16 = 1;
const NULL: u16 = 10;
const TXT: u16 = 16;
const AAAA: u16 = 28;
/// Compression lets a small message spell out megabytes of names.
const MOST_RECORDS: usize = 100;

pub struct DnsSummary {
    pub id: u16,
    pub flags: u16,
    pub questions: Vec<DnsRecord>,
    pub answers: Vec<DnsRecord>,
}

pub struct DnsRecord {
    pub name: Vec<u8>,
    pub kind: u16,
    pub time_to_live: u32,
    /// The address, name or text that it holds, for the types that hold one.
    pub data: Option<Vec<u8>>,
}

impl DnsSummary {
    /// Reads as many questions and answers as are sound.
    pub fn parse(message: &[u8]) -> Option<Self> {
        let Header { id, flags, counts } = Header::parse(message)?;
        let reader = &mut Reader(&message[Header::SIZE..]);
        let mut records = (0..counts[0])
            .map(|_| true)
            .chain((0..counts[1]).map(|_| false))
            .take(MOST_RECORDS)
            .map_while(|is_question| Record::parse(reader, is_question))
            .map(|record| describe(message, &record));
        let questions = records.by_ref().take(counts[0].into()).collect();
        Some(Self { id, flags, questions, answers: records.collect() })
    }
}

fn describe(message: &[u8], record: &Record<'_>) -> DnsRecord {
    let spell = |rest| {
        let mut text = Vec::new();
        name::write(message, rest, &mut text);
        text
    };
    let address = |address: IpAddr| address.to_string().into_bytes();
    let data = match record.kind {
        _ if record.value.is_empty() => None,
        A => <[u8; 4]>::try_from(record.value).ok().map(|octets| address(octets.into())),
        AAAA => <[u8; 16]>::try_from(record.value).ok().map(|octets| address(octets.into())),
        NULL => Some(record.value.to_vec()),
        TXT => {
            let mut reader = Reader(record.value);
            Some(std::iter::from_fn(|| reader.prefixed::<1>()).flatten().copied().collect())
        }
        _ => record.target().map(spell),
    };
    DnsRecord { name: spell(record.name), kind: record.kind, time_to_live: record.time_to_live, data }
}
