//! From paths and bytes to statements.

mod archive;
mod files;
mod statements;

pub(crate) use files::{Origin, SourceFile, config_files, has_et_snort_label, read_path};
pub(crate) use statements::{Statement, statements};
