use nidsd_types::AppProtocol::Ssh;
use nidsd_types::Buffer::*;

use crate::bytes;
use crate::case::{Case, prefixed};

fn packet(payload: &[u8]) -> Vec<u8> {
    prefixed(4, bytes![[4], payload, [0; 4]])
}

pub fn cases() -> Vec<Case> {
    let lists =
        ["kex", "host", "c1", "c2", "m1", "m2", "z1", "z2", "", ""].map(|list| prefixed(4, list)).concat();
    let exchange = bytes![packet(&bytes![[20], [7; 16], lists, [0; 5]]), packet(&[21])];
    vec![
        Case::tcp("key exchange", 2222, Ssh)
            .client("SSH-2.0-PuTTY_0.8 beta\r\n")
            .server("Welcome\r\nSSH-1.99-OpenSSH-9\n")
            .client(&exchange)
            .server(&exchange)
            .ends_encrypted()
            .gives(SshProtocol, ["2.0", "1.99"])
            .gives(SshSoftware, ["PuTTY_0.8", "OpenSSH-9"])
            .gives(SshHasshString, ["kex;c1;m1;z1"])
            .gives(SshHassh, ["b7ea5e4a02d023fc931bfc64be2280ab"])
            .gives(SshHasshServerString, ["kex;c2;m2;z2"])
            .gives(SshHasshServer, ["0a86ab390e3dc6f92443ef61250130db"]),
        Case::tcp("text before the server's version", 22, Ssh)
            .server("Keep out\r\nSSH-2.0-b\r\n")
            .client("SSH-2.0-a\r\n")
            .gives(SshSoftware, ["b", "a"]),
        Case::tcp("one side encrypted", 22, Ssh).client(bytes!["SSH-2.0-a\r\n", exchange]),
        Case::tcp("bad banner", 22, Ssh)
            .client(bytes!["SSH-", [b'x'; 300]])
            .gives(AppEvent, ["ssh.invalid_banner", "ssh.long_banner"]),
    ]
}
