//! Chooses where a launch runs, and has the device or the engine check it.
//!
//! | Module | Job |
//! |---|---|
//! | `launcher` | the stage that places each launch |
//! | `device` | checks a launch on the real device |
//! | `plan`, `memory` | what the engine needs for one launch, or why it cannot run it |
//! | `pause`, `job`, `deferred`, `window` | hold a queue, and bring the launch's memory to the host |
//! | `runner`, `stepper` | run the launch, alone or under a debugger |
//! | `handover`, `native`, `kernel_copy`, `atomic_turns` | take the engine's results back, and have the device run the application's own kernel |
//! | `capture`, `compare`, `replay` | save a launch, run it in both places, and run a saved one |
//! | `counts` | add up coverage and counts by line |
//! | `record`, `reload` | keep every command, and build an edited program |

mod atomic_turns;
mod breakpoints;
pub mod bypass;
mod candidate;
mod capture;
pub mod command_buffer;
mod compare;
mod counts;
mod deferred;
mod device;
mod gaps;
mod group_size;
mod handover;
mod job;
mod kernel_copy;
mod launcher;
mod layout;
mod memory;
mod native;
mod pager;
mod pause;
mod plan;
mod record;
mod reload;
mod replay;
mod runner;
mod stepper;
mod verdict;
mod window;

pub use launcher::Launcher;
