//! Functions that must be written in assembly. They are macros, so that only the library that uses one
//! exports its symbol.

#[doc(hidden)]
pub const TRAMPOLINE_BYTES: usize = 16;
#[doc(hidden)]
pub const PAUSE_CALL: i64 = libc::SYS_pause;

/// Exports `extern "C" fn $name(u64)`, which does nothing. A debugger keeps a breakpoint there, and reads the
/// argument.
#[macro_export]
macro_rules! stop_function {
    ($(#[$attribute:meta])* $visibility:vis fn $name:ident) => {
        $(#[$attribute])*
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        $visibility extern "C" fn $name(first: u64, second: u64) {
            ::std::arch::naked_asm!(".cfi_startproc", "nop", "ret", ".cfi_endproc")
        }
    };
}

/// Exports a function that sleeps for ever, and changes only `rax`, `rcx` and `r11`.
#[macro_export]
macro_rules! park_function {
    ($(#[$attribute:meta])* fn $name:ident) => {
        $(#[$attribute])*
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            ::std::arch::naked_asm!(
                "2:", "mov eax, {pause}", "syscall", "jmp 2b", pause = const $crate::stubs::PAUSE_CALL
            )
        }
    };
}

/// Exports a function that puts back the frames that a debugger has taken off the stack, and jumps into them.
///
/// The function's first argument points to a [`KeptStack`](crate::registers::KeptStack), whose `length` it clears.
#[macro_export]
macro_rules! resume_function {
    ($(#[$attribute:meta])* fn $name:ident) => {
        $(#[$attribute])*
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            ::std::arch::naked_asm!(
                ".cfi_startproc",
                // A stepping debugger stops after an instruction or two, and must then still see a plain call.
                "nop",
                "nop",
                "nop",
                "mov r11, rdi",
                // The stack pointer goes first, so that no signal handler overwrites what is put back.
                "mov rsp, [r11 + {rsp}]",
                ".cfi_undefined rip",
                "mov rdi, rsp",
                "lea rsi, [r11 + {header}]",
                "mov rcx, [r11 + {length}]",
                "rep movsb",
                "mov rbx, [r11 + {rbx}]",
                "mov rbp, [r11 + {rbp}]",
                "mov r12, [r11 + {r12}]",
                "mov r13, [r11 + {r13}]",
                "mov r14, [r11 + {r14}]",
                "mov r15, [r11 + {r15}]",
                "mov rax, [r11 + {rip}]",
                "mov qword ptr [r11 + {length}], 0",
                "jmp rax",
                ".cfi_endproc",
                header = const size_of::<$crate::registers::KeptStack>(),
                length = const ::std::mem::offset_of!($crate::registers::KeptStack, length),
                rip = const ::std::mem::offset_of!($crate::registers::KeptStack, rip),
                rsp = const ::std::mem::offset_of!($crate::registers::KeptStack, rsp),
                rbx = const ::std::mem::offset_of!($crate::registers::KeptStack, rbx),
                rbp = const ::std::mem::offset_of!($crate::registers::KeptStack, rbp),
                r12 = const ::std::mem::offset_of!($crate::registers::KeptStack, r12),
                r13 = const ::std::mem::offset_of!($crate::registers::KeptStack, r13),
                r14 = const ::std::mem::offset_of!($crate::registers::KeptStack, r14),
                r15 = const ::std::mem::offset_of!($crate::registers::KeptStack, r15),
            )
        }
    };
}

/// Defines `$count` stand-ins for functions whose parameters are unknown, and `fn $name(index) -> usize`,
/// which gives a stand-in's address.
///
/// A stand-in calls `extern "C" fn $notice(first_argument, second_argument, index) -> usize`. It then jumps
/// to the address that `$notice` gave, with the registers and the stack as its own caller left them.
#[macro_export]
macro_rules! trampolines {
    (fn $name:ident, $count:expr, $notice:path) => {
        fn $name(index: usize) -> usize {
            #[unsafe(naked)]
            unsafe extern "C" fn code() {
                ::std::arch::naked_asm!(
                    ".cfi_startproc",
                    ".set .Lclgdb_trampoline, 0",
                    ".rept {count}",
                    ".balign {bytes_each}",
                    "mov r11d, offset .Lclgdb_trampoline",
                    "jmp 2f",
                    ".set .Lclgdb_trampoline, .Lclgdb_trampoline + 1",
                    ".endr",
                    "2: push rdi; push rsi; push rdx; push rcx; push r8; push r9; sub rsp, 136",
                    ".cfi_adjust_cfa_offset 184",
                    r".irp n, 0,1,2,3,4,5,6,7; movups [rsp + 16 * \n], xmm\n; .endr",
                    "mov edx, r11d",
                    "call {notice}",
                    r".irp n, 0,1,2,3,4,5,6,7; movups xmm\n, [rsp + 16 * \n]; .endr",
                    "add rsp, 136; pop r9; pop r8; pop rcx; pop rdx; pop rsi; pop rdi",
                    ".cfi_adjust_cfa_offset -184",
                    "jmp rax",
                    ".cfi_endproc",
                    count = const $count,
                    bytes_each = const $crate::stubs::TRAMPOLINE_BYTES,
                    notice = sym $notice,
                )
            }
            let bytes_each = $crate::stubs::TRAMPOLINE_BYTES;
            (code as *const () as usize).next_multiple_of(bytes_each) + index * bytes_each
        }
    };
}

/// Exports a function of two arguments that asks `$choose(first, second, return_address)` for another
/// function, and jumps there. The chosen function sees the original caller's return address.
#[doc(hidden)]
#[macro_export]
macro_rules! forwarding_function {
    (fn $name:ident, $choose:path) => {
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        unsafe extern "C" fn $name(first: *mut ::std::ffi::c_void, second: *const ::std::ffi::c_char) -> usize {
            ::std::arch::naked_asm!(
                ".cfi_startproc",
                "mov rdx, [rsp]",
                "push rdi; push rsi; push rdx",
                ".cfi_adjust_cfa_offset 24",
                "call {choose}",
                "pop rdx; pop rsi; pop rdi",
                ".cfi_adjust_cfa_offset -24",
                "jmp rax",
                ".cfi_endproc",
                choose = sym $choose,
            )
        }
    };
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_trampoline_tells_its_index_and_keeps_the_arguments() {
        extern "C" fn sum(first: usize, second: usize, third: usize, real: f64) -> f64 {
            (first + second + third) as f64 + real
        }
        extern "C" fn notice(first: usize, second: usize, index: usize) -> usize {
            assert_eq!([first, second, index], [1, 20, 3]);
            sum as *const () as usize
        }
        trampolines!(fn address, 4, notice);
        // SAFETY: the stand-in ends in `sum`, which has this type.
        let stand_in: extern "C" fn(usize, usize, usize, f64) -> f64 =
            unsafe { std::mem::transmute(address(3)) };
        assert_eq!(stand_in(1, 20, 300, 0.5), 321.5);
    }
}
