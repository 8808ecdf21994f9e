"""`python:` calls a function with the step's inputs."""

import asyncio
import inspect
from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from typing import Any

from agentic_nb.engine.call import Call, Runner
from agentic_nb.errors import Invalid, closest
from agentic_nb.events.status import SUCCEEDED
from agentic_nb.events.values import Outcome
from agentic_nb.spec.definition import PythonAction, Step
from agentic_nb.spec.outputs import outputs_of
from agentic_nb.threads import start_in_thread

# In a watched run, the call whose function is running: prints and plots are credited to it.
current_call: ContextVar[Call | None] = ContextVar("current_call", default=None)


class PythonRunner(Runner):
    __slots__ = ("_in_thread", "_is_async", "function")

    def __init__(self, step: Step, action: PythonAction, function: Callable[..., Any]) -> None:
        _check_arguments(function, action.target, step)
        self.function = function
        self._is_async = inspect.iscoroutinefunction(function)
        self._in_thread = action.run_in == "thread" if action.run_in else not self._is_async

    async def run(self, call: Call) -> Outcome:
        arguments = call.read_inputs()
        if call.execution.watcher:
            current_call.set(call)
        if self._in_thread:
            result = await self._call_in_thread(call, arguments)
        else:
            result = self.function(**arguments)
        # A lambda or a decorator can hide that a function is async.
        if inspect.iscoroutine(result):
            result = await result
        return Outcome(SUCCEEDED, result, outputs_of(call.step.outputs, result))

    async def _call_in_thread(self, call: Call, arguments: dict[str, Any]) -> Any:
        work = partial(self.function, **arguments)
        job = start_in_thread((lambda: asyncio.run(work())) if self._is_async else work)
        try:
            return await job.result()
        except asyncio.CancelledError:
            call.leave_running(job)
            raise


def _check_arguments(function: Callable[..., Any], name: str, step: Step) -> None:
    try:
        # A decorator may supply arguments, so only the outermost signature counts.
        signature = inspect.signature(function, follow_wrapped=False)
    except (TypeError, ValueError):  # Many built-ins have none.
        return
    try:
        signature.bind(**dict.fromkeys(step.input_names))
    except TypeError as error:
        parameters = signature.parameters
        strays = (given for given in step.input_names if given not in parameters)
        match = next(filter(None, (closest(stray, parameters) for stray in strays)), None)
        example = "${item}" if step.for_each else "${…}"
        remedy = f"`inputs` are its keyword arguments, as in inputs: {{NAME: {example}}}."
        raise Invalid(
            f"can't call {name}({', '.join(parameters)}): {error}.",
            f'Did you mean "{match}"?' if match else remedy,
            near="inputs:" if step.input_names else name,
        ) from None
