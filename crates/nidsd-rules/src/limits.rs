/// What a rule file may ask of the loader. A rule or directive past a limit is skipped, and reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RuleLimits {
    /// Bytes in one rule or directive, and in one list with its variables written out.
    pub size: usize,
    /// How deep lists, variables and includes may nest. A variable that names itself ends here.
    pub nesting: u8,
}

impl Default for RuleLimits {
    fn default() -> Self {
        Self { size: 1 << 20, nesting: 32 }
    }
}
