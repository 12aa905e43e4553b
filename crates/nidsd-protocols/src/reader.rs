//! A cursor over a binary message. Each read is `None` if the message is too short for it.

#[derive(Clone, Copy)]
pub(crate) struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    pub fn bytes(&mut self, length: impl Into<usize>) -> Option<&'a [u8]> {
        self.0.split_off(..length.into())
    }

    pub fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.bytes(N)?.first_chunk().copied()
    }

    pub fn u8(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    pub fn u16(&mut self) -> Option<u16> {
        self.array().map(u16::from_be_bytes)
    }

    /// A big-endian length of `N` bytes, and then that many bytes.
    pub fn prefixed<const N: usize>(&mut self) -> Option<&'a [u8]> {
        let length = big_endian(&self.array::<N>()?);
        self.bytes(length)
    }
}

/// The value of up to four big-endian bytes.
pub(crate) fn big_endian(bytes: &[u8]) -> usize {
    bytes.iter().fold(0, |value, &byte| value << 8 | usize::from(byte))
}

/// The little-endian number of `N` bytes, four at most, at offset `at`.
pub(crate) fn little_endian<const N: usize>(message: &[u8], at: usize) -> Option<usize> {
    let bytes: &[u8; N] = message.get(at..)?.first_chunk()?;
    Some(bytes.iter().rev().fold(0, |value, &byte| value << 8 | usize::from(byte)))
}

/// Up to `length` bytes at `offset`, since a record may have been cut short.
pub(crate) fn data_at(message: &[u8], offset: usize, length: usize) -> Option<&[u8]> {
    message.get(offset..).map(|rest| &rest[..length.min(rest.len())])
}
