//! Runs compiled code: a launch ([`Run`]), its groups ([`Worker`]) and their work-items ([`Item`]).
//!
//! This layer knows no particular check. It keeps the state of a [`Checker`], and tells the checker what happens.

mod checker;
mod fibers;
mod item;
mod lock_step;
mod order;
mod rounds;
mod run;
mod scheduler;
mod stacks;
mod worker;

pub use checker::Checker;
pub use fibers::end_on_fiber;
pub use item::{Barrier, Item, ItemStatus};
pub use order::{Order, Selection};
pub use run::{FirstFaultHook, Run, Strategy};
pub use stacks::{Stack, Stacks};
pub use worker::{ItemRunner, Progress, Worker};
