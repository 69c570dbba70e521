"""Macros and built-ins in the debugger's own expressions, brief values, and running backwards."""

import re

import pytest

from support.stepping import FOLDER, LAUNCHER, focus, line, values

SOURCE = FOLDER / "macros.cl"


def numbers(text):
    return [float(number) for number in re.findall(r"-?\d+(?:\.\d+)?", text)]


@pytest.fixture
def session(debug, build):
    return debug(build(LAUNCHER), SOURCE, "measure", 8, 4)


def break_if(session, label, condition):
    if session.name == "gdb":
        return session(f"break {SOURCE.name}:{line(label, SOURCE)} if {condition}")
    return session(f"breakpoint set -f {SOURCE.name} -l {line(label, SOURCE)} -c '{condition}'")


def test_macros_and_built_ins_work_in_conditions_and_in_print(session):
    break_if(session, "turn", "length(v) > 24 && turn % STEP == 1")
    assert "error" not in session.run().lower()
    assert (focus(session), session.value("turn")) == ((5, 0, 0), "1")
    session.resume()
    assert (focus(session), session.value("turn")) == ((5, 0, 0), "4")
    expected = {
        "STEP * AT(id)": [18],
        "LONGEST": [25],
        "SPREAD(id)": [5, 10],
        "dot(v, v) + min(id, STEP)": [628],
        "length(v.zwx) + length(v.wzxy.xyz)": [30],
        "convert_int4_sat(v * 1e9f) > 0": [-1, -1, 0, 0],
        "as_uint(-INFINITY) >> 20": [0xFF8],
        "as_int(as_float(0x7fc00123)) & 0xfff": [0x123],
        "isnan(sqrt(-v.x)) + (FLT_MAX > M_PI_F)": [2],
    }
    assert {text: numbers(session.value(text)) for text in expected} == expected
    assert "`cl print` can give it others" in session.value("vload4(0, out)")
    assert "cross(float2, float4): no matching function" in session.value("cross(SPREAD(1), v)")

    # A macro with two definitions, and one with the name of another function's parameter.
    assert "only_cl_print_can_expand_WIDTH" in session.value("WIDTH")
    assert values(session, "WIDTH * 10 + square(3)") == [29] * 4
    assert "which definition of the macro SIDE" in session("cl print SIDE")
    assert "an enumerator of measure's own" in session("cl print LIMIT")
    session.value("0 && abs(turn++)")
    assert session.value("turn") == "4"
    session.delete_breakpoints()
    session(f"cl break {SOURCE.name}:{line('square', SOURCE)} if WIDTH == 1")
    session.resume()
    assert (session.value("count"), values(session, "count + WIDTH")) == ("5", [5, 6, 7, 8])

    expanded = session("cl source --expanded")
    assert re.search(
        rf"macros.cl:\n.*\n.* {line('turn', SOURCE)} +out\[\(id\) % 8\] = turn \* 2;", expanded, re.S
    )
    assert "#define" not in expanded


def test_values_are_brief_and_the_work_item_runs_backwards(session):
    break_if(session, "turn", "id == 1 && turn == 2")
    session.run()
    listing = session.variables()
    assert len(listing) < 900
    assert re.search(r"bytes = 0x[0-9a-f]+ *\n", listing)
    assert numbers(re.search(r"text = ({.*})", listing)[1]) == [7, 200, *[0] * 14]
    assert numbers(re.search(r"tile = ({.*})", listing)[1])[4:8] == [3, 4, 0, 0]
    assert re.search(r"clgdb_launch.*enqueued\n  in main at launch.c:\d+", session.backtrace(), re.S)

    session(f"cl break {SOURCE.name}:{line('last', SOURCE)} item 1")
    session.resume()
    gdbs = {"step": "reverse-step", "finish": "reverse-finish", "continue": "rc", "": "reverse-next"}

    def back(how):
        session(gdbs[how] if session.name == "gdb" else f"cl back {how}")
        return session.where().line

    assert [back("step"), back("finish")] == [line("square", SOURCE), line("call", SOURCE)]
    assert (back("continue"), session.value("turn"), session.value("out[1]")) == (
        line("turn", SOURCE),
        "2",
        "2",
    )
    assert (back(""), session.value("turn")) == (line("turn", SOURCE) - 1, "1")
    assert "No breakpoint held earlier" in session("cl back continue")
    assert focus(session) == (1, 0, 0)


def test_a_logical_and_is_right_in_a_kernel(session):
    """gdb 13 gives its opposite there."""
    break_if(session, "turn", "id == 1")
    session.run()
    truths = {
        "1 && id": 1,
        "0 && id": 0,
        "id && turn": 0,
        "turn || id && id": 1,
        "INSIDE(id)": 1,
        "INSIDE(9)": 0,
    }
    assert {text: int(session.value(f"0 + ({text})")) for text in truths} == truths
    assert session.python("import clgdb; print(int(clgdb.evaluate('id && id')))") == "1\n"
    if session.name == "gdb":
        session("set var v = (float4)(1, 2, id && id, 4)")
        assert numbers(session.value("v")) == [1, 2, 1, 4]
        assert "Write it as: !(!(id) || !(turn))" in session("watch id && turn")
    session.delete_breakpoints()
    break_if(session, "turn", "id == 1 && turn == 3")
    session.resume()
    assert (session.value("id"), session.value("turn")) == ("1", "3")


def test_a_watch_follows_each_argument_of_a_built_in(session):
    break_if(session, "turn", "id == 5")
    session.run()
    session.delete_breakpoints()
    if session.name == "lldb":
        assert session.value("mul24(id, STEP)") == "15"
        return
    assert session.value("mul24((uchar)id, LIMIT)") == "25"
    assert "Hardware watchpoint" in session("watch max(out[7] + 2, turn)")
    assert re.search(r"Old value = 2\s+New value = 3", session.resume())
    assert [session("print/x 255"), session("print -pretty -- -1"), session("print $unset")] == [
        f"${number} = {value}\n" for number, value in ((2, "0xff"), (3, -1), (4, "void"))
    ]
