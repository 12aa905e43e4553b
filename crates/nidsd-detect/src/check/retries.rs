//! The limit on going back to try a later match.
//!
//! Work that is linear in the buffer is free, however many tries it takes. Only the tries after that count.

/// Work is counted in checks. Searching this many bytes for a content, or for a regex, counts as one more.
const CONTENT_BYTES: usize = 32;
const REGEX_BYTES: usize = 8;
/// For each byte of the buffer.
const FREE_WORK: usize = 16;
/// A try that does more counts as several, so that the limit holds as well on a buffer of any size.
const WORK_OF_A_TRY: usize = (100 << 10) / REGEX_BYTES;
/// After this many tries, it pays to look for short cuts.
const MANY: u32 = 32;

#[derive(Default)]
pub(super) struct Retries {
    limit: u32,
    left: u32,
    tries: u32,
    free_work: usize,
    /// Since the last try.
    work: usize,
    earlier_work: usize,
    pub limits_reached: u64,
}

impl Retries {
    pub fn new(limit: u32) -> Self {
        Self { limit, ..Self::default() }
    }

    #[inline]
    pub fn start(&mut self, buffer_length: usize) {
        (self.left, self.tries, self.free_work, self.work) = (self.limit, 0, FREE_WORK * buffer_length, 0);
        self.earlier_work = 0;
    }

    #[inline]
    pub fn add_search(&mut self, bytes: usize) {
        self.work += 1 + bytes / CONTENT_BYTES;
    }

    #[inline]
    pub fn add_regex(&mut self, bytes: usize) {
        self.work += 1 + bytes / REGEX_BYTES;
    }

    pub fn total_work(&self) -> usize {
        self.earlier_work + self.work
    }

    #[inline]
    pub fn are_many(&self) -> bool {
        self.tries >= MANY
    }

    /// A try that isn't free draws on `spare_work`, the flow's.
    pub fn may_retry(&mut self, spare_work: &mut usize) -> bool {
        let work = std::mem::take(&mut self.work);
        self.earlier_work += work;
        self.tries = self.tries.saturating_add(1);
        if work < self.free_work {
            self.free_work -= work;
            return true;
        }
        let had_some = self.left > 0 || self.free_work > 0;
        self.free_work = 0;
        self.left = self.left.saturating_sub((1 + work / WORK_OF_A_TRY).try_into().unwrap_or(u32::MAX));
        *spare_work = spare_work.saturating_sub(work);
        self.left *= u32::from(*spare_work > 0);
        self.limits_reached += u64::from(had_some && self.left == 0);
        self.left > 0
    }
}
