//! Reads the points of one object.

use smallvec::SmallVec;

use super::layout::{Field, Layout, Size};
use crate::reader::Reader;

#[derive(Clone, Copy)]
pub(super) enum Value<'a> {
    Unsigned(u64),
    Signed(i64),
    Real(f64),
    Text(&'a [u8]),
    Binary(&'a [u8]),
}

/// A point's members, as the log has them.
pub(super) type Point<'a> = Vec<(&'static str, Value<'a>)>;

/// What stands before each point, with its length in bytes.
#[derive(Clone, Copy)]
pub(super) enum Prefix {
    Index(u8),
    Size(u8),
}

#[derive(Clone, Copy)]
pub(super) struct Points<'a> {
    pub layout: Layout,
    pub prefix: Option<Prefix>,
    pub variation: u8,
    pub first_index: u32,
    pub count: u32,
    pub bytes: &'a [u8],
}

/// A little-endian number of `size` bytes.
pub(super) fn number(reader: &mut Reader<'_>, size: u8) -> Option<u64> {
    Some(reader.bytes(size)?.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
}

impl<'a> Points<'a> {
    /// The bytes after the points, or `None` if they are not all there.
    pub fn rest(self) -> Option<&'a [u8]> {
        match (self.layout, self.prefix) {
            (Layout::Packed(_, width), None) => {
                self.bytes.get((self.count as usize * usize::from(width)).div_ceil(8)..)
            }
            _ => {
                let mut reader = Reader(self.bytes);
                (0..self.count).try_for_each(|at| self.read(&mut reader, at, &mut |_, _| {}))?;
                Some(reader.0)
            }
        }
    }

    /// Those that are whole.
    pub fn iter(self) -> impl Iterator<Item = Point<'a>> {
        let mut reader = Reader(self.bytes);
        (0..self.count).map_while(move |at| {
            let mut point = Point::new();
            self.read(&mut reader, at, &mut |name, value| point.push((name, value))).map(|()| point)
        })
    }

    fn read(
        &self,
        reader: &mut Reader<'a>,
        at: u32,
        add: &mut impl FnMut(&'static str, Value<'a>),
    ) -> Option<()> {
        let prefix = match self.prefix {
            Some(Prefix::Index(size) | Prefix::Size(size)) => number(reader, size)?,
            None => 0,
        };
        let has_index = matches!(self.prefix, Some(Prefix::Index(_)));
        add("prefix", Value::Unsigned(prefix));
        add(
            "index",
            Value::Unsigned(if has_index { prefix } else { u64::from(self.first_index) + u64::from(at) }),
        );
        match (self.layout, self.prefix) {
            (Layout::Packed(name, width), prefix) => {
                let bit = at as usize * usize::from(width);
                let byte =
                    if prefix.is_some() { reader.u8()? } else { self.bytes.get(bit / 8)? >> (bit % 8) };
                add(name, low_bits(byte, width));
                Some(())
            }
            (Layout::Fields(fields), Some(Prefix::Size(_))) => {
                add("size", Value::Unsigned(prefix));
                self.read_fields(fields, &mut Reader(reader.bytes(usize::try_from(prefix).ok()?)?), add)
            }
            // Or else a few bytes could stand for thousands of empty points.
            (Layout::Fields(_), None) if reader.0.is_empty() => None,
            (Layout::Fields(fields), _) => self.read_fields(fields, reader, add),
        }
    }

    fn read_fields(
        &self,
        fields: [&[Field]; 3],
        reader: &mut Reader<'a>,
        add: &mut impl FnMut(&'static str, Value<'a>),
    ) -> Option<()> {
        let mut lengths = SmallVec::<[usize; 3]>::new();
        for &field in fields.into_iter().flatten() {
            let mut take = |reader: &mut Reader<'a>, size| {
                let length = match size {
                    Size::Fixed(length) => length.into(),
                    Size::Stated => lengths.remove(0),
                    Size::Variation => self.variation.into(),
                    Size::Prefixed => reader.u8()?.into(),
                    Size::Rest => reader.0.len(),
                };
                reader.bytes(length)
            };
            match field {
                Field::Flags(flags) => {
                    let mut byte = reader.u8()?;
                    for &(name, width) in flags {
                        add(name, low_bits(byte, width));
                        byte >>= width;
                    }
                }
                Field::Unsigned(name, size) => add(name, Value::Unsigned(number(reader, size)?)),
                Field::Signed(name, size) => {
                    let unused = 64 - 8 * size;
                    add(name, Value::Signed((number(reader, size)? << unused).cast_signed() >> unused));
                }
                Field::Real(name, 4) => add(name, Value::Real(f32::from_le_bytes(reader.array()?).into())),
                Field::Real(name, _) => add(name, Value::Real(f64::from_le_bytes(reader.array()?))),
                Field::Length(name) => {
                    let length = number(reader, 2)?;
                    lengths.push(length as usize);
                    add(name, Value::Unsigned(length));
                }
                Field::Text(name, size) => add(name, Value::Text(take(reader, size)?)),
                Field::Binary(name, size) => add(name, Value::Binary(take(reader, size)?)),
                Field::Password(size) => _ = take(reader, size)?,
            }
        }
        Some(())
    }
}

fn low_bits(byte: u8, width: u8) -> Value<'static> {
    Value::Unsigned(u64::from(byte) & ((1 << width) - 1))
}
