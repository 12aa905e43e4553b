//! A sender can't make a session hold more than its caps.

use std::io::Read;

use nidsd_conversations::{Case, Run, Step, all_cases};
use nidsd_protocols::common;
use nidsd_protocols::sample::prefixed;
use nidsd_protocols::{Buffer, Session, Transport, bytes};
use nidsd_types::{Counter, Direction};

#[test]
fn a_session_is_small_and_can_move_between_threads() {
    fn size_if_send<T: Send>() -> usize {
        size_of::<T>()
    }
    assert!(size_if_send::<Session>() <= 32);
}

#[test]
fn endless_input_holds_bounded_memory() {
    for case in all_cases().into_iter().filter(|case| case.transport == Transport::Tcp) {
        // These hold one whole message each way, of up to this many MiB.
        let longest = match case.protocol {
            Some("ldap" | "mqtt" | "pgsql") => 1,
            Some("nfs") => 4,
            _ => 0,
        };
        let (most, rounds) = ((1 + 3 * longest) << 20, 16 + 64 * longest);
        let fillers = [vec![b'a'; 1 << 16], b"a: b\r\n".repeat(10_000), vec![0xff; 1 << 16]];
        for (filler, kept) in fillers.into_iter().zip([1, case.steps.len() / 2, case.steps.len()]) {
            let mut case = case.clone();
            case.steps.truncate(kept);
            case.steps.extend(
                Direction::BOTH.repeat(rounds).into_iter().map(|way| Step::Bytes(way, filler.clone())),
            );
            case.run_watching(|session| assert!(session.memory() < most, "{}", case.name));
        }
    }
}

#[test]
fn unanswered_requests_are_evicted_and_counted() {
    Case::tcp("one-sided", 80, "http")
        .client("GET / HTTP/1.0\r\n\r\n".repeat(600))
        .counts(Counter::Transactions, 600)
        .counts(Counter::TransactionsEvicted, 88)
        .check();
}

#[test]
fn a_transaction_with_endless_parts_is_split() {
    let recipients =
        Case::tcp("recipients", 25, "smtp").client("HELO a\r\n").client("RCPT TO:<b>\r\n".repeat(130));
    let greeting = Case::tcp("greeting", 21, "ftp").server("220-more\r\n".repeat(130));
    for case in [recipients, greeting] {
        case.counts(Counter::Transactions, 3).counts(Counter::TransactionsEvicted, 2).check();
    }
}

#[test]
fn a_body_is_never_held() {
    let case = Case::tcp("large body", 80, "http")
        .server("HTTP/1.1 200 OK\r\nContent-Length: 80000\r\n\r\n")
        .server([b'x'; 40_000])
        .server([b'x'; 40_000]);
    let mut held = Vec::new();
    // Scripts and whole files are gathered, but only for the rules that ask for them.
    let config = case.config(|it| it.id() != common::EXTRACT && !common::OF_WHOLE_FILES.contains(it.id()));
    case.run_with(&config, |session| held.push(session.memory()));
    assert!(held.iter().all(|&bytes| bytes < 1024), "{held:?}");
}

#[test]
fn an_unknown_flow_is_given_up_without_allocating() {
    let case = Case::tcp("noise", 4444, None).client([0xee; 40]).server([0xee; 40]);
    let mut states = Vec::new();
    case.run_watching(|session| states.push((session.is_undecided(), session.memory())));
    assert_eq!(states, [(true, 0), (false, 0)]);
}

#[test]
fn an_http_line_that_reaches_the_limit_is_read_at_once() {
    let mut case = Case::tcp("a status line", 80, "http")
        .client("GET / HTTP/1.1\r\n\r\n")
        .server(format!("{:x<300}", "HTTP/1.1 "))
        .client("stray\r\n");
    case.limits.header = 300;
    case.assert_same_when_cut(|| 7);
}

#[test]
fn headers_past_the_limit_are_counted_once_a_message() {
    let headers = "X-Filler: abcdefghij\r\n".repeat(20);
    let block = b"\x00\x01a\x0aabcdefghij".repeat(30);
    let frame = bytes![prefixed(3, &block)[..3], [1, 5, 0, 0, 0, 1], block];
    for mut case in [
        Case::tcp("HTTP", 80, "http").client(bytes!["GET / HTTP/1.1\r\n", headers, "\r\n"]),
        Case::tcp("HTTP/2", 80, "http2").client(bytes![HTTP2_PREFACE, frame]),
        Case::tcp("SIP", 5060, "sip").client(bytes!["BYE sip:a SIP/2.0\r\n", headers, "\r\n"]),
        Case::tcp("MIME", 25, "smtp").client("HELO a\r\nDATA\r\n").server("354 go\r\n").client(&headers),
    ] {
        case.clone().counts(Counter::HeaderLimit, 0).check();
        case.limits.header = 300;
        case.assert_same_when_cut(|| 7);
        case.counts(Counter::HeaderLimit, 1).check();
    }
}

const HTTP2_PREFACE: &str = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    flate2::read::GzEncoder::new(bytes, flate2::Compression::best()).read_to_end(&mut packed).unwrap();
    packed
}

fn response(coding: &str, body: &[u8]) -> Vec<u8> {
    let length = body.len();
    bytes![format!("HTTP/1.1 200 OK\r\nContent-Encoding: {coding}\r\nContent-Length: {length}\r\n\r\n"), body]
}

#[test]
fn many_small_bombs_share_one_allowance_and_a_fair_body_after_them_is_whole() {
    let bomb = gzip(&gzip(&[0; 1 << 20]));
    let switch = b"HTTP/1.1 101 Switching\r\n\r\n";
    let fair = "a fair body, ".repeat(40);
    let mut case = Case::tcp("bombs", 80, "http")
        .server(bytes![response("gzip, gzip", &bomb), switch].repeat(100))
        .server(response("gzip", &gzip(fair.as_bytes())));
    case.limits.decompressed = 300_000;
    let outcome = case.run();
    let bodies = outcome.values(Buffer::common(common::FILE_DATA));
    assert!(bodies.concat().len() <= 300_000 + 100 * 64 * bomb.len() + fair.len());
    assert_eq!((bodies[0].len(), &bodies[100][..]), (case.body_limit, fair.as_bytes()));
    assert_eq!(outcome.counters[Counter::DecompressionLimit], 100);
    case.assert_same_when_cut(|| 50);
}

#[test]
fn a_body_of_two_layers_stops_at_the_same_byte_however_it_is_cut() {
    let mut random = fastrand::Rng::with_seed(1);
    let noise = Vec::from_iter((0..6000).map(|_| random.u8(..)));
    let mut case = Case::tcp("two layers", 80, "http").server(response("gzip, gzip", &gzip(&gzip(&noise))));
    (case.limits.decompressed, case.body_limit) = (100, usize::MAX);
    case.assert_same_when_cut(|| 50);
    case.counts(Counter::DecompressionLimit, 1).check();
}

#[test]
fn a_large_http2_header_may_come_in_every_request_but_not_over_and_over_in_one() {
    let frame = |block: &[u8]| bytes![prefixed(3, block)[..3], [1, 5, 0, 0, 0, 1], block];
    let large = bytes![b"\x40\x01a\x7f\x81\x1e", [b'x'; 3968]];
    let stops = |block: &[u8]| {
        let case = Case::tcp("HPACK", 80, "http2").client(bytes![
            HTTP2_PREFACE,
            frame(&large),
            frame(block).repeat(1000)
        ]);
        case.run().counters[Counter::DecompressionLimit]
    };
    assert_eq!(stops(&bytes![[0x82, 0x87, 4, 12], "/api/poll?n=", [0x80 | 62]]), 0);
    assert!(stops(&[0x80 | 62; 8]) > 990);
}

#[test]
fn brotli_gives_the_same_bytes_in_a_narrowed_window_and_may_not_ask_for_a_huge_one() {
    let sentence = "The quick brown fox, and the information available. ";
    // That sentence 400,000 times, with a window of 16 MiB.
    let bomb = b"\xcf\xff\xff\x7f\x00\x04\xea\x64\xa9\x5e\x48\x5a\x12\x92\x8d\x49\x7e\x53\x80\x0d\x38\x01\
        \x4c\x20\x92\x80\x71\x10\xbb\xad\x2b\xf3\xe8\x9d\x34\x07\x62\x75\x43\xe9\x57\x29\x06\xca\
        \x0d\xef\xff\x0d\x2f\xff\xc3\x7a\x00\x48\x00\xc4\x61\x01\xe8\x66\xf5\x00";
    for limit in [100, (1 << 18) - 16, 1 << 18, 3 << 20] {
        let outcome = Case::tcp("bomb", 80, "http").server(response("br", bomb)).body_limit(limit).run();
        assert!(
            outcome.values(Buffer::common(common::FILE_DATA)).last()
                == Some(&sentence.bytes().cycle().take(limit).collect()),
            "{limit}"
        );
    }
    let huge = b"\x11\x5e\x58\x00\xe0\x37\x52\xba\x79\x13\x55\x19\x5a\xb2\x81\xbc\x85\x3c\x71\x00\xc7\x01";
    Case::tcp("a window of 1 GiB", 80, "http")
        .server(response("br", huge))
        .counts(Counter::DecompressionErrors, 1)
        .check();
}

#[test]
fn brotli_gives_all_that_comes_before_corrupt_data() {
    let text = "0123456789".repeat(300);
    // A window of 64 KiB and one stored block, then a block whose reserved bit is set (RFC 7932, 9.2).
    let header = ((text.len() as u32 - 1) << 4 | 1 << 20).to_le_bytes();
    let case = Case::tcp("corrupt", 80, "http")
        .server(response("br", &bytes![header[..3], text, [0b1110, 0, 0]]))
        .gives(common::FILE_DATA, [&text])
        .counts(Counter::DecompressionErrors, 1);
    case.check();
    case.assert_same_when_cut(|| 100);
}

#[test]
fn cancelled_streams_make_room_without_counting_as_evicted() {
    use nidsd_protocols::http2::samples::{PREFACE, frame};
    let cancelled = |id: u16| {
        let mut frames = [frame(1, 5, 0, [0x82]), frame(3, 0, 0, [0, 0, 0, 8])];
        frames.iter_mut().for_each(|frame| frame[7..9].copy_from_slice(&(2 * id + 1).to_be_bytes()));
        frames.concat()
    };
    let case = Case::tcp("cancelled", 80, "http2").client(PREFACE);
    case.client(Vec::from_iter((0..300).flat_map(cancelled))).counts(Counter::TransactionsEvicted, 0).check();
}
