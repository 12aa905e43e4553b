//! The members of an `alert` event.

use std::sync::Arc;

use foldhash::HashMap;
use nidsd_types::{Alert, Evidence, Signature, Target, prefetch};

use super::choices::AlertChoices;
use super::endpoint::Endpoints;
use super::packet::add_frame;
use crate::escape::{Quoted, QuotedAscii};
use crate::json::Object;
use crate::text::{Base64, put};

/// The members that are the same in all of a rule's alerts, by the address of its signature. Holding the
/// signature keeps that address from being reused.
#[derive(Default)]
pub(super) struct SignatureCache(HashMap<usize, (Arc<Signature>, Box<[u8]>)>);

impl SignatureCache {
    #[inline]
    pub fn prefetch(&self, signature: &Arc<Signature>) {
        if let Some((_, text)) = self.0.get(&Arc::as_ptr(signature).addr()) {
            prefetch(text.as_ptr(), text.len());
        }
    }

    pub fn of(&mut self, signature: &Arc<Signature>, choices: &AlertChoices) -> &[u8] {
        let describe = || {
            let mut text = Vec::with_capacity(1024);
            Object::write(&mut text, |rule| add_signature(rule, signature, choices));
            (signature.clone(), text[1..text.len() - 1].into())
        };
        &self.0.entry(Arc::as_ptr(signature).addr()).or_insert_with(describe).1
    }
}

fn add_signature(rule: &mut Object<'_>, signature: &Signature, choices: &AlertChoices) {
    rule.number("gid", signature.gid);
    rule.number("signature_id", signature.sid);
    rule.number("rev", signature.rev);
    rule.string("signature", &signature.message);
    rule.string("category", &signature.category);
    rule.number("severity", signature.severity);
    if choices.rule_metadata {
        add_metadata(rule, signature);
    }
    if choices.references {
        rule.list("references", signature.references(), |out, link| put!(out, Quoted(link)));
    }
    if let Some(text) = signature.text.as_ref().filter(|_| choices.rule_text) {
        rule.string("rule", text);
    }
}

/// The members of the `alert` object that differ from one match of a rule to the next.
pub(super) fn add_match(rule: &mut Object<'_>, alert: &Alert, endpoints: Endpoints) {
    if let Some(evidence) = alert.evidence.as_ref().filter(|evidence| !evidence.context.is_empty()) {
        Object::write(rule.key("context"), |context| {
            evidence
                .context
                .iter()
                .for_each(|(key, json)| context.named(key).extend_from_slice(json.as_bytes()));
        });
    }
    if let Some(target) = alert.signature.target {
        let (attacker, victim) = match target {
            Target::Source => (alert.destination, alert.source),
            Target::Destination => (alert.source, alert.destination),
        };
        for (key, end) in [("source", attacker), ("target", victim)] {
            Object::write(rule.key(key), |object| endpoints.add(object, ["ip", "port"], end));
        }
    }
}

/// A rule may repeat a key, so each key takes an array.
fn add_metadata(rule: &mut Object<'_>, signature: &Signature) {
    let mut entries = Vec::with_capacity(16);
    entries.extend(signature.metadata());
    if entries.is_empty() {
        return;
    }
    entries.sort_by_key(|&(key, _)| key);
    let out = rule.key("metadata");
    let mut previous = None;
    for (key, value) in entries {
        match previous.replace(key) {
            None => put!(out, "{", Quoted(key), ":["),
            Some(previous) if previous == key => put!(out, ","),
            Some(_) => put!(out, "],", Quoted(key), ":["),
        }
        put!(out, Quoted(value));
    }
    put!(out, "]}");
}

pub(super) fn add_evidence(
    event: &mut Object<'_>,
    evidence: &Evidence,
    is_stream: bool,
    choices: &AlertChoices,
) {
    let longest = if is_stream { choices.longest_stream } else { usize::MAX };
    let payload = &evidence.payload[..evidence.payload.len().min(longest)];
    let [encoded, printable] =
        [choices.payload, choices.payload_printable].map(|choice| choice.unwrap_or(!payload.is_empty()));
    if encoded {
        event.text("payload", Base64(payload));
    }
    if printable {
        put!(event.key("payload_printable"), QuotedAscii(payload));
    }
    if choices.payload_length {
        event.number("payload_length", payload.len() as u64);
    }
    if encoded || printable || choices.payload_length {
        event.number("stream", u8::from(is_stream));
    }
    if let Some((link, frame)) = evidence.packet.as_ref().filter(|_| choices.packet) {
        add_frame(event, *link, frame);
    }
    super::matches::add_matches(event, &evidence.excerpts);
}
