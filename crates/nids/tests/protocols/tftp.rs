use nidsd_protocols::tftp::samples::{OPTIONS, READ, block};
use nidsd_testkit::traffic::{Capture, end};
use nidsd_testkit::wire;
use serde_json::json;

use crate::rig::{logged, numbered, scan};

/// The server answers from a new port, to `client_port`.
fn download(client_port: u16) -> Capture {
    let request = wire::udp(end("10.0.0.1:40000"), end("10.0.0.2:69"), READ);
    let send =
        |bytes: Vec<u8>| wire::udp(end("10.0.0.2:50000"), end(&format!("10.0.0.1:{client_port}")), &bytes);
    let answers = [OPTIONS.to_vec(), block(1, "enable s"), block(2, "ecret")].map(send);
    Capture::of([request].into_iter().chain(answers))
}

#[test]
fn a_request_is_logged() {
    let expected = json!({"packet": "read", "file": "boot.cfg", "mode": "octet"});
    assert_eq!(logged("tftp", &[], &download(40_000)), [expected]);
}

#[test]
fn the_file_is_found_in_the_flow_that_the_request_announced() {
    let rules = numbered("udp", &[r#"fileext:"cfg"; file.data; content:"enable secret";"#]);
    let outcome = scan(&rules, &["fileinfo"], &download(40_000));
    assert_eq!(outcome.sids(), [1]);
    let [file] = &outcome.members("fileinfo", "fileinfo")[..] else { panic!("{:?}", outcome.events) };
    assert_eq!(
        [&file["filename"], &file["size"], &file["state"]],
        [&json!("boot.cfg"), &json!(13), &json!("CLOSED")]
    );
    assert!(scan(&rules, &["fileinfo"], &download(40_001)).events.is_empty());
}
