//! The buffers and anomalies of FTP's control channel.

use crate::buffer::buffers;
use crate::common;

buffers! {
    from common::END;
    COMMAND = bytes(TO_SERVER, &["ftp.command"], "the command, in upper case");
    COMMAND_DATA = bytes(TO_SERVER, &["ftp.command_data"], "the command's argument");
    REPLY = bytes(TO_CLIENT, &["ftp.reply"], "each line of the reply, without its code");
    COMPLETION_CODE = bytes(TO_CLIENT, &["ftp.completion_code"], "the reply's code");
    DYNAMIC_PORT = number(TO_SERVER, &["ftp.dynamic_port"], "the data channel's port");
    MODE = word(TO_SERVER, &["ftp.mode"], "the data channel's mode").of(&["active", "passive"]);
}

pub(super) const EVENTS: &[&str] = &["ftp.request_command_too_long", "ftp.response_command_too_long"];
