"""Which steps are ready, and which must not run. A state machine with no I/O.

Each step counts the dependencies that it still waits for, and is ready at zero. A step that must
not run becomes ready like any other, with an obstacle. The caller then settles it as skipped, and
that is how skips cascade without recursion.
"""

from collections.abc import Collection

from agentic_nb.events.status import REJECTED, SKIPPED, SUCCEEDED, WAITING
from agentic_nb.events.values import Outcome
from agentic_nb.spec.definition import Definition, Step

_LEFT_OUT = "--only does not need it"


class Scheduler:
    def __init__(self, definition: Definition, selected: Collection[str]) -> None:
        self._definition = definition
        self._unmet = list(definition.need_counts)
        self._blocked: dict[str, str] = {}
        # For each step, the gates above it that gave no approval but let the run go on.
        self._refusals: dict[str, frozenset[str]] = {}
        if len(selected) < len(definition.steps):
            left_out = (name for name in definition.steps if name not in selected)
            self._blocked = dict.fromkeys(left_out, _LEFT_OUT)

    def roots(self) -> list[Step]:
        return [step for step in self._definition.steps.values() if not step.needs]

    def obstacle(self, step: Step) -> str | None:
        """Why a ready step must be skipped."""
        if step.name in self._blocked:
            return self._blocked[step.name]
        if step.name in self._refusals and (
            unread := self._refusals[step.name] - step.decisions_read
        ):
            return f'"{min(unread)}" was not approved, and no `when` here reads its decision'
        return None

    def settle(self, step: Step, outcome: Outcome) -> list[Step]:
        """Takes a step's end, and gives the steps that it made ready."""
        if outcome.status is WAITING:
            return []
        dependents = self._definition.dependents[step.name]
        if outcome.status is not SUCCEEDED or self._refusals:
            self._hand_down(step, outcome, dependents)
        ready = []
        for dependent in dependents:
            self._unmet[dependent.position] -= 1
            if not self._unmet[dependent.position]:
                ready.append(dependent)
        return ready

    def _hand_down(self, step: Step, outcome: Outcome, dependents: list[Step]) -> None:
        status = outcome.status
        block = self._blocked.get(step.name)
        refusals = self._refusals.get(step.name, frozenset())
        if outcome.ends_sample:
            block = f'the sample stopped at "{step.name}"'
        elif status not in (SUCCEEDED, SKIPPED):
            if not step.tolerates(outcome):
                block = f'"{step.name}" {"was rejected" if status is REJECTED else status}'
            elif status is REJECTED or step.guards_dependents:
                refusals |= {step.name}
        for dependent in dependents:
            if block:
                # Of several reasons always the same one, whichever step ended first.
                if (other := self._blocked.get(dependent.name, block)) != _LEFT_OUT:
                    self._blocked[dependent.name] = min(other, block)
            elif refusals:
                self._refusals[dependent.name] = refusals.union(
                    self._refusals.get(dependent.name, ())
                )
