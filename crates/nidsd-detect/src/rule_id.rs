//! The number by which tables and flows refer to a rule.

/// A rule's place in the order in which rules are checked.
pub type RuleId = u32;
