"""`--sample`: a few items of each `for_each`, and nothing that could overwrite real output."""

from typing import TYPE_CHECKING

from agentic_nb.events.status import SKIPPED
from agentic_nb.events.values import Outcome

if TYPE_CHECKING:
    from agentic_nb.engine.call import Call, Runner


def stopped_before(what: str) -> Outcome:
    return Outcome(SKIPPED, reason=f"a sample stops before {what}", ends_sample=True)


class Sample:
    def __init__(self, size: int) -> None:
        self.size = size
        self._below: set[str] = set()  # The paths of the steps that come after a sampled one.
        self._partial: set[str] = set()  # Those, the sampled steps, and the steps around them.

    def stop_before(self, call: "Call", runner: "Runner") -> Outcome | None:
        """To be called for each step as it becomes ready."""
        step, prefix = call.step, call.path.removesuffix(call.step.name)
        is_below = any(prefix + need in self._partial for need in step.needs)
        is_below |= call.parent is not None and call.parent.path in self._below
        if is_below:
            self._below.add(call.path)
        around = call if is_below or step.for_each else None
        while around:
            self._partial.add(around.path)
            around = around.parent
        harm = runner.harm_in_sample(step, is_below)
        return stopped_before(harm) if harm else None
