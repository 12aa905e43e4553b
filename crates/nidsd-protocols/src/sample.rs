//! A conversation as data, with what a session must make of it. `nidsd-conversations` runs them.

use nidsd_types::{Counter, Direction};

use crate::buffer::BufferId;
use crate::expectation::{Expectation, Transport};
use crate::output::ProtocolLimits;
use crate::parser_option::Parsers;

#[derive(Clone, Debug)]
pub enum Step {
    Bytes(Direction, Vec<u8>),
    Gap(Direction, u64),
}

#[derive(Clone, Debug)]
pub struct Case {
    pub name: &'static str,
    pub transport: Transport,
    pub port: u16,
    pub announced_by: Option<Expectation>,
    pub steps: Vec<Step>,
    pub body_limit: usize,
    pub limits: ProtocolLimits,
    pub parsers: Parsers,
    /// The name of the protocol that the flow must end in.
    pub protocol: Option<&'static str>,
    /// Each buffer with the name of a protocol that it is in, and its values.
    pub expected: Vec<(&'static str, BufferId, Vec<Vec<u8>>)>,
    pub counts: Vec<(Counter, u64)>,
    pub is_encrypted: bool,
}

impl Case {
    pub fn tcp(name: &'static str, port: u16, protocol: impl Into<Option<&'static str>>) -> Self {
        Self {
            name,
            transport: Transport::Tcp,
            port,
            announced_by: None,
            steps: Vec::new(),
            body_limit: 100 << 10,
            limits: ProtocolLimits::default(),
            parsers: Parsers::default(),
            protocol: protocol.into(),
            expected: Vec::new(),
            counts: Vec::new(),
            is_encrypted: false,
        }
    }

    pub fn udp(name: &'static str, port: u16, protocol: impl Into<Option<&'static str>>) -> Self {
        Self { transport: Transport::Udp, ..Self::tcp(name, port, protocol) }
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

    pub fn body_limit(self, body_limit: usize) -> Self {
        Self { body_limit, ..self }
    }

    /// Sets a parser's limit, such as `mqtt.max-msg-length`.
    pub fn with_option(mut self, key: &str, limit: usize) -> Self {
        let (protocol, name) = key.split_once('.').expect("the key names its protocol");
        self.parsers.set_limit(protocol, name, limit).expect("the protocol has it");
        self
    }

    /// These are all of the buffer's values in the flow, in order.
    pub fn gives<V: AsRef<[u8]>>(self, buffer: BufferId, values: impl IntoIterator<Item = V>) -> Self {
        let protocol = self.protocol.unwrap_or_default();
        self.gives_in(protocol, buffer, values)
    }

    /// The same, for a buffer of another protocol than the flow ends in.
    pub fn gives_in<V: AsRef<[u8]>>(
        mut self,
        protocol: &'static str,
        buffer: BufferId,
        values: impl IntoIterator<Item = V>,
    ) -> Self {
        self.expected.push((
            protocol,
            buffer,
            values.into_iter().map(|value| value.as_ref().to_vec()).collect(),
        ));
        self
    }

    pub fn gives_numbers(self, buffer: BufferId, values: impl IntoIterator<Item = u64>) -> Self {
        self.gives(buffer, values.into_iter().map(u64::to_be_bytes))
    }

    /// For a flow that ends in no protocol, no protocol's buffer of that id has a value.
    pub fn lacks(self, buffer: BufferId) -> Self {
        self.gives_numbers(buffer, [])
    }

    pub fn counts(mut self, counter: Counter, total: u64) -> Self {
        self.counts.push((counter, total));
        self
    }

    pub fn ends_encrypted(self) -> Self {
        Self { is_encrypted: true, ..self }
    }

    /// The same conversation, with its bytes in pieces of the given lengths.
    pub fn cut(&self, mut next_length: impl FnMut() -> usize) -> Self {
        let mut steps = Vec::new();
        for step in &self.steps {
            let Step::Bytes(direction, bytes) = step else {
                steps.push(step.clone());
                continue;
            };
            let mut rest = bytes.as_slice();
            while !rest.is_empty() {
                let piece;
                (piece, rest) = rest.split_at(next_length().min(rest.len()));
                steps.push(Step::Bytes(*direction, piece.to_vec()));
            }
        }
        Self { steps, ..self.clone() }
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
