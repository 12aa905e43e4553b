//! From the configuration to loaded rules and a compiled engine.

use nids::sensor::counted;
use nids::{Engine, EngineBuilder, Report, RulesBuilder, summary};

use crate::config::Config;
use crate::console;
use crate::failure::Failure;

const STARTER_RULES: &str = include_str!("../../../rules/starter.rules");

fn uses_starter_rules(config: &Config) -> bool {
    config.rules.is_empty() && config.loading.is_required && config.loading.missing.is_empty()
}

pub fn builder(config: &Config) -> RulesBuilder {
    let mut builder =
        config.rules.iter().fold(RulesBuilder::new().limits(config.rule_limits), RulesBuilder::path);
    builder = config.dataset_folder.iter().fold(builder, RulesBuilder::dataset_folder);
    builder = config.loading.configs.iter().fold(builder, RulesBuilder::config_file);
    builder = builder.indicator_files(config.loading.indicators.clone());
    if !config.loading.finds_configs {
        builder = builder.ignore_files_beside();
    }
    builder = config.selection_files.iter().fold(builder, RulesBuilder::selection_file);
    builder = config.policy.iter().fold(builder, RulesBuilder::policy);
    builder = config.disable.iter().fold(builder, RulesBuilder::disable);
    builder = config.enable.iter().fold(builder, RulesBuilder::enable);
    if config.engine.reporting.rule_text {
        builder = builder.keep_text();
    }
    if uses_starter_rules(config) {
        builder = builder.text("starter.rules", STARTER_RULES);
    } else if let Some(dialect) = config.dialect {
        builder = builder.dialect(dialect);
    }
    builder.variables_in_either_case(&config.variables)
}

pub fn engine_builder(config: &Config) -> EngineBuilder {
    let builder = config.search.apply(Engine::builder().settings(config.engine_settings()));
    let mut gpu = config.search.gpu();
    // The budget is divided at the start, so the GPU's tables must be there by then.
    gpu.background &= config.memory.is_none();
    let builder = builder.gpu(gpu);
    let builder = if config.is_live() { builder.live() } else { builder };
    if config.profile_rules || config.rule_stats.is_some() {
        builder.profile(crate::profile::clock)
    } else {
        builder
    }
}

/// Says how loading went, and whether the run can go on.
pub fn announce(config: &Config, report: &Report) -> Result<(), Failure> {
    summary::loading(report, shows_dialects(config)).into_iter().for_each(console::say);
    if report.loaded == 0 && !config.rules.is_empty() && !config.loading.is_required {
        console::warn("no rule was loaded, so there will be no alerts");
    }
    let origin = if uses_starter_rules(config) { " (the starter rules; --rules loads others)" } else { "" };
    console::say(format_args!("{}{origin}", summary::totals(report)));
    accept(config, report)
}

/// Whether nidsd had to tell the rules' dialects.
pub fn shows_dialects(config: &Config) -> bool {
    config.dialect.is_none() && !config.rules.is_empty()
}

/// Whether these rules are good enough to go on with.
pub fn accept(config: &Config, report: &Report) -> Result<(), Failure> {
    let wrong = report.skipped.iter().filter(|rule| !rule.code.is_unsupported()).count();
    let refusals = [
        (config.loading.is_required, summary::refusal_of_none(report)),
        (config.strict, summary::strict_refusal(report)),
        (
            config.loading.errors_are_fatal,
            (wrong > 0).then(|| format!("{} with errors", counted(wrong, "rule"))),
        ),
    ];
    let refusal = refusals.into_iter().find_map(|(applies, refusal)| refusal.filter(|_| applies));
    refusal.map_or(Ok(()), |reason| Err(Failure::Run(reason)))
}
