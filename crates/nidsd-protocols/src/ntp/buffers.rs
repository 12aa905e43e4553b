//! The buffers and anomalies of NTP.

use crate::buffer::buffers;
use crate::common;

buffers! {
    from common::END;
    VERSION = number(BOTH, &["ntp.version"], "the protocol's version");
    MODE = number(BOTH, &["ntp.mode"], "the sender's mode").named(MODES);
    STRATUM = number(BOTH, &["ntp.stratum"], "the sender's stratum");
    REFERENCE_ID = bytes(BOTH, &["ntp.reference_id"], "the four bytes that name the sender's source of time");
}

pub(super) const MALFORMED_DATA: &str = "ntp.malformed_data";

#[rustfmt::skip]
const MODES: &[(&str, u64)] = &[
    ("client", 3), ("server", 4), ("reserved", 0), ("symmetric_active", 1), ("symmetric_passive", 2),
    ("broadcast", 5), ("control", 6), ("private", 7),
];
