use std::sync::Arc;
use std::time::Duration;

use nidsd_detect::Ruleset;
use nidsd_engine::{Budget, DetectEngine, OrderedStage, Worker};
use nidsd_rules::RangeSet;

use crate::backend::{Choices, Matchers};
use crate::{Error, Rules, Scanner, Settings};

/// The choices that go into an [`Engine`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct EngineBuilder {
    settings: Settings,
    pub(crate) search: Choices,
    explained_sid: Option<u32>,
    clock: Option<fn() -> Duration>,
}

impl EngineBuilder {
    /// What is inspected, and the limits on doing so.
    pub fn settings(self, settings: Settings) -> Self {
        Self { settings, ..self }
    }

    /// Checks this rule on all traffic, and records for [`Scanner::near_misses`] why it fails.
    pub fn explain(self, sid: u32) -> Self {
        Self { explained_sid: Some(sid), ..self }
    }

    /// Times each stage and rule for [`Scanner::profile`]. `clock` gives the time since any fixed moment.
    pub fn profile(self, clock: fn() -> Duration) -> Self {
        Self { clock: Some(clock), ..self }
    }

    /// Compiles the rules.
    pub fn build(self, rules: Rules) -> Result<Engine, Error> {
        self.draft(rules, None)?.build()
    }

    /// Not public API: the part of building that starts no thread. `previous` is a live engine whose rules
    /// these will replace in its workers.
    #[doc(hidden)]
    pub fn draft(self, Rules(loaded): Rules, previous: Option<&Engine>) -> Result<Draft, Error> {
        let previous = previous.map(|previous| &*previous.rules);
        let rules = Ruleset::compile(loaded.rules, self.search.layout, self.explained_sid, previous)?;
        Ok(Draft { choices: self, rules, home_net: loaded.home_net })
    }
}

pub struct Draft {
    choices: EngineBuilder,
    rules: Ruleset,
    home_net: RangeSet<u128>,
}

impl Draft {
    pub fn build(self) -> Result<Engine, Error> {
        let Self { choices: EngineBuilder { settings, search, clock, .. }, mut rules, home_net } = self;
        let (matchers, budget) = (Matchers::new(&rules, &search)?, Budget::new(&settings));
        if !settings.is_live() {
            rules.rule_out_reloads();
        }
        Ok(Engine { rules: Arc::new(rules), home_net, settings, clock, matchers, budget })
    }
}

/// Compiled rules. Immutable, and shared between threads.
pub struct Engine {
    rules: Arc<Ruleset>,
    home_net: RangeSet<u128>,
    settings: Settings,
    clock: Option<fn() -> Duration>,
    matchers: Matchers,
    /// For the workers of [`Self::worker`]. A scanner has one of its own.
    budget: Budget,
}

impl Engine {
    /// Starts from the defaults.
    pub fn builder() -> EngineBuilder {
        EngineBuilder::default()
    }

    /// A scanner with flows of its own, for one thread. None of the present back ends can fail here.
    pub fn scanner(&self) -> Result<Scanner, Error> {
        let worker = Worker::new(
            self.detect_engine()?,
            &self.settings,
            Budget::new(&self.settings).share(1),
            self.clock,
        );
        Ok(Scanner::new(&self.settings, worker, self.ordered_stage()))
    }

    /// The settings that it was built with.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Not public API: one of `workers` that share the memory, for a program that spreads them over threads.
    #[doc(hidden)]
    pub fn worker(&self, workers: usize) -> Result<Worker, Error> {
        Ok(Worker::new(self.detect_engine()?, &self.settings, self.budget.share(workers), self.clock))
    }

    /// Not public API.
    #[doc(hidden)]
    pub fn detect_engine(&self) -> Result<DetectEngine, Error> {
        let (backend, fallback) = self.matchers.backends()?;
        Ok(DetectEngine { rules: self.rules.clone(), home_net: self.home_net.clone(), backend, fallback })
    }

    /// Not public API.
    #[doc(hidden)]
    pub fn ordered_stage(&self) -> OrderedStage {
        OrderedStage::new(&self.settings)
    }

    /// Not public API.
    #[doc(hidden)]
    pub fn explained_rule(&self) -> Option<&nidsd_rules::Rule> {
        self.rules.watched_rule()
    }
}
