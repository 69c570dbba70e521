"""A pool's blocks have the size that their user asked for, and none of their old contents."""

import sys

import pytest

from support.programs import PROGRAMS, ROOT, marked_line

SOURCE = PROGRAMS / "pool.c"
INCLUDE = f"-I{ROOT / 'include'}"
each_place = pytest.mark.parametrize(
    "options", [["--on", "engine"], ["--on", "device", "--engine-budget", "1000"]], ids=["engine", "device"]
)


@pytest.fixture
def pool(build):
    return build(SOURCE, INCLUDE, "-no-pie", "-fno-pie")


@each_place
@pytest.mark.parametrize("use", ["buffer overrun", "buffer sliced", "sub-buffer overrun", "svm overrun"])
def test_an_overrun_inside_a_block_is_found(clgdb, pool, use, options):
    finding = clgdb.run(pool, *use.split(), options=options).only("out-of-bounds")
    assert "(1000 x float)" in finding["message"]
    assert (finding["location"]["line"], finding["kernel"]["checked_on"]) == (marked_line(SOURCE), options[1])


@each_place
@pytest.mark.parametrize("block", ["buffer", "sub-buffer", "svm"])
def test_stale_contents_are_found(clgdb, pool, block, options):
    finding = clgdb.run(pool, block, "stale", options=options).only("uninitialized")
    assert finding["location"]["line"] == marked_line(SOURCE)


@each_place
@pytest.mark.parametrize("use", ["buffer gated", "sub-buffer gated", "buffer mapped", "svm mapped"])
def test_correct_reuse_has_no_finding(clgdb, pool, use, options):
    result = clgdb.run(pool, *use.split(), options=options)
    assert (result.status, result.faults) == (0, []), result.stderr


def test_a_wrong_report_gets_one_warning(clgdb, pool):
    result = clgdb.run(pool, "buffer", "mistold")
    assert (result.status, result.stderr.count("clgdb_pool_allocated")) == (0, 1)
    assert "size is 4097, but buffer#1 has 4096 bytes" in result.stderr


@pytest.mark.parametrize(
    ("name", "flag"), [("a.c", "-std=c89"), ("a.cpp", "-std=c++11"), ("a.c", "-DCLGDB_DISABLE")]
)
def test_the_header_is_clean_and_needs_no_clgdb(clgdb, build, name, flag):
    assert clgdb("path", "header").stdout == f"{ROOT}/include/clgdb_pool.h\n"
    text = """
        #include <dlfcn.h>
        #include "clgdb_pool.h"
        int main(void) { int block = 0; clgdb_pool_allocated(&block, 1); return dlerror() != NULL; }
    """
    strict = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
    assert clgdb.bare(build.text(text, INCLUDE, flag, *strict, name=name, libraries=[])).status == 0


POOLS_IN_PYTHON = """
import clgdb, numpy, pyopencl as cl, pyopencl.array, pyopencl.tools
context = cl.create_some_context(False)
queue = cl.CommandQueue(context)
pool = cl.tools.MemoryPool(cl.tools.ImmediateAllocator(queue))
svm_pool = cl.tools.SVMPool(cl.tools.SVMAllocator(context, queue=queue))
own = cl.Buffer(context, cl.mem_flags.READ_WRITE, 4096)
names = ["correct", "overrun", "stale", "svm_overrun", "own_overrun"]
body = "(global int *v) { v[get_global_id(0)] += 1; }\\n"
program = cl.Program(context, "".join(f"kernel void {name}{body}" for name in names)).build()

def add(name, block, count, zeroed):
    if zeroed:
        cl.enqueue_copy(queue, block, numpy.zeros(zeroed, numpy.int32))
    getattr(program, name)(queue, (count,), None, block).wait()

add("correct", pool(4004), 1001, 1001)
told = pool(4000)
add("correct", told, told.size // 4, told.size // 4)
del told
add("overrun", pool.allocate(size=4000), 1001, 1000)
add("stale", pool(numpy.int64(4000)), 1000, 0)
add("svm_overrun", svm_pool(4000), 1001, 1000)
clgdb.pool_allocated(own, 4000)
add("own_overrun", own, 1001, 1000)
print(pool.held_blocks, pool.active_blocks, cl.array.zeros(queue, 0, int, allocator=pool).size)
for wrong in [lambda: pool("many"), lambda: clgdb.pool_allocated("own", 1)]:
    try:
        wrong()
    except TypeError as error:
        print(error)
"""


@each_place
def test_pools_in_python(clgdb, options):
    command, env = [sys.executable, "-c", POOLS_IN_PYTHON], {"PYTHONPATH": ROOT / "gdb-plugin/python"}
    result = clgdb.run(*command, options=[*options, "--check", "kernel"], env=env)
    assert {(fault["kernel"]["name"], fault["kind"]) for fault in result.faults} == {
        ("overrun", "out-of-bounds"),
        ("stale", "uninitialized"),
        ("svm_overrun", "out-of-bounds"),
        ("own_overrun", "out-of-bounds"),
    }, result.stderr
    assert "clgdb_pool_allocated" not in result.stderr
    assert result.stdout.startswith("1 0 0\n") and result.stdout == clgdb.bare(*command, env=env).stdout
