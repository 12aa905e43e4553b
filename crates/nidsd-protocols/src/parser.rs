//! What every protocol module provides: a probe and a parser.

use nidsd_types::{Counter, Direction};

use crate::output::Sink;

/// The first bytes of one direction of a stream, or a datagram.
#[derive(Clone, Copy)]
pub(crate) struct Opening<'a> {
    pub bytes: &'a [u8],
    pub direction: Direction,
    pub server_port: u16,
}

/// A probe's answer. Any but `NeedMore` must hold for every longer opening too, or else recognition
/// would depend on where the stream was cut.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Yes,
    No,
    NeedMore,
    /// Too weak alone, but worth keeping in case the other direction is recognised.
    IfPeerAgrees,
}

impl Verdict {
    pub fn from_bool(is_match: bool) -> Self {
        if is_match { Self::Yes } else { Self::No }
    }

    /// Whether `bytes` starts with one of `prefixes`, in any case.
    pub fn from_prefixes(bytes: &[u8], prefixes: &[&str]) -> Self {
        let mut verdict = Self::No;
        let initial = bytes.first().map(u8::to_ascii_uppercase);
        let may_fit = |prefix: &&&str| {
            initial.is_none_or(|initial| prefix.as_bytes()[0].to_ascii_uppercase() == initial)
        };
        for prefix in prefixes.iter().filter(may_fit) {
            let shared = prefix.len().min(bytes.len());
            if bytes[..shared].eq_ignore_ascii_case(&prefix.as_bytes()[..shared]) {
                if shared == prefix.len() {
                    return Self::Yes;
                }
                verdict = Self::NeedMore;
            }
        }
        verdict
    }

    /// `other`'s verdict if this one is `Yes`.
    pub fn and_then(self, other: impl FnOnce() -> Self) -> Self {
        if self == Self::Yes { other() } else { self }
    }
}

/// Hands out a flow's transaction numbers, across changes of protocol.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Transactions {
    next: u64,
    /// Carried along, so that a change of protocol doesn't renew the allowance for decompression.
    pub decompressed: usize,
}

impl Transactions {
    pub fn open(&mut self, sink: &mut Sink<'_>) -> u64 {
        sink.count(Counter::Transactions, 1);
        self.next += 1;
        self.next - 1
    }

    /// Passes over numbers that a copy has handed out.
    pub fn skip(&mut self, count: u64) {
        self.next += count;
    }

    /// Makes the fields added so far a transaction of their own.
    pub fn emit(&mut self, direction: Direction, sink: &mut Sink<'_>) {
        let transaction = self.open(sink);
        sink.end_part(transaction, direction, true);
    }
}

/// An HTTP/1 request that asks for an answer in HTTP/2.
pub(crate) struct UpgradeRequest {
    pub method: Vec<u8>,
    pub target: Vec<u8>,
    pub host: Option<Vec<u8>>,
}

impl UpgradeRequest {
    pub fn memory(&self) -> usize {
        size_of::<Self>() + self.method.len() + self.target.len() + self.host.as_ref().map_or(0, Vec::len)
    }
}

/// A parser's word that the flow goes on in another protocol.
pub(crate) struct Handover {
    /// How many bytes at the end of those just fed belong to the next protocol.
    pub unread: usize,
    /// What the other direction has sent of the next protocol already.
    pub early: Vec<u8>,
    /// The next protocol's name. `None` has it recognised by content.
    pub next: Option<&'static str>,
    /// The request that asked for the change, if the next protocol answers it.
    pub request: Option<Box<UpgradeRequest>>,
    pub transactions: Transactions,
}

impl Handover {
    pub fn to_unknown(unread: usize, transactions: Transactions) -> Self {
        Self { unread, early: Vec::new(), next: None, request: None, transactions }
    }
}

/// The state of one flow in one protocol. A datagram parser needs only `feed` and `memory`.
pub(crate) trait Parser: Send {
    fn feed(&mut self, direction: Direction, bytes: &[u8], sink: &mut Sink<'_>) -> Option<Handover>;

    fn gap(&mut self, _direction: Direction, _length: u64, _sink: &mut Sink<'_>) {}

    fn close(&mut self, _direction: Direction, _sink: &mut Sink<'_>) {}

    /// The other side's next bytes were sent once it had this direction's up to `offset`, which are not all seen.
    fn note_unseen(&mut self, _direction: Direction, _offset: u64) {}

    /// Its first response answers this request, which was made in the protocol before it.
    fn inherit_request(&mut self, _request: &UpgradeRequest, _sink: &mut Sink<'_>) {}

    fn is_encrypted(&self) -> bool {
        false
    }

    /// True only of what [`crate::frames::follow`] makes.
    fn finds_frames(&self) -> bool {
        false
    }

    /// Heap bytes held, apart from the parser's own box.
    fn memory(&self) -> usize;
}

/// The engine keeps a transaction's parts until its last, so one with more goes on under a new number.
pub(crate) const PART_LIMIT: usize = 64;

/// The length of a gap whose size is not known, which no message outlasts.
pub(crate) const UNKNOWN_GAP: u64 = u64::MAX;

/// The one of two values that goes with `direction`.
pub(crate) fn by_direction<T>(direction: Direction, to_server: T, to_client: T) -> T {
    match direction {
        Direction::ToServer => to_server,
        Direction::ToClient => to_client,
    }
}
