//! `nidsd check`.

mod json;
mod sarif;

use nids::sensor::counted;
use nids::{Code, Diagnostic, Level, Report, Selected, SelectionKind, summary};

use crate::config::Config;
use crate::failure::Failure;
use crate::{console, rules};

#[derive(clap::Args)]
pub struct Arguments {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Print the findings as SARIF 2.1, for code scanning and editors
    #[arg(long, conflicts_with = "json")]
    sarif: bool,
    /// Exit with an error on these findings; `warnings` includes errors
    #[arg(long, value_name = "warnings|errors|CODE", value_delimiter = ',', value_parser = Findings::parse)]
    deny: Vec<Findings>,
    /// Leave out the findings with this code, such as weak-fast-pattern
    #[arg(long, value_name = "CODE", value_delimiter = ',', value_parser = str::parse::<Code>)]
    allow: Vec<Code>,
}

#[derive(Clone, Copy)]
enum Findings {
    From(Level),
    With(Code),
}

impl Findings {
    fn parse(word: &str) -> Result<Self, String> {
        match word {
            "warnings" | "warning" => Ok(Self::From(Level::Warning)),
            "errors" | "error" => Ok(Self::From(Level::Error)),
            code => code.parse().map(Self::With),
        }
    }

    fn contains(self, code: Code) -> bool {
        match self {
            Self::From(level) => code.level() >= level,
            Self::With(other) => code == other,
        }
    }
}

pub fn run(config: &Config, arguments: &Arguments) -> Result<(), Failure> {
    let loaded = rules::builder(config).lint().load()?;
    let report = loaded.report();
    let all = [&report.duplicates, &report.warnings, &report.lints, &report.skipped].into_iter().flatten();
    let mut findings = Vec::from_iter(all.filter(|finding| !arguments.allow.contains(&finding.code)));
    // The gravest come last, where a terminal leaves them in sight.
    findings.sort_by_key(|finding| (finding.code.level(), &finding.location.file, finding.location.line));
    match arguments {
        Arguments { json: true, .. } => {
            console::print_verbatim(&format!("{}\n", json::report(config, report, &findings)))
        }
        Arguments { sarif: true, .. } => console::print_verbatim(&format!("{}\n", sarif::log(&findings))),
        _ => console::print(&to_text(config, report, &findings)),
    }?;
    rules::accept(config, report)?;
    match findings
        .iter()
        .filter(|finding| arguments.deny.iter().any(|denied| denied.contains(finding.code)))
        .count()
    {
        0 => Ok(()),
        count => Err(Failure::Run(format!("{} under --deny", counted(count, "finding")))),
    }
}

fn to_text(config: &Config, report: &Report, findings: &[&Diagnostic]) -> String {
    let unsupported = config.unsupported.iter().map(|setting| format!("unsupported: {setting}"));
    let findings = findings.iter().map(|finding| match finding.code.level() {
        Level::Error => format!("skipped: {finding} [{}]", finding.code),
        _ if finding.code == Code::Duplicate => format!("duplicate: {finding}"),
        level => format!("{level}: {finding} [{}]", finding.code),
    });
    let dialects = summary::dialects(report).filter(|_| rules::shows_dialects(config));
    let notes = summary::not_applied(report).into_iter().chain(dialects);
    let ends = notes.chain(summary::choices(report)).chain([summary::totals(report)]);
    unsupported
        .chain(report.selected.iter().map(describe))
        .chain(findings)
        .chain(ends)
        .map(|line| line + "\n")
        .collect()
}

fn describe(Selected { location, text, kind, rules, changed, sids, .. }: &Selected) -> String {
    let line = match location.line {
        0 => format!("{} {text}", location.file),
        line => format!("{}:{line}: {text}", location.file),
    };
    if *rules == 0 && *changed == 0 {
        return format!("{line}: selects nothing");
    }
    let effect = match kind {
        SelectionKind::Policy => "turns on or off",
        SelectionKind::Enable => "turns on",
        SelectionKind::Disable => "turns off",
        SelectionKind::Drop => "sets to drop",
        SelectionKind::Modify => "modifies",
    };
    let more = (sids.len() < *rules).then(|| "...".into());
    let sids = Vec::from_iter(sids.iter().map(u32::to_string).chain(more)).join(", ");
    format!("{line}: selects {} ({sids}), {effect} {changed}", counted(*rules, "rule"))
}
