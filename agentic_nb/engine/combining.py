"""The outcome of a whole `for_each`, from those of its items."""

from collections.abc import AsyncIterator, Callable, Container, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from typing import Any

from agentic_nb.engine.item_source import listed
from agentic_nb.errors import Severity, StepFailure
from agentic_nb.events.status import CANCELLED, FAILED, REJECTED, SUCCEEDED, WAITING
from agentic_nb.events.values import Decision, Outcome
from agentic_nb.spec import frames
from agentic_nb.spec.definition import ModelAction, Step, WorkflowAction


def combined(step: Step, source: Any, outcomes: list[Outcome]) -> Outcome:
    setback = _setback(step, outcomes) or next((o for o in outcomes if o.ends_sample), None)
    decisions = [o.decision if isinstance(o.decision, Decision) else None for o in outcomes]
    decision = decisions if step.guards_dependents or any(decisions) else None
    if setback and not (setback.status is REJECTED and step.continues_on_error):
        return replace(setback, decision=decision)
    result: Any = [outcome.result for outcome in outcomes]
    outputs = _columns(step, [outcome.outputs for outcome in outcomes])
    has_salvage = any(outcome.salvage for outcome in outcomes)
    added = outputs or {step.name: result}
    make_table: Callable[[], Any] = cache(partial(_rows, source, added))
    if frames.is_frame(source):
        refuse_overwrite(source.columns, added)
        result = frames.with_columns(source, added)
        make_table = partial(_itself, result)
    return replace(
        setback or Outcome(SUCCEEDED),
        result=result,
        outputs=outputs,
        make_table=make_table,
        salvage=_columns(step, [o.best_effort for o in outcomes]) if has_salvage else None,
        inner=[o.inner for o in outcomes] if isinstance(step.action, WorkflowAction) else None,
        decision=decision,
        exhausted=any(outcome.exhausted for outcome in outcomes),
        model=_models(outcomes) if isinstance(step.action, ModelAction) else None,
    )


def _itself(frame: Any) -> Any:
    return frame


def _rows(source: Any, added: Mapping[str, list[Any]]) -> list[dict[Any, Any]]:
    if isinstance(source, Iterator | AsyncIterator):
        raise StepFailure("A generator's items are not kept, so it has no `table`. Give a list.")
    count = len(next(iter(added.values())))  # Fewer than the source's, in a sample.
    items = islice(listed(source), count)
    rows = [dict(item) if isinstance(item, Mapping) else {"item": item} for item in items]
    refuse_overwrite({name for row in rows for name in row}, added)
    return [row | {name: cells[n] for name, cells in added.items()} for n, row in enumerate(rows)]


def _models(outcomes: list[Outcome]) -> list[str | None]:
    return [outcome.model if isinstance(outcome.model, str) else None for outcome in outcomes]


def _setback(step: Step, outcomes: list[Outcome]) -> Outcome | None:
    """The item that keeps the whole step from succeeding, if there is one."""
    if fatal := next((o for o in outcomes if o.severity is Severity.FATAL), None):
        done = sum(outcome.status is SUCCEEDED for outcome in outcomes)
        reason = f"Stopped with {done:,} of {len(outcomes):,} items done. {fatal.error}"
        return Outcome(fatal.status, error=reason, severity=Severity.FATAL)
    tolerant = step.continues_on_error and not step.guards_dependents
    order = (FAILED, WAITING, REJECTED) if step.continues_on_error else (FAILED, REJECTED, WAITING)
    for status in (CANCELLED, WAITING) if tolerant else (CANCELLED, *order):
        found = [index for index, outcome in enumerate(outcomes) if outcome.status is status]
        if found:
            first = outcomes[found[0]]
            others = f" (and {len(found) - 1} more)" if len(found) > 1 else ""
            error = f"Item {found[0]}{others}: {first.error}" if first.error else None
            return Outcome(status, error=error, traceback=first.traceback, severity=first.severity)
    return None


class _NullColumns(dict[str, list[None]]):
    """Where no item gave a result and none is declared, any field is a list of nulls."""

    def __init__(self, length: int) -> None:
        self._length = length

    def __contains__(self, name: object) -> bool:
        return True

    def __missing__(self, name: str) -> list[None]:
        return [None] * self._length


def _columns(step: Step, rows: list[Mapping[str, Any] | None]) -> Mapping[str, list[Any]]:
    given = [row for row in rows if row is not None]
    if not given and not step.outputs:
        return _NullColumns(len(rows))
    names = step.outputs or dict.fromkeys(name for row in given for name in row)
    return {name: [(row or {}).get(name) for row in rows] for name in names}


def refuse_overwrite(columns: Container[Any], added: Iterable[str]) -> None:
    if taken := [str(name) for name in added if name in columns]:
        raise StepFailure(
            f"The table already has a column named {', '.join(taken)}. "
            "Give the output another name, or declare only the new ones under `outputs`."
        )
