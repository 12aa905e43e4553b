//! The buffers, keywords and anomalies of MQTT.

use super::packet::{CLEAN_SESSION, DUPLICATE, HAS_PASSWORD, HAS_USER, HAS_WILL, RETAIN, RETAINS_WILL};
use crate::buffer::buffers;
use crate::common;
use crate::keyword::{FieldKeyword, Syntax, flag_tests};

buffers! {
    from common::END;
    TYPE = number(BOTH, &["mqtt.type"], "a packet's type").named(TYPES);
    QOS = number(BOTH, &["mqtt.qos"], "a packet's quality of service");
    VERSION = number(BOTH, &["mqtt.protocol_version"], "the version in the flow's CONNECT");
    REASON_CODE = number(BOTH, &["mqtt.reason_code", "mqtt.connack.return_code"], "each reason or return code");
    SESSION_PRESENT = number(BOTH, &["mqtt.connack.session_present"], "whether the broker has kept a session")
        .named(&[("yes", 1), ("true", 1), ("no", 0), ("false", 0)]);
    PROTOCOL_NAME = bytes(TO_SERVER, &["mqtt.connect.protocol_string"], "the protocol's name in a CONNECT")
        .telling(0, -3);
    CLIENT_ID = bytes(TO_SERVER, &["mqtt.connect.clientid"], "the client's identifier");
    USER = bytes(TO_SERVER, &["mqtt.connect.username"], "the user's name");
    PASSWORD = bytes(TO_SERVER, &["mqtt.connect.password"], "the password");
    WILL_TOPIC = bytes(TO_SERVER, &["mqtt.connect.willtopic"], "the topic of the client's will");
    WILL_MESSAGE = bytes(TO_SERVER, &["mqtt.connect.willmessage"], "the message of the client's will");
    TOPIC = bytes(BOTH, &["mqtt.publish.topic"], "the topic of a PUBLISH");
    MESSAGE = bytes(BOTH, &["mqtt.publish.message"], "the message of a PUBLISH").telling(8, 60);
    SUBSCRIBED = bytes(TO_SERVER, &["mqtt.subscribe.topic"], "each topic of a SUBSCRIBE");
    UNSUBSCRIBED = bytes(TO_SERVER, &["mqtt.unsubscribe.topic"], "each topic of an UNSUBSCRIBE");
    FLAGS = internal(BOTH, &["mqtt flags"], "the flags in a packet's header");
    CONNECT_FLAGS = internal(TO_SERVER, &["mqtt connect flags"], "the flags of a CONNECT");
    PACKET = internal(BOTH, &["mqtt packet"], "each packet as it was sent");
    CONTEXT = internal(BOTH, &["mqtt context"], "each packet's direction, and the flow's version");
}

/// In the order of their numbers.
#[rustfmt::skip]
pub(super) const TYPES: &[(&str, u64)] = &[
    ("unassigned", 0), ("connect", 1), ("connack", 2), ("publish", 3), ("puback", 4), ("pubrec", 5), ("pubrel", 6),
    ("pubcomp", 7), ("subscribe", 8), ("suback", 9), ("unsubscribe", 10), ("unsuback", 11), ("pingreq", 12),
    ("pingresp", 13), ("disconnect", 14), ("auth", 15),
];

pub(super) const CONNECT_FLAG_NAMES: &[(&str, u8)] = &[
    ("username", HAS_USER),
    ("password", HAS_PASSWORD),
    ("will_retain", RETAINS_WILL),
    ("will", HAS_WILL),
    ("clean_session", CLEAN_SESSION),
];

pub(super) const KEYWORDS: &[FieldKeyword] = &[
    FieldKeyword::new(
        &["mqtt.flags"],
        "A packet has these of the flags `dup` and `retain`, and lacks those after a `!`.",
        FLAGS,
        Syntax::Tests(|text| flag_tests(text, &[("dup", DUPLICATE), ("retain", RETAIN)])),
    ),
    FieldKeyword::new(
        &["mqtt.connect.flags"],
        "A CONNECT has these of the flags `username`, `password`, `will`, `will_retain` and `clean_session`, and \
        lacks those after a `!`.",
        CONNECT_FLAGS,
        Syntax::Tests(|text| flag_tests(text, CONNECT_FLAG_NAMES)),
    ),
];

pub(super) const SECOND_CONNECT: &str = "mqtt.double_connect";
pub(super) const INVALID_QOS: &str = "mqtt.invalid_qos_level";
pub(super) const MALFORMED: &str = "mqtt.malformed_traffic";
pub(super) const MISSING_CONNECT: &str = "mqtt.missing_connect";
pub(super) const MISSING_ID: &str = "mqtt.missing_msg_id";
pub(super) const MISSING_PUBLISH: &str = "mqtt.missing_publish";
pub(super) const MISSING_SUBSCRIBE: &str = "mqtt.missing_subscribe";
pub(super) const MISSING_UNSUBSCRIBE: &str = "mqtt.missing_unsubscribe";
pub(super) const MANY_PACKETS: &str = "mqtt.too_many_messages";
pub(super) const MANY_PROPERTIES: &str = "mqtt.too_many_properties";
pub(super) const MANY_TRANSACTIONS: &str = "mqtt.too_many_transactions";
pub(super) const UNASSIGNED_TYPE: &str = "mqtt.unassigned_msg_type";
pub(super) const NOT_CONNECTED: &str = "mqtt.unintroduced_message";

pub(super) const EVENTS: &[&str] = &[
    SECOND_CONNECT,
    INVALID_QOS,
    MALFORMED,
    MISSING_CONNECT,
    MISSING_ID,
    MISSING_PUBLISH,
    MISSING_SUBSCRIBE,
    MISSING_UNSUBSCRIBE,
    MANY_PACKETS,
    MANY_PROPERTIES,
    MANY_TRANSACTIONS,
    UNASSIGNED_TYPE,
    NOT_CONNECTED,
];
