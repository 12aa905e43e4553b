use nidsd_types::AppProtocol::{Ftp, FtpData};
use nidsd_types::Buffer::*;

use crate::bytes;
use crate::case::Case;

pub fn control() -> Case {
    Case::tcp("control", 21, Ftp)
        .server("220-Hello\r\nthere\r\n220 Ready\r\n")
        .client("PASV\r\n")
        .server("227 Passive (10,0,0,1,4,1)\r\n")
        .client("retr a b.exe\r\n")
        .server("150 Open\r\n226 Done\r\n")
        .client("EPRT |1|10.0.0.2|6000|\r\nSTOR up\r\n")
        .gives(FtpCommand, ["PASV", "RETR", "EPRT", "STOR"])
        .gives(FtpCommandData, ["a b.exe", "|1|10.0.0.2|6000|", "up"])
        .gives(FtpReply, ["Hello", "there", "Ready", "Passive (10,0,0,1,4,1)", "Open", "Done"])
        .gives(FtpCompletionCode, ["220", "220", "227", "150", "226"])
        .gives_numbers(FtpDynamicPort, [1025, 6000])
        .gives(FtpMode, ["passive", "active"])
}

pub fn cases() -> Vec<Case> {
    let mut data = Case::tcp("data", 1025, FtpData)
        .server("GET / is only a file's text")
        .gives(FtpDataCommand, ["retr", "retr"])
        .gives(FileName, ["a b.exe"])
        .gives(FileData, ["GET / is only a file's text"]);
    data.announced_by = control().run().expectations.first().cloned();
    let overlong = Case::tcp("overlong lines", 21, Ftp)
        .client(bytes!["USER ", [b'a'; 5000], "\r\nQUIT\r\n"])
        .server(bytes!["500 ", [b'a'; 5000], "\r\n"])
        .gives(FtpCommand, ["USER", "QUIT"])
        .gives(AppEvent, ["ftp.request_command_too_long", "ftp.response_command_too_long"]);
    vec![control(), data, overlong]
}
