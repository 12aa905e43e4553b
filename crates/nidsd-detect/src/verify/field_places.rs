//! Where each buffer is among a part's fields.

use nidsd_protocols::Field;
use nidsd_protocols::{BufferId, BufferSet};

pub(super) struct FieldPlaces {
    /// One more than its first place, or 0.
    first: [u8; BufferId::COUNT],
    /// Those that may be further on too.
    repeated: BufferSet,
}

impl FieldPlaces {
    #[inline(always)]
    pub fn new(fields: &[Field]) -> Self {
        let mut places = Self { first: [0; _], repeated: BufferSet::default() };
        for (nth, field) in (1..).zip(fields) {
            let first = &mut places.first[field.buffer.index()];
            if *first != 0 || nth > usize::from(u8::MAX) {
                places.repeated.insert(field.buffer);
            }
            if *first == 0 {
                *first = nth.min(u8::MAX.into()) as u8;
            }
        }
        places
    }

    /// A stretch of `fields` that has all of the buffer's.
    #[inline(always)]
    pub fn stretch<'a>(&self, fields: &'a [Field], buffer: BufferId) -> &'a [Field] {
        match usize::from(self.first[buffer.index()]).checked_sub(1) {
            None => &[],
            Some(first) if self.repeated.contains(buffer) => &fields[first..],
            Some(first) => &fields[first..=first],
        }
    }
}

#[cfg(test)]
mod tests {
    use nidsd_protocols::http::buffers::{COOKIE, HEADER, HOST, METHOD};

    use super::*;

    #[test]
    fn a_stretch_has_all_of_its_buffer_however_many_fields_come_first() {
        let (filler, once, twice) = (COOKIE, METHOD, HEADER);
        for before in (0..3).chain(250..260) {
            let buffers = std::iter::repeat_n(filler, before).chain([once, twice, filler, twice]);
            let fields: Vec<_> = (0..)
                .zip(buffers)
                .map(|(start, buffer)| Field { buffer, info: Default::default(), start, end: start })
                .collect();
            let places = FieldPlaces::new(&fields);
            for (buffer, count) in [(filler, before + 1), (once, 1), (twice, 2), (HOST, 0)] {
                let found = places.stretch(&fields, buffer).iter().filter(|field| field.buffer == buffer);
                assert_eq!(found.count(), count, "{buffer:?} after {before}");
            }
        }
    }
}
