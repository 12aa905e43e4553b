//! A netfilter queue. The kernel keeps each packet, and sends a copy over netlink; a verdict names it by its id.
//!
//! The `nfq` crate makes a system call for each packet and another for its verdict, so this speaks the protocol
//! itself: two calls a batch.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};

use libc::c_int;
use netlink_packet_core::{NLM_F_REQUEST, NetlinkBuffer, NlasIterator};
use nidsd_types::{Frame, LinkType, Timestamp};

use super::injector::OWN_PRIORITY;
use super::{BATCH, Batch, Decision, Forwarder, PortCounts};
use crate::live::error::Problem;
use crate::live::sys::{SlotRing, Socket};
use crate::live::{LiveError, now};

/// The kernel copies less than 64 KiB of a packet, and adds a few attributes.
const MESSAGE_BYTES: usize = (65 << 10) + 64;
/// More than the socket holds. Only the packets that overflow the socket use up an id, and so can be counted.
const MOST_QUEUED: u32 = 1 << 20;
/// Its index, in every namespace.
const LOOPBACK: u32 = 1;
const LISTING: &str = "/proc/thread-self/net/netfilter/nfnetlink_queue";
const NETLINK_HEADER_BYTES: usize = 16;
const NETFILTER_HEADER_BYTES: usize = 4;

struct Nfqueue {
    socket: Socket,
    number: u16,
    fails_open: bool,
    room: Vec<u8>,
    ids: Ids,
    /// The kernel's list of queues. Opening it takes privileges, but reading it doesn't.
    listing: Option<File>,
    counts: PortCounts,
}

/// Follows the packets' ids. The kernel skips one for each packet that overflows the socket.
#[derive(Default)]
struct Ids {
    last: u32,
    skipped: u64,
}

impl Ids {
    /// `count` packets have come, up to the id `last`.
    fn advance(&mut self, last: u32, count: u32) {
        self.skipped += u64::from(last.wrapping_sub(self.last).saturating_sub(count));
        self.last = last;
    }
}

struct QueuedPacket<'a> {
    id: u32,
    mark: u32,
    /// `None` for one that an [`Injector`](super::Injector) sent.
    frame: Option<Frame<'a>>,
}

/// Takes a queue's packets from now on. If it `fails_open`, the kernel accepts those that find no room.
pub fn open_nfqueue(number: u16, fails_open: bool) -> Result<Box<dyn Forwarder>, LiveError> {
    let socket = bind(number, fails_open).map_err(|cause| {
        let (reason, cure) = match cause.raw_os_error() {
            Some(libc::EPERM | libc::EBUSY) => (
                "it needs CAP_NET_ADMIN, or another program has it".into(),
                "run as root; /proc/net/netfilter/nfnetlink_queue lists the queues in use",
            ),
            _ => (format!("could not bind it: {cause}"), "`modprobe nfnetlink_queue` may help"),
        };
        let problem = Problem::Unsuited { reason, cure: cure.into() };
        LiveError { interface: format!("netfilter queue {number}"), problem }
    })?;
    let (room, counts) = (vec![0; BATCH * MESSAGE_BYTES], PortCounts::default());
    Ok(Box::new(Nfqueue {
        socket,
        number,
        fails_open,
        room,
        ids: Ids::default(),
        listing: File::open(LISTING).ok(),
        counts,
    }))
}

fn bind(number: u16, fails_open: bool) -> io::Result<Socket> {
    let socket = Socket::new(libc::AF_NETLINK, libc::SOCK_RAW, libc::NETLINK_NETFILTER)?;
    socket.enlarge_buffers(SlotRing::BYTES)?;
    socket.set_option(libc::SOL_NETLINK, libc::NETLINK_NO_ENOBUFS, &1_u32)?;
    // With the first flag, the kernel leaves merged segments whole and their checksums unfinished.
    let flags =
        (libc::NFQA_CFG_F_GSO | if fails_open { libc::NFQA_CFG_F_FAIL_OPEN } else { 0 }).to_be_bytes();
    let attributes: [(c_int, &[u8]); 5] = [
        (libc::NFQA_CFG_CMD, &[libc::NFQNL_CFG_CMD_BIND as u8, 0, 0, 0]),
        (libc::NFQA_CFG_PARAMS, &[0, 0, 0xff, 0xff, libc::NFQNL_COPY_PACKET as u8]),
        (libc::NFQA_CFG_QUEUE_MAXLEN, &MOST_QUEUED.to_be_bytes()),
        (libc::NFQA_CFG_FLAGS, &flags),
        (libc::NFQA_CFG_MASK, &flags),
    ];
    let mut request = Vec::new();
    add_message(&mut request, libc::NFQNL_MSG_CONFIG, number, &attributes);
    socket.send(&request)?;
    // The kernel has answered by now, and only if it refuses. Anything else is a packet.
    let mut answer = [0; 256];
    let length = socket.receive(&mut answer, libc::MSG_PEEK).unwrap_or(0);
    error_in(&answer[..length]).map_or(Ok(socket), Err)
}

fn add_message(messages: &mut Vec<u8>, kind: c_int, queue: u16, attributes: &[(c_int, &[u8])]) {
    let start = messages.len();
    messages.resize(start + NETLINK_HEADER_BYTES, 0);
    messages.extend([[libc::AF_UNSPEC as u8, 0], queue.to_be_bytes()].as_flattened());
    for &(kind, value) in attributes {
        messages.extend([4 + value.len() as u16, kind as u16].map(u16::to_ne_bytes).as_flattened());
        messages.extend(value);
        messages.resize(messages.len().next_multiple_of(4), 0);
    }
    let length = messages.len() - start;
    let mut header = NetlinkBuffer::new(&mut messages[start..]);
    header.set_length(length as u32);
    header.set_message_type((libc::NFNL_SUBSYS_QUEUE << 8 | kind) as u16);
    header.set_flags(NLM_F_REQUEST);
}

fn error_in(message: &[u8]) -> Option<io::Error> {
    let message = NetlinkBuffer::new_checked(message).ok()?;
    let code =
        message.payload().first_chunk().filter(|_| message.message_type() == libc::NLMSG_ERROR as u16)?;
    Some(io::Error::from_raw_os_error(-i32::from_ne_bytes(*code)))
}

fn packet_in(message: &[u8], time: Timestamp) -> Option<QueuedPacket<'_>> {
    let body = message.get(NETLINK_HEADER_BYTES + NETFILTER_HEADER_BYTES..)?;
    let (mut id, mut bytes, mut wire_length, mut priority, mut mark) = (None, &[][..], None, None, None);
    let mut is_local = false;
    for attribute in NlasIterator::new(body).map_while(Result::ok) {
        let (kind, length) = (c_int::from(attribute.kind()), usize::from(attribute.length()));
        let value = attribute.into_inner().get(4..length)?;
        let number = value.first_chunk().map(|bytes| u32::from_be_bytes(*bytes));
        match kind {
            libc::NFQA_PACKET_HDR => id = number,
            libc::NFQA_PAYLOAD => bytes = value,
            libc::NFQA_CAP_LEN => wire_length = number,
            libc::NFQA_PRIORITY => priority = number,
            libc::NFQA_MARK => mark = number,
            libc::NFQA_IFINDEX_INDEV | libc::NFQA_IFINDEX_OUTDEV => is_local |= number == Some(LOOPBACK),
            _ => {}
        }
    }
    // Loopback's ordinary segments are a few bytes too long, so those pass for whole.
    let wire_length = wire_length.filter(|_| !is_local);
    let frame =
        Frame::new(LinkType::RAW, time, bytes).with_wire_length(wire_length.unwrap_or(bytes.len() as u32));
    Some(QueuedPacket {
        id: id?,
        mark: mark.unwrap_or(0),
        frame: (priority != Some(OWN_PRIORITY)).then_some(frame),
    })
}

/// `decisions` are for the packets that have a frame. One message covers each run of equal verdicts.
fn verdict_messages(queue: u16, packets: &[QueuedPacket<'_>], decisions: &[Decision]) -> Vec<u8> {
    let mut decisions = decisions.iter();
    let verdicts = Vec::from_iter(packets.iter().map(|packet| {
        let decision = packet.frame.and_then(|_| decisions.next());
        let verdict = if decision.is_none_or(|it| it.forwards) { libc::NF_ACCEPT } else { libc::NF_DROP };
        (packet.id, (verdict, decision.and_then(|it| it.mark).map(|mark| mark.apply(packet.mark))))
    }));
    let mut messages = Vec::new();
    for &(last_id, (verdict, mark)) in verdicts.chunk_by(|a, b| a.1 == b.1).filter_map(<[_]>::last) {
        let (header, new_mark) =
            ([verdict.to_be_bytes(), last_id.to_be_bytes()], mark.unwrap_or(0).to_be_bytes());
        let attributes = [(libc::NFQA_VERDICT_HDR, header.as_flattened()), (libc::NFQA_MARK, &new_mark)];
        add_message(
            &mut messages,
            libc::NFQNL_MSG_VERDICT_BATCH,
            queue,
            &attributes[..1 + usize::from(mark.is_some())],
        );
    }
    messages
}

impl Forwarder for Nfqueue {
    fn forward(&mut self, decide: &mut dyn FnMut(Batch<'_>)) -> io::Result<usize> {
        let messages = self.socket.receive_each(&mut self.room, MESSAGE_BYTES)?;
        let (time, mut packets) = (now(), Vec::with_capacity(messages.len()));
        for message in &messages {
            match error_in(message) {
                // The kernel has dropped the packet meanwhile, since its interface went down.
                Some(error) if error.raw_os_error() == Some(libc::ENOENT) => {}
                Some(error) => return Err(error),
                None => packets.push(packet_in(message, time).ok_or(io::ErrorKind::InvalidData)?),
            }
        }
        let Some(last) = packets.last() else { return Ok(0) };
        self.ids.advance(last.id, packets.len() as u32);

        let frames = Vec::from_iter(packets.iter().filter_map(|packet| packet.frame));
        let backlog = if messages.len() == BATCH { self.socket.backlog()? } else { 0.0 };
        let decisions = &mut [Decision::default(); BATCH][..frames.len()];
        decide(Batch { frames: &frames, backlog, decisions });

        let outcome = self.socket.send(&verdict_messages(self.number, &packets, decisions));
        let passed = decisions.iter().filter(|decision| decision.forwards).count() as u64;
        self.counts.read += frames.len() as u64;
        *if outcome.is_ok() { &mut self.counts.sent } else { &mut self.counts.unsent } += passed;
        outcome.map(|()| packets.len())
    }

    fn counts(&mut self) -> Vec<PortCounts> {
        let (missed, overflowed) =
            if self.fails_open { (0, self.ids.skipped) } else { (self.ids.skipped, 0) };
        vec![PortCounts { missed, overflowed, ..self.counts }]
    }

    /// No later packet will show the ids that were skipped last.
    fn close(&mut self) {
        let listing = self.listing.take().and_then(|file| io::read_to_string(file).ok()).unwrap_or_default();
        for line in listing.lines() {
            let fields = Vec::from_iter(line.split_whitespace().map_while(|field| field.parse::<u32>().ok()));
            if let [number, _, waiting, _, _, _, _, last_id, ..] = fields[..]
                && number == self.number.into()
            {
                self.ids.advance(last_id, waiting);
            }
        }
    }

    fn sockets(&self) -> Vec<BorrowedFd<'_>> {
        vec![self.socket.as_fd()]
    }
}
