"""The program of several launches that the tests of recordings and of the history share."""

import shutil

from support.programs import PROGRAMS
from support.stepping import line

HOST, KERNELS = PROGRAMS / "pipeline.c", PROGRAMS / "pipeline.cl"


def kernel_line(label):
    return line(label, KERNELS)


def copy_kernels(file, old="", new=""):
    """Writes the kernels to `file`, with one change."""
    assert old in KERNELS.read_text()
    shutil.copy(KERNELS, file)
    file.write_text(file.read_text().replace(old, new))
    return file
