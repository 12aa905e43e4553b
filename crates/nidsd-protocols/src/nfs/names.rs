//! NFS's numbers, by the names that EVE gives them.

#[rustfmt::skip]
pub(super) const PROCEDURES_V2: &[(&str, u64)] = &[
    ("NULL", 0), ("GETATTR", 1), ("SETATTR", 2), ("ROOT", 3), ("LOOKUP", 4), ("READLINK", 5), ("READ", 6),
    ("WRITECACHE", 7), ("WRITE", 8), ("CREATE", 9), ("REMOVE", 10), ("RENAME", 11), ("LINK", 12), ("SYMLINK", 13),
    ("MKDIR", 14), ("RMDIR", 15), ("READDIR", 16), ("STATFS", 17),
];

#[rustfmt::skip]
pub(super) const PROCEDURES_V3: &[(&str, u64)] = &[
    ("NULL", 0), ("GETATTR", 1), ("SETATTR", 2), ("LOOKUP", 3), ("ACCESS", 4), ("READLINK", 5), ("READ", 6),
    ("WRITE", 7), ("CREATE", 8), ("MKDIR", 9), ("SYMLINK", 10), ("MKNOD", 11), ("REMOVE", 12), ("RMDIR", 13),
    ("RENAME", 14), ("LINK", 15), ("READDIR", 16), ("READDIRPLUS", 17), ("FSSTAT", 18), ("FSINFO", 19),
    ("PATHCONF", 20), ("COMMIT", 21),
];

/// The operations of a compound that are transactions.
#[rustfmt::skip]
pub(super) const OPERATIONS_V4: &[(&str, u64)] = &[
    ("CREATE", 6), ("READ", 25), ("REMOVE", 28), ("RENAME", 29), ("WRITE", 38),
];

#[rustfmt::skip]
pub(super) const STATUSES: &[(&str, u64)] = &[
    ("OK", 0), ("ERR_PERM", 1), ("ERR_NOENT", 2), ("ERR_IO", 5), ("ERR_NXIO", 6), ("ERR_ACCES", 13),
    ("ERR_EXIST", 17), ("ERR_XDEV", 18), ("ERR_NODEV", 19), ("ERR_NOTDIR", 20), ("ERR_ISDIR", 21),
    ("ERR_INVAL", 22), ("ERR_FBIG", 27), ("ERR_NOSPC", 28), ("ERR_ROFS", 30), ("ERR_MLINK", 31),
    ("ERR_NAMETOOLONG", 63), ("ERR_NOTEMPTY", 66), ("ERR_DQUOT", 69), ("ERR_STALE", 70), ("ERR_REMOTE", 71),
    ("ERR_BADHANDLE", 10001), ("ERR_NOT_SYNC", 10002), ("ERR_BAD_COOKIE", 10003), ("ERR_NOTSUPP", 10004),
    ("ERR_TOOSMALL", 10005), ("ERR_SERVERFAULT", 10006), ("ERR_BADTYPE", 10007), ("ERR_JUKEBOX", 10008),
];

#[rustfmt::skip]
pub(super) const AUTHENTICATION_FLAVORS: &[(&str, u64)] = &[
    ("NULL", 0), ("UNIX", 1), ("SHORT", 2), ("DH", 3), ("GSS", 6),
];
