"""Text that is safe to send to a terminal."""

import re
from collections.abc import Sequence

# A model's reply could otherwise move the cursor, and hide part of what is being approved.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    return _CONTROL.sub(lambda match: f"\\x{ord(match.group()):02x}", text)


def aligned(table: Sequence[Sequence[str]]) -> str:
    rows = [[" ".join(cell.split()) for cell in row] for row in table]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return printable("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows))
