//! Every rule of every file, commented out or not, with what choosing needs to know of it.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use nidsd_types::grammar::{list, unquoted, unsigned};

use super::lines::{Line, Stage};
use super::selector::tag;
use crate::report::{InactiveRule, Location, Report};
use crate::rule_states::{RuleStates, own_state};
use crate::saved_syntax::SavedSyntax;
use crate::source::{self, SourceFile, Statement};
use crate::statement_kind::starts_rule;
use crate::syntax::{RuleSyntax, find_sid};

/// What a rule's options say. A rule that doesn't parse has only its sid.
#[derive(Default)]
pub(super) struct Facts {
    pub gid: u32,
    pub sid: u32,
    pub rev: u32,
    /// Its class and metadata, as [`tag`]s, and a last line feed.
    pub tags: String,
    /// The flowbits and groups that it sets or clears.
    pub changes: Vec<String>,
    pub tests: Vec<String>,
    pub is_noalert: bool,
    own_state: Option<bool>,
}

impl Facts {
    pub fn of(rule: &RuleSyntax<'_>) -> Option<Self> {
        let (mut facts, mut sid) = (Self { gid: 1, own_state: own_state(rule), ..Self::default() }, None);
        for option in &rule.options {
            match option.keyword.map_or("", |_| option.name).to_ascii_lowercase().as_str() {
                "sid" => sid = unsigned(option.value).ok(),
                "gid" => facts.gid = unsigned(option.value).ok()?,
                "rev" => facts.rev = unsigned(option.value).unwrap_or(0),
                "classtype" => facts.tags += &tag("class", option.value),
                "metadata" => facts.tags.extend(list(option.value).map(|entry| tag("metadata", entry))),
                "noalert" => facts.is_noalert = true,
                "flowbits" => facts.add_flowbits(option.value),
                _ => {}
            }
        }
        facts.tags.push('\n');
        Some(Self { sid: sid?, ..facts })
    }

    fn add_flowbits(&mut self, value: &str) {
        let mut parts = list(value);
        let (command, names, group) = (parts.next(), parts.next().unwrap_or_default(), parts.next());
        let names = names.split(['|', '&']).map(|name| name.trim().to_owned());
        // A bit's name is one word, so none is mistaken for a group.
        let names = names.chain(group.map(|group| format!("group {group}")));
        match command {
            Some("set" | "setx" | "unset" | "toggle") => self.changes.extend(names),
            Some("isset" | "isnotset") => self.tests.extend(names),
            Some("noalert") => self.is_noalert = true,
            _ => {}
        }
    }
}

/// Why a rule is off.
#[derive(Clone, Copy)]
pub(super) enum Off<'a> {
    CommentedOut,
    /// By Snort 3's `enable`, a rule state or the default state.
    State,
    By(&'a Line),
}

impl Off<'_> {
    fn reason(self) -> String {
        match self {
            Self::CommentedOut => "it is commented out".into(),
            Self::State => "it has `enable:no`, or its rule state is off".into(),
            Self::By(line) if line.stage == Stage::Policy => {
                format!("it is not in the policy `{}`", line.text)
            }
            Self::By(line) => format!("it is disabled by {line}"),
        }
    }
}

pub(super) struct Entry<'a> {
    pub file: usize,
    pub statement: Statement<'a>,
    pub facts: Facts,
    is_commented: bool,
    /// It is commented out in a `*deleted.rules`, where feeds keep the rules that they have withdrawn.
    pub is_withdrawn: bool,
    /// A rule state names it, which outranks a policy.
    pub has_state: bool,
    pub off: Option<Off<'a>>,
    was_on: bool,
    /// Although it is off, a rule that is on tests this bit of its own.
    pub needed_for: Option<String>,
    pub modified_by: Option<&'a Line>,
}

/// Why a statement is lowered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// Rule states still decide whether it runs.
    AsWritten,
    Chosen,
    /// It sets its flowbits, and neither alerts nor acts.
    SetterOnly,
}

pub(crate) struct Chosen<'a> {
    pub statement: Statement<'a>,
    pub purpose: Purpose,
    /// It was commented out, so it has not counted toward its file's dialect.
    pub is_revived: bool,
    /// The last line that changed its text.
    pub modified_by: Option<Location>,
    pub saved: Option<SavedSyntax>,
}

impl<'a> Chosen<'a> {
    pub fn as_written(statement: Statement<'a>) -> Self {
        Self { statement, purpose: Purpose::AsWritten, is_revived: false, modified_by: None, saved: None }
    }
}

pub(crate) struct Catalog<'a> {
    pub(super) names: Vec<Arc<str>>,
    pub(super) entries: Vec<Entry<'a>>,
    /// By gid and sid, the places of the rules. The first has the highest `rev`, and decides for the others.
    pub(super) by_id: BTreeMap<(u32, u32), Vec<usize>>,
    /// Directives, rule states and what has no sid, each with its file.
    others: Vec<(usize, Statement<'a>)>,
    pub(super) longest: usize,
}

impl<'a> Catalog<'a> {
    /// Each file comes with its [`source::commented_rules`]. Statements longer than `longest` are not looked into.
    pub fn new(
        files: impl Iterator<Item = (&'a SourceFile, &'a [u8])>,
        mut states: RuleStates,
        longest: usize,
    ) -> Self {
        let (mut names, mut entries, mut others) = (Vec::new(), Vec::new(), Vec::new());
        for (file, (source, comments)) in files.enumerate() {
            names.push(source.name.clone());
            for (bytes, is_commented) in [(&source.bytes[..], false), (comments, true)] {
                for statement in source::statements(bytes) {
                    let is_rule = statement.text.len() <= longest && starts_rule(&statement.text);
                    match is_rule.then(|| facts(&statement.text, is_commented, &mut states)).flatten() {
                        Some(facts) => entries.push(Entry::new(file, source, statement, facts, is_commented)),
                        None if is_commented => {}
                        None => others.push((file, statement)),
                    }
                }
            }
        }
        let id = |entry: &Entry<'_>| (entry.facts.gid, entry.facts.sid);
        // A commented-out rule is mostly an old form of any other with its sid, and must not displace that.
        entries.sort_by_key(|entry| {
            (id(entry), entry.is_commented, entry.is_withdrawn, Reverse(entry.facts.rev))
        });
        entries.dedup_by(|later, first| later.is_commented && id(later) == id(first));
        let mut by_id = BTreeMap::<_, Vec<_>>::new();
        for (at, entry) in entries.iter_mut().enumerate() {
            by_id.entry(id(entry)).or_default().push(at);
            let state = states.state(id(entry));
            if !entry.is_commented && !state.or(entry.facts.own_state).unwrap_or(states.is_on_by_default) {
                entry.off = Some(Off::State);
            }
            (entry.has_state, entry.was_on) = (state.is_some(), entry.off.is_none());
        }
        Self { names, entries, by_id, others, longest }
    }

    /// Lists the rules that don't run.
    pub fn list_inactive(&self, report: &mut Report) {
        let is_inactive = |entry: &&Entry<'_>| entry.needed_for.is_none();
        let inactive = self.entries.iter().filter(is_inactive);
        report.inactive.extend(inactive.filter_map(|entry| Some(self.describe(entry, entry.off?.reason()))));
    }

    fn describe(&self, Entry { file, statement, facts, .. }: &Entry<'_>, reason: String) -> InactiveRule {
        let options = RuleSyntax::parse(&statement.text).map(|rule| rule.options).unwrap_or_default();
        let message = options.iter().find(|option| option.name == "msg").map(|option| unquoted(option.value));
        InactiveRule {
            location: statement.locate(&self.names[*file], 0),
            gid: facts.gid,
            sid: facts.sid,
            rev: facts.rev,
            message: message.unwrap_or_default().into(),
            sets: facts.changes.clone(),
            reason,
        }
    }

    /// For each file, the statements to lower, in order.
    pub fn finish(self, report: &mut Report) -> Vec<Vec<Chosen<'a>>> {
        for entry in &self.entries {
            report.modified += usize::from(entry.modified_by.is_some());
            match (entry.off, &entry.needed_for) {
                (Some(off), Some(bit)) => {
                    let reason =
                        format!("{}, but runs without alerting, for the flowbit `{bit}`", off.reason());
                    report.silenced.push(self.describe(entry, reason));
                }
                (Some(_), None) => report.turned_off += usize::from(entry.was_on),
                (None, _) => report.turned_on += usize::from(!entry.was_on),
            }
        }
        let mut files = Vec::from_iter(self.names.iter().map(|_| Vec::new()));
        self.others.into_iter().for_each(|(file, statement)| files[file].push(Chosen::as_written(statement)));
        for Entry { file, statement, is_commented, off, was_on, needed_for, modified_by, .. } in self.entries
        {
            let purpose = match off {
                None if was_on => Purpose::AsWritten,
                None => Purpose::Chosen,
                Some(_) if needed_for.is_some() => Purpose::SetterOnly,
                Some(Off::State) => Purpose::AsWritten,
                Some(_) => continue,
            };
            let modified_by = modified_by.map(|line| line.location.clone());
            files[file].push(Chosen {
                statement,
                purpose,
                is_revived: is_commented,
                modified_by,
                saved: None,
            });
        }
        files.iter_mut().for_each(|file| file.sort_by_key(|chosen| chosen.statement.line));
        files
    }
}

impl<'a> Entry<'a> {
    fn new(
        file: usize,
        source: &SourceFile,
        statement: Statement<'a>,
        facts: Facts,
        is_commented: bool,
    ) -> Self {
        let off = is_commented.then_some(Off::CommentedOut);
        let (needed_for, modified_by) = (None, None);
        Self {
            file,
            statement,
            facts,
            is_commented,
            is_withdrawn: is_commented && source.name.ends_with("deleted.rules"),
            has_state: false,
            off,
            was_on: false,
            needed_for,
            modified_by,
        }
    }
}

/// `None` for a rule state, which joins `states`, and for what has no sid.
fn facts(text: &str, is_commented: bool, states: &mut RuleStates) -> Option<Facts> {
    match RuleSyntax::parse(text) {
        Ok(rule) if is_commented && rule.header.len() == 1 => None,
        Ok(rule) if !matches!(states.add(&rule), Ok(false)) => None,
        Ok(rule) => Facts::of(&rule),
        Err(_) => Some(Facts { gid: 1, sid: find_sid(text)?, ..Facts::default() }),
    }
}
