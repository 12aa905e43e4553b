//! Captures built from conversations.

use std::io::{self, Write};
use std::net::SocketAddr;
use std::time::Duration;

use nidsd_types::{Direction, Frame, LinkType, Timestamp};

use crate::wire::{self, ACK, FIN, PSH, SYN};

/// The start of 2026.
const EPOCH: Timestamp = Timestamp::from_seconds(1_767_225_600);
const PACKET_GAP: Duration = Duration::from_micros(100);

pub fn end(text: &str) -> SocketAddr {
    text.parse().expect("an address and a port")
}

/// Ethernet frames, each a little later than the last.
#[derive(Clone, Default)]
pub struct Capture {
    pub frames: Vec<(Timestamp, Vec<u8>)>,
    elapsed: Duration,
}

impl Capture {
    pub fn of(packets: impl IntoIterator<Item = Vec<u8>>) -> Self {
        let mut capture = Self::default();
        capture.add(packets);
        capture
    }

    /// Adds IP packets.
    pub fn add(&mut self, packets: impl IntoIterator<Item = Vec<u8>>) -> &mut Self {
        self.add_frames(packets.into_iter().map(|packet| wire::ethernet(&packet)))
    }

    pub fn add_frames(&mut self, frames: impl IntoIterator<Item = Vec<u8>>) -> &mut Self {
        for frame in frames {
            self.frames.push((EPOCH.after(self.elapsed), frame));
            self.elapsed += PACKET_GAP;
        }
        self
    }

    pub fn pause(&mut self, seconds: u64) -> &mut Self {
        self.elapsed += Duration::from_secs(seconds);
        self
    }

    pub fn frames(&self) -> impl Iterator<Item = Frame<'_>> {
        self.frames.iter().map(|(time, bytes)| Frame::new(LinkType::ETHERNET, *time, bytes))
    }

    pub fn to_pcap(&self) -> Vec<u8> {
        let mut file = file_header();
        self.frames.iter().for_each(|(time, frame)| file.extend(record(*time, frame)));
        file
    }
}

fn file_header() -> Vec<u8> {
    [0xa1b2_c3d4, 0x0004_0002, 0, 0, 1 << 18, 1].map(u32::to_le_bytes).concat()
}

fn record(time: Timestamp, frame: &[u8]) -> Vec<u8> {
    let header = [time.seconds() as u32, time.subsecond_micros(), frame.len() as u32, frame.len() as u32];
    [header.map(u32::to_le_bytes).as_flattened(), frame].concat()
}

/// Writes IP packets as they come, a microsecond apart, for captures too large to hold.
pub fn write_pcap(packets: impl Iterator<Item = Vec<u8>>, out: &mut impl Write) -> io::Result<()> {
    out.write_all(&file_header())?;
    let times = (0..).map(|micros| EPOCH.after(Duration::from_micros(micros)));
    packets.zip(times).try_for_each(|(packet, time)| out.write_all(&record(time, &wire::ethernet(&packet))))
}

/// Makes one TCP connection's IP packets.
#[derive(Clone)]
pub struct Connection {
    /// By direction, the sender and its next sequence number.
    ends: [SocketAddr; 2],
    next: [u32; 2],
    pub segment_size: usize,
}

impl Connection {
    /// The client's sequence numbers wrap around after 20 bytes.
    pub fn new(client: SocketAddr, server: SocketAddr) -> Self {
        Self { ends: [client, server], next: [u32::MAX - 19, 5001], segment_size: 1460 }
    }

    /// With these first sequence numbers, the client's and the server's.
    #[must_use]
    pub fn starting_at(self, next: [u32; 2]) -> Self {
        Self { next, ..self }
    }

    /// A segment that starts `ahead` of the next byte. It moves nothing on.
    pub fn segment(&self, direction: Direction, ahead: i32, flags: u8, payload: &[u8]) -> Vec<u8> {
        let (own, peer) = (direction.index(), direction.reverse().index());
        let acknowledgement = if flags & ACK == 0 { 0 } else { self.next[peer] };
        let numbers = [self.next[own].wrapping_add_signed(ahead), acknowledgement];
        wire::tcp(self.ends[own], self.ends[peer], numbers, flags, payload)
    }

    /// The next segment.
    pub fn push(&mut self, direction: Direction, flags: u8, payload: &[u8]) -> Vec<u8> {
        let packet = self.segment(direction, 0, flags, payload);
        let next = &mut self.next[direction.index()];
        *next = next.wrapping_add(payload.len() as u32 + u32::from(flags & FIN));
        packet
    }

    pub fn handshake(&self) -> Vec<Vec<u8>> {
        vec![
            self.segment(Direction::ToServer, -1, SYN, b""),
            self.segment(Direction::ToClient, -1, SYN | ACK, b""),
            self.segment(Direction::ToServer, 0, ACK, b""),
        ]
    }

    pub fn send(&mut self, direction: Direction, bytes: &[u8]) -> Vec<Vec<u8>> {
        bytes.chunks(self.segment_size).map(|piece| self.push(direction, PSH | ACK, piece)).collect()
    }

    pub fn close(&mut self) -> Vec<Vec<u8>> {
        let [client, server] = Direction::BOTH.map(|direction| self.push(direction, FIN | ACK, b""));
        vec![client, server, self.push(Direction::ToServer, ACK, b"")]
    }

    /// The whole connection. The sides take turns, the client first.
    pub fn talk(mut self, turns: &[impl AsRef<[u8]>]) -> Vec<Vec<u8>> {
        let mut packets = self.handshake();
        for (turn, direction) in turns.iter().zip(Direction::BOTH.into_iter().cycle()) {
            packets.extend(self.send(direction, turn.as_ref()));
        }
        packets.extend(self.close());
        packets
    }
}
