//! The SMB 2 and 3 commands that name shares or move data (MS-SMB2, section 2.2).

use std::ops::Range;

use nidsd_types::Direction;

use super::operations::{Envelope, Operations, Request, name_from};
use crate::output::Sink;
use crate::reader::data_at;
use crate::reader::little_endian;

const HEADER_SIZE: usize = 64;
const STATUS_PENDING: usize = 0x103;
const STATUS_BUFFER_OVERFLOW: usize = 0x8000_0005;
const PIPE_TRANSCEIVE: usize = 0x0011_c017;

const SESSION_SETUP: usize = 1;
const TREE_CONNECT: usize = 3;
const CREATE: usize = 5;
const CLOSE: usize = 6;
const READ: usize = 8;
const WRITE: usize = 9;
const IOCTL: usize = 11;

/// One command with its header. Fields count from the end of the header, and offsets from its start.
struct Command<'a>(&'a [u8]);

impl<'a> Command<'a> {
    fn field<const N: usize>(&self, at: usize) -> Option<usize> {
        little_endian::<N>(self.0, HEADER_SIZE + at)
    }

    fn handle(&self, at: usize) -> Option<u128> {
        self.0.get(HEADER_SIZE + at..)?.first_chunk().copied().map(u128::from_le_bytes)
    }

    /// Of a read or a write. The two highest values mean the end of the file and its current position.
    fn file_offset(&self) -> Option<u64> {
        let bytes = self.0.get(HEADER_SIZE + 8..)?.first_chunk()?;
        Some(u64::from_le_bytes(*bytes)).filter(|&offset| offset < u64::MAX - 1)
    }

    /// The bytes that an offset field of `OFFSET` bytes and a length field of `LENGTH` bytes describe.
    fn data<const OFFSET: usize, const LENGTH: usize>(
        &self,
        offset_at: usize,
        length_at: usize,
    ) -> Option<&'a [u8]> {
        data_at(self.0, self.field::<OFFSET>(offset_at)?, self.field::<LENGTH>(length_at)?)
    }
}

/// Where the data is, if the message is a lone write or the answer to a lone read.
pub(super) fn bulk_data(message: &[u8], direction: Direction) -> Option<Range<usize>> {
    let command = Command(message);
    let offset = match (little_endian::<2>(message, 12)?, direction, little_endian::<4>(message, 20)?) {
        (WRITE, Direction::ToServer, 0) => command.field::<2>(2)?,
        (READ, Direction::ToClient, 0) => command.field::<1>(2)?,
        _ => return None,
    };
    Some(offset..offset + command.field::<4>(4)?)
}

/// The file that a compound's next request acts on if it names none (MS-SMB2, 3.2.4.1.4).
#[derive(Default)]
enum Related {
    #[default]
    None,
    /// One that the request with this message id opens. Its handle is not known yet.
    Opening(usize, Vec<u8>),
    Handle(u128),
}

impl Related {
    fn resolve(&mut self, named: u128, operations: &mut Operations, sink: &mut Sink<'_>) -> u128 {
        let id = match std::mem::take(self) {
            Self::Opening(message, name) if named == u128::MAX => {
                operations.open_unanswered(message, name, sink)
            }
            Self::Handle(id) if named == u128::MAX => id,
            _ => named,
        };
        *self = Self::Handle(id);
        id
    }
}

pub(super) fn read(
    mut message: &[u8],
    direction: Direction,
    operations: &mut Operations,
    sink: &mut Sink<'_>,
) -> Option<()> {
    let mut related = Related::None;
    while !message.is_empty() {
        let envelope = Envelope {
            direction,
            message: little_endian::<4>(message, 24)?,
            tree: little_endian::<4>(message, 36)?,
        };
        let (code, next) = (little_endian::<2>(message, 12)?, little_endian::<4>(message, 20)?);
        let command = Command(message.split_off(..if next == 0 { message.len() } else { next })?);
        match direction {
            Direction::ToServer => read_request(code, &command, envelope, &mut related, operations, sink)?,
            Direction::ToClient => read_response(code, &command, envelope, operations, sink)?,
        }
    }
    Some(())
}

fn read_request(
    code: usize,
    command: &Command<'_>,
    envelope: Envelope,
    related: &mut Related,
    operations: &mut Operations,
    sink: &mut Sink<'_>,
) -> Option<()> {
    match code {
        SESSION_SETUP => operations.log_in(command.0, sink),
        TREE_CONNECT => operations.connect(envelope, command.data::<2, 2>(4, 6)?, sink),
        CREATE => {
            let name = name_from(command.data::<2, 2>(44, 46)?);
            *related = Related::Opening(envelope.message, name.clone());
            operations.ask(envelope, Request::Open { name });
        }
        READ => {
            let handle = related.resolve(command.handle(16)?, operations, sink);
            operations.ask(envelope, Request::Read { handle, offset: command.file_offset() });
        }
        WRITE => {
            let handle = related.resolve(command.handle(16)?, operations, sink);
            operations.transfer(envelope, handle, command.file_offset(), command.data::<2, 4>(2, 4)?, sink);
        }
        IOCTL if command.field::<4>(4)? == PIPE_TRANSCEIVE => {
            let handle = related.resolve(command.handle(8)?, operations, sink);
            operations.transfer(envelope, handle, None, command.data::<4, 4>(24, 28)?, sink);
            operations.ask(envelope, Request::Read { handle, offset: None });
        }
        CLOSE => {
            let handle = related.resolve(command.handle(8)?, operations, sink);
            operations.release(handle, sink);
        }
        _ => {}
    }
    Some(())
}

fn read_response(
    code: usize,
    command: &Command<'_>,
    envelope: Envelope,
    operations: &mut Operations,
    sink: &mut Sink<'_>,
) -> Option<()> {
    let status = little_endian::<4>(command.0, 8)?;
    if status == STATUS_PENDING {
        return Some(());
    }
    match (code, operations.answer(envelope)) {
        _ if status != 0 && status != STATUS_BUFFER_OVERFLOW => {}
        (CREATE, Some(Request::Open { name })) => {
            operations.open_answered(envelope.message, command.handle(64)?, name, sink)
        }
        (READ, Some(Request::Read { handle, offset })) => {
            operations.transfer(envelope, handle, offset, command.data::<1, 4>(2, 4)?, sink)
        }
        (IOCTL, Some(Request::Read { handle, .. })) => {
            operations.transfer(envelope, handle, None, command.data::<4, 4>(32, 36)?, sink)
        }
        (READ, _) => operations.transfer_unasked(envelope, command.data::<1, 4>(2, 4)?, sink),
        _ => {}
    }
    Some(())
}
