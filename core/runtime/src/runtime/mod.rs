//! Runs compiled code: a launch ([`Run`]), its groups ([`Worker`]) and their work-items ([`Item`]).

mod access;
mod fibers;
mod float_mode;
pub mod imports;
mod item;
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
pub use clgdb_kernel_abi::group::{self, Group, global_id};
pub use clgdb_kernel_abi::item::CallPath;
pub use clgdb_kernel_abi::object::{Identity, Object};
pub use fibers::end_on_fiber;
pub use float_mode::FloatMode;
pub use item::{Barrier, Item, State};
pub use reporter::Reporter;
pub use run::{FirstFaultHook, Run, Strategy};
pub use stacks::{Stack, Stacks};
pub use worker::{Items, Progress, Worker};
