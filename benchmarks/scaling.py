"""Ten times the steps, items or stored runs, and a frame of 1 GB."""

import asyncio
import contextlib
import os
import time
import tracemalloc
from unittest import mock

import numpy as np
import pandas as pd

import agentic_nb
from benchmarks import items
from benchmarks.measuring import median_seconds, print_table
from benchmarks.overhead import work
from benchmarks.peers import with_agentic_nb

LISTINGS = 200
PASSING = """
steps:
  - {name: a, python: make}
  - {name: b, python: hand_on, inputs: {frame: '${steps.a.result}'}}
  - {name: c, python: hand_on, inputs: {frame: '${steps.b.result}'}}
"""


def chain(count):
    run = with_agentic_nb({f"s{n}": [f"s{n - 1}"] if n else [] for n in range(count)}, work)
    return checked(run, count)


def batch(count):
    return checked(items.with_agentic_nb(list(range(count))), list(range(0, 2 * count, 2)))


def checked(run, expected):
    async def is_right():
        return await run() == expected

    return is_right


def at_home(name):
    return mock.patch.dict(os.environ, AGENTIC_HOME=f"{os.environ['AGENTIC_HOME']}-{name}")


async def listing(count):
    with at_home(count):
        for _ in range(count):
            await chain(1)()

    async def list_newest():
        with at_home(count):
            return all(len(agentic_nb.runs()) == 20 for _ in range(LISTINGS))

    return list_newest


@contextlib.contextmanager
def peak_bytes():
    peak = []
    tracemalloc.start()
    yield peak
    peak.append(tracemalloc.get_traced_memory()[1])
    tracemalloc.stop()


async def row(what, small, large, target):
    seconds = await median_seconds({"small": small, "large": large}, True, rounds=7)
    peaks = []
    for contender in (small, large):
        with peak_bytes() as peak:
            await contender()
        peaks += peak
    return [what, *(f"{b / a:.1f}x" for a, b in (seconds.values(), peaks)), target]


async def large_frame():
    frame = pd.DataFrame(np.ones((2**24, 8)))
    workflow = agentic_nb.loads(PASSING, {"make": lambda: frame, "hand_on": lambda frame: frame})
    pauses = []
    with peak_bytes() as peak:
        running = asyncio.create_task(workflow.arun())
        while not running.done():
            started = time.perf_counter()
            await asyncio.sleep(0.001)
            pauses.append(time.perf_counter() - started)
    if running.result().steps["c"].result is not frame:
        raise AssertionError("the frame was not handed on as it is")
    return [f"{sum(pauses):.2f} s", f"{peak[0] / 2**20:.0f} MB", f"{max(pauses) * 1000:.0f} ms"]


async def rows():
    return [
        await row("1,000 to 10,000 steps", chain(1000), chain(10_000), "12x"),
        await row("10,000 to 100,000 items", batch(10_000), batch(100_000), "12x"),
        await row(
            "Listing, 1,000 to 10,000 runs", await listing(1000), await listing(10_000), "2x"
        ),
    ]


def main():
    header = ["Ten times as much", "Time", "Peak memory", "Target: at most"]
    print_table("Scaling", header, asyncio.run(rows()))
    header = ["Time", "Memory beyond the frame", "Longest pause of the event loop"]
    print_table("A frame of 1 GB through three steps", header, [asyncio.run(large_frame())])
