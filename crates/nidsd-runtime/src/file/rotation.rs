//! Recognises the pieces of a rotated capture, as `tcpdump -C` or `-G` leaves them.
//!
//! One file follows another if it starts where that ends, and either a conversation runs on across the cut or
//! their names differ only in numbers. Only the files' first and last frames are looked at.

use std::net::{IpAddr, Ipv4Addr};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use foldhash::HashMap;
use nidsd_capture::file::{CaptureFile, Chunk};
use nidsd_packet::tcp_flag::{ACK, SYN};
use nidsd_packet::{Packet, Transport, Tunnels};
use nidsd_types::{FlowKey, Frame, Timestamp};

use super::listing::Listed;
use crate::observer::{Notice, Observer};
use nidsd_types::counted;

/// The longest gaps across which a TCP connection, another flow, and the names alone show that two files belong
/// together.
const TCP_GAP: Duration = Duration::from_secs(600);
const FLOW_GAP: Duration = Duration::from_secs(30);
const NAME_GAP: Duration = Duration::from_secs(60);
/// Where the names show nothing, captures that were made one after the other must not pass for pieces.
const NAMELESS_GAP: Duration = Duration::from_secs(10);
/// Names count for a gap of this length, or twice the longest pause on either side of it.
const SHORT_GAP: Duration = Duration::from_secs(1);
/// Frames from several queues are written a little out of order.
const LONGEST_OVERLAP: Duration = Duration::from_secs(1);
/// Sequence numbers this close are of one connection.
const NEAR: u32 = 1 << 24;
/// How many of the files that start soonest after one are tried as its next piece.
const MOST_CANDIDATES: usize = 16;
const MOST_LAYERS: usize = 16;

/// How the files are read.
#[derive(Clone, Copy)]
pub(super) struct Reading<'a> {
    pub max_record: u32,
    pub tunnels: &'a Tunnels,
}

/// Puts the pieces of each capture together, in order of time, where the first of them was listed. Returns how
/// many files each stream has.
pub(super) fn join_pieces(
    files: &mut Vec<Listed>,
    reading: Reading<'_>,
    threads: usize,
    observer: &dyn Observer,
) -> Vec<usize> {
    if files.len() < 2 {
        return vec![1; files.len()];
    }
    let (mut next, mut previous) = (vec![None; files.len()], vec![None; files.len()]);
    for Link { earlier, later, .. } in links(files, reading, threads) {
        if next[earlier].is_none() && previous[later].is_none() {
            (next[earlier], previous[later]) = (Some(later), Some(earlier));
        }
    }
    let (mut unplaced, mut streams): (Vec<_>, _) = (files.drain(..).map(Some).collect(), Vec::new());
    for at in 0..unplaced.len() {
        if unplaced[at].is_none() {
            continue;
        }
        // Each piece starts later than the one before, so there is no circle.
        let first = std::iter::successors(Some(at), |&at| previous[at]).last();
        let placed = files.len();
        files.extend(std::iter::successors(first, |&at| next[at]).filter_map(|at| unplaced[at].take()));
        streams.push(files.len() - placed);
        if let [first, .., last] = &files[placed..] {
            observer.notice(Notice::Info(format!(
                "{}, from {} to {}, are scanned as one rotated capture; --separate keeps them apart",
                counted(files.len() - placed, "file"),
                first.path.display(),
                last.path.display(),
            )));
        }
    }
    streams
}

/// That one file may follow another. The surest sorts first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Link {
    is_by_names_alone: bool,
    numbers_changed: usize,
    gap: Duration,
    earlier: usize,
    later: usize,
}

fn links(files: &[Listed], reading: Reading<'_>, threads: usize) -> Vec<Link> {
    let mut starts = in_parallel(files.len(), threads, |at, chunk| {
        open(&files[at], reading, chunk)?;
        Some((sound_time(chunk.frames())?, at))
    });
    starts.sort_unstable();
    let links_from = |place: usize, chunk: &mut Chunk| {
        let (start, earlier) = starts[place];
        // The files that start last have no successor, and need not be read.
        starts.last().filter(|last| start < last.0)?;
        let end = Edge::last_of(&files[earlier], reading, chunk)?;
        let overlap = LONGEST_OVERLAP.min(end.time.since(start) / 16);
        let first = starts.partition_point(|&(time, _)| time <= start || time.after(overlap) < end.time);
        let candidates = starts[first..].iter().take_while(|(time, _)| time.since(end.time) <= TCP_GAP);
        let link = |&(time, later): &(Timestamp, usize)| {
            open(&files[later], reading, chunk)?;
            let (next, gap) = (Edge::new(time, chunk.frames(), reading.tunnels), time.since(end.time));
            let numbers_changed = numbers_changed(&files[earlier].path, &files[later].path);
            let is_in_step =
                gap <= (2 * end.longest_pause.max(next.longest_pause)).clamp(SHORT_GAP, NAME_GAP);
            let runs_on = (numbers_changed.is_some() || gap <= NAMELESS_GAP) && end.runs_on_in(&next, gap);
            (runs_on || (is_in_step && numbers_changed.is_some())).then(|| Link {
                is_by_names_alone: !runs_on,
                numbers_changed: numbers_changed.unwrap_or(usize::MAX),
                gap,
                earlier,
                later,
            })
        };
        Some(Vec::from_iter(candidates.take(MOST_CANDIDATES).filter_map(link)))
    };
    let mut links: Vec<_> = in_parallel(starts.len(), threads, links_from).into_iter().flatten().collect();
    links.sort_unstable();
    links
}

/// What `work` gives for each number below `count`, in no particular order.
fn in_parallel<T: Send>(
    count: usize,
    threads: usize,
    work: impl Fn(usize, &mut Chunk) -> Option<T> + Sync,
) -> Vec<T> {
    let next = AtomicUsize::new(0);
    let run = || {
        let mut chunk = Chunk::default();
        let numbers =
            std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|&number| number < count);
        Vec::from_iter(numbers.filter_map(|number| work(number, &mut chunk)))
    };
    thread::scope(|scope| {
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, run).ok();
        let helpers: Vec<_> = (1..threads.min(count)).filter_map(spawn).collect();
        run()
            .into_iter()
            .chain(helpers.into_iter().flat_map(|helper| helper.join().expect("they don't panic")))
            .collect()
    })
}

/// Reads a file's first frames. A pipe can't be read twice, and the scan reports whatever else is wrong.
fn open(listed: &Listed, reading: Reading<'_>, chunk: &mut Chunk) -> Option<CaptureFile> {
    let mut capture =
        CaptureFile::from_reader(listed.open_at(0).ok()?).ok()?.with_max_record(reading.max_record);
    capture.read(chunk).ok()?.then_some(capture)
}

/// The first frame's time, unless the next two show it to be wrong.
fn sound_time<'a>(frames: impl Iterator<Item = Frame<'a>>) -> Option<Timestamp> {
    let is_far = |a: Timestamp, b: Timestamp| a.since(b).max(b.since(a)) > TCP_GAP;
    match frames.take(3).map(|frame| frame.time).collect::<Vec<_>>()[..] {
        [first, second, third] if is_far(first, second) && !is_far(second, third) => Some(second),
        ref times => times.first().copied(),
    }
}

struct Segment {
    /// It opens a connection.
    is_first: bool,
    /// The sequence numbers that the two sides have reached.
    numbers: [u32; 2],
}

/// One end of a file.
struct Edge {
    time: Timestamp,
    longest_pause: Duration,
    /// For TCP, with the segment nearest to the end.
    flows: HashMap<FlowKey, Option<Segment>>,
}

impl Edge {
    /// `frames` lead away from the end.
    fn new<'a>(time: Timestamp, frames: impl Iterator<Item = Frame<'a>>, tunnels: &Tunnels) -> Self {
        let (mut edge, mut last) =
            (Self { time, longest_pause: Duration::ZERO, flows: HashMap::default() }, time);
        for frame in frames {
            edge.longest_pause = edge.longest_pause.max(frame.time.since(last)).max(last.since(frame.time));
            last = frame.time;
            let layers =
                Packet::parse(frame.link, frame.bytes).into_iter().flat_map(|packet| packet.layers(tunnels));
            let Some(packet) = layers.take(MOST_LAYERS).last() else { continue };
            let (source, destination) = packet.endpoints();
            // Unrelated networks have the same broadcasts and multicasts, such as DHCP's.
            let receiver = IpAddr::from(destination.address);
            if receiver.is_multicast() || receiver == Ipv4Addr::BROADCAST {
                continue;
            }
            let (key, side) = FlowKey::new(packet.ip.protocol, source, destination, 0);
            edge.flows.entry(key).or_insert(match packet.transport {
                Transport::Tcp(tcp) => {
                    let mut numbers = [tcp.sequence(), tcp.acknowledgement()];
                    numbers.rotate_left(side);
                    Some(Segment { is_first: tcp.flags() & (SYN | ACK) == SYN, numbers })
                }
                _ => None,
            });
        }
        edge
    }

    fn last_of(listed: &Listed, reading: Reading<'_>, chunk: &mut Chunk) -> Option<Self> {
        let mut capture = open(listed, reading, chunk)?;
        let (mut before, mut spare) = (Chunk::default(), Chunk::default());
        if capture.read_tail(listed.size?, |offset| listed.open_at(offset), &mut spare) {
            std::mem::swap(chunk, &mut spare);
        } else {
            // The last chunk may have a single frame, so the one before it is kept too.
            while capture.read(&mut spare).unwrap_or(false) {
                std::mem::swap(&mut before, chunk);
                std::mem::swap(chunk, &mut spare);
            }
        }
        let backwards = || {
            [&*chunk, &before].into_iter().flat_map(|chunk| (0..chunk.len()).rev().map(|at| chunk.frame(at)))
        };
        Some(Self::new(sound_time(backwards())?, backwards(), reading.tunnels))
    }

    /// Whether a conversation at this end of one file goes on at the start of the `next`.
    fn runs_on_in(&self, next: &Self, gap: Duration) -> bool {
        let is_near = |(a, b): (u32, u32)| a.wrapping_sub(b).cast_signed().unsigned_abs() < NEAR;
        next.flows.iter().any(|(key, after)| match (self.flows.get(key), after) {
            (Some(Some(before)), Some(after)) => {
                !after.is_first && before.numbers.into_iter().zip(after.numbers).any(is_near)
            }
            (Some(None), None) => gap <= FLOW_GAP,
            _ => false,
        })
    }
}

/// In how many numbers two paths differ, if in nothing else. A piece may have been compressed since.
fn numbers_changed(a: &Path, b: &Path) -> Option<usize> {
    let [a, b] = [a, b].map(|path| {
        let is_compressed = path.extension().is_some_and(|extension| extension == "gz" || extension == "zst");
        let path = if is_compressed { path.with_extension("") } else { path.into() };
        path.to_string_lossy().into_owned()
    });
    let words = |path: &str| path.replace(|c: char| c.is_ascii_digit(), "");
    let numbers = |path| str::split(path, |c: char| !c.is_ascii_digit());
    (words(&a) == words(&b)).then(|| numbers(&a).zip(numbers(&b)).filter(|(a, b)| a != b).count())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_of_pieces_differ_only_in_numbers_and_compression() {
        let changed = |a, b| numbers_changed(Path::new(a), Path::new(b));
        assert_eq!(changed("eth0-9.pcap", "eth0-10.pcap.gz"), Some(1));
        assert_eq!(changed("eth0-9.pcap", "eth1-10.pcap"), Some(2));
        assert_eq!(changed("north-1.pcap", "south-2.pcap"), None);
    }
}
