//! What a user may change about each protocol's parser. Settings, `suricata.yaml` and the manual follow from these.

use std::collections::{BTreeMap, BTreeSet};

use crate::expectation::Transport;
use crate::output::ProtocolId;

/// A limit of one parser, under the name that it has in `suricata.yaml`.
#[derive(Clone, Copy, Debug)]
pub struct ParserOption {
    /// Its name within its protocol.
    pub name: &'static str,
    /// What it does.
    pub help: &'static str,
    /// Its value while it is not set.
    pub default: usize,
    /// Suricata's default, where that is not nidsd's.
    pub suricata_default: Option<usize>,
}

#[doc(hidden)]
impl ParserOption {
    pub const fn new(name: &'static str, default: usize, help: &'static str) -> Self {
        Self { name, help, default, suricata_default: None }
    }

    pub const fn in_suricata(self, default: usize) -> Self {
        Self { suricata_default: Some(default), ..self }
    }
}

/// Which protocols are recognised, on which further ports, and their parsers' own limits.
///
/// Protocols go by the names that EVE gives them. An error says which name is unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Parsers {
    disabled: BTreeSet<(ProtocolId, Transport)>,
    ports: BTreeMap<ProtocolId, Vec<u16>>,
    limits: BTreeMap<(ProtocolId, &'static str), usize>,
    stream_depths: BTreeMap<ProtocolId, u64>,
}

fn protocol_named(name: &str) -> Result<ProtocolId, String> {
    ProtocolId::named(name).ok_or_else(|| {
        let known = Vec::from_iter(ProtocolId::all().map(ProtocolId::name));
        format!("`{name}` is none of {}", known.join(", "))
    })
}

impl Parsers {
    /// Every limit that a parser has, with its protocol.
    pub fn options() -> impl Iterator<Item = (&'static str, &'static ParserOption)> {
        ProtocolId::all().flat_map(|id| id.spec().options.iter().map(move |option| (id.name(), option)))
    }

    /// Says whether to recognise a protocol on a transport. Raw rules see its flows either way.
    pub fn set_enabled(&mut self, protocol: &str, over: Transport, is_enabled: bool) -> Result<(), String> {
        let key = (protocol_named(protocol)?, over);
        _ = if is_enabled { self.disabled.remove(&key) } else { self.disabled.insert(key) };
        Ok(())
    }

    /// Whether a protocol is left to be recognised on a transport.
    pub fn is_enabled(&self, protocol: &str, over: Transport) -> bool {
        ProtocolId::named(protocol).is_some_and(|id| self.allows(id, over))
    }

    /// Has these server ports count as the protocol's own too. On those, less is needed to recognise it.
    pub fn set_ports(&mut self, protocol: &str, ports: &[u16]) -> Result<(), String> {
        let id = protocol_named(protocol)?;
        let is_own = |port: &u16| {
            let mut rows = Transport::BOTH.into_iter().filter_map(|over| id.spec().recognizer(over));
            rows.all(|row| row.ports.is_empty() || row.ports.contains(port))
        };
        let added = Vec::from_iter(ports.iter().copied().filter(|port| !is_own(port)));
        _ = if added.is_empty() { self.ports.remove(&id) } else { self.ports.insert(id, added) };
        Ok(())
    }

    /// The ports that were added to a protocol's own.
    pub fn ports(&self, protocol: &str) -> &[u16] {
        ProtocolId::named(protocol).and_then(|id| self.ports.get(&id)).map_or(&[], Vec::as_slice)
    }

    /// Has a protocol's streams reassembled this far, where that is past the depth of all streams. 0 is no limit.
    pub fn set_stream_depth(&mut self, protocol: &str, depth: u64) -> Result<(), String> {
        self.stream_depths.insert(protocol_named(protocol)?, depth);
        Ok(())
    }

    /// The depth that was set for a protocol.
    pub fn stream_depth(&self, protocol: &str) -> Option<u64> {
        self.stream_depths.get(&ProtocolId::named(protocol)?).copied()
    }

    /// Whether a protocol has a depth of its own, and `offset` lies within it.
    #[doc(hidden)]
    #[cold]
    pub fn is_within_own_depth(&self, protocol: Option<ProtocolId>, offset: u64) -> bool {
        protocol.and_then(|id| self.stream_depths.get(&id)).is_some_and(|&depth| depth == 0 || offset < depth)
    }

    /// Sets one of [`Self::options`].
    pub fn set_limit(&mut self, protocol: &str, name: &str, limit: usize) -> Result<(), String> {
        let id = protocol_named(protocol)?;
        let option = id.spec().options.iter().find(|option| option.name == name);
        let option = option.ok_or_else(|| format!("{} has no setting `{name}`", id.name()))?;
        let key = (id, option.name);
        _ = if limit == option.default { self.limits.remove(&key) } else { self.limits.insert(key, limit) };
        Ok(())
    }

    /// The value of one of [`Self::options`].
    pub fn limit(&self, protocol: &str, option: &ParserOption) -> usize {
        ProtocolId::named(protocol).map_or(option.default, |id| self.limit_of(id, option))
    }

    #[inline]
    pub(crate) fn limit_of(&self, protocol: ProtocolId, option: &ParserOption) -> usize {
        self.limits.get(&(protocol, option.name)).copied().unwrap_or(option.default)
    }

    pub(crate) fn allows(&self, protocol: ProtocolId, over: Transport) -> bool {
        !self.disabled.contains(&(protocol, over))
    }

    pub(crate) fn changes_recognition(&self) -> bool {
        !self.disabled.is_empty() || !self.ports.is_empty()
    }
}
