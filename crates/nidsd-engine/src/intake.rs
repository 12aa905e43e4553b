//! The stage before the workers: numbers frames, decodes them and rebuilds fragmented datagrams.
//!
//! Fragments are joined here because a flow's owner follows from its innermost addresses, which a
//! fragmented tunnel shows only when whole.

use nidsd_detect::{Order, Stamp};
use nidsd_packet::{Packet, Transport, Undecoded};
use nidsd_reassembly::Defragmenter;
use nidsd_types::{Address, Counter, Counters, Frame, LinkType, Timestamp};

use crate::Settings;

/// An [`Order`] has four bits for a tunnel's depth.
const DEEPEST_TUNNEL: u8 = 15;
const DEEPEST_DEFRAGMENTATION: u8 = 4;

/// All that a worker needs to know of a packet besides its bytes.
#[derive(Clone, Copy, Debug)]
pub struct Ticket {
    pub(crate) stamp: Stamp,
    /// Packet time made monotonic, by which flows expire.
    pub(crate) clock: Timestamp,
    pub(crate) wire_length: u32,
    /// How many times fragments were joined to get it.
    pub(crate) rebuilt: u8,
    /// How many tunnels are opened.
    pub(crate) tunnels: u8,
    pub(crate) link: LinkType,
}

impl Ticket {
    /// Whether its bytes are a joined datagram rather than the frame's own.
    pub fn is_rebuilt(&self) -> bool {
        self.rebuilt > 0
    }

    /// Decodes the packet's bytes again, and calls `each` as [`Intake::admit`] did.
    #[inline(always)]
    pub fn redeem(self, bytes: &[u8], mut each: impl FnMut(&Admitted<'_>)) {
        match Packet::parse_common(self.link, bytes) {
            Some(packet) => each(&Admitted { ticket: self, bytes, packet, tunnel_addresses: None }),
            None => self.redeem_uncommon(bytes, &mut each),
        }
    }

    #[inline(never)]
    fn redeem_uncommon(self, bytes: &[u8], each: &mut impl FnMut(&Admitted<'_>)) {
        let packet = Packet::parse(self.link, bytes).expect("the intake decoded the same bytes");
        let tunnel_addresses = innermost(&packet, self.tunnels).map(|(inner, _)| addresses(&inner));
        each(&Admitted { ticket: self, bytes, packet, tunnel_addresses });
    }

    #[inline(always)]
    pub(crate) fn order(&self, tunnel_depth: u8) -> Order {
        Order {
            time: self.clock,
            packet: self.stamp.packet_number << 8 | u64::from(self.rebuilt << 4 | tunnel_depth),
            tie_break: 0,
        }
    }
}

/// An IP packet on its way to a worker.
pub struct Admitted<'a> {
    pub ticket: Ticket,
    pub bytes: &'a [u8],
    pub(crate) packet: Packet<'a>,
    pub(crate) tunnel_addresses: Option<(Address, Address)>,
}

impl Admitted<'_> {
    /// The innermost address pair, which decides the packet's worker.
    #[inline]
    pub fn addresses(&self) -> (Address, Address) {
        self.tunnel_addresses.unwrap_or_else(|| addresses(&self.packet))
    }
}

#[inline]
fn addresses(packet: &Packet<'_>) -> (Address, Address) {
    (packet.ip.source(), packet.ip.destination())
}

/// For a tunnel, the deepest packet that is opened, and its depth.
#[inline(always)]
fn innermost<'a>(packet: &Packet<'a>, deepest: u8) -> Option<(Packet<'a>, u8)> {
    if deepest == 0 || matches!(packet.transport, Transport::Tcp(_)) {
        return None;
    }
    std::iter::successors(Some(packet.inner()?), Packet::inner).zip(1..=deepest).last()
}

pub struct Intake {
    settings: Settings,
    defragmenter: Defragmenter,
    clock: Timestamp,
    frames: u64,
    counters: Counters,
}

impl Intake {
    pub fn new(settings: &Settings) -> Self {
        Self {
            settings: settings.clone(),
            defragmenter: Defragmenter::new(settings.fragment_budget()),
            clock: Timestamp::default(),
            frames: 0,
            counters: Counters::default(),
        }
    }

    /// Calls `each` with the frame's packet, if it has one, and with any datagram that it completes.
    ///
    /// An `each` that is always inlined gets a copy for the commonest packets.
    #[inline(always)]
    pub fn admit(&mut self, frame: Frame<'_>, mut each: impl FnMut(&Admitted<'_>)) {
        self.count(frame);
        match Packet::parse_common(frame.link, frame.bytes) {
            Some(packet) => self.admit_packet(frame, packet, &mut each),
            None => self.admit_uncommon(frame, &mut each),
        }
    }

    #[inline(never)]
    fn admit_uncommon(&mut self, frame: Frame<'_>, each: &mut impl FnMut(&Admitted<'_>)) {
        match Packet::parse(frame.link, frame.bytes) {
            Ok(packet) => self.admit_packet(frame, packet, each),
            Err(Undecoded::UnknownLink) => self.counters[Counter::UnknownLink] += 1,
            Err(Undecoded::NotIp) => self.counters[Counter::NotIp] += 1,
            Err(Undecoded::Malformed) => self.counters[Counter::Malformed] += 1,
        }
    }

    #[inline(always)]
    fn admit_packet(&mut self, frame: Frame<'_>, packet: Packet<'_>, each: &mut impl FnMut(&Admitted<'_>)) {
        let stamp = Stamp {
            time: frame.time,
            packet_number: self.frames,
            length: 0,
            vlans: packet.vlans,
            input: frame.input,
        };
        let ticket = Ticket {
            stamp,
            clock: self.clock,
            wire_length: frame.wire_length,
            rebuilt: 0,
            tunnels: 0,
            link: frame.link,
        };
        self.counters[Counter::Vlan] += u64::from(packet.vlans.layers() > 0);
        let mut admitted = Admitted { ticket, bytes: frame.bytes, packet, tunnel_addresses: None };
        if let Some(datagram) = self.pass_on(&mut admitted, each) {
            self.admit_rebuilt(ticket, datagram, each);
        }
    }

    #[cold]
    fn admit_rebuilt(&mut self, ticket: Ticket, datagram: Vec<u8>, each: &mut dyn FnMut(&Admitted<'_>)) {
        let wire_length = datagram.len() as u32;
        let ticket = Ticket { rebuilt: ticket.rebuilt + 1, link: LinkType::RAW, wire_length, ..ticket };
        match Packet::parse(LinkType::RAW, &datagram) {
            Ok(_) if ticket.rebuilt > DEEPEST_DEFRAGMENTATION => self.counters[Counter::TunnelTooDeep] += 1,
            Ok(packet) => {
                let mut admitted = Admitted { ticket, bytes: &datagram, packet, tunnel_addresses: None };
                if let Some(inner) = self.pass_on(&mut admitted, each) {
                    self.admit_rebuilt(ticket, inner, each);
                }
            }
            Err(_) => self.counters[Counter::Malformed] += 1,
        }
    }

    /// The frame's innermost address pair, as far as it shows before fragments are joined.
    #[inline]
    pub fn addresses(frame: Frame<'_>) -> Option<(Address, Address)> {
        let (link, bytes) = (frame.link, frame.bytes);
        let packet = Packet::parse_common(link, bytes).or_else(|| Packet::parse(link, bytes).ok())?;
        Some(
            innermost(&packet, DEEPEST_TUNNEL)
                .map_or_else(|| addresses(&packet), |(inner, _)| addresses(&inner)),
        )
    }

    /// Counts a frame that a filter left out, so that later packet numbers stay true.
    pub fn skip(&mut self, frame: Frame<'_>) {
        self.count(frame);
        self.counters[Counter::Filtered] += 1;
    }

    /// The number of the latest frame.
    pub fn last_number(&self) -> u64 {
        self.frames
    }

    /// Leaves `count` packet numbers unused.
    pub fn skip_numbers(&mut self, count: u64) {
        self.frames += count;
    }

    #[inline(always)]
    fn count(&mut self, frame: Frame<'_>) {
        self.frames += 1;
        self.clock = self.clock.max(frame.time);
        self.counters[Counter::Frames] += 1;
        self.counters[Counter::Bytes] += frame.bytes.len() as u64;
        self.counters[Counter::SnappedBytes] +=
            u64::from(frame.wire_length).saturating_sub(frame.bytes.len() as u64);
    }

    /// Returns the datagram that the packet completes.
    #[inline(always)]
    fn pass_on(
        &mut self,
        admitted: &mut Admitted<'_>,
        each: &mut (impl FnMut(&Admitted<'_>) + ?Sized),
    ) -> Option<Vec<u8>> {
        let tunnelled = innermost(&admitted.packet, self.settings.max_tunnel_depth.min(DEEPEST_TUNNEL));
        admitted.ticket.tunnels = tunnelled.as_ref().map_or(0, |&(_, depth)| depth);
        admitted.tunnel_addresses = tunnelled.as_ref().map(|(inner, _)| addresses(inner));
        each(admitted);

        let (inner, depth) =
            tunnelled.as_ref().map_or((&admitted.packet, 0), |(inner, depth)| (inner, *depth));
        if depth > 0 || self.settings.max_tunnel_depth == 0 {
            self.counters[Counter::Tunnelled] += u64::from(depth > 0);
            self.counters[Counter::TunnelTooDeep] += u64::from(inner.inner().is_some());
        }
        self.counters[if inner.ip.is_v6() { Counter::Ipv6 } else { Counter::Ipv4 }] += 1;
        match inner.transport {
            Transport::Tcp(_) => self.counters[Counter::Tcp] += 1,
            Transport::Udp(_) => self.counters[Counter::Udp] += 1,
            Transport::Icmp(_) => self.counters[Counter::Icmp] += 1,
            Transport::Malformed => self.counters[Counter::Malformed] += 1,
            Transport::Sctp(_) | Transport::Other => {
                let policy = self.settings.policy_of(inner.ip.destination());
                return self.defragmenter.accept(self.clock, &inner.ip, policy, &mut self.counters);
            }
        }
        None
    }

    /// An order after that of every packet admitted so far, and before that of any to come.
    pub fn position(&self) -> Order {
        Order { time: self.clock, packet: (self.frames + 1) << 8, tie_break: 0 }
    }

    /// What has been counted so far.
    pub fn counters(&self) -> &Counters {
        &self.counters
    }

    /// Ends the input, and returns what was counted. The next frame is number 1 of a new input.
    pub fn finish(&mut self) -> Counters {
        self.defragmenter.expire(Timestamp::MAX, &mut self.counters);
        (self.clock, self.frames) = (Timestamp::default(), 0);
        std::mem::take(&mut self.counters)
    }
}
