//! The `pgsql` event. Where several messages would give a member, the last one does.

use nidsd_types::{RecordKind, RecordValues, RecordWriter};

use super::buffers::{ALL, COPIED_IN, COPIED_OUT, REQUEST, RESPONSE, ROWS};
use super::message::{self, ASK_FOR_GSS, ASK_FOR_TLS, CANCEL, STARTUP, parameters, split_string, strings};
use crate::buffer::{self, BufferId, BufferSet};
use crate::log_option::LogOption;
use crate::reader::{Reader, big_endian};
use crate::spec::{RecordSpan, RecordSpec};

pub(super) const SPEC: RecordSpec = RecordSpec {
    kind: RecordKind { name: "pgsql", find_buffer: |keyword| buffer::find(ALL, keyword), write },
    help: "A PostgreSQL request with its responses",
    span: RecordSpan::Exchange,
    buffers: [BufferSet::of(&[REQUEST, COPIED_IN]), BufferSet::of(&[RESPONSE, ROWS, COPIED_OUT])],
    only_for_log: BufferSet::NONE,
    additions: BufferSet::NONE,
};

pub(super) const OPTIONS: &[LogOption] = &[
    LogOption::flag("passwords", "Keeps a password or its hash, in alerts too"),
    LogOption::flag("sasl", "Keeps what SASL exchanges, from which a password can be guessed")
        .in_suricata("yes"),
];

/// The fields of an error or a notice, but for its message.
#[rustfmt::skip]
const FIELDS: [(u8, &str); 17] = [
    (b'S', "severity_localizable"), (b'V', "severity_non_localizable"), (b'C', "code"), (b'D', "detail"),
    (b'H', "hint"), (b'P', "position"), (b'p', "internal_position"), (b'q', "internal_query"), (b'W', "where"),
    (b's', "schema_name"), (b't', "table_name"), (b'c', "column_name"), (b'd', "data_type"),
    (b'n', "constraint_name"), (b'F', "file"), (b'L', "line"), (b'R', "routine"),
];

/// One side's messages.
#[derive(Clone, Copy)]
struct Messages<'a>(&'a RecordValues, BufferId);

impl<'a> Messages<'a> {
    fn with(self, tag: u8) -> impl Iterator<Item = &'a [u8]> {
        self.0.all(self.1).filter_map(message::split).filter(move |it| it.0 == tag).map(|it| it.1)
    }

    fn last(self, tag: u8) -> Option<&'a [u8]> {
        self.with(tag).last()
    }
}

fn write(values: &RecordValues, event: &mut dyn RecordWriter) {
    event.transaction().inspect(|&transaction| event.number("tx_id", transaction + 1));
    let has_any = |buffers: BufferSet| buffers.iter().any(|buffer| values.first(buffer).is_some());
    if has_any(SPEC.buffers[0]) {
        event.object("request", |request| add_request(Messages(values, REQUEST), request));
    }
    if has_any(SPEC.buffers[1]) {
        event.object("response", |response| add_response(Messages(values, RESPONSE), response));
    }
}

fn add_tally(tally: &[u8], count_key: &'static str, object: &mut dyn RecordWriter) {
    for (key, &number) in [count_key, "data_size"].into_iter().zip(tally.as_chunks().0) {
        object.number(key, u64::from_be_bytes(number));
    }
}

fn add_backend(key_data: &[u8], object: &mut dyn RecordWriter) {
    for (key, &number) in ["process_id", "secret_key"].into_iter().zip(key_data.as_chunks().0) {
        object.number(key, u32::from_be_bytes(number).into());
    }
}

fn add_parameter(list: &mut (dyn RecordWriter + '_), (name, value): (&[u8], &[u8])) {
    list.object("", |parameter| {
        parameter.name_next(match name {
            b"DateStyle" => b"date_style",
            b"IntervalStyle" => b"interval_style",
            b"TimeZone" => b"time_zone",
            name => name,
        });
        parameter.bytes("", value);
    });
}

fn add_request(messages: Messages<'_>, request: &mut dyn RecordWriter) {
    messages
        .0
        .get(COPIED_IN)
        .inspect(|tally| request.object("copy_data_in", |it| add_tally(tally, "msg_count", it)));
    messages.last(b'Q').inspect(|body| request.bytes("simple_query", split_string(body).0));
    let prepared = messages.with(b'P').filter_map(|body| message::query(b'P', body));
    request.list("prepared_queries", prepared, |list, query| list.bytes("", query));
    messages.last(b'p').inspect(|body| add_credentials(body, request));
    messages.last(b'f').inspect(|body| request.bytes("copy_fail", split_string(body).0));
    match messages.last(STARTUP).and_then(<[u8]>::split_first_chunk) {
        Some((&ASK_FOR_TLS, _)) => request.text("message", "SSL Request"),
        Some((&ASK_FOR_GSS, _)) => request.text("message", "GSSENC Request"),
        Some((&CANCEL, key_data)) => {
            request.text("message", "cancel_request");
            add_backend(key_data, request);
        }
        Some((&[0, 3, high, low], rest)) => {
            request.text("protocol_version", format_args!("3.{}", u16::from_be_bytes([high, low])));
            request.object("startup_parameters", |startup| {
                let is_user = |(name, _): &(&[u8], &[u8])| *name == b"user";
                parameters(rest).filter(is_user).last().inspect(|(_, user)| startup.bytes("user", user));
                startup.list(
                    "optional_parameters",
                    parameters(rest).filter(|it| !is_user(it)),
                    add_parameter,
                );
            });
        }
        _ if messages.last(b'X').is_some() => request.text("message", "termination_message"),
        _ if messages.last(b'c').is_some() => request.text("message", "copy_done"),
        _ => {}
    }
}

/// One tag serves every kind of authentication, and the server's question may not have been seen.
fn add_credentials(body: &[u8], request: &mut dyn RecordWriter) {
    let (options, (first, rest)) = (request.options(), split_string(body));
    let is_password = first.len() + 1 == body.len();
    match first {
        _ if is_password && options.is_on("passwords") => request.bytes("password", first),
        b"SCRAM-SHA-256" | b"SCRAM-SHA-256-PLUS" if !is_password => {
            let name = if first.ends_with(b"PLUS") { "scram_SHA256_plus" } else { "scram_SHA256" };
            request.text("sasl_authentication_mechanism", name);
            rest.get(4..).inspect(|parameter| request.bytes("sasl_param", parameter));
        }
        [b'c', b'=', ..] if !is_password && options.is_on("sasl") => request.bytes("sasl_response", body),
        _ => request.flag("password_redacted", true),
    }
}

fn add_response(messages: Messages<'_>, response: &mut dyn RecordWriter) {
    if let Some(&[answer]) = messages.0.first(RESPONSE) {
        return response.flag("ssl_accepted", answer == b'S');
    }
    let mut text = add_authentication(messages, response).map(str::as_bytes);
    response.list(
        "parameter_status",
        messages.with(b'S').filter_map(|body| parameters(body).next()),
        add_parameter,
    );
    messages.last(b'K').inspect(|key_data| add_backend(key_data, response));
    if let Some(count) = messages.last(b'T').and_then(|body| Reader(body).u16()) {
        response.number("field_count", count.into());
    }
    for (tag, key) in [(b'G', "copy_in_response"), (b'H', "copy_out_response")] {
        let columns = messages.last(tag).and_then(|body| body.get(1..3));
        columns
            .inspect(|count| response.object(key, |copy| copy.number("columns", big_endian(count) as u64)));
    }
    messages
        .0
        .get(COPIED_OUT)
        .inspect(|tally| response.object("copy_data_out", |it| add_tally(tally, "row_count", it)));
    messages.0.get(ROWS).inspect(|tally| add_tally(tally, "data_rows", response));
    messages.last(b'C').inspect(|body| response.bytes("command_completed", split_string(body).0));
    if let Some((process, rest)) = messages.last(b'A').and_then(<[u8]>::split_first_chunk) {
        let (channel, payload) = split_string(rest);
        response.number("pid", u32::from_be_bytes(*process).into());
        response.bytes("channel_name", channel);
        response.bytes("payload", split_string(payload).0);
    }
    if messages.last(b'c').is_some() {
        text = Some(b"copy_done");
    }
    if let Some(body) = messages.last(b'E').or(messages.last(b'N')) {
        let field = |code| strings(body).find_map(|field| field.strip_prefix(&[code]));
        FIELDS
            .into_iter()
            .for_each(|(code, key)| _ = field(code).inspect(|value| response.bytes(key, value)));
        text = field(b'M').or(text);
    }
    text.inspect(|text| response.bytes("message", text));
}

/// Returns the last such message's name.
fn add_authentication(messages: Messages<'_>, response: &mut dyn RecordWriter) -> Option<&'static str> {
    let all = || {
        messages
            .with(b'R')
            .filter_map(<[u8]>::split_first_chunk)
            .map(|(code, data)| (u32::from_be_bytes(*code), data))
    };
    let data_of = |wanted| all().filter(|&(code, _)| code == wanted).last().map(|(_, data)| data);
    data_of(5).inspect(|salt| response.bytes("authentication_md5_password", salt));
    if let Some(proof) = data_of(12).filter(|_| response.options().is_on("sasl")) {
        response.bytes("authentication_sasl_final", proof);
    }
    Some(match all().last()?.0 {
        0 => "authentication_ok",
        2 => "authentication_kerberos_v5",
        3 => "authentication_cleartext_password",
        7 => "authentication_gss",
        8 => "authentication_gss_continue",
        9 => "authentication_sspi",
        10 => "authentication_sasl",
        11 => "authentication_sasl_continue",
        _ => return None,
    })
}
