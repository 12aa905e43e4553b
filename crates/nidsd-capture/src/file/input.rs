//! A file's bytes, decompressed when its magic number asks for it.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use flate2::bufread::GzDecoder;

use super::FileError;

const COMPRESSED_BUFFER: usize = 128 << 10;
/// In bits: the most that `zstd --long` takes.
const WIDEST_ZSTD_WINDOW: u32 = 31;

/// A gzip file's members, one after another. gzip allows zeros after them, as tapes and preallocation leave.
struct GzipMembers<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Read for GzipMembers<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let count = member.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            let rest = member.get_mut().fill_buf()?;
            match rest.iter().take_while(|&&byte| byte == 0).count() {
                0 if rest.is_empty() => break,
                0 => self.0 = self.0.take().map(|member| GzDecoder::new(member.into_inner())),
                zeros => member.get_mut().consume(zeros),
            }
        }
        Ok(0)
    }
}

pub struct Input {
    reader: Box<dyn Read + Send>,
    pub compression: Option<&'static str>,
    /// The compressed stream stopped short of its end.
    pub truncated: bool,
}

impl Input {
    pub fn new(reader: Box<dyn Read + Send>) -> Result<Self, FileError> {
        let mut input = Self { reader, compression: None, truncated: false };
        let magic = input.read_magic()?;
        let whole = Cursor::new(magic.clone()).chain(input.reader);
        let buffered = |whole| BufReader::with_capacity(COMPRESSED_BUFFER, whole);
        let (reader, compression): (Box<dyn Read + Send>, _) = match magic[..] {
            [0x1f, 0x8b, ..] => (Box::new(GzipMembers(Some(GzDecoder::new(buffered(whole))))), Some("gzip")),
            // The second is a skippable frame, with which `pzstd` starts.
            [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => {
                let mut decoder = zstd::Decoder::with_buffer(buffered(whole)).map_err(FileError::Read)?;
                decoder.window_log_max(WIDEST_ZSTD_WINDOW).map_err(FileError::Read)?;
                (Box::new(decoder), Some("zstd"))
            }
            [0xfd, b'7', b'z', b'X'] => return Err(FileError::OtherCompression { tool: "xz" }),
            [b'B', b'Z', b'h', _] => return Err(FileError::OtherCompression { tool: "bzip2" }),
            [0x04, 0x22, 0x4d, 0x18] => return Err(FileError::OtherCompression { tool: "lz4" }),
            _ => (Box::new(whole), None),
        };
        Ok(Self { reader, compression, truncated: false })
    }

    /// The next four bytes, or fewer at the end.
    pub fn read_magic(&mut self) -> Result<Vec<u8>, FileError> {
        let mut magic = [0; 4];
        let mut filled = 0;
        while filled < magic.len() {
            match self.read(&mut magic[filled..])? {
                0 => break,
                count => filled += count,
            }
        }
        Ok(magic[..filled].to_vec())
    }

    /// Reads once, so that a slow pipe yields what it has. Returns 0 at the end.
    pub fn read(&mut self, buffer: &mut [u8]) -> Result<usize, FileError> {
        while !self.truncated {
            let cause = match self.reader.read(buffer) {
                Ok(count) => return Ok(count),
                Err(cause) => cause,
            };
            match (cause.kind(), self.compression) {
                (io::ErrorKind::Interrupted, _) => {}
                (io::ErrorKind::UnexpectedEof, Some(_)) => self.truncated = true,
                (_, Some(tool)) if cause.raw_os_error().is_none() => {
                    return Err(FileError::Decompress { tool, cause });
                }
                _ => return Err(FileError::Read(cause)),
            }
        }
        Ok(0)
    }
}
