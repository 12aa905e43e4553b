//! Conversations, for the tests and as the seeds of the fuzzer.

use nidsd_types::{Counter, Direction};

use super::buffers::*;
use crate::bytes;
use crate::common::EVENT;
use crate::sample::{Case, Step, prefixed};

const SCREEN: [u8; 4] = [4, 0, 3, 0];
const FORMAT: [u8; 16] = [16, 15, 1, 1, 0, 31, 0, 63, 0, 15, 11, 5, 0, 0, 0, 0];

fn versions(name: &'static str, version: &str) -> Case {
    Case::tcp(name, 5900, "rfb").server("RFB 003.008\n").client(format!("RFB {version}\n"))
}

/// Up to the client's response.
fn password(name: &'static str) -> Case {
    versions(name, "003.008").server([2, 16, 2]).client([2]).server([0xc1; 16]).client([0x2e; 16])
}

fn server_init(name: &str) -> Vec<u8> {
    bytes![SCREEN, FORMAT, prefixed(4, name)]
}

pub fn cases() -> Vec<Case> {
    [handshakes(), anomalies()].concat()
}

fn handshakes() -> Vec<Case> {
    let open = |case: Case| {
        let case = case.client([0]).server(server_init("kiosk"));
        case.gives_numbers(SECURITY_TYPE, [1]).gives(NAME, ["kiosk"]).lacks(EVENT)
    };
    vec![
        password("a login")
            .server([0; 4])
            .client([1])
            .server(server_init("front desk"))
            .client([3, 0, 0, 0, 0, 0, 4, 0, 3, 0])
            .server([0, 0, 0, 0])
            .gives(SERVER_VERSION, ["003.008"])
            .gives(CLIENT_VERSION, ["003.008"])
            .gives_numbers(SECURITY_TYPE, [2])
            .gives(CHALLENGE, [[0xc1; 16]])
            .gives(RESPONSE, [[0x2e; 16]])
            .gives_numbers(SECURITY_RESULT, [0])
            .gives(SHARED, [[1]])
            .gives(SIZE, [SCREEN])
            .gives(PIXEL_FORMAT, [FORMAT])
            .gives(NAME, ["front desk"])
            .lacks(EVENT)
            .counts(Counter::UnparsedBytes, 0),
        password("a wrong password")
            .server(bytes![[0, 0, 0, 1], prefixed(4, "denied")])
            .gives_numbers(SECURITY_RESULT, [1])
            .gives(REASON, ["denied"])
            .lacks(EVENT),
        open(versions("3.8 with no security", "003.008").server([1, 1]).client([1]).server([0; 4]))
            .gives_numbers(SECURITY_RESULT, [0]),
        open(versions("3.7 with no security", "003.007").server([1, 1]).client([1])).lacks(SECURITY_RESULT),
        open(versions("3.3 with no security", "003.003").server([0, 0, 0, 1])),
        versions("3.5 with a password", "003.005")
            .server(bytes![[0, 0, 0, 2], [7; 16]])
            .client([8; 16])
            .server([0, 0, 0, 1])
            .gives_numbers(SECURITY_TYPE, [2])
            .gives_numbers(SECURITY_RESULT, [1])
            .lacks(EVENT),
        versions("3.3 refused", "003.003")
            .server(bytes![[0; 4], prefixed(4, "busy")])
            .gives_numbers(SECURITY_TYPE, [0])
            .gives(REASON, ["busy"]),
        versions("no security on offer", "003.008").server(bytes![[0], prefixed(4, "")]).gives(REASON, [""]),
        versions("a gap in the name", "003.003")
            .server([0, 0, 0, 1])
            .client([1])
            .server(&server_init("front desk")[..29])
            .step(Step::Gap(Direction::ToClient, 2))
            .server("esk")
            .gives(NAME, ["front"])
            .counts(Counter::UnparsedBytes, 3),
        versions("the choice is lost", "003.008")
            .server([1, 2])
            .step(Step::Gap(Direction::ToServer, 1))
            .server([7; 16])
            .lacks(EVENT)
            .counts(Counter::UnparsedBytes, 16),
    ]
}

fn anomalies() -> Vec<Case> {
    vec![
        versions("a client that doesn't wait", "003.008")
            .client([1, 1])
            .server(bytes![[1, 2], [0; 4], server_init("kiosk")])
            .gives(EVENT, [CONFUSED_STATE])
            .gives_numbers(SECURITY_TYPE, [1])
            .gives(NAME, ["kiosk"]),
        versions("a server that doesn't wait", "003.008").server([1, 2, 7, 7]).gives(EVENT, [CONFUSED_STATE]),
        versions("no version", "003-008").gives(EVENT, [MALFORMED_MESSAGE]).lacks(CLIENT_VERSION),
        versions("Apple's security", "003.889")
            .server([1, 30])
            .client([30])
            .server([9; 40])
            .gives(EVENT, [UNIMPLEMENTED_SECURITY_TYPE])
            .gives_numbers(SECURITY_TYPE, [30])
            .counts(Counter::UnparsedBytes, 40),
        password("an odd result")
            .server([0, 0, 0, 9])
            .gives(EVENT, [UNKNOWN_SECURITY_RESULT])
            .gives_numbers(SECURITY_RESULT, [UNKNOWN_RESULT.into()]),
        password("a long name")
            .with_option("rfb.max-string-length", 5)
            .server([0; 4])
            .client([1])
            .server(server_init("front desk"))
            .gives(EVENT, [TOO_LONG_STRING])
            .gives(NAME, ["front"]),
    ]
}
