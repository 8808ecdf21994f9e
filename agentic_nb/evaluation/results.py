"""`Evaluation`: the scores of a workflow and its variants, as figures and as DataFrames."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from agentic_nb.errors import PlainError, suggest
from agentic_nb.evaluation.cases import Cases
from agentic_nb.evaluation.classification import Confusion
from agentic_nb.evaluation.grading import Grading
from agentic_nb.evaluation.options import refuse
from agentic_nb.evaluation.scored import Scored, column_for
from agentic_nb.evaluation.thresholds import StoredBaseline, refuse_to_store
from agentic_nb.evaluation.trials import Trial
from agentic_nb.events.values import Usage
from agentic_nb.runtime.run import Run
from agentic_nb.spec import frames
from agentic_nb.store.files import write_whole

Row = dict[str, Any]


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation:
    variants: Mapping[str, Scored]  # The baseline first.
    dataset: Cases
    run: Run  # Of the cases.
    judging: Run | None
    notices: list[str]
    breaches: list[str]  # The thresholds that it missed.
    case_keys: Callable[[], Sequence[str]]
    thresholds: str = ""  # What it was held to, in words.

    @property
    def score(self) -> float:
        """The baseline's, from 0 to 1."""
        return self.variant().score

    @property
    def grade(self) -> str | None:
        """The baseline's. None without an `evaluation` block, or with placeholder replies."""
        grading = self.variant().grading
        return grading.grade if grading else None

    @property
    def usage(self) -> Usage:
        """What was really spent, on judges too."""
        return self.run.usage + (self.judging.usage if self.judging else Usage())

    @property
    def summary(self) -> Any:
        """A row for each variant."""
        return _frame(self.summary_rows(), "variant")

    @property
    def cases(self) -> Any:
        """A row for each case, variant and repeat."""
        return _frame(list(self._case_rows()))

    @property
    def criteria(self) -> Any:
        return _frame(self.graded("criterion"), "criterion")

    @property
    def dimensions(self) -> Any:
        return _frame(self.graded("dimension"), "dimension")

    @property
    def steps(self) -> Any:
        return _frame(self.graded("step"), "step")

    def fixed(self, variant: str | None = None) -> Any:
        """The cases in which a variant scores higher than the baseline."""
        return self._moved(variant, +1)

    def broken(self, variant: str | None = None) -> Any:
        return self._moved(variant, -1)

    def confusion(self, variant: str | None = None, scorer: str | None = None) -> Any:
        """A row for each expected label, and a column for each answer."""
        found = self._confusion(variant, scorer)
        matrix = found.matrix()
        key = column_for("expected", matrix, "labels")
        return _indexed(frames.new_frame({key: found.labels, **matrix}), key)

    def labels(self, variant: str | None = None, scorer: str | None = None) -> Any:
        """Each label's precision, recall, F1 and support."""
        return _frame(self._confusion(variant, scorer).by_label(), "label")

    def check(self) -> Self:
        """This evaluation if it met its thresholds. Otherwise raises `EvaluationFailed`."""
        if self.breaches:
            raise EvaluationFailed(self)
        return self

    def save(self, path: str | os.PathLike[str], variant: str | None = None) -> None:
        """Stores each case's score, for later evaluations to be held `against`."""
        refuse_to_store(file := Path(path).expanduser(), self.dataset.is_sample)
        stored = StoredBaseline.of(self.variant(variant), self.case_keys())
        write_whole(file, stored.model_dump_json(indent=1) + "\n")

    def variant(self, name: str | None = None) -> Scored:
        if name is not None and name not in self.variants:
            refuse(f'There is no variant "{name}".', suggest(name, self.variants))
        return self.variants[name or next(iter(self.variants))]

    def headlines(self) -> dict[str, str]:
        return {name: scored.headline for name, scored in self.variants.items()}

    def verdict(self) -> list[str]:
        """A line for each threshold that it missed, else one for all that it met."""
        met = [f"✓ It reaches {self.thresholds}."] if self.thresholds else []
        return [f"✕ {breach}" for breach in self.breaches] or met

    def remarks(self) -> list[str]:
        return [*self.verdict(), *self.notices]

    def summary_rows(self) -> list[Row]:
        rows = [scored.figures for scored in self.variants.values()]
        return [dict.fromkeys(rows[-1]) | row for row in rows]

    def graded(self, what: str) -> list[Row]:
        """Points out of 100 for each criterion, dimension or step, with a column per variant."""
        rows: dict[str, Row] = {}
        for scored in self.variants.values():
            if (grading := scored.grading) is None:
                remedy = "Give the workflow an `evaluation` block, and leave `rubric` on."
                refuse("This evaluation has no criteria.", remedy)
            points: Mapping[str, float | None] = grading.criteria
            if what != "criterion":
                steps = scored.variant.definition.steps
                points = grading.steps(steps) if what == "step" else grading.dimensions
            for name, value in points.items():
                rows.setdefault(name, {what: name})[column_for(scored.name, {what: 0})] = value
        return list(rows.values())

    def moved_rows(self, scored: Scored, direction: int) -> list[Row]:
        assert scored.baseline
        return [self._change(scored.baseline, scored, case) for case in scored.moved(direction)]

    def worst_rows(self) -> list[Row]:
        """The baseline's trials that are short of full marks."""
        scored = self.variant()
        short = [(score, n) for n, score in enumerate(scored.trial_scores) if score < 1]
        rows = []
        for score, number in sorted(short):
            trial = scored.trials[number]
            row = {"case": self.dataset.labels[trial.case], "score": score}
            rows.append(row | self._given(trial.case, row) | _answer("outputs", trial))
        return rows

    def as_data(self) -> dict[str, Any]:
        has_rubric = self.variant().grading is not None
        graded = {"criteria": "criterion", "dimensions": "dimension", "steps": "step"}
        data = {
            "id": self.run.id,
            "status": "failed" if self.breaches else "succeeded",
            "breaches": self.breaches,
            "notices": self.notices,
            "summary": self.summary_rows(),
            **{name: self.graded(what) for name, what in graded.items() if has_rubric},
            "cases": list(self._case_rows()),
            "usage": self.usage.as_data(),
        }
        return dict(self.run.subject.data(data))

    def __repr__(self) -> str:
        from agentic_nb.evaluation.showing import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from agentic_nb.evaluation.showing import as_html

        return as_html(self)

    def _case_rows(self) -> Iterator[Row]:
        for scored in self.variants.values():
            for trial, score in zip(scored.trials, scored.trial_scores, strict=True):
                row = {
                    "variant": scored.name,
                    "case": self.dataset.labels[trial.case],
                    "repeat": trial.repeat,
                    "score": score,
                    "error": trial.error,
                    "cost": trial.usage.cost,
                    "seconds": trial.seconds,
                }
                if scored.rubric:
                    row["grade"] = Grading(scored.rubric, [trial], scored.is_placeholder).grade
                outputs = dict.fromkeys(scored.variant.definition.outputs) | dict(trial.outputs)
                yield row | {
                    **self._given(trial.case, row),
                    **_prefixed("outputs", outputs),
                    **_prefixed("scores", trial.scores),
                    **_prefixed("notes", trial.notes),
                }

    def _change(self, baseline: Scored, scored: Scored, case: int) -> Row:
        row: Row = {"case": self.dataset.labels[case]}
        scores = {
            "score_before": baseline.case_scores[case],
            "score_after": scored.case_scores[case],
        }
        row |= self._given(case, row | scores)
        for when, side in (("before", baseline), ("after", scored)):
            row |= _answer(when, side.trials[case])
        return row | scores

    def _given(self, case: int, taken: Row) -> Row:
        cells = self.dataset.rows[case].items()
        return {column_for(column, taken, "dataset"): cell for column, cell in cells}

    def _moved(self, variant: str | None, direction: int) -> Any:
        others = list(self.variants)[1:]
        name = variant or (others[0] if len(others) == 1 else None)
        if name not in others:
            refuse(
                "Name a variant other than the baseline.", suggest(name, others, "Give `variants`.")
            )
        scored = self.variant(name)
        rows = self.moved_rows(scored, direction)
        return _frame(rows, "case", rows or [self._change(self.variant(), scored, 0)])

    def _confusion(self, variant: str | None, scorer: str | None) -> Confusion:
        found = self.variant(variant).confusions
        name = scorer or (next(iter(found)) if len(found) == 1 else "")
        if name not in found:
            remedy = suggest(name, found) or 'Evaluate with scorers=["classification"].'
            refuse("This needs one classification scorer.", remedy)
        return found[name]


class EvaluationFailed(PlainError):
    """An evaluation missed a threshold. Its scores are on `evaluation`."""

    def __init__(self, evaluation: Evaluation) -> None:
        super().__init__("\n".join(evaluation.breaches))
        self.evaluation = evaluation

    def _render_traceback_(self) -> list[str]:
        """A headless log has nothing else to show the scores."""
        return [*super()._render_traceback_(), "", repr(self.evaluation)]


def _prefixed(prefix: str, values: Mapping[str, Any]) -> Row:
    return {f"{prefix}.{name}": value for name, value in values.items()}


def _answer(prefix: str, trial: Trial) -> Row:
    return _prefixed(prefix, {"error": trial.error} if trial.error else trial.outputs)


def _frame(rows: list[Row], index: str | None = None, like: Iterable[Row] = ()) -> Any:
    names = dict.fromkeys(name for row in like or rows for name in row)
    frame = frames.new_frame({name: [row.get(name) for row in rows] for name in names})
    return _indexed(frame, index) if index else frame


def _indexed(frame: Any, column: str) -> Any:
    return frame.set_index(column) if hasattr(frame, "set_index") else frame
