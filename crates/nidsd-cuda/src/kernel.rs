//! The constants and structures of `kernels/search.cu`, which says what they mean.

use cust::memory::DeviceCopy;

pub(crate) const PTX: &str = include_str!("../../../kernels/search.ptx");
pub(crate) const THREADS: usize = 256;
pub(crate) const SHARED_QUADS: usize = 2048;
pub(crate) const CLASS_QUADS: usize = 16;
pub(crate) const IS_GUARDED: u32 = 1 << 31;

/// The unit in which the kernel loads its input. A `Chunk` or a `Tile` is one.
pub(crate) type Quad = [u32; 4];
pub(crate) const QUAD_BYTES: usize = size_of::<Quad>();

/// The kernel's `Match`.
pub(crate) type Found = [u32; 3];

/// The kernel's struct of this name.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct BatchHeader {
    pub input: u64,
    pub matches: u64,
    pub first_tile: u32,
    pub tile_count: u32,
    pub capacity: u64,
    pub match_count: u64,
    pub dropped_count: u64,
}

// SAFETY: it is all integers.
unsafe impl DeviceCopy for BatchHeader {}
