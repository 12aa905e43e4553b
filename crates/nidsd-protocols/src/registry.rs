//! The list of protocols, and look-ups in it.

use std::sync::LazyLock;

use nidsd_types::{AppProtocol, Directions};

use crate::buffer::{BufferId, BufferKind, BufferSet, BufferSpec};
use crate::common;
use crate::keyword::FieldKeyword;
use crate::output::{Config, ProtocolId, ProtocolLimits, Wanted};
use crate::parser_option::Parsers;
use crate::recognition::Recognizers;
use crate::spec::ProtocolSpec;

macro_rules! registry {
    ($($module:ident: $($spec:ident),+;)*) => {
        const SPECS: &[&ProtocolSpec] = &[$($(&crate::$module::$spec,)+)*];

        /// Each protocol's folder, with its sample conversations.
        #[cfg(feature = "samples")]
        pub const SAMPLES: &[(&str, fn() -> Vec<crate::sample::Case>)] =
            &[$((stringify!($module), crate::$module::samples::cases)),*];
    };
}

// The first probe that says yes wins, so stronger ones come before weaker ones.
registry! {
    tls: SPEC;
    sip: SPEC;
    http2: SPEC;
    doh2: SPEC;
    http: SPEC;
    websocket: SPEC;
    ssh: SPEC;
    smb: SPEC;
    ftp: SPEC, DATA_SPEC;
    smtp: SPEC;
    mailbox: IMAP_SPEC;
    pop3: SPEC;
    dcerpc: SPEC;
    nfs: SPEC;
    rfb: SPEC;
    s7commplus: SPEC;
    mms: SPEC;
    rdp: SPEC;
    mqtt: SPEC;
    pgsql: SPEC;
    telnet: SPEC;
    ldap: SPEC;
    dnp3: SPEC;
    enip: SPEC;
    modbus: SPEC;
    iec104: SPEC;
    bittorrent_dht: SPEC;
    mdns: SPEC;
    ike: SPEC;
    snmp: SPEC;
    ntp: SPEC;
    tftp: SPEC, DATA_SPEC;
    dns: SPEC;
    quic: SPEC;
    dhcp: SPEC;
    krb5: SPEC;
}

impl ProtocolId {
    pub const COUNT: usize = SPECS.len();

    pub fn all() -> impl Iterator<Item = Self> + Clone {
        (0..Self::COUNT).map(Self::at)
    }

    /// The protocol whose own name this is.
    pub const fn named(name: &str) -> Option<Self> {
        let mut at = 0;
        while at < Self::COUNT {
            if SPECS[at].names.name.eq_ignore_ascii_case(name) {
                return Some(Self::at(at));
            }
            at += 1;
        }
        None
    }

    #[inline]
    pub const fn spec(self) -> &'static ProtocolSpec {
        SPECS[self.index()]
    }

    pub const fn name(self) -> &'static str {
        self.spec().names.name
    }

    /// Every buffer that it fills.
    pub fn buffers(self) -> impl Iterator<Item = Buffer> {
        let spec = self.spec();
        let own = spec.buffers.iter().map(|buffer| buffer.id);
        [common::EVENT, common::FRAME, common::FRAME_TYPE]
            .into_iter()
            .chain(spec.shares.iter())
            .chain(own)
            .map(move |id| self.buffer(id))
    }

    /// The buffer that has this id in it.
    pub const fn buffer(self, id: BufferId) -> Buffer {
        match (self.spec().buffers, self.spec().extends) {
            _ if id.0 < common::END => Buffer::common(id),
            ([first, ..], Some(parent)) if id.0 < first.id.0 => {
                Self::named(parent.names.name).expect("it is registered").buffer(id)
            }
            _ => Buffer { owner: self, id },
        }
    }
}

impl From<ProtocolId> for AppProtocol {
    #[inline]
    fn from(id: ProtocolId) -> Self {
        Self::new(&id.spec().names)
    }
}

/// A set of protocols.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ProtocolSet([u64; ProtocolId::COUNT.div_ceil(64)]);

impl ProtocolSet {
    pub fn all() -> Self {
        ProtocolId::all().collect()
    }

    /// The protocols that a name covers in a rule's header or `service:`.
    pub fn named(name: &str) -> Option<Self> {
        let is_covered = |id: &ProtocolId| {
            let ProtocolSpec { names, aliases, covered_by, .. } = id.spec();
            [names.name, names.in_snort].iter().chain(*aliases).chain(*covered_by).any(|&own| own == name)
        };
        Some(ProtocolId::all().filter(is_covered).collect()).filter(|set: &Self| !set.is_empty())
    }

    #[inline]
    pub fn insert(&mut self, id: ProtocolId) {
        self.0[id.index() / 64 % self.0.len()] |= 1 << (id.index() % 64);
    }

    #[inline]
    pub fn contains(self, id: ProtocolId) -> bool {
        self.0[id.index() / 64 % self.0.len()] >> (id.index() % 64) & 1 != 0
    }

    pub fn is_empty(self) -> bool {
        self == Self::default()
    }

    #[must_use]
    pub fn intersection(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & other.0[word]))
    }

    pub fn iter(self) -> impl Iterator<Item = ProtocolId> {
        let mut words = self.0;
        std::iter::from_fn(move || {
            let (nth, word) = words.iter_mut().enumerate().find(|(_, word)| **word != 0)?;
            let bit = word.trailing_zeros() as usize;
            *word &= *word - 1;
            Some(ProtocolId::at(64 * nth + bit))
        })
    }
}

impl FromIterator<ProtocolId> for ProtocolSet {
    fn from_iter<I: IntoIterator<Item = ProtocolId>>(ids: I) -> Self {
        let mut set = Self::default();
        ids.into_iter().for_each(|id| set.insert(id));
        set
    }
}

/// A buffer as rules name it: one of all protocols'.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Buffer {
    /// The protocol that declares it, or one past the last for a common buffer.
    owner: ProtocolId,
    id: BufferId,
}

/// By owner and id, the protocols that fill a buffer.
static FILLERS: LazyLock<Vec<[ProtocolSet; BufferId::COUNT]>> = LazyLock::new(|| {
    let mut fillers = vec![[ProtocolSet::default(); _]; ProtocolId::COUNT + 1];
    for protocol in ProtocolId::all() {
        protocol
            .buffers()
            .for_each(|Buffer { owner, id }| fillers[owner.index()][id.index()].insert(protocol));
    }
    fillers
});

impl Buffer {
    const NO_OWNER: ProtocolId = ProtocolId::at(ProtocolId::COUNT);

    /// One of [`common`]'s.
    pub const fn common(id: BufferId) -> Self {
        Self { owner: Self::NO_OWNER, id }
    }

    pub fn all() -> impl Iterator<Item = Self> {
        let own =
            |owner: ProtocolId| owner.spec().buffers.iter().map(move |spec| Self { owner, id: spec.id });
        common::SET.iter().map(Self::common).chain(ProtocolId::all().flat_map(own))
    }

    pub fn named(keyword: &str) -> Option<Self> {
        Self::all().find(|buffer| buffer.spec().names.contains(&keyword))
    }

    #[inline(always)]
    pub const fn id(self) -> BufferId {
        self.id
    }

    /// `None` for a common buffer.
    pub fn owner(self) -> Option<ProtocolId> {
        Some(self.owner).filter(|&owner| owner != Self::NO_OWNER)
    }

    #[inline]
    pub fn spec(self) -> &'static BufferSpec {
        let declared = self.owner().map_or(common::ALL, |owner| owner.spec().buffers);
        &declared[self.id.index() - declared[0].id.index()]
    }

    pub fn name(self) -> &'static str {
        self.spec().names[0]
    }

    pub fn kind(self) -> BufferKind {
        self.spec().kind
    }

    pub fn directions(self) -> Directions {
        self.spec().directions
    }

    /// The protocols that fill it.
    pub fn protocols(self) -> ProtocolSet {
        FILLERS[self.owner.index()][self.id.index()]
    }

    /// Every word that it can hold.
    pub fn words(self) -> impl Iterator<Item = &'static str> {
        let events = SPECS.iter().filter(move |_| self.id == common::EVENT).flat_map(|spec| spec.events);
        self.spec().words.iter().chain(events).copied()
    }

    /// The buffers that hold the same thing as Snort normalises it.
    pub fn snort_forms(self) -> impl Iterator<Item = Self> {
        self.spec().snort_forms.iter().map(move |&id| Self { id, ..self })
    }
}

/// Every keyword that has a syntax of its own, with its buffer.
pub fn field_keywords() -> impl Iterator<Item = (&'static FieldKeyword, Buffer)> {
    let own =
        |id: ProtocolId| id.spec().keywords.iter().map(move |keyword| (keyword, id.buffer(keyword.buffer)));
    let common = common::KEYWORDS.iter().map(|keyword| (keyword, Buffer::common(keyword.buffer)));
    common.chain(ProtocolId::all().flat_map(own))
}

impl Config {
    /// Has each protocol build the buffers that `wanted` gives for it, with no limit on bodies.
    pub fn new(wanted: impl Fn(ProtocolId) -> BufferSet) -> Self {
        let is_text = |buffer: &Buffer| matches!(buffer.kind(), BufferKind::Bytes | BufferKind::Internal);
        let of = |protocol: ProtocolId| Wanted {
            buffers: wanted(protocol),
            frames: 0,
            events: u64::MAX,
            texts: protocol.buffers().filter(is_text).map(Buffer::id).collect(),
        };
        Self {
            wanted: ProtocolId::all().map(of).collect(),
            body_limit: usize::MAX,
            arena_limit: 1 << 30,
            usual_arena: usize::MAX,
            large_batch: Default::default(),
            limits: ProtocolLimits::default(),
            files: Default::default(),
            parsers: Parsers::default(),
            recognizers: Recognizers::of(&Parsers::default()),
        }
    }

    pub fn set_parsers(&mut self, parsers: &Parsers) {
        (self.parsers, self.recognizers) = (parsers.clone(), Recognizers::of(parsers));
    }

    /// Lets parsers save the work of finding the other anomalies. They may still raise them.
    pub fn want_events(&mut self, is_wanted: impl Fn(&str) -> bool) {
        for protocol in ProtocolId::all() {
            let wanted = (0..u64::BITS).zip(protocol.spec().events).filter(|(_, name)| is_wanted(name));
            self.wanted[protocol.index()].events = wanted.map(|(at, _)| 1 << at).sum();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_belongs_to_one_buffer_and_an_id_to_one_buffer_of_a_protocol() {
        for buffer in Buffer::all() {
            assert_eq!(buffer.spec().id, buffer.id());
            assert!(buffer.spec().names.iter().all(|name| Buffer::named(name) == Some(buffer)), "{buffer:?}");
        }
        for protocol in ProtocolId::all() {
            let ids: BufferSet = protocol.buffers().map(Buffer::id).collect();
            assert_eq!(ids.iter().count(), protocol.buffers().count(), "{}", protocol.name());
        }
    }

    #[test]
    fn a_shared_buffer_knows_who_fills_it() {
        let fillers =
            |name| Vec::from_iter(Buffer::named(name).unwrap().protocols().iter().map(ProtocolId::name));
        assert_eq!(fillers("http.uri"), ["http2", "http"]);
        assert_eq!(fillers("http.start"), ["http"]);
        assert_eq!(fillers("ja3.hash"), ["tls", "quic"]);
        assert_eq!(fillers("tls.sni"), ["tls"]);
    }
}
