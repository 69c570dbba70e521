"""The Python API, inside each debugger and from plain Python, and its examples."""

import importlib
import os
import sys

import numpy
import pytest

from support.debuggers import Place, line_of
from support.programs import PROGRAMS, ROOT

ERRORS = PROGRAMS / "debugger" / "errors.c"
CONTENTS = PROGRAMS / "debugger" / "contents.c"
PACKAGES = ROOT / "gdb-plugin" / "python"
EXAMPLES = ROOT / "examples"


@pytest.fixture
def api(binaries, monkeypatch):
    """The package `clgdb`."""
    monkeypatch.setenv("_CLGDB_BUILD", str(binaries))
    monkeypatch.syspath_prepend(PACKAGES)
    return importlib.import_module("clgdb")


@pytest.fixture(params=["gdb", "lldb"])
def launch(api, request):
    chosen = os.environ.get(f"TEST_{request.param.upper()}")
    options = ["--debugger", chosen] if chosen else []
    return lambda *command, timeout=60: api.launch(
        command, debugger=request.param, options=options, timeout=timeout
    )


@pytest.mark.parametrize(("verdict", "stops"), [("True", True), ("False", False), ("None", True)])
def test_a_hook_decides_whether_an_error_stops(debug, build, verdict, stops):
    session = debug(build(ERRORS), "errcode")
    session.python(
        "import clgdb\n"
        "@clgdb.on_error('CL_INVALID_*')\n"
        "def hook(error):\n"
        "    print('hook:', error.name, error.call, error.location.line, error.arguments['size'])\n"
        f"    return {verdict}\n"
    )
    output = session.run()
    assert f"hook: CL_INVALID_BUFFER_SIZE clCreateBuffer {line_of(ERRORS, 'errcode')} 0" in output
    assert ("Breakpoint cl#1" in output, "results ok" in output) == (stops, not stops)


def test_an_exception_in_a_hook_is_shown_and_stops_the_program(debug, build):
    session = debug(build(ERRORS))
    session.allows_tracebacks = True
    session.python("import clgdb\nclgdb.on_call('clSetKernelArg')(lambda call: 1 / 0)")
    assert "ZeroDivisionError" in session.run()
    assert session.where() == Place("main", "errors.c", line_of(ERRORS, "good call"))
    assert "results ok" in session.run_to_end()


def test_a_hook_that_carries_on_does_not_spoil_next(debug, build):
    session = debug(build(ERRORS))
    session.python(
        "import clgdb\nclgdb.on_call('clSetKernelArg')("
        "lambda call: print('hook:', clgdb.buffers()[0].read('int').shape))"
    )
    session.break_at(ERRORS, line_of(ERRORS, "good call"))
    session.run()
    assert "hook: (16,)" in session.next()
    assert session.where().line == line_of(ERRORS, "after good call")


def test_plain_python_reads_contents_as_arrays(api, launch, build):
    with launch(build(CONTENTS)) as session:
        launches = []
        session.on_launch("fi*", after=True)(lambda it: launches.append((it, it.buffers["ramp"].find("nan"))))
        session.break_at(f"contents.c:{line_of(CONTENTS, 'filled')}")
        stop = session.run()
        assert (stop.reason, stop.location.function) == ("debugger", "main")
        ((seen, nans),) = launches
        assert (seen.name, seen.number, seen.global_size, seen.finished, nans) == (
            "fill",
            1,
            (1024,),
            True,
            [5],
        )

        ramp = session.object("fill.ramp")
        assert (type(ramp), ramp.id, ramp.size, ramp.type) == (api.Buffer, "buffer#1", 4096, "float")
        assert numpy.asarray(ramp.read(shape=(2, 2))).tolist() == [[0, 0.5], [1, 1.5]]
        assert memoryview(ramp.read("uint", 2, 3)).tolist() == [0x3F800000]
        assert numpy.asarray(session.object("points").read()).tolist()[3] == [3, 13, 23]
        assert numpy.asarray(session.object("others[0]").read()).dtype == numpy.float16
        spots = session.object("others[1]").read()
        assert spots[-1] == {"tag": 3, "at": (3, 13, 23), "hits": [7, -3]}
        assert numpy.asarray(spots)["hits"].tolist()[2] == [7, -2]
        assert numpy.asarray(session.images()[0].read()).shape == (2, 3, 4)
        assert session.evaluate("region") == {"origin": 2048, "size": 400}
        with pytest.raises(api.Error, match="past the end"):
            ramp.read(start=5000)

        ramp.write(3, 42)
        assert session.resume().exit_code == 0
    assert "ramp[3] = 42" in session.output


def test_plain_python_gets_errors_and_a_hooks_exception(launch, build):
    with launch(build(ERRORS), "nested") as session:
        stop = session.run()
        assert (stop.reason, stop.error.code, stop.location.function) == ("error", -49, "fail_inside")
        assert "7" in stop.error.reason
        assert session.next().location.line == line_of(ERRORS, "after inside")
        session.on_call("clFinish")(lambda call: {}[call.function])
        with pytest.raises(KeyError, match="clFinish"):
            session.resume()
        assert session.resume().reason == "exited"


def test_a_program_that_never_stops_times_out(api):
    with (
        api.launch(["sleep", "60"], timeout=4) as session,
        pytest.raises(api.Error, match="did not stop in time"),
    ):
        session.run()


def test_a_missing_program_is_named(api):
    with pytest.raises(api.Error, match="no-such-program"):
        api.launch(["./no-such-program"])


def test_the_example_that_dumps_every_buffer(debug, build, tmp_path):
    session = debug(build(EXAMPLES / "blur.c"))
    load = "source" if debug.name == "gdb" else "command script import"
    session(f"{load} {EXAMPLES}/python/dump_on_error.py")
    assert "saved buffer#2.npy" in session.run()
    assert numpy.load(tmp_path / "buffer#1.npy")[:6].tolist() == [0, 0, 0, 0, 9, 9]
    assert session.where().function == "launch"


def test_the_example_that_finds_the_first_nan(api, build, clgdb):
    script = EXAMPLES / "python" / "first_nan.py"
    result = clgdb.bare(sys.executable, script, build(EXAMPLES / "softmax.c"), env={"PYTHONPATH": PACKAGES})
    assert "launch 3 of softmax left a NaN in chances[2403]" in result.stdout, result.stderr


def test_the_example_that_asserts_on_a_work_item(api, clgdb):
    test = EXAMPLES / "python" / "test_blur.py"
    result = clgdb.bare(
        sys.executable, "-m", "pytest", "-p", "no:cacheprovider", test, env={"PYTHONPATH": PACKAGES}
    )
    assert "1 passed" in result.stdout, result.stdout
