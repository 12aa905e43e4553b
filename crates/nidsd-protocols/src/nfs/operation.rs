//! What a call asks and what its reply says, in terms that all versions share.

use smallvec::SmallVec;

use super::xdr::Data;

/// How surely a write reaches the disk before its reply.
pub(super) const UNSTABLE: u32 = 0;
pub(super) const FILE_SYNC: u32 = 2;

#[derive(Clone, Copy, Default)]
pub(super) enum Action<'a> {
    #[default]
    Other,
    /// It asks for the handle of the name, which the event shows in place of the folder's.
    LookUp,
    /// It makes a file of that name, and is told its handle.
    Create,
    /// Its reply has the names and handles in a folder.
    List,
    Access,
    /// It reads or sets the attributes of the handle, as a client does when it closes a file.
    Touch,
    Rename(&'a [u8]),
    Read {
        offset: u64,
    },
    Write {
        offset: u64,
        stability: u32,
        data: Data<'a>,
    },
    Commit,
    /// These two are operations of version 4, and are no transactions.
    Close,
    Identify,
}

/// A procedure, or one operation of a compound.
#[derive(Clone, Copy, Default)]
pub(super) struct Request<'a> {
    /// Its place in its compound.
    pub place: usize,
    pub procedure: u32,
    /// With a name, this is the handle of its folder.
    pub handle: &'a [u8],
    pub name: &'a [u8],
    pub action: Action<'a>,
}

/// A stretch of a file that was read.
#[derive(Clone, Copy)]
pub(super) struct Stretch<'a> {
    /// `None` for where the call asked.
    pub offset: Option<u64>,
    pub data: Data<'a>,
}

/// The result of a procedure, or of one operation.
#[derive(Default)]
pub(super) struct Outcome<'a> {
    pub status: Option<u32>,
    pub handle: Option<&'a [u8]>,
    pub stretches: SmallVec<[Stretch<'a>; 1]>,
    /// The stretches reach the file's end.
    pub is_end: bool,
    /// The file's size, which is how version 2 says so.
    pub size: Option<u64>,
    /// The handle and name of each entry of a folder.
    pub entries: Vec<(&'a [u8], &'a [u8])>,
}
