//! The topics that depend on the processor.

pub mod cpu;
pub(crate) mod fault_context;
pub mod stubs;
