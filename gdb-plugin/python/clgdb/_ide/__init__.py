"""The agent that `clgdb dap` loads into a debugger. It gives gdb and LLDB one set of operations."""
