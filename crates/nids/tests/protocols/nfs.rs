use nidsd_protocols::nfs::samples::cases;
use serde_json::json;

use crate::rig::{numbered, sample, scan};

const WRITES: &str = "writes out of order, on another port";

#[test]
fn a_range_includes_its_ends_and_a_file_has_its_commit() {
    let options = ["nfs_procedure:3<>6;", "nfs_procedure:21;", "nfs_version:3<>4;", "nfs.version:4;"];
    assert_eq!(scan(&numbered("nfs", &options), &[], &sample(cases(), WRITES)).sids(), [1, 2, 3, 3]);
}

#[test]
fn a_call_is_logged_with_its_reply() {
    let outcome = scan(&numbered("icmp", &[""]), &["nfs"], &sample(cases(), "a look-up"));
    let nfs = json!({
        "version": 3, "procedure": "LOOKUP", "filename": "report.txt", "hhash": "1e70bb54", "id": 1,
        "file_tx": false, "type": "response", "status": "OK",
    });
    let rpc = json!({
        "xid": 1, "status": "ACCEPTED", "auth_type": "UNIX", "creds": {"machine_name": "desk", "uid": 1000, "gid": 100},
    });
    assert_eq!([outcome.members("nfs", "nfs"), outcome.members("nfs", "rpc")], [[nfs], [rpc]]);
}

#[test]
fn a_file_is_matched_across_its_writes_and_logged_whole() {
    let rules = numbered("nfs", &[r#"filename:"report"; file.data; content:"one half";"#]);
    let outcome = scan(&rules, &["nfs", "fileinfo"], &sample(cases(), WRITES));
    assert_eq!(outcome.sids(), [1]);
    let (file, event) = (&outcome.members("fileinfo", "fileinfo")[0], &outcome.members("nfs", "nfs")[1]);
    assert_eq!([&file["size"], &file["state"]], [&json!(8), &json!("CLOSED")]);
    assert_eq!(event["write"], json!({"first": true, "last": true, "last_xid": 4, "chunks": 2}));
    assert_eq!(event["status"], "ERR_NOSPC");
}

#[test]
fn a_file_of_version_4_has_the_name_that_opened_it() {
    let options = [r#"filename:"new.txt"; file.data; content:"one, two";"#, r#"filename:"old.txt";"#];
    assert_eq!(scan(&numbered("nfs", &options), &[], &sample(cases(), "version 4")).sids(), [1, 2]);
}

#[test]
fn frames_divide_a_call_and_its_reply() {
    let options = [
        "frame:rpc.pdu; flow:to_server; bsize:96;",
        r#"frame:rpc.creds; content:"desk"; bsize:32;"#,
        r#"frame:nfs.nfs.pdu; content:"|00 00 00 06|folder"; startswith;"#,
        "frame:rpc.hdr; bsize:12;",
        "frame:rpc.data; bsize:40;",
        "frame:nfs.nfs.status; bsize:4;",
        "frame:nfs4.pdu; bsize:>0;",
    ];
    assert_eq!(
        scan(&numbered("nfs", &options), &[], &sample(cases(), "a look-up")).sids(),
        [1, 2, 3, 4, 5, 6]
    );
}
