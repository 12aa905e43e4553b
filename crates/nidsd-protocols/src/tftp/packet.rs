//! One packet, with the options of RFC 2347.

use crate::text::{is, leading_number, split_once};

pub(super) enum Packet<'a> {
    Request {
        is_write: bool,
        name: &'a [u8],
        mode: &'static str,
    },
    Data {
        block: u16,
        bytes: &'a [u8],
    },
    Acknowledgement,
    Error,
    /// The server's answer to a request's options, with the size of a block if it sets that (RFC 2348).
    Options {
        block_size: Option<u64>,
    },
}

impl<'a> Packet<'a> {
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        Some(match *bytes {
            [0, opcode @ (1 | 2), ref rest @ ..] => {
                let (name, rest) = split_once(rest, 0)?;
                let mode = split_once(rest, 0)?.0;
                let mode = ["octet", "netascii", "mail"].into_iter().find(|known| is(mode, known))?;
                Self::Request { is_write: opcode == 2, name, mode }
            }
            [0, 3, high, low, ref bytes @ ..] => Self::Data { block: u16::from_be_bytes([high, low]), bytes },
            [0, 4, ..] => Self::Acknowledgement,
            [0, 5, ..] => Self::Error,
            [0, 6, ref options @ ..] => {
                let mut words = options.split(|&byte| byte == 0).skip_while(|word| !is(word, "blksize"));
                let size = words.nth(1).and_then(|size| leading_number(size, 10));
                Self::Options { block_size: size.filter(|size| (8..=65_464).contains(size)) }
            }
            _ => return None,
        })
    }
}
