"""A program on a pseudo-terminal, for what a pipe cannot test: keys."""

import fcntl
import os
import pty
import re
import select
import signal
import struct
import termios
import time

ESCAPES = re.compile(r"\x1b(\[[\d;?]*[a-zA-Z]|[78])|[\r\a]")


class Terminal:
    def __init__(self, command, env, cwd):
        self.pid, self.keys = pty.fork()
        if self.pid == 0:
            try:
                os.chdir(cwd)
                os.execve(command[0], [str(word) for word in command], {**env, "TERM": "xterm"})
            finally:
                os._exit(127)
        fcntl.ioctl(self.keys, termios.TIOCSWINSZ, struct.pack("HHHH", 200, 160, 0, 0))

    def type(self, keys, until):
        """Gives what is shown, once it matches the pattern `until`."""
        os.write(self.keys, keys.encode())
        shown, text, deadline = b"", "", time.monotonic() + 60
        while not re.search(until, text, re.DOTALL):
            assert select.select([self.keys], [], [], max(deadline - time.monotonic(), 0))[0], text
            shown += os.read(self.keys, 1 << 16)
            text = ESCAPES.sub("", shown.decode(errors="replace"))
        return text

    def close(self):
        os.kill(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)
        os.close(self.keys)
