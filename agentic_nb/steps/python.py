"""`python:` calls a function with the step's inputs."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Collection
from functools import partial
from typing import Any

from agentic_nb.engine.call import Call, Runner
from agentic_nb.errors import Invalid, closest
from agentic_nb.events.status import SUCCEEDED
from agentic_nb.events.values import Outcome
from agentic_nb.spec.assignments import CRITICISM
from agentic_nb.spec.definition import PythonAction, Step
from agentic_nb.spec.outputs import outputs_of

OWN_CODE_BELOW = "your own code below it, unless the step says `cache: true`"


class PythonRunner(Runner):
    __slots__ = ("_in_thread", "_is_async", "_name", "function")

    def __init__(self, step: Step, action: PythonAction, function: Callable[..., Any]) -> None:
        _check_arguments(function, action.target, step)
        self.function = function
        self._name = action.target
        self._is_async = inspect.iscoroutinefunction(function)
        self._in_thread = action.run_in == "thread" if action.run_in else not self._is_async

    def harm_in_sample(self, step: Step, is_below: bool) -> str | None:
        return OWN_CODE_BELOW if is_below and not (step.cache or is_ours(self._name)) else None

    def run(self, call: Call) -> Awaitable[Outcome]:
        inputs = call.read_inputs()
        if call.feedback and CRITICISM in _parameters(self.function):
            inputs[CRITICISM] = call.feedback.criticism
        return call.execution.journal.once(call, self._name, inputs, self.invoke)

    async def invoke(self, call: Call, inputs: dict[str, Any], key: str) -> Outcome:
        if self._is_async and not self._in_thread:
            call.take_credit()
            result = await self.function(**inputs)
        else:
            work = partial(self.function, **inputs)
            work = partial(_on_its_own_loop, work) if self._is_async else work
            result = await call.run_function(work, self._in_thread)
        return Outcome(SUCCEEDED, result, outputs_of(call.step.outputs, result))


def is_ours(target: str) -> bool:
    """The functions that we ship have no side effects."""
    return target.removeprefix("@").startswith("agentic_nb.")


def _on_its_own_loop(work: Callable[[], Any]) -> Any:
    return asyncio.run(work())


def _parameters(function: Callable[..., Any]) -> Collection[str]:
    try:
        return inspect.signature(function).parameters
    except (TypeError, ValueError):
        return ()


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
