//! A cursor over XDR (RFC 4506). Each read is `None` if the message is too short for it.

use crate::reader::Reader;

/// The most bytes in a file handle, in any version.
const HANDLE_LIMIT: usize = 128;
/// This much of a name is kept. File systems allow 255 bytes.
const NAME_LIMIT: usize = 1024;

#[derive(Clone, Copy)]
pub(super) struct Xdr<'a>(pub &'a [u8]);

/// File data, whose end may be missing.
#[derive(Clone, Copy)]
pub(super) struct Data<'a> {
    pub bytes: &'a [u8],
    /// What the message says.
    pub length: u64,
}

impl Data<'_> {
    pub fn is_cut(self) -> bool {
        (self.bytes.len() as u64) < self.length
    }
}

impl<'a> Xdr<'a> {
    pub fn fixed(&mut self, length: usize) -> Option<&'a [u8]> {
        self.0.split_off(..length)
    }

    pub fn word(&mut self) -> Option<u32> {
        Reader(self.fixed(4)?).array().map(u32::from_be_bytes)
    }

    pub fn hyper(&mut self) -> Option<u64> {
        Reader(self.fixed(8)?).array().map(u64::from_be_bytes)
    }

    pub fn flag(&mut self) -> Option<bool> {
        Some(self.word()? != 0)
    }

    pub fn data(&mut self) -> Option<Data<'a>> {
        let length = u64::from(self.word()?);
        let padded = crate::assembler::take(&mut self.0, length.next_multiple_of(4));
        Some(Data { bytes: &padded[..length.min(padded.len() as u64) as usize], length })
    }

    pub fn opaque(&mut self) -> Option<&'a [u8]> {
        self.data().filter(|data| !data.is_cut()).map(|data| data.bytes)
    }

    pub fn handle(&mut self) -> Option<&'a [u8]> {
        self.opaque().filter(|handle| handle.len() <= HANDLE_LIMIT)
    }

    pub fn name(&mut self) -> Option<&'a [u8]> {
        self.opaque().map(|name| &name[..name.len().min(NAME_LIMIT)])
    }

    /// Passes over a field for each letter: a `w`ord, a `h`yper, an `o`paque, a `b`itmap, or a `s`tate id or
    /// session id.
    pub fn skip(&mut self, layout: &str) -> Option<()> {
        for letter in layout.bytes() {
            match letter {
                b'w' => self.fixed(4)?,
                b'h' => self.fixed(8)?,
                b's' => self.fixed(16)?,
                b'o' => self.opaque()?,
                _ => {
                    let words = self.word()? as usize;
                    self.fixed(words.checked_mul(4)?)?
                }
            };
        }
        Some(())
    }
}
