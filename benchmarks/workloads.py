"""Workflows of awkward shapes, at any size. Each gives that size as its output `n`."""

import json
import random

from tests.support.workflows import write

FUNCTIONS = """
from pathlib import Path

def count(n): return n + 1
def read(path): return Path(path).read_text()
def look_up(n: int) -> str:
    "Gives an entry."
    return f"Entry {n}. " + "Nothing much to say about this one. " * 30
def frame(columns):
    import numpy, pandas
    return pandas.DataFrame(numpy.random.rand(500, columns)).add_prefix("c")
def width(row): return len(row)
"""


def sync_steps(size):
    given = [0, *(f"${{steps.s{n}.result}}" for n in range(size - 1))]
    steps = [
        {"name": f"s{k}", "python": "own:count", "inputs": {"n": n}} for k, n in enumerate(given)
    ]
    return steps, f"steps.s{size - 1}.result"


def long_prompts(size):
    words = (
        "card",
        "payment",
        "the",
        "was",
        "declined",
        "at",
        "12:30,",
        "£40",
        "and",
        "I",
        "need.",
    )
    write(f"{size}.txt", " ".join(random.Random(size).choices(words, k=size))[:size])
    read = {"name": "text", "python": "own:read", "inputs": {"path": f"{size}.txt"}}
    ask = {"name": "ask", "for_each": "${range(20)}", "prompt": "${item}. ${steps.text.result}"}
    return [read, ask], "(steps.text.result | length) * (steps.ask.result | length) // 20"


def wide_frames(size):
    make = {"name": "make", "python": "own:frame", "inputs": {"columns": size}}
    each = {"name": "each", "for_each": "${steps.make.result}", "python": "own:width"}
    return [make, each | {"inputs": {"row": "${item}"}}], "steps.each.result.each | max"


def deep_children(size):
    below = []
    for level in range(size):
        given = "${steps.down.outputs.n}" if below else 0
        steps = [*below, {"name": "add", "python": "own:count", "inputs": {"n": given}}]
        child = {"steps": steps, "outputs": {"n": "${steps.add.result}"}}
        write(f"workflows/level{level}.yaml", json.dumps(child, indent=1))
        below = [{"name": "down", "workflow": f"level{level}"}]
    return [below[0] | {"for_each": "${range(100)}"}], "steps.down.outputs.n | min"


def tool_loops(size):
    step = {"name": "ask", "prompt": str(size), "tools": ["own:look_up"], "max_turns": size + 1}
    return [step], "steps.ask.result | int"


WORKLOADS = {
    "A chain of {} sync steps": (sync_steps, 10, 2000),
    "20 prompts of {} characters": (long_prompts, 1000, 1_000_000),
    "500 rows of {} columns": (wide_frames, 10, 2000),
    "100 items, {} workflows deep": (deep_children, 2, 16),
    "A tool loop of {} turns": (tool_loops, 5, 300),
}


def write_workloads():
    """Into the working folder. Gives each one's title, name and size."""
    write("own.py", FUNCTIONS)
    for title, (build, *sizes) in WORKLOADS.items():
        for size in sizes:
            name, (steps, output) = f"{build.__name__}_{size}", build(size)
            workflow = {"steps": steps, "outputs": {"n": f"${{{output}}}"}}
            write(f"workflows/{name}.yaml", json.dumps(workflow, indent=1))
            yield title.format(f"{size:,}"), name, size
