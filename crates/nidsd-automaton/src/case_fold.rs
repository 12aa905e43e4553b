//! Folds case eight bytes at a time, for hashing.

/// The bit in which a capital differs from its small letter.
pub const CASE_BIT: u8 = 0x20;

/// Gives bytes that differ only in ASCII case the same value, and some other bytes too.
///
/// It sets the case bit of each byte that has the bit above it. That is cheaper than folding only letters, and
/// unlike dropping the case bit, it keeps runs of spaces apart from runs of zeros.
#[inline(always)]
pub fn fold_case(bytes: u64) -> u64 {
    bytes | (bytes >> 1 & u64::from_ne_bytes([CASE_BIT; 8]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn letters_fold_together_in_every_place_and_spaces_stay_apart_from_zeros() {
        let fold = |bytes: &[u8; 8]| fold_case(u64::from_le_bytes(*bytes));
        assert_eq!(fold(b"GET /AbZ"), fold(b"get /aBz"));
        assert_ne!(fold(b"        "), fold(&[0; 8]));
    }
}
