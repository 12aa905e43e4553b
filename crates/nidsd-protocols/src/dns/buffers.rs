//! The buffers and anomalies of DNS.

use crate::buffer::buffers;
use crate::common;

buffers! {
    from common::END;
    QUERY = bytes(TO_SERVER, &["dns.query", "dns_query"], "each name that a request asks for");
    OPCODE = number(BOTH, &["dns.opcode"], "the opcode");
    RCODE = number(BOTH, &["dns.rcode"], "the response code").named(RCODES);
    RECORD_TYPE = number(BOTH, &["dns.rrtype"],
        "the type of each question in a request, or answer in a response").named(RECORD_TYPES);
    QUERY_NAME = bytes(BOTH, &["dns.queries.rrname", "dns.query.name"], "each question's name");
    ANSWER_NAME = bytes(BOTH, &["dns.answers.rrname", "dns.answer.name"], "each answer's name");
    AUTHORITY_NAME = bytes(BOTH, &["dns.authorities.rrname"], "each authority record's name");
    ADDITIONAL_NAME = bytes(BOTH, &["dns.additionals.rrname"], "each additional record's name");
    RESPONSE_NAME = bytes(TO_CLIENT, &["dns.response.rrname"],
        "each name in a response, its records' targets too");
    MESSAGE = internal(BOTH, &["dns message"], "the message as it was sent");
}

pub(crate) const EVENTS: &[&str] = &[
    "dns.infinite_loop",
    "dns.invalid_additionals",
    "dns.invalid_authorities",
    "dns.invalid_opcode",
    "dns.malformed_data",
    "dns.name_too_long",
    "dns.not_request",
    "dns.not_response",
    "dns.too_many_labels",
    "dns.z_flag_set",
];

#[rustfmt::skip]
pub(super) const RCODES: &[(&str, u64)] = &[
    ("NOERROR", 0), ("FORMERR", 1), ("SERVFAIL", 2), ("NXDOMAIN", 3), ("NOTIMP", 4), ("REFUSED", 5),
    ("YXDOMAIN", 6), ("YXRRSET", 7), ("NXRRSET", 8), ("NOTAUTH", 9), ("NOTZONE", 10),
];

#[rustfmt::skip]
pub(crate) const RECORD_TYPES: &[(&str, u64)] = &[
    ("A", 1), ("NS", 2), ("MD", 3), ("MF", 4), ("CNAME", 5), ("SOA", 6), ("MB", 7), ("MG", 8), ("MR", 9),
    ("NULL", 10), ("WKS", 11), ("PTR", 12), ("HINFO", 13), ("MINFO", 14), ("MX", 15), ("TXT", 16),
    ("RP", 17), ("AFSDB", 18), ("SIG", 24), ("KEY", 25), ("AAAA", 28), ("LOC", 29), ("SRV", 33),
    ("NAPTR", 35), ("KX", 36), ("CERT", 37), ("DNAME", 39), ("OPT", 41), ("APL", 42), ("DS", 43),
    ("SSHFP", 44), ("IPSECKEY", 45), ("RRSIG", 46), ("NSEC", 47), ("DNSKEY", 48), ("DHCID", 49),
    ("NSEC3", 50), ("NSEC3PARAM", 51), ("TLSA", 52), ("HIP", 55), ("CDS", 59), ("CDNSKEY", 60),
    ("SVCB", 64), ("HTTPS", 65), ("SPF", 99), ("TKEY", 249), ("TSIG", 250), ("IXFR", 251), ("AXFR", 252),
    ("ANY", 255), ("URI", 256), ("CAA", 257),
];
