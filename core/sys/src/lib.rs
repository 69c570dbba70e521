//! Every line of clgdb that knows the processor or the operating system.
//!
//! Each public module is one topic. A port adds a folder with the same modules, and selects it here.
//!
//! Most of this code runs inside the user's process: under sanitizers and Valgrind, after `fork` and during
//! `exit`. So the crate has no constructor and starts no thread.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
pub use linux::*;

#[cfg(target_arch = "x86_64")]
mod x86_64;
#[cfg(target_arch = "x86_64")]
pub use x86_64::*;
