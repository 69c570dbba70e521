"""Kernels in gdb: its own breakpoints, its stops and its edits, as the process must hear of them."""

import json
import re
from contextlib import ExitStack, suppress

import gdb

from .. import _kernels
from .._native import Error
from .._plugin import Plugin, Report
from . import backtraces, brief, builtins, expressions, reverse, vectors, versions
from .support import as_clgdb_error, binary_at, execute, function_at, holds_kernels, same_selection

_WORK_ITEM_QUERY = re.compile(
    r"get_((global|local|group|sub_group)_(\w+_)?(id|size|offset)|num_groups|work_dim)"
)
_WATCHPOINTS = (
    gdb.BP_WATCHPOINT,
    gdb.BP_HARDWARE_WATCHPOINT,
    gdb.BP_READ_WATCHPOINT,
    gdb.BP_ACCESS_WATCHPOINT,
)


class Kernels:
    def __init__(self, plugin: Plugin) -> None:
        self._plugin, self._inspector = plugin, plugin.inspector
        self._sent = ""
        self._locking: str | None = None
        self._is_in_call = False
        self._hits: dict[int, int] = {}
        self._explained: set[int] = set()
        self._enabled: dict[int, bool] = {}
        """As the user left them. gdb silently disables a pending breakpoint whose condition was edited."""
        self._watched: dict[int, int | None] = {}
        """The watchpoints that were set in a kernel: an address, or None for one tied to its frame."""
        plugin.backend.services.update(
            selected_thread=_selected_thread,
            program_counter=_pc,
            registers=_registers,
            travel=_travel,
            visit=_visit,
            forget_sources=_forget_sources,
        )
        plugin.backend.services["unbound_breakpoints"] = _unbound_breakpoints
        # A kernel's file and functions are unknown to gdb until the kernel is first launched.
        if gdb.parameter("breakpoint pending") is None:
            execute("set breakpoint pending on")
        # gdb would tell of each run of the kernels' compiler as a child that it detaches from.
        execute("set print inferior-events off")
        _kernels.install(plugin)
        plugin.event_handlers["group-ended"] = self._on_group_ended
        gdb.events.breakpoint_created.connect(self._on_watchpoint)
        gdb.events.breakpoint_created.connect(self._on_breakpoint)
        gdb.events.breakpoint_modified.connect(self._on_breakpoint)
        gdb.events.breakpoint_deleted.connect(lambda deleted: self._send_breakpoints(without=deleted))
        gdb.events.new_objfile.connect(self._on_objfile)
        gdb.events.stop.connect(self._on_stop)
        self._edits = edits = _kernels.Edits(plugin)
        gdb.events.cont.connect(self._on_resuming)
        gdb.events.memory_changed.connect(lambda it: edits.on_memory_changed(int(it.address), it.length))
        gdb.events.inferior_call.connect(self._on_inferior_call)
        vectors.install(plugin.backend)
        expressions.install(plugin.backend)
        brief.install()
        builtins.install(plugin)
        backtraces.install(plugin)
        reverse.install(plugin)
        self._send_breakpoints()

    def _on_objfile(self, event: gdb.NewObjFileEvent) -> None:
        if holds_kernels(event.new_objfile):
            execute("set print thread-events off")
            # Debug information marks no function of OpenCL C as prototyped, though all are.
            execute("set coerce-float-to-double off")
            for breakpoint in gdb.breakpoints():
                if self._enabled.get(breakpoint.number) and not breakpoint.enabled:
                    breakpoint.enabled = True

    def _on_breakpoint(self, breakpoint: gdb.Breakpoint) -> None:
        if _is_plain(breakpoint) and not self._plugin.backend.is_calling:
            self._enabled[breakpoint.number] = breakpoint.enabled
            hits, self._hits[breakpoint.number] = self._hits.get(breakpoint.number, 0), breakpoint.hit_count
            # A hit changes no location, and is no time for the command by which gdb 12 lists them.
            if breakpoint.hit_count <= hits:
                self._keep_off_host_code(breakpoint)
                _keep_out_of_later_kernels(breakpoint)
                _keep_out_of_clgdb(breakpoint)
            self._send_breakpoints()

    def _on_watchpoint(self, watchpoint: gdb.Breakpoint) -> None:
        if watchpoint.type in _WATCHPOINTS and versions.is_in_kernel():
            _, is_location, expression = (watchpoint.expression or "").partition("-location ")
            with suppress(gdb.error):
                address = gdb.parse_and_eval(expression).address if is_location else None
                self._watched[watchpoint.number] = None if address is None else int(address)

    def _on_group_ended(self, report: Report) -> bool:
        """gdb would do this when the kernel returns, but a work-item's frame stays for the user to see."""
        for watchpoint in (it for it in gdb.breakpoints() if it.number in self._watched and it.enabled):
            address = self._watched[watchpoint.number]
            if address is None or _kernels.has_ended(report, address):
                watchpoint.enabled = False
                _kernels.say_watch_ended(self._plugin, watchpoint.number)
        return False

    def _send_breakpoints(self, without: gdb.Breakpoint | None = None) -> None:
        listed = (it for it in gdb.breakpoints() if it is not without and _is_plain(it))
        plain = (it for it in listed if self._enabled.get(it.number, it.enabled))
        described = json.dumps(
            [{"number": it.number, "location": it.location, "condition": it.condition} for it in plain]
        )
        if described != self._sent:
            self._sent = described
            with suppress(Error):
                self._inspector.set_native_breakpoints(described, False)

    def _keep_off_host_code(self, breakpoint: gdb.Breakpoint) -> None:
        """gdb moves a breakpoint on a line inside a string to the host's next statement."""
        for place in versions.locations(breakpoint):
            if not (breakpoint.location and place.enabled and place.source and place.fullname):
                continue
            line = self._inspector.line_in_kernel_string(breakpoint.location, place.fullname)
            symtab = gdb.find_pc_line(place.address).symtab if line else None
            if symtab and line != place.source[1] and not holds_kernels(symtab.objfile):
                place.enabled = False
                if breakpoint.number not in self._explained:
                    self._explained.add(breakpoint.number)
                    self._plugin.backend.say(
                        f"clgdb: line {line} is inside a kernel's source, so breakpoint {breakpoint.number} "
                        f"will stop in that kernel, and not on line {place.source[1]}."
                    )

    def _on_stop(self, event: gdb.StopEvent) -> None:
        if self._plugin.backend.is_calling:
            return
        reason: _kernels.Reason = "other"
        if isinstance(event, gdb.SignalEvent) and event.stop_signal in ("SIGINT", "SIGSTOP"):
            reason = "interrupt"
        elif any(it.is_valid() and it.type in _WATCHPOINTS for it in getattr(event, "breakpoints", ())):
            reason = "watchpoint"
        if _kernels.on_stop(self._plugin, reason):
            gdb.execute("continue")

    def _on_resuming(self, _: object) -> None:
        """gdb 18 tells of a function's call too, whose registers are no change by the user."""
        if not self._is_in_call:
            self._edits.compare(stays=False)

    def _on_inferior_call(self, event: object) -> None:
        """While the user calls a function in a waiting work-item, the one in focus must not go on."""
        self._is_in_call = isinstance(event, gdb.InferiorCallPreEvent)
        if isinstance(event, gdb.InferiorCallPostEvent):
            if self._locking:
                execute(f"set scheduler-locking {self._locking}")
            self._locking = None
            self._edits.compare_memory(stays=False)
        elif isinstance(event, gdb.InferiorCallPreEvent) and not self._plugin.backend.is_calling:
            if not _is_work_item_query(int(event.address)):
                self._edits.copy_memory(is_likely=True)
            if versions.is_in_kernel():
                self._lock_scheduler()

    def _lock_scheduler(self) -> None:
        before = str(gdb.parameter("scheduler-locking"))
        try:
            execute("set scheduler-locking on")
            self._locking = before
        except gdb.error:
            # cuda-gdb has no locking.
            if not self._plugin.backend.work_items().get(_selected_thread()):
                self._plugin.backend.say(
                    "clgdb: this gdb lets the work-item in focus go on during a call in another. "
                    "`cl print` makes the call without that."
                )


def _keep_out_of_later_kernels(breakpoint: gdb.Breakpoint) -> None:
    """gdb moves a breakpoint on a line with no code, such as Python's, into the next kernel of the file."""
    asked = re.search(r"(?::|-line )(\d+)['\"]?$", breakpoint.location or "")
    for place in versions.locations(breakpoint) if asked else ():
        if asked and place.enabled and place.source and place.source[1] > int(asked[1]):
            function = function_at(place.address)
            if function and function.line > int(asked[1]) and holds_kernels(function.symtab.objfile):
                place.enabled = False


def _keep_out_of_clgdb(breakpoint: gdb.Breakpoint) -> None:
    """gdb 12 takes `break launch` for clgdb's own `Launcher::launch` too."""
    if not versions.HAS_LOCATIONS and not re.search(r"::|\*|\bcl[A-Zg]", breakpoint.location or ""):
        for place in versions.locations(breakpoint):
            if place.enabled and "libclgdb_intercept" in binary_at(place.address):
                place.enabled = False


def _is_plain(breakpoint: gdb.Breakpoint) -> bool:
    return breakpoint.is_valid() and breakpoint.visible and breakpoint.location is not None


def _unbound_breakpoints() -> list[tuple[int, str | None]]:
    unhit = (it for it in gdb.breakpoints() if _is_plain(it) and it.enabled and not it.hit_count)
    return [(it.number, it.location) for it in unhit if not any(at.enabled for at in versions.locations(it))]


def _selected_thread() -> int:
    thread = gdb.selected_thread()
    return thread.ptid[1] if thread else 0


def _pc() -> int:
    with as_clgdb_error():
        return int(gdb.newest_frame().pc())


def _registers(thread_id: int, names: list[str]) -> dict[str, list[int]]:
    """Each as words, the lowest first."""

    def words(value: gdb.Value) -> list[int]:
        is_vector = value.type.code == gdb.TYPE_CODE_UNION
        parts = [value["v2_int64"][0], value["v2_int64"][1]] if is_vector else [value]
        return [int(part) % 2**64 for part in parts]

    threads = [it for it in gdb.selected_inferior().threads() if it.ptid[1] == thread_id]
    if not threads:
        raise Error("the work-item's thread has ended")
    with as_clgdb_error(), ExitStack() as undo:
        if thread_id != _selected_thread():
            undo.enter_context(same_selection())
            threads[0].switch()
        frame = gdb.newest_frame()
        return {name: words(frame.read_register(name)) for name in names}


def _is_work_item_query(function: int) -> bool:
    """Whether it is `get_global_id` or one of its kin, which change nothing."""
    symbol = function_at(function)
    return bool(symbol and _WORK_ITEM_QUERY.fullmatch(symbol.name))


def _travel(quietly: bool) -> None:
    """Lets the process run to where clgdb has sent it. On the way it rewrites what the user watches."""
    watchpoints = [it for it in gdb.breakpoints() if it.type in _WATCHPOINTS and it.enabled]
    for watchpoint in watchpoints:
        watchpoint.enabled = False
    try:
        with as_clgdb_error():
            gdb.execute("continue", to_string=quietly)
    finally:
        for watchpoint in watchpoints:
            if watchpoint.is_valid():
                watchpoint.enabled = True


def _visit(function: int, quietly: bool) -> None:
    """Calls a function that stops in a kernel. gdb counts that as a failure, and keeps the call going."""
    execute(f"with language c -- set $_clgdb_visit = (void (*)(void)) {function:#x}")
    try:
        gdb.execute("call $_clgdb_visit()", to_string=quietly)
    except gdb.error as error:
        if "will be abandoned" not in str(error):
            raise Error(str(error)) from None


def _forget_sources() -> None:
    # With no argument, `directory` would also forget the user's folders.
    gdb.execute("directory $cwd", to_string=True)
