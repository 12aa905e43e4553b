//! A bridge over AF_XDP. Queue n of one card sends on queue n of the other, from the buffer that it received into.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};

use nidsd_types::{Frame, LinkType};

use super::checksum::finished_checksum;
use super::errors::{problem, while_busy};
use super::queue::{self, Shape, XdpQueue};
use super::{MAX_ORDINARY_MTU, Program};
use crate::live::error::{Problem, removed};
use crate::live::inline::{BATCH, Batch, Decision, Forwarder, PortCounts};
use crate::live::link::Link;
use crate::live::options::{Method, Options};
use crate::live::survey::stated_queues;
use crate::live::sys::{BridgeRings, RelayedPart, Socket, XdpRings};
use crate::live::{Mode, now};

/// In copy mode, each prompt sends 32 buffers at most.
const MOST_PROMPTS: usize = 8;

struct XdpBridge {
    sockets: [Socket; 2],
    rings: BridgeRings,
    is_zero_copy: bool,
    /// By port: its frames come from a stack on this host, which leaves checksums to a card that they never meet.
    is_virtual: [bool; 2],
    counts: [PortCounts; 2],
    /// The batch's frames that span buffers, one after another.
    joined: Vec<u8>,
}

type Opened = (Mode, Vec<Program>, Vec<Box<dyn Forwarder>>);

pub fn open_bridge(links: &[Link; 2], may_zero_copy: bool) -> Result<Opened, Problem> {
    let is_jumbo = links.iter().any(|link| link.mtu > MAX_ORDINARY_MTU);
    let attach = |link| Program::attach(link, is_jumbo, &Options::new(Method::Xdp, 0));
    let (programs, mut tables): (Vec<_>, Vec<_>) = links.iter().map(attach).collect::<Result<_, _>>()?;
    let why_generic = programs.iter().find_map(|program| program.why_generic.clone());
    // Only now, since virtio adds queues when it gets a program.
    let [count, other_count] = links.each_ref().map(|link| stated_queues(link).unwrap_or(link.max_queues));
    if count != other_count {
        let reason =
            format!("AF_XDP needs as many queues on one as on the other, not {count} and {other_count}");
        return Err(Problem::Unsuited { reason, cure: "set card.queues, or use --capture packet".into() });
    }
    let mut shape =
        Shape { is_jumbo, may_zero_copy: may_zero_copy && why_generic.is_none(), has_notes: false };
    let mut bridges = Vec::new();
    for queue in 0..count {
        // The second socket must take the first one's mode, which its driver may lack.
        let bridge = XdpBridge::open(links, queue, shape).or_else(|error| match shape.may_zero_copy {
            true if error.raw_os_error() == Some(libc::EOPNOTSUPP) => {
                shape.may_zero_copy = false;
                XdpBridge::open(links, queue, shape)
            }
            _ => Err(error),
        });
        bridges.push(bridge.map_err(|error| match error.raw_os_error() {
            Some(libc::ENOBUFS) => {
                Problem::MemoryLock { mebibytes: 2 * count as usize * (XdpRings::BYTES >> 20) }
            }
            _ => problem("set up an AF_XDP socket", &error),
        })?);
    }
    for (queue, bridge) in (0..).zip(&bridges) {
        for (table, socket) in tables.iter_mut().zip(&bridge.sockets) {
            table
                .set(queue, socket.as_fd(), 0)
                .map_err(|error| problem("register an AF_XDP socket", &error))?;
        }
    }
    let mode = Mode::Xdp { is_zero_copy: bridges.iter().all(|bridge| bridge.is_zero_copy), why_generic };
    Ok((mode, programs, bridges.into_iter().map(|bridge| Box::new(bridge) as _).collect()))
}

impl XdpBridge {
    fn open(links: &[Link; 2], queue: u32, shape: Shape) -> io::Result<Self> {
        let sockets = [XdpQueue::socket()?, XdpQueue::socket()?];
        let rings = BridgeRings::new(&sockets, XdpRings::BYTES, shape.buffer_bytes())?;
        sockets.iter().try_for_each(|socket| socket.enlarge_buffers(XdpRings::BYTES))?;
        while_busy(|| sockets[0].bind(&queue::address(&links[0], queue, shape)))?;
        let sharing = libc::sockaddr_xdp {
            sxdp_flags: libc::XDP_SHARED_UMEM,
            sxdp_shared_umem_fd: sockets[0].as_fd().as_raw_fd().cast_unsigned(),
            ..queue::address(&links[1], queue, shape)
        };
        while_busy(|| sockets[1].bind(&sharing))?;
        let (is_zero_copy, is_virtual) =
            (queue::is_zero_copy(&sockets[0]), links.each_ref().map(|it| !it.kind.is_empty()));
        Ok(Self { sockets, rings, is_zero_copy, is_virtual, counts: Default::default(), joined: Vec::new() })
    }

    fn forward_from(&mut self, from: usize, decide: &mut dyn FnMut(Batch<'_>)) -> io::Result<usize> {
        let (backlog, mut count) = (self.rings.backlog(from), 0);
        self.rings.relay(from, BATCH as u32, |parts| {
            join_and_finish(parts, &mut self.joined, self.is_virtual[from]);
            let (time, mut joined) = (now(), &self.joined[..]);
            let frames = Vec::from_iter(parts.split_inclusive(|part| !part.continues).map(|parts| {
                let mut bytes = &*parts[0].bytes;
                if parts.len() > 1 {
                    (bytes, joined) = joined.split_at(parts.iter().map(|part| part.bytes.len()).sum());
                }
                Frame::new(LinkType::ETHERNET, time, bytes).with_input(from as u16)
            }));
            count = frames.len();
            let decisions = &mut [Decision::default(); BATCH][..count];
            decide(Batch { frames: &frames, backlog, decisions });
            for (parts, decision) in parts.split_inclusive_mut(|part| !part.continues).zip(&*decisions) {
                parts.iter_mut().for_each(|part| part.is_forwarded = decision.forwards);
                self.counts[from].sent += u64::from(decision.forwards);
            }
        })?;
        self.counts[from].read += count as u64;
        self.transmit(from);
        if self.rings.needs_prompt_to_receive(from) {
            self.sockets[from].prompt_driver();
        }
        Ok(count)
    }

    /// Has the other port send what was forwarded from this one.
    fn transmit(&mut self, from: usize) {
        let mut prompts = 0;
        while prompts < MOST_PROMPTS && self.rings.needs_prompt_to_send(1 - from) {
            match self.sockets[1 - from].send(&[]).map_err(|error| error.raw_os_error()) {
                // The driver has dropped one frame, and the others still wait.
                Err(Some(libc::EBUSY)) if !self.is_zero_copy => self.count_unsent(from, 1),
                Err(Some(libc::EAGAIN)) => prompts += 1,
                _ => return,
            }
        }
    }

    fn count_unsent(&mut self, from: usize, frames: u64) {
        let counts = &mut self.counts[from];
        let frames = frames.min(counts.sent);
        (counts.sent, counts.unsent) = (counts.sent - frames, counts.unsent + frames);
    }
}

/// Copies the frames that span buffers to `joined`, and finishes checksums in both places if it is asked to.
fn join_and_finish(parts: &mut [RelayedPart<'_>], joined: &mut Vec<u8>, finishes: bool) {
    joined.clear();
    for parts in parts.split_inclusive_mut(|part| !part.continues) {
        let (start, is_split) = (joined.len(), parts.len() > 1);
        parts.iter().filter(|_| is_split).for_each(|part| joined.extend_from_slice(part.bytes));
        let frame = if is_split { &joined[start..] } else { &*parts[0].bytes };
        if let Some((at, checksum)) = finishes.then(|| finished_checksum(frame)).flatten() {
            for copy in [&mut *parts[0].bytes, &mut joined[start..]] {
                copy.get_mut(at..at + 2).into_iter().for_each(|place| place.copy_from_slice(&checksum));
            }
        }
    }
}

impl Forwarder for XdpBridge {
    fn forward(&mut self, decide: &mut dyn FnMut(Batch<'_>)) -> io::Result<usize> {
        Ok(self.forward_from(0, decide)? + self.forward_from(1, decide)?)
    }

    fn counts(&mut self) -> Vec<PortCounts> {
        let counts = |(socket, counts): (_, &PortCounts)| PortCounts {
            missed: queue::drops(socket).unwrap_or(0),
            ..*counts
        };
        self.sockets.iter().zip(&self.counts).map(counts).collect()
    }

    fn check(&self) -> io::Result<()> {
        self.sockets
            .iter()
            .try_for_each(|socket| if queue::lost_interface(socket)? { Err(removed()) } else { Ok(()) })
    }

    fn is_sending(&self) -> bool {
        self.rings.is_sending(0) || self.rings.is_sending(1)
    }

    fn close(&mut self) {
        (0..2).for_each(|from| self.count_unsent(from, self.rings.unsent(1 - from) as u64));
    }

    fn sockets(&self) -> Vec<BorrowedFd<'_>> {
        self.sockets.iter().map(Socket::as_fd).collect()
    }
}
