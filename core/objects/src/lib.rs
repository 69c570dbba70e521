//! The application's OpenCL objects and commands, followed through its calls.
//!
//! | Module | Job |
//! |---|---|
//! | [`tracking`] | the stages that keep the records below up to date |
//! | [`commands`] | what a call's command touches, and what it waits for |
//! | [`Call`], [`Stage`] | one call, and one feature's part in it |
//! | [`Process`] | the one value that holds all records |
//! | [`kinds`] | a type for each kind of object |
//! | [`Registry`], [`Reporter`], [`Config`] | objects by their handles, findings, and what the user wants |

mod call;
mod command_list;
pub mod commands;
mod config;
mod history;
pub mod kinds;
mod last_run;
mod log;
pub mod mailbox;
pub mod memory_access;
pub mod modules;
mod process;
mod prototypes;
pub mod publish;
mod registry;
pub mod replayed;
mod report;
pub mod stack;
pub mod staging;
pub mod stop;
mod sync;
mod thread;
pub mod tracking;

pub use call::{Call, Phase, Routes, Shortcut, Stage, StopReasons, passage};
pub use config::Config;
pub use kinds::{Context, Device, Event, Kernel, Memory, Platform, Program, Queue, Sampler};
pub use log::Log;
pub use process::{Held, Process};
pub use registry::{Object, Registry, Typed, Weak};
pub use report::{Reported, Reporter};
pub use stack::Stack;
pub use sync::{AtomicRef, Locked, lasting};
pub use thread::Thread;
