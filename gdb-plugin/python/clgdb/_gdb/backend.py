"""The back end over gdb's Python interface."""

import os
import re

import gdb

from .._backend import Backend, Json, Resumption, State
from . import calls, expressions, values
from .support import (
    as_clgdb_error,
    binary_at,
    blocks,
    execute,
    has_machine_interface,
    path_text,
    quietly,
    setting_text,
)


class GdbBackend(Backend):
    name = "gdb"

    def __init__(self) -> None:
        super().__init__()
        self._symbols: dict[tuple[int, str], int] = {}
        """By process and name. A look-up takes gdb milliseconds, and every command makes some."""
        gdb.events.new_objfile.connect(lambda _: self._symbols.clear())
        gdb.events.clear_objfiles.connect(lambda _: self._symbols.clear())

    def state(self) -> State:
        inferior = gdb.selected_inferior()
        if not inferior.pid or not inferior.connection:
            return "no-process"
        return "core" if inferior.connection.type == "core" else "live"

    def pid(self) -> int:
        return gdb.selected_inferior().pid

    def read(self, address: int, size: int) -> bytes:
        with as_clgdb_error():
            return bytes(gdb.selected_inferior().read_memory(address, size))

    def write(self, address: int, data: bytes) -> None:
        with as_clgdb_error():
            gdb.selected_inferior().write_memory(address, data)

    def symbol(self, name: str) -> int | None:
        key = gdb.selected_inferior().pid, name
        if key not in self._symbols:
            try:
                self._symbols[key] = int(gdb.parse_and_eval(f"&{name}"))
            except gdb.error:
                return None
        return self._symbols[key]

    def note_symbol(self, name: str, address: int) -> None:
        self._symbols[gdb.selected_inferior().pid, name] = address

    def evaluate(self, expression: str) -> Json:
        with as_clgdb_error():
            return values.describe(expressions.evaluate(expression))

    def find_type(self, name: str) -> Json:
        return values.find_type(name)

    def frames_at(self, return_address: int) -> list[Json]:
        address = return_address - 1
        place = gdb.find_pc_line(address)
        symtab, line, frames = place.symtab, place.line, []
        block = gdb.selected_inferior().progspace.block_for_pc(address) if symtab else None
        while block and symtab:
            if function := block.function:
                frames.append(
                    {"function": _bare(function.print_name), "file": path_text(symtab.fullname), "line": line}
                )
                # An inlined function's symbol has the place of the call.
                symtab, line = function.symtab, function.line
            block = block.superblock
        return frames or [self._frame_without_lines(return_address)]

    @staticmethod
    def _frame_without_lines(address: int) -> Json:
        found = re.match(r"(.*?)(?: \+ \d+)? in section ", execute(f"info symbol {address - 1:#x}"))
        module = binary_at(address) or "?"
        return {"function": _bare(found[1]) if found else None, "module": os.path.basename(module)}

    def call(self, function: int, timeout_ms: int) -> int:
        self.is_calling = True
        try:
            with as_clgdb_error():
                return calls.call(self, function, timeout_ms)
        finally:
            self.is_calling = False

    def variable_names(self) -> list[str]:
        with as_clgdb_error():
            symbols = (symbol for block in blocks(gdb.selected_frame()) for symbol in block)
            return [it.name for it in symbols if it.is_variable or it.is_argument]

    def execute(self, command: str) -> str:
        with as_clgdb_error():
            return execute(command)

    def setting(self, name: str) -> str:
        return setting_text(name)

    def change_setting(self, name: str, value: str) -> None:
        self.execute(f"set {name} {value}")

    def resume(self, how: Resumption) -> Json:
        ending: Json = {}

        def note(event: gdb.StopEvent | gdb.ExitedEvent) -> None:
            ending.clear()
            if isinstance(event, gdb.ExitedEvent):
                signal = gdb.convenience_variable("_exitsignal")
                ending["exit_code"] = getattr(event, "exit_code", -int(signal or 0))
            elif isinstance(event, gdb.SignalEvent):
                ending["signal"] = event.stop_signal

        gdb.events.stop.connect(note)
        gdb.events.exited.connect(note)
        try:
            with as_clgdb_error():
                gdb.execute(how)
        finally:
            gdb.events.stop.disconnect(note)
            gdb.events.exited.disconnect(note)
        return ending

    def selected_frame(self) -> Json:
        with as_clgdb_error():
            frame = gdb.selected_frame()
        place = frame.find_sal()
        return {
            "function": frame.name(),
            "file": place.symtab and path_text(place.symtab.fullname),
            "line": place.line or None,
        }

    def value_of(self, expression: str) -> object:
        with as_clgdb_error():
            return values.to_python(expressions.evaluate(expression))

    def break_at(self, location: str) -> None:
        file, colon, line = location.rpartition(":")
        is_line = colon and line.isdigit()
        with as_clgdb_error():
            quietly(
                lambda: gdb.Breakpoint(source=file, line=int(line)) if is_line else gdb.Breakpoint(location)
            )

    def say(self, text: str) -> None:
        gdb.write(f"{text}\n")
        gdb.flush()

    def wants_colour(self) -> bool:
        is_terminal = (
            os.isatty(1) and os.environ.get("TERM", "dumb") != "dumb" and "NO_COLOR" not in os.environ
        )
        return is_terminal and bool(gdb.parameter("style enabled")) and not has_machine_interface()

    def environment(self) -> dict[str, str]:
        return dict(re.findall(r"^(\w+)=(.*)$", execute("show environment"), re.MULTILINE))

    def set_variable(self, name: str, value: str) -> None:
        execute(f"set environment {name}={value}")

    def set_convenience(self, name: str, value: int | str | None) -> None:
        gdb.set_convenience_variable(name, value)


def _bare(function: str) -> str:
    """A C++ function's name without its parameters."""
    return re.sub(r"(?<!operator)\((?!anonymous).*\)( const)?$", "", function)
