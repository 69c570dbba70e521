//! The topics that depend on the processor.

pub mod codegen;
pub mod cpu;
pub(crate) mod fault_context;
pub mod fiber;
pub mod float_mode;
pub mod half_calls;
pub mod line_marker;
pub mod masked_access;
pub mod object_file;
pub mod probe_code;
pub mod registers;
pub mod stubs;
pub mod valgrind;
