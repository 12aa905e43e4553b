//! How the loading of rules went.

use nidsd_rules::{Report, SelectionKind};
use nidsd_runtime::{Notice, counted, grouped};

/// A run shows this many remarks of each kind; `nidsd check` shows all.
const MOST_SHOWN: usize = 10;

/// What a run says before the [`totals`].
pub fn loading(report: &Report, shows_dialects: bool) -> Vec<Notice> {
    let mut warnings = Vec::new();
    for (remarks, prefix) in [(&report.warnings, ""), (&report.skipped, "skipped ")] {
        warnings.extend(remarks.iter().take(MOST_SHOWN).map(|remark| format!("{prefix}{remark}")));
        if remarks.len() > MOST_SHOWN {
            warnings.push(format!("and {} more; `nidsd check` lists all", remarks.len() - MOST_SHOWN));
        }
    }
    let notes = dialects(report).filter(|_| shows_dialects).chain(choices(report));
    warnings
        .into_iter()
        .chain(not_applied(report))
        .map(Notice::Warning)
        .chain(notes.map(Notice::Info))
        .collect()
}

/// A line for each source, with the dialects that its rules were read in.
pub fn dialects(report: &Report) -> impl Iterator<Item = String> {
    report.sources.iter().map(|source| {
        let parts = source
            .dialects
            .iter()
            .map(|(dialect, count)| format!("{} as {dialect}", counted(*count, "rule")));
        let doubt = match source.undecided {
            0 => String::new(),
            count => format!(" ({} with no clear sign of a dialect)", grouped(count as u64)),
        };
        format!("{}: read {}{doubt}", source.name, parts.collect::<Vec<_>>().join(", "))
    })
}

/// What chose the rules, and to what effect.
pub fn choices(report: &Report) -> Option<String> {
    let mut origins = Vec::from_iter(report.selected.iter().map(|line| &*line.location.file));
    origins.dedup();
    let changed_by =
        |kind| report.selected.iter().filter(|line| line.kind == kind).map(|line| line.changed).sum();
    let counts = [
        (report.turned_off, "turned off"),
        (report.turned_on, "turned on"),
        (changed_by(SelectionKind::Drop), "set to drop"),
        (report.modified, "modified"),
        (report.silenced.len(), "kept without alerting, to set flowbits"),
    ];
    let effects = counts.iter().filter(|(count, _)| *count > 0);
    let effects = Vec::from_iter(effects.map(|(count, what)| format!("{} {what}", counted(*count, "rule"))));
    let origins = if origins.is_empty() { "selection".into() } else { origins.join(", ") };
    (!effects.is_empty()).then(|| format!("{origins}: {}", effects.join(", ")))
}

/// How many rules loaded, and how many didn't.
pub fn totals(report: &Report) -> String {
    let mut line = format!("{} loaded", counted(report.loaded, "rule"));
    if !report.skipped.is_empty() {
        line += &format!(", {} skipped", report.skipped.len());
    }
    if !report.duplicates.is_empty() {
        line += &format!(", {} dropped", counted(report.duplicates.len(), "duplicate"));
    }
    if report.unlisted > 0 {
        line += &format!(", and {} that there was no room to list", counted(report.unlisted, "more problem"));
    }
    line
}

/// The directives and options that have no effect in nidsd.
pub fn not_applied(report: &Report) -> Option<String> {
    let name =
        |(name, &count): (&String, _)| if count == 1 { name.clone() } else { format!("{name} ({count})") };
    let names = Vec::from_iter(report.not_applied.iter().map(name));
    (!names.is_empty()).then(|| format!("read but not acted on: {}", names.join(", ")))
}

/// The error for a run that needs rules, if it has none.
pub fn refusal_of_none(report: &Report) -> Option<String> {
    let cure = match report.turned_off {
        1.. => "; all were turned off",
        0 if report.skipped.is_empty() => "; check the path, and that its rules aren't commented out",
        0 => "",
    };
    (report.loaded + report.held_back == 0).then(|| format!("no rule was loaded{cure}"))
}

/// The error for a run under `--strict`, if a rule was left out.
pub fn strict_refusal(report: &Report) -> Option<String> {
    match (report.skipped.len(), report.conflicts) {
        (0, 0) => None,
        (0, rules) => {
            Some(format!("{} dropped for another's sid and rev, under --strict", counted(rules, "rule")))
        }
        (rules, _) => Some(format!("{} skipped under --strict", counted(rules, "rule"))),
    }
}
