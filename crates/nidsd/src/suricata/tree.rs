//! Suricata's settings as a tree of texts, which remembers the keys that have been read.

use std::cell::Cell;
use std::fmt::{self, Display};
use std::rc::Rc;

use crate::config::without_secret;

/// Keys are looked up one by one. Suricata's own largest mapping has about 60.
const MOST_KEYS: usize = 10_000;
pub const DEEPEST: usize = 64;

/// Where a key was set: a file and a line, or an option.
#[derive(Clone, Default)]
pub struct Place {
    pub source: Rc<str>,
    pub line: Option<u64>,
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.source)?;
        self.line.map_or(Ok(()), |line| write!(f, ":{line}"))
    }
}

/// A key. The items of a list are children named 0, 1 and so on, as `--set` names them.
#[derive(Default)]
pub struct Node {
    /// From the root, with dots between.
    pub key: String,
    pub name: String,
    pub value: Option<String>,
    pub place: Place,
    pub children: Vec<Node>,
    is_read: Cell<bool>,
}

pub fn as_flag(text: &str) -> Option<bool> {
    let is_among = |words: [&str; 4]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    let is_true = is_among(["yes", "true", "on", "1"]);
    (is_true || is_among(["no", "false", "off", "0"])).then_some(is_true)
}

pub fn too_deep(place: &Place) -> String {
    format!("{place}: keys may be nested {DEEPEST} deep at most")
}

impl Node {
    pub fn push(&mut self, name: String, place: &Place) -> Result<&mut Self, String> {
        if self.key.split('.').count() >= DEEPEST {
            return Err(too_deep(place));
        }
        let key = if self.key.is_empty() { name.clone() } else { format!("{}.{name}", self.key) };
        Ok(self.children.push_mut(Self { key, name, place: place.clone(), ..Self::default() }))
    }

    /// The node at a dotted path, which is made if it is missing.
    pub fn make(&mut self, path: &str, place: &Place) -> Result<&mut Self, String> {
        let node = path.split('.').try_fold(self, |node, name| {
            match node.children.iter().position(|child| child.name == name) {
                Some(at) => Ok(&mut node.children[at]),
                None if node.children.len() < MOST_KEYS => node.push(name.into(), place),
                None => Err(format!("{place}: a mapping may have {MOST_KEYS} keys at most")),
            }
        })?;
        node.place = place.clone();
        Ok(node)
    }

    /// Looks without counting the key as read.
    pub fn find(&self, path: &str) -> Option<&Self> {
        path.split('.').try_fold(self, |node, name| node.children.iter().find(|child| child.name == name))
    }

    /// The key at `path`, if it has a value or children. It counts as read, but its children don't.
    pub fn read(&self, path: &str) -> Option<&Self> {
        let node = self.find(path).filter(|node| node.value.is_some() || !node.children.is_empty())?;
        node.is_read.set(true);
        Some(node)
    }

    pub fn mark_all_read(&self) {
        self.is_read.set(true);
        self.children.iter().for_each(Self::mark_all_read);
    }

    pub fn is_read(&self) -> bool {
        self.is_read.get()
    }

    pub fn blame(&self, reason: impl Display) -> String {
        format!("{}: {}: {reason}", self.place, self.key)
    }

    /// Blames it for an error that starts with the key of one of our settings, which its user didn't write.
    pub fn blame_setting(&self, error: &str) -> String {
        self.blame(error.split_once(": ").map_or(error, |(_, reason)| reason))
    }

    pub fn text(&self) -> Result<&str, String> {
        self.is_read.set(true);
        let single = self.value.as_deref().filter(|_| self.children.is_empty());
        single.ok_or_else(|| self.blame("expected a single value"))
    }

    pub fn text_at(&self, path: &str) -> Result<Option<&str>, String> {
        self.read(path).map(Self::text).transpose()
    }

    pub fn flag(&self) -> Result<bool, String> {
        let text = self.text()?;
        as_flag(text).ok_or_else(|| self.blame(format_args!("expected yes or no, found `{text}`")))
    }

    pub fn flag_at(&self, path: &str) -> Result<Option<bool>, String> {
        self.read(path).map(Self::flag).transpose()
    }

    /// The items of a list. A single value is a list of one.
    pub fn items(&self) -> &[Self] {
        if self.children.is_empty() && self.value.is_some() {
            std::slice::from_ref(self)
        } else {
            &self.children
        }
    }

    pub fn texts(&self) -> Result<Vec<&str>, String> {
        self.items().iter().map(Self::text).collect()
    }

    pub fn items_at(&self, path: &str) -> &[Self] {
        self.read(path).map_or(&[], Self::items)
    }

    /// For an item such as `- alert` or `- alert: {payload: yes}`, its name and the node that holds its options.
    pub fn section(&self) -> Option<(&str, &Self)> {
        let name = self.value.as_deref().or_else(|| Some(&self.children.first()?.name))?;
        let options = self.find(name).unwrap_or(self);
        self.is_read.set(true);
        Some((name, options))
    }

    /// Every key below it with its value, as `--dump-config` prints them.
    pub fn flatten(&self, pairs: &mut Vec<(String, Option<String>)>) {
        for child in &self.children {
            let value = child.value.as_deref().map(|value| without_secret(&child.key, value));
            pairs.push((child.key.clone(), value));
            child.flatten(pairs);
        }
    }
}
