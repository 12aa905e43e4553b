//! The keywords that the protocols' buffers give rise to, and those that select the payload.

use std::sync::Arc;

use nidsd_protocols::{Buffer, BufferKind, BufferSpec, ProtocolId};
use nidsd_types::grammar::{choice, comparison, negation, unsigned};
use nidsd_types::{Direction, RangeSet};

use super::events;
use super::keyword::Keyword;
use crate::builder::{Builder, Lowered};
use crate::check::Check;
use crate::dialect::{Dialect, Dialects};
use crate::rule::Input;

pub(super) fn keywords() -> Vec<Keyword> {
    let mut keywords = vec![
        Keyword::flag(&["pkt_data"], "Selects the payload again.", select_payload),
        Keyword::flag(&["raw_data"], "Selects the undecoded payload.", select_payload).only(Dialects::SNORT3),
        Keyword::new(
            &["absent"],
            "The transaction lacks the selected buffer; with `or_else`, or the tests after it pass.",
            absent,
        )
        .only(Dialects::SURICATA),
    ];
    keywords.extend(Buffer::all().filter_map(of_buffer));
    keywords
}

fn of_buffer(buffer: Buffer) -> Option<Keyword> {
    let &BufferSpec { names, help, kind, named_values, is_in_snort, .. } = buffer.spec();
    let protocols = Vec::from_iter(buffer.protocols().iter().map(ProtocolId::name));
    let of = if protocols.len() == ProtocolId::COUNT { "any protocol".into() } else { protocols.join(", ") };
    let keyword = match kind {
        BufferKind::Bytes => Keyword::new(names, format!("Selects {help} ({of})."), move |rule, value| {
            let sides = [("to_server", Direction::ToServer), ("to_client", Direction::ToClient)];
            let buffer = if is_in_snort { in_dialect(rule, buffer) } else { buffer };
            rule.select(Input::Buffer(buffer)).side =
                (!value.is_empty()).then(|| choice(value, &sides)).transpose()?;
            Ok(())
        }),
        BufferKind::Number => Keyword::new(names, format!("Compares {help} ({of})."), move |rule, value| {
            let number =
                |text: &str| unsigned(text).or_else(|error| choice(text, named_values).map_err(|_| error));
            rule.add_section(buffer, vec![Check::Number(comparison(value, false, number)?)]);
            Ok(())
        }),
        BufferKind::Word => Keyword::new(names, format!("Names {help} ({of})."), move |rule, value| {
            words(rule, buffer, value)
        }),
        BufferKind::Internal => return None,
    };
    Some(if is_in_snort { keyword } else { keyword.only(Dialects::SURICATA) })
}

/// A keyword that all dialects have may read another buffer in Snort.
pub(super) fn in_dialect(rule: &Builder<'_>, buffer: Buffer) -> Buffer {
    buffer.snort_forms().next().filter(|_| rule.dialect() != Dialect::Suricata).unwrap_or(buffer)
}

pub(super) fn one_of<'a>(words: impl Iterator<Item = &'a str>, negated: bool) -> Check {
    Check::Member { set: Arc::new(words.map(|word| word.as_bytes().into()).collect()), negated }
}

fn words(rule: &mut Builder<'_>, buffer: Buffer, value: &str) -> Lowered {
    // No parser is running yet when a flow's protocol is in doubt, so these belong to the packet.
    if value.starts_with("applayer_") {
        return events::require(rule, value);
    }
    let words: Vec<_> = value.split([',', '|']).map(|word| negation(word.trim())).collect();
    if let Some((_, word)) = words.iter().find(|(_, word)| buffer.words().all(|known| known != *word)) {
        return Err(format!("nidsd never reports `{word}`"));
    }
    let with = |negated| words.iter().filter(move |word| word.0 == negated).map(|word| word.1);
    let checks = [false, true].into_iter().filter(|&negated| with(negated).next().is_some());
    rule.add_section(buffer, checks.map(|negated| one_of(with(negated), negated)).collect());
    Ok(())
}

fn select_payload(rule: &mut Builder<'_>) -> Lowered {
    match rule.dialect() {
        Dialect::Suricata => rule.resume_payload(),
        _ => drop(rule.select(Input::Payload)),
    }
    Ok(())
}

fn absent(rule: &mut Builder<'_>, value: &str) -> Lowered {
    let section = rule.unused_selection()?;
    if !matches!(section.input, Input::Buffer(_)) {
        return Err("it needs a protocol's buffer".into());
    }
    section.passes_if_absent = true;
    match choice(value, &[("", false), ("or_else", true)])? {
        true => Ok(()),
        // A buffer that is there must fail, whatever it holds.
        false => rule.push(Check::Length { lengths: RangeSet::default(), relative: false }),
    }
}
