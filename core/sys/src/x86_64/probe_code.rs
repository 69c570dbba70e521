//! The inline assembly that the engine's compiler puts into steppable code, in LLVM's notation.
//!
//! The stepper's companion library defines the `clgdb_*` symbols that it names.

/// All that a call may change, but for its first argument's register.
const CLOBBERS: &str = "~{rax},~{rcx},~{rdx},~{rsi},~{r8},~{r9},~{r10},~{r11},~{xmm0},~{xmm1},~{xmm2},~{xmm3},\
    ~{xmm4},~{xmm5},~{xmm6},~{xmm7},~{xmm8},~{xmm9},~{xmm10},~{xmm11},~{xmm12},~{xmm13},~{xmm14},~{xmm15},\
    ~{xmm16},~{xmm17},~{xmm18},~{xmm19},~{xmm20},~{xmm21},~{xmm22},~{xmm23},~{xmm24},~{xmm25},~{xmm26},\
    ~{xmm27},~{xmm28},~{xmm29},~{xmm30},~{xmm31},~{memory},~{flags}";

pub struct Assembly {
    pub code: String,
    pub constraints: String,
}

fn assembly(code: impl Into<String>, constraints: impl Into<String>) -> Assembly {
    Assembly { code: code.into(), constraints: constraints.into() }
}

/// Calls the probe, with one operand as its argument.
pub fn call_probe() -> Assembly {
    assembly("call *clgdb_probe(%rip)", format!("{{rdi}},{CLOBBERS}"))
}

/// The marker that starts a line. It frees every register, so the compiler has nothing to put between the probe
/// and the marker. With `hides_caller`, a thread that sleeps in the marker shows no caller.
pub fn marker_after_probe(site: usize, hides_caller: bool) -> Assembly {
    assembly(marker(site, hides_caller), format!("~{{rdi}},{CLOBBERS}"))
}

/// A marker that has no probe before it.
pub fn lone_marker(site: usize, hides_caller: bool) -> Assembly {
    assembly(marker(site, hides_caller), "~{r11},~{memory}")
}

/// A `nop`, then a `mov` to r11 whose constant holds `syscall; call *%rbx; nop` and the site.
fn marker(site: usize, hides_caller: bool) -> String {
    let [hide, show] = match hides_caller {
        true => [".cfi_remember_state; .cfi_undefined rip;", ".cfi_restore_state;"],
        false => ["", ""],
    };
    format!("nop; .byte 0x49, 0xbb; {hide} .byte 0x0f, 0x05, 0xff, 0xd3; {show} .long 0x{site:06x}90")
}

/// Stores the second operand in word `index` of the array that the first points to.
pub fn store_word(index: usize) -> Assembly {
    assembly(format!("movq $1, {}($0)", index * 8), "r,r,~{memory}")
}

/// Makes `clgdb_launch` seem to be the only caller. The function must never return.
pub fn replace_caller() -> Assembly {
    assembly("leaq clgdb_launch+1(%rip), %r11; movq %r11, 8(%rbp); movq $$0, (%rbp)", "~{r11}")
}

/// Makes the function seem to have no caller.
pub fn hide_caller() -> Assembly {
    assembly(".cfi_undefined rip", "~{r11}")
}

pub fn branch_to_next() -> Assembly {
    assembly("jmp 1f; 1:", "")
}

/// Copies the `size` bytes that the operand points to where a returned struct of that size would be.
pub fn return_as_struct(size: u64) -> Assembly {
    let copy = |offset| format!("movups {offset}($0), %xmm1; movups %xmm1, clgdb_returned+{offset}(%rip); ");
    let code = match size {
        ..=16 => "movq 8($0), %xmm1; movq 8($0), %rdx; movq ($0), %rax".into(),
        _ => (0..size).step_by(16).map(copy).collect::<String>() + "leaq clgdb_returned(%rip), %rax",
    };
    assembly(code, format!("{{rdi}},{CLOBBERS}"))
}
