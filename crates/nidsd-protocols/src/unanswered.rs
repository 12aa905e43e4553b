//! The requests of one flow that have had no response yet.

use std::collections::VecDeque;

use nidsd_types::Counter;

use crate::output::Sink;

/// Each request's transaction, with what tells its response. Oldest first.
pub(crate) struct Unanswered<T> {
    pub requests: VecDeque<(u64, T)>,
    is_flooded: bool,
}

impl<T> Default for Unanswered<T> {
    fn default() -> Self {
        Self { requests: VecDeque::new(), is_flooded: false }
    }
}

impl<T> Unanswered<T> {
    /// Beyond `limit` requests the oldest is forgotten. Says whether this one starts such a flood.
    pub fn add(&mut self, transaction: u64, request: T, limit: usize) -> bool {
        self.requests.push_back((transaction, request));
        let excess = self.requests.len().saturating_sub(limit);
        self.requests.drain(..excess);
        excess > 0 && !std::mem::replace(&mut self.is_flooded, true)
    }

    /// As [`Self::add`], but `end` is first given the oldest if that must go, and a flood raises `event`.
    pub fn add_or_evict(
        &mut self,
        (transaction, request): (u64, T),
        (limit, event): (usize, &'static str),
        sink: &mut Sink<'_>,
        end: impl FnOnce(u64, &T, &mut Sink<'_>),
    ) {
        let limit = limit.max(1);
        if let Some((oldest, request)) = self.requests.front().filter(|_| self.requests.len() >= limit) {
            sink.count(Counter::TransactionsEvicted, 1);
            end(*oldest, request, sink);
        }
        if self.add(transaction, request, limit) {
            sink.event(event);
        }
    }

    /// Takes the oldest request that a response answers.
    pub fn answer(&mut self, is_answered: impl Fn(&T) -> bool) -> Option<(u64, T)> {
        let request = self.requests.remove(self.requests.iter().position(|(_, it)| is_answered(it))?);
        self.is_flooded &= !self.requests.is_empty();
        request
    }

    pub fn memory(&self) -> usize {
        self.requests.capacity() * size_of::<(u64, T)>()
    }
}
