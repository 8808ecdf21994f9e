"""`route:` splits a goal into subtasks, and runs them as a graph inside the step."""

from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import replace
from typing import Any

from agentic_nb.agents.descriptions import first_paragraph
from agentic_nb.agents.escalation import Escalation, handoff_of_failures
from agentic_nb.agents.keywords import Matcher
from agentic_nb.agents.planning import SUBTASKS, planner_step
from agentic_nb.engine.call import Call, Runner
from agentic_nb.engine.executor import Executor
from agentic_nb.engine.sampling import stopped_before
from agentic_nb.errors import Invalid, Severity
from agentic_nb.events.kinds import Routed
from agentic_nb.events.status import FAILED, REJECTED, SKIPPED, SUCCEEDED
from agentic_nb.events.values import Outcome, Subtask
from agentic_nb.spec import plans
from agentic_nb.spec.actions import ROUTE_OUTPUTS
from agentic_nb.spec.assignments import CRITICISM, Signature
from agentic_nb.spec.definition import ModelAction, RouteAction, Step, WorkflowAction
from agentic_nb.spec.outputs import outputs_of
from agentic_nb.spec.text import shorten, without_middle
from agentic_nb.steps.function_agent import FunctionAgentRunner

_KEPT_CHARACTERS = 5000  # Of a task, in the run's history.
_LISTED_FAILURES = 5


class RouteRunner(Runner):
    def __init__(
        self,
        step: Step,
        action: RouteAction,
        runner_for: Callable[[Step], Runner],
        escalate: Escalation,
    ) -> None:
        self._action = action
        self._escalate = escalate
        runners = {name: runner_for(member) for name, member in action.members.items()}
        self._members = {name: _Member(runner) for name, runner in runners.items()}
        team = {name: _described(action.members[name], runners[name], step) for name in action.team}
        self._matcher = Matcher({name: about for name, (about, _) in team.items()})
        self._planner: tuple[Step, Runner] | None = None
        if isinstance(action.splits, ModelAction):
            briefing = {name: f"{about} {form}".strip() for name, (about, form) in team.items()}
            planner = planner_step(step, action, action.splits, briefing, self._matcher)
            self._planner = planner, runner_for(planner)
        self.holds_slot = all(runner.holds_slot for runner in runners.values())

    def columns(self, step: Step) -> Collection[str]:
        return step.outputs or ROUTE_OUTPUTS

    async def run(self, call: Call) -> Outcome:
        action, execution = self._action, call.execution
        if self._planner:
            planned = await self._planner[1].run(replace(call, step=self._planner[0]))
            if planned.status is not SUCCEEDED:
                return planned
        entries = action.splits(call) if callable(action.splits) else planned.result[SUBTASKS]
        plan = plans.read_plan(entries, action, self._matcher.best_or_first)
        if any(execution.redact(subtask.name) != subtask.name for subtask in plan):
            raise Invalid("has a secret in the name of a subtask.", "Name it otherwise.")
        shown = [_without_secrets(subtask, execution.redact) for subtask in plan]
        execution.emit(Routed(call.path, call.index, tuple(shown)))
        shared = call.read_inputs() | (
            {CRITICISM: call.feedback.criticism} if call.feedback else {}
        )
        assert execution.definition
        graph = plans.plan_graph(shown, action, execution.definition.max_concurrency)
        agents = {name: agent for subtask in plan for name, agent in plans.tries(subtask).items()}
        runners = {name: self._members[agent] for name, agent in agents.items()}
        ended = await Executor.inside(call, graph, runners, dict(plans.briefs(plan, shared))).run()
        if ended.ends_sample:
            return stopped_before("a subtask")
        if ended.status is not SUCCEEDED:
            return replace(ended, result=None, outputs=None, inner=None)
        if rejected := next((o for o in ended.inner.values() if o.status is REJECTED), None):
            return Outcome(REJECTED, error=rejected.error, severity=rejected.severity)
        return await self._conclude(call, list(plan), ended.inner)

    async def _conclude(
        self, call: Call, subtasks: list[Subtask], outcomes: Mapping[str, Outcome]
    ) -> Outcome:
        done = {each.name: name for each in subtasks if (name := plans.success_of(each, outcomes))}
        results = {name: outcomes[step].result for name, step in done.items()}
        rows = []
        failures: list[Outcome] = []
        for subtask in subtasks:
            tried = {a: outcomes[n] for n, a in plans.tries(subtask).items()}
            tried = {agent: o for agent, o in tried.items() if o.status is not SKIPPED}
            rows.append(_row(subtask, tried, outcomes[subtask.name]))
            if tried and subtask.name not in done:
                failures += tried.values()
                salvage = next(filter(None, (o.salvage for o in tried.values())), None)
                so_far = results | ({subtask.name: salvage} if salvage else {})
                path = f"{call.item_path}/{subtask.name}"
                await self._escalate(call, handoff_of_failures(path, subtask.task, tried, so_far))
        word = "completed" if len(done) == len(subtasks) else "partial" if done else "failed"
        whole = {"outcome": word, "results": results, SUBTASKS: rows}
        if done:
            return Outcome(SUCCEEDED, whole, outputs_of(call.step.outputs, whole))
        failed = [f'"{row["name"]}": {row["error"]}' for row in rows if row["status"] == FAILED]
        return Outcome(
            FAILED,
            error=f"No subtask was done. {' '.join(failed[:_LISTED_FAILURES])}".strip(),
            traceback=next(filter(None, (outcome.traceback for outcome in failures)), None),
            severity=min((outcome.severity for outcome in failures), default=Severity.PASSING),
            salvage=whole,
        )


class _Member(Runner):
    """An agent's runner, which also says why a subtask of it was skipped."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self.holds_slot = runner.holds_slot

    def run(self, call: Call) -> Awaitable[Outcome]:
        return self._runner.run(call)

    def harm_in_sample(self, step: Step, is_below: bool) -> str | None:
        return self._runner.harm_in_sample(step, is_below)

    def bypass(self, call: Call, condition: bool | None) -> Outcome:
        return Outcome(SKIPPED, reason=plans.why_not(call))


def _described(member: Step, runner: Runner, route: Step) -> tuple[str, str]:
    """What it does, and the form that its task must have, if any."""
    action = member.action
    if isinstance(action, ModelAction):
        return first_paragraph(action.persona.text if action.persona else ""), ""
    if isinstance(action, WorkflowAction):
        about, signature = action.child.description, Signature.of_workflow(action.child)
    else:
        assert isinstance(runner, FunctionAgentRunner)
        about, signature = runner.typed.description, runner.signature
    missing = signature.missing(route.input_names)
    takes_text = not missing or signature.task_parameter(route.input_names)
    free = [name for name in signature.parameters if name not in route.input_names]
    form = f"Its task {'may' if takes_text else 'must'} be a JSON object with: {', '.join(free)}."
    form = "" if takes_text and len(free) < 2 else form
    return first_paragraph(about), form


def _without_secrets(subtask: Subtask, redact: Callable[[str], str]) -> Subtask:
    return replace(subtask, task=without_middle(redact(subtask.task), _KEPT_CHARACTERS))


def _row(subtask: Subtask, tried: Mapping[str, Outcome], first: Outcome) -> dict[str, Any]:
    agent, last = next(reversed(list(tried.items())), (None, first))
    return {
        "name": subtask.name,
        "task": subtask.task,
        "depends_on": list(subtask.needs),
        "agent": agent,
        "tried": list(tried),
        "status": str(last.status),
        "error": (last.error or last.reason) and shorten(last.error or last.reason or "", 1000),
    }
