//! `--extract`, and Suricata's `file-store`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use nidsd_testkit::messages::{http_get, http_response};
use serde_json::json;

use super::{connection, downloads, noise};
use crate::rig::{PROGRAM, Run, Workdir};

fn names(dir: &Workdir, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(dir.path(folder)).unwrap();
    let mut names = Vec::from_iter(entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

#[test]
fn each_whole_file_is_stored_once_under_its_hash() {
    let (dir, file) = (Workdir::new(), noise(300_000));
    let mut capture = downloads(&[("/../../escape", &file), ("/again", &file)]);
    let response = http_response("", &noise(200_000));
    capture.add(connection(1).talk(&[&http_get("a", "/cut", "")[..], &response[..150_000]]));
    let files = dir.files_in(&capture, "--extract out --set http.body-limit=100");

    let hash = dir.sum("sha256sum", &file);
    assert_eq!(names(&dir, "out"), [&*hash]);
    assert!(fs::read(dir.path("out").join(&hash)).unwrap() == file);
    assert_eq!(fs::metadata(dir.path("out").join(&hash)).unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(Vec::from_iter(files.iter().map(|it| it["fileinfo"]["stored"] == true)), [true, true, false]);

    dir.succeed("-r in.pcap --extract unlogged --set extract.cut-files=true");
    assert_eq!(names(&dir, "unlogged").len(), 2);
}

#[test]
fn a_filestore_rule_chooses_the_files() {
    let dir = Workdir::new();
    let rules = "alert http any any -> any any (fileext:\"exe\"; filestore; noalert; sid:1;)\n\
        alert http any any -> any any (http.uri; content:\"secret\"; filestore:response,tx; sid:2;)";
    let capture = downloads(&[("/a.exe", b"one"), ("/b.txt", b"two"), ("/secret", b"three")]);
    let files = dir
        .write("a.rules", rules)
        .files_in(&capture, "-S a.rules --set extract.folder=out --set extract.every-file=false");
    let facts =
        Vec::from_iter(files.iter().map(|it| ["stored", "sid"].map(|key| it["fileinfo"][key].clone())));
    assert_eq!(json!(facts), json!([[true, [1]], [false, null], [true, [2]]]));
    assert_eq!(names(&dir, "out").len(), 2);
}

#[test]
fn the_quota_and_a_disk_that_takes_no_more_are_counted_and_said_and_inspection_goes_on() {
    let dir = Workdir::new();
    dir.write("a.rules", "alert http any any -> any any (file.data; content:\"last\"; sid:1;)")
        .write("in.pcap", downloads(&[("/large", &noise(300_000)), ("/small", b"last")]).to_pcap());
    let scan = "-r in.pcap -S a.rules --stats stats.json --extract";
    let check = |run: Run, folder, counter, reason| {
        assert_eq!((run.status, crate::rig::sids(&run.out)), (0, vec![1]), "{}", run.err);
        assert!(run.err.contains(reason), "{}", run.err);
        assert_eq!(dir.json("stats.json")["file_store"][counter], 1);
        assert_eq!(names(&dir, folder), [dir.sum("sha256sum", b"last")]);
    };
    check(
        dir.run(&format!("{scan} quota --set extract.quota=100000")),
        "quota",
        "over_quota",
        "extract.quota",
    );

    // Past this limit on a file's size a write fails, as on a full disk.
    let script = format!("trap '' XFSZ; ulimit -f 100; exec \"$0\" {scan} full");
    let output =
        Command::new("sh").args(["-c", &script, PROGRAM]).current_dir(dir.path("")).output().unwrap();
    check(output.into(), "full", "fs_errors", "disk was full");
}

#[test]
fn a_folder_that_cannot_be_made_is_an_error() {
    let run = Workdir::new().write("plain", "").run("-r demo.pcap --extract plain/files");
    assert_eq!(run.status, 1);
    assert!(run.err.contains("plain/files"), "{}", run.err);
}

#[test]
fn suricatas_store_has_its_layout() {
    let dir = Workdir::new();
    let settings =
        "%YAML 1.1\n---\noutputs:\n  - file-store: {version: 2, enabled: yes, force-filestore: yes}\n";
    dir.write("suricata.yaml", settings).write("in.pcap", downloads(&[("/a", b"one")]).to_pcap());
    dir.succeed("suricata -c suricata.yaml -r in.pcap -l . --disable-detection");
    let hash = dir.sum("sha256sum", b"one");
    assert_eq!(dir.read(&format!("filestore/{}/{hash}", &hash[..2])), "one");
}

#[test]
fn a_start_that_fails_leaves_no_folder_behind() {
    let dir = Workdir::new();
    for fault in ["-S missing.rules", "-o demo.pcap", "-o missing/eve.json"] {
        assert_ne!(dir.run(&format!("-r demo.pcap --extract new/files {fault}")).status, 0);
        assert!(!dir.path("new").exists(), "{fault}");
    }
    dir.succeed("-r demo.pcap --extract new/files -o new/eve.json");
    assert!(dir.path("new/files").is_dir());
}
