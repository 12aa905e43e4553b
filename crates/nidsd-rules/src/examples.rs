//! A rule that shows each keyword in use.

use nidsd_protocols::{Buffer, BufferKind, BufferSpec};

use crate::keywords::{KeywordHelp, keywords, why_unsupported};
use crate::suggest::did_you_mean;
use crate::syntax::RuleSyntax;

/// The keyword that has this spelling. An error names the nearest.
pub fn keyword(name: &str) -> Result<KeywordHelp, String> {
    let all = keywords();
    let found = all.iter().find(|keyword| keyword.names.iter().any(|own| own.eq_ignore_ascii_case(name)));
    found.cloned().ok_or_else(|| {
        if let Some(reason) = why_unsupported(name) {
            return reason;
        }
        let names = all.iter().flat_map(|keyword| keyword.names.iter().copied());
        format!("`{name}` is no keyword that nidsd supports{}", did_you_mean(name, names))
    })
}

impl KeywordHelp {
    /// A whole rule that uses it.
    pub fn example(&self) -> Option<String> {
        let rows = include_str!("examples.txt").lines().filter(|line| !line.starts_with('#'));
        let mut rules = rows.filter_map(|row| {
            let (protocol, rest) = row.split_once(" | ")?;
            rest.split_once(" | ").map(|(message, options)| rule(protocol, message, options))
        });
        let has_it = |rule: &String| {
            RuleSyntax::parse(rule)
                .is_ok_and(|rule| rule.options.iter().any(|option| self.names.contains(&option.name)))
        };
        rules.find(has_it).or_else(|| of_buffer(self.names[0]))
    }
}

fn rule(protocol: &str, message: &str, options: &str) -> String {
    format!("alert {protocol} any any -> any any (msg:\"{message}\"; {options} sid:1000001; rev:1;)")
}

fn of_buffer(name: &str) -> Option<String> {
    let buffer = Buffer::named(name)?;
    let &BufferSpec { kind, named_values, .. } = buffer.spec();
    let options = match (kind, named_values) {
        (BufferKind::Bytes, _) => format!("{name}; content:\"example\";"),
        (BufferKind::Number, [(word, _), ..]) => format!("{name}:{word};"),
        (BufferKind::Number, []) => format!("{name}:>0;"),
        _ => format!("{name}:{};", buffer.words().next()?),
    };
    let protocol = buffer.owner().map_or("ip", |protocol| protocol.name());
    Some(rule(protocol, &format!("An example of {name}"), &options))
}
