//! The SMB 1 commands that name shares or move data (MS-CIFS, section 2.2.4).

use std::ops::Range;

use nidsd_types::Direction;

use super::operations::{Envelope, Operations, Request, name_from};
use crate::output::Sink;
use crate::reader::data_at;
use crate::reader::little_endian;

const HEADER_SIZE: usize = 32;
const UNICODE: usize = 0x8000;
const TRANSACT_NAMED_PIPE: usize = 0x26;
/// Each link may point into the same bytes, so the length of a chain bounds the work.
const CHAIN_LIMIT: usize = 8;

const CLOSE: u8 = 0x04;
const TRANSACTION: u8 = 0x25;
const OPEN: u8 = 0x2d;
const READ: u8 = 0x2e;
const WRITE: u8 = 0x2f;
const SESSION_SETUP: u8 = 0x73;
const TREE_CONNECT: u8 = 0x75;
const CREATE: u8 = 0xa2;

/// One command of a message: its parameter words, then its bytes.
struct Command<'a> {
    code: u8,
    message: &'a [u8],
    words: &'a [u8],
    bytes_offset: usize,
}

impl<'a> Command<'a> {
    fn word(&self, at: usize) -> Option<usize> {
        little_endian::<2>(self.words, at)
    }

    fn handle(&self, at: usize) -> Option<u128> {
        self.word(at).map(|id| id as u128)
    }

    /// Of a read or a write, whose longer form has the upper half at `upper_at`.
    fn file_offset(&self, upper_at: usize) -> Option<u64> {
        let upper = little_endian::<4>(self.words, upper_at).unwrap_or(0) as u64;
        Some(upper << 32 | little_endian::<4>(self.words, 6)? as u64)
    }

    /// The zero-terminated string that comes `skip` bytes into the command's bytes.
    fn string(&self, skip: usize) -> Option<&'a [u8]> {
        let width = if little_endian::<2>(self.message, 10)? & UNICODE == 0 { 1 } else { 2 };
        let rest = self.message.get((self.bytes_offset + skip).next_multiple_of(width)..)?;
        let length = rest.chunks_exact(width).take_while(|unit| unit.iter().any(|&byte| byte != 0)).count();
        Some(&rest[..length * width])
    }
}

/// Where the data is, if the message is a lone write or the answer to a lone read.
pub(super) fn bulk_data(message: &[u8], direction: Direction) -> Option<Range<usize>> {
    let words = message.get(HEADER_SIZE + 1..)?.get(..2 * usize::from(message[HEADER_SIZE]))?;
    let word = |at| little_endian::<2>(words, at);
    let (offset, length) = match (message[4], direction, words.first()?) {
        (WRITE, Direction::ToServer, 0xff) => (word(22)?, word(18)? << 16 | word(20)?),
        (READ, Direction::ToClient, 0xff) => (word(12)?, word(14)? << 16 | word(10)?),
        _ => return None,
    };
    Some(offset..offset + length)
}

pub(super) fn read(
    message: &[u8],
    direction: Direction,
    operations: &mut Operations,
    sink: &mut Sink<'_>,
) -> Option<()> {
    let envelope = Envelope {
        direction,
        message: little_endian::<2>(message, 30)?,
        tree: little_endian::<2>(message, 24)?,
    };
    let (mut code, mut offset) = (message[4], HEADER_SIZE);
    for _ in 0..CHAIN_LIMIT {
        let words = message.get(offset + 1..)?.get(..2 * usize::from(message[offset]))?;
        let command = Command { code, message, words, bytes_offset: offset + 3 + words.len() };
        match direction {
            Direction::ToServer => read_request(&command, envelope, operations, sink)?,
            Direction::ToClient => read_response(&command, envelope, operations, sink)?,
        }
        let can_chain = matches!(code, OPEN | READ | WRITE | SESSION_SETUP | TREE_CONNECT | CREATE);
        match command.word(2) {
            Some(next) if can_chain && words[0] != 0xff && next > offset => (code, offset) = (words[0], next),
            _ => break,
        }
    }
    Some(())
}

fn read_request(
    command: &Command<'_>,
    envelope: Envelope,
    operations: &mut Operations,
    sink: &mut Sink<'_>,
) -> Option<()> {
    match command.code {
        SESSION_SETUP => operations.log_in(command.message.get(command.bytes_offset..)?, sink),
        TREE_CONNECT => operations.connect(envelope, command.string(command.word(6)?)?, sink),
        OPEN | CREATE => operations.ask(envelope, Request::Open { name: name_from(command.string(0)?) }),
        READ => operations
            .ask(envelope, Request::Read { handle: command.handle(4)?, offset: command.file_offset(20) }),
        WRITE => {
            let data =
                data_at(command.message, command.word(22)?, command.word(18)? << 16 | command.word(20)?)?;
            operations.transfer(envelope, command.handle(4)?, command.file_offset(24), data, sink);
        }
        TRANSACTION if command.word(28) == Some(TRANSACT_NAMED_PIPE) => {
            let handle = command.handle(30)?;
            operations.transfer(
                envelope,
                handle,
                None,
                data_at(command.message, command.word(24)?, command.word(22)?)?,
                sink,
            );
            operations.ask(envelope, Request::Read { handle, offset: None });
        }
        CLOSE => operations.release(command.handle(0)?, sink),
        _ => {}
    }
    Some(())
}

fn read_response(
    command: &Command<'_>,
    envelope: Envelope,
    operations: &mut Operations,
    sink: &mut Sink<'_>,
) -> Option<()> {
    if !matches!(command.code, TREE_CONNECT | OPEN | CREATE | READ | TRANSACTION) {
        return Some(());
    }
    match (command.code, operations.answer(envelope)) {
        // An error has no words.
        _ if command.words.is_empty() => {}
        (OPEN, Some(Request::Open { name })) => operations.open(command.handle(4)?, name, sink),
        (CREATE, Some(Request::Open { name })) => operations.open(command.handle(5)?, name, sink),
        (READ, request) => {
            let data =
                data_at(command.message, command.word(12)?, command.word(14)? << 16 | command.word(10)?)?;
            match request {
                Some(Request::Read { handle, offset }) => {
                    operations.transfer(envelope, handle, offset, data, sink)
                }
                _ => operations.transfer_unasked(envelope, data, sink),
            }
        }
        (TRANSACTION, Some(Request::Read { handle, .. })) => {
            operations.transfer(
                envelope,
                handle,
                None,
                data_at(command.message, command.word(14)?, command.word(12)?)?,
                sink,
            );
        }
        _ => {}
    }
    Some(())
}
