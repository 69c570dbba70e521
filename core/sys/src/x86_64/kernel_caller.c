// Every kernel's caller, where a backtrace ends. `finish` and `until` need one.
// A kernel returns here only if it runs with no stops, or if the user makes it.
__asm__(".text\n"
        ".globl clgdb_launch\n"
        ".protected clgdb_launch\n"
        ".type clgdb_launch, @function\n"
        "clgdb_launch:\n"
        ".cfi_startproc\n"
        ".cfi_undefined rip\n"
        "nop; nop; and $-16, %rsp; call *clgdb_on_return(%rip); ud2\n"
        ".cfi_endproc\n"
        ".size clgdb_launch, . - clgdb_launch");
