//! Works out what a sub-group's access or branch costs a GPU.

use clgdb_kernel_abi::counts::Totals;

/// What decides the cost of a device's accesses.
#[derive(Clone, Copy)]
pub struct MemoryShape {
    pub cache_line: u64,
    /// Of local memory. Each serves one word at a time.
    pub banks: u64,
}

impl Default for MemoryShape {
    fn default() -> MemoryShape {
        MemoryShape { cache_line: 128, banks: 32 }
    }
}

const BANK_WIDTH: u64 = 4;

/// The distinct units of this size that accesses of `bytes` at these addresses touch.
fn units(addresses: &[u64], bytes: u64, size: u64) -> Vec<u64> {
    let mut units: Vec<_> =
        addresses.iter().flat_map(|at| at / size..=at.saturating_add(bytes - 1) / size).collect();
    units.sort_unstable();
    units.dedup();
    units
}

impl MemoryShape {
    /// The addresses are those that a sub-group's work-items access at once, in each kind of memory.
    pub fn cost(self, global: &[u64], local: &[u64], bytes: u64) -> Totals {
        let distinct = units(global, 1, 1).len() as u64;
        // A run of bytes that does not start at a line touches one more.
        let most_lines = (distinct * bytes).div_ceil(self.cache_line) + 1;
        let words = units(local, bytes, BANK_WIDTH);
        let mut in_bank = vec![0; self.banks as usize];
        words.iter().for_each(|word| in_bank[(word % self.banks) as usize] += 1);
        Totals {
            uncoalesced: (units(global, bytes, self.cache_line).len() as u64 > most_lines).into(),
            bank_conflicts: in_bank.into_iter().max().unwrap_or(0)
                - (words.len() as u64).div_ceil(self.banks),
            ..Totals::default()
        }
    }
}
