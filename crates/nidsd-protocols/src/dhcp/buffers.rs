//! The buffers and anomalies of DHCP.

use crate::buffer::buffers;
use crate::common;

buffers! {
    from common::END;
    LEASE_TIME = number(BOTH, &["dhcp.leasetime"], "the length of the lease, in seconds");
    RENEWAL_TIME = number(BOTH, &["dhcp.renewal_time"], "the seconds until the client renews its lease");
    REBINDING_TIME = number(BOTH, &["dhcp.rebinding_time"],
        "the seconds until the client asks any server to extend its lease");
    MESSAGE = internal(BOTH, &["dhcp message"], "the message as it was sent");
}

pub(super) const MALFORMED_OPTIONS: &str = "dhcp.malformed_options";
pub(super) const TRUNCATED_OPTIONS: &str = "dhcp.truncated_options";
