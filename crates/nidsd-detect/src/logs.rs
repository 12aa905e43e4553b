//! The kinds of event that can be raised besides alerts.

use nidsd_protocols::{ProtocolId, ProtocolSet};

macro_rules! logs {
    ($($kind:ident $help:literal;)*) => {
        /// A set of kinds of event, by their names in EVE.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct Logs {
            $(pub(crate) $kind: bool,)*
            pub(crate) protocols: ProtocolSet,
        }

        impl Logs {
            /// The kinds that belong to no one protocol.
            const GENERAL: &[(&str, &str)] = &[$((stringify!($kind), $help)),*];

            fn general(&mut self, name: &str) -> Option<&mut bool> {
                match name {
                    $(stringify!($kind) => Some(&mut self.$kind),)*
                    _ => None,
                }
            }
        }
    };
}

logs! {
    anomaly "A message that breaks its protocol, or a limit that cut a flow's inspection short";
    arp "An ARP request or reply";
    drop "Inline, a packet that is dropped";
    fileinfo "A file, when it ends";
    flow "A flow, when it ends";
    frame "A frame of a protocol, such as a TLS record. It is not among `all`";
    metadata "A packet from which a `pcre` has captured a `pkt` variable";
    netflow "One direction of a flow, when that ends";
    packet "A packet that a rule's `tag` asks for";
}

impl Logs {
    /// Each kind's name, and what one event of it covers.
    pub fn kinds() -> Vec<(&'static str, &'static str)> {
        let records = ProtocolId::all().filter_map(|protocol| protocol.spec().record);
        let mut kinds = Vec::from_iter(records.map(|record| (record.kind.name, record.help)));
        kinds.extend(Self::GENERAL);
        kinds.sort_by_key(|&(name, _)| name);
        kinds.dedup_by_key(|&mut (name, _)| name);
        kinds
    }

    /// Every kind but `frame`, which repeats most of the traffic several times over.
    pub fn all() -> Self {
        Self::default().with_each(|name| name != "frame")
    }

    /// The kinds that either set has.
    #[must_use]
    pub fn union(self, other: Self) -> Self {
        self.with_each(|name| other.contains(name))
    }

    fn with_each(self, is_wanted: impl Fn(&str) -> bool) -> Self {
        let names = Self::kinds().into_iter().map(|(name, _)| name).filter(|name| is_wanted(name));
        names.fold(self, |logs, name| logs.with(name).unwrap_or(logs))
    }

    /// The set with this kind too, or `None` if there is no such kind.
    pub fn with(mut self, name: &str) -> Option<Self> {
        protocols_logged_as(name).for_each(|protocol| self.protocols.insert(protocol));
        self.general(name).into_iter().for_each(|is_on| *is_on = true);
        self.contains(name).then_some(self)
    }

    /// Whether it has the kind of this name.
    pub fn contains(&self, name: &str) -> bool {
        match { *self }.general(name) {
            Some(is_on) => *is_on,
            None => protocols_logged_as(name).any(|protocol| self.protocols.contains(protocol)),
        }
    }

    /// Whether an event would miss a packet that carries nothing for rules.
    pub(crate) fn counts_every_packet(&self) -> bool {
        self.flow || self.netflow || self.packet
    }
}

pub(crate) fn protocols_logged_as(name: &str) -> impl Iterator<Item = ProtocolId> {
    ProtocolId::all().filter(move |protocol| protocol.spec().record.is_some_and(|it| it.kind.name == name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_has_the_kinds_that_were_added_and_no_other() {
        let only = |name| Logs::default().with(name).unwrap();
        for (name, _) in Logs::kinds() {
            assert_eq!(Logs::all().contains(name), name != "frame");
            assert!(Logs::kinds().iter().all(|&(other, _)| only(name).contains(other) == (name == other)));
        }
        assert_eq!(Some(only("arp").union(only("dns"))), only("dns").with("arp"));
        assert_eq!(Logs::default().with("gopher"), None);
    }
}
