//! From paths and bytes to statements.

mod encoding;
mod files;
mod statements;

pub use encoding::decode_text;
pub(crate) use files::{Origin, SourceFile, config_files, has_et_snort_label, read_path};
pub(crate) use statements::{Statement, statements};
