"""Accuracy, precision, recall and F1, from a confusion matrix."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from statistics import fmean
from typing import Any

from agentic_nb.evaluation.comparisons import spelt
from agentic_nb.evaluation.scorers import Scorer
from agentic_nb.evaluation.trials import Trial

FAILED_CASE = "(failed)"


class Confusion:
    """A failed case is a miss for its label. It is no label itself, so it has no F1 to average."""

    def __init__(self, scorer: Scorer, trials: Sequence[Trial]) -> None:
        label = partial(spelt, ignore_case=scorer.ignores_case)
        answered = next((trial for trial in trials if not trial.error), None)
        self.counts: Counter[tuple[str, str | None]] = Counter(
            (label(scorer.wanted(t, answered)), None)
            if t.error
            else (label(scorer.wanted(t)), label(scorer.answer(t)))
            for t in trials
        )
        self.labels = sorted({label for pair in self.counts for label in pair if label is not None})
        has_failures = any(given is None for _, given in self.counts)
        self.answers: list[str | None] = [*self.labels, *[None] * has_failures]

    def by_label(self) -> list[dict[str, Any]]:
        wanted: Counter[str] = Counter()
        given: Counter[str | None] = Counter()
        for (truth, answer), count in self.counts.items():
            wanted[truth] += count
            given[answer] += count
        return [
            {
                "label": label,
                "precision": (hits := self.counts[label, label]) / (given[label] or 1),
                "recall": hits / (wanted[label] or 1),
                "f1": 2 * hits / (given[label] + wanted[label]),
                "support": wanted[label],
            }
            for label in self.labels
        ]

    def figures(self) -> dict[str, float]:
        rows, total = self.by_label(), self.counts.total()
        return {
            "accuracy": sum(self.counts[label, label] for label in self.labels) / total,
            **{name: fmean(row[name] for row in rows) for name in ("precision", "recall", "f1")},
            "weighted_f1": sum(row["f1"] * row["support"] for row in rows) / total,
        }

    def matrix(self) -> dict[str, list[int]]:
        """A column for each answer, down the expected labels."""
        return {
            FAILED_CASE if answer is None else answer: [self.counts[x, answer] for x in self.labels]
            for answer in self.answers
        }
