//! Conversations, for the tests and as the seeds of the fuzzer.

use super::buffers::*;
use super::data::{self, DATA_COMMAND};
use crate::bytes;
use crate::common;
use crate::sample::Case;

pub fn control() -> Case {
    Case::tcp("control", 21, "ftp")
        .server("220-Hello\r\nthere\r\n220 Ready\r\n")
        .client("PASV\r\n")
        .server("227 Passive (10,0,0,1,4,1)\r\n")
        .client("retr a b.exe\r\n")
        .server("150 Open\r\n226 Done\r\n")
        .client("EPRT |1|10.0.0.2|6000|\r\nSTOR up\r\n")
        .gives(COMMAND, ["PASV", "RETR", "EPRT", "STOR"])
        .gives(COMMAND_DATA, ["a b.exe", "|1|10.0.0.2|6000|", "up"])
        .gives(REPLY, ["Hello", "there", "Ready", "Passive (10,0,0,1,4,1)", "Open", "Done"])
        .gives(COMPLETION_CODE, ["220", "220", "227", "150", "226"])
        .gives_numbers(DYNAMIC_PORT, [1025, 6000])
        .gives(MODE, ["passive", "active"])
}

pub fn cases() -> Vec<Case> {
    let mut data = Case::tcp("data", 1025, "ftp-data")
        .server("GET / is only a file's text")
        .gives(DATA_COMMAND, ["retr", "retr"])
        .gives(common::FILE_NAME, ["a b.exe"])
        .gives(common::FILE_DATA, ["GET / is only a file's text"]);
    data.announced_by = Some(data::expect(1025, "retr", b"a b.exe"));
    let overlong = Case::tcp("overlong lines", 21, "ftp")
        .client(bytes!["USER ", [b'a'; 5000], "\r\nQUIT\r\n"])
        .server(bytes!["500 ", [b'a'; 5000], "\r\n"])
        .gives(COMMAND, ["USER", "QUIT"])
        .gives(common::EVENT, ["ftp.request_command_too_long", "ftp.response_command_too_long"]);
    vec![control(), data, overlong]
}
