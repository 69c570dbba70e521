//! Runs compiled code: a launch ([`Run`]), its groups ([`Worker`]) and their work-items ([`Item`]).

mod access;
mod fibers;
mod float_mode;
mod group;
pub mod imports;
mod item;
mod object;
pub mod pages;
pub mod panics;
pub mod places;
pub mod pool;
mod reporter;
mod run;
mod schedule;
mod stacks;
pub mod valgrind;
mod worker;

pub use access::{Access, Target};
pub use fibers::end_on_fiber;
pub use float_mode::FloatMode;
pub use group::{Group, PASSING_BYTES, global_id};
pub use item::{Barrier, CallPath, Item, State};
pub use object::{Identity, Object};
pub use reporter::Reporter;
pub use run::{FirstFaultHook, Run, Strategy};
pub use stacks::{Stack, Stacks};
pub use worker::{Items, Progress, Worker};
