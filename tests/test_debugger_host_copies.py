"""The `cl` commands reach an object's newest contents while a map or an engine launch has them."""

import pytest

from support.debuggers import line_of
from support.programs import PROGRAMS

SOURCE = PROGRAMS / "debugger" / "host_copies.c"


def read(session, view):
    return session.json(f"cl read {view}")["values"]


def test_a_mapped_buffer_has_what_the_host_wrote(debug, build, each_driver):
    session = debug(build(SOURCE), "maps", driver=each_driver)
    session.break_at(SOURCE, line_of(SOURCE, "mapped"))
    session.run()
    assert read(session, "buffer#1 as int 127..131") == [0, 77, 0, 0]
    assert session.json("cl stats buffer#2 as int")["max"] == 77
    session("cl write buffer#1[129] as int 9")
    session("cl write buffer#1[1] as int 8")
    text = session.run_to_end()
    assert all(part in text for part in ("mapped: 9 8", "from 0: 0 8 0 0", "from 128: 77 9 0 0")), text


def test_a_buffer_whose_unmap_is_held_back_has_what_the_host_wrote(debug, build, each_driver):
    session = debug(build(SOURCE), "unmap", driver=each_driver)
    session.break_at(SOURCE, line_of(SOURCE, "held"))
    session.run()
    assert read(session, "buffer#1 as int 4..6") == [77, 0]
    session("cl write buffer#1[5] as int 88")
    assert "from 4: 77 88 0 0" in session.run_to_end()


def test_a_mapped_image_has_what_the_host_wrote(debug, build):
    session = debug(build(SOURCE), "image")
    session.break_at(SOURCE, line_of(SOURCE, "painted"))
    session.run()
    assert read(session, "image#1 as int 8..12") == [0, 0, 77, 0]
    session("cl write image#1[9] as int 5")
    assert "pixel: 5" in session.run_to_end()


def test_the_relatives_of_a_kernels_buffer_have_what_it_wrote(debug, build, each_driver):
    session = debug(build(SOURCE), "parent", driver=each_driver)
    session(f"cl break {SOURCE.name}:{line_of(SOURCE, 'filling')}")
    session.run()
    assert read(session, "buffer#1 as int 127..131") == [0, 11, 22, 0]
    assert read(session, "buffer#3 as int 0..2") == [11, 22]
    session("cl write buffer#1[131] as int 9")
    session("cl write input[1] 8")
    assert session.json("cl print part[3]")["items"][0]["value"] == 9
    text = session.run_to_end()
    assert "from 128: 11 22 33 9" in text and "from 0: 0 8 0 0" in text, text


@pytest.mark.needs("fine-svm", "svm-atomics")
def test_a_launch_that_shares_memory_runs_once_and_does_not_hold_up_another(debug, build):
    session = debug(build(SOURCE), "shared")
    session("cl break kernel wait_for")
    session.run()
    for command in ("cl back", "cl print own"):
        assert "the host shares the launch's memory" in session(command)
    session("cl delete")
    assert "results ok" in session.run_to_end()
