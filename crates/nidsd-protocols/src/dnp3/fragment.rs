//! The application layer: a fragment's header, and its objects.

use super::buffers::{TOO_MANY_OBJECTS, TOO_MANY_POINTS, UNKNOWN_OBJECT};
use super::layout::{self, Layout};
use super::point::{Points, Prefix, number};
use crate::reader::Reader;

pub(super) const CONFIRM: u8 = 0;
pub(super) const UNSOLICITED_RESPONSE: u8 = 130;

/// How much of a fragment is read.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    pub objects: u32,
    pub points: u32,
}

pub(super) struct Fragment<'a> {
    pub control: u8,
    pub function: u8,
    /// Only a response has them.
    pub indications: Option<u16>,
    objects: &'a [u8],
}

pub(super) struct Object<'a> {
    pub group: u8,
    pub variation: u8,
    pub qualifier: u8,
    pub start: u32,
    pub stop: u32,
    pub count: u32,
    pub points: Option<Points<'a>>,
}

impl<'a> Fragment<'a> {
    /// The function tells a response, since an outstation may be the one that connects.
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let mut reader = Reader(bytes);
        let [control, function] = reader.array()?;
        let indications = if function > 128 { Some(reader.u16()?) } else { None };
        Some(Self { control, function, indications, objects: reader.0 })
    }

    pub fn objects(&self, limits: Limits) -> Objects<'a> {
        Objects { reader: Reader(self.objects), function: self.function, left: limits, fault: None }
    }
}

/// Whether a request with this function gets a response.
pub(super) fn is_answered(function: u8) -> bool {
    !matches!(function, CONFIRM | 6 | 8 | 10 | 12 | 33 | 129..)
}

/// Why the objects could not be read to their end.
#[derive(Clone, Copy)]
pub(super) enum Fault {
    BadHeader,
    Anomaly(&'static str),
}

pub(super) struct Objects<'a> {
    reader: Reader<'a>,
    function: u8,
    left: Limits,
    pub fault: Option<Fault>,
}

impl<'a> Objects<'a> {
    pub fn unread(&self) -> usize {
        self.reader.0.len()
    }

    fn read_range(&mut self, object: &mut Object<'_>) -> Option<()> {
        let mut number = |code: u8| number(&mut self.reader, 1 << code).map(|number| number as u32);
        match object.qualifier & 0x0f {
            code @ 0..=5 => {
                (object.start, object.stop) = (number(code % 3)?, number(code % 3)?);
                object.count = object.stop.wrapping_sub(object.start).wrapping_add(1);
            }
            6 => {}
            code @ 7..=9 => object.count = number(code - 7)?,
            11 => object.count = number(0)?,
            _ => return None,
        }
        Some(())
    }

    fn read_points(&mut self, object: &mut Object<'a>) -> Result<(), &'static str> {
        let &mut Object { group, variation, start, count, .. } = object;
        let prefix = match object.qualifier >> 4 & 7 {
            code @ 1..=3 => Some(Prefix::Index(1 << (code - 1))),
            code @ 4..=6 => Some(Prefix::Size(1 << (code - 4))),
            _ => None,
        };
        // Reading, freezing and assigning only name their points. A timed freeze gives its time.
        let only_names = matches!((self.function, group), (1 | 7..=10 | 20..=22, _) | (11 | 12, ..50))
            && !matches!(prefix, Some(Prefix::Size(_)));
        let layout = match only_names || variation == 0 || group == 60 {
            _ if count == 0 => return Ok(()),
            true if prefix.is_none() => return Ok(()),
            true => Some(Layout::Fields([&[]; 3])),
            false => layout::of(group, variation),
        };
        self.left.points = self.left.points.checked_sub(count).ok_or(TOO_MANY_POINTS)?;
        let layout = layout.ok_or(UNKNOWN_OBJECT)?;
        let points = Points { layout, prefix, variation, first_index: start, count, bytes: self.reader.0 };
        object.points = Some(points);
        self.reader.0 = points.rest().ok_or(UNKNOWN_OBJECT)?;
        Ok(())
    }
}

impl<'a> Iterator for Objects<'a> {
    type Item = Object<'a>;

    fn next(&mut self) -> Option<Object<'a>> {
        if self.fault.is_some() || self.reader.0.is_empty() {
            return None;
        }
        self.fault = Some(Fault::Anomaly(TOO_MANY_OBJECTS));
        self.left.objects = self.left.objects.checked_sub(1)?;
        self.fault = Some(Fault::BadHeader);
        let [group, variation, qualifier] = self.reader.array()?;
        let mut object = Object { group, variation, qualifier, start: 0, stop: 0, count: 0, points: None };
        if self.read_range(&mut object).is_some() {
            self.fault = self.read_points(&mut object).err().map(Fault::Anomaly);
        }
        Some(object)
    }
}
