"""The engine's cost for each step, on 1,000 async steps that do next to nothing."""

import asyncio
import os
from unittest import mock

from benchmarks.measuring import median_seconds, print_table
from benchmarks.peers import with_agentic_nb, with_hamilton, with_langgraph

STEPS = 1000
CHAIN = {f"s{n}": [f"s{n - 1}"] if n else [] for n in range(STEPS)}
BRANCHES = {f"s{n}": ["root"] for n in range(STEPS - 2)}
FAN = {"root": [], **BRANCHES, "join": list(BRANCHES)}


async def work(name, values):
    return sum(values) + 1


async def row(shape, needs, expected):
    ours = with_agentic_nb(needs, work)
    close = {"ours": ours, "hamilton": await with_hamilton(needs, work)}
    seconds = await median_seconds(close, expected, rounds=31)
    seconds |= await median_seconds({"langgraph": with_langgraph(needs, work)}, expected, rounds=3)
    each = [f"{total / STEPS * 1e6:,.1f}" for total in seconds.values()]
    return [shape, *each, f"{seconds['hamilton'] / seconds['ours']:.2f}x"]


@mock.patch.dict(os.environ, AGENTIC_STORE="memory")
def main():
    shapes = [("Chain", CHAIN, STEPS), ("Fan", FAN, 2 * len(BRANCHES) + 1)]
    print_table(
        "Microseconds for each step",
        ["Graph", "agentic_nb", "Hamilton", "LangGraph", "Faster than Hamilton (target: 2x)"],
        [asyncio.run(row(*shape)) for shape in shapes],
    )
