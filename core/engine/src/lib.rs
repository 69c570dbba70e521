//! Re-exports, until each user names the crate that it needs.

pub use clgdb_compiler::{
    MacroProbe, Toolchain, default_standard, diagnose, driver_macros, include_folders, send_complaints_to,
};
pub use clgdb_kernel_abi::Unsupported;
pub use clgdb_runtime::{
    Aborted, Config, Fault, Host, Initialized, Kernel, Launch, Pager, Program, Region, declare_defined,
    leave_signals_to_the_application,
};
pub use clgdb_stepping as debug;
