"""Finds the first launch that makes a NaN: `python3 first_nan.py PROGRAM [ARG...]`."""

import sys

import clgdb


@clgdb.on_launch(after=True)
def look_for_nan(launch: clgdb.Launch) -> bool:
    for name, buffer in launch.buffers.items():
        is_float = (buffer.type or "").startswith(("half", "float", "double"))
        if is_float and (indices := buffer.find("nan")):
            print(f"launch {launch.number} of {launch.name} left a NaN in {name}[{indices[0]}]")
            print(f"it was enqueued at {launch.location}")
            return True
    return False


with clgdb.launch(sys.argv[1:]) as session:
    stop = session.run()
    while stop.reason not in ("launch", "exited"):
        stop = session.resume()
    if stop.reason == "exited":
        print("no launch made a NaN")
