"""One variant's figures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, median
from typing import Any

from agentic_nb.evaluation.classification import Confusion
from agentic_nb.evaluation.grading import Grading
from agentic_nb.evaluation.scorers import Scorer
from agentic_nb.evaluation.statistics import interval, paired_p_value
from agentic_nb.evaluation.trials import Trial
from agentic_nb.evaluation.variants import Variant
from agentic_nb.spec.rubric import Rubric
from agentic_nb.spec.text import to_text

_NOISE = 1e-9
_FEW_CASES = 10


@dataclass(frozen=True)
class Scored:
    variant: Variant
    trials: Sequence[Trial]  # All cases, then all again for each repeat.
    scorers: Mapping[str, Scorer]  # Those that make up the score. Without any, the rubric does.
    rubric: Rubric | None
    is_placeholder: bool
    baseline: "Scored | None"

    @property
    def name(self) -> str:
        return self.variant.name

    @cached_property
    def trial_scores(self) -> list[float]:
        weights = dict.fromkeys(self.scorers, 1.0) or (self.rubric.weights if self.rubric else {})
        total = sum(weights.values())
        return [sum([t.scores[n] * w for n, w in weights.items()]) / total for t in self.trials]

    @cached_property
    def case_scores(self) -> list[float]:
        count, scores = self.trials[-1].case + 1, self.trial_scores
        return scores if count == len(scores) else [fmean(scores[n::count]) for n in range(count)]

    @cached_property
    def score(self) -> float:
        return fmean(self.case_scores)

    @cached_property
    def grading(self) -> Grading | None:
        return Grading(self.rubric, self.trials, self.is_placeholder) if self.rubric else None

    @cached_property
    def confusions(self) -> dict[str, Confusion]:
        chosen = (s for s in self.scorers.values() if s.keys.type == "classification")
        return {scorer.name: Confusion(scorer, self.trials) for scorer in chosen}

    @property
    def only_answer(self) -> str | None:
        """If it is all that was ever given, and not always right. A score alone would hide that."""
        answered = [trial for trial in self.trials if not trial.error]
        if len({trial.case for trial in answered}) < _FEW_CASES or self.score == 1:
            return None
        answers = (to_text(trial.outputs) for trial in answered)
        first = next(answers)
        return first if all(answer == first for answer in answers) else None

    @property
    def has_earlier_times(self) -> bool:
        """Reused replies bring their times with them, from under whatever load there was then."""
        return any(step.cached for trial in self.trials for step in trial.steps.values())

    def moved(self, direction: int) -> list[int]:
        """The cases that score higher than in the baseline, or for -1 lower."""
        before = self.baseline.case_scores if self.baseline else self.case_scores
        pairs = enumerate(zip(before, self.case_scores, strict=True))
        return [case for case, (old, new) in pairs if (new - old) * direction > _NOISE]

    @cached_property
    def figures(self) -> dict[str, Any]:
        trials, baseline = self.trials, self.baseline
        row: dict[str, Any] = {"variant": self.name, "score": self.score}
        row["low"], row["high"] = interval(self.case_scores)
        if baseline:
            row["change"] = self.score - baseline.score
            row["p_value"] = paired_p_value(baseline.case_scores, self.case_scores)
            row["fixed"], row["broken"] = len(self.moved(+1)), len(self.moved(-1))
        costs = [trial.usage.cost for trial in trials]
        row |= {
            "cases": len(self.case_scores),
            "failed": sum(trial.error is not None for trial in trials),
            "cost": None if None in costs else sum(filter(None, costs), 0.0),
            "tokens": sum(trial.usage.tokens for trial in trials),
            "seconds": median(trial.seconds for trial in trials),
        }
        if grading := self.grading:
            row |= {"points": grading.points, "grade": grading.grade, "passed": grading.passed}
        for name, confusion in self.confusions.items():
            prefix = f"{name} " if len(self.confusions) > 1 else ""
            row |= {prefix + figure: value for figure, value in confusion.figures().items()}
        for name in (name for name in self.scorers if name not in self.confusions):
            row[column_for(name, row)] = fmean(trial.scores[name] for trial in trials)
        return row

    @property
    def headline(self) -> str:
        row = self.figures
        grade = f", grade {row['grade']}" if row.get("grade") else ""
        return f"{row['score']:.3f} ({row['low']:.3f} to {row['high']:.3f}){grade}"


def column_for(name: Any, taken: Mapping[str, Any], prefix: str = "scores") -> str:
    return f"{prefix}.{name}" if str(name) in taken else str(name)
