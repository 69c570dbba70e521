"""A debugger tells where an element came from, goes there, and goes on with edited kernels."""

import pytest

from support.pipeline import HOST, KERNELS, copy_kernels, kernel_line
from support.stepping import LAUNCHER, focus, line


@pytest.fixture
def at_end(build, debug):
    def start(*words, kernels=KERNELS, commands=(), **how):
        session = debug(build(HOST), kernels, 2, *words, **how)
        session.break_at(HOST, line("end", HOST))
        for command in commands:
            session(command)
        session.run()
        return session

    return start


def test_why_leads_from_shared_memory_through_an_image_and_a_copy_to_the_hosts_write(at_end):
    session = at_end("shared")
    launches = session.json("cl launches")["launches"]
    changed = [[it["parameter"] for it in launch["objects"] if it["has_changed"]] for launch in launches]
    assert changed == [["out"], ["out"], ["picture"], ["out"], ["out"]]
    origins = [session.json("cl why shared[10]")]
    while origins[-1]["sources"]:
        origins.append(session.json(f"cl why {origins[-1]['sources'][0]['name']}"))
    lines = [it["line"] and it["line"]["location"]["line"] for it in origins]
    assert lines == [
        *map(kernel_line, ["scaled", "picked", "painted", "smoothed"]),
        None,
        kernel_line("scaled"),
        None,
    ]
    assert [it["work_item"]["global_id"][0] for it in origins if it["work_item"]] == [10, 10, 17, 17, 19]
    assert [it["name"] for it in origins[3]["sources"]] == ["in@4[19]", "in@4[18]", "in@4[17]"]
    assert (origins[-1]["value"], origins[-1]["command"]["caller"]["line"]) == ("19", line("upload", HOST))
    assert [session.json(f"cl read {it} 17..18")["values"] for it in ("out@4", "out@4+")] == [[34], [108]]


def test_go_stops_where_the_element_was_written_and_comes_back(at_end):
    session = at_end()
    session("cl why scaled[17] go")
    assert (focus(session), session.where().line, session.value("k")) == (
        (17, 0, 0),
        kernel_line("smoothed"),
        "2",
    )
    assert session.json("cl why in[17]")["command"]["title"] == "clEnqueueCopyBuffer"
    session("cl why out@2+[19] go")
    assert (focus(session), session.value("value")) == ((19, 0, 0), "38")
    session.resume()
    assert session.where().line == line("end", HOST)
    assert session.json("cl read scaled 17..18")["values"] == [108]
    assert "output: 6 54 108" in session.run_to_end()


def test_a_history_says_what_it_has_not_kept(at_end):
    origin = at_end(commands=["cl set history 8M"]).json("cl why result[10]")
    assert origin["work_item"] is None and "cl set history" in origin["notes"][0]


def test_reload_restarts_the_launch_in_the_same_work_item(at_end, each_driver, tmp_path):
    file = copy_kernels(tmp_path / "my kernels.cl")
    session = at_end(
        kernels=file, commands=[f'cl break "{file.name}:{kernel_line("at")}" item 17'], driver=each_driver
    )
    session("cl delete")
    assert session.json("cl reload")["programs"] == []
    copy_kernels(file, "float sum = 0;", "float sum = nothing;")
    assert "nothing" in session("cl reload")
    copy_kernels(file, "float sum = 0;", "float sum = 1;\n    sum *= 100;")
    file.write_text(file.read_text().replace("i % 8)).x;", "i % 8)).x + 0.5f;"))
    assert session.json("cl reload")["has_restarted"]
    assert (focus(session), session.where().line) == ((17, 0, 0), kernel_line("at") + 1)
    assert session.value("sum") == "100"
    session.resume()
    assert "output: 106.5 154.5 208.5" in session.run_to_end()


@pytest.mark.parametrize("debug", ["gdb"], indirect=True)
def test_why_follows_a_groups_copy_and_the_atomic_that_made_the_value(build, debug, tmp_path):
    (tmp_path / "work.cl").write_text("""kernel void work(global int *out, global int *in) {
        local int tile[4];
        event_t done = async_work_group_strided_copy(tile, in, 4, 2, 0);
        wait_group_events(1, &done);
        atomic_max(out, tile[get_global_id(0) == 1 ? 3 : 0]);
    }""")
    session = debug(build(LAUNCHER), tmp_path / "work.cl", "work", 8, 4)
    session("cl break call clEnqueueReadBuffer")
    session.run()
    origin = session.json("cl why work.out[0]")
    assert (origin["value"], origin["work_item"]["global_id"]) == ("6", [1, 0, 0])
    assert "in@3[6]" in [source["name"] for source in origin["sources"]]


def test_a_script_lists_launches_asks_why_and_reloads(at_end, tmp_path):
    file = copy_kernels(tmp_path / "k.cl")
    session = at_end(kernels=file)
    copy_kernels(file, "* factor", "+ factor")
    code = "import clgdb; print(len(clgdb.launches()), clgdb.why('result[10]')['value'], clgdb.reload())"
    assert "4 108 ['program#1']" in session.python(code)
