"""A launch that is interrupted keeps its findings, and a bug in the engine only gives the launch up."""

import signal
import subprocess
import time

import pytest

from support.running import read_report
from support.stepping import KERNELS, LAUNCHER, at, output, ramp

GIVEN_UP = "was given up, so its results are incomplete: clgdb's engine has had an internal error"
only_gdb = pytest.mark.parametrize("debug", ["gdb"], indirect=True)


def test_a_finding_is_stored_before_its_launch_is_interrupted(clgdb, build, tmp_path):
    kernels, report = tmp_path / "endless.cl", tmp_path / "report.jsonl"
    kernels.write_text(
        "kernel void k(volatile global int *out, global int *in) { out[9] = 1; for (;;) out[0] = 1; }"
    )
    command = [clgdb.program, "run", "--report", report, "--", build(LAUNCHER), kernels, "k", "1", "1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        deadline = time.monotonic() + 60
        while not (report.exists() and report.read_text()) and time.monotonic() < deadline:
            time.sleep(0.05)
        run.send_signal(signal.SIGTERM)
        assert "[out-of-bounds]" in run.communicate()[1]
    assert read_report(report)[0]["kind"] == "out-of-bounds"


@pytest.mark.parametrize("place", ["engine-start", "engine-worker", "engine-check"])
@pytest.mark.parametrize("kernel", ["overrun", "half_a_tile"])
def test_a_panic_gives_the_launch_up(place, kernel, clgdb, build):
    result = clgdb.run(build(LAUNCHER), KERNELS, kernel, 128, 16, env={"_CLGDB_PANIC_AT": place})
    assert GIVEN_UP in result.stderr and result.status in (2, 66), result.stderr


@only_gdb
@pytest.mark.parametrize("place", ["engine-start", "engine-probe", "engine-work-item-thread"])
def test_a_panic_gives_a_stepped_launch_up(place, debug, build):
    session = debug(build(LAUNCHER), KERNELS, "ramp", 16, 8, env={"_CLGDB_PANIC_AT": place})
    session("cl delete")
    session(f"cl break {at('ramp-for')} item 1")
    text = session.run()
    assert GIVEN_UP in text and "exited" in text


@only_gdb
def test_a_panic_in_a_run_aside_leaves_the_launch_as_it_was(debug, build):
    session = debug(build(LAUNCHER), KERNELS, "ramp", 16, 8, env={"_CLGDB_PANIC_AT": "engine-survey"})
    session(f"cl break {at('ramp-store')} item 9")
    session.run()
    assert "internal error" in session("cl print sum")
    assert output(session.run_to_end()) == ramp(16)
