"""--compare and device-overrun: the checks that look at what the real device did."""

import pytest

from support.drivers import altered_pocl
from support.programs import PROGRAMS, marked_line

SOURCE = PROGRAMS / "on_device.c"
# The miscompiling driver takes this line as code.
DEVICE_DIFFERS = "\n//device out[i] *= i == 2 ? 1.001f : i == 40 ? 2.0f : 1.0f;"
OUT_OF_ORDER = pytest.param("out_of_order", marks=pytest.mark.needs_pocl)


@pytest.fixture
def launch(build, clgdb, tmp_path):
    def run(body, items=64, *rest, options=None):
        kernel = tmp_path / "work.cl"
        start = (
            "kernel void work(global float *out, global const float *in) {\n    int i = get_global_id(0);\n"
        )
        kernel.write_text(f"{start}{body}\n}}\n")
        command = [build(SOURCE), kernel, items, *rest]
        driver = altered_pocl(build, "miscompiling_driver") if "//device" in body else None
        return (
            clgdb.bare(*command) if options is None else clgdb.run(*command, options=options, driver=driver)
        )

    return run


def test_equal_results_give_no_finding_and_print_once(launch):
    body = 'out[i] = sin(in[i]) * 3.0f + 0.1f; if (i == 0) printf("hello\\n");'
    result = launch(body, options=["--compare"])
    assert (result.status, result.kinds) == (0, []), result.stderr
    assert result.stdout == launch(body).stdout
    assert "1 launch ran on both the engine and the device" in result.stderr


@pytest.mark.needs_pocl
def test_a_difference_is_named_and_the_program_gets_the_devices_results(launch):
    result = launch(f"out[i] = in[i];{DEVICE_DIFFERS}", options=["--compare"])
    finding = result.only("device-mismatch")
    assert finding["message"] == "out[2] is 2.002 on the device and 2 on the engine; 2 of 64 elements differ"
    assert "worst: out[40] is 80 on the device and 40 on the engine" in finding["detail"]
    assert (result.status, result.stdout[:10]) == (66, "0 1 2.002\n")


@pytest.mark.needs_pocl
def test_the_worst_beside_zeros_is_the_farthest(launch):
    result = launch(f"out[i] = 0;{DEVICE_DIFFERS.replace('*=', '=')}", options=["--compare"])
    assert "worst: out[40] is 2 on the device and 0 on the engine" in result.only("device-mismatch")["detail"]


@pytest.mark.needs_pocl
def test_the_tolerance_is_relative(launch):
    result = launch(f"out[i] = in[i];{DEVICE_DIFFERS}", options=["--compare=0.01"])
    assert "1 of 64 elements differ" in result.only("device-mismatch")["message"]


@pytest.mark.parametrize("scenario", ["user_event", OUT_OF_ORDER, "sub_buffers", "event_facts", "images"])
@pytest.mark.parametrize("option", ["--compare", "--check=device-overrun"])
def test_queues_behave_as_before(scenario, option, build, clgdb):
    result = clgdb.run(build("tests/programs/engine_queues.c"), scenario, options=["--check=no-leak", option])
    assert (result.status, result.stdout, result.kinds) == (0, "ok\n", []), result.stderr


OVERRUN = ["--check", "host,device-overrun"]


@pytest.mark.parametrize(
    ("body", "items", "rest", "place"),
    [
        ("out[i] = 1;", 72, [], "up to 32 bytes past the end of buffer#1 (256 bytes)"),
        ("out[i - 2] = 1;", 64, [], "up to 8 bytes before the start of buffer#1 (256 bytes)"),
        ("out[i] = 1;", 65, ["", "parts"], "up to 4 bytes past the end of buffer#1 (512 bytes)"),
    ],
)
def test_a_write_just_outside_a_buffer_is_blamed_on_its_launch(body, items, rest, place, launch):
    result = launch(body, items, *rest, options=OVERRUN)
    finding = result.only("device-overrun")
    assert finding["message"] == f"the launch wrote {place}, its argument 0 (out)"
    assert finding["location"]["line"] == marked_line(SOURCE)
    assert (finding["kernel"]["name"], finding["kernel"]["launch"]) == ("work", 1)
    assert "1 launch ran on the device" in result.stderr


@pytest.mark.parametrize("rest", [[], ["", "parts"]])
def test_guarded_buffers_look_unchanged(rest, launch):
    result = launch("out[i] = in[i] + 5;", 64, *rest, options=OVERRUN)
    assert (result.status, result.kinds) == (0, []), result.stderr
    assert result.stdout == launch("out[i] = in[i] + 5;", 64, *rest).stdout
    assert result.stdout.startswith("5 6 7\n")


@pytest.mark.needs_pocl  # Intel's runtime takes a rectangle that leaves its buffer.
def test_copies_stay_inside_guarded_buffers(build, clgdb):
    result = clgdb.run(build("tests/programs/engine_queues.c"), "copies", options=["--check=device-overrun"])
    assert (result.status, result.stdout, result.kinds) == (0, "ok\n", []), result.stderr


@pytest.mark.needs_pocl
def test_guards_take_the_blame_for_an_image_that_the_driver_refuses(build, clgdb):
    result = clgdb.run(build("tests/programs/engine_queues.c"), "image_of_buffer", options=OVERRUN)
    assert "device-overrun has made buffer#1 a sub-buffer" in result.only("api-error")["message"]


TWO_OVERRUNS = """import pyopencl as cl
queue = cl.CommandQueue(context := cl.create_some_context(interactive=False))
fill = cl.Program(context, "kernel void fill(global int *v) { v[get_global_id(0)] = 1; }").build().fill
fill(queue, (5,), None, cl.Buffer(context, 0, 16))
fill(queue, (6,), None, cl.Buffer(context, 0, 16))
queue.finish()
"""


@pytest.mark.needs_pocl
def test_an_overrun_from_python_has_its_line(clgdb, tmp_path):
    (tmp_path / "two.py").write_text(TWO_OVERRUNS)
    result = clgdb.run("/usr/bin/python3", "two.py", options=["--check=device-overrun"])
    assert [finding["location"]["line"] for finding in result.findings] == [4, 5], result.stderr
