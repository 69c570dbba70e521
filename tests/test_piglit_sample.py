"""A sample of piglit's program tests passes on the engine and as twins. suites/ runs them all."""

import json
from pathlib import Path

import pytest

PIGLIT = Path("/usr/lib/x86_64-linux-gnu/piglit")
WRITTEN = "tests/cl/program/execute"
GENERATED = "generated_tests/cl"

SAMPLE = [
    f"{WRITTEN}/calls-struct.cl",
    f"{WRITTEN}/global-offset.cl",
    f"{WRITTEN}/image-read-2d.cl",
    f"{WRITTEN}/image-write-2d.cl",
    f"{WRITTEN}/local-memory.cl",
    f"{WRITTEN}/program-scope-arrays.cl",
    f"{WRITTEN}/sampler.cl",
    f"{WRITTEN}/builtin/atomic/atomic_cmpxchg-local.cl",
    f"{GENERATED}/builtin/int/builtin-long-mad_sat-1.0.generated.cl",
    f"{GENERATED}/builtin/math/builtin-float-remquo-1.0.generated.cl",
    f"{GENERATED}/vstore/vstorea_half-float-local.cl",
]


@pytest.mark.parametrize("file", SAMPLE, ids=lambda file: Path(file).stem)
def test_passes_on_the_engine(clgdb, file):
    assert PIGLIT.exists(), "piglit is missing; run scripts/setup --tests"
    result = clgdb.run(
        PIGLIT / "bin/cl-program-tester", PIGLIT / file, options=["--engine", "--check", "kernel"]
    )
    assert json.loads(result.stdout.rpartition("PIGLIT: ")[2]) == {"result": "pass"}, result.stdout
    assert result.faults == []
    assert "ran on the host engine and 0 on the device" in result.stderr


@pytest.mark.parametrize("file", SAMPLE, ids=lambda file: Path(file).stem)
def test_passes_on_the_device(clgdb, file):
    options = ["--on", "device", "--check", "out-of-bounds,misaligned,barrier-divergence"]
    result = clgdb.run(PIGLIT / "bin/cl-program-tester", PIGLIT / file, options=options)
    assert json.loads(result.stdout.rpartition("PIGLIT: ")[2]) == {"result": "pass"}, result.stdout
    assert (result.faults, result.engine_launches) == ([], 0)
    assert result.twin_launches > 0
