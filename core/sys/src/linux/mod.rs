//! The topics that depend on Linux and glibc.

pub mod c_stdio;
pub mod child;
pub mod clock;
pub mod faults;
pub mod files;
pub mod heap;
pub mod libm;
pub mod linking;
pub mod llvm_files;
pub mod memory;
pub mod modules;
pub mod os_str;
pub mod pages;
pub mod preload;
mod proc_files;
pub mod process;
pub mod signals;
pub mod supervise;
pub mod terminal;
pub mod thread;
pub mod thread_states;
pub mod unwind;
pub mod watchpoints;
