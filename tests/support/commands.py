"""The command line, in a process of its own or in this one."""

import contextlib
import io
import subprocess
import sys
from pathlib import Path

from agentic_nb.cli import main

COMMAND = [str(Path(sys.executable).with_name("agentic-nb"))]


def cli(line):
    command = [*COMMAND, *line.split()]
    return subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)


def in_process(line):
    """Saves a second of imports. A notebook still gets a real kernel."""
    stdout, stderr = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(stdout), contextlib.redirect_stderr(stderr):
        code = main(line.split())
    return subprocess.CompletedProcess(line, code, stdout.getvalue(), stderr.getvalue())
