//! The buffers of S7CommPlus.

use crate::buffer::buffers;
use crate::common;

buffers! {
    from common::END;
    OPCODE = number(BOTH, &["s7commplus_opcode"], "the kind of message").named(OPCODES).in_snort();
    FUNCTION = number(BOTH, &["s7commplus_func"], "the function of a request or response")
        .named(FUNCTIONS).in_snort();
    CONTENT = bytes(BOTH, &["s7commplus_content"], "the message after its four-byte header").in_snort();
}

pub(super) const NOTIFICATION: u8 = 0x33;

const OPCODES: &[(&str, u64)] =
    &[("request", 0x31), ("response", 0x32), ("notification", NOTIFICATION as u64), ("response2", 2)];

#[rustfmt::skip]
const FUNCTIONS: &[(&str, u64)] = &[
    ("explore", 0x4bb), ("createobject", 0x4ca), ("deleteobject", 0x4d4), ("setvariable", 0x4f2),
    ("getlink", 0x524), ("setmultivar", 0x542), ("getmultivar", 0x54c), ("beginsequence", 0x556),
    ("endsequence", 0x560), ("invoke", 0x56b), ("getvarsubstr", 0x586),
];
