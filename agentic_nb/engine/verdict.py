"""How a graph ended, from how its steps did."""

from collections.abc import Callable

from agentic_nb.errors import Invalid, Severity, StepFailure
from agentic_nb.events.status import CANCELLED, FAILED, PENDING, REJECTED, SUCCEEDED, WAITING
from agentic_nb.events.values import Outcome
from agentic_nb.spec.definition import Definition
from agentic_nb.spec.scope import Missing, Scope

_VERBS = {
    FAILED: "failed",
    REJECTED: "was rejected",
    WAITING: "is waiting",
    CANCELLED: "was cancelled",
}
_LISTED_STEPS = 10


def verdict(
    definition: Definition, scope: Scope, stopped_by: Outcome | None, redact: Callable[[str], str]
) -> Outcome:
    """A graph that did not succeed still gives the outputs that it can, with null for the rest."""
    setbacks = {
        name: outcome
        for name, outcome in scope.steps.items()
        if outcome.status is not SUCCEEDED
        and outcome.status in _VERBS
        and not (outcome.status in (FAILED, REJECTED) and definition.steps[name].tolerates(outcome))
    }
    ending = _ending(setbacks, stopped_by)
    if len(scope.steps) < len(definition.steps):
        scope.steps = dict.fromkeys(definition.steps, Outcome(PENDING)) | dict(scope.steps)
        if ending.status is SUCCEEDED:
            ending = Outcome(FAILED, error="Some steps could never start.")
    is_cut_short = any(outcome.ends_sample for outcome in scope.steps.values())
    outputs = dict.fromkeys(definition.outputs)
    for name, output in definition.outputs.items():
        try:
            outputs[name] = output.evaluate(scope)
        except (StepFailure, Invalid) as error:
            is_expected = is_cut_short or (output.optional and isinstance(error, Missing))
            if ending.status is SUCCEEDED and not is_expected:
                ending = Outcome(FAILED, error=redact(f'The output "{name}" failed: {error}'))
    ending.result = ending.outputs = outputs
    ending.ends_sample, ending.inner = is_cut_short, scope.steps
    return ending


def _ending(setbacks: dict[str, Outcome], stopped_by: Outcome | None) -> Outcome:
    statuses = {outcome.status for outcome in setbacks.values()}
    status = next((status for status in _VERBS if status in statuses), SUCCEEDED)
    lines = [
        f'Step "{name}" {_VERBS[outcome.status]}. {outcome.error}'
        for name, outcome in setbacks.items()
        if outcome.error
    ]
    if len(lines) > _LISTED_STEPS:
        lines[_LISTED_STEPS:] = [f"… and {len(lines) - _LISTED_STEPS} more."]
    if stopped_by:
        status, reason = stopped_by.status, stopped_by.error or "The run was cancelled."
        lines = lines if any(reason in line for line in lines) else [reason, *lines]
    traceback = next((o.traceback for o in setbacks.values() if o.traceback), None)
    causes = [stopped_by] if stopped_by else setbacks.values()
    severity = max((cause.severity for cause in causes), default=Severity.PASSING)
    return Outcome(status, error="\n".join(lines) or None, traceback=traceback, severity=severity)
