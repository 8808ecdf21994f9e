"""`python -m benchmarks [NAME…]` prints each benchmark as a Markdown table."""

import importlib
import os
import platform
import sys

BENCHMARKS = ("overhead", "critical_path", "cold_start", "model_calls", "watched_calls", "panning")

print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")
for name in sys.argv[1:] or BENCHMARKS:
    importlib.import_module(f"benchmarks.{name}").main()
