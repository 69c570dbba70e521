"""The `cl` commands that need no running program: help, breakpoints, settings and their bad input."""


def test_help_lists_the_commands_and_explains_one(debug):
    session = debug("/bin/true")
    assert "cl break" in session("cl help")
    assert "cl break call clEnqueue*" in session("help cl break")


def test_breakpoints_are_added_changed_and_deleted(debug):
    session = debug("/bin/true")
    assert "replaces cl#1" in session("cl break error CL_INVALID_KERNEL_* -5")
    session("cl break call clEnqueue* on buffer#2")
    session("cl disable cl#3")
    session("cl delete 2")
    listed = session.json("cl info breakpoints")["breakpoints"]
    assert [(it["number"], it["enabled"]) for it in listed] == [(3, False), (4, True)]
    assert listed[1]["description"] == "before clEnqueue* on buffer#2"


def test_a_setting_reaches_the_program(debug):
    session = debug("/usr/bin/printenv", "CLGDB_KERNEL")
    session("cl set kernel blur*")
    assert session("cl show kernel") == "kernel is blur*\n"
    assert "blur*" in session.run()


def test_bad_input_gets_one_line(debug):
    session = debug("/bin/true")
    for command, cause in {
        "cl break call clNothing": "matches no OpenCL function",
        "cl break error CL_INVALID_THING": "matches no OpenCL error",
        "cl break finding nonsense": "no kind of finding",
        "cl delete 9": "no breakpoint cl#9",
        "cl set colour red": "colour",
        "cl set threads many": "many",
        "cl info buffers": "not running",
    }.items():
        (line,) = session(command).splitlines()
        assert cause in line


def test_completion_knows_commands_errors_and_settings(debug):
    session = debug("/bin/true")
    complete = "complete cl" if debug.name == "gdb" else "cl complete"
    for typed, word in {
        "sta": "stats",
        "break error CL_INVALID_WORK_G": "CL_INVALID_WORK_GROUP_SIZE",
        "set source-p": "source-path",
    }.items():
        (offered,) = session(f"{complete} {typed}").splitlines()
        assert offered.split()[-1] == word
