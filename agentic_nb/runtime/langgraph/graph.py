"""A workflow as a compiled graph, with a node for each step.

(begin) → the steps → (end) → (approval) or (failed) → the steps again, which repeat no work.

LangGraph runs an interrupted node again from its start, and keeps nothing of it. So a step's node
never interrupts: it ends, with all that it did in the checkpoint, and (approval) does the asking.
"""

import asyncio
import threading
from collections.abc import Callable, Coroutine, Mapping
from functools import cache, partial
from typing import Any

from langchain_core.runnables import RunnableLambda
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from agentic_nb.backends.langgraph.wiring import add_steps
from agentic_nb.errors import Problem, WorkflowError
from agentic_nb.events.status import SUCCEEDED, WAITING
from agentic_nb.events.values import Outcome
from agentic_nb.runtime.history import stored_run
from agentic_nb.runtime.langgraph.gates import ask_about_gates
from agentic_nb.runtime.langgraph.sitting import Sitting
from agentic_nb.runtime.langgraph.state import Result, State, input_schema
from agentic_nb.runtime.preparing import Loaded, prepare
from agentic_nb.runtime.run import RunFailed
from agentic_nb.settings.loading import load_settings
from agentic_nb.store.ledger import Ledger

_BEGIN, _END, _APPROVAL, _FAILED = "(begin)", "(end)", "(approval)", "(failed)"
_REMEMBERED_PAUSES = 100
_HOW_TO_RESUME = "invoke the graph with None on this thread, if it has a checkpointer"

Update = dict[str, Any]


def compile_graph(
    loaded: Loaded, checkpointer: Any, inputs: Mapping[str, Any], check: bool
) -> CompiledStateGraph[Any, Any, Any, Any]:
    definition, nodes = loaded.definition, _Nodes(loaded, inputs, check)
    given = input_schema(list(definition.inputs))
    graph = StateGraph(State, input_schema=given, output_schema=Result)
    needs = {name: step.needs for name, step in definition.steps.items()}
    roots, leaves = add_steps(graph, needs, lambda name: _either_way(partial(nodes.step, name)))
    graph.add_node(_BEGIN, nodes.begin, input_schema=given)
    graph.add_node(_END, _either_way(nodes.end))
    graph.add_node(_APPROVAL, nodes.approval)
    graph.add_node(_FAILED, nodes.failed)
    graph.add_edge(START, _BEGIN)
    graph.add_edge(leaves, _END)
    graph.add_conditional_edges(_END, nodes.after_the_end, [END, _APPROVAL, _FAILED])
    for root in roots:
        for start in (_BEGIN, _APPROVAL, _FAILED):
            graph.add_edge(start, root)
    compiled = graph.compile(checkpointer, name=definition.name)
    compiled.stream_channels = list(Result.__annotations__)
    return compiled.with_config(recursion_limit=2 * len(needs) + 100)


class _Nodes:
    def __init__(self, loaded: Loaded, inputs: Mapping[str, Any], check: bool) -> None:
        self._loaded = loaded
        self._inputs = inputs
        self._check = check
        self._unstored: dict[str, dict[str, Outcome]] = {}  # By the page that a run paused at.

    def begin(self, state: Any) -> Update:
        given = dict(state)
        if "inputs" not in self._loaded.definition.inputs:
            if not isinstance(nested := given.pop("inputs", None) or {}, Mapping):
                remedy = 'Invoke the graph with {"inputs": {NAME: VALUE}}.'
                raise WorkflowError(Problem("`inputs` is not a dict.", remedy))
            given |= nested
        blank = dict.fromkeys(("steps", "pages", "paused_at", "error"))
        return blank | {"given": given, "status": "running", "outputs": {}}

    async def step(self, name: str, state: State) -> Update:
        sitting = self._sitting(state)
        try:
            status = await sitting.step(name)
        except asyncio.CancelledError:
            sitting.run.cancel()
            raise
        return {"steps": {name: str(status)}, "pages": sitting.new_page()}

    async def end(self, state: State) -> Update:
        sitting = self._sitting(state)
        await sitting.finish()
        run, page = sitting.run, sitting.new_page()
        self._unstored.pop(state["paused_at"] or "", None)
        if paused_at := sitting.ledger.last_page if run.status is WAITING else None:
            self._unstored[paused_at] = sitting.unstored()
            for old in list(self._unstored)[:-_REMEMBERED_PAUSES]:
                self._unstored.pop(old, None)
        return {
            "run": run.id,
            "status": str(run.status),
            "error": None if paused_at else run.error,
            "outputs": run.subject.data(run.outputs),
            "steps": {name: str(step.status) for name, step in run.steps.items()},
            "pages": page,
            "paused_at": paused_at,
        }

    def after_the_end(self, state: State) -> str:
        if state["status"] == WAITING:
            return _APPROVAL
        return _FAILED if self._check and state["status"] != SUCCEEDED else END

    def approval(self, state: State) -> Update:
        ledger = Ledger(self._loaded.definition.name, state["pages"])
        assert ledger.summary
        ask_about_gates(stored_run(ledger, ledger.summary, load_settings()))
        return {"pages": ledger.new_page(ledger.summary.id), "status": "running"}

    def failed(self, state: State) -> Update:
        """In a later invocation it lets the run be resumed."""
        if sitting := state["seat"].sitting:
            raise RunFailed(sitting.run, _HOW_TO_RESUME)
        return {"status": "running"}

    def _sitting(self, state: State) -> Sitting:
        seat = state["seat"]
        if seat.sitting is None:
            ledger = Ledger(self._loaded.definition.name, state["pages"])
            # Once the run has its inputs, a checkpoint's copies serve only where it lost them.
            given = self._inputs if ledger.summary else {**self._inputs, **state["given"]}
            resume = ledger.summary.id if ledger.summary else None
            run = prepare(self._loaded, given, state["given"], {"resume": resume}, store=ledger)
            seat.sitting = Sitting(run, ledger)
            if state["paused_at"]:
                seat.sitting.go_on_after_gates(self._unstored.get(state["paused_at"], {}))
        return seat.sitting


def _either_way(node: Callable[[State], Coroutine[Any, Any, Update]]) -> Any:
    """`invoke` runs nodes on threads, but a sitting needs one loop that outlasts them."""

    async def awaiting(state: State) -> Update:
        return await node(state)

    def blocking(state: State) -> Update:
        with _starting:
            loop = _lasting_loop()
        future = asyncio.run_coroutine_threadsafe(node(state), loop)
        try:
            return future.result()
        finally:
            future.cancel()

    return RunnableLambda(blocking, awaiting)


_starting = threading.Lock()


@cache
def _lasting_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="agentic-nb-graph", daemon=True).start()
    return loop
