use serde_json::json;

use super::*;
use crate::control::Control;

#[test]
fn a_wrong_url_is_explained_but_not_quoted() {
    let dir = workdir();
    for (url, reason) in [
        ("kafak://me:WORD@host/eve", "must start with kafka://"),
        ("kafka://me:WORD/eve", "expected a port"),
        ("redis://host/eve?password=WORD", "the options are password-file"),
        ("redis://host/eve?password-env=WORD", "is not set"),
        ("redis://host/eve?password-file=missing", "can't read missing"),
        ("rediss://:WORD@host/eve?ca-file=password", "ca-file holds no certificate"),
    ] {
        let run = dir.run(&format!("-r demo.pcap -o {}", url.replace("WORD", PASSWORD)));
        assert!(run.status == 2 && run.err.contains(reason) && !run.err.contains(PASSWORD), "{}", run.err);
    }
    let run =
        dir.run(&format!("-o redis://:{PASSWORD}@localhost/eve?socket=none.sock -r demo.pcap ").repeat(2));
    assert!(run.status == 2 && run.err.ends_with("both write to redis://localhost/eve\n"), "{}", run.err);
}

#[test]
fn printed_settings_hold_no_password() {
    let (dir, url) = (workdir(), format!("kafka://me:{PASSWORD}@host/eve"));
    dir.write("s.toml", format!("output = '{url}'\noutputs = [{{path = '{url}2'}}]"));
    let settings = dir.succeed("settings -c s.toml").out;
    assert!(settings.contains("\"kafka://me:***@host/eve\"") && settings.contains("me:***@host/eve2"));

    let redis = format!("redis: {{password: {PASSWORD}}}");
    let outputs =
        format!("[eve-log: {{enabled: yes, filetype: redis, {redis}}}, eve-log: {{enabled: yes, {redis}}}]");
    dir.write("s.yaml", format!("outputs: {outputs}\nnidsd: {{output: '{url}'}}"));
    for option in ["--dump-config", "--dump-toml", "-T -S all.rules"] {
        let Run { out, err, .. } = dir.succeed(&format!("suricata -c s.yaml {option}"));
        assert!(!format!("{out}{err}").contains(PASSWORD), "{out}{err}");
    }
}

#[test]
fn the_control_socket_gives_no_password() {
    let dir = workdir();
    let url = format!("redis://:{PASSWORD}@localhost/eve?socket=none.sock");
    let redis = format!("redis: {{server: ./none.sock, password: {PASSWORD}}}");
    dir.write(
        "s.yaml",
        format!("outputs: [eve-log: {{enabled: yes, filetype: redis, {redis}}}]\nnidsd: {{output: '{url}'}}"),
    );
    let socket = dir.path("control");
    let mut command =
        dir.command(&format!("suricata -c s.yaml -l . -S all.rules --unix-socket={}", socket.display()));
    let _sensor = Server::start(command.stderr(Stdio::null()));
    assert!(eventually(|| socket.exists()));
    let mut control = Control::connect(&dir);
    for key in ["output", "outputs.0.eve-log.redis.password"] {
        let reply = control
            .exchange(&format!("{}\n", json!({"command": "conf-get", "arguments": {"variable": key}})));
        assert_eq!(reply["message"].as_str().map(|text| text.contains("***")), Some(true), "{reply}");
        assert!(!reply.to_string().contains(PASSWORD), "{reply}");
    }
}
