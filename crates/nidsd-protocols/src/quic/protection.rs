//! Removes the protection of an Initial packet (RFC 9001, section 5).

use aes_gcm::aes::Aes128;
use aes_gcm::aes::cipher::BlockEncrypt;
use aes_gcm::{AeadInPlace, Aes128Gcm, KeyInit};
use hkdf::Hkdf;
use nidsd_types::Direction;
use sha2::Sha256;

use super::packet::Packet;
use crate::parser::by_direction;

/// TLS 1.3's HKDF-Expand-Label with no context.
fn expand<const N: usize>(secret: &Hkdf<Sha256>, label: &str, purpose: &str) -> Option<[u8; N]> {
    let lengths = [0, N as u8, ("tls13  ".len() + label.len() + purpose.len()) as u8];
    let info = [&lengths[..], b"tls13 ", label.as_bytes(), b" ", purpose.as_bytes(), &[0]];
    let mut key = [0; N];
    secret.expand_multi_info(&info, &mut key).ok().map(|()| key)
}

/// The packet's frames, or `None` if `connection_id` is not what its keys come from.
pub(super) fn open(packet: &Packet<'_>, connection_id: &[u8], direction: Direction) -> Option<Vec<u8>> {
    let initial = Hkdf::<Sha256>::new(Some(packet.version.salt), connection_id);
    let secret =
        Hkdf::from_prk(&expand::<32>(&initial, by_direction(direction, "client", "server"), "in")?).ok()?;
    let label = packet.version.label;

    let sample: [u8; 16] = *packet.bytes.get(packet.number_offset + 4..)?.first_chunk()?;
    let mut mask = sample.into();
    Aes128::new(&expand::<16>(&secret, label, "hp")?.into()).encrypt_block(&mut mask);
    let first = packet.bytes[0] ^ (mask[0] & 0x0f);
    let (header, sealed) = packet.bytes.split_at(packet.number_offset + usize::from(first & 3) + 1);
    let mut header = header.to_vec();
    header[0] = first;
    let number = &mut header[packet.number_offset..];
    number.iter_mut().zip(&mask[1..]).for_each(|(byte, mask)| *byte ^= mask);

    let mut nonce = expand::<12>(&secret, label, "iv")?;
    nonce.iter_mut().rev().zip(number.iter().rev()).for_each(|(byte, number)| *byte ^= number);
    let (frames, tag) = sealed.split_last_chunk::<16>()?;
    let mut frames = frames.to_vec();
    let cipher = Aes128Gcm::new(&expand::<16>(&secret, label, "key")?.into());
    cipher.decrypt_in_place_detached(&nonce.into(), &header, &mut frames, tag.into()).ok()?;
    Some(frames)
}
