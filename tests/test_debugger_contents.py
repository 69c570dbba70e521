"""Objects, and the contents of buffers and images, as the `cl` commands show and change them."""

import math
import struct
import zlib

import numpy
import pytest

from support.debuggers import line_of
from support.programs import PROGRAMS

CONTENTS = PROGRAMS / "debugger" / "contents.c"
BUSY = PROGRAMS / "debugger" / "busy.c"
RAMP = numpy.array([math.nan if i == 5 else math.inf if i == 9 else i / 2 for i in range(1024)], "float32")

only_gdb = pytest.mark.parametrize("debug", ["gdb"], indirect=True)


def stopped_at(debug, build, source, mark, *arguments):
    session = debug(build(source), *arguments)
    session.break_at(source, line_of(source, mark))
    session.run()
    return session


def test_contents_have_the_type_of_the_kernels_parameter(debug, build):
    session = stopped_at(debug, build, CONTENTS, "filled")

    def values(view):
        return session.json(f"cl read {view}")["values"]

    assert values("ramp 4..10") == [2, "nan", 3, 3.5, 4, "inf"]
    assert values("fill.points 2..") == [[2, 12, 22], [3, 13, 23]]
    assert values("others[1] 3..4") == [{"tag": 3, "at": [3, 13, 23], "hits": [7, -3]}]
    assert values("others[1] as host_spot 3..4") == values("buffer#4 as spot 3..4")
    assert values("part ..2") == [256, 256.5]
    assert values("ramp as unsigned int 2..3") == [0x3F800000]
    assert values("expected region.size..402") == [200, 200.5]
    assert session("cl read others[0]") == "buffer#3: 4 x half\n[0]    0  0.1  0.2  0.3\n"
    assert session("cl read ramp shape 2x2") == "buffer#1: 1024 x float\n[0]    0  0.5\n[2]    1  1.5\n"
    assert "896 more" in session("cl read ramp")
    assert values("picture 2..3") == [[1, 0, 0, 1]]
    assert values("picture as uchar4 3..4") == [[51, 102, 153, 255]]

    assert session("cl write ramp[3] -7.25") == "buffer#1[3] = -7.25 (was 1.5)\n"
    session("cl write others[1][2].at.y 99")
    session("cl write points[0] (float3)(1, 2, 3)")
    session("cl write picture[4] 0.2, 0, 1, 1")
    assert values("others[1] 2..3")[0]["at"] == [2, 99, 22]
    assert values("points 0..1") == [[1, 2, 3]]
    assert values("picture as uchar4 4..5") == [[255, 0, 51, 255]]
    session("cl write picture[2,1].y 1")
    assert values("picture[2, 1] as uchar4")[0][1] == 255
    assert values("picture[1,1]") == values("picture 4..5")
    assert "image#1 has no pixel [3,0]: it is 3x2" in session("cl read picture[3,0]")
    assert "ramp[3] = -7.25" in session.run_to_end()


def test_objects_are_described(debug, build):
    session = stopped_at(debug, build, CONTENTS, "filled")
    assert session.value("ramp").endswith("buffer#1 (4 KiB, read-write)")
    assert session.value("picture").endswith("image#1 (2D 3x2, CL_BGRA, CL_UNORM_INT8, read-write)")
    ramp = session.json("cl info ramp")
    assert (ramp["size"], ramp["references"], ramp["element_type"]) == (4096, 1, "float")
    assert ramp["created"][1]["line"] == line_of(CONTENTS, "ramp made")
    assert f"kernel fill, in main at contents.c:{line_of(CONTENTS, 'launch')}" in session("cl info ramp")
    arguments = {
        argument["name"]: argument["value"] for argument in session.json("cl info fill")["arguments"]
    }
    assert (arguments["scratch"], arguments["pair"]) == ("64 bytes of local memory", "(7, -8)")
    assert "at byte 2048 of buffer#1" in session("cl info buffers")
    assert "The next page: cl info objects 2..52" in session("cl info objects 0..2")
    assert [call["function"] for call in session.json("cl calls 2")["calls"]] == [
        "clEnqueueNDRangeKernel",
        "clFinish",
    ]
    assert "vstore_half" in session("cl source e.kernel")
    assert session.json("cl log e.program")["state"] == "built"
    session.break_at(CONTENTS, line_of(CONTENTS, "released"))
    session.resume()
    assert session("cl info buffers") == "No buffers.\n"
    assert "released" in session("cl info ramp")


@only_gdb
def test_stats_and_find(debug, build):
    session = stopped_at(debug, build, CONTENTS, "filled")
    stats, finite = session.json("cl stats ramp"), RAMP[numpy.isfinite(RAMP)].astype(float)
    assert (stats["min"], stats["max"], stats["nan"], stats["inf"], stats["zeros"]) == (0, 511.5, 1, 1, 1)
    assert (stats["mean"], stats["deviation"]) == pytest.approx((finite.mean(), finite.std()))
    assert [bin["count"] for bin in stats["histogram"]] == list(numpy.histogram(finite)[0])
    fields = session.json("cl stats others[1]")["fields"]
    assert [(it["field"], it["min"], it["max"]) for it in fields] == [
        (".tag", 0, 3),
        (".at", 0, 23),
        (".hits", -3, 7),
    ]

    def found(arguments):
        return [(match["index"], match["part"]) for match in session.json(f"cl find {arguments}")["matches"]]

    assert found("ramp nan") == [(5, "")]
    assert found("ramp >= 511") == [(9, ""), (1022, ""), (1023, "")]
    assert found("others[0] == 0.1") == [(1, "")]
    assert found("others[1] > 22") == [(3, ".at.z")]


@only_gdb
def test_saved_files_hold_the_contents_and_compare_equal(debug, build, tmp_path):
    session = stopped_at(debug, build, CONTENTS, "filled")
    views = {"ramp é 1": "ramp shape 64x16", "points": "points", "spots": "others[1]", "picture": "picture"}
    for name, view in views.items():
        for ending in ("npy", "csv", "bin", "PNG")[: 4 if name in ("ramp é 1", "picture") else 3]:
            assert "Saved" in session(f"cl save {view} {name}.{ending}")
            assert session.json(f'cl diff {view} "{name}.{ending}"')["total"] == 0
    numpy.testing.assert_array_equal(numpy.load(tmp_path / "ramp é 1.npy"), RAMP.reshape(16, 64))
    numpy.testing.assert_array_equal(numpy.loadtxt(tmp_path / "ramp é 1.csv", delimiter=",").ravel(), RAMP)
    assert numpy.load(tmp_path / "points.npy").tolist()[3] == [3, 13, 23]
    assert numpy.load(tmp_path / "spots.npy")["hits"].tolist()[2] == [7, -2]
    picture = (tmp_path / "picture.PNG").read_bytes()
    assert struct.unpack(">II", picture[16:24]) == (3, 2)
    assert zlib.decompressobj().decompress(picture.partition(b"IDAT")[2])[1:5] == bytes([0, 0, 255, 255])

    numpy.save(tmp_path / "reference.npy", RAMP.astype(float) * (1 + 1e-6))
    assert session.json("cl diff ramp reference.npy")["total"] == 1021
    assert session.json("cl diff ramp within 1e-5 reference.npy")["total"] == 0
    assert [it["index"] for it in session.json("cl diff ramp expected")["differences"]] == [5, 9]


def test_bad_input_gets_one_line_and_the_session_goes_on(debug, build):
    session = stopped_at(debug, build, CONTENTS, "filled")
    for command, cause in {
        "cl read buffer#99": "there is no buffer#99",
        "cl read nothing": "'nothing' names no object",
        "cl read count": "no OpenCL object",
        "cl read e.queue": "queue#1 has no contents",
        "cl read fill.nothing": "it has ramp, points",
        "cl read fill.scratch": "local memory",
        "cl read ramp 1000..2000": "past the end of buffer#1, which has 1024 x float",
        "cl read ramp 5..2": "ends before it starts",
        "cl read ramp shape 100x100": "past the end",
        "cl read ramp as flaot": "'flaot' is no type",
        "cl read part as double16": "does not fit",
        "cl read ramp 5": "unexpected '5'",
        "cl read": "OBJECT is missing",
        "cl write ramp[1024] 1": "element 1024 is past the end",
        "cl write others[1][0].tag 300": "300 does not fit the type char",
        "cl write points[0] 1, 2": "has 3 numbers",
        "cl find ramp big": "is not a test",
        "cl save ramp ramp.txt": "must end in",
        "cl save ramp ramp.png": "shape WxH",
        "cl save ramp /no/such/folder/ramp.npy": "cannot write",
        "cl diff ramp missing.npy": "cannot compare with missing.npy",
        "cl diff ramp part": "buffer#1 has 1024 x float, and buffer#5 has 100 x float",
        "cl log ramp": "neither a program nor a kernel",
    }.items():
        (line,) = session(command).splitlines()
        assert cause in line
    assert "results ok" in session.run_to_end()


def test_a_blocked_queue_is_explained_and_does_not_block_a_read(debug, build):
    session = stopped_at(debug, build, CONTENTS, "blocked")
    read = session.json("cl read ramp as float 512..513")
    assert read["values"] == [256]
    place = f"contents.c:{line_of(CONTENTS, 'gated')}"
    assert read["notes"] == [f"clEnqueueFillBuffer from {place} is still queued, and may change buffer#1"]
    assert session.json("cl read points as float")["notes"] == []
    fill, copy = session.json("cl info queues")["queues"][0]["pending"]
    assert ([it["event"] for it in fill["waits_for"]], copy["behind"]) == (["event#1"], fill["id"])
    assert "waits for event#1 (a user event" in session("cl info queues")


def test_a_read_holds_other_threads_and_trips_no_breakpoint(debug, build):
    session = stopped_at(debug, build, BUSY, "running")
    session.break_in("tick")
    session.break_in("malloc")
    ticks = session.value("ticks")
    for _ in range(3):
        assert session("cl read buffer as int") == "buffer#1: 4 x int\n[0]  1  2  3  4\n"
    assert session.value("ticks") == ticks
    assert session.where().line == line_of(BUSY, "running")
    session.delete_breakpoints()
    assert "results ok" in session.run_to_end()


def test_a_read_gives_up_when_a_kernel_keeps_the_device(debug, build):
    session = stopped_at(debug, build, BUSY, "running", "spin")
    (line,) = session("cl read buffer as int").splitlines()
    assert "busy with a kernel" in line
    assert "kernel spin from busy.c" in session("cl info queues")
