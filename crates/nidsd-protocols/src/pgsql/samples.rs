//! Conversations, for the tests and as the seeds of the fuzzer.

use nidsd_types::{Counter, Direction};

use super::buffers::*;
use super::message::{ASK_FOR_GSS, ASK_FOR_TLS, CANCEL};
use crate::common::EVENT;
use crate::sample::{Case, Step, prefixed};
use crate::{bytes, tls};

fn message(tag: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    bytes![tag, (body.as_ref().len() as u32 + 4).to_be_bytes(), body]
}

fn startup() -> Vec<u8> {
    message("", "\0\x03\0\0user\0ann\0database\0shop\0\0")
}

fn authentication(code: u8, data: &str) -> Vec<u8> {
    message("R", bytes![[0, 0, 0, code], data])
}

fn ready() -> Vec<u8> {
    message("Z", "I")
}

fn done(text: &str) -> Vec<u8> {
    bytes![message("C", bytes![text, [0]]), ready()]
}

fn tally(count: u64, size: u64) -> [Vec<u8>; 1] {
    [bytes![count.to_be_bytes(), size.to_be_bytes()]]
}

fn logged_in(name: &'static str) -> Case {
    Case::tcp(name, 5432, "pgsql").client(startup()).server(bytes![authentication(0, ""), ready()])
}

pub fn cases() -> Vec<Case> {
    let row = message("D", bytes![[0, 2], prefixed(4, "abc"), [0xff; 4]]);
    let columns = message("T", bytes![[0, 2], "a\0", [0; 18], "b\0", [0; 18]]);
    let welcome = bytes![
        authentication(0, ""),
        message("S", "TimeZone\0UTC\0"),
        message("K", [0, 0, 0, 7, 0, 0, 0, 9])
    ];
    let prepared = bytes![message("P", "name\0SELECT $1\0\0\0"), message("B", [0; 8]), message("E", [0; 5])];
    let asking = |name| Case::tcp(name, 9999, "tls").client(message("", ASK_FOR_TLS));
    vec![
        Case::tcp("a password and queries", 9999, "pgsql")
            .client(message("", ASK_FOR_TLS))
            .server("N")
            .client(startup())
            .server(authentication(3, ""))
            .client(message("p", "hunter2\0"))
            .server(bytes![welcome, ready()])
            .client(bytes![message("Q", "SELECT a, b\0"), message("Q", "DROP it\0")])
            .server(bytes![
                columns,
                row,
                row,
                done("SELECT 2"),
                message("E", "SERROR\0C42601\0Msyntax\0\0"),
                ready()
            ])
            .client(message("X", ""))
            .gives(QUERY, ["SELECT a, b", "DROP it"])
            .gives(ROWS, tally(2, 6))
            .counts(Counter::Transactions, 6)
            .lacks(EVENT),
        Case::tcp("SCRAM", 5432, "pgsql")
            .client(startup())
            .server(authentication(10, "SCRAM-SHA-256\0\0"))
            .client(message("p", bytes!["SCRAM-SHA-256\0", prefixed(4, "n,,n=,r=a")]))
            .server(authentication(11, "r=ab,s=c,i=1"))
            .client(message("p", "c=biws,r=ab,p=proof"))
            .server(bytes![authentication(12, "v=proof"), authentication(0, ""), ready()])
            .counts(Counter::Transactions, 3),
        logged_in("a prepared statement")
            .client(bytes![prepared, message("S", "")])
            .server(bytes![message("1", ""), message("2", ""), row, done("SELECT 1")])
            .server(message("A", "\0\0\0\x07news\0hi\0"))
            .gives(QUERY, ["SELECT $1"])
            .counts(Counter::Transactions, 3),
        logged_in("copies")
            .client(message("Q", "COPY a FROM STDIN\0"))
            .server(message("G", [0, 0, 1, 0, 0]))
            .client(bytes![message("d", "1\n"), message("d", "22\n"), message("c", "")])
            .server(done("COPY 2"))
            .client(message("Q", "COPY a TO STDOUT\0"))
            .server(bytes![
                message("H", [0, 0, 1, 0, 0]),
                message("d", "1\n"),
                message("c", ""),
                done("COPY 1")
            ])
            .gives(COPIED_IN, tally(2, 5))
            .gives(COPIED_OUT, tally(1, 2))
            .counts(Counter::Transactions, 4),
        Case::tcp("a request to cancel", 9999, "pgsql")
            .client(message("", bytes![CANCEL, [7; 8]]))
            .gives(REQUEST, [message("", bytes![CANCEL, [7; 8]])]),
        asking("TLS")
            .server("S")
            .client(tls::samples::client_hello_record())
            .gives_in("pgsql", RESPONSE, ["S"])
            .gives(tls::buffers::SNI, ["shop.example"]),
        asking("TLS, from the client alone").client(tls::samples::client_hello_record()),
        Case::tcp("junk that starts as TLS does, after a bad header", 5432, "pgsql")
            .client(bytes![message("", ASK_FOR_TLS), "\0\x16\x03\x03\0"])
            .client(bytes!["\x16", message("Q", "hidden\0")])
            .gives(QUERY, ["hidden"]),
        asking("TLS, after a message that is only counted")
            .client(bytes![message("D", [0; 20]), tls::samples::client_hello_record()])
            .gives(tls::buffers::SNI, ["shop.example"]),
        Case::tcp("GSS encryption", 5432, "pgsql")
            .client(message("", ASK_FOR_GSS))
            .server("G")
            .client(prefixed(4, [0xee; 40]))
            .lacks(EVENT),
        Case::tcp("a start in the midst, and a gap", 5432, "pgsql")
            .client(message("Q", "first\0"))
            .step(Step::Gap(Direction::ToServer, 9))
            .client(bytes!["QUERY's end\0", message("Q", "second\0")])
            .gives(QUERY, ["first", "second"])
            .lacks(EVENT),
        Case::tcp("text on PostgreSQL's port", 5432, None).client("PING me\r\n"),
        logged_in("anomalies")
            .with_option("pgsql.max-tx", 1)
            .with_option("pgsql.max-responses", 2)
            .client(bytes![message("Q", "no end"), message("Q", "a\0"), "Q\0\0\0\x01"])
            .server(bytes![message("N", "Mhi\0\0").repeat(4), message("~", "")])
            .gives(
                EVENT,
                [MALFORMED_REQUEST, MANY_TRANSACTIONS, INVALID_LENGTH, MANY_RESPONSES, MALFORMED_RESPONSE],
            ),
    ]
}
