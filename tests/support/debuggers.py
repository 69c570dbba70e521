"""Drives a real gdb or LLDB with clgdb loaded, in verbs that mean the same in both."""

import json
import os
import re
import select
import signal
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from support.programs import ROOT

PLUGIN = ROOT / "gdb-plugin" / "clgdb.py"
END = "<<end of output>>"


@dataclass
class Place:
    function: str
    file: str
    """Without its folder."""
    line: int


def line_of(source, mark):
    """The number of the line that ends in the comment `mark`."""
    lines = Path(source).read_text().split("\n")
    (number,) = [number for number, line in enumerate(lines, 1) if line.endswith((f"// {mark}", f"# {mark}"))]
    return number


class Debugger:
    """Each verb waits until the debugger is ready again, and gives what it and the program printed."""

    def __init__(self, command, env, cwd):
        self.transcript = ""
        self.process = subprocess.Popen(
            [str(word) for word in command],
            env={name: str(value) for name, value in env.items() if value is not None},
            cwd=cwd,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )

    def __call__(self, command, timeout=60):
        """Runs one of the debugger's commands, or a `cl` command."""
        self.process.stdin.write(f"{command}\n{self.end_command}\n".encode())
        self.process.stdin.flush()
        output, deadline = b"", time.monotonic() + timeout
        while not re.search(f"{END}.*\n".encode(), output[-4096:]):
            ready = select.select([self.process.stdout], [], [], max(deadline - time.monotonic(), 0))[0]
            more = os.read(self.process.stdout.fileno(), 1 << 20) if ready else b""
            assert more, f"{self.name} did not finish `{command}`:\n{output.decode(errors='replace')}"
            output += more
        text = self.tidy(output.decode(errors="replace").replace("\r\n", "\n").replace(f"{END}\n", ""))
        self.transcript += f"({self.name}) {command}\n{text}"
        assert self.allows_tracebacks or ("Traceback" not in text and "Python Exception" not in text), text
        return text

    allows_tracebacks = False

    def json(self, command):
        """The data of a `cl` command."""
        text = self(f"{command} --json")
        lines = [line for line in text.splitlines() if line.startswith("{")]
        assert lines, text
        return json.loads(lines[-1])

    def python(self, code):
        """Runs lines of Python inside the debugger."""
        return self(f"{self.python_command} exec({code!r})")

    def run(self):
        return self("run")

    def resume(self):
        return self("continue")

    def next(self):
        return self("next")

    def step(self):
        return self("step")

    def finish(self):
        return self("finish")

    def backtrace(self):
        return self("bt")

    def functions(self):
        """Those of the backtrace, innermost first."""
        return re.findall(r"(?m)(?:^|frame )#\d+:? +(?:0x\w+ (?:in |\S+`))?(\w+)", self.backtrace())

    def where(self):
        """The selected frame."""
        return self._place(self.selected_frame)

    def innermost(self):
        return self._place(self.innermost_frame)

    def _place(self, frame):
        code = f"import json; f = {frame}; print(json.dumps({self.place_code}))"
        function, file, line = json.loads(self.python(code).splitlines()[-1])
        return Place((function or "").partition("(")[0], Path(file or "").name, line)

    def run_to_end(self, may_stop=False):
        """Continues, and expects a normal exit. LLDB stops once more for a step that was cut short."""
        text = self.resume()
        if may_stop and "exited" not in text:
            text += self.resume()
        assert re.search(r"exited normally|exited with status = 0 ", text), text
        return text

    def close(self):
        with suppress(BrokenPipeError):
            self.process.stdin.write(b"kill\nquit\n")
            self.process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(5)
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
        self.process.stdout.close()


class Gdb(Debugger):
    name = "gdb"
    end_command = f"echo {END}\\n"
    python_command = "python"
    selected_frame, innermost_frame = "gdb.selected_frame()", "gdb.newest_frame()"
    place_code = "[f.name(), f.find_sal().symtab and f.find_sal().symtab.filename, f.find_sal().line]"

    def __init__(self, command, env, cwd, plugin=PLUGIN):
        settings = ["confirm off", "pagination off", "width 0", "prompt", "print thread-events off"]
        options = [word for setting in settings for word in ("-iex", f"set {setting}")]
        program = ["--args", *command] if command else []
        gdb = os.environ.get("TEST_GDB", "gdb")
        super().__init__([gdb, "-q", "-nx", *options, "-x", plugin, *program], env, cwd)
        self.greeting = self("")

    def tidy(self, text):
        return text

    def break_at(self, file, line):
        return self(f"break -source '{Path(file).name}' -line {line}")

    def break_in(self, function):
        return self(f"break {function}")

    def delete_breakpoints(self):
        return self("delete")

    def value(self, expression):
        """What `print` shows, without its `$1 =`."""
        return self(f"print {expression}").strip().split(" = ", 1)[-1]

    def assign(self, variable, value):
        return self(f"set var {variable} = {value}")

    def variables(self):
        return self("info args") + self("info locals")

    def until(self, line):
        return self(f"until {line}")

    def follow_children(self):
        return self("set follow-fork-mode child")

    def threads(self):
        return self("info threads")

    def select_thread(self, name):
        return self("thread " + re.search(f'(\\d+) +Thread .*"{name}"', self.threads())[1])

    def watch(self, variable):
        return self(f"watch {variable}")

    def run_into(self, file):
        """Runs the program, with its output in a file."""
        arguments = re.search(r'is "(.*)"\.', self("show args"))[1]
        return self(f"run {arguments} > {file}")

    def attach(self, pid):
        return self(f"attach {pid}")

    def load_core(self, file):
        return self(f"core-file {file}")


class Lldb(Debugger):
    name = "lldb"
    end_command = f"script print({END[:3]!r} + {END[3:]!r}, flush=True)"
    python_command = "script"
    thread = "lldb.debugger.GetSelectedTarget().process.selected_thread"
    selected_frame, innermost_frame = f"{thread}.GetSelectedFrame()", f"{thread}.frames[0]"
    place_code = "[f.name, f.line_entry.file.basename, f.line_entry.line]"

    def __init__(self, command, env, cwd, plugin=PLUGIN):
        lldb, options = os.environ.get("TEST_LLDB"), ["-x", "--no-use-colors"]
        if not lldb:
            # Debian's LLDB misses its Python module, and takes the library of the first `python3` on PATH.
            lldb, package = "lldb-15", "/usr/lib/llvm-15/lib/python3.11/dist-packages"
            env = {**env, "PYTHONPATH": f"{package}:/usr/lib/python3/dist-packages", "PYTHONHOME": "/usr"}
            options += ["-O", "settings append target.unset-env-vars PYTHONHOME PYTHONPATH"]
        program = ["--", *command] if command else []
        super().__init__([lldb, *options, *program], env, cwd)
        self("script lldb.debugger.SetAsync(False)")
        self("settings set auto-confirm true")
        self.greeting = self(f'command script import "{plugin}"')

    def tidy(self, text):
        return re.sub(r"^\(lldb\) .*\n", "", text, flags=re.MULTILINE)

    def break_at(self, file, line):
        return self(f"breakpoint set -f '{Path(file).name}' -l {line}")

    def break_in(self, function):
        return self(f"breakpoint set -n {function}")

    def delete_breakpoints(self):
        return self("breakpoint delete")

    def value(self, expression):
        """What `expression` shows, without its `(type) $1 =`."""
        return self(f"expression -- {expression}").strip().split(" = ", 1)[-1]

    def assign(self, variable, value):
        return self(f"expression -- {variable} = {value}")

    def variables(self):
        return self("frame variable")

    def until(self, line):
        return self(f"thread until {line}")

    def follow_children(self):
        self("settings set target.process.stop-on-exec false")
        return self("settings set target.process.follow-fork-mode child")

    def threads(self):
        return self("thread list")

    def select_thread(self, name):
        return self("thread select " + re.search(f"thread #(\\d+):.*name = '{name}'", self.threads())[1])

    def watch(self, variable):
        return self(f"watchpoint set variable {variable}")

    def run_into(self, file):
        return self(f"process launch -o {file}")

    def attach(self, pid):
        return self(f"process attach -p {pid}")

    def load_core(self, file):
        return self(f"target create --core {file}")


DEBUGGERS = {"gdb": Gdb, "lldb": Lldb}
