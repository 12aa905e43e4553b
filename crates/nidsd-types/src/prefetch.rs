const CACHE_LINE: usize = 64;

/// Starts loading the `bytes` at `start` into the cache. Nothing is read, so any address will do.
#[inline(always)]
#[allow(unsafe_code, unused_variables)]
pub fn prefetch<T>(start: *const T, bytes: usize) {
    for line in 0..bytes.div_ceil(CACHE_LINE) {
        let address = start.cast::<i8>().wrapping_add(line * CACHE_LINE);
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 processor has the instruction, and it never faults.
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address);
        }
        #[cfg(target_arch = "aarch64")]
        // SAFETY: every AArch64 processor has the instruction, and it never faults.
        unsafe {
            std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, preserves_flags, readonly));
        }
    }
}
