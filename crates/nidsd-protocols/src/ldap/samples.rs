//! Conversations, for the tests and as the seeds of the fuzzer.

use nidsd_types::Direction::{ToClient, ToServer};

use super::buffers::*;
use super::selection::Selection;
use crate::bytes;
use crate::common;
use crate::krb5::samples::{integer, tagged};
use crate::sample::{Case, Step, prefixed};
use crate::tls;

fn string(text: impl AsRef<[u8]>) -> Vec<u8> {
    tagged(4, text)
}

fn message(id: u8, tag: u8, body: impl AsRef<[u8]>) -> Vec<u8> {
    tagged(0x30, bytes![integer(id), tagged(tag, body)])
}

fn attribute(name: &str, value: &str) -> Vec<u8> {
    tagged(0x30, bytes![string(name), tagged(0x31, string(value))])
}

fn bind(id: u8, authentication: Vec<u8>) -> Vec<u8> {
    message(id, 0x60, bytes![integer(3), string("cn=admin"), authentication])
}

pub fn search(id: u8) -> Vec<u8> {
    let settings = bytes![tagged(10, [2]), tagged(10, [0]), integer(0), integer(30), tagged(1, [0])];
    let attributes = tagged(0x30, bytes![string("cn"), string("mail")]);
    message(id, 0x63, bytes![string("dc=test"), settings, tagged(0x87, "uid"), attributes])
}

pub fn entry(id: u8, name: &str) -> Vec<u8> {
    message(id, 0x64, bytes![string(name), tagged(0x30, attribute("mail", "a@example.test"))])
}

/// `operation` is the number of the response's.
pub fn result(id: u8, operation: u8, code: u8, text: &str) -> Vec<u8> {
    message(id, 0x60 | operation, bytes![tagged(10, [code]), string(""), string(text)])
}

fn extended(id: u8, name: &str, value: &str) -> Vec<u8> {
    message(id, 0x77, bytes![tagged(0x80, name), tagged(0x81, value)])
}

fn changes() -> Case {
    let change = |kind, name| tagged(0x30, bytes![tagged(10, [kind]), attribute(name, "hunter2")]);
    let control = tagged(0xa0, tagged(0x30, bytes![string("1.2.3"), tagged(1, [0xff]), string("x")]));
    Case::tcp("changes", 389, "ldap")
        .client(bind(1, tagged(0xa3, bytes![string("PLAIN"), string("\0me\0hunter2")])))
        .client(message(
            2,
            0x68,
            bytes![string("cn=a"), tagged(0x30, attribute("userPassword;binary", "hunter2"))],
        ))
        .client(message(3, 0x66, bytes![string("cn=b"), tagged(0x30, change(2, "UnicodePwd"))]))
        .client(message(4, 0x6e, bytes![string("cn=c"), tagged(0x30, bytes![string("sn"), string("Lee")])]))
        .client(message(
            5,
            0x6c,
            bytes![string("cn=d"), string("cn=e"), tagged(1, [0xff]), tagged(0x80, "o=f")],
        ))
        .client(tagged(0x30, bytes![integer(6), tagged(0x4a, "cn=g"), control]))
        .client(extended(7, "1.3.6.1.4.1.4203.1.11.1", "hunter2"))
        .client(message(8, 0x50, [7]))
        .server(result(6, 11, 32, "gone"))
        .gives_numbers(REQUEST_OPERATION, [0, 8, 6, 14, 12, 10, 23, 16])
        .gives(REQUEST_DN, ["cn=admin", "cn=a", "cn=b", "cn=c", "cn=d", "cn=g"])
        .gives(REQUEST_ATTRIBUTE, ["userPassword;binary", "UnicodePwd", "sn"])
        .lacks(common::EVENT)
}

/// The values of a transaction's only code.
fn only(code: u32) -> [u64; 6] {
    use Selection::*;
    let [any, first, last] = [Any, FromFirst(0), FromLast(0)].map(|selection| selection.value(0, code));
    [
        any,
        first,
        last,
        Extremes.value(code, code),
        Neighbours.value(0, code),
        Neighbours.value(code, 0xff_ffff),
    ]
}

pub fn cases() -> Vec<Case> {
    let (simple, start_tls) = (bind(1, tagged(0x80, "hunter2")), extended(1, "1.3.6.1.4.1.1466.20037", ""));
    let signed = |message: Vec<u8>| prefixed(4, bytes![[1, 0, 0, 0], [0xee; 12], message]);
    vec![
        Case::tcp("a search", 389, "ldap")
            .client(search(2))
            .server(bytes![entry(2, "cn=a"), entry(2, "cn=b"), result(2, 5, 4, "too many")])
            .client(message(3, 0x42, []))
            .gives(REQUEST_ATTRIBUTE, ["cn", "mail"])
            .gives(RESPONSE_DN, ["cn=a", "cn=b", ""])
            .gives(RESPONSE_ATTRIBUTE, ["mail"; 2])
            .gives(RESPONSE_MESSAGE, ["too many"])
            .gives_numbers(RESPONSE_COUNT, [3, 0])
            .lacks(common::EVENT),
        Case::tcp("a bind on another port", 1389, "ldap")
            .client(&simple)
            .server(result(1, 1, 49, ""))
            .gives(REQUEST, [&simple])
            .gives(RESPONSE, [result(1, 1, 49, "")])
            .gives_numbers(RESPONSE_OPERATION, only(1))
            .gives_numbers(RESULT_CODE, only(49)),
        changes(),
        Case::udp("LDAP in datagrams", 389, "ldap")
            .client(search(1))
            .server(bytes![entry(1, "cn=a"), result(1, 5, 0, "")])
            .client("plain noise")
            .client(search(2))
            .gives(REQUEST_DN, ["dc=test"; 2])
            .gives_numbers(RESPONSE_COUNT, [2])
            .gives(common::EVENT, [INVALID_DATA]),
        Case::tcp("StartTLS", 389, "tls")
            .client(&start_tls)
            .server(result(1, 24, 0, ""))
            .client(tls::samples::client_hello_record())
            .gives(tls::buffers::SNI, ["shop.example"]),
        Case::tcp("StartTLS in the midst of a request", 389, "tls")
            .client(bytes![start_tls, &search(2)[..20]])
            .server(result(1, 24, 0, ""))
            .client(tls::samples::client_hello_record())
            .gives_in("ldap", common::EVENT, [INVALID_DATA])
            .gives(tls::buffers::SNI, ["shop.example"]),
        Case::tcp("StartTLS refused", 389, "ldap")
            .client(&start_tls)
            .server(result(1, 24, 2, ""))
            .client(search(2))
            .gives_numbers(REQUEST_OPERATION, [23, 3]),
        Case::tcp("signed by SASL", 389, "ldap")
            .client(bind(1, tagged(0xa3, bytes![string("GSS-SPNEGO"), string([0xee; 9])])))
            .server(result(1, 1, 0, ""))
            .client(signed(search(2)))
            .server(signed(bytes![entry(2, "cn=a"), result(2, 5, 0, "")]))
            .client(prefixed(4, [0xee; 40]))
            .gives_numbers(RESPONSE_COUNT, [1, 2])
            .lacks(common::EVENT),
        Case::tcp("LDAP with gaps", 389, "ldap")
            .client(&search(1)[..20])
            .step(Step::Gap(ToServer, 1000))
            .client(bytes!["rest", search(3)])
            .server(&entry(2, "cn=a")[..18])
            .step(Step::Gap(ToClient, 4))
            .server(bytes![&entry(2, "cn=a")[22..], result(2, 5, 0, "")])
            .gives(REQUEST_DN, ["dc=test"; 2])
            .gives(RESPONSE_DN, ["cn=a", ""])
            .lacks(common::EVENT),
        Case::tcp("a notice, and a result that nobody asked for", 389, "ldap")
            .server(bytes![result(0, 24, 52, "going down"), result(9, 7, 0, "")])
            .gives(common::EVENT, [REQUEST_NOT_FOUND]),
        Case::tcp("LDAP's limits", 389, "ldap")
            .with_option("ldap.max-tx", 2)
            .with_option("ldap.max-responses", 2)
            .client(bytes![search(1), search(2), search(3), search(4)])
            .server(bytes![entry(4, "cn=a").repeat(5), result(4, 5, 0, "")])
            .client(bytes![[0x30, 0x83, 0x20, 0, 0], integer(5), [0x4a, 0x83, 0x1f, 0xff, 0xf8], "cn="])
            .gives_numbers(RESPONSE_COUNT, [6])
            .gives(common::EVENT, [TOO_MANY_TRANSACTIONS, TOO_MANY_RESPONSES, MESSAGE_TOO_LARGE]),
    ]
}
