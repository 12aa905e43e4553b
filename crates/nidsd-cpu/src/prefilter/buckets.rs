//! Divides windows among the nibble filter's buckets.
//!
//! A bucket accepts any mix of its windows' nibbles, so unlike windows in one bucket mark many places. Starting
//! from a bucket each, the two whose union adds the fewest marks are merged until few enough are left.

use super::window_index::Window;
use crate::vector::{BUCKETS, WIDEST_WINDOW};

/// Merging takes cubic time, so beyond this many windows, neighbours start out together.
const MOST_CLUSTERS: usize = 96;
/// The high nibbles of text and padding, which are about three times as common as the others.
const COMMON_HIGH_NIBBLES: u16 = 0x00fd;

/// For each offset, the low and the high nibbles that are accepted.
#[derive(Clone, Copy, Default)]
struct Nibbles([(u16, u16); WIDEST_WINDOW]);

impl Nibbles {
    fn of(window: &Window<'_>) -> Self {
        let of_byte = |byte: u8| (1 << (byte % 16), 1 << (byte / 16) | 1 << (byte.to_ascii_uppercase() / 16));
        Self(std::array::from_fn(|offset| window.byte(offset).map_or((u16::MAX, u16::MAX), of_byte)))
    }

    fn union(self, other: Self) -> Self {
        Self(std::array::from_fn(|at| (self.0[at].0 | other.0[at].0, self.0[at].1 | other.0[at].1)))
    }

    /// Proportional to the share of places that it marks.
    fn marks(self) -> i64 {
        let weight = |(low, high): (u16, u16)| {
            low.count_ones() * (high.count_ones() + 2 * (high & COMMON_HIGH_NIBBLES).count_ones())
        };
        self.0.iter().map(|&nibbles| i64::from(weight(nibbles))).product()
    }
}

/// Sets each window's bucket. Alike windows should come together.
pub(super) fn assign(windows: &mut [Window<'_>]) {
    let size = windows.len().div_ceil(MOST_CLUSTERS).max(1);
    let cluster = |(nth, windows): (usize, &[Window<'_>])| {
        let nibbles = windows.iter().map(Nibbles::of).fold(Nibbles::default(), Nibbles::union);
        (nibbles, nibbles.marks(), Vec::from_iter(nth * size..nth * size + windows.len()))
    };
    let mut clusters: Vec<_> = windows.chunks(size).enumerate().map(cluster).collect();
    while clusters.len() > BUCKETS {
        let pairs = (1..clusters.len()).flat_map(|later| (0..later).map(move |earlier| (earlier, later)));
        let added = |&(a, b): &(usize, usize)| {
            clusters[a].0.union(clusters[b].0).marks() - clusters[a].1 - clusters[b].1
        };
        let (earlier, later) = pairs.min_by_key(added).expect("there are several clusters");
        let (nibbles, _, members) = clusters.swap_remove(later);
        let union = nibbles.union(clusters[earlier].0);
        (clusters[earlier].0, clusters[earlier].1) = (union, union.marks());
        clusters[earlier].2.extend(members);
    }
    for (bucket, (.., members)) in (0..).zip(clusters) {
        members.into_iter().for_each(|member| windows[member].bucket = bucket);
    }
}
