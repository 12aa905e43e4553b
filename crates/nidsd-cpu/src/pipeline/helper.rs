//! A thread that searches every worker's batches for one part of the patterns, and sleeps between them.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};

use nidsd_automaton::{Backend, BackendError, Batch, Match, PatternSet};

use super::partition::Part;
use crate::matcher::CpuMatcher;

pub(crate) type Answer = Result<Vec<Match>, BackendError>;

pub(crate) struct Request {
    pub batch: Arc<Batch>,
    /// Memory for the answer.
    pub matches: Vec<Match>,
    pub reply: Sender<Answer>,
}

/// Dropping it ends the thread.
pub(crate) struct Helper(Option<(Sender<Request>, JoinHandle<()>)>);

impl Helper {
    pub fn start(patterns: &PatternSet, part: Part) -> io::Result<Self> {
        let own = patterns.groups().iter().zip(&part).map(|(group, indices)| {
            let all: Vec<_> = group.patterns().collect();
            indices.iter().map(|&index| all[index as usize]).collect()
        });
        let own = PatternSet::compile(&own.collect::<Vec<Vec<_>>>(), patterns.layout())
            .map_err(io::Error::other)?;
        let (requests, inbox) = mpsc::channel();
        let thread =
            thread::Builder::new().name("search-helper".into()).spawn(move || serve(own, &part, inbox))?;
        Ok(Self(Some((requests, thread))))
    }

    /// If the thread has died, the request is dropped.
    pub fn ask(&self, request: Request) {
        let _ = self.0.as_ref().map(|(requests, _)| requests.send(request));
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        if let Some((requests, thread)) = self.0.take() {
            drop(requests);
            let _ = thread.join();
        }
    }
}

fn serve(patterns: PatternSet, part: &Part, inbox: Receiver<Request>) {
    let mut backend = CpuMatcher::new(patterns).backend();
    for Request { batch, mut matches, reply } in inbox {
        let outcome = backend.submit(&batch).and_then(|()| backend.collect(&batch, &mut matches));
        for found in &mut matches {
            found.pattern =
                part[batch.searches()[found.search as usize].group as usize][found.pattern as usize];
        }
        // The worker uses the copy again once it has every answer.
        drop(batch);
        let _ = reply.send(outcome.map(|()| matches));
    }
}
