//! Follows a TCP connection. When in doubt it keeps inspecting: a forged FIN, reset or SYN may flush what
//! is held, but never makes later bytes invisible.

use nidsd_detect::Place;
use nidsd_packet::Tcp;
use nidsd_packet::tcp_flag::{ACK, FIN, RST, SYN};
use nidsd_protocols::{Output, Session};
use nidsd_reassembly::{Arrival, Delivery};
use nidsd_types::{Counter, Direction, EndReason, PacketEvent};

use super::flow::{Side, is_syn_ack};
use super::flow_context::FlowContext;
use crate::Settings;

/// Hosts don't hold this much behind a hole, so the hole is the capture's.
const LARGEST_WINDOW: usize = 32 << 20;

/// After this many segments, the other side would have acknowledged some.
const LONGEST_UNANSWERED_RUN: u32 = 32;

/// A worker that is behind still inspects this much of each direction.
const DEEP: u64 = 1 << 20;

/// How the parser is told of a gap.
type ReportGap = fn(&mut Session, Direction, u64, &mut Output<'_>);

/// Why a direction is no longer reassembled.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Ending {
    /// Its sender has no more to say in the clear.
    Sent,
    /// The flow is over, with no sign of whether more was sent.
    Silence,
    /// More was sent, or will be.
    Cut,
}

impl Settings {
    #[inline(always)]
    fn is_past_depth(&self, session: &Session, offset: u64) -> bool {
        offset >= self.stream_depth && !self.parsers.is_within_own_depth(session.protocol(), offset)
    }
}

impl FlowContext<'_> {
    /// `snapped` bytes followed `payload`, and were cut off by the capture.
    #[inline(always)]
    pub(super) fn segment(&mut self, tcp: &Tcp<'_>, payload: &[u8], snapped: usize, side: usize) -> Place {
        let flags = tcp.flags();
        let sequence = tcp.sequence().wrapping_add(u32::from(flags & SYN != 0));
        if flags & SYN != 0 {
            self.synchronise(*tcp, sequence, side);
        }
        if self.flow.irregular.is_some() {
            self.resolve_doubts(*tcp, payload, side);
        }
        self.flow.is_established |= flags & (SYN | RST | ACK) == ACK || !payload.is_empty();
        if flags & (ACK | RST) == ACK {
            let peer = &mut self.flow.sides[1 - side].stream;
            if peer.has_stored_bytes() {
                peer.acknowledge(tcp.acknowledgement());
                let had_gap = self.deliver_stored(1 - side, Session::gap);
                self.events.insert_if(had_gap, PacketEvent::SequenceGap);
            }
            // A reply ends the other side's turn, and shows whether all of that was seen. A FIN counts as one.
            // Inline nothing is seen late, and a sender could use the doubt to put its bytes' inspection off.
            if !payload.is_empty()
                && self.flow.sides[1 - side].stream.ahead_by(tcp.acknowledgement()) > 1
                && self.settings.inline.is_none()
            {
                self.cut(1 - side);
                self.note_early_reply(tcp.acknowledgement(), side);
            }
        }
        if let Some(at) = tcp.urgent_at() {
            self.flow.sides[side].urgent_at = Some(sequence.wrapping_add(at.into()));
        }
        let place = match payload {
            [] => Place::Alone,
            &[byte] if self.may_be_keep_alive(tcp, side) => {
                self.set_aside_keep_alive(sequence, byte, side);
                Place::Alone
            }
            _ if self.is_behind
                && flags & RST == 0
                && self.gives_up(sequence, payload.len() as u64, side) =>
            {
                Place::Hidden
            }
            // Hosts discard a reset's payload, so it must not displace the stream's bytes.
            _ if flags & RST != 0 => {
                self.events.insert(PacketEvent::ResetWithData);
                Place::Alone
            }
            _ => self.payload(sequence, payload, side),
        };
        let end = sequence.wrapping_add(payload.len() as u32);
        if snapped > 0 && flags & RST == 0 {
            self.lose_snapped(end, snapped as u64, side);
        }
        if flags & (FIN | RST) != 0 {
            self.closing(flags, end.wrapping_add(snapped as u32), side);
        }
        self.close_at_fin(side);
        if self.flow.irregular.is_some() {
            self.after_irregular_segment(side);
        }
        place
    }

    /// Makes a gap of these bytes if they are the next of a long flow, which costs far less than inspecting them.
    #[cold]
    fn gives_up(&mut self, sequence: u32, length: u64, side: usize) -> bool {
        let sender = &mut self.flow.sides[side];
        let is_given_up =
            !sender.is_bypassed && sender.stream.delivered() >= DEEP && sender.stream.lose(sequence, length);
        if is_given_up {
            self.counters[Counter::TcpBehindBytes] += length;
            self.gap(side, length, Session::gap);
        }
        is_given_up
    }

    #[cold]
    fn lose_snapped(&mut self, sequence: u32, length: u64, side: usize) {
        let sender = &mut self.flow.sides[side];
        if sender.is_bypassed {
            sender.stream.skip_to(sequence.wrapping_add(length as u32));
        } else if sender.stream.origin().is_some()
            && sender.stream.lose(sequence, length)
            && self.flow.has_payload
        {
            self.gap(side, length, Session::gap);
        }
    }

    /// Has rules take the end of the bytes so far for unknown.
    pub(super) fn cut(&mut self, side: usize) {
        if self.flow.plan.reads_stream && !self.flow.sides[side].is_bypassed {
            self.jobs.add_cut(self.flow.direction_of(side));
        }
    }

    fn gap(&mut self, side: usize, length: u64, report: ReportGap) {
        self.release_early_reply();
        let direction = self.flow.direction_of(side);
        self.cut(side);
        self.parse(None, |session, out| report(session, direction, length, out));
        self.jobs.add_break(direction, &mut self.flow.sides[side].tail, length);
    }

    fn synchronise(&mut self, tcp: Tcp<'_>, origin: u32, side: usize) {
        let tcp = &tcp;
        if tcp.flags() & FIN != 0 {
            self.events.insert(PacketEvent::SynWithFin);
        }
        let flow = &mut *self.flow;
        if flow.has_payload && !flow.sides[side].stream.is_untouched() {
            if !is_syn_ack(tcp) && flow.sides[side].stream.origin() != Some(origin) {
                flow.irregular.get_or_insert_default().proposed_origin = Some(origin);
            }
            return;
        }
        if !flow.saw_handshake && !flow.has_payload {
            flow.set_client(self.key, side ^ usize::from(is_syn_ack(tcp)), self.planner);
        }
        flow.saw_handshake = true;
        if is_syn_ack(tcp) && flow.sides[side].stream.origin().is_some_and(|earlier| earlier != origin) {
            flow.irregular.get_or_insert_default().has_rival_syn_acks = true;
        }
        flow.sides[side].restart_if_untouched(origin);
        // Of several SYNs, the one that the server answers counts.
        if is_syn_ack(tcp) {
            flow.sides[1 - side].restart_if_untouched(tcp.acknowledgement());
        }
    }

    #[inline]
    fn payload(&mut self, sequence: u32, payload: &[u8], side: usize) -> Place {
        if self.flow.sides[1 - side].packets == 0
            && (self.flow.saw_handshake || self.flow.sides[side].packets > LONGEST_UNANSWERED_RUN)
        {
            self.count_one_sided();
        }
        let sender = &mut self.flow.sides[side];
        sender.stream.start_at(sequence);
        let length = payload.len() as u64;
        let offset = sender.stream.delivered().saturating_add_signed(sender.stream.ahead_by(sequence));
        let reason_to_skip = match () {
            () if self.flow.is_encrypted => Some((Counter::EncryptedBytes, Place::Hidden)),
            () if !self.flow.saw_handshake && !self.settings.midstream => {
                Some((Counter::TcpMidstreamSkipped, Place::Alone))
            }
            () if sender.is_bypassed || self.settings.is_past_depth(&self.flow.session, offset) => {
                Some((Counter::TcpPastDepthBytes, Place::Alone))
            }
            () => None,
        };
        if let Some((counter, place)) = reason_to_skip {
            if sender.is_bypassed {
                sender.stream.skip_to(sequence.wrapping_add(length as u32));
            }
            self.counters[counter] += length;
            return place;
        }

        let (held, policy) =
            (sender.stream.memory(), self.settings.policy_of(self.key.endpoint(1 - side).address));
        let repeated = match sender.stream.accept(sequence, payload, policy) {
            Arrival::InOrder { repeated } => {
                self.deliver(side, &payload[repeated..], repeated == 0);
                repeated
            }
            Arrival::Stored { repeated } => {
                *self.stream_memory += sender.stream.memory() - held;
                if *self.stream_memory > self.settings.stream_memory
                    || sender.stream.memory() > LARGEST_WINDOW
                {
                    self.counters[Counter::TcpHolesAbandoned] += 1;
                    sender.stream.give_up_holes();
                } else if sender.stream.limit_holes(self.settings.max_holes) {
                    self.counters[Counter::TcpTooManyHoles] += 1;
                }
                self.deliver_stored(side, Session::gap);
                repeated
            }
            Arrival::Retransmitted => payload.len(),
            Arrival::Stray => {
                self.counters[Counter::TcpStrayBytes] += length;
                return Place::Alone;
            }
        };
        self.counters[Counter::TcpOverlapBytes] += repeated as u64;
        self.stop_if_done(side);
        Place::Stream(offset)
    }

    /// Passes on the bytes that the stream has just moved past.
    #[inline]
    pub(super) fn deliver(&mut self, side: usize, bytes: &[u8], is_payload: bool) {
        let Side { urgent_at, stream, .. } = &mut self.flow.sides[side];
        let urgent = urgent_at.take_if(|urgent| stream.ahead_by(*urgent) < 0);
        let Some(at) =
            urgent.and_then(|urgent| bytes.len().checked_add_signed(stream.ahead_by(urgent) as isize))
        else {
            return self.pass_on(side, bytes, is_payload);
        };
        // Programs read the urgent byte apart from the stream, so it must not split a pattern.
        self.counters[Counter::TcpUrgentBytes] += 1;
        for part in [&bytes[..at], &bytes[at + 1..]].into_iter().filter(|part| !part.is_empty()) {
            self.pass_on(side, part, false);
        }
    }

    #[inline]
    fn pass_on(&mut self, side: usize, bytes: &[u8], is_payload: bool) {
        if self.flow.session.protocol().is_none() && self.flow.probes_left > 0 && is_payload {
            self.probe_again(side, bytes);
        }
        let (direction, plan) = (self.flow.direction_of(side), self.flow.plan);
        let tail = &mut self.flow.sides[side].tail;
        let stored = plan
            .reads_stream
            .then(|| self.jobs.add_stream_bytes(self.rules, plan, direction, tail, bytes, is_payload));
        if self.flow.irregular.is_none() || !self.holds_back(side, bytes) {
            self.parse(stored, |session, out| session.feed(direction, bytes, out));
        }
    }

    /// Says whether there was a gap.
    fn deliver_stored(&mut self, side: usize, report: ReportGap) -> bool {
        let (held, mut had_gap) = (self.flow.sides[side].stream.memory(), false);
        while let Some(delivery) = self.flow.sides[side].stream.next_delivery() {
            match delivery {
                Delivery::Bytes(bytes) => self.deliver(side, &bytes, false),
                Delivery::Gap(length) => {
                    had_gap = true;
                    self.counters[Counter::TcpGapBytes] += length;
                    self.gap(side, length, report);
                }
            }
        }
        *self.stream_memory -= held - self.flow.sides[side].stream.memory();
        self.close_at_fin(side);
        had_gap
    }

    /// Stops reassembling a flow that has turned to ciphertext, or a direction that has reached its depth.
    #[inline]
    pub(super) fn stop_if_done(&mut self, side: usize) {
        if !self.settings.inspect_encrypted && self.flow.session.is_encrypted() {
            for side in [side, 1 - side] {
                self.close(side, Ending::Sent);
                self.flow.sides[side].is_bypassed = true;
            }
            self.flow.is_encrypted = true;
        } else if self.settings.is_past_depth(&self.flow.session, self.flow.sides[side].stream.delivered()) {
            self.events.insert(PacketEvent::DepthReached);
            self.close(side, Ending::Cut);
            self.flow.sides[side].is_bypassed = true;
        }
    }

    fn closing(&mut self, flags: u8, sequence: u32, side: usize) {
        let is_reset = flags & RST != 0;
        if self.flow.sides[side].packets + self.flow.sides[1 - side].packets == 1 {
            self.events.insert(if is_reset {
                PacketEvent::ResetWithoutSession
            } else {
                PacketEvent::FinWithoutSession
            });
        }
        let sender = &mut self.flow.sides[side];
        // Hosts honour a reset only at the very next sequence number (RFC 5961), which a FIN uses up.
        match sender.stream.ahead_by(sequence) {
            0.. if !is_reset => sender.fin_at = Some(sequence),
            ahead if is_reset && (ahead == 0 || ahead == i64::from(sender.sent_fin)) => {
                self.flow.was_reset = true;
                self.close_both(Ending::Sent);
            }
            _ => {}
        }
    }

    #[inline(always)]
    fn close_at_fin(&mut self, side: usize) {
        let sender = &mut self.flow.sides[side];
        if sender.fin_at.take_if(|fin| sender.stream.ahead_by(*fin) <= 0).is_some() {
            sender.sent_fin = true;
            self.close(side, Ending::Sent);
        }
    }

    /// Has all that is held of one direction inspected now.
    fn close(&mut self, side: usize, ending: Ending) {
        if !self.flow.has_payload || self.flow.sides[side].is_bypassed {
            return;
        }
        if self.flow.sides[side].stream.has_stored_bytes() {
            self.flow.sides[side].stream.give_up_holes();
            self.deliver_stored(side, Session::unreceived_gap);
        }
        self.release_early_reply();
        let direction = self.flow.direction_of(side);
        // A FIN that the stream never reached shows that its last bytes were lost.
        let ending = if self.flow.sides[side].fin_at.is_some() { Ending::Cut } else { ending };
        if ending == Ending::Cut {
            self.cut(side);
        }
        self.parse(None, |session, out| session.close(direction, ending != Ending::Sent, out));
        self.jobs.add_break(direction, &mut self.flow.sides[side].tail, 0);
    }

    fn close_both(&mut self, ending: Ending) {
        let client = self.flow.client_side();
        self.close(client, ending);
        self.close(1 - client, ending);
    }

    pub(super) fn end_connection(&mut self, reason: EndReason) {
        self.close_both(if reason == EndReason::Evicted { Ending::Cut } else { Ending::Silence });
        if self.flow.has_payload && self.flow.sides.iter().any(|side| side.packets == 0) {
            self.count_one_sided();
        }
    }

    /// At its first payload.
    pub(super) fn count_connection(&mut self) {
        self.counters[Counter::TcpSessions] += 1;
        self.counters[Counter::TcpMidstream] += u64::from(!self.flow.saw_handshake);
    }

    fn count_one_sided(&mut self) {
        self.counters[Counter::TcpOneSided] +=
            u64::from(!std::mem::replace(&mut self.flow.is_counted_one_sided, true));
    }
}
