"""Kernels that reach the engine through a library, whatever that has cached in a bare run."""

SCRIPT = """
import numpy, pyopencl as cl
context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, 4)
program = cl.Program(context, "kernel void answer(global int *out) { *out = 42; }").build()
program.answer(queue, (1,), None, buffer)
result = numpy.zeros(1, numpy.int32)
cl.enqueue_copy(queue, result, buffer)
print(result[0])
"""


def test_a_kernel_from_an_earlier_bare_run_is_checked(clgdb):
    command = ["/usr/bin/python3", "-c", SCRIPT]
    assert clgdb.bare(*command).stdout == "42\n"
    result = clgdb.run(*command, options=["--check", "kernel"])
    assert (result.stdout, result.faults) == ("42\n", [])
    assert "1 launch ran on the host engine" in result.stderr


def test_opencvs_cache_is_off_only_where_source_may_be_needed(clgdb):
    command = ["sh", "-c", "echo ${OPENCV_OPENCL_CACHE_ENABLE-unset}"]
    assert clgdb.run(*command).stdout == "0\n"
    assert clgdb.run(*command, options=["--check", "host"]).stdout == "unset\n"


def test_a_kernel_finding_has_pythons_stack(clgdb, tmp_path):
    (tmp_path / "answer.py").write_text(SCRIPT.replace("*out = 42", "out[1] = 42"))
    frame = clgdb.run("/usr/bin/python3", "answer.py").only("out-of-bounds")["stack"][0]
    assert (frame["file"], frame["line"]) == (str(tmp_path / "answer.py"), 7)
