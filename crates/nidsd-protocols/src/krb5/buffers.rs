//! The buffers and anomalies of Kerberos.

use crate::buffer::buffers;
use crate::common;

buffers! {
    from common::END;
    MESSAGE_TYPE = number(BOTH, &["krb5_msg_type"], "the message's type").named(MESSAGE_TYPES);
    ERROR_CODE = number(BOTH, &["krb5_err_code"], "an error message's code").named(ERROR_CODES);
    CLIENT_NAME = bytes(TO_CLIENT, &["krb5.cname", "krb5_cname"],
        "each component of the client's name in a reply or error");
    SERVER_NAME = bytes(TO_CLIENT, &["krb5.sname", "krb5_sname"],
        "each component of the service's name in a reply or error");
    TICKET_ENCRYPTION = internal(BOTH, &["krb5 ticket encryption"], "the encryption type of a reply's ticket");
    ENCRYPTION = internal(BOTH, &["krb5 encryption"], "the encryption type of a reply's part for the client");
    FAILED_REQUEST = internal(BOTH, &["krb5 failed request"], "the type of the request that an error answers");
    REALM = internal(BOTH, &["krb5 realm"], "the realm");
    CLIENT_PRINCIPAL = internal(BOTH, &["krb5 client"], "the client's name, with slashes between components");
    SERVER_PRINCIPAL = internal(BOTH, &["krb5 server"], "the service's name, with slashes between components");
}

pub(super) const MALFORMED_DATA: &str = "krb5.malformed_data";
pub(super) const WEAK_ENCRYPTION: &str = "krb5.weak_encryption";

/// RFC 4120, section 7.5.7.
#[rustfmt::skip]
pub(super) const MESSAGE_TYPES: &[(&str, u64)] = &[
    ("KRB_AS_REQ", 10), ("KRB_AS_REP", 11), ("KRB_TGS_REQ", 12), ("KRB_TGS_REP", 13), ("KRB_AP_REQ", 14),
    ("KRB_AP_REP", 15), ("KRB_SAFE", 20), ("KRB_PRIV", 21), ("KRB_CRED", 22), ("KRB_ERROR", 30),
];

/// RFC 4120, section 7.5.9.
#[rustfmt::skip]
pub(super) const ERROR_CODES: &[(&str, u64)] = &[
    ("KDC_ERR_NONE", 0), ("KDC_ERR_NAME_EXP", 1), ("KDC_ERR_SERVICE_EXP", 2), ("KDC_ERR_BAD_PVNO", 3),
    ("KDC_ERR_C_OLD_MAST_KVNO", 4), ("KDC_ERR_S_OLD_MAST_KVNO", 5), ("KDC_ERR_C_PRINCIPAL_UNKNOWN", 6),
    ("KDC_ERR_S_PRINCIPAL_UNKNOWN", 7), ("KDC_ERR_PRINCIPAL_NOT_UNIQUE", 8), ("KDC_ERR_NULL_KEY", 9),
    ("KDC_ERR_CANNOT_POSTDATE", 10), ("KDC_ERR_NEVER_VALID", 11), ("KDC_ERR_POLICY", 12),
    ("KDC_ERR_BADOPTION", 13), ("KDC_ERR_ETYPE_NOSUPP", 14), ("KDC_ERR_SUMTYPE_NOSUPP", 15),
    ("KDC_ERR_PADATA_TYPE_NOSUPP", 16), ("KDC_ERR_TRTYPE_NOSUPP", 17), ("KDC_ERR_CLIENT_REVOKED", 18),
    ("KDC_ERR_SERVICE_REVOKED", 19), ("KDC_ERR_TGT_REVOKED", 20), ("KDC_ERR_CLIENT_NOTYET", 21),
    ("KDC_ERR_SERVICE_NOTYET", 22), ("KDC_ERR_KEY_EXPIRED", 23), ("KDC_ERR_PREAUTH_FAILED", 24),
    ("KDC_ERR_PREAUTH_REQUIRED", 25), ("KDC_ERR_SERVER_NOMATCH", 26), ("KDC_ERR_MUST_USE_USER2USER", 27),
    ("KDC_ERR_PATH_NOT_ACCEPTED", 28), ("KDC_ERR_SVC_UNAVAILABLE", 29), ("KRB_AP_ERR_BAD_INTEGRITY", 31),
    ("KRB_AP_ERR_TKT_EXPIRED", 32), ("KRB_AP_ERR_TKT_NYV", 33), ("KRB_AP_ERR_REPEAT", 34),
    ("KRB_AP_ERR_NOT_US", 35), ("KRB_AP_ERR_BADMATCH", 36), ("KRB_AP_ERR_SKEW", 37),
    ("KRB_AP_ERR_BADADDR", 38), ("KRB_AP_ERR_BADVERSION", 39), ("KRB_AP_ERR_MSG_TYPE", 40),
    ("KRB_AP_ERR_MODIFIED", 41), ("KRB_AP_ERR_BADORDER", 42), ("KRB_AP_ERR_BADKEYVER", 44),
    ("KRB_AP_ERR_NOKEY", 45), ("KRB_AP_ERR_MUT_FAIL", 46), ("KRB_AP_ERR_BADDIRECTION", 47),
    ("KRB_AP_ERR_METHOD", 48), ("KRB_AP_ERR_BADSEQ", 49), ("KRB_AP_ERR_INAPP_CKSUM", 50),
    ("KRB_AP_PATH_NOT_ACCEPTED", 51), ("KRB_ERR_RESPONSE_TOO_BIG", 52), ("KRB_ERR_GENERIC", 60),
    ("KRB_ERR_FIELD_TOOLONG", 61), ("KDC_ERROR_CLIENT_NOT_TRUSTED", 62), ("KDC_ERROR_KDC_NOT_TRUSTED", 63),
    ("KDC_ERROR_INVALID_SIG", 64), ("KDC_ERR_KEY_TOO_WEAK", 65), ("KDC_ERR_CERTIFICATE_MISMATCH", 66),
    ("KRB_AP_ERR_NO_TGT", 67), ("KDC_ERR_WRONG_REALM", 68), ("KRB_AP_ERR_USER_TO_USER_REQUIRED", 69),
    ("KDC_ERR_CANT_VERIFY_CERTIFICATE", 70), ("KDC_ERR_INVALID_CERTIFICATE", 71),
    ("KDC_ERR_REVOKED_CERTIFICATE", 72), ("KDC_ERR_REVOCATION_STATUS_UNKNOWN", 73),
    ("KDC_ERR_REVOCATION_STATUS_UNAVAILABLE", 74), ("KDC_ERR_CLIENT_NAME_MISMATCH", 75),
    ("KDC_ERR_KDC_NAME_MISMATCH", 76),
];
