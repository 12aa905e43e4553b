//! The properties of MQTT 5.

use super::packet::variable_integer;
use crate::reader::{Reader, big_endian};

/// In one packet. Only user properties and subscription identifiers may repeat.
pub(super) const MOST_PROPERTIES: usize = 256;

#[derive(Clone, Copy)]
enum Form {
    /// A number of so many bytes.
    Fixed(u8),
    Variable,
    Text,
    Secret,
    Pair,
}

/// Each one's identifier, its name in events, and its form.
const KNOWN: [(u8, &str, Form); 27] = [
    (1, "payload_format_indicator", Form::Fixed(1)),
    (2, "message_expiry_interval", Form::Fixed(4)),
    (3, "content_type", Form::Text),
    (8, "response_topic", Form::Text),
    (9, "correlation_data", Form::Text),
    (11, "subscription_identifier", Form::Variable),
    (17, "session_expiry_interval", Form::Fixed(4)),
    (18, "assigned_client_identifier", Form::Text),
    (19, "server_keep_alive", Form::Fixed(2)),
    (21, "authentication_method", Form::Text),
    (22, "authentication_data", Form::Secret),
    (23, "request_problem_information", Form::Fixed(1)),
    (24, "will_delay_interval", Form::Fixed(4)),
    (25, "request_response_information", Form::Fixed(1)),
    (26, "response_information", Form::Text),
    (28, "server_reference", Form::Text),
    (31, "reason_string", Form::Text),
    (33, "receive_maximum", Form::Fixed(2)),
    (34, "topic_alias_maximum", Form::Fixed(2)),
    (35, "topic_alias", Form::Fixed(2)),
    (36, "maximum_qos", Form::Fixed(1)),
    (37, "retain_available", Form::Fixed(1)),
    (38, "user_properties", Form::Pair),
    (39, "maximum_packet_size", Form::Fixed(4)),
    (40, "wildcard_subscription_available", Form::Fixed(1)),
    (41, "subscription_identifier_available", Form::Fixed(1)),
    (42, "shared_subscription_available", Form::Fixed(1)),
];

pub(super) enum Value<'a> {
    Number(usize),
    Text(&'a [u8]),
    Secret(&'a [u8]),
    Pair(&'a [u8], &'a [u8]),
}

/// Each property's name and value. It holds what is left, which stays from the first that can't be read.
pub(super) struct Properties<'a>(pub &'a [u8]);

impl<'a> Iterator for Properties<'a> {
    type Item = (&'static str, Value<'a>);

    fn next(&mut self) -> Option<Self::Item> {
        let reader = &mut Reader(self.0);
        let id = reader.u8()?;
        let &(_, name, form) = KNOWN.iter().find(|known| known.0 == id)?;
        let value = match form {
            Form::Fixed(size) => Value::Number(big_endian(reader.bytes(size)?)),
            Form::Variable => Value::Number(variable_integer(reader)?),
            Form::Text => Value::Text(reader.prefixed::<2>()?),
            Form::Secret => Value::Secret(reader.prefixed::<2>()?),
            Form::Pair => Value::Pair(reader.prefixed::<2>()?, reader.prefixed::<2>()?),
        };
        self.0 = reader.0;
        Some((name, value))
    }
}
