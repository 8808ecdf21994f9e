"""`verify` checks a step's result before anything reads it, and has it corrected if need be."""

from collections import ChainMap
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from agentic_nb.agents.escalation import Escalation, handoff_of_criticism
from agentic_nb.effects.asking import Halted
from agentic_nb.effects.cache import Cache
from agentic_nb.engine.call import Call, Feedback, Runner
from agentic_nb.engine.executor import Executor
from agentic_nb.engine.repeats import keep_round, pause
from agentic_nb.engine.sampling import stopped_before
from agentic_nb.errors import Severity, StepFailure
from agentic_nb.events.kinds import Checked
from agentic_nb.events.status import FAILED, SUCCEEDED
from agentic_nb.events.values import Outcome
from agentic_nb.spec.assignments import CRITICISM, RESULT
from agentic_nb.spec.definition import CHECK, AssertAction, ModelAction, RouteAction, Step, Verify
from agentic_nb.spec.text import fields_of, shorten, to_text, without_middle
from agentic_nb.spec.value_types import type_of

_LONGEST_CRITICISM = 10_000


class VerifyingRunner(Runner):
    def __init__(
        self, runner: Runner, checker: Runner | None, cache: Cache, escalate: Escalation
    ) -> None:
        self._runner = runner
        self._checker = checker
        self._cache = cache
        self._escalate = escalate
        self.holds_slot = runner.holds_slot
        self.applies_own_timeout = runner.applies_own_timeout

    def harm_in_sample(self, step: Step, is_below: bool) -> str | None:
        return self._runner.harm_in_sample(step, is_below)

    def columns(self, step: Step) -> Collection[str]:
        return self._runner.columns(step)

    def bypass(self, call: Call, condition: bool | None) -> Outcome | None:
        return self._runner.bypass(call, condition)

    async def run(self, call: Call) -> Outcome:
        assert call.step.verify
        self._cache.on_trial[call.item_path] = []
        try:
            return await self._until_it_passes(call, call.step.verify)
        except Halted as halted:
            return halted.outcome
        finally:
            call.feedback = None
            del self._cache.on_trial[call.item_path]

    async def _until_it_passes(self, call: Call, verify: Verify) -> Outcome:
        for corrections in range(verify.max_rounds + 1):
            await pause(call)
            outcome = await self._runner.run(call)
            if outcome.status is not SUCCEEDED:
                return outcome
            criticism = await self._criticism(call, verify, outcome)
            if criticism is not None:
                criticism = without_middle(call.execution.redact(criticism), _LONGEST_CRITICISM)
            call.execution.emit(Checked(call.path, call.index, corrections, criticism))
            if criticism is None:
                return outcome
            await keep_round(call, outcome)
            call.feedback = Feedback(corrections + 1, outcome.result, criticism)
        for key in self._cache.on_trial[call.item_path]:  # Or the next run would fail alike.
            self._cache.put(key, None)
        assert criticism is not None
        agent, task = _doer(call.step), _task(call)
        handoff = handoff_of_criticism(call.item_path, task, agent, criticism, outcome.result)
        await self._escalate(call, handoff)
        tries = f" after {corrections} correction{'s' * (corrections > 1)}" * bool(corrections)
        error = f"It failed verification{tries}: {criticism}"
        return Outcome(FAILED, error=error, severity=Severity.FINAL)

    async def _criticism(self, call: Call, verify: Verify, outcome: Outcome) -> str | None:
        """None if it passes. A check that breaks raises `Halted`: it has passed nothing."""
        steps: Any = ChainMap({call.step.name: outcome}, call.steps)  # type: ignore[arg-type]
        after = replace(call, steps=steps)
        if isinstance(verify.check, AssertAction):
            return None if verify.check.condition(after) else str(verify.check.message(after))
        assert self._checker
        inputs = {
            "task": _task(call),
            "criteria": verify.criteria(after),
            "inputs": call.step.inputs(call) | verify.inputs(after),
            "outputs": outcome.outputs or {},
            RESULT: outcome.result,
        }
        ended = await Executor.inside(call, verify.check, {CHECK: self._checker}, inputs).run()
        if ended.ends_sample:
            raise Halted(stopped_before("its check"))
        if ended.status is not SUCCEEDED:
            error = (ended.error or "").replace(f'Step "{CHECK}"', "Its check", 1)
            raise Halted(replace(ended, result=None, outputs=None, error=error, inner=None))
        return _as_criticism(ended.inner[CHECK].result)


def _as_criticism(verdict: Any) -> str | None:
    fields = fields_of(verdict)
    if fields is not None and "passed" in fields:
        passed, words = fields["passed"], fields.get(CRITICISM)
    elif isinstance(verdict, tuple | list) and len(verdict) == 2 and isinstance(verdict[1], str):
        passed, words = verdict
    else:
        passed, words = (False, verdict) if verdict and isinstance(verdict, str) else (verdict, "")
    if type_of(passed) != "boolean":
        raise StepFailure(
            f"Its check gave {shorten(repr(passed), 60)}. Return True if it passes, also after "
            "asserts. Else return False, the criticism as text, or {passed, criticism}.",
            Severity.FINAL,
        )
    return None if passed else to_text(words or "The check did not say why.")


def _task(call: Call) -> str:
    action = call.step.action
    assignment = getattr(action, "assignment", None)
    if isinstance(action, ModelAction | RouteAction):
        return str((action.task if isinstance(action, ModelAction) else action.goal)(call))
    return str(assignment.task(call)) if assignment and assignment.task else call.step.description


def _doer(step: Step) -> str:
    assignment = getattr(step.action, "assignment", None)
    return str(assignment.agent if assignment else getattr(step.action, "role", None) or step.name)
