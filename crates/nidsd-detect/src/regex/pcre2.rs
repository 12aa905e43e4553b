//! PCRE2 through `pcre2-sys`, since the `pcre2` crate can't set a match limit.
#![allow(unsafe_code)]

use std::ops::Range;
use std::ptr::{NonNull, null_mut};

use nidsd_rules::RegexSource;
use pcre2_sys::*;

use super::LimitReached;

const LARGEST_JIT_STACK: usize = 4 << 20;
/// The whole match and the first group.
const KEPT_GROUPS: u32 = 2;

pub(super) struct Pcre2(NonNull<pcre2_code_8>);

/// What the first bytes of a subject show.
pub(super) enum Prefix {
    /// The search found this without looking at their end.
    Match(Range<usize>),
    /// No match starts in them.
    NoMatch,
    /// The search reached their end.
    Undecided,
}

// SAFETY: compiled code belongs to no thread, and this value owns it alone.
unsafe impl Send for Pcre2 {}

impl Pcre2 {
    pub fn compile(source: &RegexSource) -> Result<Self, String> {
        let flags = [
            (source.caseless, PCRE2_CASELESS),
            (source.dot_all, PCRE2_DOTALL),
            (source.multi_line, PCRE2_MULTILINE),
            (source.extended, PCRE2_EXTENDED),
            (source.anchored, PCRE2_ANCHORED),
            (source.dollar_end_only, PCRE2_DOLLAR_ENDONLY),
            (source.ungreedy, PCRE2_UNGREEDY),
            // Traffic is bytes, and matching invalid UTF-8 as UTF-8 is undefined.
            (true, PCRE2_NEVER_UTF),
        ];
        let options = flags.iter().filter(|(is_set, _)| *is_set).fold(0, |options, (_, bit)| options | bit);
        let (mut error, mut offset) = (0, 0);
        // SAFETY: the pattern's pointer and length agree, the out-pointers are live, and the context is freed last.
        let code = unsafe {
            let context = pcre2_compile_context_create_8(null_mut());
            assert!(!context.is_null(), "out of memory");
            pcre2_set_newline_8(context, PCRE2_NEWLINE_LF);
            let code = pcre2_compile_8(
                source.pattern.as_ptr(),
                source.pattern.len(),
                options,
                &mut error,
                &mut offset,
                context,
            );
            pcre2_compile_context_free_8(context);
            code
        };
        NonNull::new(code).map(Self).ok_or_else(|| {
            let mut message = [0; 256];
            // SAFETY: the buffer's pointer and length agree.
            let length = unsafe { pcre2_get_error_message_8(error, message.as_mut_ptr(), message.len()) };
            format!(
                "{}, {offset} bytes into the pattern",
                String::from_utf8_lossy(&message[..length.max(0) as usize])
            )
        })
    }

    /// Where the system forbids executable memory, the interpreter serves.
    pub fn with_jit(self) -> Self {
        // SAFETY: the code is live, and not yet shared.
        unsafe { pcre2_jit_compile_8(self.0.as_ptr(), PCRE2_JIT_COMPLETE) };
        self
    }

    /// Where `group`, 0 or 1, lies in the first match that starts at or after `from`.
    pub fn find(
        &self,
        subject: &[u8],
        from: usize,
        group: usize,
        workspace: &mut Workspace,
    ) -> Result<Option<Range<usize>>, LimitReached> {
        match self.search(subject, from, 0, workspace) {
            PCRE2_ERROR_NOMATCH => Ok(None),
            ..=-1 => Err(LimitReached),
            // Zero means that there were more groups than are kept.
            found @ 1.. if group >= found as usize => Ok(None),
            _ => Ok(workspace.group(group, subject)),
        }
    }

    /// As [`Self::find`], where `prefix` is only the start of the subject.
    pub fn find_in_prefix(
        &self,
        prefix: &[u8],
        from: usize,
        workspace: &mut Workspace,
    ) -> Result<Prefix, LimitReached> {
        // SAFETY: the code is live, and this thread's alone. A second call does nothing.
        unsafe { pcre2_jit_compile_8(self.0.as_ptr(), PCRE2_JIT_PARTIAL_HARD) };
        match self.search(prefix, from, PCRE2_PARTIAL_HARD, workspace) {
            // PCRE2 gives no partial match until it has looked at a byte.
            PCRE2_ERROR_NOMATCH if from < prefix.len() => Ok(Prefix::NoMatch),
            PCRE2_ERROR_NOMATCH | PCRE2_ERROR_PARTIAL => Ok(Prefix::Undecided),
            ..=-1 => Err(LimitReached),
            _ => Ok(workspace.group(0, prefix).map_or(Prefix::Undecided, Prefix::Match)),
        }
    }

    /// Whether a match can start only where the search does.
    pub fn is_anchored(&self) -> bool {
        let mut options = 0_u32;
        // SAFETY: the code is live, and this request writes one 32-bit number.
        unsafe { pcre2_pattern_info_8(self.0.as_ptr(), PCRE2_INFO_ALLOPTIONS, (&raw mut options).cast()) };
        options & PCRE2_ANCHORED != 0
    }

    fn search(&self, subject: &[u8], from: usize, options: u32, workspace: &mut Workspace) -> i32 {
        let Workspace { data, context, .. } = *workspace;
        // SAFETY: the subject's pointer and length agree, PCRE2 checks `from`, and the workspace is ours alone.
        unsafe {
            pcre2_match_8(self.0.as_ptr(), subject.as_ptr(), subject.len(), from, options, data, context)
        }
    }
}

impl Drop for Pcre2 {
    fn drop(&mut self) {
        // SAFETY: this value owns the code, and nothing uses it after.
        unsafe { pcre2_code_free_8(self.0.as_ptr()) }
    }
}

/// The memory and limits that one thread's searches share.
pub(super) struct Workspace {
    data: *mut pcre2_match_data_8,
    context: *mut pcre2_match_context_8,
    stack: *mut pcre2_jit_stack_8,
}

// SAFETY: the allocations belong to no thread, and are used only through `&mut self`.
unsafe impl Send for Workspace {}

impl Workspace {
    pub fn new(match_limit: u32) -> Self {
        // SAFETY: null asks for the default allocator, results are checked before use, and a null stack
        // (there is no JIT) means the default one.
        unsafe {
            let data = pcre2_match_data_create_8(KEPT_GROUPS, null_mut());
            let context = pcre2_match_context_create_8(null_mut());
            assert!(!data.is_null() && !context.is_null(), "out of memory");
            let stack = pcre2_jit_stack_create_8(32 << 10, LARGEST_JIT_STACK, null_mut());
            pcre2_jit_stack_assign_8(context, None, stack.cast());
            pcre2_set_match_limit_8(context, match_limit);
            Self { data, context, stack }
        }
    }

    /// Call it only after a search of `subject` has matched.
    fn group(&self, group: usize, subject: &[u8]) -> Option<Range<usize>> {
        // SAFETY: the match data was created with this many pairs, and the match has just filled it.
        let offsets = unsafe {
            std::slice::from_raw_parts(pcre2_get_ovector_pointer_8(self.data), 2 * KEPT_GROUPS as usize)
        };
        let range = offsets[2 * group]..offsets[2 * group + 1];
        subject.get(range.clone()).map(|_| range)
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        // SAFETY: this value owns all three, and each function accepts null.
        unsafe {
            pcre2_match_data_free_8(self.data);
            pcre2_match_context_free_8(self.context);
            pcre2_jit_stack_free_8(self.stack);
        }
    }
}
