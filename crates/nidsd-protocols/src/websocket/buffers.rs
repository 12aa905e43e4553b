//! The buffers, keywords and anomalies of WebSocket.

use super::header::{COMPRESSED, FINAL};
use crate::buffer::buffers;
use crate::common;
use crate::keyword::{FieldKeyword, Syntax, flag_tests};

buffers! {
    from common::END;
    OPCODE = number(BOTH, &["websocket.opcode"], "a frame's opcode").named(OPCODES);
    MASK = number(BOTH, &["websocket.mask"], "a frame's masking key");
    PAYLOAD = bytes(BOTH, &["websocket.payload"],
        "a frame's payload, unmasked and decompressed, which in a message's last frame is the whole message")
        .telling(8, 60);
    FLAGS = internal(BOTH, &["websocket flags"], "a frame's first byte, without its opcode");
}

pub(super) const OPCODES: &[(&str, u64)] =
    &[("continuation", 0), ("text", 1), ("binary", 2), ("close", 8), ("ping", 9), ("pong", 10)];

pub(super) const KEYWORDS: &[FieldKeyword] = &[FieldKeyword::new(
    &["websocket.flags"],
    "A frame has these of the flags `fin` and `comp`, and lacks those after a `!`. A number tests its first byte, \
    without the opcode.",
    FLAGS,
    Syntax::Tests(|text| flag_tests(text, &[("fin", FINAL), ("comp", COMPRESSED)])),
)];

pub(super) const BOMB: &str = "websocket.decompression_bomb";
pub(super) const LONG_MESSAGE: &str = "websocket.reassembly_limit_reached";
pub(super) const LONG_FRAME: &str = "websocket.skip_end_of_payload";
