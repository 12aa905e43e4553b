//! The buffers and anomalies of LDAP.

use super::names::OPERATIONS;
use crate::buffer::buffers;
use crate::common;

buffers! {
    from common::END;
    REQUEST_OPERATION = number(TO_SERVER, &["ldap.request.operation"], "the request's operation").named(OPERATIONS);
    REQUEST_DN = bytes(TO_SERVER, &["ldap.request.dn"], "the distinguished name that a request is about");
    REQUEST_ATTRIBUTE = bytes(TO_SERVER, &["ldap.request.attribute_type"],
        "each attribute that a request asks for, adds, changes or compares");
    RESPONSE_COUNT = number(TO_CLIENT, &["ldap.responses.count"], "the number of responses, once the last has come");
    RESPONSE_DN = bytes(TO_CLIENT, &["ldap.responses.dn"], "each entry's distinguished name, and a result's matched one");
    RESPONSE_MESSAGE = bytes(TO_CLIENT, &["ldap.responses.message"], "a result's diagnostic message");
    RESPONSE_ATTRIBUTE = bytes(TO_CLIENT, &["ldap.responses.attribute_type"], "each attribute of each entry found");
    RESPONSE_OPERATION = internal(TO_CLIENT, &["ldap response operation"], "each response's operation, with its place");
    RESULT_CODE = internal(TO_CLIENT, &["ldap result code"], "each result's code, with its place");
    REQUEST = internal(TO_SERVER, &["ldap request"], "the whole request");
    RESPONSE = internal(TO_CLIENT, &["ldap response"], "each whole response");
}

pub(super) const INVALID_DATA: &str = "ldap.invalid_data";
pub(super) const MESSAGE_TOO_LARGE: &str = "ldap.message_too_large";
pub(super) const REQUEST_NOT_FOUND: &str = "ldap.request_not_found";
pub(super) const TOO_MANY_RESPONSES: &str = "ldap.too_many_responses";
pub(super) const TOO_MANY_TRANSACTIONS: &str = "ldap.too_many_transactions";
