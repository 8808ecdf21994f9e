"""What a kernel holds after 1,000 workflows."""

import contextlib
import tempfile
from pathlib import Path

from benchmarks.measuring import print_table
from benchmarks.mock_model import mock_model, use_as_default
from tests.support.census import censuses
from tests.support.kernels import Kernel

COUNTS = (100, 1000)


def main():
    with tempfile.TemporaryDirectory() as folder, mock_model(0) as url:
        use_as_default(url, Path(folder))
        with contextlib.closing(Kernel(folder, "newest")) as kernel:
            found = list(censuses(kernel, *COUNTS))
    rows = [[f"{n:,}", *map(str, each.values())] for n, each in zip(COUNTS, found, strict=True)]
    print_table("A kernel", ["Workflows", *found[0]], rows)
