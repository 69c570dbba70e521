"""Launches are checked whichever extension brings their memory or enqueues them, or clgdb says why not."""

import pytest

from support.drivers import altered_pocl
from support.programs import PROGRAMS, marked_line

COMMAND_BUFFERS = PROGRAMS / "extensions/command_buffers.c"
POINTERS = PROGRAMS / "extensions/pointers.c"
ADDED_FUNCTIONS = PROGRAMS / "extensions/added_functions.c"

RECORDS = pytest.mark.needs("cl_khr_command_buffer")
UPDATES = pytest.mark.needs("cl_khr_command_buffer_mutable_dispatch")
REMAPS = pytest.mark.needs("cl_khr_command_buffer_multi_device")
USM = pytest.mark.needs("cl_intel_unified_shared_memory")
ADDRESSES = pytest.mark.needs("cl_ext_buffer_device_address")
SYSTEM = pytest.mark.needs("system-svm")
UNCHECKED = 67
ADDED = "11 12 13 14\n"


def scene(source, name, expected, *marks):
    return pytest.param(source, name, expected, id=name, marks=marks)


@pytest.fixture
def as_bare(build, clgdb):
    """Runs a scene under clgdb, where it must print what it prints bare."""

    def run(source, name, driver, options=()):
        bare = clgdb.bare(build(source), name, driver=driver)
        assert bare.status == 0, bare.stderr
        result = clgdb.run(build(source), name, driver=driver, options=options, timeout=60)
        assert result.stdout == bare.stdout, result.stderr
        return result

    return run


@pytest.fixture
def extended(build):
    return altered_pocl(build, "extension_driver")


# The results are the specification's. Bare, PoCL 3.1 gives all recorded launches of a kernel its last
# arguments, and Intel's runtime refuses the released buffer in `mixed`.
@pytest.mark.parametrize(
    ("source", "name", "expected"),
    [
        scene(COMMAND_BUFFERS, "mixed", (4, "115 115 15 15\n" * 2), RECORDS),
        scene(COMMAND_BUFFERS, "fills_only", (1, "10 10 10 10\n"), RECORDS),
        scene(COMMAND_BUFFERS, "out_of_order", (2, "111 112 113 114\n"), RECORDS),
        scene(COMMAND_BUFFERS, "updated", (2, ADDED + "101 102 103 104\n"), pytest.mark.drivers("intel")),
        scene(COMMAND_BUFFERS, "resized", (2, "21 22 23 14\n1 2 3 4\n"), UPDATES),
        scene(COMMAND_BUFFERS, "remapped", (1, ADDED), REMAPS),
        scene(POINTERS, "usm_on_device", (1, "11 12 17 17\n"), USM),
        scene(POINTERS, "usm_indirect", (1, ADDED), USM),
        scene(POINTERS, "usm_blocking_free", (1, "opened\nfreed\n"), USM),
        scene(POINTERS, "address_direct", (1, ADDED), ADDRESSES),
        scene(POINTERS, "address_stored", (1, ADDED), ADDRESSES),
        scene(POINTERS, "system_direct", (1, ADDED), SYSTEM),
        scene(POINTERS, "system_stored", (1, ADDED), SYSTEM),
    ],
)
def test_a_correct_program_is_checked_and_right(source, name, expected, each_driver, build, clgdb):
    launches, output = expected
    result = clgdb.run(build(source), name, driver=each_driver, timeout=60)
    assert (result.status, result.kinds, result.engine_launches) == (0, [], launches), result.stderr
    assert result.stdout == output + "results ok\n"


@RECORDS
def test_a_replay_has_the_errors_states_and_event_of_a_command_buffer(each_driver, as_bare):
    result = as_bare(COMMAND_BUFFERS, "held", each_driver)
    assert set(result.kinds) == {"api-error"} and result.engine_launches > 0, result.stderr
    assert "type 0x12a8" in result.stderr


@pytest.mark.parametrize(
    ("source", "name", "kind"),
    [
        scene(COMMAND_BUFFERS, "resized_too_far", "out-of-bounds", UPDATES),
        scene(POINTERS, "usm_overrun", "out-of-bounds", USM),
        scene(POINTERS, "address_overrun", "out-of-bounds", ADDRESSES),
        scene(POINTERS, "address_unwritten", "uninitialized", ADDRESSES),
        scene(POINTERS, "empty_properties", "uninitialized"),
    ],
)
def test_a_kernels_fault_is_found(source, name, kind, each_driver, build, clgdb):
    finding = clgdb.run(build(source), name, driver=each_driver).only(kind)
    assert finding["location"]["line"] == marked_line(source)


@pytest.mark.parametrize(
    ("source", "name", "words"),
    [
        scene(COMMAND_BUFFERS, "leaked", "command-buffer#1 was created here and never released", RECORDS),
        scene(
            COMMAND_BUFFERS, "released_twice", "command-buffer#1, which has already been released", RECORDS
        ),
        scene(POINTERS, "usm_freed_twice", "svm#1, which has already been freed", USM),
    ],
)
def test_an_extensions_objects_have_their_lifetimes_checked(source, name, words, each_driver, build, clgdb):
    [finding] = clgdb.run(build(source), name, driver=each_driver).faults
    assert words in finding["message"]


def test_the_driver_runs_a_command_buffer_when_kernels_are_not_checked(as_bare):
    result = as_bare(COMMAND_BUFFERS, "held", "pocl", ["--check", "host"])
    assert (set(result.kinds), result.engine_launches) == ({"api-error"}, 0), result.stderr


def test_a_launch_waits_behind_a_semaphore_without_blocking_the_host(as_bare, extended):
    result = as_bare(ADDED_FUNCTIONS, "semaphore", extended)
    assert (result.status, result.kinds, result.engine_launches) == (0, [], 1), result.stderr


def test_a_released_semaphore_is_refused(build, clgdb, extended):
    result = clgdb.run(build(ADDED_FUNCTIONS), "released_semaphore", driver=extended)
    assert "semaphore#1, which has been released" in result.only("use-after-release")["message"]
    assert result.stdout.startswith("-1142\n")


def test_looking_an_unknown_function_up_turns_no_check_off(build, clgdb, extended):
    clgdb.run(build(ADDED_FUNCTIONS), "only_looked_up", driver=extended).only("uninitialized")


def test_calling_an_unknown_function_is_reported_once(as_bare, extended):
    result = as_bare(ADDED_FUNCTIONS, "unknown_write", extended)
    finding = result.only("unsupported")
    assert "clEnqueueWriteSumTEST" in finding["message"] and "unwritten buffers" in finding["message"]
    assert (finding["location"]["line"], finding["count"]) == (marked_line(ADDED_FUNCTIONS), 1)
    assert result.engine_launches == 1


def test_an_unknown_property_is_reported(as_bare, extended):
    assert (
        "property 0x7654"
        in as_bare(ADDED_FUNCTIONS, "unknown_property", extended).only("unsupported")["message"]
    )


@pytest.mark.parametrize(
    ("source", "name", "checked"),
    [
        scene(ADDED_FUNCTIONS, "unknown_argument", 2),
        scene(ADDED_FUNCTIONS, "unknown_change", 1),
        scene(ADDED_FUNCTIONS, "unknown_launch", 1),
        scene(COMMAND_BUFFERS, "with_unknown_command", 0),
    ],
)
def test_a_launch_that_an_unknown_function_touches_counts_as_unchecked(
    source, name, checked, as_bare, extended
):
    result = as_bare(source, name, extended)
    assert (result.status, set(result.kinds), result.engine_launches) == (UNCHECKED, {"unsupported"}, checked)
    assert "kernel add ran on the device, unchecked" in result.stderr


@pytest.mark.needs("cl_pocl_command_buffer_host_buffer", "program-variables")
def test_a_command_buffer_that_is_not_replayed_keeps_variables_on_the_device(
    each_driver, as_bare, build, clgdb
):
    assert as_bare(COMMAND_BUFFERS, "variable_recorded_first", each_driver).status == UNCHECKED
    late = clgdb.run(build(COMMAND_BUFFERS), "variable_launched_first", driver=each_driver)
    [error] = [fault for fault in late.faults if fault["severity"] == "error"]
    assert "does not have the values that earlier launches left" in error["message"]


@pytest.mark.parametrize("debug", ["gdb"], indirect=True)
def test_a_recorded_launch_can_be_stepped(debug, build):
    session = debug(build(COMMAND_BUFFERS), "mixed")
    session(f"cl break command_buffers.c:{marked_line(COMMAND_BUFFERS)} if amount == 100")
    session.run()
    assert (session.value("amount"), session.value("v[0]")) == ("100", "15")
    assert "command-buffer#1" in session("cl info objects")


@SYSTEM
@pytest.mark.parametrize("name", ["system_direct", "system_stored"])
def test_a_comparison_changes_system_memory_once(name, each_driver, as_bare):
    assert as_bare(POINTERS, name, each_driver, ["--compare"]).stdout.startswith(ADDED)
