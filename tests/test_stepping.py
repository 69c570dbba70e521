"""Stops in kernels and steps through them, with the debuggers' own commands."""

import os
import re
import shutil
import subprocess

import pytest

from support.debuggers import PLUGIN
from support.stepping import EMBEDDED, KERNELS, LAUNCHER, at, focus, line, output, ramp, reduced

only_gdb = pytest.mark.parametrize("debug", ["gdb"], indirect=True)


@pytest.fixture
def launch(debug, build):
    return lambda *arguments, **options: debug(build(LAUNCHER), KERNELS, *arguments, **options)


def test_a_named_work_item_is_stepped_and_changed(launch):
    session = launch("ramp", 256, 16)
    session("cl break kernel ramp item 70")
    assert "work-item 70 of ramp, launch 1 (group 4, local id 6)" in session.run()
    place = session.where()
    assert (place.function, place.file, place.line) == ("ramp", "kernels.cl", line("ramp"))
    assert session.functions() == ["ramp", "clgdb_launch"]
    assert (session.value("get_global_id(0)"), session.value("get_local_size(0)")) == ("70", "16")
    assert set(re.findall(r"item (\d+)", session.threads())) == {str(item) for item in range(64, 80)}
    for label in ("ramp-load", "ramp-for"):
        session.step()
        assert session.where().line == line(label)
    assert session.value("sum") == "70"
    session.assign("sum", 1000)
    expected = ramp(256)
    expected[70] = 1000 + 6 * 70
    assert output(session.run_to_end()) == expected
    assert "New Thread" not in session.transcript


def test_a_plain_breakpoint_stops_the_first_work_item_to_reach_it_once_a_launch(launch):
    session = launch("ramp", 1000, 8, 0, 2)
    session.break_at(KERNELS, line("ramp-rare"))
    assert "work-item 199 of ramp, launch 1" in session.run()
    assert (session.where().line, session.value("sum")) == (line("ramp-rare"), "1393")
    assert "work-item 199 of ramp, launch 2" in session.resume()
    assert output(session.run_to_end()) == ramp(1000)


def test_the_work_item_in_focus_stops_at_each_turn_and_no_other_does(launch):
    session = launch("ramp", 64, 8)
    session("cl break kernel ramp item 13")
    session.break_at(KERNELS, line("ramp-add"))
    session.run()
    for turn in range(3):
        session.resume()
        assert (session.value("id"), session.value("i")) == ("13", str(turn))
    assert output(session.run_to_end()) == ramp(64)


def test_a_helper_is_entered_and_left_in_three_dimensions_with_an_offset(launch, clgdb, build):
    shape = ("shade", "8,4,2", "4,2,1", "10,20,30")
    session = launch(*shape)
    session(f"cl break {at('shade-call')} item 15,22,31")
    session.run()
    assert [session.value(name) for name in ("x", "y", "z", "params.offset")] == ["5", "2", "1", "100"]
    assert re.findall(r"\d+", session.value("colour")) == ["65", "66", "67", "0"]
    assert re.findall(r"\d+", session.value("tint")) == ["65", "66", "67", "0"]
    session.step()
    assert (session.where().function, session.where().line) == ("weigh", line("weigh"))
    assert session.functions() == ["weigh", "shade", "clgdb_launch"]
    assert re.search(r"65, 132, 201, 0", session.finish())
    session.next()
    session.step()
    assert (session.where().function, session.where().line) == ("shade", line("shade-store"))
    assert output(session.run_to_end()) == output(clgdb.bare(build(LAUNCHER), KERNELS, *shape).stdout)


def test_a_plain_breakpoint_on_a_helper(launch):
    session = launch("shade", "4,4", "2,2")
    session.break_in("weigh")
    session.run()
    assert (session.where().line, focus(session)) == (line("weigh"), (0, 0, 0))
    session.run_to_end()


def test_a_step_over_a_barrier_stays_in_the_work_item(launch):
    session = launch("reduce", 64, 16)
    session(f"cl break {at('reduce-barrier')} item 21")
    session.run()
    session.next()
    assert (session.where().line, session.value("me")) == (line("reduce-after"), "5")
    assert (session.value("scratch[15]"), session.value("first[0]")) == ("31", "16")
    assert output(session.run_to_end()) == reduced(64, 16)


@only_gdb
def test_a_group_of_1024_has_a_thread_with_variables_for_each_work_item(launch):
    session = launch("reduce", 2048, 1024)
    session(f"cl break {at('reduce-loop-barrier')} item 2000")
    session.run()
    session("cl delete")
    threads = re.findall(r'(\d+) +Thread .*"item (\d+)" .*reduce \(', session.threads())
    assert [int(item) for _, item in threads] == list(range(1024, 2048))
    session(f"thread {threads[7][0]}")
    assert (session.value("me"), session.value("get_global_id(0)")) == ("7", "1031")
    session(f"thread {threads[2000 - 1024][0]}")
    assert session.where().line == line("reduce-loop-barrier")
    session.next()
    assert session.value("me") == str(2000 - 1024)
    assert output(session.run_to_end()) == reduced(1024, 1024)


def test_a_step_in_another_thread_moves_the_focus_there(launch):
    session = launch("reduce", 8, 8)
    session(f"cl break {at('reduce-load')} item 5")
    session.run()
    session.select_thread("item 2")
    session.next()
    assert (focus(session), session.where().line) == ((2, 0, 0), line("reduce-after"))
    assert output(session.run_to_end()) == reduced(8, 8)


def test_a_step_past_the_kernels_end_comes_back_to_the_host(launch):
    session = launch("ramp", 32, 8)
    session(f"cl break {at('ramp-end')} item 9")
    session.run()
    assert "Launch 1 of ramp has ended" in session.next()
    assert (session.where().function, session.where().line) == ("main", line("enqueue", LAUNCHER))
    assert output(session.run_to_end()) == ramp(32)


def test_finish_and_an_until_that_is_never_met_come_back_to_the_host(launch):
    session = launch("ramp", 100_000, 8, 0, 3)
    session("cl break kernel ramp item 9")
    session.run()
    for number, leave in enumerate([session.finish, lambda: session.until(line("ramp-rare"))], 1):
        assert f"Launch {number} of ramp has ended" in leave()
        assert (session.where().function, session.where().line) == ("main", line("enqueue", LAUNCHER))
        assert session.json("cl info out")["last_writer"]["kernel"] == "ramp"
        assert f"work-item 9 of ramp, launch {number + 1}" in session.resume()
    assert output(session.run_to_end()) == ramp(1024)


def test_until_passes_barriers_and_the_variables_include_local_memory(launch):
    session = launch("reduce", 64, 16)
    session("cl break kernel reduce item 21")
    session.run()
    session.until(line("reduce-store"))
    assert (focus(session), session.where().line) == ((21, 0, 0), line("reduce-store"))
    listed = dict(re.findall(r"(?m)^(?:\(.*?\) )?(\w+) = (.*)", session.variables()))
    assert set(listed) == {"out", "in", "scratch", "first", "me", "reach"}
    assert re.findall(r"\d+", listed["first"])[-1] == "16"
    assert output(session.run_to_end()) == reduced(64, 16)


def test_until_does_not_wait_for_other_work_items_on_a_line_of_many_pieces(launch):
    session = launch("pieces", 1 << 20, 8)
    session("cl break kernel pieces item 1")
    session.run()
    assert "Launch 1 of pieces has ended" in session.until(line("pieces-others"))


def test_a_step_of_the_host_that_meets_a_kernels_breakpoint_ends_in_that_work_item(launch):
    session = launch("ramp", 16, 8)
    session.break_at(LAUNCHER, line("enqueue", LAUNCHER))
    session("cl break kernel ramp item 3")
    session.run()
    assert session.python("import clgdb; print(clgdb.session().next().work_item)").endswith("(3, 0, 0)\n")
    assert (session.where().function, session.value("get_global_id(0)")) == ("ramp", "3")


def test_a_watchpoint_on_a_private_variable(launch):
    session = launch("ramp", 32, 8)
    session(f"cl break {at('ramp-for')} item 9")
    session.run()
    session.watch("sum")
    for value in ("27", "45", "63"):
        session.resume()
        assert (session.value("sum"), session.value("id")) == (value, "9")
    assert output(session.run_to_end()) == ramp(32)


def test_until_and_a_plain_condition(launch, debug):
    session = launch("ramp", 100_000, 8)
    session.break_at(KERNELS, line("ramp-add"))
    is_gdb = debug.name == "gdb"
    session(("condition 1 {}" if is_gdb else "breakpoint modify -c '{}'").format("get_global_id(0) == 99999"))
    session.run()
    session.delete_breakpoints()
    session.until(line("ramp-store"))
    assert "sum = -699993" in session.variables()
    assert session.where().line == line("ramp-store")
    session.run_to_end()


@pytest.mark.parametrize("label", ["squares-store", "square"])
def test_a_plain_breakpoint_inside_a_string_literal(debug, build, label):
    session = debug(build(EMBEDDED))
    session.break_at(EMBEDDED, line(label, EMBEDDED))
    session.break_at(EMBEDDED, line("read", EMBEDDED))
    session.run()
    place = session.where()
    assert (place.function, place.file, place.line) == (
        label.split("-")[0],
        "embedded.c",
        line(label, EMBEDDED),
    )
    session.resume()
    assert (session.where().function, session.where().line) == ("main", line("read", EMBEDDED))
    assert "results ok" in session.run_to_end()


def test_only_the_chosen_launch_stops_and_a_second_run_does_the_same(launch):
    session = launch("ramp", 32, 8, 0, 3)
    session("cl break kernel ra* group 2 launch 2")
    for _ in range(2):
        assert "work-item 16 of ramp, launch 2" in session.run()
        assert output(session.run_to_end()) == ramp(32)


@pytest.mark.parametrize("locale", ["C.UTF-8", "C"])
def test_a_file_with_crlf_in_a_folder_with_a_space_and_an_accent(locale, debug, build, tmp_path):
    source = tmp_path / "mes études" / "noyau é.cl"
    source.parent.mkdir()
    source.write_bytes(KERNELS.read_bytes().replace(b"\n", b"\r\n"))
    session = debug(build(LAUNCHER), source, "ramp", 8, 8, env={"LC_ALL": locale})
    session(f'cl break "{source.name}":{line("ramp-store")} item 3')
    session.run()
    assert (session.where().file, session.value("sum")) == (source.name, "21")
    session.run_to_end()


def test_bad_breakpoints_get_one_line_each_and_the_program_goes_on(launch):
    session = launch("ramp", 32, 8, 0, 2)
    for command, complaint in [
        ("cl break kernel ramp item 1,2,3,4", "not an id of 1 to 3 numbers"),
        ("cl break kernel ramp launch 0", "they count from 1"),
        ("cl break kernels.cl:x", "no line's number"),
        ("cl item 3", "not running"),
    ]:
        assert complaint in session(command)
    for place in (
        "kernel rump",
        "kernel ramp item 32",
        "kernels.cl:9999",
        "other.cl:3",
        f"{at('ramp-blank')} launch 2",
    ):
        session(f"cl break {place}")
    text = session.run()
    assert (session.where().line, session.json("cl item")["launch"]) == (line("ramp-for"), 2)
    text += session.run_to_end()
    assert sorted(re.findall(r"^clgdb: (cl#.*)", text, re.MULTILINE)) == [
        "cl#3: among those launched, no kernel is named 'rump'; did you mean `ramp`?",
        "cl#4: in launch 1 of ramp there is no work-item 32: the ids go from 0 to 31",
        "cl#5: kernels.cl:9999 has no code of a kernel",
        "cl#6: no kernel that was launched has other.cl:3; their sources are in kernels.cl",
        f"cl#7: {at('ramp-blank')} has no code, so this stops on line {line('ramp-for')}",
    ]


def run_gdb(binaries, options, command, text=""):
    gdb = [
        shutil.which("env"),
        f"_CLGDB_BUILD={binaries}",
        os.environ.get("TEST_GDB", "gdb"),
        "-q",
        "-nx",
        "-x",
        PLUGIN,
    ]
    words = [str(word) for word in (*gdb, *options, "--args", *command)]
    done = subprocess.run(words, input=text, capture_output=True, errors="replace", timeout=120, check=False)
    assert "Python Exception" not in done.stdout + done.stderr
    return done.stdout


def test_batch_mode(binaries, build):
    commands = ["break ramp", f"break {at('ramp-store')}", "run", "next", "continue", "print sum", "continue"]
    options = ["-batch", *(word for command in commands for word in ("-ex", command))]
    text = run_gdb(binaries, options, [build(LAUNCHER), KERNELS, "ramp", 16, 8, 5])
    assert "$1 = 35" in text
    assert "exited normally" in text


def test_the_machine_interface_gets_each_stop_with_the_kernels_frame(binaries, build):
    commands = [
        f"-break-insert -f {KERNELS}:{line('reduce-barrier')}",
        f'-interpreter-exec console "cl break {at("reduce-store")} item 3"',
        "-exec-run",
        "-exec-next",
        "-exec-continue",
        "-stack-list-variables --simple-values",
        "-exec-continue",
    ]
    text = run_gdb(
        binaries, ["-i=mi"], [build(LAUNCHER), KERNELS, "reduce", 16, 8], "\n".join(commands) + "\n"
    )
    stops = re.findall(r'^\*stopped,reason="([\w-]+)".*?func="(\w+)".*?line="(\d+)"', text, re.MULTILINE)
    assert stops == [
        ("breakpoint-hit", "reduce", str(line("reduce-barrier"))),
        ("end-stepping-range", "reduce", str(line("reduce-after"))),
        ("breakpoint-hit", "reduce", str(line("reduce-store"))),
    ]
    assert '{name="me",type="int",value="3"}' in text
    assert "exited-normally" in text
