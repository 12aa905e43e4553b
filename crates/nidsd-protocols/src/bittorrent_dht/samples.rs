//! Conversations, for the tests and as the seeds of the fuzzer.

use nidsd_types::Counter;

use super::buffers::*;
use crate::bytes;
use crate::common;
use crate::sample::Case;

const NAME: &str = "bittorrent-dht";

fn string(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    bytes![format!("{}:", bytes.as_ref().len()), bytes]
}

fn query(method: &str, arguments: impl AsRef<[u8]>) -> Vec<u8> {
    bytes!["d1:ad2:id", string([1; 20]), arguments, "e1:q", string(method), "1:t1:\x071:v4:LT\x01\x021:y1:qe"]
}

fn response(members: impl AsRef<[u8]>) -> Vec<u8> {
    bytes!["d2:ip", string([0; 6]), "1:rd2:id", string([2; 20]), members, "e1:t1:\x071:y1:re"]
}

pub fn cases() -> Vec<Case> {
    let (ping, hash) = (query("ping", ""), bytes!["9:info_hash", string([0xab; 20])]);
    let (ipv4, ipv6) = ([192, 0, 2, 1, 0x1a, 0xe1], bytes![[0x20, 1, 0xd, 0xb8], [0; 11], [1, 0, 80]]);
    let nodes = bytes!["5:nodes", string(bytes![[3; 20], ipv4]), "6:nodes6", string(bytes![[4; 20], ipv6])];
    let malformed = [
        ping[..ping.len() - 1].to_vec(),
        query("announce_peer", "4:porti65536e"),
        query("ping", "1:ai1e"),
        query("ping", "4:want"),
        query("ping", "4:want99999999999999999999999:a"),
        response("6:valuesl3:abce"),
        bytes!["d1:rd2:id1:ae1:y1:re"],
        bytes!["d1:eli-1e1:ae1:t1:a1:y1:ee"],
        bytes!["d1:t1:a1:y1:xe"],
    ];
    let faults = Case::udp("malformed messages", 6881, NAME)
        .gives(common::EVENT, malformed.iter().map(|_| MALFORMED_PACKET));
    vec![
        Case::udp("a search", 6881, NAME)
            .client(query("find_node", bytes!["6:target", string([5; 20]), "4:wantl2:n42:n6e"]))
            .server(response(nodes))
            .client(query("get_peers", &hash))
            .server(response(bytes!["5:token2:tk6:valuesl", string(ipv4), string(&ipv6), "e"]))
            .client(query("announce_peer", bytes!["12:implied_porti1e", hash, "4:porti6881e5:token2:tk"]))
            .server("d1:eli203e9:bad tokene1:t1:\x071:y1:ee")
            .lacks(common::EVENT)
            .counts(Counter::Transactions, 6),
        Case::udp("joined at a response, with uTP", 51413, NAME)
            .client(response(""))
            .server([0x41; 20])
            .server(&ping)
            .gives(MESSAGE, [response(""), ping])
            .lacks(common::EVENT)
            .counts(Counter::UnparsedBytes, 20),
        Case::udp("deep lists", 6881, NAME)
            .client(query("put", bytes!["1:v", [b'l'; 500], "i-1e", [b'e'; 500]]))
            .lacks(common::EVENT),
        malformed.iter().fold(faults, Case::client),
        Case::udp("other bencoding", 6881, None).client("d4:name4:demoe"),
    ]
}
