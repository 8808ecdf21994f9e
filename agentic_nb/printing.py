"""Text that is safe to send to a terminal."""

import re

# A model's reply could otherwise move the cursor, and hide part of what is being approved.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    return _CONTROL.sub(lambda match: f"\\x{ord(match.group()):02x}", text)
