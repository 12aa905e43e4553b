//! What searches the fast patterns.

use nids::{Backend, EngineBuilder, Layout};

use super::table::settings;
use super::value::choices;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Search {
    pub backend: Option<Backend>,
    pub layout: Layout,
}

impl Search {
    pub fn apply(&self, builder: EngineBuilder) -> EngineBuilder {
        builder.layout(self.layout).backend(self.backend.unwrap_or_default())
    }
}

settings! {
    "backend" search.backend "What searches the fast patterns: auto, cpu or cuda.";
    "layout" search.layout "The layout of the Aho-Corasick tables: auto, full or compact.";
    "batch-bytes" engine.batch_bytes "Bytes in a batch; auto leaves it to the back end. It changes no alert.";
}

choices! {
    Option<Backend> { "auto" None, "cpu" Some(Backend::Cpu), "cuda" Some(Backend::Cuda) }
    Layout { "auto" Layout::Auto, "full" Layout::Full, "compact" Layout::Compact }
}
