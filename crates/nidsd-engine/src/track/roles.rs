//! Which end is the client, and which protocol a flow speaks, where its first bytes don't show that.

use nidsd_detect::Order;
use nidsd_protocols::{Session, Transport};
use nidsd_types::{Direction, Timestamp, ip_protocol};

use super::flow_context::FlowContext;

/// How many turns of a flow that was joined late, or segments of any other, are probed for a protocol.
const LATER_PROBES: u8 = 32;
/// Active FTP connects from this port.
const FTP_DATA_PORT: u16 = 20;

/// Servers mostly listen below 1024, and clients mostly send from 32768 up.
fn direction_by_ports((source, destination): (u16, u16)) -> Option<Direction> {
    let rank = |port: u16| u8::from(port >= 1024) + u8::from(port >= 32_768);
    let is_telling =
        rank(source) != rank(destination) && source != FTP_DATA_PORT && destination != FTP_DATA_PORT;
    is_telling.then_some(if source > destination { Direction::ToServer } else { Direction::ToClient })
}

impl FlowContext<'_> {
    fn server_port(&self) -> u16 {
        self.key.endpoint(1 - self.flow.client_side()).port
    }

    /// Decides who is the client, if no handshake has, and which parser to start with.
    pub(super) fn first_payload(&mut self, ports: (u16, u16), payload: &[u8], side: usize, now: Timestamp) {
        let is_tcp = self.key.protocol() == ip_protocol::TCP;
        let transport = if is_tcp { Transport::Tcp } else { Transport::Udp };
        if !self.flow.saw_handshake {
            let direction;
            (self.flow.session, direction) = Session::picked_up(self.parsing, transport, ports, payload);
            if let Some(direction) = direction.or_else(|| direction_by_ports(ports).filter(|_| is_tcp)) {
                self.flow.set_client(self.key, side ^ direction.index(), self.planner);
            }
        }
        if is_tcp {
            self.count_connection();
        }
        let server_port = self.server_port();
        (self.flow.has_payload, self.flow.probes_left, self.flow.last_sender) =
            (true, LATER_PROBES, side as u8);
        match self.expectations.take(self.key, transport, server_port, now) {
            Some(expectation) => self.flow.session = Session::expected(expectation),
            None => self.flow.session.set_server_port(server_port),
        }
    }

    /// Two servers that use one port may each ask the other, so the client is whoever asked last.
    #[cold]
    pub(super) fn follow_asker(&mut self, ports: (u16, u16), payload: &[u8], side: usize) {
        if self.flow.session.protocol().is_some()
            && let Some(direction) = Session::direction_of(self.parsing, Transport::Udp, ports, payload)
        {
            self.flow.set_client(self.key, side ^ direction.index(), self.planner);
        }
    }

    /// Looks for a protocol in a segment of a stream that has none so far: for TLS after a StartTLS that nidsd
    /// doesn't parse, or for a message's start in a flow that was joined in the midst of one.
    #[inline]
    pub(super) fn probe_again(&mut self, side: usize, payload: &[u8]) {
        let direction = self.flow.direction_of(side);
        let is_new_turn = usize::from(std::mem::replace(&mut self.flow.last_sender, side as u8)) != side;
        self.flow.probes_left -= u8::from(self.flow.saw_handshake || is_new_turn);
        if !self.flow.saw_handshake && is_new_turn {
            self.resume_at_message(side, payload);
        } else if matches!(payload, [22, 3, _, _, _, 1, ..])
            && direction == Direction::ToServer
            && self.flow.session.has_unrecognised_bytes(direction)
        {
            self.flow.session = Session::new(Transport::Tcp, self.server_port());
        }
    }

    #[cold]
    fn resume_at_message(&mut self, side: usize, payload: &[u8]) {
        let ports = (self.key.endpoint(side).port, self.key.endpoint(1 - side).port);
        let Some(direction) = Session::direction_of(self.parsing, Transport::Tcp, ports, payload) else {
            return;
        };
        if direction != self.flow.direction_of(side) {
            self.swap_ends();
        } else if !self.flow.session.has_unrecognised_bytes(direction) {
            return;
        }
        self.flow.session = Session::resumed(self.server_port(), direction);
    }

    fn swap_ends(&mut self) {
        self.release_early_reply();
        for side in 0..2 {
            self.cut(side);
            self.jobs.add_break(self.flow.direction_of(side), &mut self.flow.sides[side].tail, 0);
        }
        self.jobs.add_swap();
        // The steps so far are in the old directions, so they get a job of their own.
        let order = Order { time: self.flow.last_seen(), packet: self.flow.last_packet, tie_break: 0 };
        self.jobs.push(|| self.flow.job(self.key, self.slot, order));
        self.flow.set_client(self.key, 1 - self.flow.client_side(), self.planner);
    }
}
