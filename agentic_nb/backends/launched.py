"""The first thing that a process started by `launch` does."""

import os
import sys
from typing import BinaryIO


def settle_in() -> tuple[BinaryIO, BinaryIO]:
    """Gives the pipes from and to the parent, which the user's code then can't disturb."""
    sys.path += [folder for folder in sys.argv[1:] if folder not in sys.path]
    del sys.argv[1:]
    pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return pipes
