//! `dataset`: tests against a list in a file.

use nidsd_types::grammar::{Settings, choice, list};

use super::keyword::{Keyword, Role};
use crate::builder::{Builder, LoadContext, Lowered};
use crate::check::Check;
use crate::dialect::Dialects;

pub(super) fn keywords() -> Vec<Keyword> {
    let help = "`isset` or `isnotset`: the buffer is in a file of base64 strings, hashes or addresses, beside the rules.";
    vec![Keyword::new(&["dataset"], help, dataset).only(Dialects::SURICATA).role(Role::OtherTest)]
}

fn dataset(rule: &mut Builder<'_>, value: &str) -> Lowered {
    let mut parts = list(value);
    let negated = choice(parts.next().unwrap_or_default(), &[("isset", false), ("isnotset", true)])?;
    let name = parts.next().ok_or("expected the set's name")?;
    let mut settings = Settings::new(parts);
    let (kind, file) = (settings.take("type"), settings.take("load"));
    // These size Suricata's hash table.
    let _ = (settings.take("memcap"), settings.take("hashsize"));
    settings.finish()?;
    let LoadContext { datasets, file: source, .. } = &mut rule.context;
    let (set, warning) = datasets.get_or_load(name, source, kind.zip(file))?;
    rule.warnings.message = warning.or(rule.warnings.message.take());
    rule.push(Check::Member { set, negated })
}
