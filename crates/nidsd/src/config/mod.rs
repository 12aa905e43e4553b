//! Every setting, from a TOML file or singly. A setting is a field of [`Config`] and a row in `table`.

mod cpus;
mod events;
mod files;
mod loading;
mod log_options;
mod model;
mod outputs;
mod remarks;
mod scan;
mod search;
mod service;
mod table;
mod text;
mod value;

pub use model::Config;
pub use outputs::{OutputConfig, event_types, without_secret};
pub use remarks::Unsupported;
pub use text::decode_text;
pub use value::number;
