"""After a launch that the engine has checked, the program gets the driver's results, unless that is unsafe.

The kernels run on a driver that compiles their `//device` lines, so the output tells who has made it.
The cases in tests/cases/same compare the bits with those of real drivers.
"""

import pytest

from support.drivers import altered_pocl
from support.programs import CASES
from support.stepping import LAUNCHER, output

pytestmark = pytest.mark.needs_pocl
only_gdb = pytest.mark.parametrize("debug", ["gdb"], indirect=True)

SOURCE = """
kernel void halve(global int *out, global int *in) {
    int i = get_global_id(0), made = in[i] * 0.5f;
    //device made += 100;
    if (i == 0) printf("made %d\\n", made);
    out[i] += made;
}
kernel void copy(global float *out, global float *in) {
    if (get_global_id(0) == 0) vstore8(vload8(0, in), 0, out);
}
kernel void faulty(global int *out, global int *in) {
    local int shared[4];
    int i = get_local_id(0), unset[2], zero = in[0];
    out[i] += in[i] * 0.5f;
    //device out[i] += 100;
    switch (get_global_offset(0)) {
    case 1: out[i] += in[i + 1000]; break;
    case 2: if (i < 2) barrier(CLK_LOCAL_MEM_FENCE); break;
    case 3: out[i] += zero / zero; break;
    case 4: out[i] += *(global int *)((global char *)in + 1 + zero) & zero; break;
    case 5: shared[0] = i; out[i] += in[shared[0]] & zero; break;
    case 6: out[i] += in[unset[zero]] & zero; break;
    }
}
"""
ENGINES = [value // 2 for value in range(8)]
DRIVERS = [value + 100 for value in ENGINES]
ALWAYS_SEEN = {"out-of-bounds": 1, "barrier-divergence": 2, "divide-by-zero": 3, "misaligned": 4}
FAULTS = {**ALWAYS_SEEN, "data-race": 5, "uninitialized": 6}


@pytest.fixture
def command(build, tmp_path):
    (tmp_path / "marked.cl").write_text(SOURCE)
    return [build(LAUNCHER), tmp_path / "marked.cl"]


@pytest.fixture
def driver(build):
    return altered_pocl(build, "miscompiling_driver")


@pytest.mark.parametrize(
    ("options", "expected"), [([], DRIVERS), (["--check", "out-of-bounds"], DRIVERS), (["--engine"], ENGINES)]
)
def test_one_of_the_two_writes_and_prints(options, expected, command, driver, clgdb):
    result = clgdb.run(*command, "halve", 8, 2, 0, 2, options=options, driver=driver)
    assert (result.faults, result.engine_launches) == ([], 2)
    assert output(result.stdout) == [2 * value for value in expected]
    assert result.stdout.startswith(f"made {expected[0]}\n" * 2 + "output")


def test_a_kernel_that_only_moves_floats_runs_once(command, build, clgdb):
    driver, env = altered_pocl(build, "refusing_driver"), {"REFUSED_KERNEL": "copy"}
    result = clgdb.run(*command, "copy", 8, 2, driver=driver, env=env)
    assert output(result.stdout) == [*range(8)] and "could not run it" not in result.stderr


@pytest.mark.parametrize(
    ("kind", "is_checked"), [*((kind, True) for kind in FAULTS), *((kind, False) for kind in ALWAYS_SEEN)]
)
def test_a_fault_keeps_the_launch_from_the_device(kind, is_checked, command, driver, clgdb):
    options = [] if is_checked else ["--check", "access-flags"]
    result = clgdb.run(*command, "faulty", 8, 8, FAULTS[kind], options=options, driver=driver)
    assert (result.kinds, output(result.stdout)) == ([kind] * is_checked, ENGINES)


def test_the_engines_results_come_back_if_the_driver_refuses(build, clgdb):
    program = build(CASES / "same/ok-floats-are-rounded-by-the-driver.c")
    result = clgdb.run(
        program, driver=altered_pocl(build, "refusing_driver"), env={"REFUSED_KERNEL": "refine"}
    )
    assert result.stderr.count("kernel refine gives the engine's results") == 1
    assert (result.stdout, result.status) == (clgdb.run(program, options=["--engine"]).stdout, 0)
    assert result.stdout != clgdb.bare(program).stdout


@pytest.mark.parametrize(
    ("arguments", "is_unwritten"),
    [
        ([6, 5], True),
        ([6, 6], False),
        ([9000, 9000], False),
        ([9001, 9000], True),
        ([9000, 9000, "copy"], False),
        ([9001, 9000, "copy"], True),
        ([6, -6], False),
        ([9000, -9000], False),
    ],
)
def test_a_large_buffer_has_the_drivers_writes_and_no_more(arguments, is_unwritten, build, driver, clgdb):
    result = clgdb.run(build("tests/programs/large_gaps.c"), *arguments, driver=driver)
    assert (result.kinds, result.engine_launches) == (["uninitialized"] * is_unwritten, 2)


def test_a_panic_fails_the_launch(command, clgdb):
    result = clgdb.run(*command, "halve", 8, 2, env={"_CLGDB_PANIC_AT": "handover"})
    assert "was given up" in result.stderr and result.status != 0


def test_a_capture_knows_whose_results_it_has(command, driver, clgdb, tmp_path):
    clgdb.run(*command, "halve", 8, 2, options=["--capture", tmp_path], driver=driver)
    told = clgdb("replay", *tmp_path.glob("*.clcap")).stderr
    assert "differ from those captured on" in told and "captured on the engine" not in told


@only_gdb
def test_only_a_launch_that_stops_keeps_the_engines_results(command, driver, debug):
    session = debug(*command, "halve", 8, 2, 0, 2, driver=driver)
    session("cl break kernel halve launch 2 item 2")
    text = session.run()
    assert text.index("made 100") < text.index("made 0")
    assert output(session.run_to_end()) == [sum(both) for both in zip(DRIVERS, ENGINES, strict=True)]
