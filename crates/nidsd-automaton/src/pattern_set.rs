//! Checked, case-folded patterns, and each group's automaton.

use std::sync::OnceLock;

use crate::automaton::Automaton;
use crate::layout::{self, Layout};

/// A group has at most one state per pattern byte and 256 cells per state, so this keeps every index
/// into a table within 32 bits.
const MAX_GROUP_BYTES: usize = 1 << 23;

/// Immutable groups of patterns. A pattern ignores ASCII case unless it is given as [`Case::Sensitive`].
#[derive(Debug)]
pub struct PatternSet {
    groups: Vec<Group>,
    layout: Layout,
    has_case_sensitive: bool,
}

/// Whether a pattern tells upper from lower case, in ASCII.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Case {
    /// `a` matches `a` and `A`.
    #[default]
    Insensitive,
    /// Each byte matches only itself.
    Sensitive,
}

/// Patterns that are searched for together.
#[derive(Debug)]
pub struct Group {
    bytes: Vec<u8>,
    /// Pattern `n` is `bytes[bounds[n]..bounds[n + 1]]`.
    bounds: Vec<u32>,
    /// The case-sensitive patterns as they were given, by index. It ends at the last of them.
    exact: Vec<Option<Box<[u8]>>>,
    shortest: usize,
    longest: usize,
    layout: Layout,
    automaton: OnceLock<Automaton>,
}

/// Why patterns were refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CompileError {
    /// A pattern has no bytes.
    #[error("pattern {pattern} of group {group} is empty")]
    EmptyPattern {
        /// The group's index.
        group: usize,
        /// The pattern's index within the group.
        pattern: usize,
    },
    /// A group's patterns add up to more than 8 MiB.
    #[error("the patterns of group {group} add up to more than {MAX_GROUP_BYTES} bytes")]
    GroupTooLarge {
        /// The group's index.
        group: usize,
    },
}

impl PatternSet {
    /// Compiles `groups`. A group may be empty and may repeat a pattern; each copy is then reported.
    ///
    /// Under [`Layout::Auto`] an automaton is built when first needed, otherwise now.
    pub fn compile<P: AsRef<[u8]>>(groups: &[Vec<P>], layout: Layout) -> Result<Self, CompileError> {
        let groups = groups.iter().enumerate().map(|(index, patterns)| Group::new(index, patterns, layout));
        let groups = groups.collect::<Result<Vec<_>, _>>()?;
        if layout != Layout::Auto {
            for group in &groups {
                group.automaton();
            }
        }
        Ok(Self { groups, layout, has_case_sensitive: false })
    }

    /// As [`Self::compile`], with a choice of case for each pattern.
    ///
    /// ```
    /// use nidsd_automaton::{Case, Layout, PatternSet, Scanner};
    ///
    /// let group = vec![("MZ", Case::Sensitive), ("cmd.exe", Case::Insensitive)];
    /// let patterns = PatternSet::compile_with_case(&[group], Layout::Auto)?;
    /// let mut scanner = Scanner::new(nidsd_cpu::CpuMatcher::new(patterns).backend());
    /// assert_eq!(scanner.scan(0, b"MZ CMD.EXE")?.len(), 2);
    /// assert_eq!(scanner.scan(0, b"mz CMD.EXE")?.len(), 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn compile_with_case<P: AsRef<[u8]>>(
        groups: &[Vec<(P, Case)>],
        layout: Layout,
    ) -> Result<Self, CompileError> {
        let bytes = groups.iter().map(|group| Vec::from_iter(group.iter().map(|(bytes, _)| bytes.as_ref())));
        let mut set = Self::compile(&Vec::from_iter(bytes), layout)?;
        for (group, given) in set.groups.iter_mut().zip(groups) {
            for (index, (bytes, case)) in given.iter().enumerate() {
                if *case == Case::Sensitive && bytes.as_ref().iter().any(u8::is_ascii_alphabetic) {
                    group.exact.resize(index, None);
                    group.exact.push(Some(bytes.as_ref().into()));
                    set.has_case_sensitive = true;
                }
            }
        }
        Ok(set)
    }

    /// Whether any pattern is case-sensitive and has a letter. A back end's tables ignore case, so it then has to
    /// [confirm](crate::Batch::confirm_case) what they find.
    #[inline]
    pub fn has_case_sensitive(&self) -> bool {
        self.has_case_sensitive
    }

    /// The groups, in the order given.
    #[inline]
    pub fn groups(&self) -> &[Group] {
        &self.groups
    }

    /// The layout that was asked for.
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// The number of patterns in all groups.
    pub fn pattern_count(&self) -> usize {
        self.groups.iter().map(|group| group.patterns().len()).sum()
    }

    /// The memory held by the patterns and by the automata built so far.
    pub fn memory_bytes(&self) -> usize {
        self.groups.iter().map(Group::memory_bytes).sum()
    }
}

impl Group {
    fn new<P: AsRef<[u8]>>(group: usize, patterns: &[P], layout: Layout) -> Result<Self, CompileError> {
        let (mut bytes, mut bounds, mut longest) = (Vec::new(), vec![0], 0);
        for (index, pattern) in patterns.iter().map(AsRef::as_ref).enumerate() {
            if pattern.is_empty() {
                return Err(CompileError::EmptyPattern { group, pattern: index });
            }
            if pattern.len() > MAX_GROUP_BYTES - bytes.len() {
                return Err(CompileError::GroupTooLarge { group });
            }
            bytes.extend(pattern.iter().map(u8::to_ascii_lowercase));
            bounds.push(bytes.len() as u32);
            longest = longest.max(pattern.len());
        }
        let shortest = patterns.iter().map(|pattern| pattern.as_ref().len()).min().unwrap_or(usize::MAX);
        Ok(Self { bytes, bounds, exact: Vec::new(), shortest, longest, layout, automaton: OnceLock::new() })
    }

    /// The patterns in lower case, in the order given.
    pub fn patterns(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.bounds.windows(2).map(|bounds| &self.bytes[bounds[0] as usize..bounds[1] as usize])
    }

    /// The bytes of the pattern at this index, if their case matters.
    pub(crate) fn exact(&self, pattern: u32) -> Option<&[u8]> {
        self.exact.get(pattern as usize)?.as_deref()
    }

    /// The length of the pattern at this index.
    ///
    /// # Panics
    /// If there is none.
    #[inline]
    pub fn pattern_len(&self, pattern: u32) -> usize {
        (self.bounds[pattern as usize + 1] - self.bounds[pattern as usize]) as usize
    }

    /// The length of the shortest pattern, or `usize::MAX` for an empty group.
    #[inline]
    pub fn shortest_pattern(&self) -> usize {
        self.shortest
    }

    /// The length of the longest pattern, or 0 for an empty group.
    #[inline]
    pub fn longest_pattern(&self) -> usize {
        self.longest
    }

    /// The group's automaton, built by the first call that needs it.
    pub fn automaton(&self) -> &Automaton {
        self.automaton.get_or_init(|| layout::build(&self.patterns().collect::<Vec<_>>(), self.layout))
    }

    fn memory_bytes(&self) -> usize {
        self.bytes.len()
            + size_of_val(&*self.bounds)
            + size_of_val(&*self.exact)
            + self.exact.iter().flatten().map(|bytes| bytes.len()).sum::<usize>()
            + self.automaton.get().map_or(0, Automaton::memory_bytes)
    }
}
