"""The twins that `--on device` runs give the bare results, and the engine's verdicts."""

import re
from dataclasses import replace

import pytest

from support.cases import expected_places, places
from support.drivers import altered_pocl
from support.programs import CASES, PROGRAMS, ROOT, marked_line

KERNELS = ROOT / "core/runtime/tests/kernels"
ON_DEVICE = "out-of-bounds,misaligned,access-flags"
FILES = [
    (KERNELS / "out-of-bounds.cl", ON_DEVICE),
    (KERNELS / "misaligned.cl", ON_DEVICE),
    (KERNELS / "access-flags.cl", ON_DEVICE),
    (KERNELS / "barrier-divergence.cl", "barrier-divergence"),
    (KERNELS / "nan.cl", "nan"),
    (KERNELS / "aliasing.cl", "aliasing"),
    (PROGRAMS / "twin_shortcuts.cl", f"{ON_DEVICE},barrier-divergence"),
]
# docs/on-device.md lists these limits.
JUDGED_OTHERWISE = {
    "returned_pointer_to_a_variable_that_has_ended",
    "index_read_past_the_end",
    "constant_written_through_a_cast",
}
# Its result depends on where buffers lie.
NO_FIXED_RESULT = ("inside_another_buffer",)
# Rusticl 22.3 gets these wrong without clgdb.
WRONG_ON_RUSTICL = ("private_array_through_a_range", "packed_structs")
# Launches that no twin can serve on a device with SVM, or on rusticl.
LEFT_TO_ENGINE = re.compile(
    r"kernel (\w+) cannot be checked on the device: .*(?:(?:stored|follows|keeps) pointers|this driver)"
)


def stem(value):
    return getattr(value, "stem", "")


@pytest.fixture
def cases(build, clgdb, each_driver):
    def run(file, is_faulty, on=None, checks=None, standard="", options=None):
        kernels = re.findall(r"^KERNEL\((\w+)\)", file.read_text(), re.MULTILINE)
        kernels = [name for name in kernels if not (is_faulty and name in JUDGED_OTHERWISE)]
        build_options = f"-I {KERNELS} -DFAULTY={is_faulty:d} {standard}"
        command = [build(PROGRAMS / "kernel_cases.c"), file, build_options, *kernels]
        how = {"driver": each_driver, "timeout": 600}
        if not (on or options):
            return clgdb.bare(*command, **how)
        options = options or ["--on", on, "--check", checks, "--engine-budget", "1000"]
        result = clgdb.run(*command, options=options, **how)
        on_engine = len(kernels) if on == "engine" else len(LEFT_TO_ENGINE.findall(result.stderr))
        launches = (result.twin_launches + result.engine_launches, result.engine_launches)
        assert launches == (len(kernels), on_engine), result.stderr
        return result

    return run


def results(result, driver):
    left_out = NO_FIXED_RESULT + (WRONG_ON_RUSTICL if driver == "rusticl" else ())
    return [line for line in result.stdout.splitlines() if not line.startswith(left_out)]


def verdicts(result):
    return {(fault["kernel"]["name"], fault["kind"], fault["location"]["line"]) for fault in result.faults}


def verdicts_but_doubts(result):
    return verdicts(replace(result, findings=[it for it in result.findings if it["kind"] != "unsupported"]))


@pytest.mark.parametrize(("file", "checks"), [*FILES, (PROGRAMS / "twin_language.cl", ON_DEVICE)], ids=stem)
@pytest.mark.slow
def test_a_correct_kernel_gives_the_bare_results(file, checks, cases, each_driver):
    bare, checked = cases(file, False), cases(file, False, "device", checks)
    assert (bare.status, checked.status, checked.faults) == (0, 0, []), checked.stderr
    assert results(checked, each_driver) == results(bare, each_driver)


@pytest.mark.parametrize(("file", "checks"), FILES, ids=stem)
@pytest.mark.slow
def test_a_faulty_kernel_gets_the_engines_verdict(file, checks, cases):
    engine, device = cases(file, True, "engine", checks), cases(file, True, "device", checks)
    assert len({name for name, _, _ in verdicts(engine)}) == engine.engine_launches
    assert verdicts(device) == verdicts(engine)
    by_engine = {
        fault["kernel"]["name"] for fault in device.faults if fault["kernel"]["checked_on"] != "device"
    }
    assert all("copy" in name for name in by_engine - set(LEFT_TO_ENGINE.findall(device.stderr)))


@pytest.mark.drivers("pocl7", "intel")
def test_newer_opencl_c_gives_the_bare_results(cases):
    file, standard = PROGRAMS / "twin_extensions.cl", "-cl-std=CL3.0"
    bare, checked = cases(file, False, standard=standard), cases(file, False, "device", ON_DEVICE, standard)
    assert (checked.status, checked.faults, checked.stdout) == (0, [], bare.stdout), checked.stderr


ALONE = ["--on", "device", "--engine-budget", "0", "--check", "out-of-bounds,barrier-divergence,data-race"]
# The device cannot judge asynchronous copies and locks.
RACES_LEFT_OUT = {
    *re.findall(r"^KERNEL\((\w*copy\w*)\)", (KERNELS / "data-race.cl").read_text(), re.MULTILINE),
    "written_after_the_unlock",
}
RACE_FILES = [KERNELS / "data-race.cl", PROGRAMS / "twin_races.cl"]


def unchecked(result):
    return {finding["kernel"]["name"] for finding in result.findings if finding["kind"] == "unsupported"}


def races(result):
    """Which work-items meet first, where in a buffer, and in which order, depends on the driver's threads."""

    def facts(race):
        words = re.sub(r"\d+|, in another group,|another", "", race["message"]).split()
        lines = [place["location"]["line"] for place in (race, race["related"][0])]
        return race["kernel"]["name"], race["kind"], sorted(lines), sorted(words)

    return sorted(facts(it) for it in result.faults if it["kernel"]["name"] not in RACES_LEFT_OUT)


@pytest.mark.needs("cl_khr_int64_base_atomics")
@pytest.mark.parametrize("file", RACE_FILES, ids=stem)
def test_the_device_alone_finds_the_engines_races(file, cases):
    engine, device = cases(file, True, "engine", "data-race"), cases(file, True, options=ALONE)
    assert len({name for name, _, _ in verdicts(engine)}) == engine.engine_launches
    assert races(device) == races(engine)
    assert unchecked(device) <= RACES_LEFT_OUT


@pytest.mark.needs("cl_khr_int64_base_atomics")
@pytest.mark.parametrize("file", RACE_FILES, ids=stem)
def test_the_device_makes_up_no_race(file, cases):
    bare, checked = cases(file, False), cases(file, False, options=ALONE)
    assert (races(checked), checked.stdout) == ([], bare.stdout), checked.stderr
    assert unchecked(checked) <= RACES_LEFT_OUT


VALUE_CHECKS = "out-of-bounds,uninitialized,divide-by-zero"
VALUES_ALONE = ["--on", "device", "--engine-budget", "0", "--check", VALUE_CHECKS]


@pytest.mark.parametrize(
    ("name", "least_found"), [("uninitialized", 12), ("uninitialized-bits", 0), ("divide-by-zero", 4)]
)
@pytest.mark.slow
def test_the_device_alone_finds_a_bad_value_or_says_that_it_cannot_tell(
    name, least_found, cases, each_driver
):
    file = KERNELS / f"{name}.cl"
    engine, device = cases(file, True, "engine", VALUE_CHECKS), cases(file, True, options=VALUES_ALONE)
    found = verdicts_but_doubts(device)
    assert found <= verdicts(engine), device.stderr
    assert {kernel for kernel, _, _ in verdicts(engine) - found} <= unchecked(device), device.stderr
    # On rusticl, kernels with loops are left to the engine.
    assert len(found) >= least_found - 4 * (each_driver == "rusticl"), device.stderr
    assert verdicts_but_doubts(cases(file, False, options=VALUES_ALONE)) == set()


@pytest.mark.needs("cl_khr_int64_base_atomics")
def test_all_the_notes_together_change_nothing_and_miss_no_race(cases):
    file, options = PROGRAMS / "twin_notes.cl", ["--on", "device", "--engine-budget", "0"]
    bare, correct, racy = (
        cases(file, False),
        cases(file, False, options=options),
        cases(file, True, options=options),
    )
    assert (correct.status, correct.faults, correct.stdout) == (0, [], bare.stdout), correct.stderr
    assert racy.kinds == ["data-race"] * racy.twin_launches, racy.stderr


def test_the_device_alone_tells_callers_apart_as_the_engine_does(cases):
    def stacks(result):
        return sorted(
            [
                fault["kernel"]["name"],
                *((frame["function"], frame["line"]) for frame in fault["kernel_stack"]),
            ]
            for fault in result.faults
            if fault["kind"] != "unsupported"
        )

    file, checks = PROGRAMS / "twin_callers.cl", "out-of-bounds,uninitialized"
    device = cases(file, True, options=["--on", "device", "--engine-budget", "0", "--check", checks])
    assert stacks(device) == stacks(cases(file, True, "engine", checks))
    assert len(stacks(device)) == 9, device.stderr


@pytest.fixture
def contents(build, clgdb):
    def run(*arguments, options=()):
        options = ["--on", "device", "--engine-budget", "0", "--check", "kernel", *options]
        return clgdb.run(build(PROGRAMS / "twin_contents.c"), *arguments, options=options)

    return run


def is_on_line(finding, marker):
    return finding["location"]["line"] == marked_line(PROGRAMS / "twin_contents.c", f"<-- {marker}")


@pytest.mark.parametrize(
    "name",
    [
        "in_parts",
        "with_waits",
        "by_the_host_too",
        "sub_buffer",
        "copied",
        "beside_the_gap",
        "partly_discarded",
        "partly_invalidated",
    ],
)
def test_the_device_follows_written_bytes_from_launch_to_launch(name, contents):
    whole, finding = contents(name), contents(name, "gap").only("uninitialized")
    assert (whole.status, whole.faults) == (0, []), whole.stderr
    assert is_on_line(finding, "use") and finding["kernel"]["checked_on"] == "device"
    assert re.search(r"is computed from in\[\d+\], uninitialised memory in buffer#", finding["message"])
    assert "in[77]" in finding["message"] and "not checked" not in whole.stderr


def test_the_summary_tells_of_bytes_that_are_only_taken_for_written(contents):
    result = contents("copied_while_held", "gap")
    assert result.faults == [] and "1 launch was not checked for uninitialized" in result.stderr


def test_the_engine_learns_what_the_device_has_written(build, clgdb):
    def run(*arguments):
        # The small launches use up their kernel's budget.
        options = ["--on", "device", "--engine-budget", "1", "--check", "uninitialized"]
        return clgdb.run(build(PROGRAMS / "twin_contents.c"), "many", *arguments, options=options)

    whole, finding = run(), run("gap").only("uninitialized")
    assert (whole.status, whole.faults) == (0, []), whole.stderr
    assert "in[77]" in finding["message"] and finding["kernel"]["checked_on"] == "engine"


@pytest.mark.needs("images", "cl_khr_int64_base_atomics")
@pytest.mark.parametrize("place", ["device", "engine"])
def test_a_copy_of_an_image_has_its_gaps(place, contents):
    whole, gap = (contents("copied_image", *gap, options=["--on", place]) for gap in ([], ["gap"]))
    assert whole.faults == [] and re.search(r"in\[11[6-9]\]", gap.only("uninitialized")["message"])


@pytest.mark.needs("images", "cl_khr_int64_base_atomics")
def test_the_device_follows_pixels(contents):
    whole, doubt = contents("image"), contents("image", "gap")
    assert (whole.status, whole.faults, doubt.status) == (0, [], 67), whole.stderr + doubt.stderr
    assert is_on_line(doubt.only("unsupported"), "sample") and "reads pixel (13,4) of image" in doubt.stderr
    race = contents("racing_pixels", options=["--check", "no-uninitialized"]).only("data-race")
    assert is_on_line(race, "paint") and re.search(
        r"writes pixel \(\d+,\d+\) of image while", race["message"]
    )


@pytest.fixture
def launches(build, clgdb, each_driver):
    def run(*arguments):
        return clgdb.run(build(PROGRAMS / "twin_races.c"), *arguments, options=ALONE, driver=each_driver)

    return run


@pytest.mark.parametrize("name", ["sub_buffers", "rows"])
def test_a_proof_serves_only_the_launches_that_it_is_for(name, launches, each_driver):
    correct, racy = launches(name), launches(name, "racy")
    assert (correct.status, correct.twin_launches) == (0, 2), correct.stderr
    if each_driver == "rusticl":
        assert "lacks 64-bit atomics" in racy.only("unsupported")["message"]
    else:
        assert racy.only("data-race")["kernel"]["launch"] == 2


@pytest.mark.needs("cl_khr_int64_base_atomics")
@pytest.mark.parametrize("name", ["in_order", "out_of_order"])
def test_a_launch_does_not_race_with_those_before_it(name, launches):
    result = launches(name, "racy")
    assert (result.kinds, result.twin_launches) == (["data-race"], 200), result.stderr
    assert result.only("data-race")["kernel"]["launch"] == 200


@pytest.mark.needs("cl_khr_int64_base_atomics")
def test_a_shadow_that_does_not_fit_costs_only_the_race_check(launches):
    result = launches("no_room")
    assert (result.kinds, result.twin_launches) == (["out-of-bounds", "unsupported"], 1), result.stderr
    assert "has no room for" in result.stderr
    assert "1 launch was not checked for data-race;" in result.stderr


@pytest.mark.needs("cl_khr_int64_base_atomics")
def test_a_possible_race_is_neither_an_error_nor_a_pass(launches):
    result = launches("flag")
    assert (result.status, result.kinds) == (67, ["unsupported"]), result.stderr
    assert "may have a race here" in result.stderr


@pytest.mark.needs_pocl
def test_a_shadow_makes_room_for_the_programs_own_buffer(build, clgdb):
    how = {"driver": altered_pocl(build, "refusing_driver"), "env": {"MEMORY_LIMIT": str(13 << 20)}}
    result = clgdb.run(build(PROGRAMS / "twin_races.c"), "crowded", options=ALONE, **how)
    assert (result.status, result.twin_launches, result.stdout.count("no memory")) == (0, 1, 1), result.stderr


@pytest.mark.needs_pocl
def test_a_launch_that_is_refused_with_its_shadow_runs_without(build, clgdb):
    def run(failing):
        how = {"driver": altered_pocl(build, "failing_driver"), "env": {"FAIL_CALL": failing}}
        return clgdb.run(build(PROGRAMS / "twin_races.c"), "flag", options=ALONE, **how)

    [number] = re.findall(r"call (\d+) is clEnqueueNDRangeKernel", run("list").stderr)
    result = run(number)
    assert "driver: clEnqueueNDRangeKernel fails" in result.stderr
    assert "has no room for" in result.only("unsupported")["message"]
    assert (result.twin_launches, result.stdout) == (1, "results ok\n")


def test_written_buffers_spare_a_plain_kernel_the_engine(build, clgdb):
    options = ["--on", "device", "--engine-budget", "1000", "--check", "uninitialized"]
    result = clgdb.run(build(PROGRAMS / "twin_races.c"), "unwritten", options=options)
    assert "no errors; 2 launches were checked on the device (1 also on the engine)" in result.stderr


@pytest.mark.parametrize(
    "name",
    [
        "launches-overlap",
        "ok-launches-overlap",
        pytest.param("restrict-pointers-alias", marks=pytest.mark.needs("cl_khr_int64_base_atomics")),
        pytest.param("ok-restrict-pointers-alias", marks=pytest.mark.needs("cl_khr_int64_base_atomics")),
        pytest.param("buffer-over-svm", marks=pytest.mark.needs("svm")),
        pytest.param("ok-buffer-over-svm", marks=pytest.mark.needs("svm")),
        pytest.param("launches-share-an-image", marks=pytest.mark.needs("images")),
        pytest.param("ok-launches-share-an-image", marks=pytest.mark.needs("images")),
    ],
)
def test_the_device_alone_notes_which_bytes_a_launch_touches(name, build, clgdb, each_driver):
    [case] = CASES.glob(f"*/{name}.c")
    engine, device = (
        clgdb.run(build(case), options=["--on", place, "--engine-budget", "0"], driver=each_driver)
        for place in ("engine", "device")
    )
    assert (places(device), device.engine_launches) == (expected_places(case), 0), device.stderr
    assert sorted(it["message"] for it in device.faults) == sorted(it["message"] for it in engine.faults)


def test_the_device_alone_finds_the_overflows_that_are_sure_to_be_used(cases):
    file, options = KERNELS / "overflow.cl", ["--on", "device", "--engine-budget", "0", "--check", "overflow"]
    engine, device = cases(file, True, "engine", "overflow"), cases(file, True, options=options)
    assert len(verdicts(device)) >= 8, device.stderr
    assert verdicts(device) <= verdicts(engine)
    assert (
        f"{len(verdicts(engine) - verdicts(device))} launches were not checked for overflow" in device.stderr
    )
    assert cases(file, False, options=options).faults == []
    assert verdicts(cases(file, True, "device", "overflow")) == verdicts(engine)


def test_a_search_past_the_end_is_ended(build, clgdb, each_driver):
    options = ["--on", "device", "--check", "out-of-bounds"]
    result = clgdb.run(build(CASES / "same/scan-for-missing-sentinel.c"), options=options, driver=each_driver)
    assert result.only("out-of-bounds")["kernel"]["checked_on"] == "device"
