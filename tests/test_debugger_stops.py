"""A failing call stops on the user's own line, in the user's frame, and the program goes on from there."""

import re

import pytest

from support.debuggers import Place, line_of
from support.programs import PROGRAMS

ERRORS = PROGRAMS / "debugger" / "errors.c"
FAULTS = PROGRAMS / "debugger" / "faults.c"
VECTOR_ADD = PROGRAMS / "debugger" / "vector_add.cpp"


def place(source, function, mark):
    return Place(function, source.name, line_of(source, mark))


@pytest.mark.parametrize("case", ["unused", "errcode", "pointer"])
def test_an_error_stops_on_its_line_and_next_goes_on(debug, build, case):
    session = debug(build(ERRORS), case)
    assert re.search(r"Breakpoint cl#1, cl\w+ failed with CL_INVALID_", session.run())
    assert session.where() == session.innermost() == place(ERRORS, "main", case)
    assert session.value("answer") == "42"
    session.next()
    assert session.where() == place(ERRORS, "main", f"after {case}")
    assert "results ok" in session.run_to_end()


def test_the_stop_shows_the_arguments_and_sets_variables(debug, build):
    session = debug(build(ERRORS), "errcode")
    assert "clCreateBuffer(context=context#1, flags=CL_MEM_READ_ONLY, size=0" in session.run()
    assert session.value("$cl_error") == session.value("status") == "-61"
    assert session.value("$cl_call") == '"clCreateBuffer"'
    assert "clgdb" not in session.backtrace().replace(str(ERRORS), "")


def test_ordinary_probing_does_not_stop(debug, build):
    assert "results ok" in debug(build(ERRORS), "probing").run()


def test_a_call_breakpoint_stops_before_the_call(debug, build):
    session = debug(build(ERRORS))
    session("cl break call clSetKernelArg on buffer#1")
    assert "before clSetKernelArg" in session.run()
    assert session.where() == session.innermost() == place(ERRORS, "main", "good call")
    assert session.json("cl info kernel#1")["arguments"][0]["value"] is None
    session.next()
    assert session.where() == place(ERRORS, "main", "after good call")
    assert session.json("cl info kernel#1")["arguments"][0]["object"] == "buffer#1"
    session.run_to_end()


@pytest.mark.parametrize("verb", ["next", "finish"])
def test_a_failure_ends_a_step_over_it(debug, build, verb):
    session = debug(build(ERRORS), "nested")
    session.break_at(ERRORS, line_of(ERRORS, "nested" if verb == "next" else "inside"))
    session.run()
    assert "CL_INVALID_ARG_INDEX" in session(verb)
    assert session.where() == place(ERRORS, "fail_inside", "inside")
    session.step()
    assert session.where() == place(ERRORS, "fail_inside", "after inside")
    session.run_to_end(may_stop=True)


def test_finish_works_from_an_error_stop(debug, build):
    session = debug(build(ERRORS), "nested")
    session.run()
    assert "-49" in session.finish()
    assert session.where() == place(ERRORS, "main", "nested")


def test_errors_in_several_threads_each_stop_once(debug, build):
    session = debug(build(ERRORS), "threads")
    session("cl set check none")
    output = session.run()
    while "exited" not in output:
        assert session.where() == place(ERRORS, "fail_in_thread", "in thread")
        output = session.resume()
    assert "results ok" in output
    assert session.json("cl info breakpoints")["breakpoints"][0]["hits"] == 4


def test_optimised_code_stops_on_its_line(debug, build):
    session = debug(build(ERRORS, "-O2"), "nested")
    session.run()
    assert session.where() == place(ERRORS, "fail_inside", "inside")
    session.next()
    assert session.where() == place(ERRORS, "fail_inside", "after inside")
    assert "results ok" in session.run_to_end()


@pytest.mark.parametrize("flag", ["-g0", "-s"])
def test_code_without_debug_information_stops_in_its_own_frame(debug, build, flag):
    session = debug(build(ERRORS, flag), "nested")
    assert "CL_INVALID_ARG_INDEX" in session.run()
    assert "clgdb" not in session.where().function
    assert flag == "-s" or session.innermost().function == "fail_inside"
    assert "results ok" in session.run_to_end()


@pytest.mark.parametrize("driver", ["pocl", "oclgrind"])
def test_vector_addition_through_the_cpp_bindings(debug, build, driver):
    session = debug(build(VECTOR_ADD), driver=driver)
    session.break_at(VECTOR_ADD, line_of(VECTOR_ADD, "done"))
    assert "CL_INVALID_KERNEL_ARGS" in session.run()
    assert session.where() == session.innermost() == place(VECTOR_ADD, "main", "fails")
    assert session.value("first") == "buffer#1 (390.6 KiB, read-only)"
    assert session.json("cl read second as float 99998..")["values"] == [199996, 199998]
    session.next()
    assert session.where() == place(VECTOR_ADD, "main", "after failure")
    session.resume()
    stats = session.json("cl stats result as float")
    assert (stats["count"], stats["min"], stats["max"], stats["mean"]) == (100000, 0, 299997, 149998.5)
    info = session("cl info result")
    assert f"in main at vector_add.cpp:{line_of(VECTOR_ADD, 'result made')}" in info
    assert f"kernel add, in main at vector_add.cpp:{line_of(VECTOR_ADD, 'launch')}" in info
    assert "0 wrong" in session.run_to_end()


def test_inlined_bindings_are_passed_over(debug, build):
    # LLDB 15 cannot read the address ranges of GCC's DWARF 5.
    session = debug(build(VECTOR_ADD, "-O2", "-gdwarf-4"))
    session.run()
    assert session.where() == place(VECTOR_ADD, "main", "fails")
    assert "0 wrong" in session.run_to_end()


def test_step_does_not_lose_its_way_in_the_bindings(debug, build):
    session = debug(build(VECTOR_ADD))
    session.run()
    session.step()
    # Newer LLDBs go into the binding, whose call is still under way.
    here = session.where()
    assert here == place(VECTOR_ADD, "main", "after failure") or here.file == "opencl.hpp"


def test_a_call_that_will_throw_stops_on_its_line(debug, build):
    session = debug(build(VECTOR_ADD, "-DTHROWS"))
    session.break_at(VECTOR_ADD, line_of(VECTOR_ADD, "caught"))
    session.run()
    assert session.where() == place(VECTOR_ADD, "main", "fails")
    session.resume()
    assert session.where() == place(VECTOR_ADD, "main", "caught")
    assert "0 wrong" in session.run_to_end()


def test_a_failed_build_shows_a_log_of_a_megabyte(debug, build):
    session = debug(build(FAULTS), "build")
    output = session.run()
    assert session.where() == place(FAULTS, "long_log", "build")
    assert len(output) > 1_000_000
    assert "number 0" in output and "number 15" in output
    assert "number 15" in session("cl log e->program")


@pytest.mark.needs_pocl  # NVIDIA's driver lets this wait succeed.
def test_a_failed_event_stops_the_wait(debug, build):
    session = debug(build(FAULTS), "event")
    assert "clWaitForEvents" in session.run()
    assert session.where() == place(FAULTS, "failed_event", "event")


def test_a_warning_stops_only_on_request(debug, build):
    session = debug(build(FAULTS), "leak")
    assert "Breakpoint" not in session.run()
    session("cl break finding leak")
    assert "Breakpoint cl#3, leak" in session.run()
    (leak,) = session.json("cl info findings")["findings"]
    assert (leak["kind"], leak["location"]["line"]) == ("leak", line_of(FAULTS, "leak"))
    session.run_to_end()


@pytest.mark.parametrize("debug", ["gdb"], indirect=True)
def test_the_users_breakpoint_commands_run_as_without_clgdb(debug, build):
    session = debug(build("examples/blur.c"))
    session("cl delete")
    session('break launch\ncommands\nprintf "side %d\\n", side\ncontinue\nend')
    output = session.run()
    assert re.findall(r"kernel=kernel#1|side \d+|exited normally", output) == [
        *("kernel=kernel#1", "side 16", "kernel=kernel#1", "side 8", "exited normally")
    ]
