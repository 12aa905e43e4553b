//! Conversations, for the tests and as the seeds of the fuzzer.

use nidsd_types::Direction::ToServer;

use super::buffers::*;
use super::transfer::Progress;
use crate::bytes;
use crate::common::{EVENT, FILE_DATA, FILE_NAME};
use crate::sample::{Case, Step, prefixed};

const FOLDER: &[u8] = b"folder";
const FILE: &[u8] = b"a file";
const STATE: [u8; 16] = [7; 16];

fn words<const N: usize>(words: [u32; N]) -> Vec<u8> {
    words.map(u32::to_be_bytes).concat()
}

fn opaque(value: impl AsRef<[u8]>) -> Vec<u8> {
    let padding = value.as_ref().len().wrapping_neg() % 4;
    bytes![prefixed(4, value), vec![0; padding]]
}

/// User 1000 of group 100, on `desk`.
fn credentials() -> Vec<u8> {
    bytes![words([1]), opaque(bytes![words([0]), opaque("desk"), words([1000, 100, 0])])]
}

fn call_with(credentials: &[u8], id: u32, version: u32, procedure: u32, arguments: Vec<u8>) -> Vec<u8> {
    bytes![words([id, 0, 2, 100_003, version, procedure]), credentials, words([0, 0]), arguments]
}

fn call(id: u32, version: u32, procedure: u32, arguments: Vec<u8>) -> Vec<u8> {
    call_with(&credentials(), id, version, procedure, arguments)
}

fn reply(id: u32, results: Vec<u8>) -> Vec<u8> {
    bytes![words([id, 1, 0, 0, 0, 0]), results]
}

fn marked(message: impl AsRef<[u8]>) -> Vec<u8> {
    bytes![[0x80], prefixed(3, message)]
}

pub fn look_up(id: u32, name: &str) -> Vec<u8> {
    call(id, 3, 3, bytes![opaque(FOLDER), opaque(name)])
}

fn found(id: u32) -> Vec<u8> {
    reply(id, bytes![words([0]), opaque(FILE), words([0, 0])])
}

fn read(id: u32, offset: u32) -> Vec<u8> {
    call(id, 3, 6, bytes![opaque(FILE), words([0, offset, 4])])
}

fn data(id: u32, text: &str, is_end: bool) -> Vec<u8> {
    reply(id, bytes![words([0, 1]), [0; 84], words([text.len() as u32, is_end.into()]), opaque(text)])
}

fn write(id: u32, offset: u32, stability: u32, data: impl AsRef<[u8]>) -> Vec<u8> {
    call(
        id,
        3,
        7,
        bytes![opaque(FILE), words([0, offset, data.as_ref().len() as u32, stability]), opaque(data)],
    )
}

fn compound(id: u32, operations: &[Vec<u8>]) -> Vec<u8> {
    let sequence = bytes![words([53]), STATE, words([1, 0, 0, 0])];
    marked(call(
        id,
        4,
        1,
        bytes![opaque("tag"), words([2, operations.len() as u32 + 1]), sequence, operations.concat()],
    ))
}

fn results(id: u32, results: &[Vec<u8>]) -> Vec<u8> {
    let sequence = bytes![words([53, 0]), STATE, words([1, 0, 0, 0, 0])];
    marked(reply(
        id,
        bytes![words([0]), opaque("tag"), words([results.len() as u32 + 1]), sequence, results.concat()],
    ))
}

fn version_4() -> Case {
    let put = |handle| bytes![words([22]), opaque(handle)];
    let (done, changed) = (|operation| words([operation, 0]), words([1, 0, 1, 0, 2]));
    let open =
        bytes![words([18, 1, 3, 0, 0, 9]), opaque("owner"), words([1, 0, 1, 0, 0, 0]), opaque("new.txt")];
    let opened = bytes![done(18), STATE, changed, words([0, 0, 1]), STATE, words([0, 0, 0, 0]), opaque("me")];
    let write = |offset, text| bytes![words([38]), STATE, words([0, offset, 0]), opaque(text)];
    let (read, read_plus) =
        (bytes![words([25]), STATE, words([0, 0, 9])], bytes![words([68]), STATE, words([0, 0, 9])]);
    Case::tcp("version 4", 2049, "nfs")
        .client(compound(1, &[put(FOLDER), open, words([10]), words([9, 1, 0])]))
        .server(results(
            1,
            &[done(22), opened, bytes![done(10), opaque(FILE)], bytes![done(9), words([0, 0])]],
        ))
        .client(compound(2, &[put(FILE), write(0, "one, "), write(5, "two"), bytes![words([4, 1]), STATE]]))
        .client(compound(3, &[put(FOLDER), bytes![words([15]), opaque("old.txt")], read]))
        .server(results(3, &[done(22), done(15), bytes![done(25), words([1]), opaque("three")]]))
        .client(compound(4, &[put(FILE), read_plus]))
        .server(results(4, &[done(22), bytes![done(68), words([1, 1, 0, 0, 0]), opaque("four")]]))
        .client(compound(5, &[put(FOLDER), words([32]), bytes![words([29]), opaque("a"), opaque("b")]]))
        .server(results(5, &[done(22), done(32), words([29, 13])]))
        .gives_numbers(PROCEDURE, [38, 4, 25, 25, 29])
        .gives(FILE_NAME, ["new.txt", "old.txt", "new.txt"])
        .gives(FILE_DATA, ["one, two", "three", "four"])
        .gives(NEW_NAME, ["b"])
        .gives_numbers(STATUS, [0, 0, 13])
        .lacks(EVENT)
}

pub fn cases() -> Vec<Case> {
    let commit = call(4, 3, 21, bytes![opaque(FILE), words([0, 0, 0])]);
    let progress =
        |has_ended, last_call, further_calls| Progress { has_ended, last_call, further_calls }.value();
    let entry = bytes![words([1, 0, 5]), opaque("listed"), words([0, 1, 0, 1]), opaque(FILE)];
    let signed = bytes![words([6]), opaque(words([1, 0, 1, 2, 0]))];
    let wrap = |body: Vec<u8>| bytes![opaque(bytes![words([1]), body]), opaque("checksum")];
    let (first, attributes_v2) = (look_up(1, "report.txt"), bytes![[0; 20], words([3]), [0; 44]]);
    vec![
        Case::tcp("a look-up", 2049, "nfs")
            .client(marked(&first))
            .server(marked(found(1)))
            .gives_numbers(VERSION, [3])
            .gives_numbers(CALL_ID, [1])
            .gives(CREDENTIALS, [credentials()])
            .gives(NAME, ["report.txt"])
            .gives(HANDLE, [FILE])
            .gives_numbers(IS_DENIED, [0]),
        Case::tcp("writes out of order, on another port", 12049, "nfs")
            .client(marked(&first))
            .server(marked(found(1)))
            .client(bytes![marked(write(2, 4, 0, "half")), marked(write(3, 0, 0, "one ")), marked(&commit)])
            .server(marked(reply(4, words([28, 0, 0]))))
            .gives(FILE_NAME, ["report.txt"])
            .gives(FILE_DATA, ["one half"])
            .gives(PROGRESS, [progress(false, 2, 0), progress(true, 4, 2)])
            .gives_numbers(PROCEDURE, [3, 7, 21])
            .gives_numbers(STATUS, [0, 28]),
        Case::udp("reads answered out of order", 2049, "nfs")
            .client(call(1, 3, 17, bytes![opaque(FOLDER), [0; 24]]))
            .server(reply(1, bytes![words([0, 0, 0, 0]), entry, words([0, 1])]))
            .client(read(2, 0))
            .client(read(3, 4))
            .server(data(3, "end", true))
            .server(data(2, "the ", false))
            .client(read(4, 0))
            .server(words([4, 1, 1, 1, 1]))
            .gives(FILE_NAME, ["listed"])
            .gives(FILE_DATA, ["the end"])
            .gives_numbers(IS_DENIED, [0, 0, 1]),
        Case::udp("writes that need no commit", 2049, "nfs")
            .client(write(1, 0, 2, [b'a'; 4096]))
            .client(write(2, 4096, 2, "b"))
            .client(write(3, 0, 2, "again"))
            .gives(FILE_DATA, [bytes![[b'a'; 4096], "b"], bytes!["again"]]),
        Case::udp("version 2 of NFS", 2049, "nfs")
            .client(call(1, 2, 4, bytes![[1; 32], opaque("old")]))
            .server(reply(1, bytes![words([0]), [2; 32], attributes_v2]))
            .client(call(2, 2, 6, bytes![[2; 32], words([0, 8192, 0])]))
            .server(reply(2, bytes![words([0]), attributes_v2, opaque("abc")]))
            .gives(FILE_NAME, ["old"])
            .gives(FILE_DATA, ["abc"])
            .gives(PROGRESS, [progress(false, 2, 0), progress(true, 2, 0)]),
        Case::udp("a ping alone", 2049, None).client(call(1, 3, 0, Vec::new())).server(reply(1, Vec::new())),
        version_4(),
        Case::tcp("fragments, signed by Kerberos", 2049, "nfs")
            .client(bytes![prefixed(4, &first[..30]), prefixed(4, []), marked(&first[30..])])
            .client(marked(call_with(&signed, 2, 3, 6, wrap(bytes![opaque(FILE), words([0, 0, 4])]))))
            .server(marked(reply(2, wrap(bytes![words([0, 0, 2, 1]), opaque("ok")]))))
            .gives(NAME, ["report.txt", ""])
            .gives(FILE_DATA, ["ok"])
            .lacks(EVENT),
        Case::tcp("NFS with a gap", 2049, "nfs")
            .client(&marked(&first)[..50])
            .step(Step::Gap(ToServer, 1000))
            .client(bytes!["the rest of a write", marked(look_up(9, "later"))])
            .gives(NAME, ["later"])
            .lacks(EVENT),
        Case::tcp("NFS's anomalies", 2049, "nfs")
            .with_option("nfs.max-tx", 2)
            .client(marked(&first).repeat(4))
            .client(marked(&first[..first.len() - 8]))
            .client(bytes!["no mark", marked(look_up(9, "later"))])
            .gives_numbers(CALL_ID, [1, 1, 1, 1, 1, 9])
            .gives(EVENT, [TOO_MANY_TRANSACTIONS, MALFORMED_DATA, MALFORMED_DATA]),
    ]
}
