//! Puts the page together.

use std::io::{self, Write};

use askama::Template;
use base64::prelude::{BASE64_STANDARD, Engine};
use nidsd_types::{counted, grouped};
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::Report;
use crate::archive::pack;
use crate::hosts::{Assessment, Host};
use crate::table::Table;
use crate::text::shown;
use crate::unseen::Remark;
use crate::verdict::Verdict;

const MOST_HOSTS_SHOWN: usize = 12;
const MOST_FINDINGS_SHOWN: usize = 4;
const MOST_NAMES_SHOWN: usize = 3;

const STYLES: [&str; 2] = [include_str!("../vendor/uplot/uPlot.min.css"), include_str!("../page/page.css")];
const CHART_LIBRARY: [&str; 4] = [
    "/*!\n",
    include_str!("../vendor/uplot/LICENSE"),
    "*/\n",
    include_str!("../vendor/uplot/uPlot.iife.min.js"),
];
/// Each after those that it imports.
const MODULES: [&str; 7] = [
    include_str!("../page/elements.js"),
    include_str!("../page/data.js"),
    include_str!("../page/export.js"),
    include_str!("../page/details.js"),
    include_str!("../page/table.js"),
    include_str!("../page/timeline.js"),
    include_str!("../page/main.js"),
];

#[derive(Template)]
#[template(path = "page.html")]
struct Page<'a> {
    title: String,
    period: String,
    headline: String,
    events: u64,
    by_severity: Vec<(&'static str, u64)>,
    hosts: &'a [Assessment<'a>],
    other_hosts: u64,
    tables: &'a [Table],
    indicators: Vec<(&'static str, Vec<String>)>,
    unseen: Vec<Remark>,
    left_out: Vec<String>,
    data: String,
    blocks: Vec<(usize, String)>,
    style: String,
    chart_library: String,
    script: String,
}

/// What the script reads at once.
#[derive(Serialize)]
struct Data<'a> {
    times: Option<[i64; 2]>,
    tables: &'a [Table],
    flow_events: Vec<&'a [usize]>,
}

impl Report {
    /// `title` names the inputs.
    pub fn write(mut self, title: &str, mut out: impl Write) -> io::Result<()> {
        let mut assessments = self.hosts.assess();
        let tables = [
            self.alerts.take_table(),
            self.hosts.table(&assessments),
            self.flows.table(),
            self.domains.table(),
            self.certificates.table(),
            self.files.table(&self.flows),
        ];
        assessments.retain(|host| host.verdict != Verdict::Nothing);
        let (hosts, others) = assessments.split_at(assessments.len().min(MOST_HOSTS_SHOWN));
        let data = Data { times: self.times, tables: &tables, flow_events: self.flows.events() };
        let lines = MODULES.iter().flat_map(|module| module.split_inclusive('\n'));
        let page = Page {
            title: shown(title),
            period: self.times.map(period).unwrap_or_default(),
            headline: headline(&assessments, self.alerts.by_severity.iter().sum()),
            events: self.events,
            by_severity: ["High", "Medium", "Low"].into_iter().zip(self.alerts.by_severity).collect(),
            hosts,
            other_hosts: others.len() as u64,
            tables: &tables,
            indicators: self.indicators(),
            left_out: self.left_out(&tables),
            unseen: self.unseen.take_remarks(),
            data: pack(&serde_json::to_vec(&data)?),
            blocks: self.archive.take_blocks(),
            style: STYLES.concat(),
            chart_library: CHART_LIBRARY.concat(),
            // In one file the modules share a scope.
            script: lines.filter(|line| !line.starts_with("import ")).collect(),
        };
        page.write_into(&mut out)?;
        out.flush()
    }

    fn indicators(&self) -> Vec<(&'static str, Vec<String>)> {
        let is_inside = &self.hosts.is_inside;
        let mut all = vec![
            ("Outside addresses", self.alerts.addresses.entries.keys().map(ToString::to_string).collect()),
            ("Domains", self.alerts.domains.entries.keys().cloned().collect()),
            ("Files, by SHA-256", self.files.indicators(&self.flows, is_inside)),
            ("Certificates, by SHA-1", self.certificates.indicators(&self.flows, is_inside)),
        ];
        all.retain(|(_, values)| !values.is_empty());
        all
    }

    fn left_out(&self, tables: &[Table]) -> Vec<String> {
        let of_tables = tables
            .iter()
            .map(|table| (table.refusals, format!("in the table of {}", table.name.to_lowercase())));
        let others = [
            (self.archive.refusals, "among the events that open in full"),
            (self.flows.unlisted, "among the events listed with one flow"),
            (self.alerts.addresses.refusals + self.alerts.domains.refusals, "among the indicators"),
        ];
        let all = of_tables
            .chain(others.map(|(count, place)| (count, place.into())))
            .filter(|(count, _)| *count > 0);
        all.map(|(count, place)| format!("{} found no room {place}", counted(count, "event"))).collect()
    }
}

impl Page<'_> {
    /// Lets only the page's own script and style run, and nothing be fetched.
    fn security_policy(&self) -> String {
        let [library, script, style] = [&self.chart_library, &self.script, &self.style]
            .map(|text| format!("'sha256-{}'", BASE64_STANDARD.encode(Sha256::digest(text))));
        format!(
            "default-src 'none'; base-uri 'none'; form-action 'none'; script-src {library} {script}; style-src {style}"
        )
    }
}

fn names_of(host: &Host) -> Vec<(&'static str, String)> {
    let first = |values: &[String]| match values.split_at_checked(MOST_NAMES_SHOWN) {
        Some((first, [_, ..])) => first.join(", ") + ", …",
        _ => values.join(", "),
    };
    let all = [("Names", &host.names), ("Accounts", &host.accounts), ("MAC", &host.hardware)];
    all.into_iter()
        .map(|(label, few)| (label, first(&few.values)))
        .filter(|(_, text)| !text.is_empty())
        .collect()
}

fn headline(hosts: &[Assessment<'_>], alerts: u64) -> String {
    match (hosts.iter().filter(|host| host.verdict == Verdict::Compromised).count() as u64, alerts) {
        (0, 0) => "No alerts".into(),
        (0, _) => "No inside host looks compromised".into(),
        (1, _) => "1 inside host looks compromised".into(),
        (count, _) => format!("{} inside hosts look compromised", grouped(count)),
    }
}

fn period(times: [i64; 2]) -> String {
    let [first, last] =
        times.map(|time| jiff::Timestamp::from_microsecond(time).unwrap_or_default().strftime("%F %T"));
    format!("{first} to {last} UTC")
}
