//! The processor's registers, by the names that debuggers give them.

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
