"""`diff`: what is different between two runs, or between the runs of two notebooks."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from agentic_nb.commands.naming import Named, runs_named
from agentic_nb.events.step_state import Progress
from agentic_nb.printing import printable
from agentic_nb.runtime import history
from agentic_nb.runtime.run import Run
from agentic_nb.spec import frames
from agentic_nb.spec.text import quantity
from agentic_nb.store.values import loss_of
from agentic_nb.views import captions
from agentic_nb.views.differences import ABSENT, Change, changes, lines_of

_SHOWN = {"steps": 5}  # Changes, of each value. Those of steps mostly show again in the outputs.
_SHOWN_OTHERWISE = 20
_SHOWN_STEPS = 20


@dataclass(frozen=True, slots=True)
class Comparison:
    a: Run | None
    b: Run | None
    changes: list[Change]
    doubts: list[str]  # What could not be compared in full.

    def as_data(self) -> dict[str, Any]:
        sides = {"a": self.a, "b": self.b}
        return {side: run and _about(run) for side, run in sides.items()} | {
            "changes": [change.as_data() for change in self.changes],
            "doubts": self.doubts,
        }

    def lines(self) -> Iterator[str]:
        a, b = self.a, self.b
        yield from (f"{side}: {_title(run)}" for side, run in (("A", a), ("B", b)))
        if not (a and b):
            return
        for section, found in groupby(self.changes, lambda change: change.section):
            yield f"\n{section.capitalize()}"
            for name, of_one in groupby(found, lambda change: change.name):
                yield from lines_of(name, list(of_one), _SHOWN.get(section, _SHOWN_OTHERWISE))
        if not self.differs:
            same = (
                "All that could be compared is"
                if self.doubts
                else "The definition, inputs and results are"
            )
            yield f"\n{same} the same."
        yield from (f"Not compared in full: {doubt}." for doubt in self.doubts)
        yield "\nCost and time"
        shared = [name for name in b.steps if name in a.steps]
        shared.sort(key=lambda n: -abs((a.steps[n].seconds or 0) - (b.steps[n].seconds or 0)))
        pairs = [(name, a.steps[name], b.steps[name]) for name in shared[:_SHOWN_STEPS]]
        width = max(len(name) for name in ("in all", *shared[:_SHOWN_STEPS]))
        for name, before, after in [("in all", a.state, b.state), *pairs]:
            yield f"  {name:{width}}  {_spend(before)}  →  {_spend(after)}"

    @property
    def differs(self) -> bool:
        """Two runs that can't be compared are never taken for the same."""
        has_data = all(run and run.state.has_data for run in (self.a, self.b))
        return not has_data or any(c.section != "packages" for c in self.changes)


class Diff(list[Comparison]):
    """One for each pair of runs."""

    @property
    def differs(self) -> bool:
        """In definition, inputs or results. Cost, time and package versions don't count."""
        return any(comparison.differs for comparison in self)

    @property
    def changes(self) -> list[Change]:
        return [change for comparison in self for change in comparison.changes]

    def as_data(self) -> dict[str, Any]:
        return {"differs": self.differs, "runs": [comparison.as_data() for comparison in self]}

    def to_frame(self) -> Any:
        rows = [change.as_data() for change in self.changes]
        return frames.new_frame({name: [row[name] for row in rows] for name in Change.COLUMNS})

    def __repr__(self) -> str:
        return printable("\n\n".join("\n".join(comparison.lines()) for comparison in self))


def diff(a: Named, b: Named) -> Diff:
    """Each is a `Run`, a stored run's id or name, a notebook or a JSON export."""
    before, after = runs_named(a), runs_named(b)
    if len(before) == len(after) == 1:
        return Diff([_compare(before[0], after[0])])
    old, new = _by_turn(before), _by_turn(after)
    return Diff(_compare(old.get(turn), new.get(turn)) for turn in old | new)


def _by_turn(runs: list[Run]) -> dict[tuple[str, int], Run]:
    """A workflow's last run pairs with its last, and so on backwards."""
    left, turns = Counter(run.name for run in runs), {}
    for run in runs:
        left[run.name] -= 1
        turns[run.name, left[run.name]] = run
    return turns


def _compare(a: Run | None, b: Run | None) -> Comparison:
    if not (a and b):
        return Comparison(a, b, [], [])
    has_data = a.state.has_data and b.state.has_data
    sides = {
        "definition": (_definition(a), _definition(b)),
        "inputs": _inputs(a, b) if has_data else ({}, {}),
        **_results(a, b, has_data),
        "packages": [{n: run.packages[n] for n in a.packages if n in b.packages} for run in (a, b)],
    }
    losses = {**a.state.inexact, **b.state.inexact}
    doubts = [f'"{name}", because {loss}' for name, loss in losses.items()]
    return Comparison(
        a, b, _changes(sides), doubts if has_data else ["a record has only the picture"]
    )


def result_changes(a: Run, b: Run) -> list[Change]:
    """Whichever models answered."""
    found = _changes(_results(a, b, has_data=True))
    return [c for c in found if c.section != "steps" or not c.name.endswith(".model")]


def _results(a: Run, b: Run, has_data: bool) -> dict[str, Any]:
    return {
        "outputs": (_outputs(a, has_data), _outputs(b, has_data)),
        "steps": (_steps(a, has_data), _steps(b, has_data)),
    }


def _changes(sides: Mapping[str, Any]) -> list[Change]:
    return [
        change
        for section, (old, new) in sides.items()
        for name in {**old, **new}
        for change in changes(section, name, old.get(name, ABSENT), new.get(name, ABSENT))
    ]


def _definition(run: Run) -> Mapping[str, Any]:
    snapshot = history.snapshot_of(history.last_description(run.history()), run.values, {})
    return snapshot.outline()


def _inputs(a: Run, b: Run) -> tuple[dict[str, Any], dict[str, Any]]:
    """One that either run has only as a hash is compared as that."""
    old, new = (history.last_description(run.history()).inputs for run in (a, b))
    hashed = {name for side in (old, new) for name in side if loss_of(side[name].packed)}

    def of(run: Run, stored: Mapping[str, Any]) -> dict[str, Any]:
        return {
            name: f"hash {given.digest}" if name in hashed else run.subject.data(run.inputs[name])
            for name, given in stored.items()
            if given.digest
        }

    return of(a, old), of(b, new)


def _outputs(run: Run, has_data: bool) -> dict[str, Any]:
    return {"(status)": str(run.status)} | (run.subject.data(run.outputs) if has_data else {})


def _steps(run: Run, has_data: bool) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, step in run.steps.items():
        models = sorted(step.log.answers) if step.log else []
        found |= {f"{name}.status": str(step.status), f"{name}.model": ", ".join(models)}
        if has_data:
            found |= {f"{name}.error": step.error, f"{name}.result": run.subject.data(step.result)}
    return found


def _title(run: Run | None) -> str:
    return f"{run.name} · {captions.run_summary(run.subject)}" if run else "no such run"


def _spend(part: Progress) -> str:
    count = part.usage.calls
    calls = f"{quantity(count, 'calls')}, {captions.cost(part.usage)}" if count else ""
    notes = [captions.duration(part.seconds) or "not run", calls, *captions.reuse_notes(part)]
    return ", ".join(filter(None, notes))


def _about(run: Run) -> dict[str, Any]:
    def spend(part: Progress) -> dict[str, Any]:
        return {"status": part.status, "seconds": part.seconds, "usage": part.usage.as_data()}

    steps = {name: spend(step) for name, step in run.steps.items()}
    return {"id": run.id, "name": run.name, **spend(run.state), "steps": steps}
