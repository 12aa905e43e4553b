//! What the dialects of SMB have in common: shares, open files and named pipes.

use std::collections::VecDeque;

use memchr::memmem;
use nidsd_types::{Counter, Direction};

use super::buffers;
use super::data_at;
use crate::dcerpc::{self, Association};
use crate::file::File;
use crate::output::Sink;
use crate::parser::Transactions;
use crate::reader::little_endian;
use crate::text::is;

const NAME_LIMIT: usize = 1024;
const REQUEST_LIMIT: usize = 256;
const HANDLE_LIMIT: usize = 64;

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
    Files(Box<[Option<File>; 2]>),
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
                size_of_val(&**files) + files.iter().flatten().map(File::memory).sum::<usize>()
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

pub(super) struct Operations {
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
        if data.is_empty() {
            return;
        }
        let place = self.handles.iter().position(|handle| handle.id == id).unwrap_or_else(|| {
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
                    File::open(self.transactions.open(sink), direction, &handle.name, sink)
                })
                .push(offset, data, sink),
        }
        self.handle_memory += handle.memory();
    }

    /// Notes that bytes were lost, which may be those of any open file or pipe.
    pub fn lose(&mut self, direction: Direction, sink: &mut Sink<'_>) {
        for handle in &mut self.handles {
            match &mut handle.contents {
                Contents::Untouched => {}
                Contents::Files(files) => files[direction.index()].iter_mut().for_each(File::lose),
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
        self.handle_memory
            + self.handles.capacity() * size_of::<Handle>()
            + self.requests.capacity() * size_of::<(usize, Request)>()
            + self.requests.len() * NAME_LIMIT
    }
}
