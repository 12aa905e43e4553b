//! What is reported besides the fact that a rule matched.

use nidsd_protocols::{BufferSet, ProtocolId, ProtocolSet};

/// What alerts carry. None of it changes which alerts are raised.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reporting {
    /// The transaction, as its protocol's log shows it. On by default.
    pub context: bool,
    /// The payload or stream bytes.
    pub payload: bool,
    /// The frame.
    pub packet: bool,
    /// The bytes that matched.
    pub excerpts: bool,
    /// The events that are raised besides alerts.
    pub logs: Logs,
}

/// A set of kinds of event, by their names in EVE.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Logs {
    pub(crate) flow: bool,
    pub(crate) anomaly: bool,
    pub(crate) protocols: ProtocolSet,
}

impl Logs {
    const FLOW: (&str, &str) = ("flow", "A flow, when it ends");
    const ANOMALY: (&str, &str) = ("anomaly", "A limit that cut a flow's inspection short");

    /// Each kind's name, and what one event of it covers.
    pub fn kinds() -> Vec<(&'static str, &'static str)> {
        let records = ProtocolId::all().filter_map(|protocol| protocol.spec().record);
        let mut kinds = Vec::from_iter(
            records.map(|record| (record.kind.name, record.help)).chain([Self::FLOW, Self::ANOMALY]),
        );
        kinds.sort_unstable();
        kinds.dedup();
        kinds
    }

    /// The set with this kind too, or `None` if there is no such kind.
    pub fn with(mut self, name: &str) -> Option<Self> {
        let logs_as = |protocol: &ProtocolId| protocol.spec().record.is_some_and(|it| it.kind.name == name);
        ProtocolId::all().filter(logs_as).for_each(|protocol| self.protocols.insert(protocol));
        self.flow |= name == Self::FLOW.0;
        self.anomaly |= name == Self::ANOMALY.0;
        self.contains(name).then_some(self)
    }

    /// Whether it has the kind of this name.
    pub fn contains(&self, name: &str) -> bool {
        let mut records = self.protocols.iter().filter_map(|protocol| protocol.spec().record);
        (self.flow && name == Self::FLOW.0)
            || (self.anomaly && name == Self::ANOMALY.0)
            || records.any(|record| record.kind.name == name)
    }
}

impl Default for Reporting {
    fn default() -> Self {
        Self { context: true, payload: false, packet: false, excerpts: false, logs: Logs::default() }
    }
}

impl Reporting {
    /// By direction, the buffers that a protocol's records are made from, if an alert or a log may show them.
    pub(crate) fn kept(&self, protocol: ProtocolId) -> [BufferSet; 2] {
        let is_asked_for = self.context || self.logs.protocols.contains(protocol);
        protocol.spec().record.filter(|_| is_asked_for).map_or_else(Default::default, |record| record.buffers)
    }
}

/// The buffers that a protocol's parser must build for `reporting`, where rules read those in `read`.
pub fn reported_buffers(reporting: &Reporting, protocol: ProtocolId, read: BufferSet) -> BufferSet {
    let [requests, responses] = reporting.kept(protocol);
    let unlogged = protocol.spec().record.filter(|_| !reporting.logs.protocols.contains(protocol));
    if unlogged.is_some() && read.is_empty() && protocol.spec().is_parsed_on_demand {
        return BufferSet::NONE;
    }
    requests.union(responses).without(unlogged.map_or(BufferSet::NONE, |record| record.only_for_log))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_built_for_a_log_that_is_off() {
        let silent = Reporting { context: false, ..Reporting::default() };
        for (name, _) in Logs::kinds() {
            let reporting = Reporting { logs: Logs::default().with(name).unwrap(), ..silent };
            for protocol in ProtocolId::all() {
                let is_its_log = protocol.spec().record.is_some_and(|record| record.kind.name == name);
                let built = reported_buffers(&reporting, protocol, BufferSet::NONE);
                assert_eq!(!built.is_empty(), is_its_log, "{name}");
            }
        }
        assert_eq!(Logs::default().with("gopher"), None);
    }
}
