//! Code at which the debugger points a stopped thread.
//!
//! To stop on the user's line, the debugger takes clgdb's frames off the thread's stack and keeps them
//! here. When the thread goes on, it seems to call `clgdb_resume` from that line, which puts them back.
//! So `next` steps over the rest of the OpenCL call like any other.

use std::arch::naked_asm;
use std::mem::offset_of;
use std::sync::atomic::AtomicU64;

use clgdb_model::shared::{KEPT_STACK_BYTES, KEPT_STACKS, KeptStack};

const WORDS: usize = KEPT_STACKS * KEPT_STACK_BYTES / size_of::<u64>();

/// Pages that no debugger has written take no memory.
#[unsafe(export_name = "clgdb_kept_stacks")]
static KEPT: [AtomicU64; WORDS] = [const { AtomicU64::new(0) }; WORDS];

/// For a call instruction that reads its target from a table.
#[unsafe(export_name = "clgdb_resume_pointer")]
static POINTER: unsafe extern "C" fn() = clgdb_resume;

/// Takes the address of a [`KeptStack`] in `rdi`.
#[unsafe(no_mangle)]
#[unsafe(naked)]
unsafe extern "C" fn clgdb_resume() {
    naked_asm!(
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
        header = const size_of::<KeptStack>(),
        length = const offset_of!(KeptStack, length),
        rip = const offset_of!(KeptStack, rip),
        rsp = const offset_of!(KeptStack, rsp),
        rbx = const offset_of!(KeptStack, rbx),
        rbp = const offset_of!(KeptStack, rbp),
        r12 = const offset_of!(KeptStack, r12),
        r13 = const offset_of!(KeptStack, r13),
        r14 = const offset_of!(KeptStack, r14),
        r15 = const offset_of!(KeptStack, r15),
    )
}

/// Sleeps for ever, changing only `rax`, `rcx` and `r11`. gdb can run one thread or all of them, so this
/// is where the application's threads wait while the driver's run.
#[unsafe(no_mangle)]
#[unsafe(naked)]
unsafe extern "C" fn clgdb_park() {
    naked_asm!("2:", "mov eax, {pause}", "syscall", "jmp 2b", pause = const libc::SYS_pause)
}
