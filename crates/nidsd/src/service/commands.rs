//! The control socket's commands. But for `ruleset-reload-force`, their names and answers are Suricata's.

use std::sync::Arc;

use nids::Diagnostic;
use serde_json::{Value, json};

use super::reload::{self, When};
use super::state::Service;

pub(super) const SHUTDOWN: &str = "shutdown";

const NAMES: [&str; 16] = [
    "command-list",
    "dump-counters",
    "help",
    "iface-list",
    "iface-stat",
    "reload-rules",
    "reopen-log-files",
    "ruleset-failed-rules",
    "ruleset-reload-force",
    "ruleset-reload-nonblocking",
    "ruleset-reload-rules",
    "ruleset-reload-time",
    "ruleset-stats",
    SHUTDOWN,
    "uptime",
    "version",
];

pub(super) async fn run(service: &Arc<Service>, name: &str, arguments: &Value) -> Result<Value, String> {
    let interfaces = &service.config.capture.interfaces;
    Ok(match name {
        "command-list" | "help" => json!({"count": NAMES.len(), "commands": NAMES}),
        "dump-counters" => nids::output::stats_json(&service.snapshot().await?.counters, service.uptime()),
        "iface-list" => json!({"count": interfaces.len(), "ifaces": interfaces}),
        "iface-stat" => {
            let at = interfaces.iter().position(|name| arguments["iface"] == *name);
            let at =
                at.ok_or_else(|| format!("expected one of these as `iface`: {}", interfaces.join(", ")))?;
            let counts = service.snapshot().await?.interfaces[at];
            json!({"pkts": counts.frames, "drop": counts.drops})
        }
        "reload-rules" | "ruleset-reload-rules" => {
            reload::run(service, When::Always).await.map(|()| "done")?.into()
        }
        "ruleset-reload-force" => reload::run(service, When::Forced).await.map(|()| "done")?.into(),
        "ruleset-reload-nonblocking" => {
            reload::start(service, When::Always);
            "done".into()
        }
        "reopen-log-files" => {
            service.control.reopen_outputs();
            "done".into()
        }
        "ruleset-failed-rules" => service.rules().report.skipped.iter().map(describe_skipped).collect(),
        "ruleset-reload-time" => {
            json!([{"id": 0, "last_reload": nids::output::eve_time(service.rules().loaded_at)}])
        }
        "ruleset-stats" => {
            let report = &service.rules().report;
            let (failed, duplicates) = (report.skipped.len(), report.duplicates.len());
            json!([{"id": 0, "rules_loaded": report.loaded, "rules_failed": failed, "rules_skipped": duplicates}])
        }
        SHUTDOWN => "closing nidsd".into(),
        "uptime" => service.uptime().into(),
        "version" => concat!("nidsd ", env!("CARGO_PKG_VERSION")).into(),
        _ => return Err(format!("there is no command `{name}`; command-list lists them")),
    })
}

fn describe_skipped(Diagnostic { location, sid, reason, .. }: &Diagnostic) -> Value {
    json!({"tenant_id": 0, "filename": &*location.file, "line": location.line, "sid": sid, "reason": reason})
}
