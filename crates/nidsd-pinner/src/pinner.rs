use nidsd_types::Address;

use crate::toeplitz;

/// `6D5A`, repeated. With a period of 16 bits, swapping the two addresses leaves the hash unchanged.
pub const SYMMETRIC_KEY: [u8; 40] = {
    let mut key = [0x6d; 40];
    let mut odd = 1;
    while odd < key.len() {
        key[odd] = 0x5a;
        odd += 2;
    }
    key
};

/// The usual size of a card's indirection table.
const CARD_ENTRIES: usize = 128;

/// Maps an address pair to a worker, as a card with [`SYMMETRIC_KEY`] maps it to a queue.
#[derive(Clone, Debug)]
pub struct Pinner {
    /// The hash of each value of the high byte, then of the low byte, of a 16-bit word.
    byte_hashes: [[u16; 256]; 2],
    /// The indirection table, which lists the workers round-robin. Its length is a power of two.
    indirection: Box<[u32]>,
}

impl Pinner {
    /// Zero workers count as one.
    pub fn new(workers: usize) -> Self {
        // The hash repeats after 16 bits, so it could not reach more entries than that.
        let entries = workers.clamp(CARD_ENTRIES, 1 << 16).next_power_of_two();
        let hashes = |shift: u32| {
            std::array::from_fn(|byte| {
                toeplitz(&SYMMETRIC_KEY, &((byte as u16) << shift).to_be_bytes()) as u16
            })
        };
        Self {
            byte_hashes: [hashes(8), hashes(0)],
            indirection: (0..entries).map(|entry| (entry % workers.max(1)) as u32).collect(),
        }
    }

    /// The worker for traffic between `a` and `b`, in either direction.
    #[inline]
    pub fn owner(&self, a: Address, b: Address) -> usize {
        self.owner_of_folded(Self::fold(a, b))
    }

    /// The same, for a pair that is already [folded](Self::fold).
    #[inline]
    pub fn owner_of_folded(&self, folded: u16) -> usize {
        self.entry(self.table_index(folded).into())
    }

    /// The place in the indirection table, where the workers take turns. It is linear in `folded`.
    #[inline]
    pub fn table_index(&self, folded: u16) -> u16 {
        let [high, low] = folded.to_be_bytes();
        let hash = self.byte_hashes[0][usize::from(high)] ^ self.byte_hashes[1][usize::from(low)];
        hash & (self.indirection.len() - 1) as u16
    }

    /// The worker at `index` of the indirection table, which repeats for a card that has a longer one.
    #[inline]
    pub fn entry(&self, index: usize) -> usize {
        self.indirection[index & (self.indirection.len() - 1)] as usize
    }

    /// Every 16-bit word meets the same key bits and the hash is linear, so the words can be folded
    /// into one first. The prefixes of two IPv4 addresses cancel.
    #[inline]
    pub fn fold(a: Address, b: Address) -> u16 {
        let bits = a.0 ^ b.0;
        let bits = (bits >> 64) as u64 ^ bits as u64;
        let bits = (bits >> 32) as u32 ^ bits as u32;
        (bits >> 16) as u16 ^ bits as u16
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_a_card_in_both_directions() {
        let mut random = fastrand::Rng::with_seed(1);
        for (workers, entries) in [(1, 128), (2, 128), (3, 128), (24, 128), (128, 128), (200, 256)] {
            let pinner = Pinner::new(workers);
            for _ in 0..500 {
                let (v4, v6) = ([random.u32(..), random.u32(..)], [random.u128(..), random.u128(..)]);
                for ([a, b], input) in [
                    (v4.map(Address::v4), v4.map(u32::to_be_bytes).concat()),
                    (v6.map(Address), v6.map(u128::to_be_bytes).concat()),
                ] {
                    let queue = toeplitz(&SYMMETRIC_KEY, &input) as usize % entries % workers;
                    assert_eq!((pinner.owner(a, b), pinner.owner(b, a)), (queue, queue));
                }
            }
        }
    }

    #[test]
    fn a_subnet_reaches_every_worker() {
        for workers in [2, 8, 200] {
            let pinner = Pinner::new(workers);
            let owners = (0..1 << 16).map(|host| pinner.owner(Address::v4(host), Address::v4(0x0808_0808)));
            assert_eq!(owners.collect::<std::collections::HashSet<_>>().len(), workers);
        }
    }
}
