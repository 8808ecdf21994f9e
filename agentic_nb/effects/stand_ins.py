"""Recorded approvals. Anyone could have written one, so nothing real may happen on its word."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from agentic_nb.effects.asking import Asker, Halted, new_gate_id, rejection, unanswered, unedited
from agentic_nb.engine.call import Call
from agentic_nb.errors import Severity
from agentic_nb.events.values import Gate, Outcome
from agentic_nb.spec.definition import Definition, PythonAction, Step


class StandIns:
    def __init__(self, asker: Asker) -> None:
        self._asker = asker
        self._within: defaultdict[str, list[Gate]] = defaultdict(list)  # By each step around them.
        self._confirmed: set[str] = set()
        self._refusals: dict[str, Outcome] = {}
        self._turn = asyncio.Lock()

    def add(self, call: Call, as_decided: Gate) -> None:
        for path in {level.path for level in call.and_around()}:
            self._within[path].append(as_decided)

    async def confirm(self, call: Call) -> None:
        """Has a person approve each gate above that only the record has. Raises `Halted`."""
        if not self._within:
            return
        for path in self._within.keys() & _paths_above(call):
            with call.off_the_clock():
                async with self._turn:
                    while gates := self._within[path]:
                        await self._confirm(call, gates[0])
                        del gates[0]

    async def _confirm(self, call: Call, gate: Gate) -> None:
        if gate.id in self._refusals:
            raise Halted(self._refusals[gate.id])
        if gate.id in self._confirmed:
            return
        question = f'{gate.question} (Its approval was replayed, but "{call.path}" would go live.)'

        def again() -> Gate:
            return Gate(new_gate_id(), gate.path, question, gate.content)

        asked, answer = await self._asker.ask(call, again, unedited)
        if answer and answer.decision.approved:
            self._confirmed.add(gate.id)
            return
        self._refusals[gate.id] = (
            replace(rejection(answer.decision), severity=Severity.FATAL)
            if answer
            else unanswered(self._asker.plea(asked)).outcome
        )
        raise Halted(self._refusals[gate.id])


def python_below(call: Call) -> str | None:
    """The name of a Python step that this gate guards."""
    found = (_python_below(*_position(level)) for level in call.and_around())
    return next(filter(None, found), None)


def _position(call: Call) -> tuple[Definition, Step]:
    assert call.execution.definition
    return call.execution.definition, call.step


def _paths_above(call: Call) -> Iterator[str]:
    for level in call.and_around():
        prefix = level.path.removesuffix(level.step.name)
        yield from (prefix + name for name in _above(*_position(level)))


@lru_cache(maxsize=64)
def _above(definition: Definition, step: Step) -> set[str]:
    """A loop's next round is below all of its last."""
    return definition.with_ancestors([step.name] if step.repeats else step.needs)


@lru_cache(maxsize=64)
def _python_below(definition: Definition, step: Step) -> str | None:
    below = [step] if step.repeats else list(definition.dependents[step.name])
    seen = set(below)
    for each in below:
        if _has_python(each):
            return each.name
        below += (new := [d for d in definition.dependents[each.name] if d not in seen])
        seen.update(new)
    return None


def _has_python(step: Step) -> bool:
    return any(isinstance(part.action, PythonAction) for part in step.with_parts())
