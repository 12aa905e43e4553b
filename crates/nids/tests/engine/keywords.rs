//! Each keyword on traffic that it accepts and on traffic that it refuses.

use std::collections::BTreeSet;

use nids::Dialect::{self, Snort2, Snort3, Suricata};
use nidsd_testkit::messages::*;
use nidsd_testkit::traffic::{Capture, Connection, end};
use nidsd_testkit::wire::{self, PSH, SYN};

use crate::rig::*;

const CERTIFICATE: &[u8] = include_bytes!("../../../nidsd-protocols/src/tls/certificate.der");

/// Options, a payload that they accept, and one that they refuse.
#[rustfmt::skip]
const ON_PAYLOADS: &[(Dialect, &str, &[u8], &[u8])] = &[
    (Suricata, r#"content:"a|00 ff|b";"#, b"-a\0\xffb-", b"-A\0\xffb-"),
    (Suricata, r#"content:"abc"; nocase; fast_pattern; rawbytes;"#, b"-AbC", b"-Ab#"),
    (Suricata, r#"content:"a"; content:!"b";"#, b"ac", b"ab"),
    (Suricata, r#"content:"ab"; offset:2; depth:3;"#, b"---ab", b"----ab"),
    (Suricata, r#"content:"ab"; offset:2;"#, b"--ab", b"-ab-"),
    (Suricata, r#"content:"a"; content:"b"; distance:1; within:2;"#, b"a--b", b"ab--b"),
    (Suricata, r#"content:"a"; content:"b"; within:1;"#, b"a-a-ab", b"a-a-b"),
    (Suricata, r#"content:"b"; content:"a"; distance:-5; within:4;"#, b"ab", b"-ba"),
    (Suricata, r#"content:"a"; content:"b"; within:65537;"#, b"a--b", b"b--a"),
    (Suricata, r#"content:"ab"; startswith;"#, b"ab-", b"-ab"),
    (Suricata, r#"content:"ab"; endswith;"#, b"ab-ab", b"ab-"),
    (Suricata, r#"content:"a"; isdataat:3;"#, b"a---", b"a--"),
    (Suricata, r#"dsize:2<>5; content:"ab";"#, b"--ab", b"---ab"),
    (Snort3, r#"content:"ab", offset 1, depth 2, nocase; content:"c", distance 1, within 1;"#, b"-AB-c", b"-ABc-"),
    (Snort3, r#"raw_data; content:"a"; bufferlen:2,relative;"#, b"-a--", b"-a-"),
    (Snort3, r#"pkt_data; regex:"a.c", nocase;"#, b"AxC", b"A\nC"),
    (Suricata, r#"content:"a"; pcre:"/^\d+x$/R";"#, b"a-a12x", b"a12xy"),
    (Suricata, r#"pcre:"/(\w)\1(?!z)/";"#, b"-aa-", b"-aaz"),
    (Suricata, r#"content:"a"; pcre:!"/B/i";"#, b"ac", b"ab"),
    (Suricata, "byte_test:2,>,256,1;", b"-\x01\x01", b"-\x01\x00"),
    (Suricata, "byte_test:2,=,258,0,little;", b"\x02\x01", b"\x01\x02"),
    (Suricata, "byte_test:1,!&,0x80,0;", b"\x7f", b"\x80"),
    (Suricata, "byte_test:1,^,5,0;", b"\x04", b"\x05"),
    (Suricata, "byte_test:1,=,3,0,bitmask 0x30;", b"\xf1", b"\xe1"),
    (Suricata, r#"content:"n="; byte_test:2,=,0x1f,0,relative,string,hex;"#, b"n=1F", b"n=31"),
    (Snort2, r#"content:"n"; byte_test:2,=,1,0,relative,dce;"#, b"n\x01\0", b"n\0\x01"),
    (Suricata, r#"byte_jump:1,0,multiplier 2,post_offset 1; content:"x"; within:1;"#, b"\x01---x", b"\x01--x-"),
    (Suricata, r#"byte_jump:1,0,align,from_beginning; content:"x"; within:1;"#, b"\x01---x", b"\x01x---"),
    (Suricata, r#"byte_extract:1,0,n; content:"x"; distance:n; within:1;"#, b"\x02--x", b"\x01--x"),
    (Suricata, "byte_math:bytes 1,offset 0,oper +,rvalue 2,result n; byte_test:1,=,n,1;", b"\x01\x03", b"\x01\x04"),
    (Suricata, r#"content:"k="; base64_decode:bytes 8,relative; base64_data; content:"secret";"#, b"k=c2VjcmV0", b"k=secret"),
    (Snort3, r#"ber_data:0x30; ber_skip:0x02; content:"x", within 1;"#, b"\x30\x04\x02\x01\x07x", b"\x30\x04\x02\x02\x07x"),
    (Snort2, "asn1:oversize_length 100, absolute_offset 0;", b"\x04\x81\x80", b"\x04\x01a"),
    (Suricata, "entropy:offset 1, bytes 4, value 1.5-2.1;", b"aabcd", b"aaabbcd"),
    (Suricata, r#"content:"|0d,0a|"; rev:1.1; priority:300;"#, b"\r\n", b"\r,\n"),
    (Snort3, r#"content:"ab", width 16, endian little, nocase;"#, b"-A\0b\0", b"\0a\0b"),
    (Snort3, r#"content:"ab", depth 8, width 32;"#, b"\0\0\0a\0\0\0b", b"-\0\0\0a\0\0\0b"),
    (Snort3, r#"content:"k"; md5:"900150983cd24fb0d6963f7d28e17f72", length 3, offset 1, relative; content:"!", within 1;"#, b"k-k=abc!", b"k=abd!"),
    (Snort3, r#"content:"k"; sha256:!"|ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad|", length 3, relative;"#, b"kabd", b"kabc"),
    (Snort3, r#"sha512:"ddaf35a193617abacc417349ae20413112e6fa4e89a97ea20a9eeee64b55d39a2192992a274fc1a836ba3c23a3feebbd454d4423643ce80e2a9ac94fa54ca49f", length 3;"#, b"abc", b"-abc"),
    (Snort3, r#"sd_pattern:"credit_card", threshold 2;"#, b"4111 1111 1111 1111, 378282246310005", b"4111111111111111 4111111111111112"),
    (Snort3, r#"sd_pattern:"us_social";"#, b"n: 219-09-9999.", b"n: 666-09-9999."),
    (Snort3, r#"sd_pattern:"us_social_nodashes";"#, b"n: 219099999.", b"n: 2190999990."),
    (Snort3, r#"sd_pattern:"email";"#, b"to a.b@c.example;", b"to @c.example"),
    (Snort3, r#"sd_pattern:"us_phone";"#, b"call (202) 555-0143", b"call 102-555-0143"),
    (Snort3, r#"sd_pattern:"x\d", threshold 3;"#, b"x1x2x3", b"x1x2x"),
    (Snort3, "cvs:invalid-entry;", b"Entry /a/1.1/=/k/\n", b"Entry /a/1.1///\nEntry /b/1/+=/k/t\n"),
    (Snort2, "ftpbounce;", b"PORT 10,0,0,2,4,1\r\n", b"PORT 10,0,0,1,4,1\r\n"),
    (Suricata, r#"requires:version >= 7; prefilter; alert; content:"a";"#, b"a", b"b"),
];

const REQUEST: &str = "POST /a/../b%20c.PHP?q=YWJj HTTP/1.1\r\nHost: WWW.Example.co.uk:80\r\nUser-Agent: one  two\r\n\
    Cookie: id=1\r\nContent-Length: 5\r\n\r\nx=%41";
const RESPONSE_HEADERS: &str = "Server: s1\r\nContent-Disposition: attachment; filename=Setup.exe\r\n";

/// Options with `{}` in them, a value for it that matches, and one that doesn't.
pub type Choice = (Dialect, &'static str, &'static str, &'static str);

#[rustfmt::skip]
const ON_HTTP: &[Choice] = &[
    (Suricata, r#"content:"{}"; http_uri;"#, "/b c.PHP", "/a/"),
    (Suricata, r#"uricontent:"{}";"#, "/b c.PHP", "/a/"),
    (Suricata, r#"content:"{}"; http_raw_uri;"#, "/a/../b%20", "b c"),
    (Suricata, r#"content:"{}"; http_method;"#, "POST", "Host"),
    (Suricata, r#"content:"{}"; http_header;"#, "User-Agent: one", "Cookie"),
    (Suricata, r#"content:"{}"; http_raw_header;"#, "Cookie: id", "POST"),
    (Suricata, r#"content:"{}"; http_cookie;"#, "id=1", "Cookie"),
    (Snort2, r#"content:"{}"; http_raw_cookie;"#, "id=1", "Host"),
    (Suricata, r#"content:"{}"; http_client_body;"#, "x=%41", "Host"),
    (Suricata, r#"content:"{}"; http_stat_code;"#, "200", "OK"),
    (Suricata, r#"content:"{}"; http_stat_msg;"#, "OK", "200"),
    (Suricata, r#"content:"{}"; http_server_body;"#, "hello", "x="),
    (Suricata, r#"content:"{}"; http_user_agent;"#, "one", "Agent"),
    (Suricata, r#"content:"{}"; http_host;"#, "www.example", ":80"),
    (Suricata, r#"content:"{}"; http_raw_host;"#, "WWW.Example", "www"),
    (Suricata, r#"http.response_body; content:"{}";"#, "hello", "x="),
    (Suricata, r#"file_data; content:"{}";"#, "hello", "Server"),
    (Suricata, r#"http.server; content:"s"; bsize:{};"#, "2", "3"),
    (Suricata, "urilen:{};", "15", "14"),
    (Suricata, r#"pcre:"/^POST$/{}";"#, "M", "U"),
    (Suricata, "{}; absent;", "http.referer", "http.user_agent"),
    (Suricata, r#"filename:"{}";"#, "setup", "other"),
    (Suricata, r#"fileext:"{}";"#, "EXE", "xe"),
    (Suricata, "app-layer-protocol:{};", "http", "tls"),
    (Snort3, r#"http_raw_body; content:"{}";"#, "x=%41", "x=A"),
    (Snort3, r#"http_raw_request; content:"{}";"#, "POST /a", "Host"),
    (Snort3, r#"http_raw_status; content:"{}";"#, "1.1 200", "Server"),
    (Snort3, r#"http_version; content:"{}";"#, "HTTP/1.1", "POST"),
    (Snort3, r#"content:"hello"; service:{};"#, "http", "smtp"),
    (Suricata, r#"http.host; dotprefix; content:"{}"; startswith;"#, ".www", "www"),
    (Suricata, r#"http.host; content:"www"; dotprefix; content:"{}"; startswith;"#, ".www", "www"),
    (Suricata, r#"http.uri; to_lowercase; content:"{}";"#, ".php", ".asp"),
    (Suricata, r#"http.host; to_uppercase; content:"{}";"#, "EXAMPLE", "example"),
    (Suricata, r#"http.user_agent; strip_whitespace; content:"{}";"#, "onetwo", "one "),
    (Suricata, r#"http.user_agent; compress_whitespace; content:"{}";"#, "one two", "one  two"),
    (Suricata, r#"http.request_body; url_decode; content:"{}";"#, "x=A", "%41"),
    (Suricata, r#"http.stat_code; to_md5; content:"{}"; startswith;"#, "|36 44 a6 84|", "200"),
    (Suricata, r#"http.stat_code; to_sha1; content:"{}"; startswith;"#, "|9f 9a f0 29|", "200"),
    (Suricata, r#"http.stat_code; to_sha256; content:"{}"; startswith;"#, "|27 ba dc 98|", "200"),
    (Suricata, r#"http.header; header_lowercase; strip_pseudo_headers; content:"{}";"#, "host: WWW", "Host"),
    (Suricata, r#"http.host; domain; content:"{}"; startswith;"#, "example.co.uk", "www"),
    (Suricata, r#"http.host; tld; content:"{}"; startswith;"#, "co.uk", "example"),
    (Suricata, r#"http.method; xor:"2000"; content:"{}";"#, "pOsT", "POST"),
    (Suricata, r#"http.uri; pcrexform:"q=(.*)"; from_base64; content:"{}";"#, "abc", "YWJj"),
    (Suricata, "flow:established,{}; content:\"hello\";", "to_client", "to_server"),
    (Suricata, "flow:{}; flags:S;", "not_established", "established"),
    (Suricata, "flow.age:{};", "0", ">0"),
    (Suricata, "flow.pkts:toclient,{};", "3", "4"),
    (Suricata, "flow.bytes:either,{};", ">300", ">3000"),
    (Suricata, "flow.pkts_toserver:{};", "5", "6"),
    (Suricata, "flow.pkts_toclient:{};", "3", "4"),
    (Suricata, "flow.bytes_toserver:{};", "62", "61"),
    (Suricata, "flow.bytes_toclient:{};", "62", "61"),
    (Suricata, "stream_size:client,>,{};", "100", "1000"),
];

#[rustfmt::skip]
const ON_PACKETS: &[Choice] = &[
    (Suricata, "ttl:{};", "<65", "<64"),
    (Suricata, "tos:{};", "0", "8"),
    (Suricata, "id:{};", "7", "8"),
    (Suricata, "fragoffset:{};", "8", "16"),
    (Suricata, "fragbits:{};", "M", "R"),
    (Suricata, "ipopts:{};", "nop", "lsrr"),
    (Suricata, "ip_proto:{};", "icmp", "47"),
    (Suricata, "sameip; itype:{};", "0", "8"),
    (Suricata, "flags:{};", "S+", "SA"),
    (Suricata, "tcp.flags:{};", "S,P", "S"),
    (Suricata, "seq:{};", "11", "12"),
    (Suricata, "ack:{};", "22", "11"),
    (Suricata, "window:{};", "8192", "!8192"),
    (Suricata, "tcp.mss:{};", "1460", "536"),
    (Suricata, "tcp.wscale:{};", "7", "8"),
    (Snort3, "mss:1460; wscale:{};", "7", "8"),
    (Snort3, "urg:{};", "0", ">0"),
    (Suricata, "itype:8; icode:{};", "3", "0"),
    (Suricata, "icmp_id:{};", "5", "6"),
    (Suricata, "icmp_seq:{};", "6", "5"),
    (Suricata, "icmpv6.mtu:{};", "1280", "1500"),
    (Suricata, "vlan.layers:{};", "2", "1"),
    (Suricata, "vlan.id:{};", "30,0", "30,1"),
    (Suricata, r#"ipv4.hdr; content:"{}"; offset:9; depth:1;"#, "|06|", "|07|"),
    (Suricata, r#"ipv6.hdr; content:"{}"; offset:6; depth:1;"#, "|3a|", "|2f|"),
    (Suricata, r#"tcp.hdr; content:"{}"; offset:20;"#, "|05 b4|", "|05 b5|"),
    (Suricata, r#"udp.hdr; content:"{}"; offset:2; depth:2;"#, "|00 09|", "|00 50|"),
    (Suricata, r#"icmpv4.hdr; content:"{}"; depth:2;"#, "|08 03|", "|02 00|"),
    (Suricata, r#"icmpv6.hdr; content:"{}"; depth:2;"#, "|02 00|", "|08 03|"),
    (Suricata, r#"ip.src; content:"{}";"#, "|0a 00 00 01|", "|0a 00 00 02|"),
    (Suricata, r#"ip.dst; content:"{}";"#, "|cb 00 71 09|", "|0a 00 00 01|"),
    (Suricata, "ipv4-csum:{};", "valid", "invalid"),
    (Suricata, "tcpv4-csum:{};", "valid", "invalid"),
    (Suricata, "udpv4-csum:{};", "valid", "invalid"),
    (Suricata, "tcpv6-csum:{};", "invalid", "valid"),
    (Suricata, "udpv6-csum:{};", "invalid", "valid"),
    (Suricata, "flags:S+; tcp.session:{};", "setup,closing", "established"),
    (Suricata, "icmpv4-csum:{};", "valid", "invalid"),
    (Suricata, "icmpv6-csum:{};", "invalid", "valid"),
    (Suricata, "itype:2; l3_proto:{};", "ipv6", "ipv4"),
    (Suricata, "flags:R; dsize:{};", "<9", "!9"),
    (Suricata, "decode-event:{};", "udp.hlen_too_small", "tcp.pkt_too_small"),
    (Suricata, "stream-event:{};", "rst_but_no_session", "fin_syn"),
];

#[rustfmt::skip]
const ON_OTHER_PROTOCOLS: &[Choice] = &[
    (Suricata, r#"dns.query; content:"{}"; endswith;"#, "example.org", "example"),
    (Suricata, r#"tls.sni; content:"{}"; bsize:9;"#, "a.example", "b.example"),
    (Suricata, r#"ja3.string; content:"{}"; startswith;"#, "771,49199,0", "772"),
    (Suricata, r#"tls.subject:"{}";"#, "CN=", "nobody"),
    (Suricata, r#"tls.issuerdn:"{}";"#, "CN=", "nobody"),
    (Suricata, r#"tls.fingerprint:{}"00:11:22:33:44:55:66:77:88:99:aa:bb:cc:dd:ee:ff:00:11:22:33";"#, "!", ""),
    (Suricata, "tls_cert_notbefore:{};", ">2000-01-01", "<2000-01-01"),
    (Suricata, "tls_cert_notafter:{};", ">2000-01-01", "<2000-01-01"),
    (Snort3, "ssl_version:{};", "tls1.2", "sslv2"),
    (Snort2, "ssl_state:{};", "server_hello", "client_keyx"),
    (Snort2, "dce_iface:01010101-0101-0101-0101-0101010101{};", "01", "02"),
    (Snort2, "dce_opnum:{};", "3-5", "6,7"),
    (Snort2, r#"dce_stub_data; content:"{}";"#, "stub", "none"),
    (Snort3, "sip_method:{};", "invite,bye", "cancel"),
    (Snort3, "sip_stat_code:{};", "4", "200"),
    (Snort3, r#"sip_header; content:"{}";"#, "Via", "none"),
    (Suricata, "krb5.ticket_encryption:{};", "rc4-hmac", "!weak"),
];

/// Keywords that change no single match. `state.rs`, `rule_files.rs` and `published_rules.rs` test them.
const TESTED_ELSEWHERE: &str = "msg sid gid rev classtype priority metadata reference rem enable target noalert tag logto \
    session resp react replace filestore tls.store bypass stream_reassemble dataset flowbits flowint xbits hostbits \
    threshold detection_filter engine-event datarep iprep geoip rpc gunzip zlib_deflate \
    filemd5 filesha1 filesha256 filesize filemagic file_type ftp.reply_received frame http2.settings \
    mqtt.flags mqtt.connect.flags websocket.flags \
    ldap.responses.operation ldap.responses.result_code ike.chosen_sa_attribute nfs.version nfs_version nfs_procedure \
    app-layer-state config flow.elephant nfq_set_mark vba_data tls_cert_valid tls_cert_expired modbus dnp3_ind dnp3_obj cip_service cip_req cip_rsp enip_req enip_rsp";

#[track_caller]
fn fires(dialect: Dialect, options: &str, capture: &Capture) -> bool {
    !sids_in(dialect, &rule(options), capture).is_empty()
}

pub fn check(choices: &[Choice], capture: &Capture) {
    let is_wrong = |&&(dialect, options, yes, no): &&Choice| {
        [yes, no].map(|value| fires(dialect, &options.replace("{}", value), capture)) != [true, false]
    };
    assert_eq!(Vec::from_iter(choices.iter().filter(is_wrong)), [] as [&Choice; 0]);
}

#[test]
fn on_payloads() {
    for &(dialect, options, yes, no) in ON_PAYLOADS {
        for carry in [|payload| datagram(payload), |payload| talk(&[payload])] {
            assert_eq!(
                [yes, no].map(|bytes| fires(dialect, options, &carry(bytes))),
                [true, false],
                "{options}"
            );
        }
    }
}

#[test]
fn on_http() {
    check(ON_HTTP, &talk(&[REQUEST.into(), http_response(RESPONSE_HEADERS, b"hello")]));
}

#[test]
fn on_packets() {
    let (a, b, v6) = (client().ip(), server(0).ip(), [end("[2001:db8::1]:1"), end("[2001:db8::2]:2")]);
    let damaged = |mut packet: Vec<u8>| {
        *packet.last_mut().unwrap() ^= 1;
        packet
    };
    let mut with_options = wire::ip(a, b, 99, &[1, 1, 1, 1]);
    with_options[0] += 1;
    let mut capture = Capture::of([
        wire::tcp(client(), server(80), [11, 22], SYN | PSH, b""),
        wire::tcp(client(), server(81), [11, 22], wire::RST, b""),
        wire::tcp(client(), server(82), [11, 22], wire::ACK | 0x20, b""),
        wire::icmp(a, b, [8, 3], &[0, 5, 0, 6]),
        wire::icmp(b, b, [0, 1], &[0; 4]),
        wire::icmp(v6[0].ip(), v6[1].ip(), [2, 0], &[0, 0, 5, 0]),
        damaged(wire::tcp(v6[0], v6[1], [1, 1], wire::ACK, b"x")),
        damaged(wire::udp(v6[0], v6[1], b"x")),
        wire::ip(a, b, 17, b"cut"),
        wire::sealed(with_options),
    ]);
    let udp = wire::udp(client(), server(9), b"payload");
    capture
        .add(wire::fragments(&udp, 8))
        .add_frames([wire::tagged(&wire::tagged(&wire::ethernet(&udp), 40), 30)]);
    check(ON_PACKETS, &capture);
}

#[test]
fn rpc_calls_over_either_transport() {
    let call = [7, 0, 2, 100_000, 4, 3].map(u32::to_be_bytes).concat();
    let options = ["rpc:100000;", "rpc:100000,*,3;", "rpc:100000,3;", "rpc:100003,4,3;"];
    assert_eq!(sid_set(scan(&numbered("udp", &options), &datagram(&call))), [1, 2]);
    assert_eq!(
        sid_set(scan(&numbered("tcp", &options), &talk(&[[&[0x80, 0, 0, 24], &call[..]].concat()]))),
        [1, 2]
    );
}

#[test]
fn decompressing_transforms_stop_at_their_size() {
    use std::io::Write;

    let mut zlib = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::default());
    zlib.write_all(b"hidden text").unwrap();
    let rules = numbered(
        "http",
        &[
            r#"http.request_body; gunzip; content:"hidden text";"#,
            r#"http.request_body; zlib_deflate; content:"hidden text";"#,
            r#"http.request_body; gunzip:max-size 6; content:"hidden"; endswith;"#,
            r#"http.request_body; gunzip:max-size 6; content:"text";"#,
        ],
    );
    let post = |body: Vec<u8>| {
        let head = format!("POST / HTTP/1.1\r\nHost: h\r\nContent-Length: {}\r\n\r\n", body.len());
        sid_set(scan(&rules, &talk(&[[head.as_bytes(), &body].concat()])))
    };
    assert_eq!((post(gzip(b"hidden text")), post(zlib.finish().unwrap())), (vec![1, 3], vec![2]));
}

#[test]
fn a_certificate_expires_by_the_packets_time() {
    let rules = numbered("tls", &["tls_cert_valid;", "tls_cert_expired;"]);
    let after_years = |years: u64| {
        let mut capture = Capture::default();
        capture.pause(years * 365 * 86_400);
        capture.add(connection().talk(&[tls_client_hello("a.example"), tls_server_flight(CERTIFICATE)]));
        sids(&rules, &capture)
    };
    assert_eq!([after_years(0), after_years(30)], [[1], [2]]);
}

fn dcerpc_call() -> Vec<u8> {
    let message = |kind: u8, body: &[u8]| {
        [&[5, 0, kind, 3, 0x10, 0, 0, 0, 16 + body.len() as u8, 0, 0, 0, 1, 0, 0, 0], body].concat()
    };
    let bind = [&[0; 8][..], &[1, 0, 0, 0, 0, 0, 1, 0], &[1; 16], &[1, 0, 0, 0], &[2; 20]].concat();
    [message(11, &bind), message(0, b"\x04\0\0\0\0\0\x04\0stub")].concat()
}

#[test]
fn on_other_protocols() {
    let to = |port| Connection::new(client(), server(port));
    let mut capture =
        Capture::of(to(8443).talk(&[tls_client_hello("a.example"), tls_server_flight(CERTIFICATE)]));
    capture.add(to(135).talk(&[dcerpc_call()])).add([
        wire::udp(client(), server(5300), &dns_query("www.example.org")),
        wire::udp(client(), server(5060), b"INVITE sip:a@example.org SIP/2.0\r\nVia: x\r\n\r\n"),
        wire::udp(server(5060), client(), b"SIP/2.0 404 Not Found\r\nVia: x\r\n\r\n"),
        wire::udp(server(88), client(), &nidsd_protocols::krb5::samples::reply(13, "cifs", [23, 18], 20)),
    ]);
    check(ON_OTHER_PROTOCOLS, &capture);
}

/// `nidsd-protocols` tests what each buffer holds.
#[test]
fn every_keyword_has_a_test_and_every_buffer_loads() {
    let choices = [ON_HTTP, ON_PACKETS, ON_OTHER_PROTOCOLS, crate::snort3_options::ON_MESSAGES].concat();
    let options = ON_PAYLOADS.iter().map(|row| row.1).chain(choices.iter().map(|row| row.1));
    let names =
        options.flat_map(|options| options.split(';')).filter_map(|option| option.trim().split(':').next());
    let tested: BTreeSet<_> = names.chain(TESTED_ELSEWHERE.split_whitespace()).collect();
    for keyword in nids::keywords() {
        if keyword.help.starts_with("Selects this buffer") {
            for name in keyword.names {
                assert_eq!(report(&rule(&format!("{name}; content:\"a\";"))).loaded, 1, "{name}");
            }
        } else if keyword.group != "Buffers" {
            assert!(
                keyword.names.iter().any(|name| tested.contains(name)),
                "{:?} has no test",
                keyword.names
            );
        }
    }
}

#[test]
fn a_bit_of_one_transaction_is_not_set_in_the_next() {
    let rules = numbered(
        "http",
        &[
            r#"http.uri; content:"/a"; xbits:set,x,track tx; noalert;"#,
            r#"http.stat_code; content:"200"; xbits:isset,x,track tx;"#,
        ],
    );
    let turns = ["/a", "/b"].map(|path| [http_get("h", path, ""), http_response("", b"")]).concat();
    assert_eq!(sids(&rules, &talk(&turns)), [2]);
}
