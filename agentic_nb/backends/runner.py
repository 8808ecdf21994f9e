"""`python:` with `run_in: process` or `run_in: dask`."""

import linecache
import re
from collections.abc import Callable, Collection
from time import perf_counter
from typing import Any

from agentic_nb.backends.batching import Batcher
from agentic_nb.backends.on_cluster import OnCluster
from agentic_nb.backends.orders import Place
from agentic_nb.backends.packing import Packer
from agentic_nb.engine.call import Call
from agentic_nb.engine.failures import fit_to_show
from agentic_nb.errors import Invalid
from agentic_nb.events.status import SUCCEEDED
from agentic_nb.events.values import Outcome
from agentic_nb.spec.definition import PythonAction, Step
from agentic_nb.spec.outputs import outputs_of
from agentic_nb.spec.runnables import is_graph
from agentic_nb.steps.python import PythonRunner

_NO_KEYS = "(Workers get no keys. Pass one as an input with `secret: true`.)"
_BARE_FRAME = re.compile(r'^([ |]*)File "(.+)", line (\d+), in .*\n(?!\1  )', re.MULTILINE)


class RemoteRunner(PythonRunner):
    def __init__(
        self,
        step: Step,
        action: PythonAction,
        function: Callable[..., Any],
        place: Place,
        keys: Collection[str],
    ) -> None:
        super().__init__(step, action, function)
        if is_graph(function):
            remedy = "Name a function that builds the graph and invokes it."
            raise Invalid("runs a compiled graph elsewhere, but that can't be pickled.", remedy)
        self._may_stay = action.may_stay
        self._place = place
        self._keys = keys

    async def invoke(self, call: Call, inputs: dict[str, Any], key: str) -> Outcome:
        call.take_credit()
        batchers = {} if call.batch is None else call.batch
        may_stay = self._may_stay and not call.whole.fills_table
        if (batcher := batchers.get((self, may_stay))) is None:
            batcher = batchers[self, may_stay] = self._batcher(call, may_stay)
        asked = perf_counter()
        value, failure, _, seconds = await batcher.perform(call, inputs)
        call.waited += perf_counter() - asked - seconds
        if failure:
            failure.traceback = failure.traceback and _BARE_FRAME.sub(_with_line, failure.traceback)
            if "_API_KEY" in (failure.error or "").upper():
                failure.error = f"{failure.error} {_NO_KEYS}"
            return fit_to_show(call, failure)
        if type(value) is OnCluster:
            return Outcome(SUCCEEDED, value, value.outputs)
        return Outcome(SUCCEEDED, value, outputs_of(call.step.outputs, value))

    def _batcher(self, call: Call, may_stay: bool) -> Batcher:
        assert call.execution.definition
        passed = call.execution.definition.secrets_among(call.inputs)
        keys = set(self._keys).difference(value for value in passed if isinstance(value, str))
        packer = Packer(self.function, keys, is_for_many=call.batch is not None)
        return Batcher(call.step, self._place, packer, may_stay, self._is_async)


def _with_line(frame: re.Match[str]) -> str:
    """The worker has no cell's text."""
    line = linecache.getline(frame[2], int(frame[3])).strip()
    return f"{frame[0]}{frame[1]}  {line}\n" if line else frame[0]
