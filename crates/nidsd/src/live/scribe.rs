//! The thread that decides findings and turns them into lines. Live, it takes them as they come.

use crossbeam::channel::Receiver;
use nids::Counters;
use nidsd_capture::live::now;
use nidsd_engine::{Finding, OrderedStage};
use nidsd_output::Source;
use tokio::sync::oneshot;

use crate::failure::Failure;
use crate::harvest::Harvest;
use crate::sink::Sink;

pub(super) enum Dispatch {
    Findings(Vec<Finding>),
    Report(oneshot::Sender<Counters>),
    Stats {
        uptime: u64,
        counters: Box<Counters>,
    },
    /// The rules were replaced.
    ForgetRules,
}

pub(super) struct Scribe<'a> {
    pub ordered: OrderedStage,
    pub interfaces: &'a [String],
    pub sink: &'a mut Sink,
}

impl Scribe<'_> {
    /// Runs until every sender is gone, or the reader of the output is.
    pub fn run(mut self, dispatches: Receiver<Dispatch>) -> Harvest {
        let outcome = dispatches.iter().try_for_each(|dispatch| {
            self.handle(dispatch)?;
            if dispatches.is_empty() { self.sink.flush() } else { Ok(()) }
        });
        Harvest { counters: self.ordered.finish(), failure: outcome.err(), ..Harvest::default() }
    }

    fn handle(&mut self, dispatch: Dispatch) -> Result<(), Failure> {
        match dispatch {
            Dispatch::Findings(findings) => {
                for event in findings.into_iter().filter_map(|finding| self.ordered.decide(finding)) {
                    let interface =
                        self.interfaces.get(usize::from(event.context().input)).map(String::as_str);
                    self.sink.write(&event, Source { interface, capture_file: None })?;
                }
            }
            Dispatch::Report(reply) => drop(reply.send(self.ordered.counters())),
            Dispatch::Stats { uptime, counters } => self.sink.write_stats(now(), uptime, &counters),
            Dispatch::ForgetRules => self.sink.forget_rules(),
        }
        Ok(())
    }
}
