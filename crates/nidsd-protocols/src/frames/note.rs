//! What events say of a frame.

use base64::prelude::{BASE64_STANDARD, Engine};
use nidsd_types::{Record, RecordKind, RecordValues, RecordWriter};

use crate::common::FRAME_TYPE;
use crate::output::Field;
use crate::text::printable;

static KIND: RecordKind = RecordKind { name: "frame", find_buffer: |_| None, write };

/// No frame's type starts with this byte.
const MARK: u8 = 0;
const ABSENT: u64 = u64::MAX;

/// A frame, as far as it has come. It travels as a further value of [`FRAME_TYPE`].
#[derive(Clone, Copy)]
pub struct FrameNote<'a> {
    pub(super) name: &'a [u8],
    pub(super) id: u64,
    /// In its stream, unless it is in a datagram.
    pub(super) offset: Option<u64>,
    pub(super) length: u64,
    pub(super) is_to_server: bool,
    /// It has ended where it should, with nothing missing.
    pub(super) is_complete: bool,
    /// The protocol's transaction that it belongs to.
    pub transaction: Option<u64>,
    /// There is no more of it to come.
    pub has_ended: bool,
    /// Its first bytes.
    pub(super) sample: &'a [u8],
}

impl<'a> FrameNote<'a> {
    pub(super) fn pack(&self, out: &mut Vec<u8>) {
        let flags = [self.is_to_server, self.is_complete, self.has_ended].map(u8::from);
        let numbers =
            [self.id, self.offset.unwrap_or(ABSENT), self.length, self.transaction.unwrap_or(ABSENT)];
        let numbers = numbers.map(u64::to_le_bytes);
        for piece in
            [&[MARK, self.name.len() as u8][..], &flags, numbers.as_flattened(), self.name, self.sample]
        {
            out.extend_from_slice(piece);
        }
    }

    fn unpack(bytes: &'a [u8]) -> Option<Self> {
        let (&[MARK, name_length, is_to_server, is_complete, has_ended], rest) = bytes.split_first_chunk()?
        else {
            return None;
        };
        let (numbers, rest) = rest.split_first_chunk::<32>()?;
        let [id, offset, length, transaction] =
            std::array::from_fn(|at| u64::from_le_bytes(numbers.as_chunks().0[at]));
        let (name, sample) = rest.split_at_checked(name_length.into())?;
        let [is_to_server, is_complete, has_ended] =
            [is_to_server, is_complete, has_ended].map(|flag| flag != 0);
        let [offset, transaction] = [offset, transaction].map(|it| Some(it).filter(|&it| it != ABSENT));
        Some(Self { name, id, offset, length, is_to_server, is_complete, transaction, has_ended, sample })
    }

    /// The note among a part's fields, if it has one.
    pub fn among(fields: &[Field], arena: &'a [u8]) -> Option<Self> {
        fields
            .iter()
            .filter(|field| field.buffer == FRAME_TYPE)
            .find_map(|field| Self::unpack(&arena[field.range()]))
    }

    /// EVE's `frame` object.
    pub fn record(&self) -> Record {
        let (mut packed, mut values) = (Vec::new(), RecordValues::default());
        self.pack(&mut packed);
        values.push(FRAME_TYPE.into(), &packed);
        Record::new(&KIND, values)
    }
}

fn write(values: &RecordValues, event: &mut dyn RecordWriter) {
    let Some(note) = values.get(FRAME_TYPE).and_then(FrameNote::unpack) else { return };
    event.bytes("type", note.name);
    event.number("id", note.id);
    event.bytes("direction", if note.is_to_server { b"toserver" } else { b"toclient" });
    note.offset.inspect(|&offset| event.number("stream_offset", offset));
    event.number("length", note.length.min(i64::MAX as u64));
    if !note.sample.is_empty() {
        event.bytes("payload", BASE64_STANDARD.encode(note.sample).as_bytes());
        event.bytes("payload_printable", &printable(note.sample));
    }
    event.flag("complete", note.is_complete);
    note.transaction.inspect(|&transaction| event.number("tx_id", transaction));
}
