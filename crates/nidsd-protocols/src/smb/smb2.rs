//! The SMB 2 and 3 commands that name shares or move data (MS-SMB2, section 2.2).

use nidsd_types::Direction;

use super::data_at;
use super::operations::{Envelope, Operations, Request, name_from};
use crate::output::Sink;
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

pub(super) fn read(
    mut message: &[u8],
    direction: Direction,
    operations: &mut Operations,
    sink: &mut Sink<'_>,
) -> Option<()> {
    while !message.is_empty() {
        let envelope = Envelope {
            direction,
            message: little_endian::<4>(message, 24)?,
            tree: little_endian::<4>(message, 36)?,
        };
        let (code, next) = (little_endian::<2>(message, 12)?, little_endian::<4>(message, 20)?);
        let command = Command(message.split_off(..if next == 0 { message.len() } else { next })?);
        match direction {
            Direction::ToServer => read_request(code, &command, envelope, operations, sink)?,
            Direction::ToClient => read_response(code, &command, envelope, operations, sink)?,
        }
    }
    Some(())
}

fn read_request(
    code: usize,
    command: &Command<'_>,
    envelope: Envelope,
    operations: &mut Operations,
    sink: &mut Sink<'_>,
) -> Option<()> {
    match code {
        SESSION_SETUP => operations.log_in(command.0, sink),
        TREE_CONNECT => operations.connect(envelope, command.data::<2, 2>(4, 6)?, sink),
        CREATE => operations.ask(envelope, Request::Open { name: name_from(command.data::<2, 2>(44, 46)?) }),
        READ => operations
            .ask(envelope, Request::Read { handle: command.handle(16)?, offset: command.file_offset() }),
        WRITE => operations.transfer(
            envelope,
            command.handle(16)?,
            command.file_offset(),
            command.data::<2, 4>(2, 4)?,
            sink,
        ),
        IOCTL if command.field::<4>(4)? == PIPE_TRANSCEIVE => {
            let handle = command.handle(8)?;
            operations.transfer(envelope, handle, None, command.data::<4, 4>(24, 28)?, sink);
            operations.ask(envelope, Request::Read { handle, offset: None });
        }
        CLOSE => operations.release(command.handle(8)?, sink),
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
        (CREATE, Some(Request::Open { name })) => operations.open(command.handle(64)?, name, sink),
        (READ, Some(Request::Read { handle, offset })) => {
            operations.transfer(envelope, handle, offset, command.data::<1, 4>(2, 4)?, sink)
        }
        (IOCTL, Some(Request::Read { handle, .. })) => {
            operations.transfer(envelope, handle, None, command.data::<4, 4>(32, 36)?, sink)
        }
        (READ, _) => return None,
        _ => {}
    }
    Some(())
}
