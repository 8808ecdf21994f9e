"""What a step costs with its store in Redis, and on LangGraph."""

import asyncio
import os
import tempfile
import uuid
from unittest import mock

from langgraph.checkpoint.memory import InMemorySaver

import agentic_nb
from benchmarks.measuring import median_seconds, print_table
from tests.support.redis_server import RedisServer

SIZES = (100, 1000)


async def count(n):
    return n + 1


def chain(size):
    given = [0, *(f"${{steps.s{n}.result}}" for n in range(size - 1))]
    steps = [{"name": f"s{k}", "python": "count", "inputs": {"n": n}} for k, n in enumerate(given)]
    outputs = {"n": f"${{steps.s{size - 1}.result}}"}
    return agentic_nb.loads({"steps": steps, "outputs": outputs}, {"count": count})


def running(workflow, store="sqlite", engine=None):
    async def run():
        with mock.patch.dict(os.environ, AGENTIC_STORE=store):
            return (await workflow.arun(engine=engine)).outputs

    return run


def invoking(graph):
    async def run():
        return (await graph.ainvoke({}, {"configurable": {"thread_id": uuid.uuid4().hex}}))[
            "outputs"
        ]

    return run


def main():
    columns = []
    with tempfile.TemporaryDirectory() as folder, RedisServer(folder) as redis:
        for size in SIZES:
            workflow = chain(size)
            contenders = {
                "The defaults": running(workflow),
                "Redis on loopback": running(workflow, store=redis.url),
                "`--engine langgraph`": running(workflow, engine="langgraph"),
                "`to_langgraph()`": invoking(workflow.to_langgraph()),
                "`to_langgraph(InMemorySaver())`": invoking(workflow.to_langgraph(InMemorySaver())),
            }
            times = asyncio.run(median_seconds(contenders, {"n": size}, rounds=3))
            columns.append([f"{seconds / size * 1e6:,.0f}" for seconds in times.values()])
    print_table(
        "Microseconds for each step of a chain",
        ["With", *(f"{size:,} steps" for size in SIZES)],
        zip(contenders, *columns, strict=True),
    )
