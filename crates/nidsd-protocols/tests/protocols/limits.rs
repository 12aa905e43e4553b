//! A sender can't make a session hold more than its caps.

use nidsd_protocols::Session;
use nidsd_types::{AppProtocol, Counter, Direction};

use crate::all_cases;
use crate::case::{Case, Step};

#[test]
fn a_session_is_small_and_can_move_between_threads() {
    fn size_if_send<T: Send>() -> usize {
        size_of::<T>()
    }
    assert!(size_if_send::<Session>() <= 32);
}

#[test]
fn endless_input_holds_bounded_memory() {
    for case in all_cases().into_iter().filter(|case| case.is_tcp) {
        let fillers = [vec![b'a'; 1 << 16], b"a: b\r\n".repeat(10_000), vec![0xff; 1 << 16]];
        for (filler, kept) in fillers.into_iter().zip([1, case.steps.len() / 2, case.steps.len()]) {
            let mut case = case.clone();
            case.steps.truncate(kept);
            case.steps
                .extend(Direction::BOTH.repeat(16).into_iter().map(|way| Step::Bytes(way, filler.clone())));
            case.run_watching(|session| assert!(session.memory() < 1 << 20, "{}", case.name));
        }
    }
}

#[test]
fn unanswered_requests_are_evicted_and_counted() {
    Case::tcp("one-sided", 80, AppProtocol::Http)
        .client("GET / HTTP/1.0\r\n\r\n".repeat(600))
        .counts(Counter::Transactions, 600)
        .counts(Counter::TransactionsEvicted, 88)
        .check();
}

#[test]
fn a_transaction_with_endless_parts_is_split() {
    let recipients = Case::tcp("recipients", 25, AppProtocol::Smtp)
        .client("HELO a\r\n")
        .client("RCPT TO:<b>\r\n".repeat(130));
    let greeting = Case::tcp("greeting", 21, AppProtocol::Ftp).server("220-more\r\n".repeat(130));
    for case in [recipients, greeting] {
        case.counts(Counter::Transactions, 3).counts(Counter::TransactionsEvicted, 2).check();
    }
}

#[test]
fn a_body_is_freed_once_it_is_emitted() {
    let case = Case::tcp("large body", 80, AppProtocol::Http)
        .server("HTTP/1.1 200 OK\r\nContent-Length: 80000\r\n\r\n")
        .server([b'x'; 40_000])
        .server([b'x'; 40_000]);
    let mut held = Vec::new();
    case.run_watching(|session| held.push(session.memory()));
    assert!(held[1] >= 40_000 && held[2] < 1024, "{held:?}");
}

#[test]
fn an_unknown_flow_is_given_up_without_allocating() {
    let case = Case::tcp("noise", 4444, None).client([0xee; 40]).server([0xee; 40]);
    let mut states = Vec::new();
    case.run_watching(|session| states.push((session.is_undecided(), session.memory())));
    assert_eq!(states, [(true, 0), (false, 0)]);
}
