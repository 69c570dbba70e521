//! Seeded orders that take no memory, and that stay the same from one release to the next.

/// A number that looks random, and depends only on the two.
pub fn mixed(seed: u64, value: u64) -> u64 {
    let mut bits = (seed ^ value.wrapping_mul(0x9e37_79b9_7f4a_7c15)).wrapping_add(0x632b_e59b_d9b4_e019);
    for factor in [0xbf58_476d_1ce4_e5b9u64, 0x94d0_49bb_1331_11eb] {
        bits = (bits ^ bits >> 29).wrapping_mul(factor);
    }
    bits ^ bits >> 32
}

/// A permutation of the numbers below a count.
#[derive(Clone, Copy)]
pub struct Shuffle {
    count: u64,
    seed: u64,
    half_bits: u32,
}

impl Shuffle {
    pub fn new(count: u64, seed: u64) -> Shuffle {
        let bits = u64::BITS - count.saturating_sub(1).leading_zeros();
        Shuffle { count, seed, half_bits: bits.div_ceil(2).max(1) }
    }

    /// A Feistel network permutes a power of four, and is applied until the result is below the count.
    pub fn at(self, mut place: u64) -> u64 {
        let mask = u64::MAX >> (u64::BITS - self.half_bits);
        loop {
            let (mut left, mut right) = (place >> self.half_bits, place & mask);
            for round in 0..4 {
                (left, right) = (right, left ^ mixed(mixed(self.seed, round), right) & mask);
            }
            place = left << self.half_bits | right;
            if place < self.count {
                return place;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_number_comes_once_and_the_seed_changes_the_order() {
        let order = |count, seed| (0..count).map(|at| Shuffle::new(count, seed).at(at)).collect::<Vec<_>>();
        for count in [1, 2, 3, 64, 1000] {
            let mut sorted = order(count, 7);
            sorted.sort_unstable();
            assert!(sorted.into_iter().eq(0..count));
        }
        assert_ne!(order(64, 1), order(64, 2));
    }
}
