//! The floating-point mode that kernels run in. The application's thread may round otherwise, flush
//! tiny numbers to zero, or trap on NaN.

const STANDARD: u32 = 0x1f80;
const DENORMALS_ARE_ZERO: u32 = 0x8040;

/// Gives the thread its own mode back when dropped.
pub struct FloatMode(u32);

impl FloatMode {
    /// Has the calling thread round to nearest, and trap on nothing.
    pub fn standard(flushes_denormals: bool) -> FloatMode {
        FloatMode::enter(if flushes_denormals { STANDARD | DENORMALS_ARE_ZERO } else { STANDARD })
    }

    /// Runs `work` with denormals kept, in a kernel that may flush them.
    #[inline]
    pub fn keeping_denormals<A, T>(argument: A, work: fn(A) -> T) -> T {
        let mut mode = 0;
        // SAFETY: it only stores the mode.
        unsafe { std::arch::asm!("stmxcsr [{}]", in(reg) &mut mode) };
        let _restore = (mode & DENORMALS_ARE_ZERO != 0).then(|| FloatMode::enter(STANDARD));
        // The compiler must not move the arithmetic across the changes of mode.
        std::hint::black_box(work)(argument)
    }

    #[inline]
    fn enter(mode: u32) -> FloatMode {
        let mut saved = 0;
        // SAFETY: the mode rounds to nearest and traps on nothing, as Rust and the compiled code assume.
        unsafe { std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &mut saved, in(reg) &mode) };
        FloatMode(saved)
    }
}

impl Drop for FloatMode {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the thread gets back the mode that it had.
        unsafe { std::arch::asm!("ldmxcsr [{}]", in(reg) &self.0) };
    }
}
