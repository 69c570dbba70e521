//! Keeps the checks that read or copy the program's memory to about 0.2% of its running time.
//!
//! Work is counted in bytes. A process starts with enough for any small program, and earns more as time passes.

use std::time::Instant;

use clgdb_objects::stack::Stack;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

const MOST_SAVED: f64 = (32 << 20) as f64;
const EARNED_EACH_SECOND: f64 = (4 << 20) as f64;
/// A busy place must not use up what a rare one needs, so each may always have this many small checks.
const FIRST_VISITS: u32 = 4;
/// What a system call counts for.
pub const SYSTEM_CALL: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Grant {
    Whole,
    /// A cheap check, such as a sample.
    Little,
    Nothing,
}

struct Account {
    saved: f64,
    counted_until: Instant,
    visits: FxHashMap<Stack, u32>,
}

pub struct Allowance(Mutex<Account>);

impl Default for Allowance {
    fn default() -> Self {
        Allowance(Mutex::new(Account {
            saved: MOST_SAVED,
            counted_until: Instant::now(),
            visits: FxHashMap::default(),
        }))
    }
}

impl Allowance {
    /// Asks to spend `whole`, or else `little`, for the call at `place`.
    pub fn ask(&self, place: Stack, whole: usize, little: usize) -> Grant {
        let mut account = self.0.lock();
        let now = Instant::now();
        let passed = now - std::mem::replace(&mut account.counted_until, now);
        account.saved = MOST_SAVED.min(account.saved + passed.as_secs_f64() * EARNED_EACH_SECOND);
        let visits = account.visits.entry(place).or_default();
        *visits = visits.saturating_add(1);
        let is_early = *visits <= FIRST_VISITS;
        let (grant, spent) = match [whole as f64, little as f64] {
            [whole, _] if whole <= account.saved => (Grant::Whole, whole),
            [_, little] if little <= account.saved => (Grant::Little, little),
            _ if is_early => (Grant::Little, 0.0),
            _ => (Grant::Nothing, 0.0),
        };
        account.saved -= spent;
        grant
    }
}
