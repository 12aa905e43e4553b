//! The names that a flow has shown for its file handles.

use std::collections::VecDeque;

/// The oldest is forgotten beyond this.
const MOST_NAMES: usize = 4096;

/// A handle and a name. With a name, the handle may be that of its folder.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Target {
    bytes: Box<[u8]>,
    handle_size: usize,
}

impl Target {
    pub fn new(handle: &[u8], name: &[u8]) -> Self {
        Self { bytes: [handle, name].concat().into(), handle_size: handle.len() }
    }

    pub fn handle(&self) -> &[u8] {
        &self.bytes[..self.handle_size]
    }

    pub fn name(&self) -> &[u8] {
        &self.bytes[self.handle_size..]
    }

    pub fn memory(&self) -> usize {
        self.bytes.len()
    }
}

/// The hash of a handle that events show.
pub(super) fn hash(handle: &[u8]) -> u32 {
    let mut crc = flate2::Crc::new();
    crc.update(handle);
    crc.sum()
}

#[derive(Default)]
pub(super) struct Names {
    /// Oldest first, each with the hash of its handle.
    known: VecDeque<(u32, Target)>,
    held: usize,
}

impl Names {
    pub fn add(&mut self, handle: &[u8], name: &[u8]) {
        if self.known.len() == MOST_NAMES {
            self.held -= self.known.pop_front().map_or(0, |(_, oldest)| oldest.memory());
        }
        let target = Target::new(handle, name);
        self.held += target.memory();
        self.known.push_back((hash(handle), target));
    }

    /// Its latest name, or nothing.
    pub fn of(&self, handle: &[u8]) -> &[u8] {
        let wanted = hash(handle);
        let found = self.known.iter().rfind(|(hash, target)| *hash == wanted && target.handle() == handle);
        found.map_or(&[], |(_, target)| target.name())
    }

    pub fn memory(&self) -> usize {
        self.held + self.known.capacity() * size_of::<(u32, Target)>()
    }
}
