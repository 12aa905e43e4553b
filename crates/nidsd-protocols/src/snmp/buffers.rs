//! The buffers and anomalies of SNMP.

use crate::buffer::buffers;
use crate::common;

buffers! {
    from common::END;
    VERSION = number(BOTH, &["snmp.version"], "the protocol's version: 1, 2 for 2c, or 3");
    COMMUNITY = bytes(BOTH, &["snmp.community"], "the community, in versions 1 and 2c");
    USER = bytes(BOTH, &["snmp.usm"], "the user's name, in version 3");
    PDU_TYPE = number(BOTH, &["snmp.pdu_type"], "the type of a PDU that is not encrypted").named(PDU_TYPES);
    TRAP_TYPE = number(BOTH, &["snmp.trap_type"], "the generic type of a trap of version 1").named(TRAP_TYPES);
    MESSAGE = internal(BOTH, &["snmp message"], "the whole message");
}

pub(super) const MALFORMED_DATA: &str = "snmp.malformed_data";
pub(super) const UNKNOWN_SECURITY_MODEL: &str = "snmp.unknown_security_model";
pub(super) const VERSION_MISMATCH: &str = "snmp.version_mismatch";

/// In the order of their numbers, as are the traps.
#[rustfmt::skip]
pub(super) const PDU_TYPES: &[(&str, u64)] = &[
    ("get_request", 0), ("get_next_request", 1), ("response", 2), ("set_request", 3), ("trap_v1", 4),
    ("get_bulk_request", 5), ("inform_request", 6), ("trap_v2", 7), ("report", 8),
];

#[rustfmt::skip]
pub(super) const TRAP_TYPES: &[(&str, u64)] = &[
    ("coldStart", 0), ("warmStart", 1), ("linkDown", 2), ("linkUp", 3), ("authenticationFailure", 4),
    ("egpNeighborLoss", 5), ("enterpriseSpecific", 6),
];
