//! Sets of addresses, ports and numbers.

use std::fmt::{self, Display, Formatter};

/// An unsigned integer that a [`RangeSet`] can hold.
pub trait Element: Copy + Ord {
    const MIN: Self;
    const MAX: Self;
    fn next(self) -> Option<Self>;
    fn previous(self) -> Option<Self>;
}

macro_rules! element {
    ($($integer:ty),*) => {$(
        impl Element for $integer {
            const MIN: Self = 0;
            const MAX: Self = <$integer>::MAX;
            fn next(self) -> Option<Self> { self.checked_add(1) }
            fn previous(self) -> Option<Self> { self.checked_sub(1) }
        }
    )*};
}
element!(u16, u64, u128);

/// Inclusive ranges, sorted, with a gap between each two.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct RangeSet<T>(Box<[(T, T)]>);

impl<T: Element> RangeSet<T> {
    pub fn all() -> Self {
        Self::range(T::MIN, T::MAX)
    }

    pub fn one(value: T) -> Self {
        Self::range(value, value)
    }

    /// From `low` to `high`, both included. Empty if `low` is greater.
    pub fn range(low: T, high: T) -> Self {
        Self(if low <= high { [(low, high)].into() } else { [].into() })
    }

    pub fn ranges(&self) -> &[(T, T)] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_all(&self) -> bool {
        *self.0 == [(T::MIN, T::MAX)]
    }

    /// The least and the greatest member.
    pub fn bounds(&self) -> Option<(T, T)> {
        Some((self.0.first()?.0, self.0.last()?.1))
    }

    #[inline]
    pub fn contains(&self, value: T) -> bool {
        self.0.get(self.0.partition_point(|&(_, high)| high < value)).is_some_and(|&(low, _)| low <= value)
    }

    #[must_use]
    pub fn complement(&self) -> Self {
        let starts = [Some(T::MIN)].into_iter().chain(self.0.iter().map(|&(_, high)| high.next()));
        let ends = self.0.iter().map(|&(low, _)| low.previous()).chain([Some(T::MAX)]);
        starts.zip(ends).filter_map(|(low, high)| low.zip(high)).collect()
    }

    #[must_use]
    pub fn union(&self, other: &Self) -> Self {
        self.0.iter().chain(&other.0).copied().collect()
    }

    #[must_use]
    pub fn without(&self, other: &Self) -> Self {
        self.complement().union(other).complement()
    }

    #[must_use]
    pub fn intersection(&self, other: &Self) -> Self {
        self.without(&other.complement())
    }
}

impl<T: Element> FromIterator<(T, T)> for RangeSet<T> {
    fn from_iter<I: IntoIterator<Item = (T, T)>>(ranges: I) -> Self {
        let mut ranges: Vec<_> = ranges.into_iter().filter(|(low, high)| low <= high).collect();
        ranges.sort_unstable();
        ranges.dedup_by(|later, kept| {
            let touches = kept.1.next().is_none_or(|after| later.0 <= after);
            if touches {
                kept.1 = kept.1.max(later.1);
            }
            touches
        });
        Self(ranges.into())
    }
}

const MOST_RANGES: usize = 8;

impl<T: Element + Display> Display for RangeSet<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let describe = |&(low, high): &(T, T)| match () {
            () if low == high => low.to_string(),
            () if high == T::MAX => format!("{low} or more"),
            () => format!("{low} to {high}"),
        };
        let ranges: Vec<_> = self.ranges().iter().take(MOST_RANGES).map(describe).collect();
        write!(f, "[{}{}]", ranges.join(", "), if self.ranges().len() > MOST_RANGES { ", ..." } else { "" })
    }
}
