//! One module for each thing that the command line can ask for.

mod bench_gpu;
mod check;
mod doctor;
mod explain;
mod generate;
mod keywords;
mod run;

pub use bench_gpu::bench_gpu;
pub use check::check;
pub use doctor::doctor;
pub use explain::explain;
pub use generate::generate;
pub use keywords::keywords;
pub use run::run;
