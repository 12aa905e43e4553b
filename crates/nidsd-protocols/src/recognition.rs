//! Which protocol a flow's first bytes are in. Only the probes that its first byte or its port allows are asked.

use std::sync::{Arc, OnceLock};

use nidsd_types::Direction;
use smallvec::SmallVec;

use crate::expectation::Transport;
use crate::output::ProtocolId;
use crate::parser::{Opening, Verdict};
use crate::parser_option::Parsers;
use crate::spec::Recognizer;

/// Probes see no more than this, and no more is held for a direction that waits on the other.
pub(crate) const OPENING_LIMIT: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Recognition {
    Found(ProtocolId),
    Pending,
    Failed,
}

type Protocols = SmallVec<[ProtocolId; 16]>;

/// A port that is a protocol's own, and the one that its probe knows it as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct OwnPort {
    port: u16,
    protocol: ProtocolId,
    known_as: u16,
}

/// For one transport, the protocols to ask, in order.
#[derive(Debug)]
struct Index {
    transport: Transport,
    by_first_byte: [[Protocols; 256]; 2],
    /// Sorted.
    by_port: Vec<OwnPort>,
}

/// The probes of the protocols that are enabled, by transport.
#[derive(Debug)]
pub(crate) struct Recognizers([Index; 2]);

pub(crate) fn recognizer(protocol: ProtocolId, transport: Transport) -> Option<&'static Recognizer> {
    protocol.spec().recognizer(transport)
}

impl Recognizers {
    pub fn of(parsers: &Parsers) -> Arc<Self> {
        static USUAL: OnceLock<Arc<Recognizers>> = OnceLock::new();
        let build = || Arc::new(Self(Transport::BOTH.map(|transport| Index::new(transport, parsers))));
        if parsers.changes_recognition() { build() } else { USUAL.get_or_init(build).clone() }
    }

    /// `is_complete` says that the opening will not grow.
    pub fn recognise(&self, transport: Transport, opening: Opening<'_>, is_complete: bool) -> Recognition {
        let (index, port) = (&self.0[transport as usize], opening.server_port);
        let Some(&first) = opening.bytes.first() else { return Recognition::Failed };
        let by_byte = &index.by_first_byte[opening.direction.index()][usize::from(first)];
        let by_port = index.owners(port);
        if by_port.is_empty() {
            return index.ask(by_byte, by_port, opening, is_complete);
        }
        // A datagram has fewer marks than a stream's opening, so there the port's own protocols come first.
        let mut protocols = Protocols::from_iter(by_port.iter().map(|row| row.protocol));
        for id in by_byte {
            if !protocols.contains(id) {
                protocols.push(*id);
            }
        }
        if transport == Transport::Tcp {
            protocols.sort_unstable();
        }
        index.ask(&protocols, by_port, opening, is_complete)
    }

    /// Whether a UDP port belongs to some protocol, but not to `protocol`.
    pub fn belongs_to_others(&self, port: u16, protocol: Option<ProtocolId>) -> bool {
        let owners = self.0[Transport::Udp as usize].owners(port);
        !owners.is_empty() && owners.iter().all(|row| Some(row.protocol) != protocol)
    }

    /// Which of a UDP port's own protocols a datagram to it is in.
    pub fn own_request(&self, server_port: u16, bytes: &[u8]) -> Option<ProtocolId> {
        let index = &self.0[Transport::Udp as usize];
        let owners = index.owners(server_port);
        let opening = Opening { bytes, direction: Direction::ToServer, server_port };
        let fits = |&id: &ProtocolId| index.ask(&[id], owners, opening, true) == Recognition::Found(id);
        owners.iter().map(|row| row.protocol).find(fits)
    }
}

impl Index {
    fn new(transport: Transport, parsers: &Parsers) -> Self {
        let enabled = ProtocolId::all().filter(|&id| parsers.allows(id, transport));
        let rows = Vec::from_iter(enabled.filter_map(|id| Some((id, recognizer(id, transport)?))));
        let starting_with = |byte, direction| {
            let opening = Opening { bytes: &[byte], direction, server_port: 0 };
            let may_fit = |row: &Recognizer| match transport {
                Transport::Tcp => (row.probe)(opening) != Verdict::No,
                Transport::Udp => (row.may_start_with)(byte),
            };
            rows.iter().filter(|(_, row)| may_fit(row)).map(|&(id, _)| id).collect()
        };
        let mut by_port = Vec::new();
        for &(protocol, row) in &rows {
            by_port.extend(row.ports.iter().map(|&port| OwnPort { port, protocol, known_as: port }));
            let added = parsers.ports(protocol.name()).iter().filter(|port| !row.ports.contains(port));
            by_port.extend(
                added.filter_map(|&port| Some(OwnPort { port, protocol, known_as: *row.ports.first()? })),
            );
        }
        by_port.sort_unstable();
        by_port.dedup();
        let by_first_byte =
            Direction::BOTH.map(|way| std::array::from_fn(|byte| starting_with(byte as u8, way)));
        Self { transport, by_first_byte, by_port }
    }

    #[inline]
    fn owners(&self, port: u16) -> &[OwnPort] {
        let rest = &self.by_port[self.by_port.partition_point(|row| row.port < port)..];
        &rest[..rest.iter().take_while(|row| row.port == port).count()]
    }

    fn ask(
        &self,
        protocols: &[ProtocolId],
        own_ports: &[OwnPort],
        opening: Opening<'_>,
        is_complete: bool,
    ) -> Recognition {
        let mut recognition = Recognition::Failed;
        for &id in protocols {
            let own = own_ports.iter().find(|row| row.protocol == id);
            let opening =
                Opening { server_port: own.map_or(opening.server_port, |row| row.known_as), ..opening };
            match recognizer(id, self.transport).map_or(Verdict::No, |row| (row.probe)(opening)) {
                Verdict::Yes => return Recognition::Found(id),
                Verdict::NeedMore if !is_complete => return Recognition::Pending,
                Verdict::IfPeerAgrees => recognition = Recognition::Pending,
                Verdict::NeedMore | Verdict::No => {}
            }
        }
        recognition
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_index_leaves_out_no_probe_that_a_first_byte_or_a_port_could_satisfy() {
        let (all, usual) = (Vec::from_iter(ProtocolId::all()), Recognizers::of(&Parsers::default()));
        let ports = [1, 80, 1024].into_iter().chain(usual.0[0].by_port.iter().map(|row| row.port));
        for (server_port, first) in ports.flat_map(|port| (0..=u8::MAX).map(move |first| (port, first))) {
            for direction in Direction::BOTH {
                let opening = Opening { bytes: &[first], direction, server_port };
                assert_eq!(
                    usual.recognise(Transport::Tcp, opening, false),
                    usual.0[0].ask(&all, &[], opening, false)
                );
            }
        }
    }

    #[test]
    fn ciphertext_is_shown_to_few_probes() {
        let usual = Recognizers::of(&Parsers::default());
        let asked = usual.0[0].by_first_byte.as_flattened().iter().map(SmallVec::len).sum::<usize>();
        assert!(asked < 2 * 512, "{asked}");
    }
}
