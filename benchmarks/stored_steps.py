"""The cost of a step with the default store, beside LangGraph with its SQLite saver."""

import asyncio
import operator
import os
from typing import Annotated, TypedDict

from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, StateGraph

from benchmarks.measuring import median_seconds, print_table
from benchmarks.overhead import CHAIN, FAN, STEPS
from benchmarks.peers import with_agentic_nb


class Count(TypedDict):
    """The least that could be checkpointed."""

    steps: Annotated[int, operator.add]


def with_saver(needs, saver):
    async def count(state):
        return {"steps": 1}

    builder = StateGraph(Count)
    for name in needs:
        builder.add_node(name, count)
    for name, before in needs.items():
        builder.add_edge(before if len(before) > 1 else (before or [START])[0], name)
    graph = builder.compile(checkpointer=saver)

    async def run():
        config = {"recursion_limit": STEPS + 1, "configurable": {"thread_id": os.urandom(8).hex()}}
        return (await graph.ainvoke({"steps": 0}, config))["steps"]

    return run


async def count_steps(name, values):
    """The steps so far. In the fan, the join gets 2 from each branch."""
    return len(values) + 2 if name == "join" else sum(values) + 1


async def row(shape, needs):
    path = os.environ["AGENTIC_HOME"] + "-langgraph.sqlite"
    async with AsyncSqliteSaver.from_conn_string(path) as saver:
        await saver.setup()
        await saver.conn.execute("PRAGMA synchronous = NORMAL")
        contenders = {"ours": with_agentic_nb(needs, count_steps), "peer": with_saver(needs, saver)}
        ours, theirs = (await median_seconds(contenders, STEPS, rounds=7)).values()
    return [shape, *(f"{s / STEPS * 1e6:,.1f}" for s in (ours, theirs)), f"{theirs / ours:.1f}x"]


def main():
    print_table(
        "Microseconds for each step, stored in SQLite (WAL, synchronous=NORMAL)",
        ["Graph", "agentic_nb", "LangGraph", "Faster (target: 10x)"],
        [asyncio.run(row(*shape)) for shape in (("Chain", CHAIN), ("Fan", FAN))],
    )
