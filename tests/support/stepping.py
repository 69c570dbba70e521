"""The programs that the tests of kernel stepping share, and their labelled lines."""

import re

from support.programs import PROGRAMS

FOLDER = PROGRAMS / "stepping"
KERNELS = FOLDER / "kernels.cl"
LAUNCHER = FOLDER / "launch.c"
EMBEDDED = FOLDER / "embedded.c"
TILES = FOLDER / "tiles.c"


def line(label, source=KERNELS):
    """The number of the line that ends in `// @label`."""
    lines = source.read_text().splitlines()
    (number,) = (number for number, text in enumerate(lines, 1) if text.endswith(f"// @{label}"))
    return number


def at(label):
    """The labelled line as `cl break` takes it."""
    return f"{KERNELS.name}:{line(label)}"


def output(text):
    """The numbers that the launcher printed."""
    return [int(word) for word in re.search(r"output:(.*)", text)[1].split()]


def ramp(count):
    """What the kernel `ramp` gives."""
    return [-7 * item if item % 200 == 199 else 7 * item for item in range(count)]


def reduced(count, group):
    """What the kernel `reduce` gives."""
    starts = (item - item % group for item in range(count))
    return [sum(range(start + 1, start + group)) for start in starts]


def values(session, expression):
    """What `cl print` gives for each work-item of the group."""
    return [item["value"] for item in session.json(f"cl print {expression}")["items"]]


def focus(session):
    """The global id of the work-item in focus."""
    return tuple(session.json("cl item")["global_id"])
