//! Conversations as data, and what a session makes of them.

use std::collections::HashMap;

use nidsd_protocols::{Config, Expectation, Output, Session};
use nidsd_types::{AppProtocol, Buffer, Counter, Counters, Direction, ValueInfo};

#[derive(Clone)]
pub enum Step {
    Bytes(Direction, Vec<u8>),
    Gap(Direction, u64),
}

impl Step {
    pub fn apply(&self, session: &mut Session, out: &mut Output<'_>) {
        match self {
            Self::Bytes(direction, bytes) => session.feed(*direction, bytes, out),
            Self::Gap(direction, length) => session.gap(*direction, *length, out),
        }
    }
}

/// A part with its values copied out: transaction, direction, last, fields.
pub type OwnedPart = (u64, Direction, bool, Vec<(Buffer, Vec<u8>)>);

#[derive(Debug, Default, PartialEq)]
pub struct Outcome {
    pub parts: Vec<OwnedPart>,
    /// For each field, in order.
    pub infos: Vec<ValueInfo>,
    pub counters: Counters,
    pub expectations: Vec<Expectation>,
    pub protocol: Option<AppProtocol>,
    pub is_encrypted: bool,
}

impl Outcome {
    pub fn values(&self, buffer: Buffer) -> Vec<Vec<u8>> {
        let fields = self.parts.iter().flat_map(|part| &part.3);
        fields.filter(|field| field.0 == buffer).map(|field| field.1.clone()).collect()
    }

    pub fn assert_every_side_ends_once(&self, name: &str) {
        let mut has_ended = HashMap::new();
        for (transaction, direction, last, _) in &self.parts {
            let earlier = has_ended.insert((transaction, direction.index()), *last);
            assert_ne!(earlier, Some(true), "{name}: a part after the last of {transaction} {direction:?}");
        }
        assert!(has_ended.values().all(|&last| last), "{name}: no last part in {has_ended:?}");
    }
}

#[derive(Clone)]
pub struct Case {
    pub name: &'static str,
    pub is_tcp: bool,
    pub steps: Vec<Step>,
    pub config: Config,
    pub expected: Vec<(Buffer, Vec<Vec<u8>>)>,
    pub announced_by: Option<Expectation>,
    pub port: u16,
    pub body_window: usize,
    protocol: Option<AppProtocol>,
    counts: Vec<(Counter, u64)>,
    is_encrypted: bool,
}

impl Case {
    pub fn tcp(name: &'static str, port: u16, protocol: impl Into<Option<AppProtocol>>) -> Self {
        Self {
            name,
            is_tcp: true,
            steps: Vec::new(),
            config: Config::default(),
            expected: Vec::new(),
            announced_by: None,
            port,
            body_window: 64 << 20,
            protocol: protocol.into(),
            counts: Vec::new(),
            is_encrypted: false,
        }
    }

    pub fn udp(name: &'static str, port: u16, protocol: impl Into<Option<AppProtocol>>) -> Self {
        Self { is_tcp: false, ..Self::tcp(name, port, protocol) }
    }

    pub fn step(mut self, step: Step) -> Self {
        self.steps.push(step);
        self
    }

    pub fn client(self, bytes: impl AsRef<[u8]>) -> Self {
        self.step(Step::Bytes(Direction::ToServer, bytes.as_ref().to_vec()))
    }

    pub fn server(self, bytes: impl AsRef<[u8]>) -> Self {
        self.step(Step::Bytes(Direction::ToClient, bytes.as_ref().to_vec()))
    }

    pub fn body_limit(mut self, limit: usize) -> Self {
        self.config.body_limit = limit;
        self
    }

    /// These are all of the buffer's values in the flow, in order.
    pub fn gives<V: AsRef<[u8]>>(mut self, buffer: Buffer, values: impl IntoIterator<Item = V>) -> Self {
        self.expected.push((buffer, values.into_iter().map(|value| value.as_ref().to_vec()).collect()));
        self
    }

    pub fn gives_numbers(self, buffer: Buffer, values: impl IntoIterator<Item = u64>) -> Self {
        self.gives(buffer, values.into_iter().map(u64::to_be_bytes))
    }

    pub fn lacks(self, buffer: Buffer) -> Self {
        self.gives_numbers(buffer, [])
    }

    pub fn counts(mut self, counter: Counter, total: u64) -> Self {
        self.counts.push((counter, total));
        self
    }

    pub fn ends_encrypted(self) -> Self {
        Self { is_encrypted: true, ..self }
    }

    pub fn session(&self) -> Session {
        match self.announced_by.clone() {
            Some(expectation) => Session::expected(expectation),
            None if self.is_tcp => Session::tcp(self.port),
            None => Session::udp(self.port),
        }
    }

    pub fn run(&self) -> Outcome {
        self.run_watching(|_| {})
    }

    /// Calls `watch` after each step. Both directions are closed twice at the end.
    pub fn run_watching(&self, mut watch: impl FnMut(&Session)) -> Outcome {
        let mut session = self.session();
        let mut outcome = Outcome::default();
        let (mut bytes, mut fields, mut parts) = (b"other flows".to_vec(), Vec::new(), Vec::new());
        let out = &mut Output {
            config: &self.config,
            body_window: self.body_window,
            stream_ends: [0; 2],
            bytes: &mut bytes,
            fields: &mut fields,
            parts: &mut parts,
            counters: &mut outcome.counters,
            expectations: &mut outcome.expectations,
        };
        for step in &self.steps {
            step.apply(&mut session, out);
            watch(&session);
        }
        outcome.is_encrypted = session.is_encrypted();
        Direction::BOTH.repeat(2).into_iter().for_each(|direction| session.close(direction, false, out));
        outcome.protocol = session.protocol();

        assert!(bytes.starts_with(b"other flows"), "{}: the arena is append-only", self.name);
        let owned: usize = parts.iter().map(|part| part.fields.len()).sum();
        assert_eq!(owned, fields.len(), "{}: a field outside every part", self.name);
        outcome.infos = fields.iter().map(|field| field.info).collect();
        for part in parts {
            let fields = fields[part.fields.start as usize..part.fields.end as usize].iter();
            let values =
                fields.map(|field| (field.buffer, bytes[field.start as usize..field.end as usize].to_vec()));
            outcome.parts.push((part.transaction, part.direction, part.last, values.collect()));
        }
        outcome
    }

    /// The outcome is well formed, and the same when the streams come in pieces of the given lengths.
    pub fn assert_same_when_cut(&self, next_length: impl FnMut() -> usize) {
        let whole = self.run();
        whole.assert_every_side_ends_once(self.name);
        if self.is_tcp {
            assert_eq!(self.cut(next_length).run(), whole, "{}: in pieces, then whole", self.name);
        }
    }

    pub fn cut(&self, mut next_length: impl FnMut() -> usize) -> Self {
        let mut steps = Vec::new();
        for step in &self.steps {
            let Step::Bytes(direction, bytes) = step else {
                steps.push(step.clone());
                continue;
            };
            let mut rest = bytes.as_slice();
            while !rest.is_empty() {
                let piece = rest.split_off(..next_length().min(rest.len())).unwrap();
                steps.push(Step::Bytes(*direction, piece.to_vec()));
            }
        }
        Self { steps, ..self.clone() }
    }

    pub fn check(&self) {
        let (outcome, name) = (self.run(), self.name);
        let shown = |values: &[Vec<u8>]| {
            values.iter().map(|value| value.escape_ascii().to_string()).collect::<Vec<_>>()
        };
        assert_eq!((outcome.protocol, outcome.is_encrypted), (self.protocol, self.is_encrypted), "{name}");
        for (buffer, values) in &self.expected {
            assert_eq!(shown(&outcome.values(*buffer)), shown(values), "{name}: {buffer:?}");
        }
        for &(counter, total) in &self.counts {
            assert_eq!(outcome.counters[counter], total, "{name}: {counter:?}");
        }
        outcome.assert_every_side_ends_once(name);
    }
}

/// Joins strings and byte strings.
#[macro_export]
macro_rules! bytes {
    ($($piece:expr),* $(,)?) => { [$(AsRef::<[u8]>::as_ref(&$piece)),*].concat() };
}

/// `body` behind its big-endian length of `width` bytes.
pub fn prefixed(width: usize, body: impl AsRef<[u8]>) -> Vec<u8> {
    bytes![&(body.as_ref().len() as u32).to_be_bytes()[4 - width..], body]
}
