//! Finds the server's certificates in the TLS handshake that RDP may switch to.

use asn1_rs::Tag;

use super::message::values;
use crate::assembler::{Assembler, take};
use crate::reader::{Reader, big_endian};

pub(super) const HANDSHAKE: u8 = 22;
const SERVER_HELLO: u8 = 2;
const CERTIFICATE: u8 = 11;
const LONGEST_MESSAGE: usize = 64 << 10;

pub(super) enum Outcome {
    Certificates(Vec<u8>),
    /// The session is resumed, or is TLS 1.3, which encrypts them.
    NoCertificates,
    TooLong,
}

#[derive(Default)]
pub(super) struct ServerFlight {
    header: Assembler,
    /// How much of the current record is still to come.
    remaining: usize,
    message: Assembler,
}

impl ServerFlight {
    /// `None` if it has taken all of `input`, and needs more.
    pub fn read(&mut self, input: &mut &[u8]) -> Option<Outcome> {
        while !input.is_empty() {
            if self.remaining == 0 {
                let header = self.header.exact(input, 5)?;
                if header[0] != HANDSHAKE {
                    return Some(Outcome::NoCertificates);
                }
                self.remaining = big_endian(&header[3..]);
            }
            let mut fragment = &input[..self.remaining.min(input.len())];
            let (length, outcome) = (fragment.len(), self.read_messages(&mut fragment));
            self.remaining -= take(input, (length - fragment.len()) as u64).len();
            if outcome.is_some() {
                return outcome;
            }
        }
        None
    }

    fn read_messages(&mut self, fragment: &mut &[u8]) -> Option<Outcome> {
        loop {
            // Held, so that what has been taken by the end doesn't depend on where the stream was cut.
            let missing = 4_usize.saturating_sub(self.message.held().len());
            self.message.hold(take(fragment, missing as u64));
            let [kind, length @ ..] = *self.message.held().first_chunk::<4>()?;
            match (kind, big_endian(&length)) {
                (SERVER_HELLO | CERTIFICATE, length) if length > LONGEST_MESSAGE => {
                    return Some(Outcome::TooLong);
                }
                (SERVER_HELLO, length) => drop(self.message.exact(fragment, 4 + length)?),
                (CERTIFICATE, length) => {
                    return Some(Outcome::Certificates(
                        self.message.exact(fragment, 4 + length)?[4..].into(),
                    ));
                }
                _ => return Some(Outcome::NoCertificates),
            }
        }
    }

    /// The bytes of an unfinished record's header and message.
    pub fn held(&self) -> usize {
        self.header.held().len() + self.message.held().len()
    }

    pub fn memory(&self) -> usize {
        self.header.memory() + self.message.memory()
    }
}

/// The serial number of each certificate in the body of a Certificate message.
pub(super) fn serials(body: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut chain = Reader(body.get(3..).unwrap_or_default());
    std::iter::from_fn(move || chain.prefixed::<3>()).filter_map(|certificate| {
        let (_, signed) = values(values(certificate).next()?.1).next()?;
        // The version may come first.
        Some(values(signed).take(2).find(|&(tag, _)| tag == Tag::Integer.0)?.1)
    })
}
