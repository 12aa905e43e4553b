//! The buffers and anomalies of EtherNet/IP and CIP.

use super::names::{COMMANDS, STATUSES};
use crate::buffer::buffers;
use crate::common;

buffers! {
    from common::END;
    COMMAND = number(BOTH, &["enip_command"], "the command").named(COMMANDS).in_snort();
    STATUS = number(BOTH, &["enip.status"], "the header's status").named(STATUSES);
    PROTOCOL_VERSION = number(BOTH, &["enip.protocol_version"], "the version in a session, identity or service");
    VENDOR = number(TO_CLIENT, &["enip.vendor_id"], "the vendor in a device's identity");
    DEVICE_TYPE = number(TO_CLIENT, &["enip.device_type"], "the type in a device's identity");
    PRODUCT_CODE = number(TO_CLIENT, &["enip.product_code"], "the product's code in a device's identity");
    REVISION = number(TO_CLIENT, &["enip.revision"], "a device's major revision times 256, plus its minor one");
    IDENTITY_STATUS = number(TO_CLIENT, &["enip.identity_status"], "the status in a device's identity");
    SERIAL = number(TO_CLIENT, &["enip.serial"], "the serial number in a device's identity");
    PRODUCT_NAME = bytes(TO_CLIENT, &["enip.product_name"], "the product's name in a device's identity");
    STATE = number(TO_CLIENT, &["enip.state"], "the state in a device's identity");
    CAPABILITIES = number(TO_CLIENT, &["enip.capabilities"], "the flags of each service that a device lists");
    SERVICE_NAME = bytes(TO_CLIENT, &["enip.service_name"], "the name of each service that a device lists");
    CLASS = number(BOTH, &["enip.cip_class", "cip_class"], "the class of each CIP request").in_snort();
    INSTANCE = number(BOTH, &["enip.cip_instance", "cip_instance"], "the instance of each CIP request").in_snort();
    ATTRIBUTE = number(BOTH, &["enip.cip_attribute", "cip_attribute"], "each attribute that a CIP request names")
        .in_snort();
    CONNECTION_CLASS = number(BOTH, &["cip_conn_path_class"], "the class that a CIP connection is to").in_snort();
    CIP_STATUS = number(BOTH, &["enip.cip_status", "cip_status"], "the status of each CIP response").in_snort();
    EXTENDED_STATUS = number(BOTH, &["enip.cip_extendedstatus"], "the extended status of each CIP response");
    SERVICE = internal(BOTH, &["cip service"], "each CIP message's service, class and attribute")
        .snort_forms(&[REQUESTED_SERVICE]);
    REQUESTED_SERVICE = internal(BOTH, &["cip requested service"], "the same, of requests alone");
    IS_CIP_RESPONSE = internal(BOTH, &["cip side"], "for each CIP message, 1 if it is a response or else 0");
    IS_RESPONSE = internal(BOTH, &["enip side"], "1 for the server's message or else 0");
    REQUEST = internal(TO_SERVER, &["enip request"], "the request");
    RESPONSE = internal(TO_CLIENT, &["enip response"], "the response");
}

pub(super) const TOO_MANY_TRANSACTIONS: &str = "enip.too_many_transactions";
pub(super) const INVALID_PDU: &str = "enip.invalid_pdu";
