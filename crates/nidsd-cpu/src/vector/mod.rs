//! The few steps that are written once for each instruction set.

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod avx2;
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod avx512;
#[cfg(all(target_arch = "aarch64", target_endian = "little"))]
#[allow(unsafe_code)]
mod neon;
mod portable;

use crate::filter::{GramTable, NibbleTables};

/// The number of marks that are made and read at a time.
pub(crate) const BLOCK: usize = 64;

/// Keeps vector stores from straddling cache lines.
#[derive(Clone, Copy)]
#[repr(align(64))]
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
        slots: &mut [Aligned<[u16; 32]>],
        entries: &mut [[u8; 32]],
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
    #[cfg(target_arch = "x86_64")]
    Avx512(avx512::Avx512),
    #[cfg(all(target_arch = "aarch64", target_endian = "little"))]
    Neon(neon::Neon),
}

impl InstructionSet {
    /// Those that this processor has, the best last.
    pub fn available() -> impl Iterator<Item = Self> {
        let all = [
            Some(Self::Portable),
            #[cfg(target_arch = "x86_64")]
            avx2::Avx2::detect().map(Self::Avx2),
            #[cfg(target_arch = "x86_64")]
            avx512::Avx512::detect().map(Self::Avx512),
            #[cfg(all(target_arch = "aarch64", target_endian = "little"))]
            neon::Neon::detect().map(Self::Neon),
        ];
        all.into_iter().flatten()
    }

    pub fn detect() -> Self {
        Self::available().last().unwrap_or(Self::Portable)
    }

    pub fn run(self, task: impl Task) {
        match self {
            Self::Portable => task.run(portable::Portable),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(avx2) => avx2.run(task),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(avx512) => avx512.run(task),
            #[cfg(all(target_arch = "aarch64", target_endian = "little"))]
            Self::Neon(neon) => task.run(neon),
        }
    }
}
