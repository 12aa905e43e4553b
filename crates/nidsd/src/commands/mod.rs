//! One module for each thing that the command line can ask for.

mod check;
mod explain;
mod keywords;
mod run;

pub use check::check;
pub use explain::explain;
pub use keywords::keywords;
pub use run::run;
