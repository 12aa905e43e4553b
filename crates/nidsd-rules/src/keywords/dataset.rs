//! `dataset`: tests against a set of values, which rules may also change.

use nidsd_types::grammar::{Settings, choice, list};

use super::keyword::{Keyword, Role};
use crate::builder::{Builder, LoadContext, Lowered};
use crate::check::{Check, DatasetTest};
use crate::datasets::Definition;
use crate::dialect::Dialects;

pub(super) fn keywords() -> Vec<Keyword> {
    let help = "`isset` or `isnotset`: the buffer is in a set of base64 strings, hashes or addresses. `set` adds it, and matches if it is new; `unset` removes it, and matches if it was there.";
    vec![Keyword::new(&["dataset"], help, dataset).only(Dialects::SURICATA).role(Role::OtherTest)]
}

fn dataset(rule: &mut Builder<'_>, value: &str) -> Lowered {
    let mut parts = list(value);
    let operations = [
        ("isset", (true, false)),
        ("isnotset", (false, false)),
        ("set", (false, true)),
        ("unset", (true, true)),
    ];
    let (is_member, changes) = choice(parts.next().unwrap_or_default(), &operations)?;
    let name = parts.next().ok_or("expected the set's name")?;
    let mut settings = Settings::new(parts);
    let (kind, state) = (settings.take("type"), settings.take("state"));
    let (load, save) = (settings.take("load").or(state), settings.take("save").or(state));
    // These size Suricata's hash table.
    let _ = (settings.take("memcap"), settings.take("hashsize"));
    settings.finish()?;
    let LoadContext { datasets, file: source, .. } = &mut rule.context;
    let (set, warning) =
        datasets.get_or_load(name, source, kind.map(|kind| Definition { kind, load, save }))?;
    if changes {
        set.note_change();
    }
    rule.warnings.message = warning.or(rule.warnings.message.take());
    rule.push(Check::Dataset(DatasetTest { set, is_member, changes }))
}
