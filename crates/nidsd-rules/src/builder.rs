//! The rule under construction, which each keyword adds to.

use std::sync::Arc;

use nidsd_protocols::Buffer;
use nidsd_types::grammar::signed;
use nidsd_types::{Directions, RangeSet, Signature};

use crate::check::{Check, Content, RegexValidator, Value};
use crate::classification::Classes;
use crate::datasets::Datasets;
use crate::dialect::Dialect;
use crate::header::ParsedHeader;
use crate::report::Location;
use crate::rule::{Condition, Fact, Input, Rule, Scope, Section};
use crate::source::SourceFile;

/// The outcome of lowering an option. An error is the reason why the rule is skipped.
pub(crate) type Lowered<T = ()> = Result<T, String>;

/// What lowering needs from beyond the rule's text.
pub(crate) struct LoadContext<'a> {
    pub classes: &'a Classes,
    pub datasets: &'a mut Datasets,
    pub file: &'a SourceFile,
    pub is_latin1: bool,
    pub validate_regex: RegexValidator,
}

/// What the report should say about a rule that loads.
#[derive(Default)]
pub(crate) struct Warnings {
    /// The keywords that were accepted but are not acted on.
    pub not_applied: Vec<&'static str>,
    pub unknown_class: Option<String>,
    pub message: Option<String>,
}

/// What a [`Builder`] gives once it has had every option.
pub(crate) struct BuiltRule {
    pub rule: Rule,
    pub header: ParsedHeader,
    pub warnings: Warnings,
    pub is_disabled: bool,
}

/// A check, and the section that it will join. A later `http_uri` may still move it to another.
struct Step {
    section: usize,
    check: Check,
}

pub(crate) struct Builder<'a> {
    pub rule: Rule,
    pub signature: Signature,
    /// The values of all `metadata` options, with commas between them.
    pub metadata: String,
    pub header: ParsedHeader,
    pub context: LoadContext<'a>,
    pub warnings: Warnings,
    /// By Snort 3's `enable`.
    pub is_disabled: bool,
    pub has_sid: bool,
    pub priority: Option<u8>,
    steps: Vec<Step>,
    /// The section that a sticky keyword chose.
    sticky: Option<usize>,
    /// Every buffer that a sticky keyword has chosen.
    selected: Vec<Buffer>,
    last_content: Option<usize>,
    /// Sections that stand for `base64_data`, each with the step that decodes it.
    decoded: Vec<(usize, usize)>,
    variables: Vec<String>,
}

impl<'a> Builder<'a> {
    pub fn new(header: ParsedHeader, dialect: Dialect, location: Location, context: LoadContext<'a>) -> Self {
        let mut signature = Signature::default();
        signature.gid = 1;
        signature.severity = if dialect == Dialect::Suricata { 3 } else { 0 };
        let rule = Rule {
            signature: Arc::default(),
            location,
            dialect,
            action: header.action,
            blocking: header.blocking,
            mark: None,
            alerts: header.alerts,
            header: header.header.clone(),
            directions: Directions::BOTH,
            apps: header.apps,
            services: None,
            scope: Scope::Packet,
            conditions: Vec::from_iter(
                header.ip_version.map(|v| Condition { fact: Fact::IpVersion, values: RangeSet::one(v) }),
            ),
            sections: Vec::new(),
            flow_tests: Vec::new(),
            flow_updates: Vec::new(),
            host_bits: Vec::new(),
            rate_limits: Vec::new(),
            rate_filters: Vec::new(),
            suppressions: Vec::new(),
            tags: Vec::new(),
            captures: Vec::new(),
            stops_logging: false,
            file_store: None,
        };
        Self {
            rule,
            signature,
            metadata: String::new(),
            header,
            context,
            warnings: Warnings::default(),
            is_disabled: false,
            has_sid: false,
            priority: None,
            steps: Vec::new(),
            sticky: None,
            selected: Vec::new(),
            last_content: None,
            decoded: Vec::new(),
            variables: Vec::new(),
        }
    }

    pub fn dialect(&self) -> Dialect {
        self.rule.dialect
    }

    pub fn require(&mut self, fact: Fact, values: RangeSet<u64>) -> Lowered {
        // Most rules have one.
        self.rule.conditions.reserve_exact(usize::from(self.rule.conditions.is_empty()));
        self.rule.conditions.push(Condition { fact, values });
        Ok(())
    }

    /// The latest section on `input` that is neither transformed nor decoded, or a new one.
    fn section_for(&mut self, input: Input) -> usize {
        let is_plain = |(at, section): &(usize, &Section)| {
            section.input == input
                && (input.buffer().is_some() || section.checks.is_empty())
                && section.transforms.is_empty()
                && self.decoded.iter().all(|(decoded, _)| decoded != at)
        };
        let found = self.rule.sections.iter().enumerate().rfind(is_plain).map(|(at, _)| at);
        found.unwrap_or_else(|| self.new_section(input))
    }

    fn new_section(&mut self, input: Input) -> usize {
        self.rule.sections.push(Section::new(input));
        self.rule.sections.len() - 1
    }

    /// Makes `input` the buffer of the checks that follow, with the cursor at its start.
    pub fn select(&mut self, input: Input) -> &mut Section {
        if let Input::Buffer(buffer) = input {
            self.selected.push(buffer);
        }
        let section = self.new_section(input);
        (self.sticky, self.last_content) = (Some(section), None);
        &mut self.rule.sections[section]
    }

    /// Suricata's `pkt_data`, which returns to the payload where the cursor was left.
    pub fn resume_payload(&mut self) {
        (self.sticky, self.last_content) = (None, None);
    }

    pub fn select_decoded(&mut self) -> Lowered {
        let step = self.steps.iter().rposition(|step| matches!(step.check, Check::Base64 { .. }));
        let step = step.ok_or("it needs a base64_decode before it")?;
        self.select(self.rule.sections[self.steps[step].section].input);
        self.decoded.push((self.rule.sections.len() - 1, step));
        Ok(())
    }

    /// The section that a transform applies to. After a check, it is a new section on the same buffer.
    pub fn section_to_transform(&mut self) -> Lowered<&mut Section> {
        if let Some(used) = self.sticky.filter(|&at| self.steps.iter().any(|step| step.section == at))
            && self.decoded.iter().all(|decoded| decoded.0 != used)
        {
            let Section { input, side, .. } = self.rule.sections[used];
            self.select(input).side = side;
        }
        self.unused_selection()
    }

    /// The sticky section, if no check has been put on it yet.
    pub fn unused_selection(&mut self) -> Lowered<&mut Section> {
        let is_unused = |&at: &usize| {
            self.steps.iter().all(|step| step.section != at) && self.decoded.iter().all(|d| d.0 != at)
        };
        let section =
            self.sticky.filter(is_unused).ok_or("it must come straight after a buffer's keyword")?;
        Ok(&mut self.rule.sections[section])
    }

    /// Adds a check to the current buffer.
    pub fn push(&mut self, check: Check) -> Lowered {
        // A relative check follows the match before it, even into an HTTP buffer. In Snort 2, a match in the
        // payload comes first.
        let has_payload_cursor =
            || self.steps.iter().any(|step| self.rule.sections[step.section].input == Input::Payload);
        let may_follow = self.dialect() == Dialect::Suricata
            || (self.dialect() == Dialect::Snort2 && !has_payload_cursor());
        let follows = may_follow && check.is_relative() && !matches!(check, Check::Content(_));
        let previous = self.steps.last().filter(|_| follows).map(|step| step.section);
        let section = self.sticky.or(previous).unwrap_or_else(|| self.section_for(Input::Payload));
        if matches!(check, Check::Content(_)) {
            self.last_content = Some(self.steps.len());
        }
        self.steps.push(Step { section, check });
        Ok(())
    }

    /// Adds a check to a buffer without selecting it, as `uricontent` and `pcre`'s flags do.
    pub fn push_to(&mut self, input: Input, check: Check) -> Lowered {
        self.push(check)?;
        self.move_step(self.steps.len() - 1, input);
        Ok(())
    }

    /// Adds checks that stand alone, as `dns.rcode` does.
    pub fn add_section(&mut self, buffer: Buffer, checks: Vec<Check>) -> &mut Section {
        let section = self.new_section(Input::Buffer(buffer));
        self.rule.sections[section].checks = checks;
        &mut self.rule.sections[section]
    }

    /// Adds a check of the payload that leaves the cursor where it is.
    pub fn add_payload_section(&mut self, check: Check) {
        self.rule.sections.push(Section { checks: vec![check], ..Section::new(Input::Payload) });
    }

    /// The input of the check that was added last.
    pub fn last_input(&self) -> Option<Input> {
        Some(self.rule.sections[self.steps.last()?.section].input)
    }

    pub fn last_content(&mut self) -> Lowered<&mut Content> {
        match self.last_content.map(|step| &mut self.steps[step].check) {
            Some(Check::Content(content)) => Ok(content),
            _ => Err("it needs a content before it".into()),
        }
    }

    pub fn move_last_content(&mut self, input: Input) -> Lowered {
        self.move_step(self.last_content.ok_or("it needs a content before it")?, input);
        Ok(())
    }

    fn move_step(&mut self, step: usize, input: Input) {
        if self.rule.sections[self.steps[step].section].input != input {
            self.steps[step].section = self.section_for(input);
        }
    }

    pub fn define_variable(&mut self, name: &str) -> Lowered<u8> {
        if self.variables.len() == Value::MOST_VARIABLES {
            return Err(format!("a rule can define {} variables at most", Value::MOST_VARIABLES));
        }
        self.variables.push(name.to_owned());
        Ok(self.variables.len() as u8 - 1)
    }

    /// A number, or the name of a variable that an earlier option defined.
    pub fn value(&self, text: &str) -> Lowered<Value> {
        let text = text.trim().trim_matches('"');
        match self.variables.iter().rposition(|name| name == text) {
            Some(variable) => Ok(Value::Variable(variable as u8)),
            None => signed(text).map(Value::Constant),
        }
    }

    pub fn finish(mut self) -> Lowered<BuiltRule> {
        if !self.has_sid {
            return Err("the rule has no sid".into());
        }
        self.check_selections()?;
        self.assemble_sections()?;
        self.signature.severity = self.priority.unwrap_or(self.signature.severity);
        self.signature.add_metadata(&self.metadata);
        self.rule.signature = Arc::new(self.signature);
        Ok(BuiltRule {
            rule: self.rule,
            header: self.header,
            warnings: self.warnings,
            is_disabled: self.is_disabled,
        })
    }

    /// Refuses a sticky buffer with no check after it. Its author most likely meant it to modify the content
    /// before it, which would search the payload instead.
    fn check_selections(&self) -> Lowered {
        let sections = &self.rule.sections;
        let is_used = |input| {
            self.steps.iter().any(|step| sections[step.section].input == input)
                || sections
                    .iter()
                    .any(|it| it.input == input && (it.passes_if_absent || !it.checks.is_empty()))
        };
        match self.selected.iter().find(|&&buffer| !is_used(Input::Buffer(buffer))) {
            Some(_) if self.dialect() == Dialect::Suricata => {
                Err("a sticky buffer has no match after it; it goes before its content".into())
            }
            _ => Ok(()),
        }
    }

    fn assemble_sections(&mut self) -> Lowered {
        let sections = &mut self.rule.sections;
        // Backwards, so that a decoded section is whole before its base64_decode is reached.
        while let Some(Step { section, mut check }) = self.steps.pop() {
            if let Check::Content(Content { bytes, length: Some(Value::Constant(length)), .. }) = &check
                && *length < bytes.len() as i64
            {
                return Err(format!(
                    "a content of {} bytes can't fit in its depth or within of {length}",
                    bytes.len()
                ));
            }
            if let Check::Base64 { then, .. } = &mut check {
                for &(decoded, _) in self.decoded.iter().filter(|&&(_, step)| step == self.steps.len()) {
                    then.append(&mut sections[decoded].checks);
                }
            }
            sections[section].checks.insert(0, check);
        }
        sections.retain(|section| !section.checks.is_empty() || section.passes_if_absent);
        sections.iter_mut().for_each(|section| section.checks.shrink_to_fit());
        sections.shrink_to_fit();
        Ok(())
    }
}
