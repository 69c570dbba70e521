#!/usr/bin/env python3
"""Runs PyOpenCL's own tests bare and under `clgdb run`, and compares them.

Example: suites/run_pyopencl.py --filter ^clmath -- --engine --check none
"""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import comparison
from comparison import Case, Results

PACKAGES = ["python3-pyopencl", "python-pyopencl-doc", "python3-pytest", "python3-mako"]
TESTS = Path("/usr/share/doc/python-pyopencl-doc/examples")
MODULES = ["wrapper", "array", "algorithm", "clmath", "clrandom"]
# Debian's packages are for Debian's Python. With -s, what clgdb prints is kept for passing tests too.
PYTEST = ["/usr/bin/python3", "-B", "-m", "pytest", "-qs", "-p", "no:cacheprovider", "--junitxml=results.xml"]
VERDICTS = {"failure": "fail", "error": "error", "skipped": "skip"}


def verdict(test: ElementTree.Element) -> str:
    return next((VERDICTS[child.tag] for child in test if child.tag in VERDICTS), "pass")


def read_results(_stdout: str, folder: Path) -> Results:
    file = folder / "results.xml"
    tests = ElementTree.parse(file).iter("testcase") if file.exists() else iter([])
    return {re.sub("<context factory for .*?>>", "device", t.attrib["name"]): verdict(t) for t in tests}


def installed_cases() -> Iterator[Case]:
    """A process for each test function, so that a crash or a finding belongs to one."""
    comparison.install(PACKAGES)
    for module in MODULES:
        file = TESTS / f"test_{module}.py"
        for function in set(re.findall(r"^(?:def )?(test_\w+)", file.read_text(), re.MULTILINE)):
            yield Case(f"{module}@{function}", [*PYTEST, f"{file}::{function}"], read_results)


if __name__ == "__main__":
    comparison.main("pyopencl", __doc__, installed_cases)
