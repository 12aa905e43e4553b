//! IP fragment reassembly.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use foldhash::HashMap;
use nidsd_packet::{Fragment, Ip};
use nidsd_types::{Address, Counter, Counters, Timestamp};

use crate::pieces::{OverlapPolicy, Pieces};

const TIMEOUT: Duration = Duration::from_secs(60);
const DATAGRAM_OVERHEAD: usize = 512;

/// What the fragments of one datagram share.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct DatagramKey {
    source: Address,
    destination: Address,
    id: u32,
    protocol: u8,
}

impl DatagramKey {
    /// `None` unless the packet is a fragment.
    pub fn of(ip: &Ip<'_>) -> Option<Self> {
        Some(locate(ip, ip.fragment?).0)
    }
}

#[derive(Default)]
struct Datagram {
    arrival: u64,
    pieces: Pieces,
    fragments: u64,
    /// The first fragment's IP header.
    header: Vec<u8>,
    /// The body's length, which the last fragment tells.
    length: Option<u64>,
    /// Every byte before this offset has come.
    whole_to: u64,
}

impl Datagram {
    fn memory(&self) -> usize {
        DATAGRAM_OVERHEAD + self.header.len() + self.pieces.memory()
    }
}

/// Holds fragments until their datagrams are whole, for a minute at most.
pub struct Defragmenter {
    datagrams: HashMap<DatagramKey, Datagram>,
    by_arrival: BTreeMap<u64, (Timestamp, DatagramKey)>,
    arrivals: u64,
    memory: usize,
    memory_limit: usize,
}

impl Defragmenter {
    /// Past `memory_limit` bytes the oldest datagrams are dropped.
    pub fn new(memory_limit: usize) -> Self {
        Self {
            datagrams: HashMap::default(),
            by_arrival: BTreeMap::new(),
            arrivals: 0,
            memory: 0,
            memory_limit,
        }
    }

    /// Takes a fragment. Returns the whole datagram, from its IP header on, if this completed it.
    pub fn accept(
        &mut self,
        now: Timestamp,
        ip: &Ip<'_>,
        policy: OverlapPolicy,
        counters: &mut Counters,
    ) -> Option<Vec<u8>> {
        let fragment = ip.fragment?;
        counters[Counter::Fragments] += 1;
        self.expire(now, counters);

        let (key, place) = locate(ip, fragment);
        let datagram = self.datagrams.entry(key).or_insert_with(|| {
            self.arrivals += 1;
            self.by_arrival.insert(self.arrivals, (now, key));
            self.memory += DATAGRAM_OVERHEAD;
            Datagram { arrival: self.arrivals, ..Datagram::default() }
        });

        self.memory -= datagram.memory();
        if place.start == 0 && datagram.header.is_empty() {
            datagram.header = ip.header().to_vec();
        }
        if !fragment.more {
            datagram.length.get_or_insert(place.end);
        }
        datagram.pieces.insert(place, ip.body, |new, old| policy.new_fragment_wins(new, old));
        datagram.fragments += 1;
        self.memory += datagram.memory();

        datagram.whole_to = datagram.pieces.end_of_run(datagram.whole_to);
        if datagram.length.is_some_and(|length| length <= datagram.whole_to) {
            let datagram = self.remove(key)?;
            let fragments = datagram.fragments;
            let whole = rebuild(datagram);
            match whole {
                Some(_) => counters[Counter::Defragmented] += 1,
                None => counters[Counter::FragmentsUnfinished] += fragments,
            }
            return whole;
        }
        while self.memory > self.memory_limit {
            counters[Counter::FragmentsEvicted] += self.drop_oldest()?;
        }
        None
    }

    /// Whether this is a fragment that covers bytes which are held already.
    pub fn overlaps(&self, now: Timestamp, ip: &Ip<'_>) -> bool {
        let Some((key, place)) = ip.fragment.map(|fragment| locate(ip, fragment)) else { return false };
        self.datagrams.get(&key).is_some_and(|datagram| {
            now < self.by_arrival[&datagram.arrival].0.after(TIMEOUT) && datagram.pieces.overlaps(&place)
        })
    }

    /// Drops, and counts, the datagrams that have waited too long at `now`.
    pub fn expire(&mut self, now: Timestamp, counters: &mut Counters) {
        while self.by_arrival.values().next().is_some_and(|(first_seen, _)| first_seen.after(TIMEOUT) <= now)
        {
            counters[Counter::FragmentsUnfinished] += self.drop_oldest().unwrap_or(0);
        }
    }

    fn drop_oldest(&mut self) -> Option<u64> {
        let (_, (_, key)) = self.by_arrival.pop_first()?;
        Some(self.remove(key)?.fragments)
    }

    fn remove(&mut self, key: DatagramKey) -> Option<Datagram> {
        let datagram = self.datagrams.remove(&key)?;
        self.by_arrival.remove(&datagram.arrival);
        self.memory -= datagram.memory();
        Some(datagram)
    }
}

/// A fragment's datagram, and its offsets there.
fn locate(ip: &Ip<'_>, Fragment { id, offset, .. }: Fragment) -> (DatagramKey, Range<u64>) {
    // Only IPv6's first fragment is sure to name the protocol (RFC 8200, 4.5).
    let protocol = if ip.is_v6() { 0 } else { ip.protocol };
    let key = DatagramKey { source: ip.source(), destination: ip.destination(), id, protocol };
    (key, offset.into()..u64::from(offset) + ip.body.len() as u64)
}

fn rebuild(mut datagram: Datagram) -> Option<Vec<u8>> {
    let mut body = Vec::with_capacity(datagram.pieces.bytes());
    while let Some((_, bytes)) = datagram.pieces.pop_first() {
        body.extend_from_slice(&bytes);
    }
    Ip::parse(&datagram.header).ok()?.with_whole_body(&body[..datagram.length? as usize])
}
