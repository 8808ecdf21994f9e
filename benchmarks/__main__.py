"""`python -m benchmarks [NAME…]` prints each benchmark as a Markdown table."""

import importlib
import os
import platform
import sys
import tempfile

BENCHMARKS = (
    *("overhead", "stored_steps", "items", "critical_path", "cold_start", "model_calls"),
    *(
        "scaling",
        "evaluation",
        "headless",
        "serving",
        "cluster",
        "elsewhere",
        "front_doors",
        "long_kernel",
        "watched_calls",
        "panning",
    ),
)

print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")
for name in sys.argv[1:] or BENCHMARKS:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["AGENTIC_HOME"] = f"{folder}/home"
        importlib.import_module(f"benchmarks.{name}").main()
