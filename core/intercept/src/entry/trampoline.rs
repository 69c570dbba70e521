//! Stand-ins for extension functions whose parameters are unknown. Each tells of the call, and then jumps
//! to the driver's function with the registers and the stack as the application left them.

use std::panic::catch_unwind;
use std::sync::OnceLock;

use clgdb_api::Handle;

use crate::track::unknown::Function;

const COUNT: usize = 256;
const BYTES_EACH: usize = 16;

static FUNCTIONS: [OnceLock<(usize, Function)>; COUNT] = [const { OnceLock::new() }; COUNT];

/// The stand-in for the function at `target`; `None` if all are taken.
pub fn address(name: &str, target: usize) -> Option<usize> {
    let index = FUNCTIONS.iter().position(|slot| {
        let (own_target, function) = slot.get_or_init(|| (target, Function::new(name)));
        *own_target == target && function.name == name
    })?;
    Some((trampolines as *const () as usize).next_multiple_of(BYTES_EACH) + index * BYTES_EACH)
}

#[unsafe(naked)]
unsafe extern "C" fn trampolines() {
    std::arch::naked_asm!(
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
        count = const COUNT,
        bytes_each = const BYTES_EACH,
        notice = sym notice,
    )
}

/// Gives the driver's function.
extern "C" fn notice(first: Handle, second: Handle, index: usize) -> usize {
    let (target, function) = FUNCTIONS[index].wait();
    _ = catch_unwind(|| function.is_called_with([first, second]));
    *target
}
