//! Chooses a dialect for a rule whose syntax allows several, from what its file and its feed show.
//!
//! Evidence is there or not. It is never counted, so one more rule of the same kind changes nothing.

use crate::dialect::{Dialect, Dialects};
use crate::keywords::Role;
use crate::syntax::RuleSyntax;

/// What a file or a feed shows of its dialect. A feed is all that one path named.
#[derive(Clone, Copy)]
pub(crate) struct Evidence {
    /// The dialects that can read every rule.
    compatible: Dialects,
    /// Each dialect that is the only one that can read some rule.
    required: Dialects,
    /// It has lines of a `snort.conf`.
    has_snort_directives: bool,
    /// It has an Emerging Threats rule in a form that the edition for Suricata gave up.
    has_et_snort_rule: bool,
    /// It lies beside the file that names Emerging Threats' edition for Snort 2.
    has_et_snort_label: bool,
    /// It has an Emerging Threats rule that only Suricata can read.
    has_et_suricata_rule: bool,
}

impl Default for Evidence {
    fn default() -> Self {
        Self {
            compatible: Dialects::ANY,
            required: Dialects::NONE,
            has_snort_directives: false,
            has_et_snort_rule: false,
            has_et_snort_label: false,
            has_et_suricata_rule: false,
        }
    }
}

impl Evidence {
    /// `possible` are the dialects that the rule's syntax allows.
    pub fn add_rule(&mut self, rule: &RuleSyntax<'_>, possible: Dialects) {
        self.compatible = self.compatible.intersection(possible);
        if possible.only().is_some() {
            self.required = self.required.union(possible);
        }
        if possible == Dialects::SURICATA {
            self.has_et_suricata_rule = self.has_et_suricata_rule || is_from_et(rule);
        } else if possible == Dialects::NOT_SNORT3 && !self.has_et_snort_rule {
            self.has_et_snort_rule = has_snort2_form(rule) && is_from_et(rule);
        }
    }

    pub fn add_snort_directive(&mut self) {
        self.has_snort_directives = true;
    }

    pub fn add_et_snort_label(&mut self) {
        self.has_et_snort_label = true;
    }

    pub fn add_file(&mut self, file: &Self) {
        self.compatible = self.compatible.intersection(file.compatible);
        self.required = self.required.union(file.required);
        self.has_snort_directives |= file.has_snort_directives;
        self.has_et_snort_rule |= file.has_et_snort_rule;
        self.has_et_suricata_rule |= file.has_et_suricata_rule;
    }

    /// No dialect reads all of it, as when several feeds were merged.
    fn is_mixed(&self) -> bool {
        self.compatible == Dialects::NONE
    }

    /// Those of a rule's dialects that can read its whole file, if any can.
    pub fn narrow(&self, possible: Dialects) -> Dialects {
        if self.is_mixed() { possible } else { possible.intersection(self.compatible) }
    }

    fn is_et_for_snort2(&self) -> bool {
        self.has_et_snort_rule && !self.has_et_suricata_rule
    }
}

fn has_metadata(rule: &RuleSyntax<'_>, key: &str) -> bool {
    let metadata = rule.options.iter().filter(|option| option.name == "metadata");
    metadata.flat_map(|option| option.value.split(',')).any(|entry| entry.trim_start().starts_with(key))
}

fn is_from_et(rule: &RuleSyntax<'_>) -> bool {
    let is_titled =
        |title: &str| ["\"ET ", "\"ETPRO ", "\"GPL "].iter().any(|prefix| title.starts_with(prefix));
    rule.options.iter().any(|option| option.name == "msg" && is_titled(option.value))
}

fn is_from_talos(rule: &RuleSyntax<'_>) -> bool {
    has_metadata(rule, "policy ") || has_metadata(rule, "ruleset community")
}

fn has_snort2_form(rule: &RuleSyntax<'_>) -> bool {
    rule.options.iter().any(|option| {
        option.keyword.is_some_and(|keyword| keyword.role == Role::HttpSelector)
            || option.name == "uricontent"
            || (option.name == "fast_pattern" && !option.value.is_empty())
    })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Choice {
    pub dialect: Dialect,
    /// The evidence leaves another dialect possible.
    pub is_ambiguous: bool,
}

/// The nearest evidence decides: the rule's syntax, then its file, then the signs of its publisher (Talos or
/// Emerging Threats), then its feed.
pub(crate) fn choose(rule: &RuleSyntax<'_>, possible: Dialects, file: &Evidence, feed: &Evidence) -> Choice {
    let certain = |dialect| Choice { dialect, is_ambiguous: false };
    let possible = file.narrow(possible);
    if let Some(dialect) = possible.only() {
        return certain(dialect);
    }
    let required = possible.intersection(if file.is_mixed() { file.required } else { feed.required });
    let may_be_snort2 = possible.contains(Dialect::Snort2);
    let is_from_talos = is_from_talos(rule);
    if is_from_talos && required.contains(Dialect::Snort3) {
        return certain(Dialect::Snort3);
    }
    let is_marked = is_from_talos
        || feed.has_snort_directives
        || file.is_et_for_snort2()
        || (feed.has_et_snort_label && !feed.has_et_suricata_rule && is_from_et(rule))
        || (feed.is_et_for_snort2() && (required == Dialects::NONE || is_from_et(rule)));
    if may_be_snort2 && is_marked {
        return certain(Dialect::Snort2);
    }
    if let Some(dialect) = required.only() {
        return Choice { dialect, is_ambiguous: feed.is_mixed() };
    }
    // Snort 2 acts on this key, but Suricata's metadata is free text, so it proves nothing.
    let likeliest = (may_be_snort2 && has_metadata(rule, "service ")).then_some(Dialect::Snort2);
    Choice { dialect: likeliest.or(possible.iter().next()).unwrap_or(Dialect::Suricata), is_ambiguous: true }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dialect::Dialect::*;
    use crate::dialect_markers::possible_dialects;
    use crate::test_rules::tcp_rule;

    const PLAIN: &str = r#"content:"a";"#;
    const SURICATA: &str = r#"content:"a"; endswith;"#;
    const SNORT3: &str = r#"content:"a", nocase;"#;

    fn evidence(rules: &[&str]) -> Evidence {
        let mut evidence = Evidence::default();
        for text in rules.iter().map(|options| tcp_rule(options)) {
            let rule = RuleSyntax::parse(&text).unwrap();
            evidence.add_rule(&rule, possible_dialects(&rule).unwrap());
        }
        evidence
    }

    #[test]
    fn a_choice_is_ambiguous_unless_the_evidence_points_one_way() {
        // The first rule of `file` is the one to be read.
        for (file, other_file, dialect, is_ambiguous) in [
            (&[PLAIN][..], &[][..], Suricata, true),
            (&["metadata:service http;"], &[], Snort2, true),
            (&["metadata:policy a;"], &[], Snort2, false),
            (&["metadata:policy a;"], &[SNORT3], Snort3, false),
            (&[PLAIN, SNORT3], &[SURICATA], Snort3, false),
            (&[PLAIN], &[SNORT3], Snort3, false),
            (&[PLAIN], &[SNORT3, SURICATA], Suricata, true),
            (&[SNORT3, SURICATA], &[], Snort3, false),
            (&[PLAIN, SNORT3, SURICATA], &[], Suricata, true),
        ] {
            let (of_file, mut of_feed) = (evidence(file), evidence(other_file));
            of_feed.add_file(&of_file);
            let text = tcp_rule(file[0]);
            let rule = RuleSyntax::parse(&text).unwrap();
            let choice = choose(&rule, possible_dialects(&rule).unwrap(), &of_file, &of_feed);
            assert_eq!(choice, Choice { dialect, is_ambiguous }, "{file:?} beside {other_file:?}");
        }
    }
}
