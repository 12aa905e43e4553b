//! The stage before the workers: numbers frames, decodes them and rebuilds fragmented datagrams.
//!
//! Fragments are joined here because a flow's owner follows from its innermost addresses, which a
//! fragmented tunnel shows only when whole.

use std::collections::{BTreeMap, VecDeque};

use nidsd_detect::{Order, Stamp};
use nidsd_packet::{Packet, Transport, Tunnels, Undecoded, Vlans};
use nidsd_reassembly::Defragmenter;
use nidsd_types::{Address, Counter, Counters, Frame, LinkType, Timestamp};

use crate::Settings;
use crate::clock::{DECIDING_FRAMES, PacketClock};

/// An [`Order`] has four bits for a tunnel's depth.
const DEEPEST_TUNNEL: u8 = 15;
const DEEPEST_DEFRAGMENTATION: u8 = 4;
const MOST_KINDS: usize = 256;

/// All that a worker needs to know of a packet besides its bytes.
#[derive(Clone, Copy, Debug)]
pub struct PacketMeta {
    pub(crate) stamp: Stamp,
    pub(crate) wire_length: u32,
    /// How many times fragments were joined to get it.
    pub(crate) rebuilt: u8,
    /// How many tunnels are opened.
    pub(crate) tunnels: u8,
    pub(crate) link: LinkType,
    /// Its frame had to wait for later ones.
    is_late: bool,
    /// Its frame has no IP packet.
    pub(crate) is_undecoded: bool,
    /// It is a fragment that covers bytes of an earlier one.
    pub(crate) overlaps: bool,
}

impl PacketMeta {
    /// Whether its bytes are a joined datagram rather than the frame's own.
    pub fn is_rebuilt(&self) -> bool {
        self.rebuilt > 0
    }

    /// Whether its bytes lie in the frame that was just admitted.
    pub fn is_in_frame(&self) -> bool {
        !self.is_rebuilt() && !self.is_late
    }

    /// Decodes the packet's bytes again, as [`Intake::admit`] did.
    #[inline(never)]
    pub(crate) fn decode_again<'a>(self, bytes: &'a [u8], tunnels: &Tunnels) -> Admitted<'a> {
        let Ok(packet) = Packet::parse(self.link, bytes) else { return Admitted::undecoded(self, bytes) };
        let tunnel_addresses = innermost(&packet, self.tunnels, tunnels).map(|(inner, _)| addresses(&inner));
        Admitted { meta: self, bytes, packet, tunnel_addresses }
    }

    #[inline(always)]
    pub(crate) fn order(&self, tunnel_depth: u8) -> Order {
        Order {
            time: self.stamp.clock,
            packet: self.stamp.packet_number << 8 | u64::from(self.rebuilt << 4 | tunnel_depth),
            tie_break: 0,
        }
    }
}

/// An IP packet, or a frame without one, on its way to a worker.
pub struct Admitted<'a> {
    pub meta: PacketMeta,
    pub bytes: &'a [u8],
    pub(crate) packet: Packet<'a>,
    pub(crate) tunnel_addresses: Option<(Address, Address)>,
}

impl<'a> Admitted<'a> {
    /// It goes the way of a tunnel, so that other packets need no test for it.
    fn undecoded(meta: PacketMeta, bytes: &'a [u8]) -> Self {
        let meta = PacketMeta { is_undecoded: true, ..meta };
        Self { meta, bytes, packet: Packet::none(), tunnel_addresses: Some(Default::default()) }
    }

    /// The frame, or for a joined datagram one that stands for it.
    pub fn frame(&self) -> Frame<'a> {
        let PacketMeta { stamp, link, wire_length, .. } = self.meta;
        Frame::new(link, stamp.time, self.bytes).with_wire_length(wire_length).with_input(stamp.input)
    }

    /// The innermost address pair, which decides the packet's worker.
    #[inline]
    pub fn addresses(&self) -> (Address, Address) {
        self.tunnel_addresses.unwrap_or_else(|| addresses(&self.packet))
    }
}

/// For a call that isn't inlined. With a plain copy the compiler would pass the original's address, and so have to
/// keep all of the packet in memory, and forget what it knows of the commonest ones.
#[inline(always)]
pub(crate) fn copy_of<T: Copy>(value: &T) -> T {
    std::hint::black_box(*value)
}

/// An ICMP error goes with the flow that it quotes.
#[inline(always)]
fn addresses(packet: &Packet<'_>) -> (Address, Address) {
    let quoted = packet.quoted().map(|(_, sender, receiver)| (receiver.address, sender.address));
    quoted.unwrap_or_else(|| (packet.ip.source(), packet.ip.destination()))
}

/// For a tunnel, the deepest packet that is opened, and its depth.
#[inline(always)]
fn innermost<'a>(packet: &Packet<'a>, deepest: u8, tunnels: &Tunnels) -> Option<(Packet<'a>, u8)> {
    if deepest == 0 || !packet.may_be_tunnel(tunnels) {
        return None;
    }
    copy_of(packet).inner(tunnels)?.layers(tunnels).zip(1..=deepest).last()
}

/// `datagram` behind the link headers of `frame`, unless those state a length that no longer holds.
fn with_link_header(link: LinkType, frame: &[u8], datagram: &[u8]) -> Option<Vec<u8>> {
    let ip_at = Packet::parse(link, frame).ok()?.ip.header().as_ptr().addr() - frame.as_ptr().addr();
    let framed = [&frame[..ip_at], datagram].concat();
    let ip = Packet::parse(link, &framed).ok()?.ip;
    (ip.header().len() + ip.body.len() == datagram.len()).then_some(framed)
}

/// A frame that waits for the clock to decide on a jump.
struct Waiting {
    number: u64,
    /// Without its bytes.
    frame: Frame<'static>,
    /// `None` if only its time matters.
    bytes: Option<Box<[u8]>>,
}

pub struct Intake {
    settings: Settings,
    tunnels: Tunnels,
    /// The frames that gave no packet, for up to [`MOST_KINDS`] reasons.
    undecoded: BTreeMap<Undecoded, u64>,
    defragmenter: Defragmenter,
    clock: PacketClock,
    waiting: VecDeque<Waiting>,
    frames: u64,
    counters: Counters,
}

impl Intake {
    pub fn new(settings: &Settings) -> Self {
        Self {
            settings: settings.clone(),
            tunnels: Tunnels::new(&settings.tunnel_ports),
            undecoded: BTreeMap::new(),
            defragmenter: Defragmenter::new(settings.fragment_budget()),
            clock: PacketClock::default(),
            waiting: VecDeque::new(),
            frames: 0,
            counters: Counters::default(),
        }
    }

    /// Calls `each` with the frame's packet, or with the frame if it has none, and with any datagram that it completes. After a
    /// jump in time, that happens a few frames later, or in [`Self::flush`].
    ///
    /// An `each` that is always inlined gets a copy for the commonest packets.
    #[inline(always)]
    pub fn admit(&mut self, frame: Frame<'_>, mut each: impl FnMut(&Admitted<'_>)) {
        let is_due = self.count(frame);
        match Packet::parse_common(frame.link, frame.bytes).filter(|_| is_due) {
            Some(packet) => self.admit_packet(frame, packet, None, &mut each),
            None => self.admit_other_than_tcp(frame, is_due, &mut each),
        }
    }

    #[inline(never)]
    fn admit_other_than_tcp(&mut self, frame: Frame<'_>, is_due: bool, each: &mut impl FnMut(&Admitted<'_>)) {
        match Packet::parse_common_datagram(frame.link, frame.bytes) {
            Some(packet) if is_due && !packet.may_be_tunnel(&self.tunnels) => {
                self.admit_packet(frame, packet, None, each)
            }
            _ => self.admit_uncommon(frame, is_due, each),
        }
    }

    #[inline(never)]
    fn admit_uncommon(&mut self, frame: Frame<'_>, is_due: bool, each: &mut impl FnMut(&Admitted<'_>)) {
        let packet =
            Packet::parse(frame.link, frame.bytes).inspect_err(|&reason| self.count_undecoded(reason));
        match packet {
            _ if !is_due => self.hold(frame, true, each),
            Ok(packet) => self.admit_packet(frame, packet, None, each),
            Err(_) => each(&Admitted::undecoded(self.meta(frame, Vlans::default(), None), frame.bytes)),
        }
    }

    #[cold]
    fn count_undecoded(&mut self, reason: Undecoded) {
        self.counters[match reason {
            Undecoded::UnknownLink(_) => Counter::UnknownLink,
            Undecoded::NotIp(_) => Counter::NotIp,
            _ => Counter::Malformed,
        }] += 1;
        // Small Ethernet types are lengths.
        let reason = if let Undecoded::NotIp(..0x600) = reason { Undecoded::NotIp(0) } else { reason };
        if self.undecoded.len() < MOST_KINDS || self.undecoded.contains_key(&reason) {
            *self.undecoded.entry(reason).or_default() += 1;
        }
    }

    /// How many frames of each kind gave no packet, since the last call.
    pub fn take_undecoded(&mut self) -> BTreeMap<Undecoded, u64> {
        std::mem::take(&mut self.undecoded)
    }

    #[cold]
    fn hold(&mut self, frame: Frame<'_>, is_inspected: bool, each: &mut dyn FnMut(&Admitted<'_>)) {
        let bytes = is_inspected.then(|| frame.bytes.into());
        let frame = Frame::new(frame.link, frame.time, &[])
            .with_wire_length(frame.wire_length)
            .with_input(frame.input);
        self.waiting.push_back(Waiting { number: self.frames, frame, bytes });
        self.release(DECIDING_FRAMES, each);
    }

    /// Admits the frames that wait, without the later ones that would bear their times out.
    pub fn flush(&mut self, mut each: impl FnMut(&Admitted<'_>)) {
        self.release(0, &mut each);
    }

    /// Whether [`Self::flush`] has anything to do.
    pub fn has_waiting_frames(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// Admits frames, up to a jump that has fewer than `witnesses` after it.
    fn release(&mut self, witnesses: usize, mut each: &mut dyn FnMut(&Admitted<'_>)) {
        while let Some(&Waiting { number, frame: Frame { time, .. }, .. }) = self.waiting.front() {
            if !self.clock.follow(time) {
                if self.waiting.len() <= witnesses {
                    return;
                }
                let later = self.waiting.iter().skip(1).map(|later| later.frame.time);
                self.clock.decide_jump(time, number, later, &mut self.counters);
            }
            if let Some(Waiting { frame, bytes: Some(bytes), .. }) = self.waiting.pop_front() {
                let mut frame: Frame<'_> = frame;
                frame.bytes = &bytes;
                match Packet::parse(frame.link, frame.bytes) {
                    Ok(packet) => self.admit_packet(frame, packet, Some(number), &mut each),
                    Err(_) => {
                        each(&Admitted::undecoded(self.meta(frame, Vlans::default(), Some(number)), &bytes))
                    }
                }
            }
        }
    }

    /// `late_number` is that of a frame which has waited.
    #[inline(always)]
    fn meta(&self, frame: Frame<'_>, vlans: Vlans, late_number: Option<u64>) -> PacketMeta {
        let stamp = Stamp {
            time: frame.time,
            clock: self.clock.now,
            packet_number: late_number.unwrap_or(self.frames),
            length: 0,
            vlans,
            input: frame.input,
        };
        PacketMeta {
            stamp,
            is_late: late_number.is_some(),
            is_undecoded: false,
            overlaps: false,
            wire_length: frame.wire_length,
            rebuilt: 0,
            tunnels: 0,
            link: frame.link,
        }
    }

    #[inline(always)]
    fn admit_packet(
        &mut self,
        frame: Frame<'_>,
        packet: Packet<'_>,
        late_number: Option<u64>,
        each: &mut impl FnMut(&Admitted<'_>),
    ) {
        let meta = self.meta(frame, packet.vlans, late_number);
        self.counters[Counter::Vlan] += u64::from(packet.vlans.layers() > 0);
        let mut admitted = Admitted { meta, bytes: frame.bytes, packet, tunnel_addresses: None };
        if let Some(datagram) = self.pass_on(&mut admitted, each) {
            self.admit_rebuilt(copy_of(&admitted.meta), frame.bytes, datagram, each);
        }
    }

    /// `frame` is that of the last fragment.
    #[cold]
    fn admit_rebuilt(
        &mut self,
        meta: PacketMeta,
        frame: &[u8],
        datagram: Vec<u8>,
        each: &mut dyn FnMut(&Admitted<'_>),
    ) {
        let innermost_frame = match meta.tunnels.checked_sub(1) {
            None => Some((meta.link, frame)),
            Some(around) => Packet::parse(meta.link, frame).ok().and_then(|packet| {
                packet.layers(&self.tunnels).nth(around.into())?.inner_frame(&self.tunnels)
            }),
        };
        let framed =
            innermost_frame.and_then(|(link, frame)| Some((link, with_link_header(link, frame, &datagram)?)));
        let (link, datagram) = framed.unwrap_or((LinkType::RAW, datagram));
        let meta = PacketMeta { rebuilt: meta.rebuilt + 1, link, wire_length: datagram.len() as u32, ..meta };
        match Packet::parse(link, &datagram) {
            Ok(_) if meta.rebuilt > DEEPEST_DEFRAGMENTATION => self.counters[Counter::TunnelTooDeep] += 1,
            Ok(packet) => {
                let mut admitted = Admitted { meta, bytes: &datagram, packet, tunnel_addresses: None };
                if let Some(inner) = self.pass_on(&mut admitted, each) {
                    self.admit_rebuilt(admitted.meta, &datagram, inner, each);
                }
            }
            Err(_) => self.counters[Counter::Malformed] += 1,
        }
    }

    /// The frame's innermost address pair, as far as it shows before fragments are joined.
    #[inline]
    pub fn addresses(&self, frame: Frame<'_>) -> Option<(Address, Address)> {
        let (link, bytes) = (frame.link, frame.bytes);
        let packet = Packet::parse_common(link, bytes).or_else(|| Packet::parse(link, bytes).ok())?;
        Some(
            innermost(&packet, DEEPEST_TUNNEL, &self.tunnels)
                .map_or_else(|| addresses(&packet), |(inner, _)| addresses(&inner)),
        )
    }

    /// Counts a frame that a filter left out, so that later packet numbers stay true. Its time may let
    /// waiting frames go to `each`.
    pub fn skip(&mut self, frame: Frame<'_>, mut each: impl FnMut(&Admitted<'_>)) {
        self.counters[Counter::Filtered] += 1;
        if !self.count(frame) {
            self.hold(frame, false, &mut each);
        }
    }

    /// For live frames, before each batch: the host's time of day and its steady time. No frame then waits.
    /// Returns the counter of a step in the time of day.
    pub fn keep_to(&mut self, time_of_day: Timestamp, steady: Timestamp) -> Option<Counter> {
        self.clock.keep_to(time_of_day, steady)
    }

    /// The engine's time when that of the frames is `time`.
    pub fn clock_at(&self, time: Timestamp) -> Timestamp {
        self.clock.at(time)
    }

    /// The number of the latest frame.
    pub fn last_number(&self) -> u64 {
        self.frames
    }

    /// Leaves `count` packet numbers unused.
    pub fn skip_numbers(&mut self, count: u64) {
        self.frames += count;
    }

    /// Returns whether the frame can go on at once.
    #[inline(always)]
    fn count(&mut self, frame: Frame<'_>) -> bool {
        self.frames += 1;
        self.counters[Counter::Frames] += 1;
        self.counters[Counter::Bytes] += frame.bytes.len() as u64;
        self.counters[Counter::SnappedBytes] +=
            u64::from(frame.wire_length).saturating_sub(frame.bytes.len() as u64);
        self.waiting.is_empty()
            && (self.clock.follow(frame.time)
                || self.clock.follow_at_once(frame.time, self.counters[Counter::Frames]))
    }

    /// Returns the datagram that the packet completes.
    #[inline(always)]
    fn pass_on(
        &mut self,
        admitted: &mut Admitted<'_>,
        each: &mut (impl FnMut(&Admitted<'_>) + ?Sized),
    ) -> Option<Vec<u8>> {
        let tunnelled =
            innermost(&admitted.packet, self.settings.max_tunnel_depth.min(DEEPEST_TUNNEL), &self.tunnels);
        admitted.meta.tunnels = tunnelled.as_ref().map_or(0, |&(_, depth)| depth);
        admitted.tunnel_addresses = tunnelled.as_ref().map(|(inner, _)| addresses(inner));
        let inner = tunnelled.as_ref().map_or(&admitted.packet, |(inner, _)| inner);
        admitted.meta.overlaps =
            inner.ip.fragment.is_some() && self.defragmenter.overlaps(self.clock.now, &copy_of(&inner.ip));
        each(admitted);

        let (inner, depth) =
            tunnelled.as_ref().map_or((&admitted.packet, 0), |(inner, depth)| (inner, *depth));
        if depth > 0 || self.settings.max_tunnel_depth == 0 {
            self.counters[Counter::Tunnelled] += u64::from(depth > 0);
            self.counters[Counter::TunnelTooDeep] += u64::from(copy_of(inner).inner(&self.tunnels).is_some());
        }
        self.counters[if inner.ip.is_v6() { Counter::Ipv6 } else { Counter::Ipv4 }] += 1;
        match inner.transport {
            Transport::Tcp(_) => self.counters[Counter::Tcp] += 1,
            Transport::Udp(_) => self.counters[Counter::Udp] += 1,
            Transport::Icmp(_) => self.counters[Counter::Icmp] += 1,
            Transport::Malformed => self.counters[Counter::Malformed] += 1,
            Transport::Sctp(_) | Transport::Other => {
                let policy = self.settings.policy_of(inner.ip.destination());
                return self.defragmenter.accept(
                    self.clock.now,
                    &copy_of(&inner.ip),
                    policy,
                    &mut self.counters,
                );
            }
        }
        None
    }

    /// An order after that of every packet admitted so far, and before that of any to come.
    pub fn position(&self) -> Order {
        let next = self.waiting.front().map_or(self.frames + 1, |waiting| waiting.number);
        Order { time: self.clock.now, packet: next << 8, tie_break: 0 }
    }

    /// What has been counted so far.
    pub fn counters(&self) -> &Counters {
        &self.counters
    }

    /// Ends the input, and returns what was counted. The next frame is number 1 of a new input.
    /// Call [`Self::flush`] first.
    pub fn finish(&mut self) -> Counters {
        debug_assert!(self.waiting.is_empty());
        self.defragmenter.expire(Timestamp::MAX, &mut self.counters);
        (self.clock, self.frames) = (PacketClock::default(), 0);
        std::mem::take(&mut self.counters)
    }
}
