//! Every setting, from a TOML file or singly. A setting is a field of [`Config`] and a row in `table`.

mod cpus;
mod events;
mod files;
mod loading;
mod model;
mod outputs;
mod remarks;
mod scan;
mod search;
mod service;
mod table;
mod text;

pub use model::Config;
pub use nids::settings::{event_types, number, without_secret};
pub use outputs::OutputConfig;
pub use remarks::Unsupported;
pub use text::decode_text;
