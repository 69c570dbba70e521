"""Seeded fuzzing of the `cl` commands' words, in a real debugger. The parsers are the same in LLDB."""

import random
import re

import pytest

from support.debuggers import line_of
from support.programs import PROGRAMS

CONTENTS = PROGRAMS / "debugger" / "contents.c"
SAMPLES = [
    "read others[1] as unsigned int 2..0x3 shape 1x1",
    "read fill.points as float3 ..2 --json",
    "read picture as uchar4 3..4",
    "stats buffer#1 as half 1..9",
    "find ramp >= -1.5e3",
    "diff part ..4 ramp",
    "write points[0] (float3)(1, 2, 3)",
    "write others[1][2].at.y 99",
    "info image#1",
    "calls 3",
    "break error CL_INVALID_* -5",
    "break call clEnqueue* on buffer#2",
    "break kernel fill group 1,0 launch 2",
    "break contents.c:14 item 5,0,0 launch 1 if i == 'a' && (v.x > 2)",
    "disable cl#2",
    "set launch 1,3-4",
]
SCRAPS = [*"\"'\\()[]{}#%=:-., x09é", ".."]
NUMBERS = ["0", "1", "-1", "4294967296", "9223372036854775808", "18446744073709551615", "1e999"]


def mutated(sample, chance):
    command, _, words = sample.partition(" ")
    words = re.sub(
        r"\d+", lambda number: chance.choice(NUMBERS) if chance.random() < 0.2 else number[0], words
    )
    for _ in range(chance.choice([0, 1, 2])):
        at = chance.randrange(len(words) + 1)
        words = words[:at] + chance.choice(["", *SCRAPS]) + words[at + chance.choice([0, 0, 1, 3]) :]
    return f"cl {command} {words}"


@pytest.mark.parametrize("debug", ["gdb"], indirect=True)
def test_a_mutated_command_is_answered_or_refused(debug, build, tmp_path):
    chance = random.Random(1)
    lines = [mutated(sample, chance) for sample in SAMPLES for _ in range(25)]
    (tmp_path / "lines").write_text("\n".join(lines))
    session = debug(build(CONTENTS))
    session.break_at(CONTENTS, line_of(CONTENTS, "filled"))
    session.run()
    assert [sample for sample in SAMPLES if "clgdb: " in session(f"cl {sample}")] == []
    said = session.python(
        "for line in open('lines', encoding='utf-8').read().splitlines():\n"
        "    try: gdb.execute(line, to_string=True); print('answered')\n"
        "    except gdb.error as error: print('refused', line, error)\n"
    )
    assert "panicked" not in said and "Error occurred in Python" not in said, said
    assert said.count("answered") > 50 and said.count("refused") > 50
    assert session.json("cl read others[0] 0..1")["values"] == [0]
