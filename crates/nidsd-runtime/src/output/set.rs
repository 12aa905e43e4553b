//! A run's outputs together. One that fails is left out from then on, and the run ends only with the last.

use std::sync::Arc;

use nidsd_types::{Counters, Signature};

use super::Output;
use super::relay::RELAY_ROOM;
use super::spool::Health;
use crate::error::SensorError;
use crate::observer::{Notice, Observer};

pub(crate) struct Outputs {
    working: Vec<Output>,
    failed: Vec<(Output, SensorError)>,
    observer: Arc<dyn Observer>,
}

impl Outputs {
    /// Files and terminals are written by the scan itself, and so is a lone pipe or socket.
    pub fn for_scan(outputs: Vec<Output>, observer: Arc<dyn Observer>) -> Self {
        let has_several = outputs.len() > 1;
        let route = |output: Output| {
            if output.needs_relay(has_several) { output.relayed(observer.clone()) } else { output }
        };
        Self { working: outputs.into_iter().map(route).collect(), failed: Vec::new(), observer }
    }

    /// The most memory that the queues of [`Self::for_scan`] take.
    pub fn scan_bytes(outputs: &[Output]) -> usize {
        let relays = outputs.iter().filter(|output| output.needs_relay(outputs.len() > 1));
        relays.count() * RELAY_ROOM.memory as usize
    }

    /// Each output reports to its one of `healths`.
    pub fn for_live(outputs: Vec<Output>, healths: &[Arc<Health>], observer: Arc<dyn Observer>) -> Self {
        let is_alone = outputs.len() == 1;
        let spool = |(output, health): (Output, &Arc<Health>)| {
            output.spooled(health.clone(), is_alone, observer.clone())
        };
        Self { working: outputs.into_iter().zip(healths).map(spool).collect(), failed: Vec::new(), observer }
    }

    pub fn has_terminal(&self) -> bool {
        self.working.iter().any(Output::is_terminal)
    }

    #[inline]
    pub fn anticipate(&self, signature: &Arc<Signature>) {
        self.working.iter().for_each(|output| output.anticipate(signature));
    }

    /// For what only adds to their buffers.
    pub fn each(&mut self, act: impl FnMut(&mut Output)) {
        self.working.iter_mut().for_each(act);
    }

    /// Fails if the last output that worked has.
    #[inline]
    pub fn try_each(
        &mut self,
        mut act: impl FnMut(&mut Output) -> Result<(), SensorError>,
    ) -> Result<(), SensorError> {
        let mut at = 0;
        while let Some(output) = self.working.get_mut(at) {
            match act(output) {
                Ok(()) => at += 1,
                Err(error) => self.give_up(at, error)?,
            }
        }
        Ok(())
    }

    #[cold]
    fn give_up(&mut self, at: usize, error: SensorError) -> Result<(), SensorError> {
        let output = self.working.remove(at);
        let reason = match &error {
            SensorError::ReaderLeft => format!("the reader of {} has left", output.settings.destination),
            error => error.to_string(),
        };
        self.failed.push((output, error.clone()));
        if self.working.is_empty() {
            return Err(error);
        }
        self.observer.notice(Notice::Warning(format!("{reason}; the other outputs go on")));
        Ok(())
    }

    /// Ends them, and adds their counters. That a reader has left is an error only if every one has.
    pub fn close(mut self, counters: &mut Counters) -> Result<(), SensorError> {
        // Its error is among those that are gathered below.
        let _ = self.try_each(Output::flush);
        let Self { working, failed, .. } = self;
        let mut all = Vec::from_iter(failed.into_iter().map(|(output, error)| (output, Some(error))));
        all.extend(working.into_iter().map(|output| (output, None)));
        // All are ended before any is waited for, since one reader may be waiting for the end of another output.
        all.iter_mut().for_each(|(output, _)| output.end());
        let close = |(output, earlier): (Output, Option<SensorError>)| {
            let last = output.close(counters).err();
            earlier.or(last)
        };
        let errors = Vec::from_iter(all.into_iter().map(close));
        let has_left = |error: &Option<SensorError>| matches!(error, Some(SensorError::ReaderLeft));
        let reasons = errors.iter().filter(|error| !has_left(error)).flatten().map(ToString::to_string);
        match Vec::from_iter(reasons).join("; ") {
            reasons if !reasons.is_empty() => Err(SensorError::Io(reasons)),
            _ if !errors.is_empty() && errors.iter().all(has_left) => Err(SensorError::ReaderLeft),
            _ => Ok(()),
        }
    }
}
