//! Decides the pending events of all of a stream's shards.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io::{self, BufRead, Write};

use foldhash::HashSet;
use nidsd_detect::Ruleset;
use nidsd_engine::{OrderedStage, Settings};
use nidsd_types::{Alert, Counter};

use super::pending::{self, Pending, Question};
use crate::stats::{RuleAlerts, RunStats};

/// Every shard's events, in packet order.
struct InOrder<R> {
    shards: Vec<(R, Option<Pending>)>,
    firsts: BinaryHeap<Reverse<(nidsd_engine::Order, usize)>>,
}

impl<R: BufRead> InOrder<R> {
    fn new(shards: Vec<R>) -> io::Result<Self> {
        let shards = Vec::from_iter(shards.into_iter().map(|shard| (shard, None)));
        let mut all = Self { shards, firsts: BinaryHeap::new() };
        for index in 0..all.shards.len() {
            pending::read_start(&mut all.shards[index].0)?;
            all.advance(index)?;
        }
        Ok(all)
    }

    /// Reads a shard's next event, and returns the one before it.
    fn advance(&mut self, index: usize) -> io::Result<Option<Pending>> {
        let (input, first) = &mut self.shards[index];
        let next = Pending::read(input)?;
        self.firsts.extend(next.as_ref().map(|next| Reverse((next.order, index))));
        Ok(std::mem::replace(first, next))
    }

    fn next(&mut self) -> io::Result<Option<Pending>> {
        self.firsts.pop().map_or(Ok(None), |Reverse((_, index))| self.advance(index))
    }
}

/// Writes to `out` the events that one process would have raised. The shards must have had these rules and settings.
pub fn decide_pending(
    rules: &Ruleset,
    settings: &Settings,
    shards: Vec<impl BufRead>,
    mut out: impl Write,
) -> io::Result<RunStats> {
    let mut rules = Vec::from_iter(rules.conditional_rules().map(|rule| (rule, 0)));
    let (mut stage, mut all) = (OrderedStage::new(settings), InOrder::new(shards)?);
    let (logs_flows, mut alerted) = (settings.reporting.logs.contains("flow"), HashSet::default());
    let mut written = 0;
    while let Some(Pending { clock, question, context, texts, .. }) = all.next()? {
        let answer = match question {
            Question::Alert(place) => {
                let (rule, count) =
                    rules.get_mut(place).ok_or_else(|| io::Error::other("they are of other rules"))?;
                let alert = Alert::new(rule.signature.clone(), context);
                let is_raised = stage.raises(rule, &alert, clock);
                *count += u64::from(is_raised);
                alerted.extend((is_raised && logs_flows).then_some(alert.flow_id));
                is_raised
            }
            Question::Packet(length) => stage.is_tagged(&context, length, clock),
            Question::Flow => alerted.remove(&context.flow_id),
        };
        let text = &texts[usize::from(answer)];
        written += u64::from(!text.is_empty());
        out.write_all(text)?;
    }
    out.flush()?;
    let mut stats = RunStats { counters: stage.finish(), ..RunStats::default() };
    stats.counters[Counter::EventsWritten] += written;
    for (rule, count) in rules.into_iter().filter(|&(_, count)| count > 0) {
        stats.counters[Counter::Alerts] += count;
        stats.alerts.push(RuleAlerts { signature: rule.signature.clone(), count });
    }
    Ok(stats)
}
