//! What clang and LLVM must be told to compile for this machine.

use std::ffi::CStr;

use super::cpu;

pub const TRIPLE: &str = "x86_64-unknown-linux-gnu";
/// LLVM's back end, as the functions that start it are named.
pub const BACK_END: &str = "X86";
/// The machine combiner only reorders chains of sums and masks, and takes seconds over those that checks add.
pub const BACK_END_OPTIONS: [&CStr; 1] = [c"-x86-machine-combiner=false"];

/// The macros by which clang tells a source of this machine.
pub const HOST_MACROS: &str = "__x86_64__ __x86_64 __amd64__ __amd64 __MMX__ __SSE__ __SSE2__ __SSE_MATH__ \
    __SSE2_MATH__ __linux__ __linux linux __unix__ __unix unix";

/// LLVM's name for the processor that gave another process this [`cpu::identity`], if that is not the real one.
/// Valgrind shows a program fewer features, and stops at an instruction that needs more.
pub fn emulated_cpu(identity: &[u32]) -> Option<&'static CStr> {
    let has_avx2 = identity[3] & 1 << 5 != 0;
    (identity != cpu::identity()).then_some(if has_avx2 { c"x86-64-v3" } else { c"x86-64" })
}
