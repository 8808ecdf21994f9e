"""`for_each` over 10,000 items, each of them stored, beside pydantic-graph, which stores none."""

import asyncio

from pydantic_graph import GraphBuilder, reduce_list_append

import agentic_nb
from benchmarks.measuring import median_seconds, print_table

ITEMS = 10_000
WORKFLOW = """
inputs: {numbers: array}
steps: [{name: each, for_each: '${inputs.numbers}', python: double, inputs: {n: '${item}'}}]
"""


async def double(n):
    return 2 * n


def with_agentic_nb(numbers):
    workflow = agentic_nb.loads(WORKFLOW, {"double": double})

    async def run():
        return (await workflow.arun({"numbers": numbers})).steps["each"].result

    return run


def with_pydantic_graph(numbers):
    builder = GraphBuilder(input_type=list[int], output_type=list[int])

    @builder.step
    async def each(context):
        return await double(context.inputs)

    gather = builder.join(reduce_list_append, initial_factory=list)
    builder.add(
        builder.edge_from(builder.start_node).map().to(each),
        builder.edge_from(each).to(gather),
        builder.edge_from(gather).to(builder.end_node),
    )
    graph = builder.build()

    async def run():
        return sorted(await graph.run(inputs=numbers))

    return run


def main():
    numbers = list(range(ITEMS))
    contenders = {"ours": with_agentic_nb(numbers), "theirs": with_pydantic_graph(numbers)}
    expected = [2 * n for n in numbers]
    ours, theirs = asyncio.run(median_seconds(contenders, expected, rounds=7)).values()
    print_table(
        "Microseconds for each item",
        ["agentic_nb", "pydantic-graph", "Faster (target: 5x)"],
        [[*(f"{s / ITEMS * 1e6:,.1f}" for s in (ours, theirs)), f"{theirs / ours:.2f}x"]],
    )
