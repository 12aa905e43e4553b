//! Calls and their replies, on either transport.

use std::collections::VecDeque;

use nidsd_types::Counter;
use nidsd_types::Direction::{self, ToClient, ToServer};
use smallvec::SmallVec;

use super::buffers::*;
use super::handles::{Names, Target};
use super::operation::{Action, Outcome, Request};
use super::rpc::{Call, Message, NFS_PROGRAM, Protection, Reply};
use super::transfer::Transfer;
use super::{MAX_TRANSACTIONS, compound, procedures};
use crate::output::{MessageId, Sink};
use crate::parser::{Handover, Parser, Transactions};

/// Beyond this many files in one flow, the oldest is ended.
const MOST_TRANSFERS: usize = 64;

/// What the reply to one request is needed for.
struct Awaited {
    place: usize,
    /// The transaction that it ends.
    transaction: Option<u64>,
    need: Need,
}

enum Need {
    Status,
    /// The handle that this name has.
    Handle {
        name: Box<[u8]>,
        is_shown: bool,
    },
    Data {
        target: Target,
        offset: u64,
    },
}

/// A call that has had no reply.
struct Unanswered {
    id: u32,
    version: u32,
    procedure: u32,
    protection: Protection,
    awaited: Vec<Awaited>,
}

impl Unanswered {
    fn memory(&self) -> usize {
        let of_need = |awaited: &Awaited| match &awaited.need {
            Need::Status => 0,
            Need::Handle { name, .. } => name.len(),
            Need::Data { target, .. } => target.memory(),
        };
        self.awaited.capacity() * size_of::<Awaited>() + self.awaited.iter().map(of_need).sum::<usize>()
    }
}

/// Takes whole messages: datagrams, or the records of a stream.
pub(super) struct Nfs {
    transactions: Transactions,
    /// Oldest first.
    unanswered: VecDeque<Unanswered>,
    /// What they hold, kept so that asking is cheap.
    held: usize,
    is_flooded: bool,
    names: Names,
    transfers: Vec<Transfer>,
}

impl Nfs {
    pub fn new(transactions: Transactions) -> Self {
        let (unanswered, names, transfers) = Default::default();
        Self { transactions, unanswered, held: 0, is_flooded: false, names, transfers }
    }

    /// `is_cut` says that the message went on, unseen.
    pub fn read(&mut self, direction: Direction, bytes: &[u8], is_cut: bool, sink: &mut Sink<'_>) {
        let read = match (Message::parse(bytes), direction) {
            (Some(Message::Call(call)), ToServer) => self.call(call, sink),
            (Some(Message::Reply(reply)), ToClient) => self.reply(reply, sink),
            // From version 4.1 on, the server calls back on the same connection.
            (message, _) => {
                sink.unparsed(bytes.len());
                message.map(drop)
            }
        };
        if read.is_none() && !is_cut {
            self.raise(MALFORMED_DATA, direction, sink);
        }
    }

    /// Raises an anomaly, in a transaction of its own.
    pub fn raise(&mut self, event: &'static str, direction: Direction, sink: &mut Sink<'_>) {
        sink.event(event);
        self.transactions.emit(direction, sink);
    }

    /// `None` if it is malformed.
    fn call(&mut self, call: Call<'_>, sink: &mut Sink<'_>) -> Option<()> {
        let Call { id, version, procedure, protection, .. } = call;
        if !(2..=4).contains(&version) || (call.program != NFS_PROGRAM && procedure != procedures::NULL) {
            // It takes a number, so that later ones are the same as Suricata's.
            self.transactions.open(sink);
            sink.unparsed(call.body.0.len());
            return Some(());
        }
        let mut requests = SmallVec::<[Request<'_>; 2]>::new();
        requests.extend((version < 4).then(|| Request { procedure, ..Request::default() }));
        let mut arguments = protection.unwrap(call.body);
        let read = match (&mut arguments, version) {
            (Some(arguments), ..4) => procedures::read_arguments(version, arguments, &mut requests[0]),
            (Some(arguments), _) if procedure == compound::COMPOUND => {
                compound::read_arguments(arguments, &mut requests)
            }
            _ => Some(()),
        };
        if version == 4 || arguments.is_none() || (version, procedure) == (2, procedures::WRITE_V2) {
            sink.unparsed(arguments.unwrap_or(call.body).0.len());
        }
        let awaited =
            Vec::from_iter(requests.iter().filter_map(|request| self.request(&call, request, sink)));
        self.remember(Unanswered { id, version, procedure, protection, awaited }, sink);
        read
    }

    fn remember(&mut self, call: Unanswered, sink: &mut Sink<'_>) {
        self.held += call.memory();
        self.unanswered.push_back(call);
        // A compound may hold many names.
        let most = sink.option(&MAX_TRANSACTIONS).max(1);
        while self.unanswered.len() > most || self.held > most.saturating_mul(4096) {
            self.held -= self.unanswered.pop_front().map_or(0, |oldest| oldest.memory());
            sink.count(Counter::TransactionsEvicted, 1);
            if !std::mem::replace(&mut self.is_flooded, true) {
                self.raise(TOO_MANY_TRANSACTIONS, ToServer, sink);
            }
        }
    }

    fn request(&mut self, call: &Call<'_>, request: &Request<'_>, sink: &mut Sink<'_>) -> Option<Awaited> {
        let &Request { place, procedure, handle, name, action } = request;
        let awaiting = |transaction, need| Some(Awaited { place, transaction, need });
        let written = self.find(handle, name, ToServer);
        match (action, written) {
            (Action::Read { offset }, _) => {
                let at = self.find(handle, name, ToClient);
                let restarted = at.filter(|&at| self.transfers[at].is_restarted_by(call.id, offset));
                restarted.into_iter().for_each(|at| self.abandon(at, sink));
                let at = at
                    .filter(|_| restarted.is_none())
                    .unwrap_or_else(|| self.start(call, request, ToClient, sink));
                self.transfers[at].ask(call.id);
                awaiting(None, Need::Data { target: Target::new(handle, name), offset })
            }
            (Action::Write { offset, stability, data }, _) => {
                let at = written.unwrap_or_else(|| self.start(call, request, ToServer, sink));
                let is_last = self.transfers[at].write(call.id, offset, stability, data, sink);
                awaiting(Some(is_last.then(|| self.end(at, true, sink))?), Need::Status)
            }
            (Action::Commit | Action::Close, Some(at)) => {
                self.transfers[at].note_call(call.id);
                sink.number(PROCEDURE, procedure);
                self.transfers[at].message.end_part(sink);
                awaiting(Some(self.end(at, true, sink)), Need::Status)
            }
            (Action::Commit | Action::Close, None) if call.version == 4 => None,
            (Action::Identify, _) => awaiting(None, Need::Handle { name: name.into(), is_shown: false }),
            _ => {
                written
                    .filter(|&at| self.transfers[at].is_synced())
                    .into_iter()
                    .for_each(|at| self.abandon(at, sink));
                let need = match action {
                    Action::LookUp | Action::Create => {
                        Need::Handle { name: name.into(), is_shown: matches!(action, Action::LookUp) }
                    }
                    _ => Need::Status,
                };
                awaiting(Some(self.emit(call, request, sink)), need)
            }
        }
    }

    /// Makes a transaction of a request that moves no data.
    fn emit(&mut self, call: &Call<'_>, request: &Request<'_>, sink: &mut Sink<'_>) -> u64 {
        let transaction = self.open(call, request.procedure, sink);
        sink.put(CREDENTIALS, call.credentials);
        match request.action {
            Action::Access if sink.wants(NAME) => sink.put(NAME, self.names.of(request.handle)),
            _ => sink.put(NAME, request.name),
        }
        if !request.handle.is_empty() && !matches!(request.action, Action::LookUp | Action::Touch) {
            sink.put(HANDLE, request.handle);
        }
        if let Action::Rename(name) = request.action {
            sink.put(NEW_NAME, name);
        }
        sink.end_part(transaction, ToServer, true);
        transaction
    }

    fn open(&mut self, call: &Call<'_>, procedure: u32, sink: &mut Sink<'_>) -> u64 {
        sink.number(VERSION, call.version);
        sink.number(PROCEDURE, procedure);
        sink.number(CALL_ID, call.id);
        self.transactions.open(sink)
    }

    fn find(&self, handle: &[u8], name: &[u8], direction: Direction) -> Option<usize> {
        let is_it = |it: &Transfer| {
            (it.message.direction, it.target.handle(), it.target.name()) == (direction, handle, name)
        };
        self.transfers.iter().position(is_it)
    }

    /// Starts a transfer whose data goes in `direction`, and returns its place.
    fn start(
        &mut self,
        call: &Call<'_>,
        request: &Request<'_>,
        direction: Direction,
        sink: &mut Sink<'_>,
    ) -> usize {
        if self.transfers.len() == MOST_TRANSFERS {
            sink.count(Counter::TransactionsEvicted, 1);
            self.abandon(0, sink);
        }
        let message = MessageId { transaction: self.open(call, request.procedure, sink), direction };
        let name = if request.name.is_empty() { self.names.of(request.handle) } else { request.name };
        // Events have these only where Suricata's do.
        if call.version < 4 {
            sink.put(NAME, name);
        }
        if call.version == 3 && direction == ToClient {
            sink.put(CREDENTIALS, call.credentials);
        }
        sink.put(HANDLE, request.handle);
        self.transfers.push(Transfer::new(
            Target::new(request.handle, request.name),
            name,
            message,
            call.id,
            sink,
        ));
        sink.end_part(message.transaction, ToServer, direction == ToClient);
        self.transfers.len() - 1
    }

    /// Ends a transfer's file, and returns its transaction.
    fn end(&mut self, at: usize, is_whole: bool, sink: &mut Sink<'_>) -> u64 {
        let transfer = self.transfers.remove(at);
        let MessageId { transaction, direction } = transfer.message;
        transfer.close(is_whole, sink);
        sink.end_part(transaction, direction, true);
        transaction
    }

    /// Ends a transfer whose end no call or reply has marked.
    fn abandon(&mut self, at: usize, sink: &mut Sink<'_>) {
        let is_write = self.transfers[at].message.direction == ToServer;
        let transaction = self.end(at, self.transfers[at].is_whole(), sink);
        if is_write {
            sink.end_part(transaction, ToClient, true);
        }
    }

    /// `None` if it is malformed.
    fn reply(&mut self, reply: Reply<'_>, sink: &mut Sink<'_>) -> Option<()> {
        let at = self.unanswered.iter().position(|call| call.id == reply.id);
        let Some(call) = at.and_then(|at| self.unanswered.remove(at)) else {
            sink.unparsed(reply.body.map_or(0, |body| body.0.len()));
            return Some(());
        };
        self.held -= call.memory();
        self.is_flooded &= !self.unanswered.is_empty();
        let (mut outcomes, mut rest) = (Vec::new(), Outcome::default());
        let read = match (reply.body.and_then(|body| call.protection.unwrap(body)), call.version) {
            (Some(mut results), ..4) => {
                procedures::read_results(call.version, call.procedure, &mut results, &mut rest)
            }
            (Some(mut results), _) if !call.awaited.is_empty() => {
                // The compound's status stands for the operations that were not run.
                rest.status = { results }.word();
                let read = compound::read_results(&mut results, &mut outcomes);
                sink.unparsed(results.0.len());
                read
            }
            (Some(_), _) => Some(()),
            (None, _) => {
                sink.unparsed(reply.body.map_or(0, |body| body.0.len()));
                Some(())
            }
        };
        rest.entries.iter().for_each(|(handle, name)| self.names.add(handle, name));
        for awaited in &call.awaited {
            self.answer(&call, awaited, outcomes.get(awaited.place).unwrap_or(&rest), reply.is_denied, sink);
        }
        read
    }

    fn answer(
        &mut self,
        call: &Unanswered,
        awaited: &Awaited,
        outcome: &Outcome<'_>,
        is_denied: bool,
        sink: &mut Sink<'_>,
    ) {
        let put_status = |sink: &mut Sink<'_>| {
            sink.number(IS_DENIED, is_denied);
            outcome.status.inspect(|&status| sink.number(STATUS, status));
        };
        match (&awaited.need, outcome.handle) {
            (Need::Handle { name, is_shown }, Some(handle)) => {
                self.names.add(handle, name);
                if *is_shown {
                    sink.put(HANDLE, handle);
                }
            }
            (Need::Data { target, offset }, _) => {
                let Some(at) = self.reader_of(call, target, outcome, sink) else { return };
                if self.transfers[at].answer(*offset, outcome, sink) {
                    put_status(sink);
                    self.transfers[at].message.end_part(sink);
                    self.end(at, self.transfers[at].is_whole(), sink);
                }
            }
            _ => {}
        }
        if let Some(transaction) = awaited.transaction {
            put_status(sink);
            sink.end_part(transaction, ToClient, true);
        }
    }

    /// The place of the transfer that a read belongs to. Data that comes after that has ended starts another.
    fn reader_of(
        &mut self,
        call: &Unanswered,
        target: &Target,
        outcome: &Outcome<'_>,
        sink: &mut Sink<'_>,
    ) -> Option<usize> {
        let (handle, name) = (target.handle(), target.name());
        self.find(handle, name, ToClient).or_else(|| {
            outcome.stretches.iter().find(|stretch| !stretch.data.bytes.is_empty())?;
            let procedure = if call.version == 4 { compound::READ } else { procedures::READ };
            let request = Request { procedure, handle, name, ..Request::default() };
            Some(self.start(&Call::bare(call.id, call.version), &request, ToClient, sink))
        })
    }

    /// Notes that bytes were lost, which may be those of any file.
    pub fn lose(&mut self, direction: Direction) {
        self.transfers
            .iter_mut()
            .filter(|it| it.message.direction == direction)
            .for_each(Transfer::suspect_gap);
    }
}

impl Parser for Nfs {
    fn feed(&mut self, direction: Direction, bytes: &[u8], sink: &mut Sink<'_>) -> Option<Handover> {
        if sink.wants_anything() {
            self.read(direction, bytes, sink.is_interrupted, sink);
        }
        None
    }

    fn close(&mut self, direction: Direction, sink: &mut Sink<'_>) {
        while let Some(at) = self.transfers.iter().position(|it| it.message.direction == direction) {
            self.abandon(at, sink);
        }
    }

    fn memory(&self) -> usize {
        self.held
            + self.unanswered.capacity() * size_of::<Unanswered>()
            + self.names.memory()
            + self.transfers.capacity() * size_of::<Transfer>()
            + self.transfers.iter().map(Transfer::memory).sum::<usize>()
    }
}
