"""Starts a Python of ours that has the user's modules and none of the keys."""

import os
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from agentic_nb.settings.variables import holds_a_key


def environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not holds_a_key(name)}


def search_path(folders: Iterable[str]) -> list[str]:
    return [*filter(None, sys.path), str(Path.cwd()), *folders]


def launch(module: str, folders: Iterable[str]) -> subprocess.Popen[bytes]:
    """It is to end when its stdin does, so that it can't outlive this process."""
    # The path comes as arguments, so that a json.py in the folder can't stand in for a library.
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, *search_path(folders)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=environment(),
        start_new_session=True,  # An interrupt is for the run, which then stops its workers.
    )
