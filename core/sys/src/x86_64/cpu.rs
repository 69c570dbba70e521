//! Facts about the processor, and single instructions.

use std::arch::x86_64::{__cpuid_count, _MM_HINT_T0, _mm_prefetch};

const CACHE_LINE: usize = 64;

/// Starts to fetch the first `LINES` cache lines of `value`.
#[inline(always)]
pub fn prefetch<const LINES: usize, T>(value: &T) {
    for offset in (0..LINES).map(|line| CACHE_LINE * line) {
        // SAFETY: a prefetch has no effect on the program's state.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(value).cast::<i8>().wrapping_add(offset)) };
    }
}

/// Numbers that tell processors of different models or features apart.
pub fn identity() -> Vec<u32> {
    let (basic, extended) = (__cpuid_count(1, 0), __cpuid_count(7, 0));
    vec![basic.eax, basic.ecx, basic.edx, extended.ebx, extended.ecx, extended.edx]
}

/// Whether a debugger has a breakpoint on the first instruction of `function`.
#[inline(always)]
pub fn has_breakpoint(function: extern "C" fn(u64, u64)) -> bool {
    const INT3: u8 = 0xcc;
    // SAFETY: code is readable. The read is volatile because the debugger writes there.
    unsafe { (function as *const u8).read_volatile() == INT3 }
}
