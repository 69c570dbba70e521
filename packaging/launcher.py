"""The `clgdb` command of the wheel, which becomes the real program beside this file."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    # Python ignores these, and the user's program would inherit that.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    os.execv(Path(__file__).with_name("clgdb"), ["clgdb", *sys.argv[1:]])
