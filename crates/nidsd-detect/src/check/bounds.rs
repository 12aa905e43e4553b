//! What lies beyond the bytes that a check is shown, and what a check that failed on them waits for.

use nidsd_protocols::ValueInfo;

/// Things that a section may need to know of its value, as bits.
pub(super) mod known {
    /// The value's first byte is in view.
    pub const START: u8 = 1;
    /// How far into the value the view starts.
    pub const OFFSET: u8 = 2;
    /// No unseen bytes lie just before the view.
    pub const BEFORE: u8 = 4;
    /// The value's last byte is in view.
    pub const END: u8 = 8;
}

/// Where some bytes stand in their value.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Bounds {
    /// The [`known`] bits that don't hold.
    pub(super) unknown: u8,
    /// The value goes on, but out of the rule's reach, so a negation needn't wait for it.
    pub(super) ends_at_reach: bool,
    pub(super) is_big_endian: bool,
    /// How many bytes of the value come before the view.
    pub(super) skipped: i64,
}

impl Bounds {
    /// For a view that starts this many bytes further on.
    #[inline]
    pub fn skipping(self, skipped: u64) -> Self {
        let unknown = if skipped > 0 { self.unknown & !known::BEFORE | known::START } else { self.unknown };
        Self { unknown, skipped: skipped as i64, ..self }
    }

    /// For a view that ends where the rule's reach does, before its value's end.
    #[inline]
    pub fn to_reach(self) -> Self {
        Self { unknown: self.unknown | known::END, ends_at_reach: true, ..self }
    }

    /// For a value that counts its offsets from a gap's end.
    #[inline]
    pub fn after_gap(self) -> Self {
        Self { unknown: self.unknown | known::BEFORE, ..self }
    }

    #[inline(always)]
    pub(super) fn lacks_end(self) -> bool {
        self.unknown & known::END != 0
    }

    /// Whether bytes that a negation would have to see may follow.
    #[inline(always)]
    pub(super) fn awaits_bytes(self) -> bool {
        self.lacks_end() && !self.ends_at_reach
    }
}

impl From<ValueInfo> for Bounds {
    #[inline(always)]
    fn from(ValueInfo { lacks_start, lacks_end, is_big_endian }: ValueInfo) -> Self {
        let unknown = u8::from(lacks_start) * (known::START | known::OFFSET | known::BEFORE)
            + u8::from(lacks_end) * known::END;
        Self { unknown, ends_at_reach: false, is_big_endian, skipped: 0 }
    }
}

/// The checks of a failed section that ran into the end of its bytes. Only they can come out otherwise when more
/// arrive. A content has the bit for how many checks follow it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Unfinished(pub(crate) u64);

impl Unfinished {
    /// Some other check wanted more bytes.
    pub const BYTES: Self = Self(1 << 62);
    /// Some check depends on where the value ends.
    pub const END: Self = Self(1 << 63);

    #[inline(always)]
    pub fn content(checks_after: usize) -> Self {
        Self(1 << checks_after.min(62))
    }

    #[inline(always)]
    pub fn add(&mut self, other: Self) {
        self.0 |= other.0;
    }

    #[inline]
    pub fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// If one content is all that is unfinished, how many checks follow it.
    #[inline]
    pub fn only_content(self) -> Option<usize> {
        (self.0.is_power_of_two() && self.0 < Self::BYTES.0).then_some(self.0.trailing_zeros() as usize)
    }
}
