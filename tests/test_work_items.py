"""clgdb's own commands in a kernel: conditions, the focus, the group's values, going back, watches."""

import os
import re
import signal
import threading
import time

import pytest

from support.stepping import KERNELS, LAUNCHER, at, focus, line, output, ramp, reduced, values


@pytest.fixture
def launch(debug, build):
    return lambda *arguments, **options: debug(build(LAUNCHER), KERNELS, *arguments, **options)


def test_a_condition_is_opencl_c_and_searches_the_whole_launch(launch):
    session = launch("shade", "16,16", "4,4")
    session("cl break kernel shade")
    session.run()
    session(f"cl break {at('shade-store')} if isnan(root) && in[at - 1] > SCALE * params.weights.y")
    session.resume()
    # The root is NaN from index 66 on, and that is the first of them in the order of the groups.
    assert (focus(session), session.value("at")) == ((2, 4, 0), "66")
    session.run_to_end()


def test_a_condition_that_does_not_compile_is_explained(launch):
    session = launch("ramp", 16, 8)
    session(f"cl break {at('ramp-store')} if total > 3")
    assert "stops without its condition: use of undeclared identifier 'total'" in session.run()
    assert "undeclared identifier 'total'" in session("cl print total")
    assert values(session, "in[id - 1]") == [None, 0, 1, 2, 3, 4, 5, 6]
    assert output(session.run_to_end()) == ramp(16)


def test_item_all_stops_every_work_item(launch):
    session = launch("ramp", 600, 4)
    session(f"cl break {at('ramp-rare')} item all")
    session.run()
    for item in (199, 399):
        assert focus(session) == (item, 0, 0)
        session.resume()
    assert focus(session) == (599, 0, 0)
    assert output(session.run_to_end()) == ramp(600)


def test_the_focus_moves_to_any_work_item_at_the_same_turn(launch):
    session = launch("reduce", 64, 16)
    session(f"cl break {at('reduce-add')} item 17 if reach == 4")
    session.run()
    session("cl delete")
    states = [(item["state"], item["location"]["line"]) for item in session.json("cl items")["items"]]
    waiting = ("at-barrier", line("reduce-loop-barrier"))
    assert states == [waiting, ("running", line("reduce-add")), *[waiting] * 14]
    assert values(session, "scratch[me + reach]") == [48, 50, 52, 54, *[None] * 12]
    for item in (50, 3):
        assert f"work-item {item} of reduce" in session(f"cl item {item}")
        assert (session.where().line, session.value("reach")) == (line("reduce-add"), "4")
    assert "Work-item 15 never gets to" in session("cl item 15")
    assert "there is no work-item 64: the ids go from 0 to 63" in session("cl item 64")
    assert (focus(session), session.value("reach")) == ((3, 0, 0), "4")
    assert "this is its nearest" in session("cl item 6")
    assert session.value("reach") == "8"
    assert output(session.run_to_end()) == reduced(64, 16)


def test_a_group_of_two_dimensions_prints_as_a_grid(launch):
    session = launch("shade", "8,8", "4,4")
    session(f"cl break {at('shade-convert')} item 5,1")
    session.run()
    rows = [row.split() for row in session("cl print x * (y > 0)").splitlines()[-3:]]
    assert rows == [["x=4", "x=5", "x=6", "x=7"], ["y=0", *"0000"], ["y=1", "to", "3", *"4567"]]
    assert values(session, "tint.zw") == [[67, 0]] * 16
    session.run_to_end()


def test_going_back_restores_memory_and_prints_nothing_twice(launch):
    session = launch("chatty", 8, 4)
    session(f"cl break {at('chatty-last')} item 6")
    text = session.run() + session.next()
    assert (session.value("out[6]"), session.value("out[8]")) == ("16", "7")
    text += session("cl back")
    assert (session.where().line, session.value("out[6]")) == (line("chatty-last"), "6")
    text += session("cl back 2")
    assert (session.where().line, session.value("out[8]")) == (line("chatty-print"), "6")
    assert "Went back 1 line, which is as far as it goes" in session("cl back 9")
    session("cl delete")
    text += session.run_to_end()
    assert re.findall(r"hello from (\d)", text) == list("01234567")
    assert output(text) == list(range(10, 18))


def test_going_back_keeps_what_was_changed_by_hand_before(launch):
    session = launch("ramp", 16, 8)
    session(f"cl break {at('ramp-for')} item 9")
    session.run()
    session.assign("sum", 1000)
    for _ in range(3):
        session.next()
    session.assign("sum", 5000)
    session("cl back")
    assert (session.where().line, session.value("sum")) == (line("ramp-for"), "1018")
    assert values(session, "sum")[:3] == [24, 1018, 30]
    assert output(session.run_to_end())[9] == 1054


def test_changes_to_local_and_global_memory_are_kept_too(launch):
    session = launch("reduce", 16, 8)
    session(f"cl break {at('reduce-after')} item 0")
    session.run()
    session.assign("scratch[7]", 1000)
    session("cl write out[15] 40")
    assert values(session, "scratch[7] + out[15]") == [1040] * 8
    session.next()
    session.assign("out[15]", 50)
    session.next()
    session("cl item 1")
    assert session.value("scratch[7] + out[15]") == "1050"
    session("cl delete")
    assert output(session.run_to_end())[0] == reduced(16, 8)[0] + 993


def test_a_change_to_a_buffer_too_large_to_copy_at_each_stop_is_kept(launch):
    session = launch("ramp", 9 << 20, 8)
    session(f"cl break {at('ramp-for')} item 1")
    session.run()
    session.assign("sum", 1000)
    session.assign("out[100]", 77)
    session.next()
    session.next()
    session("cl back")
    assert (session.value("sum"), session.value("out[100]")) == ("1000", "77")


def test_a_change_in_the_middle_of_a_line_is_kept(launch):
    session = launch("ramp", 16, 8)
    session(f"cl break {at('ramp-for')} item 9")
    session.run()
    session.watch("sum")
    session.resume()
    session("delete" if session.name == "gdb" else "watchpoint delete")
    session.assign("sum", 1000)
    session(f"cl break {at('ramp-store')}")
    session.resume()
    session("cl back")
    assert (session.where().line, session.value("sum")) == (line("ramp-if"), "1036")


def test_the_groups_before_a_chosen_work_item_run_optimised(launch):
    count = 1 << 16
    session = launch("count", count, 4)
    session("cl set threads 2")
    session(f"cl set work_item {count - 2}")
    session.break_at(KERNELS, line("count-store"))
    session.run()
    assert (focus(session), session.value("sum")) == ((count - 2, 0, 0), str(count - 2 + sum(range(20000))))
    assert "clgdb-engine" in session.threads()
    results = session.json("cl stats out")
    assert (results["zeros"], results["max"]) == (3, count - 3 + sum(range(20000)))
    assert output(session.run_to_end()) == [item + sum(range(20000)) for item in range(1024)]


def test_a_watch_finds_work_items_across_launches_and_then_a_host_command(launch):
    session = launch("chatty", 8, 4, 0, 2)
    session.break_at(LAUNCHER, line("enqueue", LAUNCHER))
    session.run()
    session.delete_breakpoints()
    assert "past the end of buffer#1" in session("cl watch out[9]")
    session("cl watch out[5]")
    for number, old, new, label in [
        (1, 0, 5, "count"),
        (1, 5, 15, "last"),
        (2, 15, 13, "count"),
        (2, 13, 23, "last"),
    ]:
        text = session.resume()
        assert f"work-item 5 of chatty, launch {number}" in text
        assert f"buffer#1[5] changed from {old} to {new}, at {at('chatty-' + label)}" in text
    assert "buffer#1[5] changed from 23 to -7" in session.resume()
    assert session.where().line == line("fill", LAUNCHER)
    session.run_to_end()


def test_a_finding_stops_in_the_guilty_work_item(launch):
    session = launch("overrun", 128, 16)
    session("cl set check all")
    assert "out-of-bounds in work-item 70 of overrun" in session.run()
    assert (session.where().function, session.where().line) == ("overrun", line("overrun"))
    assert [session.value(name) for name in ("turn", "at", "out[70]")] == ["2", "100000", "1"]
    session("cl back 2")
    assert session.where().line == line("overrun") - 1
    assert output(session.run_to_end()) == [3] * 128


def test_one_missing_barrier_stops_once(launch):
    session = launch("two_tiles", 32, 16)
    session("cl set check all")
    assert "data-race in work-item 1 of two_tiles" in session.run()
    assert session.where().line == line("two-tiles-left")
    session("cl back")
    rest = session.run_to_end()
    assert "happened 64 times in all" in rest and "error:" not in rest


def test_unwritten_local_memory_that_no_race_explains_stops_and_leaves_no_trace(launch):
    session = launch("half_a_tile", 32, 16)
    session("cl set check all")
    assert "uninitialized in work-item 24 of half_a_tile" in session.run()
    assert session.where().line == line("half-a-tile")
    assert [session.value(f"out[{item}]") for item in (23, 24, 31)] == ["8", "1", "1"]
    assert output(session.run_to_end()) == [1 + item % 16 for item in range(24)] + [1] * 8


def test_a_launch_with_shared_virtual_memory_is_not_run_ahead(launch):
    session = launch("early_read", 32, 16)
    session("cl set check all")
    assert "uninitialized in work-item 0 of early_read" in session.run()
    assert session.where().line == line("early-read")
    assert "data-race in work-item 1 of early_read" in session.resume()
    assert session.where().line == line("early-read-write")
    session.run_to_end()


def test_a_call_from_the_debugger_reaches_any_private_array(launch):
    session = launch("private_pairs", 16, 16)
    session("cl set check all")
    session(f"cl break {at('private-pairs')} item 3")
    session.run()
    assert session.value("second_of(other)") == "8"
    assert "error:" not in session.run_to_end()


def test_a_barrier_reached_through_two_calls_stops_in_the_helper(launch):
    session = launch("two_calls", 32, 16)
    session("cl set check all")
    assert "barrier-divergence in work-item 16 of two_calls" in session.run()
    assert (session.where().line, session.value("value")) == (line("two-calls-barrier"), "16")
    session("finish")
    assert (session.where().line, focus(session)) == (line("two-calls-first"), (16, 0, 0))
    assert output(session.run_to_end()) == [*range(20), *[0] * 12]


def test_an_interrupt_stops_in_the_work_item_that_runs(launch, debug):
    session = launch("spin", 128, 16)
    session("cl break kernel spin item 2")
    session.run()
    code = {"gdb": "gdb.selected_inferior().pid", "lldb": "lldb.debugger.GetSelectedTarget().process.id"}
    pid = int(session.python(f"print({code[debug.name]})").split()[-1])

    def interrupt_when_spinning():
        """Only the launching thread is busy, and only a spinning kernel keeps it so for long."""

        def ticks():
            with open(f"/proc/{pid}/task/{pid}/stat") as stat:
                return int(stat.read().rpartition(")")[2].split()[11])

        start = ticks()
        while ticks() < start + 50:
            time.sleep(0.05)
        os.kill(pid, signal.SIGINT)

    threading.Thread(target=interrupt_when_spinning, daemon=True).start()
    assert "Interrupted in work-item 70 of spin" in session.resume()
    assert session.where().line == line("spin")
    session.assign("waits", 0)
    session.run_to_end()


@pytest.mark.parametrize("debug", ["gdb"], indirect=True)
def test_expressions_work_in_opencl_c_1_1(debug, build, tmp_path):
    program = build.text(
        "#define CL_TARGET_OPENCL_VERSION 200\n"
        "#define CL_USE_DEPRECATED_OPENCL_1_2_APIS\n"
        "#include <CL/cl.h>\n"
        "#define clBuildProgram(program, count, devices, options, ...) "
        'clBuildProgram(program, count, devices, "-cl-std=CL1.1", __VA_ARGS__)\n' + LAUNCHER.read_text()
    )
    source = tmp_path / "old.cl"
    source.write_text(
        "kernel void copy(global int *out, global const int *in) {\n"
        "    int id = get_global_id(0);\n"
        "    out[id] = in[id];\n"
        "}\n"
    )
    session = debug(program, source, "copy", 16, 8)
    session("cl break old.cl:3 if id == 11")
    session.run()
    assert focus(session) == (11, 0, 0)
    assert values(session, "min(id, 12)") == [8, 9, 10, 11, 12, 12, 12, 12]
    assert output(session.run_to_end()) == list(range(16))


def test_a_finding_that_did_not_stop_outlasts_a_kill(launch):
    session = launch("overrun", 128, 16)
    session("cl set check all")
    session("cl delete")
    session(f"cl break {KERNELS.name}:{line('overrun')} item 80")
    session.run()
    session("kill")
    assert [it["kind"] for it in session.json("cl info findings")["findings"]] == ["out-of-bounds"]
