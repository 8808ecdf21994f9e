"""A workflow's `evaluation` block: from marks on its criteria to points and a grade."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any

from agentic_nb.evaluation.options import GRADES, refuse
from agentic_nb.evaluation.scorers import Scorer, ScorerReader
from agentic_nb.evaluation.trials import Trial
from agentic_nb.events.status import SKIPPED, SUCCEEDED
from agentic_nb.events.step_state import StepState
from agentic_nb.spec.rubric import DIMENSIONS, Criterion, Rubric

_LOWEST_POINTS = (90, 80, 70, 60, 0)


def scorer_for(criterion: Criterion, reader: ScorerReader) -> Scorer:
    spec: dict[str, Any]
    if criterion.scorer is None:
        about = criterion.definition or criterion.name.replace("_", " ")
        evidence = "; ".join(criterion.evidence_required)
        about += f"\nA good mark needs evidence of: {evidence}." if evidence else ""
        spec = {"rubric": about, "scale": criterion.scale}
    else:
        spec = reader.as_mapping(criterion.scorer)
    first, *others = reader.read(spec | {"name": criterion.name}, criterion.step)
    if others:
        message = f'The scorer of the criterion "{criterion.name}" could score several outputs.'
        refuse(message, "Give it an `output`.")
    return first


def efficiency(criterion: Criterion, trial: Trial) -> float:
    """The share of its work that was not done over, less for going past a time or a cost."""
    states = (
        [trial.steps[criterion.step]] if criterion.step in trial.steps else trial.steps.values()
    )
    work, waste = (sum(map(measure, states)) for measure in (_work, _waste))
    share = work / (work + waste) if work else 1.0
    if criterion.seconds and trial.seconds > criterion.seconds:
        share *= criterion.seconds / trial.seconds
    if criterion.usd and (cost := trial.usage.cost) is None:
        trial.notes[criterion.name] = "Its cost is unknown."
        return 0
    if criterion.usd and cost and cost > criterion.usd:
        share *= criterion.usd / cost
    return share


def _at_first_try(state: StepState) -> float:
    if state.status is not SUCCEEDED:
        return 0
    done, tries = state.items.counts[SUCCEEDED] if state.items else 1, _work(state) + _waste(state)
    return done / tries if tries else 1


def _work(state: StepState) -> int:
    return len(state.items.outcomes) if state.items else state.started is not None


def _waste(state: StepState) -> int:
    return state.retries + state.corrections


class Grading:
    """Of some trials together."""

    def __init__(self, rubric: Rubric, trials: Sequence[Trial], is_placeholder: bool) -> None:
        self.rubric = rubric
        self._trials = trials
        self.criteria = {
            c.name: 100 * fmean(t.scores[c.name] for t in trials) for c in rubric.criteria
        }
        self.points = self._weighted(rubric.criteria)
        self.below_floor = [
            c.name
            for c in rubric.criteria
            if round(self.criteria[c.name], 9) < round(100 * (c.critical_floor or 0), 9)
        ]
        rounded = round(self.points, 9)
        earned = next(
            g for g, least in zip(GRADES, _LOWEST_POINTS, strict=True) if rounded >= least
        )
        self.grade = None if is_placeholder else "F" if self.below_floor else earned
        self.passed = (
            self.grade is not None and not self.below_floor and rounded >= rubric.pass_mark
        )

    @property
    def dimensions(self) -> dict[str, float]:
        grouped = {d: [c for c in self.rubric.criteria if c.counts_under == d] for d in DIMENSIONS}
        return {name: self._weighted(criteria) for name, criteria in grouped.items() if criteria}

    def steps(self, names: Iterable[str]) -> Mapping[str, float | None]:
        return {name: self._step(name) for name in names}

    def _step(self, name: str) -> float | None:
        """How much of it succeeded at the first try, times the criteria that are about it."""
        own = [criterion.name for criterion in self.rubric.criteria if criterion.step == name]
        scores = []
        for trial in self._trials:
            state = trial.steps.get(name)
            if state and state.status is SKIPPED and not trial.error:
                continue
            marks = fmean(trial.scores[each] for each in own) if own else 1
            scores.append(marks * _at_first_try(state) if state else 0)
        return 100 * fmean(scores) if scores else None

    def _weighted(self, criteria: Sequence[Criterion]) -> float:
        weights = [self.rubric.weights[criterion.name] for criterion in criteria]
        points = [self.criteria[criterion.name] for criterion in criteria]
        return fmean(points, weights if any(weights) else None)
