//! What the log needs to know of a fragment besides its bytes.

use super::fragment::Limits;
use super::link::Link;
use crate::reader::Reader;

#[derive(Clone, Copy)]
pub(super) struct Envelope {
    pub link: Link,
    /// Its last segment came.
    pub is_finished: bool,
    pub limits: Limits,
}

impl Envelope {
    pub fn write(self, out: &mut Vec<u8>) {
        out.extend(self.link);
        out.push(self.is_finished.into());
        out.extend([self.limits.objects, self.limits.points].map(u32::to_be_bytes).as_flattened());
    }

    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let mut reader = Reader(bytes);
        let (link, is_finished) = (reader.array()?, reader.u8()? != 0);
        let [objects, points] = [reader.array()?, reader.array()?].map(u32::from_be_bytes);
        Some(Self { link, is_finished, limits: Limits { objects, points } })
    }
}
