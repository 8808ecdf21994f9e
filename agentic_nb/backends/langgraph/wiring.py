"""A workflow's steps as the nodes and edges of a `StateGraph`."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from langgraph.graph import StateGraph

# LangGraph reserves the first two and names such as __end__. Our own nodes are in brackets.
_RESERVED = re.compile(r"[:|%]|^\(|^_(?=_)")


def node_name(step: str) -> str:
    return _RESERVED.sub(lambda match: f"%{ord(match[0]):02X}", step)


def add_steps(
    graph: StateGraph[Any, Any, Any, Any],
    needs: Mapping[str, tuple[str, ...]],
    node_for: Callable[[str], Any],
) -> tuple[list[str], list[str]]:
    """Gives the nodes that need nothing, and those that nothing needs."""
    for step in needs:
        graph.add_node(node_name(step), node_for(step))
    for step, above in needs.items():
        if above:  # As one edge, or the node would run after each of them.
            graph.add_edge([node_name(need) for need in above], node_name(step))
    needed = {need for above in needs.values() for need in above}
    roots = [node_name(step) for step, above in needs.items() if not above]
    return roots, [node_name(step) for step in needs if step not in needed]
