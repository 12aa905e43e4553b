//! `nidsd._native`, on which the Python package in `python/` is built. `_native.pyi` there describes it.
//!
//! Events cross into Python as lines of EVE, in bulk, so none of them takes the GIL.
#![cfg(feature = "python")]

mod background;
mod captures;
mod engine;
mod errors;
mod matcher;
mod pool;
mod rules;
mod running;
mod scanner;
mod settings;
mod summary;

/// Flows come and go by the thousand, and the system's allocator is slow at that.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::captures::{list_files, streams};
    #[pymodule_export]
    use crate::engine::Engine;
    #[pymodule_export]
    use crate::matcher::Matcher;
    #[pymodule_export]
    use crate::rules::Rules;
    #[pymodule_export]
    use crate::running::Running;
    #[pymodule_export]
    use crate::scanner::Scanner;
    #[pymodule_export]
    use crate::settings::{Settings, check_filter};
    #[pymodule_export]
    use crate::summary::{printable, summary_lines};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
