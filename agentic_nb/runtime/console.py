"""Progress as text and approvals on stdin, where there is no canvas."""

import asyncio
import math
import sys
import time
from collections.abc import Callable
from functools import partial

from agentic_nb import host
from agentic_nb.events.kinds import (
    Event,
    GateOpened,
    ItemEnded,
    ModelCalled,
    RunDescribed,
    RunEnded,
    StepEnded,
)
from agentic_nb.events.values import Decision, Gate
from agentic_nb.runtime.blocking import call_interruptibly
from agentic_nb.runtime.live_run import LiveRun
from agentic_nb.spec.edits import with_earlier
from agentic_nb.spec.text import shorten

_QUIET_SECONDS = 2
_SECONDS_BETWEEN_FAULTS = _SECONDS_BETWEEN_COUNTS = 10
_PROMPT = "Approve? y or n, then any comment: "
_TOOL_PROMPT = "Approve? y, n, or rest to allow it for the rest of this step, then any comment: "
_VERDICTS = {"y": True, "yes": True, "n": False, "no": False}


def print_progress(run: LiveRun, tell: Callable[[str], None] = host.tell) -> None:
    """A line for each step that has ended, and for each as it ends from now on."""
    from agentic_nb.printing import printable
    from agentic_nb.views.terminal import run_line, step_line

    for name, step in run.steps.items():
        if step.ended:
            tell(step_line(run.subject, name))

    last_fault = -math.inf

    def on_event(event: Event) -> None:
        nonlocal last_fault
        if isinstance(event, ModelCalled):
            # Retries can take minutes, which would otherwise look like a hang.
            if event.error and time.monotonic() > last_fault + _SECONDS_BETWEEN_FAULTS:
                last_fault = time.monotonic()
                tell(printable(f"! {event.step}  {shorten(event.error, 200)}"))
        elif isinstance(event, StepEnded) and event.step in run.steps:
            tell(step_line(run.subject, event.step))
        elif isinstance(event, RunDescribed) and event.changes:
            tell(printable(f"Resuming, but {'; '.join(event.changes)}."))
        elif isinstance(event, RunEnded):
            tell(run_line(run.subject))

    run.events.subscribe(on_event)


def attend_as_text(run: LiveRun) -> None:
    """For `run` and `arun`. They may be called in a loop, so a quick run prints nothing."""
    if not host.is_attended():
        return
    ask_on_stdin(run)
    is_quiet, last_count = True, time.monotonic()

    def on_event(event: Event) -> None:
        nonlocal is_quiet, last_count
        if isinstance(event, ItemEnded) and time.monotonic() > last_count + _SECONDS_BETWEEN_COUNTS:
            from agentic_nb.views.terminal import active_line

            last_count = time.monotonic()
            host.tell(active_line(run.subject, [n for n, s in run.steps.items() if s.is_active]))
        asks = isinstance(event, GateOpened) and run.approvals.is_open(event.gate)
        is_slow = (
            isinstance(event, StepEnded | ModelCalled) and (run.state.seconds or 0) > _QUIET_SECONDS
        )
        if is_quiet and (asks or is_slow):
            is_quiet = False
            print_progress(run)

    run.events.subscribe(on_event)


def ask_on_stdin(run: LiveRun) -> None:
    """Does nothing when nobody could answer, so that the run ends `waiting` and never hangs."""
    if host.is_attended():
        run.approvals.attended = True
        run.events.subscribe(_Prompter(run))


class _Prompter:
    def __init__(self, run: LiveRun) -> None:
        self._run = run
        self._one_at_a_time = asyncio.Lock()
        self._prompts: list[asyncio.Task[None]] = []
        for gate in run.state.gates.values():
            self._prompts.append(asyncio.create_task(self._ask(gate)))

    def __call__(self, event: Event) -> None:
        if isinstance(event, GateOpened):
            self._prompts.append(asyncio.create_task(self._ask(event.gate)))
        elif isinstance(event, RunEnded):
            for prompt in self._prompts:
                prompt.cancel()

    async def _ask(self, gate: Gate) -> None:
        from agentic_nb.views.terminal import gate_text

        async with self._one_at_a_time:
            if not self._run.approvals.is_open(gate):
                return
            try:
                text = gate_text(self._run.subject, gate)
                decision = await call_interruptibly(partial(_read_decision, text, gate.tool))
            except (EOFError, KeyboardInterrupt):
                self._run.cancel()
            else:
                self._run.approvals.answer(gate.id, decision, with_earlier(gate, {}))


def _read_decision(text: str, tool: str) -> Decision:
    host.tell(text)
    prompt = _TOOL_PROMPT if tool else _PROMPT
    while True:
        line = input(prompt) if host.kernel() else _read_line(prompt)
        verdict, _, comment = line.strip().partition(" ")
        verdict = verdict.lower().rstrip(",.:")
        if tool and verdict == "rest":
            return Decision(True, host.user_name(), comment.strip(), for_the_rest=True)
        if verdict in _VERDICTS:
            return Decision(_VERDICTS[verdict], host.user_name(), comment.strip())


def _read_line(prompt: str) -> str:
    """Unbuffered: a thread that waits in `input` holds a lock, and Python aborts on it at exit."""
    print(prompt, end="", file=sys.stderr, flush=True)
    with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as keyboard:
        if not (line := keyboard.readline()):
            raise EOFError
    return line.decode(sys.stdin.encoding, errors="replace")
