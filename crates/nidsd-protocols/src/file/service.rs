//! What one worker does with files besides showing their bytes to rules.

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use nidsd_files::{Ending, Examination, FileSettings, FileStore, Needs, Ranges};

use crate::buffer::BufferSet;
use crate::common::{self, FILE_MAGIC, FILE_MD5, FILE_NAME, FILE_SHA1, FILE_SHA256, FILE_TYPE};
use crate::output::ProtocolId;

#[derive(Clone, Default)]
pub struct FileService {
    /// What events say of each file. `None` unless files are logged or stored.
    logged: Option<Needs>,
    is_shown_in_alerts: bool,
    limit: u64,
    pub(crate) takes_stray_line_ending: bool,
    /// Other rules may want [`common::EXTRACT`], but none reads these.
    pub skips_scripts: bool,
    pub skips_macros: bool,
    store: Option<FileStore>,
    /// No other thread takes it.
    ranges: Arc<Mutex<Ranges>>,
}

/// That a file began or ended, for `fileinfo` events and for alerts. A message has one open file at a time.
#[derive(Debug)]
pub struct FileNote {
    /// Its part's place in [`crate::Output::parts`].
    pub part: u32,
    pub change: FileChange,
}

#[derive(Debug)]
pub enum FileChange {
    Opened {
        /// A range of [`crate::Output::bytes`].
        name: Range<u32>,
        /// Its first and last offsets, if it is a range of a larger file.
        range: Option<[u64; 2]>,
    },
    Ended(Ending),
}

impl FileService {
    pub fn new(settings: &FileSettings, is_logged: bool, is_shown_in_alerts: bool) -> Self {
        let &FileSettings { md5, sha1, sha256, mimetype, magic, limit, stray_line_ending, ref store, .. } =
            settings;
        let logged = match is_logged {
            true => Some(Needs { md5, sha1, sha256, format: mimetype, magic }),
            false => store.as_ref().map(|_| Needs::default()),
        };
        Self {
            logged,
            is_shown_in_alerts,
            limit,
            takes_stray_line_ending: stray_line_ending,
            store: store.clone(),
            ..Self::default()
        }
    }

    /// The buffers that it needs a protocol to build, where rules read those in `read`.
    pub fn buffers(&self, protocol: ProtocolId, read: BufferSet) -> BufferSet {
        let is_on = self.examines(read) || (self.is_shown_in_alerts && read.intersects(common::FILES));
        BufferSet::of(if is_on { &[FILE_NAME] } else { &[] }).intersection(protocol.spec().shares)
    }

    /// Forgets the files whose ranges have yet to be joined.
    pub fn reset(&self) {
        *self.ranges() = Ranges::default();
    }

    #[inline]
    pub(crate) fn examines(&self, wanted: BufferSet) -> bool {
        self.logged.is_some() || wanted.intersects(common::OF_WHOLE_FILES)
    }

    #[inline]
    pub(crate) fn reports(&self, wanted: BufferSet) -> bool {
        self.examines(wanted) || (self.is_shown_in_alerts && wanted.contains(FILE_NAME))
    }

    pub(super) fn start(&self, wanted: BufferSet) -> Examination {
        let Needs { md5, sha1, sha256, format, magic } = self.logged.unwrap_or_default();
        let needs = Needs {
            md5: md5 || wanted.contains(FILE_MD5),
            sha1: sha1 || wanted.contains(FILE_SHA1),
            sha256: sha256 || wanted.contains(FILE_SHA256),
            format: format || wanted.contains(FILE_TYPE),
            magic: magic || wanted.contains(FILE_MAGIC),
        };
        Examination::new(needs, self.limit, self.store.as_ref())
    }

    pub(super) fn ranges(&self) -> MutexGuard<'_, Ranges> {
        self.ranges.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl std::fmt::Debug for FileService {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("FileService").field("logged", &self.logged).finish_non_exhaustive()
    }
}
