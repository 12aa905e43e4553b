//! Snort 3's rule states: `alert ( gid:1; sid:2; enable:no; )` turns another rule on or off.

use foldhash::{HashMap, HashSet};
use nidsd_types::grammar::unsigned;

use crate::blocking::Blocking;
use crate::dialect::Dialect;
use crate::keywords::is_enabled;
use crate::report::ParseError;
use crate::syntax::RuleSyntax;

/// In a passive sensor these all only alert.
const ALERTING: [&str; 5] = ["alert", "block", "drop", "reject", "rewrite"];

/// By gid and sid.
pub(crate) struct RuleStates {
    set: HashMap<(u32, u32), bool>,
    /// What the states' actions do inline.
    pub actions: HashMap<(u32, u32), Option<Blocking>>,
    /// By the rule's own `enable`, where that differs from the default.
    pub own: HashMap<(u32, u32), bool>,
    /// On by a selection, whatever their states.
    pub chosen: HashSet<(u32, u32)>,
    pub is_on_by_default: bool,
}

/// What a rule's own `enable` says.
pub(crate) fn own_state(rule: &RuleSyntax<'_>) -> Option<bool> {
    is_enabled(rule.options.iter().find(|option| option.name == "enable")?.value).ok()?
}

impl RuleStates {
    pub fn new(is_on_by_default: bool) -> Self {
        Self {
            set: HashMap::default(),
            actions: HashMap::default(),
            own: HashMap::default(),
            chosen: HashSet::default(),
            is_on_by_default,
        }
    }

    /// Records the statement if it is a rule state, and says whether it was.
    pub fn add(&mut self, rule: &RuleSyntax<'_>) -> Result<bool, ParseError> {
        let [action] = rule.header[..] else { return Ok(false) };
        let value = |name| rule.options.iter().find(|option| option.name == name).map(|option| option.value);
        let (Some(sid), Some(state)) = (value("sid"), value("enable")) else { return Ok(false) };
        if !ALERTING.contains(&action) {
            return Err(ParseError::at(rule.text, action, "a rule's state can't give it this action"));
        }
        let error_at = |part| move |reason| ParseError::at(rule.text, part, reason);
        let gid = value("gid").map_or(Ok(1), |gid| unsigned(gid).map_err(error_at(gid)))?;
        let id = (gid, unsigned(sid).map_err(error_at(sid))?);
        self.set.extend(is_enabled(state).map_err(error_at(state))?.map(|state| (id, state)));
        self.actions.insert(id, Blocking::of(action, Dialect::Snort3));
        Ok(true)
    }

    /// What a rule state says of the rule.
    pub fn state(&self, id: (u32, u32)) -> Option<bool> {
        self.set.get(&id).copied()
    }

    pub fn is_enabled(&self, id: (u32, u32)) -> bool {
        let stated = || self.state(id).or(self.own.get(&id).copied());
        self.chosen.contains(&id) || stated().unwrap_or(self.is_on_by_default)
    }
}
