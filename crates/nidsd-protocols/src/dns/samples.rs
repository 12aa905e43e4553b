//! Conversations, for the tests and as the seeds of the fuzzer.

use nidsd_types::Direction::ToServer;

use super::buffers::*;
use crate::bytes;
use crate::common;
use crate::sample::{Case, Step, prefixed};

const NAME: &[u8] = b"\x03WwW\x07example\x00";

pub fn header(flags: u16, counts: [u8; 4]) -> Vec<u8> {
    bytes![[7, 7], flags.to_be_bytes(), counts.map(|count| [0, count]).concat()]
}

pub fn query_for(name: &[u8]) -> Vec<u8> {
    bytes![header(0x0100, [1, 0, 0, 0]), name, [0, 28, 0, 1]]
}

pub fn record(name: &[u8], kind: u8, data: &[u8]) -> Vec<u8> {
    bytes![name, [0, kind, 0, 1, 0, 0, 0, 9], prefixed(2, data)]
}

pub fn response() -> Vec<u8> {
    bytes![
        header(0x8183, [1; 4]),
        query_for(NAME)[12..],
        record(b"\xc0\x0c", 5, b"\x03cdn\xc0\x10"),
        record(b"\xc0\x10", 2, b"\x02ns\xc0\x10"),
        record(b"\x04glue\xc0\x10", 1, &[192, 0, 2, 1]),
    ]
}

pub fn cases() -> Vec<Case> {
    let query = query_for(NAME);
    let netbios = query_for(&bytes![[32], [b'C'; 32], [0]]);
    vec![
        Case::udp("query and response", 53, "dns")
            .client(&query)
            .server(response())
            .gives(MESSAGE, [query.clone(), response()])
            .gives(QUERY, ["WwW.example"])
            .gives(QUERY_NAME, ["WwW.example"; 2])
            .gives(ANSWER_NAME, ["WwW.example"])
            .gives(AUTHORITY_NAME, ["example"])
            .gives(ADDITIONAL_NAME, ["glue.example"])
            .gives(
                RESPONSE_NAME,
                ["WwW.example", "WwW.example", "cdn.example", "example", "ns.example", "glue.example"],
            )
            .gives_numbers(OPCODE, [0, 0])
            .gives_numbers(RCODE, [0, 3])
            .gives_numbers(RECORD_TYPE, [28, 5])
            .lacks(common::EVENT),
        Case::tcp("stream with a gap", 53, "dns")
            .client(bytes![prefixed(2, &query), prefixed(2, &query)[..20]])
            .step(Step::Gap(ToServer, 5))
            .client(bytes![prefixed(2, &query)[25..], prefixed(2, query_for(b"\x01b\x00"))])
            .gives(QUERY, ["WwW.example", "b"]),
        Case::tcp("stream on another port", 5300, "dns")
            .client(prefixed(2, &query))
            .gives(QUERY, ["WwW.example"]),
        Case::udp("another port", 5300, "dns").client(&query).gives(QUERY, ["WwW.example"]),
        Case::udp("trailing bytes on port 53", 53, "dns").client(bytes![query, "x"]),
        Case::udp("trailing bytes elsewhere", 5300, None).client(bytes![query, "x"]),
        Case::udp("after junk", 53, "dns")
            .client("junk")
            .server("junk")
            .client(&query)
            .gives(QUERY, ["WwW.example"]),
        Case::udp("mDNS", 5353, "mdns").client(&query),
        Case::tcp("a stream on mDNS's port", 5353, "dns").client(prefixed(2, &query)),
        Case::udp("after a datagram of another protocol", 53, "dns")
            .client(b"\x30\x18\x02\x01\x01\x04\x06public\xa0\x0b\x02\x01\x01\x02\x01\0\x02\x01\0\x30\0")
            .client(&query),
        Case::udp("LLMNR", 5355, None).client(&query),
        Case::udp("NetBIOS off its port", 1137, None).client(netbios),
        Case::udp("anomalies", 53, "dns")
            .client(bytes![header(0x3840, [1, 0, 0, 1]), query[12..], "\x09"])
            .client(bytes![header(0, [1, 0, 1, 0]), query[12..]])
            .client(query_for(b"\xc0\x0c"))
            .client(query_for(b"\x01a\xc0\x0c"))
            .client(query_for(&bytes![bytes![[63], [b'a'; 63]].repeat(17), [0]]))
            .client(response())
            .server(&query)
            .client("short")
            .gives(
                common::EVENT,
                [
                    "dns.z_flag_set",
                    "dns.invalid_opcode",
                    "dns.invalid_additionals",
                    "dns.invalid_authorities",
                    "dns.infinite_loop",
                    "dns.too_many_labels",
                    "dns.name_too_long",
                    "dns.not_request",
                    "dns.not_response",
                    "dns.malformed_data",
                ],
            ),
    ]
}
