"""`cl set on device`: launches run on the device until a finding, which stops in the guilty work-item."""

import re

import pytest

from support.programs import PROGRAMS, marked_line
from support.stepping import FOLDER, LAUNCHER, line, output

KERNELS = FOLDER / "on_device.cl"
TWINS = PROGRAMS / "twins.c"
only_gdb = pytest.mark.parametrize("debug", ["gdb"], indirect=True)


@pytest.fixture
def on_device(debug, build):
    def start(program, *arguments, check="out-of-bounds", **options):
        session = debug(build(program), *arguments, **options)
        for setting in ("on device", f"check {check}", "engine-budget 1000"):
            session(f"cl set {setting}")
        return session

    return start


def counts(text):
    """How often each kind of finding happened, as an exiting program tells."""
    return sorted(re.findall(r"the (\S+) at \S+ happened (\d+) times in all", text))


def stop_in_third_launch(session):
    text = session.run()
    assert "work-item 37 of tally, launch 3" in text and "this is a copy of the launch" in text
    assert (session.where().line, session.value("before")) == (line("tally-read", KERNELS), "2")
    # The device has already written these.
    assert (session.value("out[37]"), session.value("out[63]")) == ("2", "2")


def finish_with_the_devices_results(session):
    assert counts(session.run_to_end()) == [("out-of-bounds", "3")]
    assert output(session.transcript) == [5] * 64
    assert re.findall(r"(?m)^before (\d)", session.transcript) == list("01234")


def test_a_fault_stops_in_its_work_item(on_device):
    session = on_device(LAUNCHER, KERNELS, "tally", 64, 8, 0, 5)
    stop_in_third_launch(session)
    assert f"launch.c:{line('enqueue', LAUNCHER)}" in session.transcript
    session.next()
    assert session.where().line == line("tally-write", KERNELS)
    session.assign("extra", 100)
    session("cl item 3")
    assert (session.value("id"), session.value("before")) == ("3", "2")
    finish_with_the_devices_results(session)


@only_gdb
def test_on_each_driver(on_device, each_driver):
    session = on_device(LAUNCHER, KERNELS, "tally", 64, 8, 0, 5, driver=each_driver)
    stop_in_third_launch(session)
    finish_with_the_devices_results(session)


@only_gdb
def test_a_fault_that_needs_the_earlier_groups(on_device):
    session = on_device(LAUNCHER, KERNELS, "append", 64, 8)
    assert "work-item 63 of append" in session.run()
    assert (session.where().line, session.value("place")) == (line("append", KERNELS), "63")
    assert output(session.run_to_end())[0] == 64


@only_gdb
def test_the_engines_own_checks_stop_too(on_device):
    session = on_device(LAUNCHER, KERNELS, "unset", 64, 8, 0, 2, check="out-of-bounds,uninitialized")
    assert "work-item 21 of unset, launch 1" in session.run()
    assert "work-item 50 of unset, launch 1" in session.resume()
    assert counts(session.run_to_end()) == [("out-of-bounds", "2"), ("uninitialized", "2")]
    assert output(session.transcript) == [2] * 64


@only_gdb
def test_a_launch_with_a_breakpoint_runs_on_the_engine(on_device):
    session = on_device(LAUNCHER, KERNELS, "tally", 64, 8, 0, 2)
    session("cl break kernel tally launch 2 item 5")
    assert "work-item 5 of tally, launch 2" in session.run()
    session.assign("out[5]", 70)
    assert output(session.run_to_end())[4:7] == [2, 71, 2]


@only_gdb
@pytest.mark.parametrize(
    ("name", "first"), [("sub_buffer", "0"), pytest.param("svm", "64", marks=pytest.mark.needs("svm"))]
)
def test_other_memory_is_as_before_the_launch(name, first, on_device):
    session = on_device(TWINS, name, "overrun")
    assert "work-item 64 of add" in session.run()
    session("cl item 0")
    assert (session.where().line, session.value("out[0]")) == (marked_line(TWINS, "<-- add"), first)
    session.run_to_end()


@only_gdb
@pytest.mark.parametrize(
    ("name", "item", "results"),
    [
        pytest.param("image", "16 of paint, launch 1", "0 8 15", marks=pytest.mark.needs("images")),
        pytest.param(
            "out_of_order", "64 of add, launch 2", "2 34 65", marks=pytest.mark.needs("out-of-order")
        ),
    ],
)
def test_the_program_goes_on_after_the_stop(name, item, results, on_device):
    session = on_device(TWINS, name, "overrun")
    assert f"work-item {item}" in session.run()
    assert results in session.run_to_end()


@only_gdb
@pytest.mark.needs_pocl
def test_inline_assembly_stops_on_the_host(on_device, tmp_path):
    kernel = tmp_path / "fence.cl"
    kernel.write_text('kernel void fence(global int *out, global int *in) { __asm__("nop"); out[99] = 1; }')
    session = on_device(LAUNCHER, kernel, "fence", 8, 1)
    text = session.run()
    assert re.search("cannot stop inside kernel fence: the engine cannot run it: .*assembly", text)
    assert "out[99]" in text and session.where().line == line("enqueue", LAUNCHER)
    session.run_to_end()


def test_a_launch_that_cannot_be_waited_for_stops_on_the_host(on_device):
    session = on_device(TWINS, "held", "overrun")
    text = session.run()
    assert "cannot stop inside kernel add: waiting for it in its call could have hung the program" in text
    assert "out-of-bounds" in text and session.where().function == "main"
    assert "11 43 74" in session.run_to_end()
