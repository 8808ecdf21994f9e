"""Makes a runner for each step. What is missing, such as a function or a key, shows here."""

from collections.abc import Awaitable, Callable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from agentic_nb.effects.asking import Asker
from agentic_nb.effects.consent import Consent
from agentic_nb.effects.journal import Journal
from agentic_nb.effects.tape import Tape
from agentic_nb.engine.call import Runner
from agentic_nb.errors import Invalid, Problem, WorkflowError
from agentic_nb.guard.approvals import Approvals
from agentic_nb.guard.redaction import Redactor
from agentic_nb.guard.sanitizer import Sanitizer
from agentic_nb.runtime.observing import Observer, find_observers
from agentic_nb.settings.loading import Settings
from agentic_nb.spec.definition import (
    ApprovalAction,
    AssertAction,
    Assignment,
    Definition,
    ModelAction,
    PythonAction,
    RouteAction,
    Step,
    ToolAction,
    WorkflowAction,
    is_remote,
)
from agentic_nb.spec.document import Source
from agentic_nb.spec.functions import find_function
from agentic_nb.steps.approval import ApprovalRunner
from agentic_nb.steps.assertion import AssertRunner
from agentic_nb.steps.python import PythonRunner
from agentic_nb.steps.workflow import WorkflowRunner

if TYPE_CHECKING:
    from agentic_nb.agents.escalation import Escalation
    from agentic_nb.backends.places import Places
    from agentic_nb.effects.door import Door
    from agentic_nb.effects.screening import Screen
    from agentic_nb.effects.tool_door import ToolDoor


class Assembly:
    """The parts of one run."""

    def __init__(
        self,
        settings: Settings,
        approvals: Approvals,
        redact: Redactor,
        journal: Journal,
        checked: dict[Step, PythonRunner],
    ) -> None:
        """`checked` outlives the run, so that a function's signature is examined only once."""
        self.approvals = approvals
        self.redact = redact
        self.journal = journal
        self.observers: dict[Step, list[Observer]] = {}
        self.settings = settings
        self._checked = checked
        self._asker = Asker(approvals, journal)
        self.tape = Tape(journal, redact, self._asker)
        self._consent = Consent(self._asker)
        self._closers: list[Callable[[], Awaitable[None]]] = []
        self._children: dict[tuple[Definition, bool], dict[str, Runner]] = {}
        self._found: dict[tuple[Definition, str], Callable[..., Any]] = {}
        self._problems: dict[str, Problem] = {}

    def runners(self, definition: Definition, steps: Iterable[Step]) -> dict[str, Runner]:
        runners = self._build(definition, steps, caps_dollars=False)
        if self._problems:
            raise WorkflowError(*self._problems.values())
        return runners

    async def close(self) -> None:
        for close in self._closers:
            await close()

    def _build(
        self, definition: Definition, steps: Iterable[Step], caps_dollars: bool
    ) -> dict[str, Runner]:
        caps_dollars |= definition.budget is not None and definition.budget.usd is not None
        runners = {}
        for step in steps:
            try:
                runner = self._runner(definition, step, caps_dollars)
                if step.escalate:
                    self._escalation.sinks[step] = find_function(step.escalate, definition.source)
                if step.observers:
                    self.observers[step] = [*find_observers(step.observers, definition.source)]
                if step.verify:
                    runner = self._verifying(runner, definition, step, caps_dollars)
                runners[step.name] = runner
            except Invalid as fault:
                # One missing key is one problem, however many steps need it.
                self._problems.setdefault(fault.message, definition.problem(step, fault))
        return runners

    def _runner(self, definition: Definition, step: Step, caps_dollars: bool) -> Runner:
        action = step.action
        match action:
            case PythonAction(assignment=Assignment() as assignment):
                from agentic_nb.agents.functions import find_agent_function
                from agentic_nb.steps.function_agent import FunctionAgentRunner

                typed = find_agent_function(
                    action.target, definition.source, assignment.role == "check"
                )
                self.journal.functions[f"@{action.target}"] = typed.function
                return FunctionAgentRunner(step, f"@{action.target}", assignment, typed)
            case PythonAction():
                # Looked up for each run, so that running a function's cell again takes effect.
                function = self._found.get((definition, action.target))
                if function is None:
                    function = find_function(action.target, definition.source)
                    self._found[definition, action.target] = function
                    self.journal.functions[action.target] = function
                if is_remote(action):
                    return self._places.runner(step, action, function, definition.source)
                runner = self._checked.get(step)
                if runner is None or runner.function is not function:
                    runner = self._checked[step] = PythonRunner(step, action, function)
                return runner
            case ModelAction():
                return self._model_runner(step, action, definition.source, caps_dollars)
            case ToolAction():
                from agentic_nb.steps.tool import ToolRunner

                return ToolRunner(step, action, definition.source, self._tool_door)
            case ApprovalAction():
                return ApprovalRunner(action, self._asker, self.tape)
            case WorkflowAction(child):
                if (key := (child, caps_dollars)) not in self._children:
                    self._children[key] = self._build(child, child.steps.values(), caps_dollars)
                return WorkflowRunner(action, self._children[key], self.redact)
            case RouteAction():
                return self._route_runner(definition, step, action, caps_dollars)
            case AssertAction():
                return AssertRunner(action)

    def _route_runner(
        self, definition: Definition, step: Step, action: RouteAction, caps_dollars: bool
    ) -> Runner:
        from agentic_nb.steps.route import RouteRunner

        def runner_for(part: Step) -> Runner:
            return self._runner(definition, part, caps_dollars)

        return RouteRunner(step, action, runner_for, self._escalation)

    def _verifying(
        self, runner: Runner, definition: Definition, step: Step, caps_dollars: bool
    ) -> Runner:
        from agentic_nb.steps.verifying import VerifyingRunner

        checking = self._runner(definition, step.checker, caps_dollars) if step.checker else None
        return VerifyingRunner(runner, checking, self.journal.cache, self._escalation)

    def _model_runner(
        self, step: Step, action: ModelAction, source: Source, caps_dollars: bool
    ) -> Runner:
        from agentic_nb.agents.toolbox import Toolbox
        from agentic_nb.steps.model import ModelRunner

        toolbox = Toolbox(action.tools, source, self._tool_door, self._screen)
        runner = ModelRunner(step, action, self._door, self._screen, toolbox, self.tape)
        if caps_dollars:
            runner.require_prices()
        return runner

    @cached_property
    def _escalation(self) -> "Escalation":
        from agentic_nb.agents.escalation import Escalation

        return Escalation(self.tape)

    @cached_property
    def _places(self) -> "Places":
        from agentic_nb.backends.places import Places

        places = Places(self.settings)
        self._closers.append(places.close)
        return places

    @cached_property
    def _door(self) -> "Door":
        from agentic_nb.effects.door import Door

        door = Door(self.settings, self.redact, self.journal.commit)
        self._closers.append(door.close)
        return door

    @cached_property
    def _tool_door(self) -> "ToolDoor":
        from agentic_nb.effects.tool_door import ToolDoor

        door = ToolDoor(self.settings, self._consent, self.redact, self._sanitizer, self.tape)
        self._closers.append(door.close)
        return door

    @cached_property
    def _screen(self) -> "Screen":
        from agentic_nb.effects.screening import Screen

        return Screen(self._sanitizer, self._consent, self.tape.is_offline)

    @cached_property
    def _sanitizer(self) -> Sanitizer:
        return Sanitizer(self.settings.values.sanitizer, self.redact.surely)
