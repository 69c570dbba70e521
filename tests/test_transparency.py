"""A correct program behaves the same with the host checks as without."""

import pytest


@pytest.mark.parametrize(
    ("scenario", "shown"),
    [
        ("destructors", "parent destroyed\n"),
        pytest.param("parent_released_first", "1\nparent destroyed\nreleased", marks=pytest.mark.needs_pocl),
        ("reference_counts", "event "),
        ("rebuild", "built again: 0\n"),
        # Intel's runtime refuses a released program that a kernel keeps.
        pytest.param("handles_from_queries", "", marks=pytest.mark.needs_pocl),
        ("many_threads", "4950 " * 32),
        ("forking", "child 7, system 3\n"),
        ("release_at_exit", ""),
        ("flat_memory", "flat\n"),
    ],
    ids=lambda value: value if value.isidentifier() else "",
)
def test_the_program_sees_no_difference(scenario, shown, build, clgdb):
    program = build("tests/programs/lifetimes.c")
    result = clgdb.run(program, scenario, options=["--check", "host"])
    assert (result.status, result.kinds) == (0, []), result.stderr
    assert result.stdout == clgdb.bare(program, scenario).stdout
    assert shown in result.stdout


def test_one_call_site_keeps_each_of_its_callers(build, clgdb):
    program = build.text(
        """
        #include "case.h"
        static cl_mem make(case_env *e) { return case_buffer(e, 0, 64, NULL); }
        static cl_mem first(case_env *e) { return make(e); }
        static cl_mem second(case_env *e) { return make(e); }
        int main(void) {
            case_env e = case_open();
            cl_mem made[4];
            for (int i = 0; i < 4; i++)
                made[i] = (i % 2 ? second : first)(&e);
            for (int i = 0; i < 4; i++)
                clReleaseMemObject(made[i]);
            clRetainMemObject(made[2]);
            clRetainMemObject(made[3]);
            return case_close(&e, 0);
        }
        """
    )
    faults = clgdb.run(program).faults
    created = [next(place for place in fault["related"] if "created" in place["label"]) for fault in faults]
    assert [[frame["function"] for frame in place["stack"]] for place in created] == [
        ["case_buffer", "make", "first", "main"],
        ["case_buffer", "make", "second", "main"],
    ]
