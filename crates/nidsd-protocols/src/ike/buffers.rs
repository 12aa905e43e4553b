//! The buffers and anomalies of IKE.

use crate::buffer::buffers;
use crate::common;

buffers! {
    from common::END;
    INITIATOR_SPI = bytes(TO_SERVER, &["ike.init_spi"], "the initiator's SPI, in hex").hex(Lower);
    RESPONDER_SPI = bytes(TO_CLIENT, &["ike.resp_spi"], "the responder's SPI, in hex").hex(Lower);
    EXCHANGE_TYPE = number(BOTH, &["ike.exchtype"], "the type of the exchange");
    VENDOR = bytes(TO_SERVER, &["ike.vendor"], "each of the client's vendor IDs, in hex").hex(Lower);
    KEY_EXCHANGE = bytes(BOTH, &["ike.key_exchange_payload"], "the public value of the key exchange");
    KEY_EXCHANGE_LENGTH = number(BOTH, &["ike.key_exchange_payload_length"],
        "the length of the public value of the key exchange");
    NONCE = bytes(BOTH, &["ike.nonce_payload"], "the nonce");
    NONCE_LENGTH = number(BOTH, &["ike.nonce_payload_length"], "the length of the nonce");
    CHOSEN_ATTRIBUTE = internal(TO_CLIENT, &["ike chosen attribute"],
        "each attribute of the server's first proposal, as its type and value");
    MESSAGE = internal(BOTH, &["ike message"], "the whole message");
    NEGOTIATED = internal(BOTH, &["ike negotiated"], "each thing that the flow has settled, after a byte for its kind");
}

pub(super) const MALFORMED_DATA: &str = "ike.malformed_data";
pub(super) const NO_ENCRYPTION: &str = "ike.no_encryption";
pub(super) const WEAK_ENCRYPTION: &str = "ike.weak_crypto_enc";
pub(super) const WEAK_PRF: &str = "ike.weak_crypto_prf";
pub(super) const WEAK_GROUP: &str = "ike.weak_crypto_dh";
pub(super) const WEAK_INTEGRITY: &str = "ike.weak_crypto_auth";
pub(super) const NO_GROUP: &str = "ike.weak_crypto_no_dh";
pub(super) const NO_INTEGRITY: &str = "ike.weak_crypto_no_auth";
pub(super) const INVALID_PROPOSAL: &str = "ike.invalid_proposal";
pub(super) const UNKNOWN_PROPOSAL: &str = "ike.unknown_proposal";
pub(super) const SEVERAL_CHOSEN: &str = "ike.multiple_server_proposal";

#[rustfmt::skip]
pub(super) const EVENTS: &[&str] = &[
    MALFORMED_DATA, NO_ENCRYPTION, WEAK_ENCRYPTION, WEAK_PRF, WEAK_GROUP, WEAK_INTEGRITY, NO_GROUP, NO_INTEGRITY,
    INVALID_PROPOSAL, UNKNOWN_PROPOSAL, SEVERAL_CHOSEN,
];
