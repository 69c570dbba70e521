"""The Tab key at gdb's prompt."""

import os
from contextlib import closing

from support.stepping import KERNELS, LAUNCHER
from support.terminal import Terminal


def test_tab_completes_each_kind_of_argument(clgdb, build, tmp_path):
    chosen = os.environ.get("TEST_GDB")
    command = [clgdb.program, "gdb", *(["--debugger", chosen] if chosen else [])]
    (tmp_path / "results").mkdir()
    (tmp_path / "results" / "expected.csv").write_text("0\n" * 9)
    env = {**os.environ, "HOME": str(tmp_path)}
    program = [build(LAUNCHER), KERNELS, "reduce", 8, 8]
    with closing(Terminal([*command, "--", *program], env, tmp_path)) as terminal:

        def enter(keys, answer):
            """Keys that come before the prompt would go to the terminal's own editor."""
            return terminal.type(f"{keys}\n", rf"{answer}.*\(gdb\) ")

        terminal.type("", r"Reading symbols.*\(gdb\) ")
        enter("cl bre\ter\tCL_INVALID_WORK_G\t", "stops on [^\n]*CL_INVALID_WORK_GROUP_SIZE")
        enter("cl set source-p\tkernels", "source.path is [^\n]*kernels")
        enter("cl set check non\t", "check is none")
        enter("cl break ker\treduce it\t3", "stops at kernel reduce item 3")
        enter("run", "get_local_id")
        enter("cl break kernel sha\t", "stops at kernel shade")
        enter("cl print scra\t!= 0 && 'a' == 97", r"scratch != 0 && 'a' == 97.*\b1\n")
        enter("cl read reduce.i\tas ui\t 0..2", r"buffer#2[^\n]*uint")
        enter("cl diff ou\tres\te\t", "expected.csv.*(equal|same|differ)")
        terminal.type("cl info buffer#\t\t", r"1  (buffer#)?2.*buffer#")
        enter("2", "read-only")
        enter("hel\tcl back", "Undoes N lines")
