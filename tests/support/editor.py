"""An editor's side of the Language Server Protocol, for `clgdb lsp`."""

import itertools
import json
import os
import queue
import subprocess
import threading
from pathlib import Path
from urllib.parse import unquote

PATIENCE = 90


class Editor:
    def __init__(self, program, folder, env=None, options=None):
        self.server = subprocess.Popen(
            [program, "lsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env={**os.environ, **(env or {})}
        )
        self._messages = queue.Queue()
        self._numbers = itertools.count(1)
        self._published = {}
        self._versions = {}
        threading.Thread(target=self._listen, daemon=True).start()
        self.request(
            "initialize", {"capabilities": {}, "rootUri": folder.as_uri(), "initializationOptions": options}
        )
        self.notify("initialized", {})

    def _listen(self):
        while header := self.server.stdout.readline():
            self.server.stdout.readline()
            self._messages.put(json.loads(self.server.stdout.read(int(header.split(b":")[1]))))

    def _send(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **{k: v for k, v in message.items() if v is not None}}).encode()
        self.server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.server.stdin.flush()

    def _next(self):
        try:
            message = self._messages.get(timeout=PATIENCE)
        except queue.Empty:
            raise AssertionError(f"the server says no more; it has published {self._published}") from None
        if message.get("method") == "textDocument/publishDiagnostics":
            self._published[Path(unquote(message["params"]["uri"].removeprefix("file://")))] = message[
                "params"
            ]
        return message

    def notify(self, method, params=None):
        self._send(method=method, params=params)

    def request(self, method, params=None):
        number = next(self._numbers)
        self._send(id=number, method=method, params=params)
        while (message := self._next()).get("id") != number:
            pass
        return message["result"]

    def about(self, file, method, **params):
        return self.request(f"textDocument/{method}", {"textDocument": {"uri": file.as_uri()}, **params})

    def type(self, file, text=None):
        """Opens the file, or changes its text without saving it."""
        text = file.read_bytes().decode() if text is None else text
        version = self._versions[file] = self._versions.get(file, 0) + 1
        document = {"uri": file.as_uri(), "version": version}
        if version == 1:
            opened = {**document, "languageId": "opencl", "text": text}
            self.notify("textDocument/didOpen", {"textDocument": opened})
        else:
            self.notify(
                "textDocument/didChange", {"textDocument": document, "contentChanges": [{"text": text}]}
            )

    def diagnostics(self, file, until=lambda _: True):
        """Those of the file's latest text, once they meet the condition."""
        while True:
            last = self._published.get(file)
            if last and last.get("version") == self._versions.get(file) and until(last["diagnostics"]):
                return last["diagnostics"]
            self._next()

    def hover(self, file, line, character):
        answer = self.about(file, "hover", position={"line": line, "character": character})
        return answer and answer["contents"]["value"]

    def close(self):
        with self.server:
            try:
                self.request("shutdown")
                self.notify("exit")
                assert self.server.wait(PATIENCE) == 0
            finally:
                self.server.kill()
