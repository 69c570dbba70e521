"""The twins that `--on device` runs give the bare results, and the engine's verdicts."""

import re

import pytest

from support.programs import PROGRAMS, ROOT

KERNELS = ROOT / "core/runtime/tests/kernels"
ON_DEVICE = "out-of-bounds,misaligned,access-flags"
FILES = [
    (KERNELS / "out-of-bounds.cl", ON_DEVICE),
    (KERNELS / "misaligned.cl", ON_DEVICE),
    (KERNELS / "access-flags.cl", ON_DEVICE),
    (KERNELS / "barrier-divergence.cl", "barrier-divergence"),
    (KERNELS / "nan.cl", "nan"),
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
    r"kernel (\w+) cannot be checked on the device: .*(?:(?:stored|follows) pointers|this driver)"
)


def stem(value):
    return getattr(value, "stem", "")


@pytest.fixture
def cases(build, clgdb, each_driver):
    def run(file, is_faulty, on=None, checks=None, standard=""):
        kernels = re.findall(r"^KERNEL\((\w+)\)", file.read_text(), re.MULTILINE)
        kernels = [name for name in kernels if not (is_faulty and name in JUDGED_OTHERWISE)]
        options = f"-I {KERNELS} -DFAULTY={is_faulty:d} {standard}"
        command = [build(PROGRAMS / "kernel_cases.c"), file, options, *kernels]
        how = {"driver": each_driver, "timeout": 600}
        if not on:
            return clgdb.bare(*command, **how)
        result = clgdb.run(
            *command, options=["--on", on, "--check", checks, "--engine-budget", "1000"], **how
        )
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


@pytest.mark.parametrize(("file", "checks"), [*FILES, (PROGRAMS / "twin_language.cl", ON_DEVICE)], ids=stem)
def test_a_correct_kernel_gives_the_bare_results(file, checks, cases, each_driver):
    bare, checked = cases(file, False), cases(file, False, "device", checks)
    assert (bare.status, checked.status, checked.faults) == (0, 0, []), checked.stderr
    assert results(checked, each_driver) == results(bare, each_driver)


@pytest.mark.parametrize(("file", "checks"), FILES, ids=stem)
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
