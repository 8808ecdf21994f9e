"""Makes a runner for each step. What is missing, such as a function or a key, shows here."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from agentic_nb.engine.call import Runner
from agentic_nb.errors import Invalid, Problem, WorkflowError
from agentic_nb.guard.approvals import Approvals
from agentic_nb.guard.redaction import Redactor
from agentic_nb.settings.loading import Settings
from agentic_nb.spec.definition import (
    ApprovalAction,
    AssertAction,
    Definition,
    ModelAction,
    PythonAction,
    Step,
    WorkflowAction,
)
from agentic_nb.spec.functions import find_function
from agentic_nb.steps.approval import ApprovalRunner
from agentic_nb.steps.assertion import AssertRunner
from agentic_nb.steps.python import PythonRunner
from agentic_nb.steps.workflow import WorkflowRunner

if TYPE_CHECKING:
    from agentic_nb.effects.door import Door


class Assembly:
    """The parts of one run."""

    def __init__(
        self, settings: Settings, approvals: Approvals, checked: dict[Step, PythonRunner]
    ) -> None:
        """`checked` outlives the run, so that a function's signature is examined only once."""
        self.approvals = approvals
        self.redact = Redactor()
        self.redact.add_keys(settings.variables.keys_at_hand())
        self._settings = settings
        self._checked = checked
        self._door: Door | None = None
        self._children: dict[tuple[Definition, bool], dict[str, Runner]] = {}
        self._problems: dict[str, Problem] = {}

    def runners(self, definition: Definition, steps: Iterable[Step]) -> dict[str, Runner]:
        runners = self._build(definition, steps, caps_dollars=False)
        if self._problems:
            raise WorkflowError(*self._problems.values())
        return runners

    async def close(self) -> None:
        if self._door:
            await self._door.close()

    def _build(
        self, definition: Definition, steps: Iterable[Step], caps_dollars: bool
    ) -> dict[str, Runner]:
        caps_dollars |= definition.budget is not None and definition.budget.usd is not None
        runners = {}
        for step in steps:
            try:
                runners[step.name] = self._runner(definition, step, caps_dollars)
            except Invalid as fault:
                # One missing key is one problem, however many steps need it.
                self._problems.setdefault(fault.message, definition.problem(step, fault))
        return runners

    def _runner(self, definition: Definition, step: Step, caps_dollars: bool) -> Runner:
        action = step.action
        match action:
            case PythonAction():
                # Looked up for each run, so that running a function's cell again takes effect.
                function = find_function(action.target, definition.source)
                runner = self._checked.get(step)
                if runner is None or runner.function is not function:
                    runner = self._checked[step] = PythonRunner(step, action, function)
                return runner
            case ModelAction():
                return self._model_runner(step, action, caps_dollars)
            case ApprovalAction():
                return ApprovalRunner(action, self.approvals)
            case WorkflowAction(child):
                if (key := (child, caps_dollars)) not in self._children:
                    self._children[key] = self._build(child, child.steps.values(), caps_dollars)
                return WorkflowRunner(child, self._children[key], self.redact)
            case AssertAction():
                return AssertRunner(action)

    def _model_runner(self, step: Step, action: ModelAction, caps_dollars: bool) -> Runner:
        from agentic_nb.effects.door import Door
        from agentic_nb.steps.model import ModelRunner

        self._door = self._door or Door(self._settings, self.redact)
        runner = ModelRunner(step, action, self._door)
        if caps_dollars:
            runner.require_prices()
        return runner
