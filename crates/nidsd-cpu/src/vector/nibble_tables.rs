//! The nibble filter's tables, as shuffle instructions take them.

pub(crate) const WIDEST_WINDOW: usize = 4;
/// One for each bit of an entry.
pub(crate) const BUCKETS: usize = 8;

/// The buckets that accept a value, for each offset in a window.
#[cfg_attr(not(any(target_arch = "x86_64", target_arch = "aarch64")), allow(dead_code))]
pub(crate) struct NibbleTables {
    pub low: [[u8; 16]; WIDEST_WINDOW],
    pub high: [[u8; 16]; WIDEST_WINDOW],
    /// For processors without a shuffle: the buckets that refuse a whole byte, offset 0 in the low bits.
    pub refusals: Box<[u32; 256]>,
}
