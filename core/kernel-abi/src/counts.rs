//! The counters of `--coverage` and `--counts`.

use clgdb_model::finding::Location;
use serde::{Deserialize, Serialize};

/// Takes a counter, and adds one to it.
pub const COUNT: &str = "__clgdb_count";
/// Takes a counter, and a branch's way or an access's address. In lock-step, a sub-group's values are compared.
pub const OBSERVE: &str = "__clgdb_observe";
/// Takes a position in the function, and waits until no work-item of the sub-group is before it.
pub const STEP: &str = "__clgdb_step";
/// Takes 1 before a call of a function that has steps, and -1 after it.
pub const NEST: &str = "__clgdb_nest";

/// What compiled code does beside its work and its checks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Conduct {
    pub counts_lines: bool,
    /// It needs lock-step, and brings it.
    pub counts_accesses: bool,
    /// Whether a sub-group's work-items keep in step where they could tell.
    pub keeps_lock_step: bool,
    /// Whether the runtime chooses the order of work-items even in a kernel that never waits.
    pub takes_any_order: bool,
}

impl Conduct {
    pub const PLAIN: Conduct = Conduct {
        counts_lines: false,
        counts_accesses: false,
        keeps_lock_step: false,
        takes_any_order: false,
    };
}

/// A program's counters, and the places that they count.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Counters {
    pub kinds: Vec<CounterKind>,
    pub points: Vec<Point>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CounterKind {
    Block,
    /// A branch's ways have counters that follow each other.
    Way,
    Access {
        bytes: u64,
    },
    /// An asynchronous copy between global and local memory.
    GroupCopy,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Point {
    pub function: String,
    pub location: Location,
    pub role: Role,
    pub counter: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// The function's start.
    Entry,
    Line,
    /// `branch` counts the branches of its line.
    Way {
        branch: u32,
        way: u32,
    },
    Access,
}

/// What one counter has counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Totals {
    /// By one work-item each.
    pub executions: u64,
    pub global_bytes: u64,
    pub local_bytes: u64,
    /// The times that a sub-group's work-items went different ways.
    pub divergent: u64,
    /// The times that a sub-group's access to global memory touched more cache lines than its bytes need.
    pub uncoalesced: u64,
    /// The extra passes that a sub-group's accesses to local memory take, since they meet in a bank.
    pub bank_conflicts: u64,
}

impl std::ops::AddAssign for Totals {
    fn add_assign(&mut self, other: Totals) {
        self.executions += other.executions;
        self.global_bytes += other.global_bytes;
        self.local_bytes += other.local_bytes;
        self.divergent += other.divergent;
        self.uncoalesced += other.uncoalesced;
        self.bank_conflicts += other.bank_conflicts;
    }
}
