//! The proposals in a Security Association payload, and what is weak about them.

use super::buffers::*;
use super::message::{Payloads, payload};
use crate::output::Sink;
use crate::reader::{Reader, big_endian};

/// Version 2's types of transform.
pub(super) const ENCRYPTION: u8 = 1;
pub(super) const PRF: u8 = 2;
pub(super) const INTEGRITY: u8 = 3;
pub(super) const GROUP: u8 = 4;
pub(super) const SEQUENCE_NUMBERS: u8 = 5;

const AUTHENTICATION_HEADER: u8 = 2;
/// An attribute whose type has this bit has two bytes of value in place of a length.
const SHORT_FORM: u16 = 0x8000;

#[derive(Clone, Copy)]
pub(super) struct Proposal<'a> {
    protocol: u8,
    transforms: &'a [u8],
}

/// The proposals in the contents of an SA payload of this version.
pub(super) fn proposals(version: u8, association: &[u8]) -> impl Iterator<Item = Proposal<'_>> {
    // Version 1 has its domain and situation first.
    let list = association.get(if version == 1 { 8 } else { 0 }..).unwrap_or_default();
    Payloads::nested(payload::PROPOSAL, list).filter_map(|contents| {
        let (&[_, protocol, spi_size, _], rest) = contents.split_first_chunk()?;
        Some(Proposal { protocol, transforms: rest.get(spi_size.into()..)? })
    })
}

/// In version 1 each transform is one whole offer. These are their attributes.
pub(super) fn offers(association: &[u8]) -> impl Iterator<Item = Attributes<'_>> {
    let transforms = proposals(1, association).flat_map(Proposal::transforms);
    transforms.filter_map(|transform| Some(Attributes(Reader(transform.get(4..)?))))
}

/// The type of each attribute, with its value if that is a number of up to 32 bits.
pub(super) struct Attributes<'a>(Reader<'a>);

impl Iterator for Attributes<'_> {
    type Item = (u16, Option<u32>);

    fn next(&mut self) -> Option<Self::Item> {
        let kind = self.0.u16()?;
        let value = if kind & SHORT_FORM != 0 { self.0.bytes(2usize)? } else { self.0.prefixed::<2>()? };
        let digits = &value[value.iter().take_while(|&&byte| byte == 0).count()..];
        Some((kind & !SHORT_FORM, (digits.len() <= 4).then(|| big_endian(digits) as u32)))
    }
}

impl<'a> Proposal<'a> {
    fn transforms(self) -> impl Iterator<Item = &'a [u8]> {
        Payloads::nested(payload::TRANSFORM, self.transforms)
    }

    /// The type and number of each transform of version 2.
    pub fn algorithms(self) -> impl Iterator<Item = (u8, u16)> {
        let read = |&[kind, _, high, low]: &[u8; 4]| (kind, u16::from_be_bytes([high, low]));
        self.transforms().filter_map(move |transform| transform.first_chunk().map(read))
    }

    /// Raises the anomalies of a proposal of version 2. The numbers are from IANA's IKEv2 registry.
    pub fn judge(self, sink: &mut Sink<'_>) {
        let (mut has_group, mut has_integrity) = (false, false);
        for algorithm in self.algorithms() {
            has_group |= algorithm.0 == GROUP;
            // CCM, GCM, GMAC and Poly1305 come with their cipher.
            has_integrity |=
                matches!(algorithm, (INTEGRITY, 1..) | (ENCRYPTION, 14..=16 | 18..=21 | 25..=28));
            match algorithm {
                (PRF | GROUP, 0) => sink.event(INVALID_PROPOSAL),
                // The ciphers older than AES, and none.
                (ENCRYPTION, 1..=9 | 11) => sink.event(WEAK_ENCRYPTION),
                // MD5 and SHA-1, and for integrity DES and XCBC too.
                (PRF, 1 | 2) => sink.event(WEAK_PRF),
                (INTEGRITY, 1..=7) => sink.event(WEAK_INTEGRITY),
                // Moduli under 2,048 bits.
                (GROUP, 1 | 2 | 5 | 22) => sink.event(WEAK_GROUP),
                (ENCRYPTION..=SEQUENCE_NUMBERS, _) => {}
                _ => sink.event(UNKNOWN_PROPOSAL),
            }
        }
        let is_unencrypted = self.protocol == AUTHENTICATION_HEADER;
        for (event, holds) in
            [(NO_GROUP, !has_group), (NO_ENCRYPTION, is_unencrypted), (NO_INTEGRITY, !has_integrity)]
        {
            if holds {
                sink.event(event);
            }
        }
    }
}
