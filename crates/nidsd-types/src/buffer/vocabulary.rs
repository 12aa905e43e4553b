//! The words and named numbers that rules may compare a buffer with.

use super::Buffer;

const EVENTS: &[&str] = &[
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
    "ftp.request_command_too_long",
    "ftp.response_command_too_long",
    "http.duplicate_content_length_field_in_request",
    "http.duplicate_content_length_field_in_response",
    "http.gzip_decompression_failed",
    "http.host_header_ambiguous",
    "http.invalid_content_length_field_in_request",
    "http.invalid_content_length_field_in_response",
    "http.invalid_request_chunk_len",
    "http.invalid_response_chunk_len",
    "http.invalid_transfer_encoding_value_in_request",
    "http.missing_host_header",
    "http.request_auth_unrecognized",
    "http.request_body_unexpected",
    "http.request_chunk_extension",
    "http.request_field_missing_colon",
    "http.request_field_too_long",
    "http.request_header_repetition",
    "http.request_line_leading_whitespace",
    "http.request_line_missing_protocol",
    "http.response_chunk_extension",
    "http.response_field_missing_colon",
    "http.response_field_too_long",
    "http.response_header_repetition",
    "http.unable_to_match_response_to_request",
    "http2.authority_host_mismatch",
    "http2.invalid_frame_data",
    "ssh.invalid_banner",
    "ssh.long_banner",
    "tls.certificate_invalid_length",
    "tls.handshake_invalid_length",
    "tls.invalid_certificate",
    "tls.invalid_ssl_record",
    "tls.overflow_heartbeat_message",
];

const TLS_STATES: &[&str] = &["client_hello", "server_hello", "client_keyx", "server_keyx"];

const DNS_RCODES: &[(&str, u64)] = &[
    ("NOERROR", 0),
    ("FORMERR", 1),
    ("SERVFAIL", 2),
    ("NXDOMAIN", 3),
    ("NOTIMP", 4),
    ("REFUSED", 5),
    ("YXDOMAIN", 6),
    ("YXRRSET", 7),
    ("NXRRSET", 8),
    ("NOTAUTH", 9),
    ("NOTZONE", 10),
];

#[rustfmt::skip]
const DNS_RECORD_TYPES: &[(&str, u64)] = &[
    ("A", 1), ("NS", 2), ("MD", 3), ("MF", 4), ("CNAME", 5), ("SOA", 6), ("MB", 7), ("MG", 8), ("MR", 9),
    ("NULL", 10), ("WKS", 11), ("PTR", 12), ("HINFO", 13), ("MINFO", 14), ("MX", 15), ("TXT", 16),
    ("RP", 17), ("AFSDB", 18), ("SIG", 24), ("KEY", 25), ("AAAA", 28), ("LOC", 29), ("SRV", 33),
    ("NAPTR", 35), ("KX", 36), ("CERT", 37), ("DNAME", 39), ("OPT", 41), ("APL", 42), ("DS", 43),
    ("SSHFP", 44), ("IPSECKEY", 45), ("RRSIG", 46), ("NSEC", 47), ("DNSKEY", 48), ("DHCID", 49),
    ("NSEC3", 50), ("NSEC3PARAM", 51), ("TLSA", 52), ("HIP", 55), ("CDS", 59), ("CDNSKEY", 60),
    ("SVCB", 64), ("HTTPS", 65), ("SPF", 99), ("TKEY", 249), ("TSIG", 250), ("IXFR", 251), ("AXFR", 252),
    ("ANY", 255), ("URI", 256), ("CAA", 257),
];

#[rustfmt::skip]
const HTTP2_FRAME_TYPES: &[(&str, u64)] = &[
    ("DATA", 0), ("HEADERS", 1), ("PRIORITY", 2), ("RSTSTREAM", 3), ("SETTINGS", 4), ("PUSHPROMISE", 5),
    ("PING", 6), ("GOAWAY", 7), ("WINDOWUPDATE", 8), ("CONTINUATION", 9),
];

#[rustfmt::skip]
const HTTP2_ERROR_CODES: &[(&str, u64)] = &[
    ("NO_ERROR", 0), ("PROTOCOL_ERROR", 1), ("INTERNAL_ERROR", 2), ("FLOW_CONTROL_ERROR", 3),
    ("SETTINGS_TIMEOUT", 4), ("STREAM_CLOSED", 5), ("FRAME_SIZE_ERROR", 6), ("REFUSED_STREAM", 7),
    ("CANCEL", 8), ("COMPRESSION_ERROR", 9), ("CONNECT_ERROR", 10), ("ENHANCE_YOUR_CALM", 11),
    ("INADEQUATE_SECURITY", 12), ("HTTP_1_1_REQUIRED", 13),
];

impl Buffer {
    /// Every word that a [`Word`](super::BufferKind::Word) buffer can hold. Empty for other kinds.
    pub const fn words(self) -> &'static [&'static str] {
        match self {
            Self::AppEvent => EVENTS,
            Self::TlsState => TLS_STATES,
            Self::FtpMode => &["active", "passive"],
            Self::FtpDataCommand => &["retr", "stor", "appe", "stou"],
            _ => &[],
        }
    }

    /// The names, in any case, that a [`Number`](super::BufferKind::Number) buffer's keyword also takes.
    pub const fn named_values(self) -> &'static [(&'static str, u64)] {
        match self {
            Self::DnsRcode => DNS_RCODES,
            Self::DnsRecordType => DNS_RECORD_TYPES,
            Self::Http2FrameType => HTTP2_FRAME_TYPES,
            Self::Http2ErrorCode => HTTP2_ERROR_CODES,
            _ => &[],
        }
    }
}
