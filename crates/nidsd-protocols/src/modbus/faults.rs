//! What is wrong with a message, alone or as the response to a request.

use super::message::{Block, Body, EXCEPTION, LENGTHS, Message, WRITE_COIL, Write};

pub(super) const VALUE: u8 = 1;
pub(super) const LENGTH: u8 = 1 << 1;
pub(super) const EXCEPTION_CODE: u8 = 1 << 2;
pub(super) const FUNCTION_CODE: u8 = 1 << 3;
pub(super) const PROTOCOL_ID: u8 = 1 << 4;

const ON: u16 = 0xff00;

/// What a request's response must hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reply {
    Anything,
    /// This many bytes of values.
    Values(usize),
    /// These numbers of the request.
    Echo([u16; 3]),
}

/// The reply that a request asks for, or that a response is.
pub(super) fn reply(message: &Message<'_>) -> Reply {
    match message.body() {
        Some(Body::Read(block) | Body::ReadWrite(block, _)) => Reply::Values(message.size_of(block.quantity)),
        Some(Body::Values(values)) => Reply::Values(values.len()),
        Some(Body::WriteOne(address, value)) => Reply::Echo([address, value, 0]),
        Some(Body::Write(Write { block, .. })) => Reply::Echo([block.address, block.quantity, 0]),
        Some(Body::Mask(address, and, or)) => Reply::Echo([address, and, or]),
        _ => Reply::Anything,
    }
}

fn flag(fault: u8, is_present: bool) -> u8 {
    if is_present { fault } else { 0 }
}

/// `expected` is what the request asked for, if the message is its response.
pub(super) fn of(message: &Message<'_>, expected: Reply) -> u8 {
    let of_header = flag(PROTOCOL_ID, message.protocol != 0);
    if !LENGTHS.contains(&message.length) {
        return of_header | LENGTH;
    }
    let has_bad_code = message.code == 0 || (message.is_request && message.code & EXCEPTION != 0);
    let given = reply(message);
    of_header
        | flag(FUNCTION_CODE, has_bad_code)
        | flag(VALUE, expected != Reply::Anything && given != Reply::Anything && given != expected)
        | message.body().map_or(LENGTH, |body| of_body(message, body))
}

fn of_body(message: &Message<'_>, body: Body<'_>) -> u8 {
    let sized = |size| flag(LENGTH, message.data.len() != size);
    let of_read = |Block { quantity, .. }| {
        flag(VALUE, !(1..=if message.has_bits() { 2000 } else { 125 }).contains(&quantity))
    };
    let of_write = |Write { block, stated_size, values }: Write<'_>| {
        flag(LENGTH, values.is_empty() || values.len() != usize::from(stated_size))
            | flag(VALUE, message.size_of(block.quantity) != usize::from(stated_size))
    };
    match (body, message.function()) {
        // Only a file can fail its parity check.
        (Body::Exception(8), 20 | 21) | (Body::Exception(1..=7 | 10 | 11), _) => sized(1),
        (Body::Exception(_), _) => sized(1) | EXCEPTION_CODE,
        (Body::Values(values), _) => flag(VALUE, values.is_empty()),
        (Body::WriteOne(_, value), function) => {
            sized(4) | flag(VALUE, message.is_request && function == WRITE_COIL && !matches!(value, 0 | ON))
        }
        (Body::Mask(..), _) => sized(6),
        _ if !message.is_request => 0,
        (Body::Read(block), _) => sized(4) | of_read(block),
        (Body::Write(write), _) => of_write(write),
        (Body::ReadWrite(block, write), _) => of_read(block) | write.map_or(LENGTH, of_write),
        (Body::Diagnostic(code, &[high, low]), _) => match (code, u16::from_be_bytes([high, low])) {
            (1, value) => flag(VALUE, !matches!(value, 0 | ON)),
            (3, _) => flag(VALUE, low != 0),
            (2 | 10..=18 | 20, value) => flag(VALUE, value != 0),
            _ => 0,
        },
        (Body::Diagnostic(..), _) => LENGTH,
        (_, 7 | 11 | 12 | 17) => sized(0),
        (_, 24) => sized(2),
        _ => 0,
    }
}
