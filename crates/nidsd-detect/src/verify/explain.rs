//! Records how near each flow came to matching the watched rule.

use std::net::SocketAddr;

use foldhash::HashMap;
use nidsd_rules::{Rule, Section};

use super::facts;
use super::match_context::{MatchContext, Mismatch};
use crate::check::Furthest;

const MOST_FLOWS: usize = 4096;
const SHOWN_BYTES: usize = 120;
/// Bytes before the cursor that are shown, for context.
const LEAD_IN: usize = 24;

/// A flow's nearest approach to a rule.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NearMiss {
    /// The sender of the bytes that came nearest.
    pub source: SocketAddr,
    /// Their receiver.
    pub destination: SocketAddr,
    /// The packet's place in the input, from 1.
    pub packet_number: u64,
    /// Greater is nearer.
    pub nearness: usize,
    /// The first condition that failed, or `None` if the rule matched.
    pub failure: Option<String>,
    /// Some of the bytes that the failing check saw.
    pub seen: Vec<u8>,
}

struct SectionFailure {
    section: usize,
    /// `None` if the buffer wasn't there.
    check: Option<usize>,
    seen: Vec<u8>,
}

#[derive(Default)]
pub(super) struct Explainer {
    /// The current attempt's furthest.
    failure: Option<SectionFailure>,
    by_flow: HashMap<u64, NearMiss>,
    /// All that the rule has matched on, though `by_flow` may have dropped some.
    pub matched_flows: u64,
}

impl Explainer {
    pub fn note_failed_section(&mut self, at: usize, section: &Section, furthest: Furthest, bytes: &[u8]) {
        let check = section.checks.len().saturating_sub(furthest.checks_left);
        let is_relative = section.checks.get(check).is_some_and(nidsd_rules::Check::is_relative);
        let from = if is_relative { furthest.cursor.saturating_sub(LEAD_IN) } else { 0 };
        self.keep_furthest(SectionFailure {
            section: at,
            check: Some(check),
            seen: bytes.iter().skip(from).take(SHOWN_BYTES).copied().collect(),
        });
    }

    pub fn note_absent_buffer(&mut self, at: usize) {
        self.keep_furthest(SectionFailure { section: at, check: None, seen: Vec::new() });
    }

    fn keep_furthest(&mut self, new: SectionFailure) {
        if self.failure.as_ref().is_none_or(|old| (new.section, new.check) > (old.section, old.check)) {
            self.failure = Some(new);
        }
    }

    pub fn note_attempt(
        &mut self,
        rule: &Rule,
        context: &MatchContext<'_>,
        mismatch: Option<Mismatch>,
        sections_pass: bool,
    ) {
        let failure = self.failure.take().filter(|_| !sections_pass);
        let checks_before = |section: usize| {
            rule.sections[..section].iter().map(|section| section.checks.len()).sum::<usize>()
        };
        let (passed, text, seen) = match failure {
            Some(SectionFailure { section: at, check, seen }) => {
                let section = &rule.sections[at];
                let text = match check.and_then(|check| section.checks.get(check)) {
                    Some(check) => format!("in {}, {check} failed", section.input),
                    None => format!("there was no {}", section.input),
                };
                (checks_before(at) + check.unwrap_or(0), Some(text), seen)
            }
            None if sections_pass => (checks_before(rule.sections.len()), None, Vec::new()),
            None => return,
        };
        let (fit, text, seen) = match mismatch {
            Some(Mismatch::Header) => (0, header_mismatch(rule, context), Vec::new()),
            Some(Mismatch::Direction) => {
                (1, "the bytes travel the other way than the rule's flow direction".into(), Vec::new())
            }
            Some(Mismatch::App) => {
                let app = context.facts.app.map_or("not recognised", |app| app.name());
                (2, format!("the flow's protocol is {app}, which the rule doesn't cover"), Vec::new())
            }
            Some(Mismatch::FlowTest(at)) => (3, format!("{} failed", rule.flow_tests[at]), Vec::new()),
            Some(Mismatch::Condition(at)) => {
                let (condition, mut value) = (&rule.conditions[at], None);
                facts::any_value(condition.fact, context, |found| value.replace(found).is_some());
                (
                    4,
                    format!(
                        "{condition} failed: it was {}",
                        value.map_or("absent".into(), |value| value.to_string())
                    ),
                    Vec::new(),
                )
            }
            None => match text {
                Some(text) => (5, text, seen),
                None => return,
            },
        };
        self.record(context, 8 * passed + fit, Some(text), seen);
    }

    pub fn note_match(&mut self, context: &MatchContext<'_>) {
        self.record(context, usize::MAX, None, Vec::new());
    }

    fn record(
        &mut self,
        context: &MatchContext<'_>,
        nearness: usize,
        failure: Option<String>,
        seen: Vec<u8>,
    ) {
        if self.by_flow.get(&context.job.flow_id).is_some_and(|known| known.nearness >= nearness) {
            return;
        }
        let (source, destination) = (context.socket(context.source()), context.socket(context.destination()));
        self.by_flow.insert(
            context.job.flow_id,
            NearMiss {
                source,
                destination,
                packet_number: context.stamp.packet_number,
                nearness,
                failure,
                seen,
            },
        );
        if self.by_flow.len() > MOST_FLOWS {
            let mut flows: Vec<_> = self.by_flow.drain().collect();
            flows.sort_by_key(|(_, miss)| rank(miss));
            self.by_flow.extend(flows.into_iter().take(MOST_FLOWS / 2));
        }
    }

    /// The nearest first.
    pub fn take(&mut self) -> Vec<NearMiss> {
        let mut misses: Vec<_> = self.by_flow.drain().map(|(_, miss)| miss).collect();
        misses.sort_by_key(rank);
        misses
    }
}

fn rank(miss: &NearMiss) -> (usize, u64) {
    (usize::MAX - miss.nearness, miss.packet_number)
}

fn header_mismatch(rule: &Rule, context: &MatchContext<'_>) -> String {
    let header = &rule.header;
    if !header.ip_protocols.contains(context.job.protocol.into()) {
        return format!("the header rules out IP protocol {}", context.job.protocol);
    }
    let ends = [
        ("source", &header.source, context.source()),
        ("destination", &header.destination, context.destination()),
    ];
    if let Some((name, side, end)) =
        ends.iter().find(|(_, side, end)| !side.addresses.contains(end.address.0))
    {
        return format!(
            "the {name} address {} is not in {}",
            context.socket(*end).ip(),
            side.addresses_as_written
        );
    }
    let port = ends.iter().find(|(_, side, end)| !side.ports.contains(end.port));
    port.map_or("the header's ports rule the flow out".into(), |(name, side, end)| {
        format!("the {name} port {} is not in {}", end.port, side.ports)
    })
}
