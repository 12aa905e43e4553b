//! Runs a conversation through a session.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use nidsd_protocols::common::OF_WHOLE_FILES;
use nidsd_protocols::sample::{Case, Step};
use nidsd_protocols::{
    Buffer, Config, Expectation, OVERLAP, Output, Parsed, ProtocolId, Session, Transport, ValueInfo,
};
use nidsd_types::{Counters, Direction};

/// One direction of a transaction.
#[derive(Debug, Default, PartialEq)]
pub struct Message {
    pub is_cut: bool,
    /// Each buffer's values, in order.
    pub values: BTreeMap<Buffer, Vec<(Vec<u8>, ValueInfo)>>,
    /// The values whose last piece is still to come.
    open: BTreeMap<Buffer, Vec<u8>>,
    has_ended: bool,
}

/// What a session made of a conversation.
#[derive(Debug, Default, PartialEq)]
pub struct Outcome {
    pub messages: BTreeMap<(u64, Direction), Message>,
    /// Every value, in the order in which they ended.
    values: BTreeMap<Buffer, Vec<Vec<u8>>>,
    pub counters: Counters,
    pub expectations: Vec<Expectation>,
    pub protocol: Option<ProtocolId>,
    pub is_encrypted: bool,
}

impl Outcome {
    pub fn values(&self, buffer: Buffer) -> &[Vec<u8>] {
        self.values.get(&buffer).map_or(&[], Vec::as_slice)
    }

    pub fn buffers(&self) -> impl Iterator<Item = Buffer> {
        self.values.keys().copied()
    }

    fn add(&mut self, parsed: &Parsed, name: &str) {
        assert!(parsed.bytes.starts_with(OTHER_FLOWS), "{name}: the arena is append-only");
        let owned: usize = parsed.parts.iter().map(|part| part.fields.len()).sum();
        assert_eq!(owned, parsed.fields.len(), "{name}: a field outside every part");
        for part in &parsed.parts {
            let message = self.messages.entry((part.transaction, part.direction)).or_default();
            assert!(!message.has_ended, "{name}: a part after the last of {}", part.transaction);
            (message.has_ended, message.is_cut) = (part.last, message.is_cut || part.is_cut);
            for field in &parsed.fields[part.fields.start as usize..part.fields.end as usize] {
                let (buffer, bytes) = (part.protocol.buffer(field.buffer), &parsed.bytes[field.range()]);
                assert!(
                    buffer.protocols().contains(part.protocol),
                    "{name}: {} is not declared",
                    buffer.name()
                );
                message.values.entry(buffer).or_default().push((bytes.to_vec(), field.info));
                self.values.entry(buffer).or_default().push(bytes.to_vec());
            }
            for (piece, id) in
                part.piece.iter().flat_map(|piece| piece.buffers.iter().map(move |id| (piece, id)))
            {
                let buffer = part.protocol.buffer(id);
                assert!(buffer.spec().is_streamed, "{name}: {} came in pieces", buffer.name());
                assert_eq!(message.open.contains_key(&buffer), !piece.is_first, "{name}");
                let (start, end) = (piece.bytes.start as usize, piece.bytes.end as usize);
                let value = message.open.entry(buffer).or_default();
                let overlap = if start == end { 0 } else { value.len().min(OVERLAP) };
                assert_eq!(
                    parsed.bytes[start - usize::from(piece.overlap)..start],
                    value[value.len() - overlap..]
                );
                value.extend_from_slice(&parsed.bytes[start..end]);
                if let Some(value) = piece.is_last.then(|| message.open.remove(&buffer)).flatten() {
                    message.values.entry(buffer).or_default().push((value.clone(), piece.info));
                    self.values.entry(buffer).or_default().push(value);
                }
            }
            assert!(!part.last || message.open.is_empty(), "{name}: a value outlives its message");
        }
        assert!(
            self.messages.values().all(|message| message.has_ended),
            "{name}: a message has no last part"
        );
    }
}

fn shown(values: &[Vec<u8>]) -> Vec<String> {
    values.iter().map(|value| value.escape_ascii().to_string()).collect()
}

fn wanting(is_wanted: impl Fn(&Buffer) -> bool) -> Config {
    Config::new(|protocol| protocol.buffers().filter(&is_wanted).map(Buffer::id).collect())
}

// Made once, since that takes longer than most conversations do.
static ALL_BUFFERS: LazyLock<Config> = LazyLock::new(|| wanting(|_| true));
static WITHIN_BODY_LIMIT: LazyLock<Config> =
    LazyLock::new(|| wanting(|buffer| !OF_WHOLE_FILES.contains(buffer.id())));

const OTHER_FLOWS: &[u8] = b"other flows";

pub fn apply(step: &Step, session: &mut Session, out: &mut Output<'_>) {
    match step {
        Step::Bytes(direction, bytes) => {
            // As in a batch, most input lies in the arena already.
            out.input_at = (bytes.len() % 4 != 0).then_some(out.bytes.len() as u32);
            out.bytes.extend_from_slice(bytes);
            session.feed(*direction, bytes, out);
        }
        Step::Gap(direction, length) => session.gap(*direction, *length, out),
    }
}

/// What can be done with a [`Case`].
pub trait Run {
    fn session(&self) -> Session;
    /// Its limits, with the buffers that `is_wanted` picks.
    fn config(&self, is_wanted: impl Fn(&Buffer) -> bool) -> Config;
    /// `config`, with its limits.
    fn limit(&self, config: Config) -> Config;
    /// Calls `watch` after each step. Both directions are closed twice at the end.
    fn run_with(&self, config: &Config, watch: impl FnMut(&Session)) -> Outcome;
    /// Panics unless it gives what it states.
    fn check(&self);
    /// Panics unless the outcome is the same when the streams come in pieces of the given lengths.
    fn assert_same_when_cut(&self, next_length: impl FnMut() -> usize);

    /// Wants every buffer, but those that lift the limit on bodies only if the case names one of them.
    fn run_watching(&self, watch: impl FnMut(&Session)) -> Outcome;

    fn run(&self) -> Outcome {
        self.run_watching(|_| {})
    }
}

impl Run for Case {
    fn session(&self) -> Session {
        self.announced_by.clone().map_or_else(|| Session::new(self.transport, self.port), Session::expected)
    }

    fn config(&self, is_wanted: impl Fn(&Buffer) -> bool) -> Config {
        self.limit(wanting(is_wanted))
    }

    fn limit(&self, mut config: Config) -> Config {
        (config.body_limit, config.limits) = (self.body_limit, self.limits);
        config.set_parsers(&self.parsers);
        // A copy shares the ranges of files that it has seen.
        config.files = Default::default();
        config
    }

    fn run_with(&self, config: &Config, mut watch: impl FnMut(&Session)) -> Outcome {
        let (mut session, mut parsed) =
            (self.session(), Parsed { bytes: OTHER_FLOWS.into(), ..Parsed::default() });
        let out = &mut parsed.output(config);
        for step in &self.steps {
            apply(step, &mut session, out);
            watch(&session);
        }
        let mut outcome = Outcome { is_encrypted: session.is_encrypted(), ..Outcome::default() };
        Direction::BOTH.repeat(2).into_iter().for_each(|direction| session.close(direction, false, out));
        outcome.add(&parsed, self.name);
        Outcome {
            protocol: session.protocol(),
            counters: parsed.counters,
            expectations: parsed.expectations,
            ..outcome
        }
    }

    fn run_watching(&self, watch: impl FnMut(&Session)) -> Outcome {
        let is_examined = self.expected.iter().any(|&(_, id, _)| OF_WHOLE_FILES.contains(id));
        self.run_with(
            &self.limit(Config::clone(if is_examined { &ALL_BUFFERS } else { &WITHIN_BODY_LIMIT })),
            watch,
        )
    }

    fn check(&self) {
        let (outcome, name) = (self.run(), self.name);

        assert_eq!(outcome.protocol.map(ProtocolId::name), self.protocol, "{name}");
        assert_eq!(outcome.is_encrypted, self.is_encrypted, "{name}");
        for (protocol, id, values) in &self.expected {
            let Some(buffer) = ProtocolId::named(protocol).map(|protocol| protocol.buffer(*id)) else {
                assert!(values.is_empty() && outcome.buffers().all(|buffer| buffer.id() != *id), "{name}");
                continue;
            };
            assert_eq!(shown(outcome.values(buffer)), shown(values), "{name}: {}", buffer.name());
        }
        for &(counter, total) in &self.counts {
            assert_eq!(outcome.counters[counter], total, "{name}: {counter:?}");
        }
    }

    fn assert_same_when_cut(&self, next_length: impl FnMut() -> usize) {
        let whole = self.run();
        if self.transport == Transport::Tcp {
            let (cut, name) = (self.cut(next_length).run(), self.name);
            if cut == whole {
                return;
            }
            for buffer in Buffer::all().filter(|&buffer| cut.values(buffer) != whole.values(buffer)) {
                let [cut, whole] = [&cut, &whole].map(|outcome| shown(outcome.values(buffer)));
                assert_eq!(cut, whole, "{name}: {} in pieces, then whole", buffer.name());
            }
            for (counter, count) in cut.counters.iter() {
                assert_eq!(count, whole.counters[counter], "{name}: {counter:?} in pieces, then whole");
            }
            for (cut, whole) in cut.messages.iter().zip(&whole.messages) {
                assert_eq!(cut, whole, "{name}: in pieces, then whole");
            }
            panic!("{name}: the outcomes differ");
        }
    }
}
