"""A LangChain runnable, such as a compiled LangGraph graph, in the place of a function."""

import sys
import uuid
from collections.abc import Callable
from functools import partial
from typing import Any

from agentic_nb.errors import Severity, StepFailure
from agentic_nb.threads import start_in_thread


def is_runnable(value: Any) -> bool:
    module = sys.modules.get("langchain_core.runnables.base")
    return module is not None and isinstance(value, module.Runnable)


def as_function(runnable: Any) -> Callable[..., Any]:
    async def invoke(**inputs: Any) -> Any:
        # Many take a bare value, such as a text, which `inputs` could not otherwise give.
        is_bare = inputs.keys() == {"input"} and "input" not in getattr(runnable, "channels", ())
        given = inputs["input"] if is_bare else inputs
        config = {"configurable": {"thread_id": uuid.uuid4().hex}}
        if await _can_await(runnable, config):
            result = await runnable.ainvoke(given, config)
        else:
            result = await start_in_thread(partial(runnable.invoke, given, config)).result()
        if isinstance(result, dict) and result.get("__interrupt__"):
            raise StepFailure(
                "The graph stopped at an interrupt, which a step can't answer. "
                "Split it there, with an `approval:` step between the parts.",
                Severity.FINAL,
            )
        return result

    vars(invoke).update(is_graph=hasattr(runnable, "channels"), made_of=_parts(runnable))
    return invoke


def _parts(runnable: Any) -> list[Any]:
    """Each is compared by itself, so that a client in one doesn't hide an edit to another."""
    parts, seen = [runnable], {id(None), id(runnable)}
    for part in parts:
        state = getattr(part, "__dict__", {})
        for name in ("first", "middle", "last", "steps__", "bound", "nodes", "func", "afunc"):
            inner = state.get(name)
            inner = list(inner.values()) if isinstance(inner, dict) else inner
            for each in inner if isinstance(inner, list) else [inner]:
                if id(each) not in seen:
                    seen.add(id(each))
                    parts.append(each)
    return parts


def is_graph(function: Callable[..., Any]) -> bool:
    return getattr(function, "is_graph", None) is True


async def _can_await(runnable: Any, config: dict[str, Any]) -> bool:
    """Not a graph with a checkpointer such as `SqliteSaver`."""
    try:
        if hasattr(checkpointer := getattr(runnable, "checkpointer", None), "aget_tuple"):
            await checkpointer.aget_tuple(config)  # type: ignore[union-attr]
    except NotImplementedError:
        return False
    return True
