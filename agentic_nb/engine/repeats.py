"""Timeouts, retries and loops, around any step kind.

From the inside out: an attempt has a timeout, a round is attempts until one works, and a loop is
rounds until its condition holds. Each gives an outcome. Only cancellation is raised.
"""

import asyncio
from collections import ChainMap
from collections.abc import Awaitable
from dataclasses import replace

from agentic_nb.engine.call import Call, Runner
from agentic_nb.engine.failures import failure, with_thread_note
from agentic_nb.errors import Severity, StepFailure
from agentic_nb.events.kinds import Kept, RetryStarted, RoundStarted
from agentic_nb.events.status import FAILED, RUNNING, SUCCEEDED
from agentic_nb.events.values import Outcome

TIMED_OUT = "Timed out"


def perform(runner: Runner, call: Call) -> Awaitable[Outcome]:
    return _loop(runner, call) if call.step.loop_until else _round(runner, call)


def _round(runner: Runner, call: Call) -> Awaitable[Outcome]:
    return _retry(runner, call) if call.step.retry.attempts else _attempt(runner, call)


async def _attempt(runner: Runner, call: Call) -> Outcome:
    try:
        if call.step.timeout is None or runner.applies_own_timeout:
            return await runner.run(call)
        return await _within_timeout(runner, call)
    except GeneratorExit:
        raise
    # SystemExit and KeyboardInterrupt are caught too: leaving a task, they would kill the kernel.
    except BaseException as error:
        if isinstance(error, asyncio.CancelledError) and call.execution.stopping:
            raise
        return failure(call, error)


async def _within_timeout(runner: Runner, call: Call) -> Outcome:
    deadline = call.deadline = asyncio.timeout(call.step.timeout)
    try:
        async with deadline:
            outcome = await runner.run(call)
    except TimeoutError:
        if not deadline.expired():  # The step's own code raised it.
            raise
    if not deadline.expired():
        return outcome
    return with_thread_note(
        call, Outcome(FAILED, error=f"{TIMED_OUT} after {call.step.timeout:g} s.")
    )


async def pause(call: Call, seconds: float = 0) -> None:
    """Lets other work run, and ends here if the step's code swallowed a cancellation."""
    if not call.execution.stopping:
        await asyncio.sleep(seconds)
    if call.execution.stopping:
        raise asyncio.CancelledError


async def _retry(runner: Runner, call: Call) -> Outcome:
    retry = call.step.retry
    delay = retry.delay
    outcome = await _attempt(runner, call)
    for attempt in range(2, retry.attempts + 2):
        if outcome.status is not FAILED or outcome.severity is not Severity.PASSING:
            break
        await pause(call, delay)
        if call.has_running_thread:
            return replace(outcome, error=f"{outcome.error} No retry starts beside it.")
        call.execution.emit(RetryStarted(call.path, call.index, attempt, outcome.error or ""))
        outcome = await _attempt(runner, call)
        delay *= retry.backoff
    return outcome


async def _loop(runner: Runner, call: Call) -> Outcome:
    step = call.step
    assert step.loop_until is not None
    # A layer of its own, because each item of a `for_each` loops by itself.
    own = {step.name: Outcome(RUNNING)}
    call.steps = ChainMap(own, call.steps)  # type: ignore[arg-type]
    try:
        for number in range(1, _loop_max(call) + 1):
            call.round = number
            await pause(call)
            call.execution.emit(RoundStarted(call.path, call.index, call.round))
            outcome = own[step.name] = await _round(runner, call)
            if outcome.status is not SUCCEEDED or step.loop_until(call):
                return outcome
            await keep_round(call, outcome)
    except Exception as error:
        return failure(call, error)
    return replace(outcome, exhausted=True)


async def keep_round(call: Call, outcome: Outcome) -> None:
    """One that is not the step's last, and that a resume need not repeat either."""
    if outcome.key:
        if packing := call.execution.journal.pack(outcome):
            await packing
        call.execution.emit(Kept(call.path, call.index, outcome.key, outcome.packed[0]))


def _loop_max(call: Call) -> int:
    rounds = str(call.step.loop_max(call)).strip().removesuffix(".0")
    if not rounds.isdecimal() or int(rounds) < 1:
        raise StepFailure(f"loop_max must be a whole number, 1 or more, but is {rounds}.")
    return int(rounds)
