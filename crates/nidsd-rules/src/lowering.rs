//! The second pass of loading: statements into rules, and which of those stay in force.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashSet};

use crate::alert_filters::{self, AlertFilter};
use crate::builder::{BuiltRule, LoadContext, Warnings};
use crate::code::Code;
use crate::datasets::Datasets;
use crate::definitions::Definitions;
use crate::dialect::Dialect;
use crate::dialect_markers::possible_dialects;
use crate::evidence::{self, Choice, Evidence};
use crate::header::HeaderParser;
use crate::lint;
use crate::loader::LoadOptions;
use crate::options::lower_options;
use crate::report::{Diagnostic, Location, ParseError, Report};
use crate::rule::{Action, Rule};
use crate::rule_states::{RuleStates, own_state};
use crate::saved_syntax::SavedSyntax;
use crate::selection::{Chosen, Purpose};
use crate::source::{SourceFile, Statement};
use crate::statement_kind::{SNORT_DIRECTIVES, first_word, starts_rule};
use crate::suggest::{MOST_COMPARED, did_you_mean};
use crate::syntax::{RuleSyntax, find_sid};
use crate::unknown_state::SkippedSetters;

/// A file, with what decides the dialect of its rules.
pub(crate) struct FileContext<'a> {
    pub file: &'a SourceFile,
    /// Its place among the report's sources.
    pub feed: usize,
    pub dialect: Option<Dialect>,
    /// The file's, then the feed's.
    pub evidence: [Evidence; 2],
}

pub(crate) struct Lowering<'a> {
    options: &'a LoadOptions,
    definitions: &'a Definitions,
    /// Each signature gets its rule's text.
    pub keeps_text: bool,
    pub report: Report,
    headers: HeaderParser,
    datasets: Datasets,
    rules: Vec<Rule>,
    /// By gid and sid, the rule's place and the hash of its text.
    by_id: HashMap<(u32, u32), (usize, u64)>,
    filters: Vec<AlertFilter>,
    states: RuleStates,
    metadata: HashSet<Arc<str>>,
    unknown_classes: HashSet<String>,
    skipped_setters: SkippedSetters,
    /// Warnings on dialects. They may be many, so they go last.
    ambiguities: Report,
    links: String,
}

impl<'a> Lowering<'a> {
    pub fn new(
        options: &'a LoadOptions,
        definitions: &'a Definitions,
        datasets: Datasets,
        report: Report,
    ) -> Self {
        let mut lowering = Self {
            options,
            definitions,
            keeps_text: false,
            report,
            headers: HeaderParser::default(),
            datasets,
            rules: Vec::new(),
            by_id: HashMap::default(),
            filters: Vec::new(),
            states: RuleStates::new(definitions.is_on_by_default),
            metadata: HashSet::default(),
            unknown_classes: HashSet::default(),
            skipped_setters: SkippedSetters::default(),
            ambiguities: Report::default(),
            links: String::new(),
        };
        for line in &definitions.filters {
            if let Err(reason) = lowering.add_filter(line.word, &line.arguments, line.location.clone()) {
                let skipped =
                    || Diagnostic::new(Code::of_error(&reason), line.location.clone(), None, reason);
                lowering.report.add(|report| &mut report.skipped, skipped);
            }
        }
        lowering
    }

    /// Rules are large, so a list of them that grew step by step would take three times the memory.
    pub fn reserve(&mut self, rules: usize) {
        self.rules.reserve(rules);
        self.by_id.reserve(rules);
    }

    pub fn add_file<'f>(&mut self, context: &FileContext<'_>, statements: impl Iterator<Item = Chosen<'f>>) {
        let (&FileContext { file, feed, .. }, longest) = (context, self.definitions.variables.limits.size);
        for Chosen { statement, purpose, modified_by, saved, .. } in statements {
            let outcome = match starts_rule(&statement.text) {
                _ if statement.text.len() > longest => Err(ParseError {
                    offset: 0,
                    reason: format!("it is longer than {longest} bytes (rule.max-size)"),
                }),
                true => self.add_rule(&statement, saved, purpose, context).map(|choice| {
                    choice.inspect(|choice| {
                        self.report.sources[feed].count(choice.dialect, choice.is_ambiguous)
                    });
                }),
                false => self.add_directive(&statement, file),
            };
            if let Err(ParseError { offset, reason }) = outcome {
                let (location, text) = (statement.locate(&file.name, offset), &statement.text);
                let reason = match &modified_by {
                    Some(Location { file, line, .. }) => format!("{reason} (as modified by {file}:{line})"),
                    None => reason,
                };
                let skipped = || Diagnostic {
                    related: modified_by,
                    text: if starts_rule(text) { text.trim().into() } else { String::new() },
                    ..Diagnostic::new(Code::of_error(&reason), location, find_sid(text), reason)
                };
                self.report.add(|report| &mut report.skipped, skipped);
                self.skipped_setters.add(&statement.text);
            }
        }
    }

    pub fn finish(self) -> (Vec<Rule>, Report, Datasets) {
        let Self { mut rules, mut report, filters, states, datasets, skipped_setters, ambiguities, .. } =
            self;
        let all = rules.len();
        rules.retain(|rule| states.is_enabled((rule.signature.gid, rule.signature.sid)));
        if rules.len() < all {
            report.not_applied.insert("rules with enable:no".into(), all - rules.len());
        }
        for rule in rules.iter_mut().filter(|rule| !states.actions.is_empty() && rule.alerts) {
            if let Some(&blocking) = states.actions.get(&(rule.signature.gid, rule.signature.sid)) {
                rule.blocking = blocking;
            }
        }
        if datasets.sets.values().any(|set| set.is_changed()) {
            let decides_flow =
                |rule: &Rule| rule.action <= Action::PassPacket || !rule.flow_updates.is_empty();
            for rule in rules.extract_if(.., |rule| decides_flow(rule) && rule.tests_changing_dataset()) {
                let reason = "a dataset that rules change spans flows, so it can't decide flowbits or `pass`";
                report.skipped.push(rule.diagnose(Code::Unsupported, reason.into()));
            }
        }
        let mut is_kept = vec![true; rules.len()];
        for (at, reason) in skipped_setters.find_unreliable(&mut rules) {
            is_kept[at] = false;
            report.held_back += 1;
            report.skipped.push(rules[at].diagnose(Code::SetterSkipped, reason));
        }
        let mut is_kept = is_kept.into_iter();
        rules.retain(|_| is_kept.next() == Some(true));
        let warnings = alert_filters::apply(&filters, &mut rules).into_iter().chain(ambiguities.warnings);
        warnings.for_each(|warning| report.warn(warning));
        report.unlisted += ambiguities.unlisted;
        report.sources.retain(|source| !source.dialects.is_empty());
        report.loaded = rules.len();
        (rules, report, datasets)
    }

    fn add_directive(&mut self, statement: &Statement<'_>, file: &SourceFile) -> Result<(), ParseError> {
        let text = &*statement.text;
        match first_word(text) {
            ("var" | "ipvar" | "portvar" | "include", _) => {}
            ("config", setting)
                if setting.starts_with("classification") || setting.starts_with("reference") => {}
            (word @ ("suppress" | "threshold" | "event_filter" | "rate_filter"), arguments) => self
                .add_filter(word, arguments, statement.locate(&file.name, 0))
                .map_err(|reason| ParseError::at(text, word, reason))?,
            (word, _) if SNORT_DIRECTIVES.contains(&word) => {
                *self.report.not_applied.entry(word.into()).or_default() += 1
            }
            (word, _) => {
                // A link in a feed can lead to any file, so only what may be a mistyped action is shown.
                let reason = match word.len() <= 12 && word.bytes().all(|byte| byte.is_ascii_alphabetic()) {
                    true => format!("expected a rule's action, such as `alert`, found `{word}`"),
                    false if text.contains('\0') => "it has zero bytes; save the file as UTF-8".into(),
                    false => "expected a rule's action, such as `alert`".into(),
                };
                return Err(ParseError::at(text, text.trim_start(), reason));
            }
        }
        Ok(())
    }

    fn add_filter(&mut self, word: &str, arguments: &str, location: Location) -> Result<(), String> {
        let filter = AlertFilter::parse(
            word,
            arguments,
            location,
            &self.definitions.variables,
            &mut self.headers.lists,
        );
        self.filters.push(filter.map_err(|reason| format!("{word}: {reason}"))?);
        Ok(())
    }

    /// Returns the dialect that the rule was read in, or `None` if it only sets another rule's state.
    fn add_rule(
        &mut self,
        statement: &Statement<'_>,
        saved: Option<SavedSyntax>,
        purpose: Purpose,
        &FileContext { file, dialect, evidence: [ref of_file, ref of_feed], .. }: &FileContext<'_>,
    ) -> Result<Option<Choice>, ParseError> {
        let (syntax, possible) = match saved {
            Some(saved) => (saved.restore(&statement.text), Some(saved.dialects)),
            None => (RuleSyntax::parse(&statement.text)?, None),
        };
        if self.states.add(&syntax)? {
            return Ok(None);
        }
        let (choice, alternatives) = match dialect {
            Some(dialect) => (Choice { dialect, is_ambiguous: false }, None),
            None => {
                let possible = possible.map_or_else(|| possible_dialects(&syntax), Ok)?;
                let choice = evidence::choose(&syntax, possible, of_file, of_feed);
                (choice, choice.is_ambiguous.then(|| of_file.narrow(possible)))
            }
        };
        let mut read_as = |dialect, validate_regex| {
            let header =
                self.headers.parse(syntax.text, &syntax.header, dialect, &self.definitions.variables)?;
            let context = LoadContext {
                classes: &self.definitions.classes,
                datasets: &mut self.datasets,
                file,
                is_latin1: statement.is_latin1,
                validate_regex,
            };
            lower_options(&syntax, header, dialect, statement.locate(&file.name, 0), context)
        };
        let BuiltRule { mut rule, warnings, is_disabled, .. } =
            read_as(choice.dialect, self.options.validate_regex)?;
        let mut others =
            alternatives.into_iter().flat_map(|all| all.iter()).filter(|&other| other != rule.dialect);
        let difference = others.find_map(|other| {
            Some((other, lint::difference(&rule, &read_as(other, |_| Ok(())).ok()?.rule)?))
        });
        if let Some((other, what)) = difference {
            let reason = format!(
                "read as {}, but nothing rules out {other}, which differs in {what}; --dialect chooses",
                rule.dialect
            );
            self.ambiguities
                .add(|report| &mut report.warnings, || rule.diagnose(Code::AmbiguousDialect, reason));
        }
        for ParseError { offset, reason } in &syntax.repairs {
            let reason = format!("{reason}; it is read as if there were one");
            let location = statement.locate(&file.name, *offset);
            self.report.warn(Diagnostic { location, ..rule.diagnose(Code::MissingSemicolon, reason) });
        }
        if let Some(ParseError { offset, reason }) =
            self.options.lint.then(|| lint::invisible_character(&syntax)).flatten()
        {
            let location = statement.locate(&file.name, offset);
            self.report.lint(Diagnostic { location, ..rule.diagnose(Code::InvisibleCharacter, reason) });
        }
        let id = (rule.signature.gid, rule.signature.sid);
        if purpose != Purpose::AsWritten {
            self.states.chosen.insert(id);
        } else if is_disabled || !self.states.is_on_by_default {
            self.states.own.extend(own_state(&syntax).map(|is_on| (id, is_on)));
        }
        if purpose == Purpose::SetterOnly {
            (rule.alerts, rule.action, rule.blocking) = (false, Action::Alert, None);
        }
        for (action, lacking) in
            [("react", "the block page of react rules"), ("rewrite", "the changes of rewrite rules")]
        {
            if syntax.header[0].eq_ignore_ascii_case(action) {
                *self.report.not_applied.entry(lacking.into()).or_default() += 1;
            }
        }
        self.complete_signature(&mut rule, &syntax);
        self.report_warnings(&rule, warnings);
        self.keep(rule, text_hash(&syntax));
        Ok(Some(choice))
    }

    fn complete_signature(&mut self, rule: &mut Rule, syntax: &RuleSyntax<'_>) {
        let Some(signature) = Arc::get_mut(&mut rule.signature) else { return };
        signature.share_metadata(&mut self.metadata);
        signature.text = self.keeps_text.then(|| syntax.text.trim().into());
        self.links.clear();
        for option in syntax.options.iter().filter(|option| option.name == "reference") {
            self.links.extend(self.definitions.references.link(option.value).into_iter().chain(["\n"]));
        }
        // All at once, which saves an allocation for each.
        if let Some(links) = self.links.strip_suffix('\n') {
            signature.add_reference(links);
        }
    }

    fn report_warnings(&mut self, rule: &Rule, warnings: Warnings) {
        warnings
            .message
            .into_iter()
            .for_each(|reason| self.report.warn(rule.diagnose(Code::DoubtfulOption, reason)));
        for keyword in warnings.not_applied {
            *self.report.not_applied.entry(keyword.into()).or_default() += 1;
        }
        if let Some(class) = warnings.unknown_class.filter(|class| self.unknown_classes.insert(class.clone()))
        {
            let reason = format!(
                "the classtype `{class}` is unknown; a classification.config beside the rules can define it{}",
                did_you_mean(&class, self.definitions.classes.names().take(MOST_COMPARED))
            );
            self.report.warn(rule.diagnose(Code::UnknownClass, reason));
        }
    }

    /// Adds a rule. Of two with one gid and sid the higher `rev` stays; in a tie the earlier does, unless the
    /// later is Snort 3's.
    fn keep(&mut self, mut rule: Rule, text: u64) {
        let id = (rule.signature.gid, rule.signature.sid);
        let (at, kept_text) = self.by_id.entry(id).or_insert((self.rules.len(), text));
        let Some(kept) = self.rules.get_mut(*at) else { return self.rules.push(rule) };
        let is_tie = rule.signature.rev == kept.signature.rev;
        let is_conflict = is_tie && text != *kept_text;
        if rule.signature.rev > kept.signature.rev || (is_tie && rule.dialect == Dialect::Snort3) {
            std::mem::swap(kept, &mut rule);
            *kept_text = text;
        }
        let (Location { file, line, .. }, rev) = (&kept.location, rule.signature.rev);
        let reason = format!("rev {rev} gives way to rev {} at {file}:{line}", kept.signature.rev);
        let diagnose =
            |code, reason| Diagnostic { related: Some(kept.location.clone()), ..rule.diagnose(code, reason) };
        self.report.add(|report| &mut report.duplicates, || diagnose(Code::Duplicate, reason));
        if is_conflict {
            let reason = format!(
                "it is dropped, since a different rule at {file}:{line} has the same sid and rev; give one a new sid"
            );
            self.report.conflicts += 1;
            self.report.warn(diagnose(Code::SidCollision, reason));
        } else if self.options.lint && rule.signature.message != kept.signature.message {
            let reason = format!(
                "it is dropped, since a rule with another msg at {file}:{line} has the same sid; give one a new sid"
            );
            self.report.lint(diagnose(Code::SidCollision, reason));
        }
    }
}

/// The same for texts that differ only in the space between words and options.
fn text_hash(rule: &RuleSyntax<'_>) -> u64 {
    let mut hasher = FixedState::default().build_hasher();
    rule.header.hash(&mut hasher);
    rule.options.iter().for_each(|option| (option.name, option.value).hash(&mut hasher));
    hasher.finish()
}
