//! `nidsd check`.

use nids::{Diagnostic, Report};
use serde_json::{Value, json};

use crate::config::Config;
use crate::failure::Failure;
use crate::{console, rules};

pub fn check(config: &Config, as_json: bool) -> Result<(), Failure> {
    let loaded = rules::builder(config).lint().load()?;
    let report = loaded.report();
    match as_json {
        true => console::print_verbatim(&format!("{}\n", to_json(report))),
        false => console::print(&to_text(report)),
    }?;
    rules::accept(config, report)
}

fn to_json(report: &Report) -> Value {
    let describe = |Diagnostic { location, sid, reason, .. }: &Diagnostic| json!({"file": &*location.file, "line": location.line, "column": location.column, "sid": sid, "reason": reason});
    json!({
        "loaded": report.loaded,
        "duplicates": report.duplicates.len(),
        "skipped": report.skipped.iter().map(describe).collect::<Value>(),
        "warnings": report.warnings.iter().chain(&report.lints).map(describe).collect::<Value>(),
        "not_applied": report.not_applied,
    })
}

fn to_text(report: &Report) -> String {
    let kinds = [
        ("duplicate", &report.duplicates),
        ("warning", &report.warnings),
        ("warning", &report.lints),
        ("skipped", &report.skipped),
    ];
    let remarks = kinds.iter().flat_map(|(kind, all)| all.iter().map(move |one| format!("{kind}: {one}")));
    remarks.chain(rules::not_applied(report)).chain([rules::totals(report)]).map(|line| line + "\n").collect()
}
