//! The few steps that are written once for each instruction set.

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod avx2;
#[cfg(all(target_arch = "aarch64", target_endian = "little"))]
#[allow(unsafe_code)]
mod neon;
mod portable;

use crate::filter::{GramTable, NibbleTables};

/// The number of marks that are made and read at a time.
pub(crate) const BLOCK: usize = 64;

/// Keeps vector stores from straddling cache lines.
#[derive(Clone, Copy)]
#[repr(align(32))]
pub(crate) struct Aligned<T>(pub T);

/// Holding a value proves that the processor has its instructions.
pub(crate) trait Vector: Copy {
    /// Bit `n` is set when byte `n` is not zero.
    fn nonzero(self, marks: &[u8; BLOCK]) -> u64;

    /// Fills `entries` from the grams at the even offsets of `text`. `slots` is as long, to work in.
    fn look_up_grams(
        self,
        table: &GramTable,
        text: &[u8],
        slots: &mut [Aligned<[u16; 16]>],
        entries: &mut [[u8; 16]],
    );

    /// For each offset, the buckets that accept the `WIDTH` bytes there.
    fn look_up_nibbles<const WIDTH: usize>(
        self,
        tables: &NibbleTables,
        text: &[u8; BLOCK + 3],
    ) -> [u8; BLOCK];
}

/// Work that is compiled once for each instruction set. That reaches only as far as inlining does, so
/// `run` and the loops under it are `#[inline(always)]`.
pub(crate) trait Task {
    fn run(self, vector: impl Vector);
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum InstructionSet {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2(avx2::Avx2),
    #[cfg(all(target_arch = "aarch64", target_endian = "little"))]
    Neon(neon::Neon),
}

impl InstructionSet {
    /// The best that this processor has.
    pub fn detect() -> Self {
        #[cfg(target_arch = "x86_64")]
        if let Some(avx2) = avx2::Avx2::detect() {
            return Self::Avx2(avx2);
        }
        #[cfg(all(target_arch = "aarch64", target_endian = "little"))]
        if let Some(neon) = neon::Neon::detect() {
            return Self::Neon(neon);
        }
        Self::Portable
    }

    pub fn run(self, task: impl Task) {
        match self {
            Self::Portable => task.run(portable::Portable),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(avx2) => avx2.run(task),
            #[cfg(all(target_arch = "aarch64", target_endian = "little"))]
            Self::Neon(neon) => task.run(neon),
        }
    }
}
