/// Why rules could not be loaded or an engine could not be built. A single bad rule is no error: see
/// [`Report`](crate::Report).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A rule file or folder could not be read.
    #[error(transparent)]
    Load(#[from] crate::LoadError),
    /// A variable's value is no list of addresses or ports.
    #[error("{0}")]
    Variable(String),
    /// The rules' patterns are too many for the tables.
    #[error(transparent)]
    Compile(#[from] nidsd_automaton::CompileError),
    /// The GPU back end was asked for and can't be had.
    #[error("{0}")]
    Gpu(String),
}
