//! What the dialects of SMB have in common: shares, open files and named pipes.

use std::collections::VecDeque;

use memchr::memmem;
use nidsd_types::{Counter, Direction};

use super::buffers;
use crate::assembler::take_counted;
use crate::dcerpc::{self, Association};
use crate::file::Transfer;
use crate::output::{MessageId, Sink};
use crate::parser::Transactions;
use crate::reader::data_at;
use crate::reader::little_endian;
use crate::text::is;

/// The handle of a read whose request wasn't seen.
const UNASKED: u128 = u128::MAX;
const NAME_LIMIT: usize = 1024;
const REQUEST_LIMIT: usize = 256;
const HANDLE_LIMIT: usize = 1024;

/// A request whose response needs it.
pub(super) enum Request {
    ConnectToPipes,
    Open {
        name: Vec<u8>,
    },
    /// A pipe has no offset.
    Read {
        handle: u128,
        offset: Option<u64>,
    },
}

enum Contents {
    Untouched,
    Files(Box<[Option<Transfer>; 2]>),
    Pipe(Box<Association>),
}

struct Handle {
    id: u128,
    name: Vec<u8>,
    contents: Contents,
}

impl Handle {
    fn close(&mut self, direction: Direction, transactions: &mut Transactions, sink: &mut Sink<'_>) {
        match &mut self.contents {
            Contents::Untouched => {}
            Contents::Files(files) => files[direction.index()].iter_mut().for_each(|file| file.finish(sink)),
            Contents::Pipe(association) => association.close(direction, transactions, sink),
        }
    }

    fn memory(&self) -> usize {
        let contents = match &self.contents {
            Contents::Untouched => 0,
            Contents::Files(files) => {
                size_of_val(&**files) + files.iter().flatten().map(Transfer::memory).sum::<usize>()
            }
            Contents::Pipe(association) => size_of::<Association>() + association.memory(),
        };
        self.name.capacity() + contents
    }
}

/// Where a message's header says that it belongs.
#[derive(Clone, Copy)]
pub(super) struct Envelope {
    pub direction: Direction,
    pub message: usize,
    pub tree: usize,
}

/// A read or a write whose data is still arriving.
struct Unfinished {
    envelope: Envelope,
    handle: u128,
    offset: Option<u64>,
    remaining: u64,
    /// The data so far, if it doesn't continue its file and so is passed on whole.
    held: Option<Vec<u8>>,
}

/// What stands for the handle that a request will be given, until its answer comes.
fn unanswered_handle(message: usize) -> u128 {
    u128::MAX << 64 | message as u128
}

pub(super) struct Operations {
    /// How many more bytes belong to the data of the message being read.
    pub data_to_follow: u64,
    unfinished: [Option<Box<Unfinished>>; 2],
    requests: VecDeque<(usize, Request)>,
    handles: VecDeque<Handle>,
    /// The tree of `IPC$`, whose handles are pipes and not files.
    pipe_tree: Option<usize>,
    /// The sum of `handles`' memory, kept so that asking is cheap.
    handle_memory: usize,
    transactions: Transactions,
}

/// A name as rules see it, which is without the zero bytes of UTF-16.
pub(super) fn name_from(bytes: &[u8]) -> Vec<u8> {
    bytes.iter().copied().filter(|&byte| byte != 0).take(NAME_LIMIT).collect()
}

impl Operations {
    pub fn new(transactions: Transactions) -> Self {
        Self {
            data_to_follow: 0,
            unfinished: [None, None],
            requests: VecDeque::new(),
            handles: VecDeque::new(),
            pipe_tree: None,
            handle_memory: 0,
            transactions,
        }
    }

    pub fn ask(&mut self, envelope: Envelope, request: Request) {
        if self.requests.len() == REQUEST_LIMIT {
            self.requests.pop_front();
        }
        self.requests.push_back((envelope.message, request));
    }

    /// Takes the request that a response answers.
    pub fn answer(&mut self, envelope: Envelope) -> Option<Request> {
        let place = self.requests.iter().position(|&(message, _)| message == envelope.message)?;
        let (_, request) = self.requests.remove(place)?;
        if matches!(request, Request::ConnectToPipes) {
            self.pipe_tree = Some(envelope.tree);
        }
        Some(request)
    }

    pub fn connect(&mut self, envelope: Envelope, path: &[u8], sink: &mut Sink<'_>) {
        let path = name_from(path);
        let is_pipes = path.last_chunk::<4>().is_some_and(|end| is(end, "IPC$"));
        sink.put(if is_pipes { buffers::NAMED_PIPE } else { buffers::SHARE }, &path);
        self.transactions.emit(envelope.direction, sink);
        if is_pipes {
            self.ask(envelope, Request::ConnectToPipes);
        }
    }

    /// Emits the user and domain of an NTLM login, if `setup` holds one.
    pub fn log_in(&mut self, setup: &[u8], sink: &mut Sink<'_>) {
        let Some(at) = memmem::find(setup, b"NTLMSSP\0\x03\0\0\0") else { return };
        let token = &setup[at..];
        for (buffer, field) in [(buffers::NTLM_DOMAIN, 28), (buffers::NTLM_USER, 36)] {
            let place = little_endian::<4>(token, field + 4).zip(little_endian::<2>(token, field));
            if let Some(text) = place.and_then(|(offset, length)| data_at(token, offset, length)) {
                sink.put(buffer, &name_from(text));
            }
        }
        self.transactions.emit(Direction::ToServer, sink);
    }

    pub fn open(&mut self, id: u128, name: Vec<u8>, sink: &mut Sink<'_>) {
        self.release(id, sink);
        if self.handles.len() == HANDLE_LIMIT {
            let idle = self.handles.iter().find(|handle| matches!(handle.contents, Contents::Untouched));
            sink.count(Counter::TransactionsEvicted, idle.is_none().into());
            self.release(idle.unwrap_or(&self.handles[0]).id, sink);
        }
        let handle = Handle { id, name, contents: Contents::Untouched };
        self.handle_memory += handle.memory();
        self.handles.push_back(handle);
    }

    /// Opens the file that `message` asks for, since a later request of its compound uses it. Returns its handle.
    pub fn open_unanswered(&mut self, message: usize, name: Vec<u8>, sink: &mut Sink<'_>) -> u128 {
        self.open(unanswered_handle(message), name, sink);
        unanswered_handle(message)
    }

    /// Opens a file, or gives one that is open already its real handle.
    pub fn open_answered(&mut self, message: usize, id: u128, name: Vec<u8>, sink: &mut Sink<'_>) {
        self.release(id, sink);
        let early = unanswered_handle(message);
        match self.handles.iter_mut().rfind(|handle| handle.id == early) {
            Some(handle) => handle.id = id,
            None => self.open(id, name, sink),
        }
        for (_, request) in &mut self.requests {
            if let Request::Read { handle, .. } = request
                && *handle == early
            {
                *handle = id;
            }
        }
    }

    pub fn release(&mut self, id: u128, sink: &mut Sink<'_>) {
        let place = self.handles.iter().position(|handle| handle.id == id);
        if let Some(mut handle) = place.and_then(|place| self.handles.remove(place)) {
            self.handle_memory -= handle.memory();
            Direction::BOTH
                .into_iter()
                .for_each(|direction| handle.close(direction, &mut self.transactions, sink));
        }
    }

    /// Takes bytes that were written to a handle or read from it.
    pub fn transfer(
        &mut self,
        envelope: Envelope,
        id: u128,
        offset: Option<u64>,
        data: &[u8],
        sink: &mut Sink<'_>,
    ) {
        if self.data_to_follow == 0 {
            return self.pass_on(envelope, id, offset, data, sink);
        }
        let is_next =
            |offset| match self.handles.iter().rfind(|handle| handle.id == id).map(|it| &it.contents) {
                Some(Contents::Files(files)) if let Some(file) = &files[envelope.direction.index()] => {
                    file.is_next(offset)
                }
                Some(Contents::Pipe(_)) => true,
                _ => offset == 0,
            };
        let (held, remaining) =
            ((!offset.is_none_or(is_next)).then(Vec::new), self.data_to_follow + data.len() as u64);
        self.unfinished[envelope.direction.index()] =
            Some(Box::new(Unfinished { envelope, handle: id, offset, remaining, held }));
        self.continue_transfer(envelope.direction, data, sink);
    }

    /// Takes the data of a read whose request wasn't seen, as a file of its own: its place is unknown.
    pub fn transfer_unasked(&mut self, envelope: Envelope, data: &[u8], sink: &mut Sink<'_>) {
        self.release(UNASKED, sink);
        self.transfer(envelope, UNASKED, None, data, sink);
    }

    /// Takes more of the last record.
    pub fn continue_transfer(&mut self, direction: Direction, mut bytes: &[u8], sink: &mut Sink<'_>) {
        let Some(mut transfer) = self.unfinished[direction.index()].take() else { return };
        let data = take_counted(&mut bytes, &mut transfer.remaining);
        match &mut transfer.held {
            Some(held) => held.extend_from_slice(data),
            None => self.pass_on_next(&mut transfer, data, sink),
        }
        match transfer.remaining {
            0 => self.pass_on_held(&mut transfer, sink),
            _ => self.unfinished[direction.index()] = Some(transfer),
        }
    }

    /// Notes that `length` bytes are lost here.
    pub fn interrupt_transfer(&mut self, direction: Direction, length: u64, sink: &mut Sink<'_>) {
        let Some(mut transfer) = self.unfinished[direction.index()].take() else { return };
        self.pass_on_held(&mut transfer, sink);
        if length < transfer.remaining {
            transfer.remaining -= length;
            transfer.offset = transfer.offset.map(|offset| offset.saturating_add(length));
            self.unfinished[direction.index()] = Some(transfer);
        }
    }

    fn pass_on_held(&mut self, transfer: &mut Unfinished, sink: &mut Sink<'_>) {
        let held = transfer.held.as_mut().map(std::mem::take).unwrap_or_default();
        self.pass_on_next(transfer, &held, sink);
    }

    fn pass_on_next(&mut self, transfer: &mut Unfinished, data: &[u8], sink: &mut Sink<'_>) {
        self.pass_on(transfer.envelope, transfer.handle, transfer.offset, data, sink);
        transfer.offset = transfer.offset.map(|offset| offset.saturating_add(data.len() as u64));
    }

    fn pass_on(
        &mut self,
        envelope: Envelope,
        id: u128,
        offset: Option<u64>,
        data: &[u8],
        sink: &mut Sink<'_>,
    ) {
        if data.is_empty() {
            return;
        }
        let place = self.handles.iter().rposition(|handle| handle.id == id).unwrap_or_else(|| {
            self.open(id, Vec::new(), sink);
            self.handles.len() - 1
        });
        let (handle, direction) = (&mut self.handles[place], envelope.direction);
        self.handle_memory -= handle.memory();
        if matches!(handle.contents, Contents::Untouched) {
            let is_pipe = self.pipe_tree == Some(envelope.tree)
                || data.first_chunk().and_then(dcerpc::measure).is_some();
            handle.contents =
                if is_pipe { Contents::Pipe(Box::default()) } else { Contents::Files(Box::default()) };
        }
        match &mut handle.contents {
            Contents::Untouched => {}
            Contents::Pipe(association) => association.feed(direction, data, &mut self.transactions, sink),
            Contents::Files(files) => files[direction.index()]
                .get_or_insert_with(|| {
                    let mut file = Transfer::open(
                        MessageId { transaction: self.transactions.open(sink), direction },
                        &handle.name,
                        sink,
                    );
                    if id == UNASKED {
                        file.gap();
                    }
                    file
                })
                .write(offset, data, sink),
        }
        self.handle_memory += handle.memory();
    }

    /// Notes that bytes were lost, which may be those of any open file or pipe.
    pub fn lose(&mut self, direction: Direction, sink: &mut Sink<'_>) {
        for handle in &mut self.handles {
            match &mut handle.contents {
                Contents::Untouched => {}
                Contents::Files(files) => files[direction.index()].iter_mut().for_each(Transfer::gap),
                Contents::Pipe(association) => {
                    association.gap(direction, u64::MAX, &mut self.transactions, sink)
                }
            }
        }
        self.handle_memory = self.handles.iter().map(Handle::memory).sum();
    }

    pub fn close(&mut self, direction: Direction, sink: &mut Sink<'_>) {
        self.handles.iter_mut().for_each(|handle| handle.close(direction, &mut self.transactions, sink));
        self.handle_memory = self.handles.iter().map(Handle::memory).sum();
    }

    /// Counts each waiting request as if it held the longest name.
    pub fn memory(&self) -> usize {
        let held = |it: &Unfinished| size_of_val(it) + it.held.as_ref().map_or(0, Vec::capacity);
        self.handle_memory
            + self.unfinished.iter().flatten().map(|it| held(it)).sum::<usize>()
            + self.handles.capacity() * size_of::<Handle>()
            + self.requests.capacity() * size_of::<(usize, Request)>()
            + self.requests.len() * NAME_LIMIT
    }
}
