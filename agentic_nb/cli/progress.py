"""Progress on stderr: a line that is redrawn in a terminal, and plain lines in a log."""

import math
import shutil
import sys
import time

from agentic_nb.printing import printable

_SECONDS_BETWEEN_LINES = 10


class StderrProgress:
    def __init__(self) -> None:
        self._is_terminal = sys.stderr.isatty()
        self._active = ""
        self._last_logged = -math.inf
        self._logged_steps: list[str] = []

    def tell(self, text: str) -> None:
        self._draw(f"{printable(text)}\n")

    def show_active(self, text: str) -> None:
        if self._is_terminal:
            width = shutil.get_terminal_size().columns - 1
            self._active = " ".join(printable(text).split("\n"))[:width]
            self._draw("")
            return
        steps = [part.partition("  ")[0] for part in text.split(" | ")]
        if text and (steps != self._logged_steps or time.monotonic() > self._last_logged):
            self._logged_steps, self._last_logged = steps, time.monotonic() + _SECONDS_BETWEEN_LINES
            self.tell(text)

    def _draw(self, lines: str) -> None:
        redrawn = f"\r\x1b[K{lines}{self._active}" if self._is_terminal else lines
        print(redrawn, end="", file=sys.stderr, flush=True)
