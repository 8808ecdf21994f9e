"""Eight chains of six uneven sleeps. A perfect scheduler takes as long as the longest chain."""

import asyncio
import random

from benchmarks.measuring import median_seconds, print_table
from benchmarks.peers import with_agentic_nb, with_hamilton, with_langgraph

CHAINS, LENGTH = 8, 6
_random = random.Random(0)
SLEEPS = {f"c{c}_{n}": _random.uniform(0.01, 0.2) for c in range(CHAINS) for n in range(LENGTH)}
NEEDS = {f"c{c}_{n}": [f"c{c}_{n - 1}"] if n else [] for c in range(CHAINS) for n in range(LENGTH)}
NEEDS["join"] = [f"c{c}_{LENGTH - 1}" for c in range(CHAINS)]


async def work(name, values):
    await asyncio.sleep(SLEEPS.get(name, 0))
    return sum(values) + 1


async def with_bare_asyncio():
    async def chain(c):
        values = []
        for n in range(LENGTH):
            values = [await work(f"c{c}_{n}", values)]
        return values[0]

    return await work("join", await asyncio.gather(*map(chain, range(CHAINS))))


async def measure():
    contenders = {
        "agentic_nb": with_agentic_nb(NEEDS, work),
        "Hamilton": await with_hamilton(NEEDS, work),
        "LangGraph": with_langgraph(NEEDS, work),
        "Bare asyncio": with_bare_asyncio,
    }
    return await median_seconds(contenders, CHAINS * LENGTH + 1, rounds=5)


def main():
    longest = max(sum(SLEEPS[f"c{c}_{n}"] for n in range(LENGTH)) for c in range(CHAINS))
    seconds = asyncio.run(measure())
    print_table(
        f"Time over the critical path of {longest:.2f} s (target: 1.02x at most)",
        list(seconds),
        [[f"{total / longest:.3f}x" for total in seconds.values()]],
    )
