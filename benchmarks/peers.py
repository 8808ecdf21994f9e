"""One graph, built for each contender. `needs` maps each step to the steps before it."""

import operator
import sys
import types
from typing import Annotated, TypedDict

from hamilton import async_driver
from langgraph.graph import START, StateGraph

import agentic_nb


def with_agentic_nb(needs, work, **options):
    """`work(name, values)` gets the results of the steps needed. The last step's is the result."""
    steps = [
        {
            "name": name,
            "python": "work",
            "inputs": {"name": name, "values": [f"${{steps.{need}.result}}" for need in before]},
        }
        for name, before in needs.items()
    ]
    outputs = {"last": f"${{steps.{list(needs)[-1]}.result}}"}
    workflow = agentic_nb.loads({"steps": steps, "outputs": outputs, **options}, {"work": work})

    async def run():
        return (await workflow.arun()).outputs["last"]

    return run


async def with_hamilton(needs, work):
    """Hamilton reads a graph from function signatures, and walks it recursively."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 20 * len(needs)))
    module = sys.modules["hamilton_graph"] = types.ModuleType("hamilton_graph")
    module.work = work
    for name, before in needs.items():
        parameters = ", ".join(f"{need}: int" for need in before)
        body = f"return await work({name!r}, [{', '.join(before)}])"
        exec(f"async def {name}({parameters}) -> int: {body}", vars(module))
    driver = await async_driver.Builder().with_modules(module).build()
    last = list(needs)[-1]

    async def run():
        return (await driver.execute([last]))[last]

    return run


class State(TypedDict):
    results: Annotated[dict, operator.ior]


def with_langgraph(needs, work):
    def node(name):
        async def call(state):
            values = [state["results"][need] for need in needs[name]]
            return {"results": {name: await work(name, values)}}

        return call

    builder = StateGraph(State)
    for name in needs:
        builder.add_node(name, node(name))
    for name, before in needs.items():
        builder.add_edge(before if len(before) > 1 else (before or [START])[0], name)
    graph = builder.compile()

    async def run():
        state = await graph.ainvoke({"results": {}}, {"recursion_limit": len(needs) + 1})
        return state["results"][list(needs)[-1]]

    return run
