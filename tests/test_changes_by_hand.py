"""What the user changes in a kernel is changed again when its group runs again, or else clgdb refuses."""

import pytest

from support.stepping import KERNELS, LAUNCHER, at, line, output, values


@pytest.fixture
def stopped(debug, build):
    def start(label, *arguments):
        session = debug(build(LAUNCHER), KERNELS, "by_hand", 8, 2, *arguments)
        session(f"cl break {at(label)} item 3 launch 1")
        session.run()
        session("cl delete")
        return session

    return start


def run_to(session, label):
    session(f"cl break {at(label)}")
    session.resume()
    session("cl delete")


def leave_with(session, value):
    session(f"return {value}" if session.name == "gdb" else f"thread return {value}")


def test_a_call_and_a_pointer_to_a_variable_are_kept(stopped):
    session = stopped("by-hand")
    session.value("put(out + 4, 55)")
    session.assign("chosen", "&y")
    session.next()
    session.next()
    assert (values(session, "out[4]")[1], values(session, "*chosen")) == (55, [12, -1])
    session("cl back")
    assert (session.value("out[4]"), session.value("*chosen")) == ("55", "-1")


def test_a_jump_is_kept_until_the_user_goes_back_before_it(stopped):
    session = stopped("by-hand-10")
    session(f"cl break {at('by-hand-twice')}")
    if session.name == "gdb":
        session(f"jump {line('by-hand-100')}")
    else:
        session(f"thread jump --line {line('by-hand-100')}")
        session.resume()
    session("cl delete")
    assert (session.value("x"), values(session, "x")) == ("103", [112, 103])
    session("cl item 0")
    session("cl item 3")
    assert session.value("x") == "103"
    session("cl back")
    assert session.where().line == line("by-hand-10")
    assert output(session.run_to_end())[3] == 3226


@pytest.mark.parametrize(("label", "value", "result"), [("twice", "5", "out[id]"), ("halve", "5.0f", "part")])
def test_a_forced_return_is_kept(stopped, label, value, result):
    session = stopped(label)
    leave_with(session, value)
    run_to(session, "by-hand-2000")
    session("cl back")
    assert (session.where().line, session.value(result)) == (line("by-hand-1000"), "5")
    assert values(session, result)[1] == 5


def test_a_return_from_the_kernel_ends_the_work_item(stopped):
    session = stopped("by-hand-10")
    leave_with(session, "")
    assert output(session.run_to_end())[2:5] == [3224, 1, 3228]


def test_a_return_in_the_middle_of_a_line_cannot_be_repeated(stopped):
    session = stopped("twice")
    session("stepi")
    leave_with(session, 5)
    run_to(session, "by-hand-2000")
    for command in ("cl back", "cl print x", "cl item 0"):
        assert "cannot repeat a jump, a return or a change to a register" in session(command)
    assert output(session.run_to_end())[3] == 3005


def test_a_change_to_a_read_only_buffer_counts_from_its_step_and_lasts(stopped):
    session = stopped("by-hand-10", 0, 2)
    session("cl write in[3] 50")
    session.next()
    assert (values(session, "x")[1], values(session, "in[3]")[1]) == (13, 50)
    assert output(session.run_to_end())[3] == 3320


def test_stepped_groups_may_wait_for_each_other_in_turn(debug, build):
    session = debug(build(LAUNCHER), KERNELS, "two_meetings", 8, 2)
    session(f"cl break {at('two-meetings')} item 0")
    session.run()
    assert output(session.run_to_end()) == [1] * 8
