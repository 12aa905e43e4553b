//! Every setting, from a TOML file or singly. A setting is a field of [`Config`] and a row in `table`.

mod events;
mod model;
mod scan;
mod search;
mod service;
mod table;
mod text;
mod value;

pub use model::Config;
