//! Which protocol a flow's first bytes are in. Only the probes that its first byte or its port allows are asked.

use std::sync::LazyLock;

use nidsd_types::Direction;
use smallvec::SmallVec;

use crate::expectation::Transport;
use crate::output::ProtocolId;
use crate::parser::{Opening, Verdict};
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

/// For one transport, the protocols to ask, in order.
struct Index {
    by_first_byte: [[Protocols; 256]; 2],
    /// The ports that some probe names, sorted, each with the protocols that name it.
    by_port: Vec<(u16, ProtocolId)>,
}

static INDEXES: LazyLock<[Index; 2]> = LazyLock::new(|| [Transport::Tcp, Transport::Udp].map(Index::new));

pub(crate) fn recognizer(protocol: ProtocolId, transport: Transport) -> Option<&'static Recognizer> {
    protocol.spec().recognizer(transport)
}

impl Index {
    fn new(transport: Transport) -> Self {
        let rows = || ProtocolId::all().filter_map(|id| Some((id, recognizer(id, transport)?)));
        let starting_with = |byte, direction| {
            let opening = Opening { bytes: &[byte], direction, server_port: 0 };
            let may_fit = |row: &Recognizer| match transport {
                Transport::Tcp => (row.probe)(opening) != Verdict::No,
                Transport::Udp => (row.may_start_with)(byte),
            };
            rows().filter(|(_, row)| may_fit(row)).map(|(id, _)| id).collect()
        };
        let mut by_port =
            Vec::from_iter(rows().flat_map(|(id, row)| row.ports.iter().map(move |&port| (port, id))));
        by_port.sort_unstable();
        let by_first_byte =
            Direction::BOTH.map(|way| std::array::from_fn(|byte| starting_with(byte as u8, way)));
        Self { by_first_byte, by_port }
    }
}

/// `is_complete` says that the opening will not grow.
pub(crate) fn recognise(transport: Transport, opening: Opening<'_>, is_complete: bool) -> Recognition {
    let (index, port) = (&INDEXES[transport as usize], opening.server_port);
    let Some(&first) = opening.bytes.first() else { return Recognition::Failed };
    let by_byte = &index.by_first_byte[opening.direction.index()][usize::from(first)];
    let by_port = index.by_port[index.by_port.partition_point(|row| row.0 < port)..].iter();
    let mut protocols = Protocols::from_iter(by_port.take_while(|row| row.0 == port).map(|row| row.1));
    if protocols.is_empty() {
        return ask(by_byte, transport, opening, is_complete);
    }
    // A datagram has fewer marks than a stream's opening, so there the port's own protocols come first.
    for id in by_byte {
        if !protocols.contains(id) {
            protocols.push(*id);
        }
    }
    if transport == Transport::Tcp {
        protocols.sort_unstable();
    }
    ask(&protocols, transport, opening, is_complete)
}

fn ask(
    protocols: &[ProtocolId],
    transport: Transport,
    opening: Opening<'_>,
    is_complete: bool,
) -> Recognition {
    let mut recognition = Recognition::Failed;
    for &id in protocols {
        match recognizer(id, transport).map_or(Verdict::No, |row| (row.probe)(opening)) {
            Verdict::Yes => return Recognition::Found(id),
            Verdict::NeedMore if !is_complete => return Recognition::Pending,
            Verdict::IfPeerAgrees => recognition = Recognition::Pending,
            Verdict::NeedMore | Verdict::No => {}
        }
    }
    recognition
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_index_leaves_out_no_probe_that_a_first_byte_or_a_port_could_satisfy() {
        let all = Vec::from_iter(ProtocolId::all());
        for (server_port, first) in (1..1100).flat_map(|port| (0..=u8::MAX).map(move |first| (port, first))) {
            for direction in Direction::BOTH {
                let opening = Opening { bytes: &[first], direction, server_port };
                assert_eq!(
                    recognise(Transport::Tcp, opening, false),
                    ask(&all, Transport::Tcp, opening, false)
                );
            }
        }
    }

    #[test]
    fn ciphertext_is_shown_to_few_probes() {
        let asked = INDEXES[0].by_first_byte.as_flattened().iter().map(SmallVec::len).sum::<usize>();
        assert!(asked < 2 * 512, "{asked}");
    }
}
