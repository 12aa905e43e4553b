use nidsd_protocols::pop3::samples::cases;
use serde_json::json;

use crate::rig::{logged, numbered, sample, scan};

#[test]
fn rules_and_the_log_see_the_files_of_a_mail() {
    let rules = numbered("pop3", &[r#"file.name; content:".exe"; file.data; content:"MZpay"; startswith;"#]);
    let outcome = scan(&rules, &["fileinfo"], &sample(cases(), "a mailbox"));
    assert_eq!(outcome.members("alert", "pop3")[0]["request"], json!({"command": "retr", "args": ["1"]}));
    let files = outcome.members("fileinfo", "fileinfo");
    let shown =
        Vec::from_iter(files.iter().map(|file| json!([file["filename"], file["size"], file["state"]])));
    assert_eq!(shown, [json!(["a.txt", 7, "CLOSED"]), json!(["b.exe", 9, "CLOSED"])]);
}

#[test]
fn each_command_is_logged_with_its_response() {
    let events = logged("pop3", &[], &sample(cases(), "a mailbox"));
    let list = json!({
        "request": {"command": "LIST", "args": []},
        "response": {"success": true, "status": "OK", "header": "2", "data": ["1 300", "2 40"]},
    });
    assert_eq!((events.len(), &events[3]), (7, &list));
    assert_eq!(
        events[4]["response"],
        json!({"success": false, "status": "ERR", "header": "none", "data": []})
    );
}

#[test]
fn secrets_are_logged_only_on_request() {
    let request =
        |name, options: &[&str]| logged("pop3", options, &sample(cases(), name))[2]["request"].clone();
    assert_eq!(request("a mailbox", &[]), json!({"command": "PASS", "args": []}));
    assert_eq!(request("a mailbox", &["passwords=yes"])["args"], json!(["hunter", "2"]));
    assert_eq!(request("SASL with no greeting", &[]), json!({"command": "<SASL DATA>", "args": []}));
}
