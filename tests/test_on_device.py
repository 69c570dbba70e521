"""`--on device`: the program gets the device's results, and each fault is told as the engine tells it."""

import re
import signal

import pytest

from support.drivers import altered_pocl, has_feature
from support.programs import PROGRAMS, marked_line

TWINS = PROGRAMS / "twins.c"
# Only what the device checks by itself, so that the engine has no part.
DEVICE_ALONE = ["--on", "device", "--check", "host,out-of-bounds,no-command-race"]
# The engine's budget is counted by the clock, so it must be one that a busy machine cannot use up.
WITH_ENGINE = ["--on", "device", "--engine-budget", "1000"]


def scenario(name, line="add", launches=1, needs=()):
    return pytest.param(name, line, launches, id=name, marks=pytest.mark.needs(*needs))


SCENARIOS = [
    scenario("events"),
    scenario("many", launches=2500),
    scenario("sub_buffer"),
    scenario("null_argument", "maybe"),
    scenario("local_argument", "staged"),
    scenario("image", "paint", needs=["images"]),
    scenario("svm", needs=["svm"]),
    # Rusticl 22.3 may abort when two threads launch one kernel, also without clgdb.
    pytest.param("threads", "add", 400, id="threads", marks=pytest.mark.drivers("pocl", "pocl7", "intel")),
    scenario("held", launches=2),
    scenario("out_of_order", launches=2, needs=["out-of-order"]),
    scenario("printing", "say"),
    scenario("task", launches=2),
    scenario("largest_group", "heavy"),
]


@pytest.fixture
def twins(build, clgdb):
    def run(*arguments, options=DEVICE_ALONE, **how):
        command = [build(TWINS), *arguments]
        return clgdb.bare(*command, **how) if options is None else clgdb.run(*command, options=options, **how)

    return run


@pytest.fixture
def work(build, clgdb, tmp_path):
    """Runs a kernel with this body over 64 work-items, each in a group of its own."""

    def run(body, options, before=""):
        kernel, start = tmp_path / "work.cl", "kernel void work(global float *out, global const float *in)"
        kernel.write_text(f"{before}\n{start} {{\n    int i = get_global_id(0);\n    {body}\n}}\n")
        return clgdb.run(build(PROGRAMS / "on_device.c"), kernel, 64, options=options)

    return run


def overrun(result, line="add", checked_on="device"):
    finding = result.only("out-of-bounds")
    assert finding["location"]["line"] == marked_line(TWINS, f"<-- {line}")
    assert finding["kernel"]["checked_on"] == checked_on
    return finding


@pytest.mark.parametrize(("name", "line", "launches"), SCENARIOS)
def test_a_launch_is_as_bare_and_its_overrun_is_found(name, line, launches, twins, each_driver):
    bare = twins(name, options=None, driver=each_driver)
    assert bare.status == 0, bare.stderr
    for options in (DEVICE_ALONE, WITH_ENGINE):
        # Nothing orders the threads' launches on their one buffer.
        checks = ["--check", "no-command-race"] if (name, options) == ("threads", WITH_ENGINE) else []
        result = twins(name, options=[*options, *checks], driver=each_driver)
        assert (result.faults, result.status, result.stdout) == ([], 0, bare.stdout), result.stderr
        assert (result.twin_launches, result.engine_launches) == (launches, 0), result.stderr
    result = twins(name, "overrun", driver=each_driver)
    overrun(result, line)
    assert result.status == 66


def test_a_finding_names_its_own_launch_and_buffer(twins):
    finding = overrun(twins("many", "overrun"))
    assert finding["message"] == "read of 4 bytes from out[32], past the end of buffer#2 (32 x int)"
    assert (finding["kernel"]["launch"], finding["kernel"]["work_item"]) == (1500, [32, 0, 0])
    assert finding["stack"][0]["line"] == marked_line(TWINS, "<-- call")
    assert [related["label"] for related in finding["related"]] == ["buffer#2 was created here"]


@pytest.mark.needs_pocl
@pytest.mark.parametrize(
    ("device_type", "place"), [(2, "engine"), (4, "device"), (8, "device")], ids=["cpu", "gpu", "accelerator"]
)
def test_auto_goes_by_the_type_of_the_device(device_type, place, twins, build):
    how = {"driver": altered_pocl(build, "discrete_driver"), "env": {"DEVICE_TYPE": str(device_type)}}
    overrun(
        twins("plain", "overrun", options=["--on", "auto", "--check", "out-of-bounds"], **how), "add", place
    )


def test_a_bad_write_does_not_happen(twins):
    assert twins("sub_buffer", "overrun").stdout == twins("sub_buffer", options=None).stdout


@pytest.mark.needs("svm")
def test_a_stored_pointer_is_looked_up(twins, each_driver):
    result = twins("stored_pointer")
    assert (result.status, result.stdout) == (0, twins("stored_pointer", options=None).stdout), result.stderr
    if has_feature(each_driver, "system-svm"):
        assert "its stored pointers may lead to memory of unknown size" in result.stderr
    else:
        overrun(twins("stored_pointer", "overrun"), "stored")


@pytest.mark.parametrize(
    "body",
    [
        "out[i] = in[i == 9 ? -1 : i];",
        "float few[4] = {1, 2, 3, 4}; out[i] = few[i == 9 ? 4 : i % 4];",
        "out[i] = TABLE[i == 9 ? 3 : i % 3];",
        "local Cell cells[2]; cells[i & 1].v[i == 9 ? 2 : 0] = 1; out[i] = 0;",
        "out[i] = i == 9 ? vload4(0, in + 62).x : 0;",
        "out[i] = i == 9 ? *(global const float *)((global const char *)in + i) : 0;",
        "out[i] = 0; if (i == 9) ((global float *)in)[i] = 9;",
    ],
)
def test_the_words_are_the_engines(body, work):
    def words(options):
        before = "typedef struct { int v[2], after; } Cell; constant float TABLE[3] = {1, 2, 3};"
        [finding] = work(body, ["--check", "out-of-bounds,misaligned,access-flags", *options], before).faults
        del finding["pid"]
        return finding["kernel"].pop("checked_on"), finding

    (place, on_device), (other_place, on_engine) = words(["--on", "device"]), words(["--on", "engine"])
    assert (place, other_place, on_device) == ("device", "engine", on_engine)


def test_one_bug_is_one_finding_when_both_see_it(work):
    result = work("out[i] = in[i + 1];", WITH_ENGINE)
    finding = result.only("out-of-bounds")
    assert (finding["count"], finding["kernel"]["checked_on"]) == (1, "device")
    assert "1 error; 1 launch was checked on the device (1 also on the engine)\n" in result.stderr


def test_the_engine_finds_what_the_device_cannot(work):
    result = work("float unset; out[i] = i == 9 ? unset + 1 : 0;", WITH_ENGINE)
    assert result.only("uninitialized")["kernel"]["checked_on"] == "engine"
    assert result.twin_launches == 1


def test_checks_that_did_not_run_are_named(twins, tmp_path):
    options = ["--on", "device", "--engine-budget", "0", "--check", "out-of-bounds,uninitialized"]
    result = twins("full_local_memory", options=options)
    assert "budget of 0 seconds" in result.only("unsupported")["message"]
    assert "clgdb: 1 launch was not checked for uninitialized;" in result.stderr
    assert (result.status, result.twin_launches) == (67, 1)
    (tmp_path / "known.toml").write_text('version = 1\n[[suppress]]\nkind = "unsupported"\n')
    result = twins("full_local_memory", options=[*options, "--suppress", "known.toml"])
    assert (result.status, "no errors" in result.stderr) == (0, False), result.stderr


@pytest.mark.parametrize(
    ("body", "place"),
    [
        ("int whole = in[i] + 1e20f; out[i] = i > 99 ? whole : 0;", "device"),
        ("int whole = in[i] + 1e20f, less = whole - 1; if (i > 99) out[i] = less;", "device"),
        ("int4 v = i; out[i] = (v + 1).x + as_uint4(v).y;", "device"),
        ("int4 v = i; out[i] = (v + 1).x + as_uint4(v).y;", "engine"),
    ],
)
def test_a_missed_check_for_warnings_is_named_and_fails_no_run(body, place, work):
    result = work(body, ["--on", place, "--engine-budget", "0", "--check", "overflow"])
    assert "1 launch was not checked for overflow" in result.stderr
    assert (result.status, result.faults) == (0, [])


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("out[i] = i * 3 + (int)in[i];", None),
        ("for (int k = 0; k < i; k++) out[i] += in[(k * i + 1) % 64];", None),
        ("out[i] = (i & 1) + INT_MAX;", "1 + 2147483647 does not fit an int"),
        ("int size = abs(INT_MIN + i); out[i] = size - 1;", "-2147483648 - 1 does not fit an int"),
        (
            "for (int k = 0; k < i; k++) out[i] += in[(uint)(k * (i << 24)) % 64];",
            "the result of * does not fit",
        ),
        (
            "int sum = 0; for (int k = 0; k < i; k++) sum -= 1 << 26; out[i] = sum;",
            "the result of - does not fit",
        ),
    ],
)
def test_the_device_alone_finds_an_overflow(body, message, work):
    result = work(body, ["--on", "device", "--engine-budget", "0", "--check", "out-of-bounds,overflow"])
    assert message in result.only("overflow")["message"] if message else "clgdb: no errors" in result.stderr


@pytest.mark.parametrize("place", ["engine", "device"])
def test_a_line_in_a_missing_file_is_quoted(place, work):
    options = ["--on", place, "--check", "out-of-bounds"]
    result = work("out[i + 1] = 7;", options, before='#line 20 "gone/work.cl"')
    assert "gone/work.cl:22:" in result.stderr
    assert "22 |     out[i + 1] = 7;" in result.stderr


def test_full_local_memory_costs_only_the_barrier_check(twins):
    options = ["--on", "device", "--engine-budget", "0", "--check", "out-of-bounds,barrier-divergence"]
    result = twins("full_local_memory", options=options)
    assert (result.stdout, result.twin_launches) == (twins("full_local_memory", options=None).stdout, 1)
    assert "1 launch was not checked for barrier-divergence;" in result.stderr


def test_small_launches_use_the_budget_up(twins):
    result = twins("many", options=["--on", "device", "--engine-budget", "1"])
    assert (result.status, result.faults, result.stdout) == (0, [], twins("many", options=None).stdout)
    [helped] = re.search(r"2500 launches were checked on the device \((\d+) also", result.stderr).groups()
    assert int(helped) <= 1000


def test_only_the_chosen_launches_are_checked(twins):
    result = twins("many", "overrun", options=[*DEVICE_ALONE, "--launch", "1499-1501"])
    overrun(result)
    assert "3 launches were checked on the device; 2497 launches ran on the device" in result.stderr


@pytest.mark.needs("program-variables")
def test_program_variables_keep_one_home(twins):
    result = twins("variables", "overrun")
    overrun(result, "tell", "engine")
    assert "kernel count cannot be checked on the device: its program has variables" in result.stderr
    assert (result.stdout[:2], result.engine_launches) == ("5 ", 2)


def test_a_refused_launch_gets_the_drivers_error(twins, each_driver):
    result = twins("refused", driver=each_driver)
    assert result.stdout == twins("refused", options=None, driver=each_driver).stdout
    assert (result.twin_launches, "cannot be checked" in result.stderr) == (1, False), result.stderr


@pytest.mark.parametrize(
    ("name", "status", "kinds", "summary"),
    [
        ("exits_without_wait", 66, ["out-of-bounds"], "1 error; 1 launch was checked on the device"),
        ("exits_while_held", 66, ["out-of-bounds", "unsupported"], "(1 pending at the end)"),
        (
            "killed_after_wait",
            -signal.SIGKILL,
            ["out-of-bounds"],
            "1 error; 1 launch was checked on the device",
        ),
        ("killed_before_wait", -signal.SIGKILL, [], "1 launch was not checked (1 pending at the end)"),
        ("cancelled", 67, ["unsupported"], "1 launch was not checked (1 cancelled)"),
    ],
)
def test_however_the_program_ends(name, status, kinds, summary, twins):
    result = twins(name, "overrun", options=["--on", "device", "--check", "out-of-bounds"])
    assert (result.status, sorted(result.kinds)) == (status, kinds), result.stderr
    assert summary in result.stderr


def test_a_panic_leaves_the_launch_to_the_driver(twins):
    result = twins("plain", env={"_CLGDB_PANIC_AT": "twin"})
    assert (result.status, result.stdout) == (67, twins("plain", options=None).stdout), result.stderr


@pytest.mark.parametrize("steps", [["link"], ["save", "load"]], ids=["linked", "cached"])
def test_a_program_that_is_not_built_from_source(steps, build, clgdb, each_driver):
    source = "kernel void k(global int *out) { out[0] = 7; out[SIZE] = 1; }"
    for step in steps:
        command = [build(PROGRAMS / "same_program.c"), step, source, "-DSIZE=8"]
        result = clgdb.run(*command, options=DEVICE_ALONE, driver=each_driver)
        assert result.only("out-of-bounds")["kernel"]["checked_on"] == "device"
        assert result.stdout.startswith("7 ")


@pytest.mark.parametrize(
    "case",
    [
        pytest.param("overrun-in-command-buffer", marks=pytest.mark.needs("cl_khr_command_buffer")),
        pytest.param("overrun-of-usm-allocation", marks=pytest.mark.needs("cl_intel_unified_shared_memory")),
    ],
)
def test_extensions(case, build, clgdb):
    result = clgdb.run(build(f"tests/cases/same/{case}.c"), options=DEVICE_ALONE)
    assert result.only("out-of-bounds")["kernel"]["checked_on"] == "device"
