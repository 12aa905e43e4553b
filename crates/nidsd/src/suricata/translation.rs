//! A translation in progress: the tree that is read, and the settings that are written.

use std::fmt::Display;

use toml::Value;

use super::tree::{Node, as_flag};
use super::unread;
use crate::config::{Config, Unsupported, without_secret};

pub type Outcome = Result<(), String>;

/// How a value of Suricata's is read.
#[derive(Clone, Copy)]
pub enum Kind {
    /// A word, a path, a number or a size.
    Text,
    Flag,
}

pub struct Translation<'a> {
    pub root: &'a Node,
    pub config: Config,
}

impl Translation<'_> {
    /// Sets one of nidsd's settings. A wrong value is blamed on `node`.
    pub fn set(&mut self, key: &str, value: impl Into<Value>, node: &Node) -> Outcome {
        self.config.set(key, &value.into()).map_err(|error| node.blame_setting(&error))
    }

    /// Copies the keys under `section` that have a setting of the same meaning. Each row gives Suricata's key, then ours.
    pub fn copy(&mut self, section: &Node, rows: &[(&str, Kind, &str)]) -> Outcome {
        for (theirs, kind, ours) in rows {
            match (section.read(theirs), kind) {
                (Some(node), Kind::Text) => self.set(ours, node.text()?, node)?,
                (Some(node), Kind::Flag) => self.set(ours, node.flag()?, node)?,
                (None, _) => {}
            }
        }
        Ok(())
    }

    /// Lists a key, with all that is under it, as unsupported.
    pub fn refuse(&mut self, node: &Node, reason: impl Display) {
        node.mark_all_read();
        self.list(node, Some(reason.to_string()));
    }

    fn list(&mut self, node: &Node, reason: Option<String>) {
        let key = match &node.value {
            Some(value) if node.children.is_empty() => {
                format!("{} = {}", node.key, without_secret(&node.key, value))
            }
            _ => node.key.clone(),
        };
        self.config.unsupported.push(Unsupported { place: node.place.to_string(), key, reason });
    }

    /// nidsd's own settings may stand under `nidsd`, a key that Suricata passes over.
    pub fn own_settings(&mut self, node: &Node) -> Outcome {
        let key = node.key.strip_prefix("nidsd.").unwrap_or_default();
        match node.children.first() {
            Some(first) if first.name != "0" => {
                node.children.iter().try_for_each(|child| self.own_settings(child))
            }
            Some(_) => self.set(key, Vec::from_iter(node.texts()?.into_iter().map(typed)), node),
            None if node.value.is_some() => self.set(key, typed(node.text()?), node),
            None => Ok(()),
        }
    }

    pub fn finish(mut self) -> Config {
        self.accept_policies();
        let mut unread = Vec::new();
        unread::collect(self.root, &mut unread);
        unread.into_iter().for_each(|node| self.list(node, None));
        self.root.flatten(&mut self.config.original);
        self.config
    }
}

fn typed(text: &str) -> Value {
    let flag = || as_flag(text).map(Value::from);
    text.parse::<i64>().ok().map(Value::from).or_else(flag).unwrap_or_else(|| text.into())
}

/// A count, or a size such as `1mb` or `100 KiB`.
pub fn number(node: &Node) -> Result<u64, String> {
    crate::config::number(&node.text()?.into()).map_err(|reason| node.blame(reason))
}

pub fn number_at(section: &Node, path: &str) -> Result<Option<u64>, String> {
    section.read(path).map(number).transpose()
}
