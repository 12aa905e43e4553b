//! Session descriptions (RFC 8866).

use nidsd_types::Buffer;

use crate::output::Sink;
use crate::text::{chomp, lines};

/// Adds a value for each line, if `body` is a session description.
pub(super) fn emit(body: &[u8], sink: &mut Sink<'_>) {
    if !body.starts_with(b"v=") {
        return;
    }
    let mut is_in_media = false;
    for line in lines(body) {
        let [kind, b'=', value @ ..] = chomp(line) else { continue };
        is_in_media |= *kind == b'm';
        let buffer = match (kind, is_in_media) {
            (b'm', _) => Buffer::SdpMedia,
            (b'i', true) => Buffer::SdpMediaInfo,
            (b'c', true) => Buffer::SdpMediaConnection,
            (b'k', true) => Buffer::SdpMediaKey,
            (_, true) => continue,
            (b'o', _) => Buffer::SdpOrigin,
            (b's', _) => Buffer::SdpSessionName,
            (b'i', _) => Buffer::SdpSessionInfo,
            (b'u', _) => Buffer::SdpUri,
            (b'e', _) => Buffer::SdpEmail,
            (b'p', _) => Buffer::SdpPhoneNumber,
            (b'c', _) => Buffer::SdpConnection,
            (b'b', _) => Buffer::SdpBandwidth,
            (b't', _) => Buffer::SdpTime,
            (b'r', _) => Buffer::SdpRepeatTime,
            (b'z', _) => Buffer::SdpTimeZone,
            (b'k', _) => Buffer::SdpKey,
            (b'a', _) => Buffer::SdpAttribute,
            _ => continue,
        };
        sink.put(buffer, value);
    }
}
