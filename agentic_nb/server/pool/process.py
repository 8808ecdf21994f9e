"""The server's end of one worker."""

import asyncio
import contextlib
import json
import os
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

# -P keeps a file such as json.py in the folder from standing in for a library of ours.
_COMMAND = (sys.executable, "-P", "-m", "agentic_nb.server.pool.worker")
_NOT_INHERITED = ("AGENTIC_API_KEY", "JUPYTER_TOKEN", "TRACEPARENT")


class Process:
    """Threads work its pipes: not every loop that Jupyter runs on can have subprocesses."""

    def __init__(self, folder: Path, on_message: Callable[..., None]) -> None:
        """`on_message` gets this process and each message, and last of all "gone"."""
        self.folder = folder
        self._on_message = on_message
        self._loop = asyncio.get_running_loop()
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        environment = {name: os.environ[name] for name in os.environ if name not in _NOT_INHERITED}
        self._child = subprocess.Popen(
            _COMMAND,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=folder,
            env=environment,
            start_new_session=True,  # Ctrl-C is for the server.
        )
        for work in (self._read, self._write):
            threading.Thread(target=work, name="agentic-nb-worker", daemon=True).start()

    def send(self, *message: Any) -> None:
        self._outbox.put(json.dumps(message).encode() + b"\n")

    def dismiss(self) -> None:
        self._outbox.put(None)

    def kill(self) -> None:
        self._child.kill()

    def _write(self) -> None:
        assert self._child.stdin
        with contextlib.suppress(OSError), self._child.stdin as pipe:
            while line := self._outbox.get():
                pipe.write(line)
                pipe.flush()

    def _read(self) -> None:
        assert self._child.stdout
        threading.Thread(target=self._await_exit, daemon=True).start()
        with self._child.stdout as pipe:
            for line in pipe:
                with contextlib.suppress(ValueError):  # Start-up code may print.
                    self._tell(*json.loads(line))
        self._child.wait()
        self._tell("gone")

    def _await_exit(self) -> None:
        """A process that a step has forked can keep the pipe open for longer."""
        self._child.wait()
        self.dismiss()
        threading.Event().wait(1)
        self._tell("gone")

    def _tell(self, *message: Any) -> None:
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self._on_message, self, *message)
