"""Values in a kernel: those that a debugger gets wrong are corrected or flagged; `cl print` has them all."""

import re

import pytest

from support.stepping import KERNELS, LAUNCHER, TILES, line, values


@pytest.fixture
def in_tiles(debug, build):
    session = debug(build(TILES))
    session(f"cl break tiles.c:{line('flip', TILES)} item 1,1")
    session.run()
    return session


def test_cl_commands_know_local_arrays_macros_and_images(in_tiles):
    assert values(in_tiles, "OWN + sizeof(tile)") == list(range(32, 40))
    assert "'picture' cannot be used: it is an image" in in_tiles("cl print get_image_width(picture)")
    assert in_tiles.json("cl read picture")["values"] == list(range(8))
    assert [in_tiles.json(f"cl info {name}")["id"] for name in ("picture", "out")] == ["image#1", "buffer#1"]
    assert "results ok" in in_tiles.run_to_end()


def test_calls_and_literals_are_right_or_flagged(in_tiles, debug):
    assert in_tiles.value("halve(5.0)") == "2.5"
    assert re.findall(r"\d", in_tiles.value("triple")) == ["1", "2", "3"]
    assert in_tiles.python("import clgdb; print(clgdb.evaluate('triple.zx'))") == "(3.0, 1.0)\n"
    assert "vectors or structs wrongly" in in_tiles("print second(wide)")
    assert values(in_tiles, "second(wide) + ((float2)(1, 5)).x") == [3] * 8
    assert re.search(r"= [({]1, 5[)}]", in_tiles("print (float2)(halve(2), 5)"))
    if debug.name == "gdb":
        # Only what is typed gets into gdb's history, and a prompt comes before the next command.
        in_tiles("set interactive-mode on")
        assert "Write it as: output  __vector_float2(1, 5)" in in_tiles("output (float2)(1, 5)")
        assert "Write it as" not in in_tiles("print (float2)(1, 5)")
    assert "(1, 1, 0)" in in_tiles.python("print(clgdb.session().step().work_item)")
    assert in_tiles.functions()[1:] == ["flip", "clgdb_launch"]


def test_returned_vectors_are_corrected(debug, build):
    session = debug(build(LAUNCHER), KERNELS, "vectors", 8, 1)
    for name in ("ints", "pair", "wide"):
        session.break_in(name)
    session.run()
    for result in ("5, 6, 7, 8", "6, -6", "8, 1, 2, 3, 4, 5, 6, 7"):
        assert result in session.finish()
        session.resume()
