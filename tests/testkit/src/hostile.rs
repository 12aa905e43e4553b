//! Traffic meant to exhaust a sensor. Each kind is `count` units long, so that its cost can be compared at two
//! sizes.

use std::io::Write;
use std::net::SocketAddr;

use flate2::Compression;
use flate2::write::GzEncoder;
use nidsd_types::Direction::ToServer;

use crate::messages::{http_get, http_response};
use crate::traffic::Connection;
use crate::wire::{self, ACK, SYN};

/// IP packets.
pub type Packets<'a> = Box<dyn Iterator<Item = Vec<u8>> + 'a>;

/// Finds [`with_attack`]'s flow, and backtracks on [`backtracking`]'s.
pub const RULES: &str = r#"
alert http any any -> any any (http.uri; content:"/the/real/attack"; http.request_body; content:"its payload"; sid:1;)
alert tcp any any -> any any (content:"nested"; pcre:"/(a+)+(?=b)\1c/"; sid:2;)
alert http any any -> any any (file.data; content:"never in a body"; sid:3;)
"#;

fn client(number: usize) -> SocketAddr {
    let [_, a, b, c] = (number as u32).to_be_bytes();
    SocketAddr::from(([10, a, b, c], 1024 + (number % 60_000) as u16))
}

fn server() -> SocketAddr {
    SocketAddr::from(([203, 0, 113, 9], 80))
}

/// Connections that say their turns and never close.
fn left_open<'a>(count: usize, turns: impl Fn(usize) -> Vec<Vec<u8>> + 'a) -> Packets<'a> {
    Box::new((0..count).flat_map(move |number| {
        let mut packets = Connection::new(client(number), server()).talk(&turns(number));
        packets.truncate(packets.len() - 3);
        packets
    }))
}

/// Puts an attack that spans several packets in the midst of `flood`, from its packet number `at` on.
pub fn with_attack(flood: Packets<'_>, at: usize) -> Packets<'_> {
    const SPACING: usize = 20;
    let request = "POST /the/real/attack HTTP/1.1\r\nHost: h\r\nContent-Length: 11\r\n\r\nits payload";
    let mut connection = Connection::new(SocketAddr::from(([192, 168, 0, 7], 4000)), server());
    connection.segment_size = 17;
    let mut attack = connection.talk(&[request]).into_iter();
    Box::new(flood.enumerate().flat_map(move |(number, packet)| {
        let is_due = number >= at && number.is_multiple_of(SPACING);
        is_due.then(|| attack.next()).flatten().into_iter().chain([packet])
    }))
}

pub fn half_open_flows<'a>(count: usize) -> Packets<'a> {
    Box::new((0..count).map(|number| wire::tcp(client(number), server(), [1, 0], SYN, b"")))
}

/// One stream's bytes, one in each segment, from the last to the first.
pub fn reversed_bytes<'a>(count: usize) -> Packets<'a> {
    let connection = Connection::new(client(0), server());
    let handshake = connection.handshake();
    let bytes = (0..count)
        .rev()
        .map(move |at| connection.segment(ToServer, at as i32, ACK, &[b'a' + (at % 26) as u8]));
    Box::new(handshake.into_iter().chain(bytes))
}

pub fn unfinished_fragments<'a>(count: usize) -> Packets<'a> {
    let first =
        |number| wire::fragments(&wire::udp(client(number), server(), &[7; 1500]), 1400).swap_remove(0);
    Box::new((0..count).map(first))
}

/// Responses that each unpack to 64 MiB.
pub fn gzip_bombs<'a>(count: usize) -> Packets<'a> {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
    (0..64).for_each(|_| gzip.write_all(&vec![0; 1 << 20]).expect("a vector takes any write"));
    let response = http_response("Content-Encoding: gzip\r\n", &gzip.finish().expect("as above"));
    left_open(count, move |_| vec![http_get("h", "/", ""), response.clone()])
}

/// Responses that stop after 90 KiB and never end, so that each flow holds all it can.
pub fn unfinished_bodies<'a>(count: usize) -> Packets<'a> {
    let response = [&b"HTTP/1.1 200 OK\r\n\r\n"[..], &[b'.'; 90 << 10]].concat();
    left_open(count, move |_| vec![http_get("h", "/", ""), response.clone()])
}

/// Requests and responses whose URIs, headers and bodies are one after another of `contents`.
pub fn every_pattern(count: usize, contents: &[Vec<u8>]) -> Packets<'_> {
    const EACH: usize = 40;
    left_open(count, move |number| {
        let run =
            || contents.iter().cycle().skip(number * EACH % contents.len()).take(EACH).flatten().copied();
        let (text, body) =
            (String::from_iter(run().filter(u8::is_ascii_graphic).map(char::from)), Vec::from_iter(run()));
        vec![http_get("h", &format!("/{text}"), &format!("User-Agent: {text}\r\n")), http_response("", &body)]
    })
}

pub fn backtracking<'a>(count: usize) -> Packets<'a> {
    left_open(count, |_| vec![[&b"nested "[..], &[b'a'; 1400], b"!bc"].concat()])
}
