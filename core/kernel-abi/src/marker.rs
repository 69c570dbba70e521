//! The machine code that starts each line of steppable code.

/// The site of a marker that follows a call and has no probe.
pub const NO_SITE: usize = 0xff_ffff;
pub const PROBE_CALL: &str = "call *clgdb_probe(%rip)";

/// The marker of `site`, as inline assembly. With `hides_caller`, a thread that sleeps in it shows none.
pub fn assembly(site: usize, hides_caller: bool) -> String {
    let [hide, show] = match hides_caller {
        true => [".cfi_remember_state; .cfi_undefined rip;", ".cfi_restore_state;"],
        false => ["", ""],
    };
    format!("nop; .byte 0x49, 0xbb; {hide} .byte 0x0f, 0x05, 0xff, 0xd3; {show} .long 0x{site:06x}90")
}
