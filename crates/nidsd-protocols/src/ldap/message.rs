//! One message (RFC 4511, section 4).

use crate::ber::{self, Element};

pub(super) mod operation {
    pub const BIND: u32 = 0;
    pub const BIND_RESPONSE: u32 = 1;
    pub const UNBIND: u32 = 2;
    pub const SEARCH: u32 = 3;
    pub const ENTRY: u32 = 4;
    pub const MODIFY: u32 = 6;
    pub const ADD: u32 = 8;
    pub const DELETE: u32 = 10;
    pub const RENAME: u32 = 12;
    pub const COMPARE: u32 = 14;
    pub const ABANDON: u32 = 16;
    pub const REFERENCE: u32 = 19;
    pub const EXTENDED: u32 = 23;
    pub const EXTENDED_RESPONSE: u32 = 24;
    pub const INTERMEDIATE: u32 = 25;
}
use operation::*;

pub(super) const SEQUENCE: u8 = 0x30;
/// The length of the shortest message, which is enough for any message's tag and length.
pub(super) const START_SIZE: usize = 7;
const START_TLS: &[u8] = b"1.3.6.1.4.1.1466.20037";

/// The whole length of the message that starts so.
pub(super) fn size(start: &[u8]) -> Option<usize> {
    let start = start.first_chunk::<START_SIZE>().filter(|start| start[0] == SEQUENCE)?;
    ber::claimed_size(start).filter(|&size| size >= START_SIZE)
}

/// Whether an operation is a request. `None` if it is unknown.
pub(super) fn is_request(operation: u32) -> Option<bool> {
    match operation {
        BIND | UNBIND | SEARCH | MODIFY | ADD | DELETE | RENAME | COMPARE | ABANDON | EXTENDED => Some(true),
        1..=15 | REFERENCE | EXTENDED_RESPONSE | INTERMEDIATE => Some(false),
        _ => None,
    }
}

#[derive(Clone, Copy)]
pub(super) struct Message<'a> {
    pub id: i32,
    pub operation: u32,
    pub is_request: bool,
    pub body: Element<'a>,
    pub controls: Option<Element<'a>>,
}

/// The start of every response that ends its request.
pub(super) struct Outcome<'a> {
    pub code: u32,
    pub matched_name: &'a [u8],
    pub message: &'a [u8],
}

impl<'a> Message<'a> {
    /// Reads a message even if its end is missing.
    pub fn parse(mut bytes: &'a [u8]) -> Option<Self> {
        let mut fields = Element::take(&mut bytes).filter(Element::is_sequence)?.children();
        let (id, body) = (fields.next()?.integer()?, fields.next()?);
        let operation = body.application_tag()?;
        let controls = fields.next().filter(|controls| controls.context_tag() == Some(0));
        Some(Self { id, operation, is_request: is_request(operation)?, body, controls })
    }

    /// Its body is whole, and starts as its operation requires.
    pub fn is_sound(self) -> bool {
        let has_start = match self.operation {
            UNBIND | ABANDON | EXTENDED | REFERENCE | INTERMEDIATE => true,
            _ => self.name().is_some(),
        };
        self.body.is_whole && has_start
    }

    /// Whether it is the last response to its request.
    pub fn is_final(self) -> bool {
        !self.is_request && !matches!(self.operation, ENTRY | REFERENCE | INTERMEDIATE)
    }

    pub fn outcome(self) -> Option<Outcome<'a>> {
        let mut fields = self.is_final().then(|| self.body.children())?;
        Some(Outcome {
            code: fields.next()?.number()?.cast_unsigned(),
            matched_name: fields.next()?.string()?,
            message: fields.next()?.contents(),
        })
    }

    /// The distinguished name that it is about.
    pub fn name(self) -> Option<&'a [u8]> {
        match self.operation {
            BIND => self.body.child(1)?.string(),
            DELETE => self.body.string(),
            SEARCH | ENTRY | MODIFY | ADD | RENAME | COMPARE => self.body.child(0)?.string(),
            _ => Some(self.outcome()?.matched_name),
        }
    }

    /// The items of its list: of the attributes that it asks for or has, or of its changes.
    pub fn items(self) -> impl Iterator<Item = Element<'a>> {
        let list = match self.operation {
            SEARCH => self.body.child(7),
            ENTRY | MODIFY | ADD => self.body.child(1),
            _ => None,
        };
        list.into_iter().flat_map(Element::children)
    }

    pub fn attribute_types(self) -> impl Iterator<Item = &'a [u8]> {
        let assertion = (self.operation == COMPARE).then(|| self.body.child(1)).flatten();
        self.items().chain(assertion).filter_map(move |item| match self.operation {
            SEARCH => item.string(),
            MODIFY => item.child(1)?.inner()?.string(),
            _ => item.inner()?.string(),
        })
    }

    /// The name of an extended request.
    pub fn extension(self) -> Option<&'a [u8]> {
        (self.operation == EXTENDED).then(|| self.body.tagged(0)?.string())?
    }

    pub fn asks_for_tls(self) -> bool {
        self.extension() == Some(START_TLS)
    }
}
