"""The package's functions: `Session`'s methods, on the session at hand."""

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Concatenate, Literal, ParamSpec, TypeVar

from . import _plugin
from ._launch import LaunchedSession, open_sessions
from ._link import LocalLink
from ._native import Error
from ._objects import Path
from ._session import Decorator, Handler, Session, Verdict

P = ParamSpec("P")
T = TypeVar("T")

_waiting_hooks: list[tuple[Handler[Any], Callable[[Session], Decorator[Any]]]] = []
"""Those that plain Python declared with no session open. Every later session gets them."""


@functools.cache
def _debuggers_session(plugin: _plugin.Plugin) -> Session:
    return Session(LocalLink(plugin))


def _find_session() -> Session | None:
    if open_sessions:
        return open_sessions[-1]
    return _debuggers_session(_plugin.current) if _plugin.current else None


def session() -> Session:
    """The session that was launched last, or else that of the debugger that this Python is part of."""
    if found := _find_session():
        return found
    raise Error("there is no session: use clgdb.launch, or load clgdb.py into a debugger")


def launch(
    command: Sequence[Path],
    *,
    debugger: Literal["gdb", "lldb"] = "gdb",
    options: Sequence[str] = (),
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    timeout: float | None = None,
) -> LaunchedSession:
    """Loads a program into a debugger. `run` starts it.

    `options` are those of `clgdb gdb`, such as `--check=all`. `env` adds variables. After `timeout`
    seconds of waiting for a stop, the session is closed and `Error` is raised.
    """
    words = [command] if isinstance(command, str | os.PathLike) else command
    launched = LaunchedSession(words, debugger, options, env, cwd, timeout)
    try:
        for handler, decorator in _waiting_hooks:
            decorator(launched)(handler)
    except BaseException:
        launched.close()
        raise
    return launched


def _on_session(method: Callable[Concatenate[Session, P], T]) -> Callable[P, T]:
    def function(*arguments: P.args, **options: P.kwargs) -> T:
        return method(session(), *arguments, **options)

    function.__name__, function.__doc__ = method.__name__, method.__doc__
    return function


def _hook_on_session(method: Callable[Concatenate[Session, P], Decorator[T]]) -> Callable[P, Decorator[T]]:
    def function(*arguments: P.args, **options: P.kwargs) -> Decorator[T]:
        def wait(handler: Handler[T]) -> Handler[T]:
            _waiting_hooks.append((handler, lambda later: method(later, *arguments, **options)))
            return handler

        if arguments and callable(arguments[0]):
            # Used without parentheses, it has been given the hook itself.
            return function()(arguments[0])  # type: ignore[call-arg, return-value]
        return method(session(), *arguments, **options) if _find_session() else wait

    function.__name__, function.__doc__ = method.__name__, method.__doc__
    return function


def remove_hook(hook: Callable[..., Verdict]) -> None:
    _waiting_hooks[:] = [waiting for waiting in _waiting_hooks if waiting[0] is not hook]
    if found := _find_session():
        found.remove_hook(hook)


command = _on_session(Session.command)
evaluate = _on_session(Session.evaluate)
launches = _on_session(Session.launches)
why = _on_session(Session.why)
reload = _on_session(Session.reload)
object = _on_session(Session.object)
objects = _on_session(Session.objects)
buffers = _on_session(Session.buffers)
images = _on_session(Session.images)
kernels = _on_session(Session.kernels)
programs = _on_session(Session.programs)
queues = _on_session(Session.queues)
findings = _on_session(Session.findings)
calls = _on_session(Session.calls)
on_error = _hook_on_session(Session.on_error)
on_finding = _hook_on_session(Session.on_finding)
on_call = _hook_on_session(Session.on_call)
on_launch = _hook_on_session(Session.on_launch)
