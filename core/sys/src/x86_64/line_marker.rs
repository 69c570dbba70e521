//! The machine code at the start of each line of a steppable kernel, and the two routines that rely on its layout.
//!
//! ```text
//! call *clgdb_probe(%rip)   belongs to no line
//! nop                       the line's first instruction: a debugger's breakpoint replaces it
//! movabs $..., %r11         does nothing; its operand holds `syscall; call *%rbx`, and the site
//! ```
//!
//! The probe runs before the debugger's breakpoint. So the probe can see that there is one, and can return
//! past it in the work-items that are not to stop, which then cost the debugger nothing.

use std::arch::naked_asm;
use std::cell::Cell;
use std::mem::offset_of;
use std::ops::Range;
use std::sync::atomic::AtomicU32;

use serde::{Deserialize, Serialize};

/// C source that defines `clgdb_launch`, which calls through `clgdb_on_return` when a kernel returns to it.
pub const KERNEL_CALLER: &str = include_str!("kernel_caller.c");

const BREAKPOINT: u8 = 0xcc;
/// From the marker's second byte: `movabs`'s opcode, `syscall` and `call *%rbx`.
const SIGNATURE: [u8; 6] = [0x49, 0xbb, 0x0f, 0x05, 0xff, 0xd3];
const SYSCALL_OFFSET: usize = 3;
/// A spare byte, since a debugger that steps over the hidden call puts a breakpoint there.
const AFTER_CALL_OFFSET: usize = 7;
const SITE_OFFSET: usize = 8;
const LENGTH: usize = 11;

/// The address of a marker, in a library that is never unloaded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Marker(usize);

impl Marker {
    /// # Safety
    /// `address` and the bytes after it must be a steppable library's code.
    pub unsafe fn at(address: usize) -> Option<Marker> {
        let candidate = Marker(address);
        (1..).zip(SIGNATURE).all(|(offset, byte)| candidate.byte(offset) == byte).then_some(candidate)
    }

    /// # Safety
    /// `code` must be a steppable library's code.
    pub unsafe fn all_in(code: Range<usize>) -> impl Iterator<Item = Marker> {
        // SAFETY: the caller's promise, and each candidate ends inside `code`.
        (code.start..code.end.saturating_sub(LENGTH)).filter_map(|address| unsafe { Marker::at(address) })
    }

    #[inline]
    fn byte(self, offset: usize) -> u8 {
        // SAFETY: code is readable. The read is volatile since the debugger writes there.
        unsafe { ((self.0 + offset) as *const u8).read_volatile() }
    }

    pub fn address(self) -> usize {
        self.0
    }

    #[inline]
    pub fn site(self) -> usize {
        // SAFETY: these are the marker's last four bytes. The debugger writes only the first, which is dropped.
        unsafe { ((self.0 + SITE_OFFSET - 1) as *const u32).read_unaligned() as usize >> 8 }
    }

    #[inline]
    pub fn has_breakpoint(self) -> bool {
        self.byte(0) == BREAKPOINT
    }

    /// Whether the debugger means to stop here or at the next instruction, as it does in a step.
    pub fn is_awaited(self) -> bool {
        self.has_breakpoint() || self.byte(LENGTH) == BREAKPOINT
    }

    /// Whether the debugger is stepping a thread that waits here.
    pub fn is_stepped_from(self) -> bool {
        self.byte(AFTER_CALL_OFFSET) == BREAKPOINT
    }
}

/// A kernel function's registers at a probe.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct KernelFrame {
    pub marker: Marker,
    /// The frame pointer, which is higher in a caller.
    pub base: usize,
    pub stack: usize,
    /// The address of the list of the addresses of the function's variables.
    pub variables: usize,
}

impl KernelFrame {
    /// Whether the debugger means to stop where the function returns to, as it does in a `finish`.
    ///
    /// # Safety
    /// The frame must be alive.
    pub unsafe fn is_return_awaited(&self) -> bool {
        // SAFETY: steppable functions keep frame pointers, so the return address is the next word.
        unsafe { (*(self.base as *const *const u8).add(1)).read_volatile() == BREAKPOINT }
    }

    /// Where the function's own return address is kept.
    pub fn return_slot(&self) -> usize {
        self.base + size_of::<usize>()
    }

    /// Where the return address of a call that the function makes is kept.
    pub fn call_slot(&self) -> usize {
        self.stack - size_of::<usize>()
    }

    /// Whether this frame, or a caller's below `outermost`, returns to an address outside `code`.
    ///
    /// # Safety
    /// The frame must be alive, and all the functions in `code` must keep frame pointers.
    pub unsafe fn has_caller_outside(&self, code: &Range<usize>, outermost: usize) -> bool {
        let mut base = self.base;
        while base < outermost {
            // SAFETY: the caller's promise, and this is the frame of a function in `code`.
            let [outer, return_address] = unsafe { *(base as *const [usize; 2]) };
            if !code.contains(&return_address) {
                return true;
            }
            base = outer;
        }
        false
    }

    /// A copy made word by word, as [`probe`] has just pushed the words: a wider load would wait for those stores.
    #[inline]
    pub fn copied(&self) -> KernelFrame {
        // SAFETY: it reads through a reference.
        let read = |word: &usize| unsafe { std::ptr::read_volatile(word) };
        let marker = Marker(read(&self.marker.0));
        KernelFrame {
            marker,
            base: read(&self.base),
            stack: read(&self.stack),
            variables: read(&self.variables),
        }
    }
}

/// The registers with which a kernel goes on somewhere else, as after a debugger's `jump` or `return`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[repr(C)]
pub struct Registers {
    pub rip: u64,
    pub rsp: u64,
    pub rbp: u64,
    pub rax: u64,
    pub rdx: u64,
    pub xmm0: [u64; 2],
    pub xmm1: [u64; 2],
}

impl Registers {
    /// `word` gives a word of the register that it is given the name of.
    pub fn read(word: impl Fn(&str, usize) -> u64) -> Registers {
        let [rip, rsp, rbp, rax, rdx] = ["rip", "rsp", "rbp", "rax", "rdx"].map(|name| word(name, 0));
        let [xmm0, xmm1] = ["xmm0", "xmm1"].map(|name| [0, 1].map(|index| word(name, index)));
        Registers { rip, rsp, rbp, rax, rdx, xmm0, xmm1 }
    }

    /// Those that may point into a work-item's memory: the stack pointer, the frame pointer and a result.
    pub fn pointers(&mut self) -> [&mut u64; 3] {
        [&mut self.rsp, &mut self.rbp, &mut self.rax]
    }

    /// If the code would go on at a marker, skips the marker's first byte, which may hold a breakpoint.
    ///
    /// # Safety
    /// `code` must be a steppable library's code.
    pub unsafe fn skip_breakpoint(&mut self, code: &Range<usize>) {
        let address = self.rip as usize;
        // SAFETY: the caller's promise, and the address is tested to be in `code`.
        self.rip += u64::from(code.contains(&address) && unsafe { Marker::at(address) }.is_some());
    }
}

/// Where the code goes on after a probe: so many bytes into the marker, or else with the registers at this address.
#[repr(transparent)]
pub struct Next(usize);

impl Next {
    pub const MARKER: Next = Next(0);

    #[inline]
    pub fn past_breakpoint(frame: &KernelFrame) -> Next {
        Next(frame.marker.has_breakpoint().into())
    }

    /// `jump` must stay as it is until the probe has returned.
    pub fn with(jump: &Cell<Registers>) -> Next {
        Next(jump.as_ptr() as usize)
    }
}

/// Decides what happens at a probe.
pub trait ProbeHook {
    /// # Safety
    /// Only [`probe`] may call this.
    unsafe extern "C" fn on_probe(frame: &KernelFrame) -> Next;
}

/// What compiled code calls before each marker. The code goes on where `Hook` says.
///
/// # Safety
/// Only a steppable kernel may call this, and a jump that `Hook` asks for must lead to live frames.
#[unsafe(naked)]
pub unsafe extern "C" fn probe<Hook: ProbeHook>() {
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "and rsp, -16",
        "push rdi",
        "lea rax, [rbp + 16]",
        "push rax",
        "push qword ptr [rbp]",
        "push qword ptr [rbp + 8]",
        "mov rdi, rsp",
        "call {on_probe}",
        "cmp rax, 1",
        "jbe 2f",
        "mov r11, rax",
        "movups xmm0, [r11 + {xmm0}]",
        "movups xmm1, [r11 + {xmm1}]",
        "mov rax, [r11 + {rax}]",
        "mov rdx, [r11 + {rdx}]",
        "mov rbp, [r11 + {rbp}]",
        "mov rsp, [r11 + {rsp}]",
        "jmp [r11 + {rip}]",
        "2:",
        "add [rbp + 8], rax",
        "leave",
        ".cfi_def_cfa rsp, 8",
        ".cfi_restore rbp",
        "ret",
        ".cfi_endproc",
        on_probe = sym Hook::on_probe,
        rip = const offset_of!(Registers, rip),
        rsp = const offset_of!(Registers, rsp),
        rbp = const offset_of!(Registers, rbp),
        rax = const offset_of!(Registers, rax),
        rdx = const offset_of!(Registers, rdx),
        xmm0 = const offset_of!(Registers, xmm0),
        xmm1 = const offset_of!(Registers, xmm1),
    )
}

/// Sleeps while `word` is 0, inside the marker of `frame` and with its registers. To a debugger the
/// thread then stands on that line, with no frame of libc or clgdb above. `is_asleep` becomes 1 just before.
///
/// # Safety
/// The frame must be alive. What lies below its stack pointer is overwritten.
#[unsafe(naked)]
pub unsafe extern "C" fn sleep_on_line(word: &AtomicU32, is_asleep: &AtomicU32, frame: &KernelFrame) {
    naked_asm!(
        "push rbx",
        "push rbp",
        "push r12",
        "mov r12, rsp",
        "lea rbx, [rip + {leave_line}]",
        "mov r8, rsi",
        "mov r9, [rdx]",
        "add r9, {syscall_offset}",
        "mov rbp, [rdx + 8]",
        "mov rsp, [rdx + 16]",
        "mov eax, {futex}",
        "mov esi, {wait}",
        "xor edx, edx",
        "xor r10d, r10d",
        "mov dword ptr [r8], 1",
        "jmp r9",
        leave_line = sym leave_line,
        syscall_offset = const SYSCALL_OFFSET,
        futex = const libc::SYS_futex,
        wait = const libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG,
    )
}

/// The second half of [`sleep_on_line`], which the marker calls.
#[unsafe(naked)]
unsafe extern "C" fn leave_line() {
    naked_asm!(".cfi_startproc", "mov rsp, r12", "pop r12", "pop rbp", "pop rbx", "ret", ".cfi_endproc")
}
