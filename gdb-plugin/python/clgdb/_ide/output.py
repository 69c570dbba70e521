"""What the agent writes for the DAP server."""

import json
import os

from .._backend import Json


def write_line(line: str) -> None:
    # What a shell command printed may lack its newline.
    data = f"\n{line}\n".encode()
    while data:
        data = data[os.write(1, data) :]


def tell(**message: Json) -> None:
    # A name that is not UTF-8 has surrogates, which JSON readers refuse.
    write_line("=clgdb " + json.dumps(message, ensure_ascii=False).encode(errors="replace").decode())


def say(text: str) -> None:
    """Shows a line in the debug console, even one that looks like the debugger's own."""
    tell(text=f"{text}\n")
