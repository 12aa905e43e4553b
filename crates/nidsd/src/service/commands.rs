//! The control socket's commands. But for `ruleset-reload-force`, their names and answers are Suricata's.

use std::sync::Arc;

use nids::output::stats_json;
use nids::sensor::InterfaceCounts;
use nids::{Diagnostic, Settings};
use serde_json::{Map, Value, json};

use super::reload::{self, When};
use super::state::{Service, Work};
use super::{captures, datasets};

pub(super) const SHUTDOWN: &str = "shutdown";

const NAMES: [&str; 21] = [
    "capture-mode",
    "command-list",
    "conf-get",
    "dump-counters",
    "help",
    "iface-list",
    "iface-stat",
    "memcap-list",
    "memcap-show",
    "reload-rules",
    "reopen-log-files",
    "ruleset-failed-rules",
    "ruleset-reload-force",
    "ruleset-reload-nonblocking",
    "ruleset-reload-rules",
    "ruleset-reload-time",
    "ruleset-stats",
    "running-mode",
    SHUTDOWN,
    "uptime",
    "version",
];

pub(super) async fn run(service: &Arc<Service>, name: &str, arguments: &Value) -> Result<Value, String> {
    let mut names = [&NAMES[..], &datasets::NAMES].concat();
    if let Work::Captures(queue) = &service.work {
        if let Some(answer) = captures::run(queue, name, arguments) {
            return answer;
        }
        names.extend(captures::NAMES);
    }
    let interfaces = service.config.capture.interface_names();
    Ok(match name {
        "capture-mode" => match service.snapshot().await?.interfaces.first() {
            Some(interface) if interface.is_xdp => "AF_XDP_DEV".into(),
            Some(_) => "AF_PACKET_DEV".into(),
            None if service.config.is_live() => "NFQ".into(),
            None => "UNIX_SOCKET".into(),
        },
        "command-list" | "help" => json!({"count": names.len(), "commands": names}),
        "conf-get" => {
            let key = arguments["variable"].as_str().ok_or("expected a setting's name as `variable`")?;
            service.config.lookup(key).ok_or_else(|| format!("`{key}` has no value"))?.into()
        }
        _ if datasets::NAMES.contains(&name) => datasets::run(service, name, arguments).await?,
        "dump-counters" => dump_counters(service).await?,
        "iface-list" => json!({"count": interfaces.len(), "ifaces": interfaces}),
        "iface-stat" => {
            let at = position(interfaces.iter().map(String::as_str), arguments, "iface")?;
            let InterfaceCounts { frames, drops, bad_checksums, bypassed, .. } =
                service.snapshot().await?.interfaces[at];
            json!({"pkts": frames, "invalid-checksums": bad_checksums, "drop": drops, "bypassed": bypassed})
        }
        "memcap-list" => memcaps(&service.settings)
            .iter()
            .map(|(name, value)| json!({"name": name, "value": value}))
            .collect(),
        "memcap-show" => {
            let caps = memcaps(&service.settings);
            json!({"value": caps[position(caps.iter().map(|cap| cap.0), arguments, "config")?].1})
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
            service.reopen_outputs();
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
        "running-mode" => service.config.lookup("runmode").unwrap_or("workers".into()).into(),
        SHUTDOWN => "closing nidsd".into(),
        "uptime" => service.uptime().into(),
        "version" => concat!("nidsd ", env!("CARGO_PKG_VERSION")).into(),
        _ => return Err(format!("there is no command `{name}`; command-list lists them")),
    })
}

/// Which of `names` the argument `key` is.
fn position<'a>(names: impl Iterator<Item = &'a str>, arguments: &Value, key: &str) -> Result<usize, String> {
    let names = Vec::from_iter(names);
    let at = names.iter().position(|name| arguments[key] == *name);
    at.ok_or_else(|| format!("expected one of these as `{key}`: {}", names.join(", ")))
}

/// The totals, and under `threads` each worker's part.
async fn dump_counters(service: &Service) -> Result<Value, String> {
    let snapshot = service.snapshot().await?;
    // A worker may read several interfaces.
    let suffix =
        if let [name] = &service.config.capture.interfaces[..] { format!("-{name}") } else { String::new() };
    let threads = Map::from_iter(snapshot.workers.iter().zip(1..).map(|(counters, number)| {
        let mut own = stats_json(counters, 0);
        own.as_object_mut().map(|own| own.remove("uptime"));
        (format!("W#{number:02}{suffix}"), own)
    }));
    let mut all = stats_json(&snapshot.counters, service.uptime());
    all["threads"] = threads.into();
    Ok(all)
}

/// The limits that hold here, under the names of Suricata's. Flows keep their streams and parsers in one pool.
fn memcaps(settings: &Settings) -> [(&'static str, String); 8] {
    let [flow_table, flow_contents, fragments, hosts] = settings.memory_shares();
    let caps = [
        ("stream", flow_contents),
        ("stream-reassembly", flow_contents),
        ("flow", flow_table),
        ("applayer-proto-http", flow_contents),
        ("defrag", fragments),
        ("ippair", hosts),
        ("host", hosts),
        ("ftp", flow_contents),
    ];
    caps.map(|(name, bytes)| match bytes >> 20 {
        0 => (name, format!("{}kb", bytes >> 10)),
        mebibytes => (name, format!("{mebibytes}mb")),
    })
}

fn describe_skipped(Diagnostic { location, sid, reason, text, .. }: &Diagnostic) -> Value {
    json!({
        "tenant_id": 0, "rule": text, "filename": &*location.file, "line": location.line, "error": reason,
        "sid": sid, "reason": reason,
    })
}
