//! The thread that decides findings and turns them into lines. Live, it takes them as they come.

use crossbeam::channel::Receiver;
use nids::Counters;
use nidsd_capture::live::now;
use nidsd_engine::{Finding, OrderedStage};
use nidsd_output::Source;
use tokio::sync::oneshot;

use crate::failure::Failure;
use crate::run_stats::RunStats;
use crate::sink::Sink;

pub(super) enum OutputRequest {
    Findings(Vec<Finding>),
    Report(oneshot::Sender<Counters>),
    Stats {
        uptime: u64,
        counters: Box<Counters>,
    },
    /// The rules were replaced.
    ForgetRules,
}

pub(super) struct OutputThread<'a> {
    pub ordered: OrderedStage,
    pub interfaces: &'a [String],
    pub sink: &'a mut Sink,
}

impl OutputThread<'_> {
    /// Runs until every sender is gone, or the reader of the output is.
    pub fn run(mut self, output_requests: Receiver<OutputRequest>) -> RunStats {
        let outcome = output_requests.iter().try_for_each(|request| {
            self.handle(request)?;
            if output_requests.is_empty() { self.sink.flush() } else { Ok(()) }
        });
        RunStats { counters: self.ordered.finish(), failure: outcome.err(), ..RunStats::default() }
    }

    fn handle(&mut self, request: OutputRequest) -> Result<(), Failure> {
        match request {
            OutputRequest::Findings(findings) => {
                for event in findings.into_iter().filter_map(|finding| self.ordered.decide(finding)) {
                    let interface =
                        self.interfaces.get(usize::from(event.context().input)).map(String::as_str);
                    self.sink.write(&event, Source { interface, capture_file: None })?;
                }
            }
            OutputRequest::Report(reply) => drop(reply.send(self.ordered.counters())),
            OutputRequest::Stats { uptime, counters } => self.sink.write_stats(now(), uptime, &counters),
            OutputRequest::ForgetRules => self.sink.forget_rules(),
        }
        Ok(())
    }
}
