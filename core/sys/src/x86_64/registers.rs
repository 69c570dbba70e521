//! The processor's registers, by the names that debuggers give them.

use bytemuck::{Pod, Zeroable};

pub const PROGRAM_COUNTER: &str = "rip";
pub const STACK_POINTER: &str = "rsp";

/// The general registers in which a function's caller keeps values, apart from the stack and frame pointers.
pub const PRESERVED: [&str; 5] = ["rbx", "r12", "r13", "r14", "r15"];

const OTHER_GENERAL: [&str; 12] =
    ["rip", "rsp", "rbp", "rax", "rdx", "rcx", "rsi", "rdi", "r8", "r9", "r10", "r11"];
const VECTOR_REGISTERS: usize = 16;

/// Every general register and every vector register.
pub fn names() -> Vec<String> {
    let general = PRESERVED.iter().chain(&OTHER_GENERAL).map(|name| name.to_string());
    general.chain((0..VECTOR_REGISTERS).map(|index| format!("xmm{index}"))).collect()
}

/// Frames that the debugger has taken off a stopped thread, and the registers with which they go on.
/// The frames' bytes, from the stack pointer up, follow this header.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct KeptStack {
    /// The number of bytes that follow; 0 in a free slot.
    pub length: u64,
    pub rip: u64,
    pub rsp: u64,
    pub rbx: u64,
    pub rbp: u64,
    pub r12: u64,
    pub r13: u64,
    pub r14: u64,
    pub r15: u64,
}

impl KeptStack {
    pub fn new(length: u64, register: impl Fn(&str) -> u64) -> KeptStack {
        let [rip, rsp, rbp] = [PROGRAM_COUNTER, STACK_POINTER, "rbp"].map(&register);
        let [rbx, r12, r13, r14, r15] = PRESERVED.map(&register);
        KeptStack { length, rip, rsp, rbx, rbp, r12, r13, r14, r15 }
    }
}
