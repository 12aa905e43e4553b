//! What rules have added to datasets and removed from them.

use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashMap;
use nidsd_detect::DatasetValue;
use nidsd_rules::Dataset;

/// What an entry takes besides its value, in a hash table that may be half empty.
const ENTRY_BYTES: usize = 80;

/// A dataset that rules have changed, and that a rule's `save` or `state` wants written.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SavedDataset {
    /// Its file, in the folder for datasets.
    pub path: PathBuf,
    /// That file's new contents.
    pub text: String,
}

struct Changes {
    /// As of the latest rules that tested it.
    loaded: Arc<Dataset>,
    is_member: HashMap<Box<[u8]>, bool>,
}

pub(crate) struct Datasets {
    /// By name, so that they outlast a reload.
    sets: HashMap<Arc<str>, Changes>,
    room: usize,
    /// The changes that found no room.
    pub dropped: u64,
}

impl Datasets {
    pub fn new(room: usize) -> Self {
        Self { sets: HashMap::default(), room, dropped: 0 }
    }

    /// Makes one match's tests in turn, and says whether each passed on some value.
    pub fn pass(&mut self, values: &[DatasetValue]) -> bool {
        let mut tests = Vec::new();
        for DatasetValue { test, .. } in values {
            if !tests.contains(&test) {
                tests.push(test);
            }
        }
        tests
            .into_iter()
            .all(|test| values.iter().filter(|it| it.test == *test).filter(|it| self.passes(it)).count() > 0)
    }

    fn passes(&mut self, DatasetValue { test, value }: &DatasetValue) -> bool {
        let new = || Changes { loaded: test.set.clone(), is_member: HashMap::default() };
        let changes = self.sets.entry(test.set.name.clone()).or_insert_with(new);
        changes.loaded.clone_from(&test.set);
        let known = changes.is_member.get_mut(value);
        if known.as_deref().map_or_else(|| test.set.get(value).is_some(), |&it| it) != test.is_member {
            return false;
        }
        match (known, self.room.checked_sub(ENTRY_BYTES + value.len())) {
            _ if !test.changes => {}
            _ if !test.set.can_hold(value) => return false,
            (Some(known), _) => *known = !test.is_member,
            (None, Some(room)) => {
                changes.is_member.insert(value.clone(), !test.is_member);
                self.room = room;
            }
            (None, None) => self.dropped += 1,
        }
        true
    }

    pub fn to_save(&self) -> Vec<SavedDataset> {
        let saved = |Changes { loaded, is_member }: &Changes| {
            let path = loaded.saved_as.clone()?;
            let values = loaded.values();
            let kept = values.iter().filter(|&value| !is_member.contains_key(value));
            let added = is_member.iter().filter_map(|(value, &is_member)| is_member.then_some(value));
            let mut lines = Vec::from_iter(kept.chain(added).map(|value| loaded.line(value) + "\n"));
            lines.sort_unstable();
            Some(SavedDataset { path, text: lines.concat() })
        };
        self.sets.values().filter_map(saved).collect()
    }
}
