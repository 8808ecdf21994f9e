"""`--engine langgraph`."""

from collections.abc import Awaitable, Callable
from typing import Any, TypedDict

from langchain_core.runnables.config import var_child_runnable_config
from langgraph.graph import START, StateGraph

from agentic_nb.backends.langgraph.wiring import add_steps
from agentic_nb.engine.stepping import Steps


class _NoState(TypedDict):
    """The run holds the results, so that they are passed uncopied."""


async def drive(steps: Steps) -> None:
    """Runs each step as a node of a LangGraph graph, a superstep at a time."""

    def node_for(step: str) -> Callable[[_NoState], Awaitable[None]]:
        async def node(state: _NoState) -> None:
            await steps.run(step)

        return node

    graph: StateGraph[Any, Any, Any, Any] = StateGraph(_NoState)
    roots, _ = add_steps(graph, steps.needs, node_for)
    for root in roots:
        graph.add_edge(START, root)
    var_child_runnable_config.set(None)  # Even inside the user's own graph, this is no part of it.
    await graph.compile().ainvoke({}, {"recursion_limit": len(steps.needs) + 1})
