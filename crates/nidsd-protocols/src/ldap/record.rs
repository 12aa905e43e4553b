//! The `ldap` event.

use nidsd_types::{RecordKind, RecordValues, RecordWriter};

use super::buffers::{ALL, REQUEST, RESPONSE};
use super::message::Message;
use super::message::operation::*;
use super::names::{OPERATIONS, RESULT_CODES};
use crate::ber::Element;
use crate::buffer::{self, BufferSet, name_of};
use crate::log_option::LogOption;
use crate::spec::{RecordSpan, RecordSpec};
use crate::text::{is, split_once};

pub(super) const SPEC: RecordSpec = RecordSpec {
    kind: RecordKind { name: "ldap", find_buffer: |keyword| buffer::find(ALL, keyword), write },
    help: "An LDAP request, with its responses",
    span: RecordSpan::InterleavedExchange,
    buffers: [BufferSet::of(&[REQUEST]), BufferSet::of(&[RESPONSE])],
    only_for_log: BufferSet::NONE,
    additions: BufferSet::NONE,
};

pub(super) const OPTIONS: &[LogOption] = &[LogOption::flag(
    "credentials",
    "Shows passwords and tokens: in attributes such as `userPassword`, in SASL's plain mechanisms, and when they \
    are changed. That of a simple bind is never shown",
)];

const PLAIN_MECHANISMS: [&str; 4] = ["PLAIN", "LOGIN", "OAUTHBEARER", "XOAUTH2"];
/// RFC 4519 and 3112, Active Directory with LAPS, and Samba.
#[rustfmt::skip]
const SECRET_ATTRIBUTES: [&str; 9] = [
    "userPassword", "2.5.4.35", "authPassword", "unicodePwd", "unixUserPassword", "ms-Mcs-AdmPwd", "msLAPS-Password",
    "msDS-ManagedPassword", "sambaNTPassword",
];
/// RFC 3062.
const CHANGE_PASSWORD: &[u8] = b"1.3.6.1.4.1.4203.1.11.1";

type Writer<'a> = dyn RecordWriter + 'a;

fn write(values: &RecordValues, event: &mut Writer<'_>) {
    let request = values.get(REQUEST).and_then(Message::parse);
    let shows_secrets = event.options().is_on("credentials");
    let shows_extension = shows_secrets || request.and_then(Message::extension) != Some(CHANGE_PASSWORD);
    let shown = Shown { secrets: shows_secrets, extension: shows_extension };
    if let Some(request) = request {
        event.object("request", |event| shown.message(request, true, event));
    }
    event.list("responses", values.all(RESPONSE).filter_map(Message::parse), |event, response| {
        event.object("", |event| shown.message(response, request.is_none(), event));
    });
}

/// Which of the values that may hold passwords are written.
#[derive(Clone, Copy)]
struct Shown {
    secrets: bool,
    extension: bool,
}

impl Shown {
    fn message(self, message: Message<'_>, has_id: bool, event: &mut Writer<'_>) {
        let operation = name_of(OPERATIONS, message.operation).unwrap_or_default();
        if has_id {
            event.signed("message_id", message.id.into());
        }
        event.bytes("operation", operation.as_bytes());
        if !matches!(message.operation, UNBIND | REFERENCE) {
            event.object(operation, |event| match message.is_request {
                true => self.request(message, event),
                false => self.response(message, event),
            });
        }
        event.list("controls", message.controls.into_iter().flat_map(Element::children), |event, control| {
            event.object("", |event| write_control(control, event));
        });
    }

    fn request(self, message: Message<'_>, event: &mut Writer<'_>) {
        let (body, field) = (message.body, |place| message.body.child(place));
        match message.operation {
            BIND => {
                number("version", field(0), event);
                text("name", field(1), event);
                body.tagged(3).inspect(|&sasl| event.object("sasl", |event| self.sasl(sasl, event)));
            }
            SEARCH => {
                text("base_object", field(0), event);
                for (key, place) in ["scope", "deref_alias", "size_limit", "time_limit"].into_iter().zip(1..)
                {
                    number(key, field(place), event);
                }
                event.flag("types_only", is_true(field(5)));
                event.list("attributes", message.attribute_types(), |event, name| event.bytes("", name));
            }
            MODIFY => {
                text("object", field(0), event);
                event.list("changes", message.items(), |event, change| {
                    event.object("", |event| self.change(change, event));
                });
            }
            ADD => {
                text("entry", field(0), event);
                self.attributes(message, "name", event);
            }
            DELETE => text("dn", Some(body), event),
            RENAME => {
                text("entry", field(0), event);
                text("new_rdn", field(1), event);
                event.flag("delete_old_rdn", is_true(field(2)));
                text("new_superior", field(3), event);
            }
            COMPARE => {
                text("entry", field(0), event);
                event.object("attribute_value_assertion", |event| {
                    text("description", field(1).and_then(Element::inner), event);
                    text("value", field(1).and_then(|assertion| self.value_of(assertion)), event);
                });
            }
            ABANDON => number("message_id", Some(body), event),
            _ => self.extension(body, 0, event),
        }
    }

    fn response(self, message: Message<'_>, event: &mut Writer<'_>) {
        if let Some(outcome) = message.outcome() {
            match name_of(RESULT_CODES, outcome.code) {
                Some(name) => event.bytes("result_code", name.as_bytes()),
                None => event.text("result_code", format_args!("unknown-{}", outcome.code)),
            }
            event.bytes("matched_dn", outcome.matched_name);
            event.bytes("message", outcome.message);
        }
        match message.operation {
            ENTRY => {
                text("base_object", message.body.inner(), event);
                self.attributes(message, "type", event);
            }
            BIND_RESPONSE => binary("server_sasl_creds", message.body.tagged(7), event),
            EXTENDED_RESPONSE => self.extension(message.body, 10, event),
            INTERMEDIATE => self.extension(message.body, 0, event),
            _ => {}
        }
    }

    fn sasl(self, sasl: Element<'_>, event: &mut Writer<'_>) {
        let mechanism = sasl.inner().map_or(&[][..], Element::contents);
        event.bytes("mechanism", mechanism);
        if self.secrets || !PLAIN_MECHANISMS.iter().any(|plain| is(mechanism, plain)) {
            binary("credentials", sasl.child(1), event);
        }
    }

    /// Its name has the tag `[first_tag]`, and its value the next.
    fn extension(self, body: Element<'_>, first_tag: u32, event: &mut Writer<'_>) {
        text("name", body.tagged(first_tag), event);
        text("value", body.tagged(first_tag + 1).filter(|_| self.extension), event);
    }

    fn change(self, change: Element<'_>, event: &mut Writer<'_>) {
        match change.inner().and_then(Element::number) {
            Some(kind @ 0..=2) => event.text("operation", ["add", "delete", "replace"][kind as usize]),
            Some(other) => event.text("operation", other),
            None => {}
        }
        if let Some(attribute) = change.child(1) {
            event.object("modification", |event| {
                self.attribute(attribute, ["attribute_type", "attribute_values"], event);
            });
        }
    }

    fn attributes(self, message: Message<'_>, type_key: &'static str, event: &mut Writer<'_>) {
        event.list("attributes", message.items(), |event, attribute| {
            event.object("", |event| self.attribute(attribute, [type_key, "values"], event));
        });
    }

    fn attribute(
        self,
        attribute: Element<'_>,
        [type_key, values_key]: [&'static str; 2],
        event: &mut Writer<'_>,
    ) {
        text(type_key, attribute.inner(), event);
        let values = self.value_of(attribute).into_iter().flat_map(Element::children);
        event.list(values_key, values, |event, value| event.bytes("", value.contents()));
    }

    /// What follows an attribute's type, unless that is a secret.
    fn value_of(self, attribute: Element<'_>) -> Option<Element<'_>> {
        let description = attribute.inner()?.contents();
        let name = split_once(description, b';').map_or(description, |(name, _options)| name);
        attribute
            .child(1)
            .filter(|_| self.secrets || !SECRET_ATTRIBUTES.iter().any(|secret| is(name, secret)))
    }
}

/// Its criticality and its value may each be left out.
fn write_control(control: Element<'_>, event: &mut Writer<'_>) {
    text("control_type", control.inner(), event);
    event.flag("criticality", is_true(control.child(1).filter(Element::is_boolean)));
    binary("control_value", control.children().skip(1).find(|field| !field.is_boolean()), event);
}

fn is_true(field: Option<Element<'_>>) -> bool {
    field.and_then(Element::number).is_some_and(|value| value != 0)
}

fn text(key: &'static str, field: Option<Element<'_>>, event: &mut Writer<'_>) {
    field.inspect(|field| event.bytes(key, field.contents()));
}

fn binary(key: &'static str, field: Option<Element<'_>>, event: &mut Writer<'_>) {
    field.inspect(|field| event.text(key, hex::encode(field.contents())));
}

fn number(key: &'static str, field: Option<Element<'_>>, event: &mut Writer<'_>) {
    field.and_then(Element::number).inspect(|&value| event.signed(key, value.into()));
}
