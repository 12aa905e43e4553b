//! Conversations, for the tests and as the seeds of the fuzzer.

use nidsd_types::{Counter, Direction};

use super::buffers::*;
use crate::bytes;
use crate::common::{EVENT, FILE_DATA, FILE_NAME};
use crate::sample::{Case, Step};

const MAIL: &str = "Subject: hi\r\nContent-Type: multipart/mixed; boundary=b\r\n\r\n\
    --b\r\n\r\n+OK this is text\r\n\
    --b\r\nContent-Disposition: attachment; filename=a.txt\r\n\r\n..dotted\r\n\
    --b\r\nContent-Type: application/x; name=b.exe\r\nContent-Transfer-Encoding: base64\r\n\r\nTVpwYXlsb2Fk\r\n\
    --b--\r\n.\r\n";

fn greeted(name: &'static str) -> Case {
    Case::tcp(name, 9999, "pop3").server("+OK ready\r\n")
}

pub fn cases() -> Vec<Case> {
    let attachments = "--b\r\nContent-Type: a/b\r\n\r\nx\r\n".repeat(70);
    vec![
        greeted("a mailbox")
            .client("USER ann\r\nPASS hunter 2\r\n")
            .server("+OK\r\n+OK in\r\n")
            .client("LIST\r\nRETR 9\r\nretr 1\r\nQUIT\r\n")
            .server(bytes!["+OK 2\r\n1 300\r\n2 40\r\n.\r\n-ERR none\r\n+OK 300\r\n", MAIL, "+OK bye\r\n"])
            .gives(LINES, ["1 300\r\n2 40\r\n"])
            .gives(FILE_NAME, ["a.txt", "b.exe"])
            .gives(FILE_DATA, [".dotted", "MZpayload"])
            .counts(Counter::Transactions, 7)
            .lacks(EVENT),
        Case::tcp("SASL with no greeting", 110, "pop3")
            .client("CAPA\r\n")
            .server("+OK\r\nSASL LOGIN\r\n.\r\n")
            .client("AUTH LOGIN\r\n")
            .server("+ UGFzcw==\r\n")
            .client("aHVudGVyMg==\r\n")
            .server("-ERR no\r\n")
            .gives(COMMAND, ["CAPA\r\n", "AUTH LOGIN\r\n", ""])
            .gives(STATUS, ["+OK\r\n", "+ UGFzcw==\r\n", "-ERR no\r\n"])
            .lacks(EVENT),
        greeted("the server alone").server(bytes!["+OK 300\r\n", MAIL]).gives(FILE_NAME, ["a.txt", "b.exe"]),
        greeted("a mail whose end is lost")
            .client("TOP 1 5\r\nRETR 2\r\n")
            .server("+OK\r\nSubject: a\r\n")
            .step(Step::Gap(Direction::ToClient, 20))
            .server(bytes!["+OK 300\r\n", MAIL])
            .gives(FILE_NAME, ["a.txt", "b.exe"]),
        greeted("many attachments")
            .client("RETR 1\r\n")
            .server(bytes!["+OK\r\nContent-Type: multipart/mixed; boundary=b\r\n\r\n", attachments, ".\r\n"])
            .gives(FILE_DATA, ["x"; 70])
            .counts(Counter::TransactionsEvicted, 1),
        greeted("STLS refused").client("STLS\r\n").server("-ERR no\r\n"),
        Case::tcp("Redis", 6379, None).client("*1\r\n$4\r\nSAVE\r\n").server("+OK\r\n"),
        greeted("anomalies")
            .with_option("pop3.max-tx", 2)
            .client(bytes!["XYZZY\r\nSTAT 1\r\nUSER ", [b'a'; 250], "\r\n"])
            .server(bytes!["-ERR ", [b'a'; 510], "\r\n"])
            .gives(EVENT, [UNKNOWN_COMMAND, WRONG_ARGUMENTS, MANY_TRANSACTIONS, LONG_COMMAND, LONG_STATUS]),
    ]
}
