//! Lowers one rule: gives each option to its keyword, then infers what follows from them together.

use std::sync::LazyLock;

use crate::builder::{Builder, BuiltRule, LoadContext};
use crate::dialect::Dialect;
use crate::header::ParsedHeader;
use crate::infer::infer;
use crate::keywords;
use crate::report::{Location, ParseError};
use crate::suggest::{did_you_mean, nearest};
use crate::syntax::{RuleOption, RuleSyntax};

/// Keeps the checker's recursion shallow. Real rules have a few dozen options.
const MOST_OPTIONS: usize = 1000;

pub(crate) fn lower_options(
    syntax: &RuleSyntax<'_>,
    header: ParsedHeader,
    dialect: Dialect,
    location: Location,
    context: LoadContext<'_>,
) -> Result<BuiltRule, ParseError> {
    let RuleSyntax { text, options, .. } = syntax;
    if options.len() > MOST_OPTIONS {
        return Err(ParseError::at(text, text, format!("the rule has more than {MOST_OPTIONS} options")));
    }
    let mut builder = Builder::new(header, dialect, location, context);
    // `requires` goes first: a rule for a newer engine is skipped for that, not for its unknown keywords.
    let is_requirement = |option: &&RuleOption<'_>| option.name == "requires";
    for option in options.iter().filter(is_requirement).chain(options.iter().filter(|o| !is_requirement(o))) {
        let keyword = option.keyword.ok_or_else(|| syntax.option_error(option, why_unknown(option.name)))?;
        (keyword.lower)(&mut builder, option.value)
            .map_err(|reason| syntax.option_error(option, format!("{}: {reason}", option.name)))?;
    }
    let error = |reason| ParseError::at(text, text.trim_start(), reason);
    let mut built = builder.finish().map_err(error)?;
    infer(&mut built.rule, &built.header).map_err(error)?;
    Ok(built)
}

/// Two slips away there may be a real keyword that nidsd lacks, so only one slip counts as a misspelling.
fn why_unknown(name: &str) -> String {
    static NAMES: LazyLock<Vec<&str>> =
        LazyLock::new(|| keywords::keywords().into_iter().flat_map(|keyword| keyword.names).collect());
    if let Some(reason) = keywords::why_unsupported(name) {
        return reason;
    }
    match nearest(name, NAMES.iter().copied()).filter(|_| name.len() > 4) {
        Some((1, meant)) => format!("the keyword `{name}` is misspelt{}", did_you_mean(name, [meant])),
        near => {
            let hint = did_you_mean(name, near.map(|(_, meant)| meant));
            format!("the keyword `{name}` is not supported (`nidsd keywords` lists those that are){hint}")
        }
    }
}
